//! An answer, and what a scenario may expect of it.

use std::fmt;
use std::rc::Rc;

use protocol::Json;
use protocol::judge::{Skip, Stop, Verdict, Violation, ensure};
use protocol::report::Evidence;
use protocol::wire::{Exchange, Message};

use crate::connection::{Answer, Refusal};

/// What we sent.
#[derive(Clone, Debug)]
pub(super) enum Asked {
    Message(Rc<Message>),
    Bytes(Evidence),
}

impl Asked {
    pub(super) fn message(&self) -> Option<&Rc<Message>> {
        match self {
            Self::Message(message) => Some(message),
            Self::Bytes(_) => None,
        }
    }

    pub(super) fn quote(&self) -> Evidence {
        match self {
            Self::Message(message) => message.quote(),
            Self::Bytes(quote) => quote.clone(),
        }
    }
}

/// The answer to something that we sent. It displays as "a result", "error -32601 (…)" or "HTTP 400".
#[derive(Clone, Debug)]
pub struct Reply {
    asked: Asked,
    /// Only on HTTP can there be an answer without one.
    pub response: Option<Rc<Message>>,
    pub http_status: Option<u16>,
    pub exchange: Option<Rc<Exchange>>,
}

impl Reply {
    pub(super) fn new(asked: Asked, answer: Answer, exchange: Option<Rc<Exchange>>) -> Self {
        Self { asked, response: answer.response, http_status: answer.http_status, exchange }
    }

    pub fn request(&self) -> Option<&Rc<Message>> {
        self.asked.message()
    }

    pub fn is_result(&self) -> bool {
        self.response.as_ref().is_some_and(|response| response.is_result())
    }

    /// Whether it is a JSON-RPC error or an HTTP error status.
    pub fn is_refusal(&self) -> bool {
        self.response.as_ref().is_some_and(|response| response.is_error()) || self.http_status >= Some(400)
    }

    /// Its refusal, if that may be about our load.
    pub fn refusal(&self) -> Option<Refusal> {
        Refusal::of(self.request().map(Rc::as_ref), self.response.as_deref(), self.http_status)
    }

    /// Whether HTTP gave neither a response nor a refusal, as when it acknowledges a notification.
    pub fn is_empty(&self) -> bool {
        self.response.is_none() && self.http_status < Some(300)
    }

    /// Missing unless it is a result.
    pub fn result(&self) -> Json<'_> {
        self.response.as_ref().map_or(Json::MISSING, |response| response.result())
    }

    pub fn error(&self) -> Json<'_> {
        self.response.as_ref().map_or(Json::MISSING, |response| response.error())
    }

    /// Its result, or its error.
    pub fn answer(&self) -> Json<'_> {
        if self.is_result() { self.result() } else { self.error() }
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error().get("code").as_i64()
    }

    /// `what` names the request, as in "… got error -32603, not a result".
    pub fn expect_result(&self, what: &str) -> Verdict<Json<'_>> {
        ensure(self.is_result(), || self.violation(format!("{what} got {self}, not a result")))?;
        Ok(self.result())
    }

    pub fn expect_refusal(&self, what: &str) -> Verdict {
        ensure(self.is_refusal(), || self.violation(format!("{what} got {self}, not an error")))
    }

    pub fn expect_error(&self, code: i64, what: &str) -> Verdict {
        if self.error().exists() && self.error_code().is_none() && self.http_status < Some(400) {
            return Err(Stop::Skip(Skip::MalformedError));
        }
        ensure(self.error_code() == Some(code), || {
            self.violation(format!("{what} got {self}, not error {code}"))
        })
    }

    /// A breach with this exchange as its evidence.
    pub fn violation(&self, message: impl Into<String>) -> Violation {
        Violation::new(message).showing(self.evidence())
    }

    /// HTTP heads are shown where they are part of the story.
    pub fn evidence(&self) -> Vec<Evidence> {
        let is_telling = |exchange: &&Rc<Exchange>| {
            exchange.is_probe || self.response.is_none() || self.http_status != Some(200)
        };
        let http = self.exchange.as_ref().filter(is_telling);
        let heads = http.map_or([None, None], |http| [Some(http.quote_request()), http.quote_response()]);
        let [request_head, response_head] = heads;
        let response = self.response.as_ref().map(|response| response.quote());
        [request_head, Some(self.asked.quote()), response_head, response].into_iter().flatten().collect()
    }

    pub(super) fn brief(&self) -> Vec<Evidence> {
        let asked = self.request().map_or_else(|| self.asked.quote(), |request| request.brief());
        [asked].into_iter().chain(self.response.as_ref().map(|response| response.brief())).collect()
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.http_status.filter(|status| *status >= 300 || self.response.is_none());
        if let Some(status) = status {
            write!(f, "HTTP {status}{}", if self.response.is_some() { " with " } else { "" })?;
        }
        match &self.response {
            Some(response) if response.is_error() => {
                write!(f, "error {} ({:.60})", self.error().get("code"), self.error().get("message"))
            }
            Some(response) if response.is_result() => f.write_str("a result"),
            Some(_) => f.write_str("a response with neither result nor error"),
            None if status.is_none() => f.write_str("no response"),
            None => Ok(()),
        }
    }
}
