//! Calling the tools that may change something, and expecting each subscriber, and no one else, to hear of it.

use engine::connection::Watch;

use super::audience::{Audience, Told};
use super::cancelled::{Cancelled, ENDS, after_cancelling};
use super::filters::{ENDED_BY_THE_SERVER, NEVER_ENDED, are_related, everything, has_changes_to_tell};
use super::listening::Listening;
use super::topics::{self, States, Topic};
use crate::common::survey::Outcome;
use crate::prelude::*;

/// The most tools that are tried.
const MAX_WRITERS: usize = 8;

pub fn register(suite: &mut Suite) {
    suite
        .server(resources::UPDATED_DELIVERED, make_changes)
        .also(Topic::LISTS.map(Topic::requirement))
        .also(ENDED_BY_THE_SERVER)
        .also(ENDS)
        .also(resources::UPDATED_ONLY_SUBSCRIBED)
        .disturbs();
}

async fn make_changes(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let mut writers: Vec<_> = survey
        .tools
        .iter()
        .filter(|tool| tool.changes_something() || (!tool.read_only && tool.is_undemanding()))
        .collect();
    writers.sort_by_key(|tool| (!tool.changes_something(), tool.outcome != Outcome::Result));
    writers.truncate(MAX_WRITERS);
    for list in Topic::LISTS {
        let lack = survey.lacks(&format!("changes {list}, on a server that declares listChanged"));
        s.record(list.requirement(), Err(lack))?;
    }
    ENDED_BY_THE_SERVER.into_iter().try_for_each(|requirement| s.record(requirement, skip(NEVER_ENDED)))?;
    if !writers.is_empty() && has_changes_to_tell(s) {
        skip_if(!has_a_channel(s), "the server opens no GET stream on which to tell of changes")?;
        let listing = List::Resources.listing(s).await?;
        call_each(s, &writers, &topics::watchable(s, &listing)).await?;
    }
    Err(survey.lacks("changes a resource, on a server that declares resources.subscribe"))
}

fn has_a_channel(s: &Server) -> bool {
    let stream = s.connection.http().and_then(|link| link.listening());
    stream.is_none_or(|stream| stream.response().is_none() || stream.is_stream())
}

async fn call_each(s: &Server, writers: &[&Tool], uris: &[&str]) -> Verdict {
    let audience = Audience::gather(s, uris).await?;
    let mut changes = Changes { s, states: States::of(s, &audience.uris).await?, audience };
    let mut announced = Vec::new();
    for tool in writers {
        // The survey has seen the others answer, so for them it is the subscription that makes the difference.
        let blame =
            |stop: Stop| if tool.reply.is_none() { stop.blaming(jsonrpc::REQUEST_ANSWERED) } else { stop };
        let topics = changes.call(tool, "").await.map_err(blame)?;
        announced
            .extend(topics.into_iter().filter(|_| !tool.does(Hint::OneTime)).map(|topic| (*tool, topic)));
        if changes.audience.drop_ended(s).await? {
            changes.audience.listens.clear();
            changes.audience = Audience::gather(s, uris).await?;
        }
    }
    // Lists and resources are often kept apart, so one change of each is made again.
    let update = announced.iter().find_map(|(tool, topic)| match topic {
        Topic::Resource(uri) => Some((*tool, *uri)),
        _ => None,
    });
    if !s.revision().is_stateless() {
        let Some((tool, uri)) = update else { return Ok(()) };
        changes.beside_another_session(tool, uri).await?;
        return changes.after_unsubscribing(tool, uri).await;
    }
    let list = announced.iter().find(|(_, topic)| Topic::LISTS.contains(topic)).map(|(tool, _)| *tool);
    let tools: Vec<_> = list.into_iter().chain(update.map(|(tool, _)| tool)).collect();
    changes.after_cancelling(&tools).await
}

struct Changes<'a> {
    s: &'a Server,
    audience: Audience<'a>,
    states: States<'a>,
}

impl<'a> Changes<'a> {
    /// Calls `tool`, judges each change that follows, and gives those that were announced. `when` begins a breach.
    async fn call(&mut self, tool: &Tool, when: &str) -> Verdict<Vec<Topic<'a>>> {
        let (s, watch) = (self.s, self.s.watch());
        let call = tool.call(s).send().await?;
        let mut announced = Vec::new();
        for topic in self.states.changed(s).await? {
            let notification = topic.notification();
            let omission = match self.audience.told(s, topic, &watch).await {
                Told::NotOwed => continue,
                Told::Everyone => {
                    announced.push(topic);
                    s.record(topic.requirement(), Ok(()))?;
                    continue;
                }
                Told::Nobody => format!("no {notification} followed"),
                Told::AllBut(id) => {
                    format!("{notification} reached another listen and not {id}, which asked for it too")
                }
            };
            // What changes again by itself, such as a clock, was not changed by the call.
            if self.states.forget(topic) == topic.state(s).await? {
                let message = format!("{when}calling {tool} changed {topic}, but {omission}");
                s.record(topic.requirement(), fail(call.violation(message).unconfirmed()))?;
            }
        }
        Ok(announced)
    }

    /// Other listens come and go: one of ours, and on HTTP another client's, with the id of one that stays.
    async fn after_cancelling(&mut self, tools: &[&Tool]) -> Verdict {
        let (s, filter) = (self.s, everything(&self.audience.uris));
        let Some(id) = self.audience.listens.first().filter(|_| !tools.is_empty()).map(Listening::id) else {
            return Ok(());
        };
        let mut when = "after one listen of several was cancelled, ";
        if s.transport() != Transport::Stdio {
            when = "after one listen was closed, and another client's with the same id as ours, ";
            let other = s.another().await?;
            let listen = other.request(Method::Listen).id(&id).param("notifications", filter.clone());
            Listening::unless_refused(&other, listen).await?;
        }
        let Some(cancelled) = Cancelled::listen(s, filter).await? else { return Ok(()) };
        for tool in tools {
            self.call(tool, when).await.map_err(|stop| after_cancelling(s, stop))?;
        }
        s.settle().await.map_err(|stop| after_cancelling(s, stop))?;
        self.audience.listens.first().map_or(Ok(()), |open| s.record(ENDS, cancelled.verdict(open)))
    }

    /// A server that keeps one set of subscriptions for all sessions tells both of the update, or neither.
    async fn beside_another_session(&mut self, tool: &Tool, uri: &str) -> Verdict {
        if self.s.transport() == Transport::Stdio {
            return Ok(());
        }
        let other = self.s.another().await?;
        other.request(Method::Subscribe).param("uri", uri).send().await?;
        let Some(left) = Unsubscribed::from(&other, uri).await? else { return Ok(()) };
        if self.call(tool, "after another client had unsubscribed, ").await?.contains(&Topic::Resource(uri)) {
            other.settle().await?;
            self.s.record(resources::UPDATED_ONLY_SUBSCRIBED, left.verdict())?;
        }
        Ok(())
    }

    /// The other resources stay subscribed to, which tempts a server that does not compare URIs.
    async fn after_unsubscribing(&mut self, tool: &Tool, uri: &'a str) -> Verdict {
        let s = self.s;
        let Some(left) = Unsubscribed::from(s, uri).await? else { return Ok(()) };
        tool.call(s).send().await?;
        s.settle().await?;
        let has_changed = self.states.changed(s).await?.contains(&Topic::Resource(uri));
        // An update for a part of what is still subscribed to is owed.
        let is_covered = self.audience.uris.iter().any(|other| *other != uri && are_related(other, uri));
        if has_changed && !is_covered {
            s.record(resources::UPDATED_ONLY_SUBSCRIBED, left.verdict())?;
        }
        for other in self.audience.uris.iter().filter(|other| **other != uri) {
            s.request(Method::Unsubscribe).param("uri", *other).send().await?;
        }
        Ok(())
    }
}

/// A subscription whose end the server has confirmed.
struct Unsubscribed<'a> {
    uri: &'a str,
    confirmation: Reply,
    since: Watch,
}

impl<'a> Unsubscribed<'a> {
    async fn from(s: &Server, uri: &'a str) -> Verdict<Option<Self>> {
        let confirmation = s.request(Method::Unsubscribe).param("uri", uri).send().await?;
        s.settle().await?;
        Ok(confirmation.is_result().then(|| Self { uri, confirmation, since: s.watch() }))
    }

    fn verdict(&self) -> Verdict {
        let updates =
            self.since.received(|m| m.is(Method::ResourceUpdated) && m.params().get("uri") == self.uri);
        let Some(update) = updates.first() else { return Ok(()) };
        let message =
            format!("an update for {:.80} was sent to a client that had unsubscribed from it", self.uri);
        fail(self.confirmation.violation(message).showing([update.quote()]).unconfirmed())
    }
}
