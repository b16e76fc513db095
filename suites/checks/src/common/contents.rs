//! The contents of a resource that has to be there, such as a view or a file of a skill.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::answers::needs_input;
use super::base::*;
use super::prose::Prose;

#[cfg(not(feature = "extensions"))]
pub const NEEDS_PARSERS: &str = "it needs the Cargo feature `extensions`";

/// Why a read gave no contents.
pub enum Unread {
    Absent,
    /// It may be there for another user, or at another time.
    OutOfReach,
    AsksForInput,
}

impl Unread {
    /// `what` names the request, as in "… got error -32603".
    pub fn stop(self, reply: &Reply, what: &str) -> Stop {
        let got = if reply.is_result() { "no contents".into() } else { reply.to_string() };
        let violation = reply.violation(format!("{what} got {got}"));
        match self {
            Self::Absent => violation.into(),
            Self::OutOfReach => violation.warn_only().into(),
            Self::AsksForInput => Stop::Skip("the server asks for input before it serves a resource".into()),
        }
    }
}

/// The item for `uri` in the answer to a read, or else the first, as a server may normalise a URI.
pub fn of<'r>(reply: &'r Reply, uri: &str) -> Result<Json<'r>, Unread> {
    let items = reply.result().get("contents").items();
    match items.clone().find(|item| item.get("uri") == uri).or(items.clone().next()) {
        Some(item) => Ok(item),
        None if needs_input(reply.result()) => Err(Unread::AsksForInput),
        None if is_out_of_reach(reply) => Err(Unread::OutOfReach),
        None => Err(Unread::Absent),
    }
}

/// Whether a refusal is down to our credentials, or to something behind the server.
pub fn is_out_of_reach(reply: &Reply) -> bool {
    matches!(reply.http_status, Some(401 | 403)) || (!is_not_found(reply) && Prose::of(reply).is_outage())
}

pub fn is_not_found(reply: &Reply) -> bool {
    matches!(
        reply.error_code(),
        Some(code::RESOURCE_NOT_FOUND | code::INVALID_PARAMS | code::METHOD_NOT_FOUND)
    )
}

/// `None` for an item that the rules of shapes and of blobs report.
pub fn bytes(item: Json<'_>) -> Option<Cow<'_, [u8]>> {
    if let Some(text) = item.get("text").as_str() {
        return Some(text.as_bytes().into());
    }
    let packed = item.get("blob").as_str()?.replace(|c: char| c.is_ascii_whitespace() || c == '=', "");
    BASE64_STANDARD_NO_PAD.decode(packed).ok().map(Cow::Owned)
}
