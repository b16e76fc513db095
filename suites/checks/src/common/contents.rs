//! The contents of a resource that has to be there, such as a view or a file of a skill.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::answers::needs_input;
use super::base::*;
use super::prose::Prose;

#[cfg(not(feature = "extensions"))]
pub const NEEDS_PARSERS: &str = "it needs the Cargo feature `extensions`";

/// The item for `uri` in the answer to a read, or else the first, as a server may normalise a URI. `what` names the
/// request, as in "… got error -32603".
pub fn of<'r>(reply: &'r Reply, uri: &str, what: &str) -> Verdict<Json<'r>> {
    skip_if(needs_input(reply.result()), "the server asks for input before it serves a resource")?;
    let mut items = reply.result().get("contents").items();
    items.clone().find(|item| item.get("uri") == uri).or(items.next()).ok_or_else(|| {
        let got = if reply.is_result() { "no contents".into() } else { reply.to_string() };
        reply.violation(format!("{what} got {got}")).warn_only_if(is_out_of_reach(reply)).into()
    })
}

/// Whether a refusal is down to our credentials, or to something behind the server.
pub fn is_out_of_reach(reply: &Reply) -> bool {
    matches!(reply.http_status, Some(401 | 403)) || (!is_not_found(reply) && Prose::of(reply).is_outage())
}

fn is_not_found(reply: &Reply) -> bool {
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
