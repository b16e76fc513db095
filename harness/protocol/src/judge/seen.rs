//! A message as a rule sees it.

use std::rc::Rc;

use crate::json::Type;
use crate::wire::{Conversation, Kind, Message, Pairing};
use crate::{Json, Method, Revision};

/// A message in its context. The conversation already takes it into account.
pub struct Seen<'a> {
    pub message: &'a Rc<Message>,
    pub pairing: &'a Pairing,
    pub talk: &'a Conversation,
    pub revision: Revision,
    /// Whether it is a plain use, as in [`super::Reads::BeyondPlain`].
    pub is_plain: bool,
}

crate::deref!(Seen<'_> => Message: message);

impl<'a> Seen<'a> {
    pub(crate) fn new(
        message: &'a Rc<Message>,
        pairing: &'a Pairing,
        talk: &'a Conversation,
        revision: Revision,
    ) -> Self {
        let mut seen = Self { message, pairing, talk, revision, is_plain: false };
        seen.is_plain =
            matches!(seen.method(), Some(Method::CallTool | Method::GetPrompt | Method::ReadResource))
                && match Form::of(message) {
                    Some(Form::Call) => is_plain(message.params()),
                    Some(Form::Result) => {
                        is_plain(message.result()) && seen.request().is_some_and(|it| is_plain(it.params()))
                    }
                    _ => false,
                };
        seen
    }

    /// The request that this response answers, unless we broke that on purpose.
    pub fn request(&self) -> Option<&'a Rc<Message>> {
        self.pairing.request().filter(|request| request.stamp.lawful)
    }

    /// Its own method or, for a response, that of [`Self::request`].
    pub fn method(&self) -> Option<Method> {
        if self.is_response() { self.request()?.envelope.known } else { self.envelope.known }
    }

    /// Whether it is a result, not an error, for a lawful request of `method`.
    pub fn is_result_of(&self, method: Method) -> bool {
        self.is_result() && self.method() == Some(method)
    }
}

/// Whether params or a result have nothing of a task, or of a request for input.
fn is_plain(payload: Json) -> bool {
    payload.raw_entries().all(|(name, value)| match name.as_bytes() {
        Some(b"resultType") => value == "complete",
        Some(b"task" | b"taskId" | b"inputRequests" | b"inputResponses" | b"requestState") => false,
        _ => true,
    })
}

/// What a well-formed message is. One that is none of these, or two, is shown to the rules of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A request or a notification.
    Call,
    Result,
    Error,
}

impl Form {
    pub(super) const OR_NONE: [Option<Self>; 4] =
        [Some(Self::Call), Some(Self::Result), Some(Self::Error), None];

    pub(super) fn of(message: &Message) -> Option<Self> {
        match (message.kind(), message.envelope.result, message.envelope.error) {
            (Kind::Request | Kind::Notification, ..) => Some(Self::Call),
            (Kind::Response, Type::Object, Type::Missing) => Some(Self::Result),
            (Kind::Response, Type::Missing, Type::Object) => Some(Self::Error),
            _ => None,
        }
    }
}
