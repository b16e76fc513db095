//! Which resources a server may send updates for.

use std::time::Duration;

use protocol::Method::{ResourceUpdated, Subscribe, Unsubscribe};
use rustc_hash::FxHashMap;

use super::listens::{IN_FLIGHT, MAX_SUBSCRIPTIONS};
use crate::prelude::*;

pub(super) fn register(suite: &mut Suite) {
    let reads = Reads::Methods(&[Subscribe, Unsubscribe, ResourceUpdated]);
    suite
        .rule(resources::UPDATED_ONLY_SUBSCRIBED, reads, Watched::default())
        .needs("a resource that changes; allow a tool that changes one with --call");
}

/// Whether two URIs may name one resource, or one a part of the other. A server may normalise them.
pub(super) fn are_related(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|uri| {
        let path = uri.split(['?', '#']).next().unwrap_or_default();
        let normal = url::Url::parse(path).map_or_else(|_| path.into(), String::from);
        normal.trim_end_matches('/').to_lowercase()
    });
    let is_within = |part: &str, whole: &str| {
        part.strip_prefix(whole).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    is_within(&one, &other) || is_within(&other, &one)
}

/// The URIs of `resources/subscribe`, each with the time at which the server confirmed that it had ended.
#[derive(Clone, Default)]
struct Watched(FxHashMap<String, Option<Duration>>);

impl Rule for Watched {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        let uri = m.request().map_or(m.params(), |request| request.params()).get("uri");
        let Some(uri) = uri.as_str().filter(|_| self.0.len() < MAX_SUBSCRIPTIONS) else { return };
        if m.is(Subscribe) || m.is_result_of(Subscribe) {
            self.0.insert(uri.into(), None);
        } else if m.is_result_of(Unsubscribe) {
            self.0.insert(uri.into(), Some(m.stamp.at));
        } else if m.is(ResourceUpdated) {
            let is_live = |ended: &Option<Duration>| ended.is_none_or(|at| m.stamp.at <= at + IN_FLIGHT);
            let covered = self.0.iter().any(|(watched, ended)| is_live(ended) && are_related(watched, uri));
            out.check(resources::UPDATED_ONLY_SUBSCRIBED, covered, || {
                let client = match self.0.contains_key(uri) {
                    true => "that had unsubscribed from it",
                    false => "that has not subscribed to it, nor to a resource that it seems a part of",
                };
                format!("an update for {uri:.80} was sent to a client {client}")
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_or_another_spelling_is_related_and_a_neighbour_is_not() {
        for (one, other, related) in [
            ("file:///notes/", "file:///notes/a.txt", true),
            ("note://a#title", "note://a", true),
            ("file:///my notes", "FILE:///my%20notes", true),
            ("note://item/1", "note://item/10", false),
            ("note://a", "note://b", false),
        ] {
            assert_eq!(are_related(one, other), related, "{one} and {other}");
        }
    }
}
