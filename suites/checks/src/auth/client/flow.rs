//! What a client did in one launch.

use engine::oauth::discovery::{OAUTH_METADATA, OPENID_METADATA, RESOURCE_METADATA};
use engine::oauth::{Params, Scopes, masked};
use protocol::http::JSON;
use protocol::text::escape_invalid;
use protocol::wire::Stamp;
use reference::oauth::{Issuer, query};

use crate::prelude::*;

const SHOWN_STEPS: usize = 6;
pub const DEFAULT_ENDPOINTS: [&str; 3] = ["/register", "/authorize", "/token"];

pub struct Flow {
    pub record: Rc<LaunchRecord>,
    pub issuer: Rc<Issuer>,
}

/// A request of the client's, with the parameters of its query or its form.
pub struct Step<'a> {
    pub exchange: &'a Exchange,
    pub params: Params,
    /// Where it stands among all requests.
    pub index: usize,
}

impl Flow {
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.record.exchanges.iter().enumerate().map(|(index, exchange)| {
            let is_form =
                !exchange.is_mcp && !exchange.body.is_empty() && !exchange.request().headers.content_is(JSON);
            let params = if is_form { Params::parse(&exchange.body) } else { query(exchange.request()) };
            Step { exchange, params, index }
        })
    }

    /// The requests to an endpoint of the authorization server, such as `token`.
    pub fn at(&self, endpoint: &str) -> impl Iterator<Item = Step<'_>> {
        self.steps().filter(move |step| self.issuer.endpoint_of(step.exchange.request()) == Some(endpoint))
    }

    pub fn first(&self, endpoint: &str) -> Verdict<Step<'_>> {
        self.at(endpoint).next().or_skip(format!("this time the client did not get as far as /{endpoint}"))
    }

    pub fn fetched(&self, path: &str) -> Option<Step<'_>> {
        self.steps().find(|step| step.exchange.request().path() == path)
    }

    pub fn read_issuer_metadata(&self) -> bool {
        self.steps().any(|step| self.issuer.has_metadata_at(step.exchange.request()))
    }

    /// For a lawful setup. `despite` completes "the client did not …, when".
    pub fn expect_reached(&self, endpoint: &str, despite: &str) -> Verdict {
        let what = if endpoint == "token" { "redeem its code" } else { "ask for authorization" };
        ensure(self.at(endpoint).next().is_some(), || {
            self.stopped(format!("the client did not {what} when {despite}")).key(despite)
        })
    }

    /// For a setup in which the client has to discard the authorization response.
    pub fn expect_code_unused(&self, despite: &str) -> Verdict {
        self.first("authorize")?;
        match self.at("token").find(|step| step.params.get("code").is_some()) {
            Some(step) => fail(
                self.up_to(&step, format!("the client redeemed the code of a response {despite}"))
                    .key(despite),
            ),
            None => Ok(()),
        }
    }

    /// A breach that lies in what the client left undone.
    pub fn stopped(&self, message: impl Into<String>) -> Violation {
        let steps: Vec<_> = self.steps().collect();
        let last = steps[steps.len().saturating_sub(SHOWN_STEPS)..].iter().flat_map(Step::evidence);
        let violation = Violation::new(message).showing(last.chain([self.record.quote_end()]));
        Violation { stderr: self.record.stderr.clone(), ..violation.unconfirmed() }
    }

    /// A breach that lies in `step`, given the two before it.
    pub fn up_to(&self, step: &Step, message: impl Into<String>) -> Violation {
        let steps = self.steps().take(step.index + 1).skip(step.index.saturating_sub(2));
        Violation::new(message).showing(steps.flat_map(|step| step.evidence()))
    }
}

impl Step<'_> {
    /// Whether it looks for OAuth metadata or goes to an endpoint, wherever the client takes those to be.
    pub fn is_oauth(&self) -> bool {
        let path = self.exchange.request().path();
        [RESOURCE_METADATA, OAUTH_METADATA, OPENID_METADATA].iter().any(|known| path.contains(known))
            || DEFAULT_ENDPOINTS.iter().any(|endpoint| path.ends_with(endpoint))
    }

    pub fn seeks_resource_metadata(&self) -> bool {
        self.exchange.request().path().contains(RESOURCE_METADATA)
    }

    pub fn scopes(&self) -> Scopes {
        Scopes::parse(self.params.get("scope").unwrap_or_default())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.exchange.body).unwrap_or_default()
    }

    /// The whole request, to search and never to show.
    pub fn text(&self) -> String {
        escape_invalid(&[&self.exchange.request().to_bytes()[..], &self.exchange.body].concat())
    }

    pub fn violation(&self, message: impl Into<String>) -> Violation {
        Violation::new(message).showing(self.evidence())
    }

    fn evidence(&self) -> Vec<Evidence> {
        let (exchange, head) = (self.exchange, self.exchange.request());
        let body = match exchange.message() {
            Some(message) => message.brief().text,
            None if exchange.body.is_empty() => String::new(),
            None if head.headers.content_is(JSON) => escape_invalid(&exchange.body),
            None => self.params.to_string(),
        };
        let request = format!(
            "{} {}{} {body}",
            head.method,
            exchange.header(header::HOST).unwrap_or_default(),
            masked(&head.target)
        );
        let response = exchange.response().map(|head| {
            let told = head
                .headers
                .text("Location")
                .map(masked)
                .or(head.headers.text("WWW-Authenticate").map(String::from));
            format!("HTTP {} {}", head.status.as_u16(), told.unwrap_or_default())
        });
        let lines = [(Role::Client, request)].into_iter().chain(response.map(|text| (Role::Server, text)));
        lines
            .map(|(from, text)| {
                Evidence::sent(&Stamp::new(from, exchange.stamp.at), clip(text.trim_end(), 480))
            })
            .collect()
    }
}
