//! One JSON-RPC message, with its exact text.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::time::Duration;

use super::{Envelope, Id, Kind, Unpacked};
use crate::json::{Document, Place, Type};
use crate::{Json, Method, Role};

/// Names one thing that we sent, so that its answer can be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub u64);

/// How some bytes came to be on the wire.
#[derive(Clone, Debug)]
pub struct Stamp {
    pub from: Role,
    /// The time since the connection was opened.
    pub at: Duration,
    /// False for a probe of ours that breaks the protocol, or strains it, on purpose.
    pub lawful: bool,
    /// For what we sent, its ticket. For what we received, the ticket of the HTTP exchange that carried it.
    pub ticket: Option<Ticket>,
    /// The scenario that sent it.
    pub scenario: Option<Rc<str>>,
    /// Whether it is the body of an HTTP error, which need not name the request that it refuses.
    pub in_refusal: bool,
}

impl Stamp {
    pub fn new(from: Role, at: Duration) -> Self {
        Self { from, at, lawful: true, ticket: None, scenario: None, in_refusal: false }
    }
}

/// A JSON object that was meant as a message, however malformed.
#[derive(Debug)]
pub struct Message {
    pub stamp: Stamp,
    pub envelope: Envelope,
    /// `None` where the member is missing.
    pub id: Option<Id>,
    /// Whether it came inside an array.
    pub batched: bool,
    /// For a response, the method of its request. It decides how much of it evidence may show.
    pub(super) answers: Cell<Option<Method>>,
    pub(crate) broke_a_rule: Cell<bool>,
    pub(super) document: Document,
    /// Most rules begin with one of these.
    places: OnceCell<Places>,
}

#[derive(Debug)]
struct Places {
    params: Place,
    result: Place,
    meta: Place,
}

impl Message {
    #[inline]
    pub(super) fn new(document: Document, envelope: Envelope, stamp: Stamp, batched: bool) -> Self {
        let id = envelope.id.clone().map(|range| Id::parse(&document.text()[range]));
        Self {
            stamp,
            envelope,
            id,
            batched,
            answers: Cell::new(None),
            broke_a_rule: Cell::new(false),
            document,
            places: OnceCell::new(),
        }
    }

    /// A copy that differs only in its payload.
    pub fn with_text(&self, text: &str) -> Option<Self> {
        let (answers, broke_a_rule) = (self.answers.clone(), self.broke_a_rule.clone());
        let Ok(Unpacked::Object(envelope, document)) = Unpacked::parse(text) else { return None };
        Some(Self {
            answers,
            broke_a_rule,
            ..Self::new(document, envelope, self.stamp.clone(), self.batched)
        })
    }

    pub fn text(&self) -> &str {
        self.document.text()
    }

    /// Whether a rule found that it breaks a MUST.
    pub fn broke_a_rule(&self) -> bool {
        self.broke_a_rule.get()
    }

    pub fn sender(&self) -> Role {
        self.stamp.from
    }

    pub fn kind(&self) -> Kind {
        self.envelope.kind()
    }

    pub fn is_request(&self) -> bool {
        self.kind() == Kind::Request
    }

    pub fn is_response(&self) -> bool {
        self.kind() == Kind::Response
    }

    /// Whether it is a response with an error. `"error": null` beside a result is not one.
    pub fn is_error(&self) -> bool {
        !matches!(self.envelope.error, Type::Missing | Type::Null)
    }

    pub fn is_result(&self) -> bool {
        self.envelope.result != Type::Missing && !self.is_error()
    }

    /// Whether it is a request or notification of `method`.
    pub fn is(&self, method: Method) -> bool {
        self.envelope.known == Some(method) && !self.is_response()
    }

    /// The method as text, known or not. `None` where it is missing or not a string.
    pub fn method_name(&self) -> Option<Cow<'_, str>> {
        match self.envelope.known {
            Some(method) => Some(method.as_str().into()),
            None => self.json().get("method").as_str().map(Cow::from),
        }
    }

    /// The `jsonrpc` member as it was written.
    pub fn raw_version(&self) -> Option<&str> {
        self.text().get(self.envelope.jsonrpc.clone()?)
    }

    /// The `id` member as it was written.
    pub fn raw_id(&self) -> Option<&str> {
        self.text().get(self.envelope.id.clone()?)
    }

    /// The whole message.
    pub fn json(&self) -> Json<'_> {
        self.document.root()
    }

    pub fn params(&self) -> Json<'_> {
        self.document.at(&self.places().params)
    }

    pub fn result(&self) -> Json<'_> {
        self.document.at(&self.places().result)
    }

    pub fn error(&self) -> Json<'_> {
        self.member("error", self.envelope.error)
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error().get("code").as_i64()
    }

    /// The `_meta` of its params or result.
    pub fn meta(&self) -> Json<'_> {
        self.document.at(&self.places().meta)
    }

    #[inline]
    fn places(&self) -> &Places {
        self.places.get_or_init(|| {
            let [params, result] =
                [self.member("params", self.envelope.params), self.member("result", self.envelope.result)];
            let meta = if self.is_response() { result } else { params }.get("_meta");
            let [params, result, meta] = [params, result, meta].map(|value| self.document.place_of(value));
            Places { params, result, meta }
        })
    }

    fn member(&self, name: &str, found: Type) -> Json<'_> {
        if found == Type::Missing { Json::MISSING } else { self.json().get(name) }
    }
}
