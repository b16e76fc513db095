//! What the text of an answer seems to say.
//!
//! This knows only some English, so it may soften a verdict, or choose among warnings. It never proves a breach.

use engine::peer::Reply;
use protocol::Json;
use protocol::json::Document;
use protocol::text::{clip, words};

/// A refusal comes to the point within this many characters.
const OPENING: usize = 200;
const MAX_TEXT: usize = 2000;

const REFUSALS: &str = "error, errors, invalid, required, missing, must, expected, cannot, can t, could not, \
    unable, failed, unknown, unsupported, denied, forbidden, please provide, please specify, not found, no such, \
    not a, not an, not allowed, not valid, not provided, not exist";
const OUTAGES: &str = "connect, connection, econnrefused, enotfound, getaddrinfo, unreachable, unavailable, \
    timeout, timed out, fetch failed, network, credentials, unauthorized, authentication, api key";

/// How an error's message, a tool's text or a resource's text begins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prose(String);

impl Prose {
    pub fn new(text: &str) -> Self {
        Self(clip(text, MAX_TEXT).into())
    }

    pub fn of(reply: &Reply) -> Self {
        match reply.error().get("message").as_str() {
            Some(message) => Self::new(message),
            None => Self::of_result(reply.result()),
        }
    }

    pub fn of_result(result: Json) -> Self {
        let blocks = result.get("content").items().chain(result.get("contents").items());
        let texts = blocks.filter_map(|block| block.get("text").as_str()).take(4);
        Self(texts.map(|text| clip(text, MAX_TEXT)).collect::<Vec<_>>().join("\n"))
    }

    /// Its runs of letters and digits, as they are written.
    pub fn tokens(&self) -> Vec<&str> {
        self.0.split(|c: char| !c.is_alphanumeric()).filter(|token| !token.is_empty()).collect()
    }

    /// Whether it turns the request down. JSON does so in a member of its own, as the rest is data.
    pub fn is_refusal(&self) -> bool {
        match Document::parse(&self.0) {
            Ok(json) if json.root().as_str().is_none() => reports_an_error(json.root()),
            _ => !self.0.starts_with(['{', '[']) && self.opens_with_any(REFUSALS),
        }
    }

    /// Whether it is an error message and nothing else. Unlike a refusal, data is seldom taken for one.
    pub fn is_only_an_error(&self) -> bool {
        self.0.len() <= OPENING
            && ["Error: ", "Error executing "].iter().any(|start| self.0.starts_with(start))
    }

    /// Whether it is JSON with an error message and no other member, which no record is.
    pub fn is_a_bare_error(&self) -> bool {
        let is_message = |(name, value): (&str, Json)| name == "error" && value.as_str().is_some();
        Document::parse(&self.0)
            .is_ok_and(|json| reports_an_error(json.root()) && json.root().entries().all(is_message))
    }

    /// Whether code tripped over a value, as opposed to looking at it and turning it down.
    pub fn is_programming_error(&self) -> bool {
        super::defects::tell_of_a_mistake(&self.0)
    }

    /// Whether it blames something behind the server that is out of reach.
    pub fn is_outage(&self) -> bool {
        self.opens_with_any(OUTAGES) && !self.is_programming_error()
    }

    fn opens_with_any(&self, phrases: &str) -> bool {
        let opening = format!(" {} ", words(&clip(&self.0, OPENING)).join(" "));
        phrases.split(", ").any(|phrase| opening.contains(&format!(" {phrase} ")))
    }
}

fn reports_an_error(json: Json) -> bool {
    let error = json.get("error");
    let has_error =
        error.is_true() || error.is_object() || error.as_str().is_some_and(|text| !text.is_empty());
    let has_failed = ["success", "ok"].iter().any(|flag| json.get(flag).as_bool() == Some(false));
    has_error || has_failed || json.get("status") == "error"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_may_be_prose_or_json() {
        for text in ["Error: title is required", "Not found.", r#"{"error":"no"}"#, r#"{"success":false}"#] {
            assert!(Prose::new(text).is_refusal(), "{text}");
        }
        for text in ["", "No results", "Terror", r#"{"error":null,"missing":[]}"#, r#"["required"]"#] {
            assert!(!Prose::new(text).is_refusal(), "{text}");
        }
    }

    #[test]
    fn a_programming_error_is_no_outage() {
        let tripped = Prose::new("Cannot read properties of undefined (reading 'connection')");
        assert!(tripped.is_programming_error() && !tripped.is_outage());
        assert!(Prose::new("'NoneType' object has no attribute 'lower'").is_programming_error());
        assert!(Prose::new("connect ECONNREFUSED 127.0.0.1:5432").is_outage());
    }
}
