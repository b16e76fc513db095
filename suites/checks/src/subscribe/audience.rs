//! Our subscriptions to every change, in the way of the revision.

use engine::connection::Watch;

use super::filters::{everything, with_resources};
use super::listening::Listening;
use super::topics::Topic;
use crate::prelude::*;

pub struct Audience<'a> {
    pub uris: Vec<&'a str>,
    /// In 2026-07-28: the first for everything, and others for a part each, so that each is seen to get its own.
    pub listens: Vec<Listening<'a>>,
}

/// Who was told of a change.
pub enum Told {
    /// Nobody had been promised it.
    NotOwed,
    Everyone,
    Nobody,
    /// It reached another listen, but not the one with this id.
    AllBut(Id),
}

impl<'a> Audience<'a> {
    pub async fn gather(s: &'a Server, wanted: &[&'a str]) -> Verdict<Self> {
        let mut audience = Self { uris: Vec::new(), listens: Vec::new() };
        if !s.revision().is_stateless() {
            for uri in wanted {
                if s.request(Method::Subscribe).param("uri", *uri).send().await?.is_result() {
                    audience.uris.push(uri);
                }
            }
            return Ok(audience);
        }
        let (some, others) = wanted.split_at(wanted.len() / 2);
        // The id is none that another connection of ours would use by itself.
        let widest = s.request(Method::Listen).id(format!("listen-{}", s.next_number()));
        audience
            .listens
            .extend(Listening::unless_refused(s, widest.param("notifications", everything(wanted))).await?);
        for filter in [
            with_resources(json!({"toolsListChanged": true}), some),
            with_resources(json!({"promptsListChanged": true}), others),
            json!({"resourcesListChanged": true, "toolsListChanged": false}),
        ] {
            audience.listens.extend(Listening::if_accepted(s, filter).await?);
        }
        audience.uris = wanted.into();
        Ok(audience)
    }

    /// Judges each listen that the server has ended, and says whether there was one.
    pub async fn drop_ended(&mut self, s: &Server) -> Verdict<bool> {
        if !self.listens.iter().any(Listening::has_ended) {
            return Ok(false);
        }
        s.settle().await?;
        let ended: Vec<_> = self.listens.extract_if(.., |listen| listen.has_ended()).collect();
        for mut listen in ended {
            s.record(subscribe::GRACEFUL_RESULT, listen.judge_ending(s).await)?;
        }
        Ok(true)
    }

    /// Waits for `watch` to show the change of `topic` on each subscription that covers it.
    pub async fn told(&self, s: &Server, topic: Topic<'_>, watch: &Watch) -> Told {
        let deadline = Instant::now() + Timing::CLOCK_TICK.max(s.grace());
        let tells = |m: &Message| topic.is_told_by(m, &self.uris);
        if !s.revision().is_stateless() {
            return watch
                .first(deadline - Instant::now(), tells)
                .await
                .map_or(Told::Nobody, |_| Told::Everyone);
        }
        let mut told = Told::NotOwed;
        for listen in self.listens.iter().filter(|listen| listen.covers(topic)) {
            // The rule has reported one with a wrong id or none.
            let reaches = |m: &Message| tells(m) && (listen.is_named_by(m) || m.broke_a_rule());
            match watch.first(deadline - Instant::now(), reaches).await {
                Some(_) => told = Told::Everyone,
                None if listen.has_ended() => {}
                None if watch.received(tells).is_empty() => return Told::Nobody,
                None => return Told::AllBut(listen.id()),
            }
        }
        told
    }
}
