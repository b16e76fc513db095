//! Telling a failure inside the server from a refusal.

use super::base::*;

/// What frameworks put on an exception that nobody caught. Unlike a code of the server's own, none has a meaning.
const CATCH_ALL: [i64; 5] = [0, 1, -1, 500, -32000];

/// Judges the answers to well-formed requests for things that the server lists.
pub fn internal_failures_have_their_code<'a>(
    what: &str,
    replies: impl Iterator<Item = &'a Reply> + Clone,
) -> Verdict {
    let with = |codes: &[i64]| {
        replies.clone().find(|reply| reply.error_code().is_some_and(|code| codes.contains(&code)))
    };
    match (with(&CATCH_ALL), with(&[code::INTERNAL_ERROR])) {
        (Some(reply), _) => fail(reply.violation(format!("{what} failed with {reply}, not error -32603"))),
        (None, Some(_)) => Ok(()),
        (None, None) => skip(format!("{what} never failed inside the server")),
    }
}
