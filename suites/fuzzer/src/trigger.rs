//! What is special about a step, worked out from the step alone.
//!
//! It tells which answers we are owed, which findings share a cause, and how to put one into words.

use std::fmt;

use protocol::json::{Document, Type};
use protocol::model::hard::MAX_SAFE_INTEGER;
use protocol::text::clip;
use protocol::wire::{Id, meta_key};
use protocol::{Json, Method, Revision, Role, model};

use crate::step::{Body, Fill, ITS_ID, Send, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Valid,
    /// Valid, and written in pieces.
    Split,
    UnknownMethod,
    UnknownNotification,
    BadParams,
    BadEnvelope,
    StrayResponse,
    /// A valid result for a client's request.
    Result,
    /// A valid error for a client's request.
    Error,
    BadResponse,
    OddAnswer,
    Batch,
    NotJson,
    BadUtf8,
    /// Grammatical or nearly so, and beyond many parsers: a lone surrogate, `1e999`.
    OddJson,
    Deep,
    Large,
    BadHttp,
    Reconnect,
    NoHandshake,
    EndSession,
    OpenStream,
    Disconnect,
    Resume,
    /// A pause or a wait.
    Timing,
}

/// Steps of one class are taken to do the same to a subject.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class {
    pub kind: Kind,
    /// Only where the kind says that the subject gets as far as the method.
    pub method: Option<Method>,
    /// The tool of a valid call.
    pub tool: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub struct Trigger {
    pub class: Class,
    /// What exactly, where the class leaves that open.
    detail: String,
    pub id: Option<Id>,
    /// The request that it would cancel, if it were understood.
    pub cancels: Option<Id>,
}

impl Trigger {
    pub fn of(step: &Step, sender: Role, revision: Revision) -> Self {
        let kind = match step {
            Step::Send(send) | Step::Compare(send) => return Self::of_send(send, sender, revision),
            Step::Answer { to, with } => {
                return Self::new(Kind::OddAnswer, format_args!("{} with {}", clip(to, 40), clip(with, 60)));
            }
            Step::Pause { .. } | Step::Wait => Kind::Timing,
            Step::Reconnect { handshake: true } => Kind::Reconnect,
            Step::Reconnect { handshake: false } => Kind::NoHandshake,
            Step::EndSession => Kind::EndSession,
            Step::OpenStream => Kind::OpenStream,
            Step::Disconnect => Kind::Disconnect,
            Step::Resume => Kind::Resume,
        };
        Self::new(kind, "")
    }

    fn new(kind: Kind, detail: impl fmt::Display) -> Self {
        Self {
            class: Class { kind, method: None, tool: None },
            detail: detail.to_string(),
            id: None,
            cancels: None,
        }
    }

    fn of_send(send: &Send, sender: Role, revision: Revision) -> Self {
        match &send.fill {
            Some(Fill::Bytes(bytes)) => return Self::new(Kind::BadUtf8, bytes.escape_ascii()),
            Some(Fill::Letters(count)) => return Self::new(Kind::Large, count),
            Some(Fill::Depth(depth)) => return Self::new(Kind::Deep, depth),
            Some(Fill::Raw(text)) => return Self::new(Kind::OddJson, clip(text, 40)),
            None if send.changes_http() => return Self::new(Kind::BadHttp, http_detail(send)),
            None => {}
        }
        let Ok(document) = Document::parse(send.text.as_str()) else {
            return Self::new(Kind::NotJson, format_args!("{:?}", clip(&send.text, 40)));
        };
        if let Some(method) = send.answers.as_deref().and_then(Method::parse) {
            return Self::of_response(document.root(), method, revision, send);
        }
        let mut trigger = Self::of_message(document.root(), sender, revision);
        // JSON allows it between tokens, but many readers end a line there.
        if send.text.contains('\r') && trigger.is_well_formed() {
            trigger = Self::new(Kind::OddJson, "a bare CR");
        }
        trigger.id = Id::of(document.root().get("id"));
        if document.root().get("method") == Method::Cancelled.as_str() {
            trigger.cancels = Id::of(document.root().path("params.requestId"));
        }
        if trigger.class.kind == Kind::Valid && !send.cuts.is_empty() {
            trigger.class.kind = Kind::Split;
        }
        trigger
    }

    fn of_response(response: Json<'_>, method: Method, revision: Revision, send: &Send) -> Self {
        let (result, error) = (response.get("result"), response.get("error"));
        let is_sound = response.get("jsonrpc") == "2.0"
            && response.get("id") == ITS_ID
            && response.raw_entries().count() == 3;
        let split = if send.cuts.is_empty() { "" } else { " split over several writes" };
        let mut trigger = if is_sound && result.exists() {
            match model::check_result(method, revision, result).first() {
                Some(flaw) => Self::new(Kind::BadResponse, flaw),
                None => Self::new(Kind::Result, split),
            }
        } else if is_sound && error.get("code").is_integer() && error.get("message").type_of() == Type::String
        {
            Self::new(Kind::Error, split)
        } else {
            Self::new(Kind::BadResponse, "its envelope")
        };
        trigger.class.method = Some(method);
        trigger
    }

    fn of_message(message: Json<'_>, sender: Role, revision: Revision) -> Self {
        let (name, id, params) = (message.get("method"), message.get("id"), message.get("params"));
        if message.is_array() {
            return Self::new(Kind::Batch, message.items().count());
        }
        if !name.exists() && (message.get("result").exists() || message.get("error").exists()) {
            return Self::new(Kind::StrayResponse, "");
        }
        if let Some(flaw) = envelope_flaw(message) {
            return Self::new(Kind::BadEnvelope, flaw);
        }
        let known = name.as_str().and_then(Method::parse).filter(|method| method.sent_by(sender, revision));
        let Some(method) = known else {
            // Whatever the method, the receiver may look at `_meta` first.
            let flaw = params_flaw(Method::Ping, revision, params).filter(|_| id.exists());
            return match flaw {
                Some(flaw) => Self::new(Kind::BadEnvelope, flaw),
                None if id.exists() => Self::new(Kind::UnknownMethod, format_args!("{name:.40}")),
                None => Self::new(Kind::UnknownNotification, format_args!("{name:.40}")),
            };
        };
        if method.is_request() != id.exists() {
            let has = if id.exists() { "with" } else { "without" };
            return Self::new(Kind::BadEnvelope, format_args!("{method} {has} an id"));
        }
        let mut trigger = match params_flaw(method, revision, params) {
            Some(flaw) => Self::new(Kind::BadParams, flaw),
            None => Self::new(Kind::Valid, ""),
        };
        trigger.class.method = Some(method);
        if method == Method::CallTool && trigger.class.kind == Kind::Valid {
            trigger.class.tool = params.get("name").as_str().map(Box::from);
        }
        trigger
    }

    /// Whether the sender keeps to the form of a message, so that a request must get an answer.
    pub fn is_well_formed(&self) -> bool {
        use Kind::*;
        matches!(self.class.kind, Valid | Split | UnknownMethod | UnknownNotification | Result | Error)
    }
}

fn envelope_flaw(message: Json<'_>) -> Option<String> {
    if !message.is_object() {
        return Some(format!("{} in place of an object", message.type_of()));
    }
    let known = ["jsonrpc", "id", "method", "params"];
    let flawed = known.into_iter().find(|name| {
        let value = message.get(name);
        !match *name {
            "jsonrpc" => value == "2.0",
            "method" => value.type_of() == Type::String,
            "params" => value.is_object() || !value.exists(),
            _ => is_portable_id(value) || !value.exists(),
        }
    });
    if let Some(name) = flawed {
        return Some(format!("{name} is {:.40}", message.get(name)));
    }
    let expected = known.iter().filter(|name| message.get(name).exists()).count();
    (message.raw_entries().count() > expected).then(|| "an unknown or repeated member".into())
}

fn params_flaw(method: Method, revision: Revision, params: Json<'_>) -> Option<String> {
    let token = params.get("_meta").get(meta_key::PROGRESS_TOKEN);
    let unportable = || format!("the progress token is {token:.40}");
    let flaw = model::check_params(method, revision, params).first().map(ToString::to_string);
    // A receiver may hold the token to the range of an id, and drop the message as it would for that.
    flaw.or_else(|| (token.exists() && !is_portable_id(token)).then(unportable))
}

fn is_portable_id(id: Json<'_>) -> bool {
    // `1.0` is an integer to some parsers only.
    let integer = || id.to_value().as_i64().is_some_and(|id| id.unsigned_abs() <= MAX_SAFE_INTEGER as u64);
    id.type_of() == Type::String || id.type_of() == Type::Number && integer()
}

fn http_detail(send: &Send) -> String {
    let set = send.headers.iter().map(|(name, value)| format!("the header {name}: {:?}", clip(value, 40)));
    let left_out = send.without.iter().map(|name| format!("no {name} header"));
    let unfinished = (send.body == Some(Body::Unfinished)).then(|| "a body that breaks off".to_owned());
    let status = send.status.map(|status| format!("status {status}"));
    let details: Vec<_> = status.into_iter().chain(set).chain(left_out).chain(unfinished).collect();
    format!(
        "{} with {}",
        if send.answers.is_some() { "an HTTP response" } else { "a POST" },
        details.join(" and ")
    )
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { class, detail, .. } = self;
        let what = match (class.method, &class.tool) {
            (_, Some(tool)) => format!("a call of the tool {:?}", clip(tool, 60)),
            (Some(Method::Cancelled), _) => "a cancellation".into(),
            (method, _) => method.map_or("a message", Method::as_str).into(),
        };
        match class.kind {
            Kind::Valid => write!(f, "{what}"),
            Kind::Split => write!(f, "{what} split over several writes"),
            Kind::UnknownMethod => write!(f, "a request for an unknown method ({detail})"),
            Kind::UnknownNotification => write!(f, "an unknown notification ({detail})"),
            Kind::BadParams => write!(f, "{what} with invalid params ({detail})"),
            Kind::BadEnvelope => write!(f, "an invalid request ({detail})"),
            Kind::StrayResponse => write!(f, "a response to no request"),
            Kind::Result => write!(f, "a valid result for {what}{detail}"),
            Kind::Error => write!(f, "an error for {what}{detail}"),
            Kind::BadResponse => write!(f, "an invalid response to {what} ({detail})"),
            Kind::OddAnswer => write!(f, "answering {detail}"),
            Kind::Batch => write!(f, "a batch of {detail}"),
            Kind::NotJson => write!(f, "malformed JSON ({detail})"),
            Kind::BadUtf8 => write!(f, "a message with invalid UTF-8 ({detail})"),
            Kind::OddJson => write!(f, "a message that holds {detail}"),
            Kind::Deep => write!(f, "a message nested {detail} levels deep"),
            Kind::Large => write!(f, "a large message ({detail} bytes)"),
            Kind::BadHttp => f.write_str(detail),
            Kind::Reconnect => write!(f, "a new connection"),
            Kind::NoHandshake => write!(f, "traffic before the handshake"),
            Kind::EndSession => write!(f, "a DELETE that ends the session"),
            Kind::OpenStream => write!(f, "a GET for a stream"),
            Kind::Disconnect => write!(f, "a disconnect"),
            Kind::Resume => write!(f, "a GET that resumes a stream"),
            Kind::Timing => write!(f, "a pause"),
        }
    }
}

/// A short form that stays the same from run to run: `bad-params tools/call`.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, letter) in format!("{:?}", self.kind).char_indices() {
            let dash = if index > 0 && letter.is_uppercase() { "-" } else { "" };
            write!(f, "{dash}{}", letter.to_ascii_lowercase())?;
        }
        let mut parts = self.method.map(Method::as_str).into_iter().chain(self.tool.as_deref());
        parts.try_for_each(|part| write!(f, " {}", clip(part, 60)))
    }
}
