//! Subscribing to a resource, and which resources a server may send updates for.

use protocol::Method::{ResourceUpdated, Subscribe, Unsubscribe};

use crate::prelude::*;
use crate::subscribe::filters::{IN_FLIGHT, MAX_SUBSCRIPTIONS, are_related};

pub fn register(suite: &mut Suite) {
    let reads = Reads::Methods(&[Subscribe, Unsubscribe, ResourceUpdated]);
    suite
        .rule(resources::UPDATED_ONLY_SUBSCRIBED, reads, Watched::default())
        .needs("a resource that changes; allow a tool that changes one with --call");
    suite.server(resources::SUBSCRIBE_ANSWERED, subscribe_and_unsubscribe);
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

/// The most resources that are tried, in search of one that can be subscribed to.
const MAX_TRIED: usize = 5;

async fn subscribe_and_unsubscribe(s: &Server) -> Verdict {
    skip_if(!s.declares("resources.subscribe"), "the server does not declare resources.subscribe")?;
    let listing = List::Resources.listing(s).await?;
    let mut verdict = skip("the server lists no resource");
    for (uri, _) in listing.sample(MAX_TRIED) {
        let reply = s.request(Subscribe).param("uri", uri).send().await?;
        if reply.is_result() {
            let reply = s.request(Unsubscribe).param("uri", uri).send().await?;
            return reply
                .expect_result("resources/unsubscribe, for a resource that was subscribed to,")
                .map(drop);
        }
        ensure(reply.error_code() != Some(code::METHOD_NOT_FOUND), || {
            format!("resources.subscribe is declared, but resources/subscribe got {reply}")
        })?;
        verdict = skip(format!("no resource that we tried can be subscribed to; the last got {reply}"));
    }
    verdict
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
