//! Telling a refusal that is about our load from one that is about the request. No revision gives it a code.

use protocol::text::clip;
use protocol::wire::{Message, code};

/// How servers word a rate limit or a cap. "Try again later" is not here, as tools say it of any failure.
const PHRASES: &[&str] = &[
    "rate limit",
    "ratelimit",
    "rate exceeded",
    "throttl",
    "quota exceeded",
    "quota exhausted",
    "resource exhausted",
    "slow down",
    "retry after",
    "overloaded",
    "server busy",
    "server is busy",
    "at capacity",
];
/// What there can be too many of, or a limit to.
const CAPPED: &[&str] = &["request", "call", "session", "connection", "client", "subscription", "task"];
/// Where servers copy HTTP's status into JSON-RPC.
const CODES: [i64; 3] = [429, -32029, -32429];
/// These name a fault of the request.
const ABOUT_THE_REQUEST: [i64; 4] =
    [code::PARSE_ERROR, code::INVALID_REQUEST, code::METHOD_NOT_FOUND, code::INVALID_PARAMS];
const READ_CHARS: usize = 300;

/// A refusal that may be about load, without what differs from one time to the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    http_status: Option<u16>,
    code: Option<i64>,
    words: String,
    /// Whether it says so itself.
    pub is_explicit: bool,
}

impl Refusal {
    pub fn of(
        request: Option<&Message>,
        response: Option<&Message>,
        http_status: Option<u16>,
    ) -> Option<Self> {
        let http_status = http_status.filter(|status| *status >= 400);
        let Some(response) = response else {
            return http_status.map(|_| Self {
                http_status,
                code: None,
                words: String::new(),
                is_explicit: false,
            });
        };
        let (error, result) = (response.error(), response.result());
        // SDKs turn what a tool's handler throws into a result.
        let text = match result.get("isError").is_true() {
            true => result.get("content").items().next()?.get("text"),
            false if response.is_error() => error.get("message"),
            false => return None,
        };
        let (code, words) = (error.get("code").as_i64(), letters(text.as_str().unwrap_or_default()));
        // A refusal may quote our request, in which a tool may be named for a limit.
        let is_ours = |phrase: &str| request.is_some_and(|request| letters(request.text()).contains(phrase));
        let is_explicit = code.is_some_and(|code| CODES.contains(&code))
            || ["retryAfter", "retry_after", "retryAfterMs"]
                .iter()
                .any(|name| error.get("data").get(name).exists())
            || phrase_in(&words).is_some_and(|phrase| !is_ours(&phrase));
        let is_unexplained = code.is_some_and(|code| !ABOUT_THE_REQUEST.contains(&code));
        (is_explicit || is_unexplained).then_some(Self { http_status, code, words, is_explicit })
    }
}

fn letters(text: &str) -> String {
    clip(text, READ_CHARS).to_lowercase().replace(|c: char| c.is_ascii_digit(), "").replace(['-', '_'], " ")
}

fn phrase_in(words: &str) -> Option<String> {
    // In the singular, "maximum call" or "max request" goes on to a stack or a size.
    let is_counted = |word: &&str| word.strip_suffix('s').is_some_and(|thing| CAPPED.contains(&thing));
    let list: Vec<_> = words.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let cap = list.windows(2).enumerate().find(|(at, pair)| match pair {
        [thing, "limit"] => CAPPED.contains(thing) || *thing == "concurrency",
        ["too", "many"] | ["max" | "maximum", _] => list[at + 1..].iter().take(4).any(is_counted),
        _ => false,
    });
    let plain = PHRASES.iter().find(|phrase| words.contains(**phrase));
    plain.map(ToString::to_string).or_else(|| cap.map(|(_, pair)| pair.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_on_load_is_told_from_one_on_arguments() {
        let is_about_load = |text| phrase_in(&letters(text)).is_some();
        for text in [
            "Rate limit exceeded, retry in 1 s",
            "RATE_LIMITED",
            "429 Too Many Requests",
            "Too many open sessions",
            "Maximum number of concurrent sessions (5) reached",
            "Session limit reached",
        ] {
            assert!(is_about_load(text), "{text}");
        }
        for text in [
            "Too many arguments",
            "Maximum call stack size exceeded",
            "max request size is 4 MB",
            "limit must be at most 50",
            "maximum length is 10",
            "Failed. Please try again later.",
        ] {
            assert!(!is_about_load(text), "{text}");
        }
    }
}
