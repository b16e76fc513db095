//! Guidance without instrumentation: what to build on, what to leave alone, and where the time goes.

use std::rc::Rc;
use std::time::Duration;

use protocol::Method;
use protocol::model::Choices;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::step::Step;
use crate::target::{Cost, Episode, Signature};
use crate::trigger::{Class, Kind};

const MAX_KEPT: usize = 2000;
const MAX_KEPT_STEPS: usize = 12;
const MAX_KEPT_BYTES: usize = 16 << 10;
/// A subject that echoes its input would otherwise seem new for ever.
const MAX_OUTLINES: usize = 8;
const MAX_FAMILIES: usize = 20_000;

/// Each cost's share of the time, in percent.
const SHARES: [(Cost, u32); 5] =
    [(Cost::Cheap, 80), (Cost::Timed, 5), (Cost::Race, 9), (Cost::Heavy, 2), (Cost::Restart, 4)];

#[derive(Debug, Default)]
pub struct Guide {
    kept: Vec<Rc<[Step]>>,
    outlines: FxHashMap<u64, Vec<u64>>,
    shunned: FxHashSet<Class>,
    shunned_kinds: FxHashSet<Kind>,
    by_method: FxHashMap<Method, u64>,
    steps: u64,
    spent: [Duration; SHARES.len()],
}

impl Guide {
    pub fn kept(&self) -> usize {
        self.kept.len()
    }

    /// The episode's steps, if it drew a new kind of answer and is now built on.
    pub fn consider(&mut self, episode: &Rc<Episode>, answer: Signature) -> Option<Rc<[Step]>> {
        // Each late note would also keep a page of memory from being given back.
        if self.kept.len() >= MAX_KEPT || self.outlines.len() >= MAX_FAMILIES {
            return None;
        }
        let outlines = self.outlines.entry(answer.family).or_default();
        let is_new = outlines.len() < MAX_OUTLINES && !outlines.contains(&answer.outline);
        outlines.extend(is_new.then_some(answer.outline));
        is_new.then(|| self.keep(&episode.steps))?
    }

    /// Only what is cheap to play is kept, since its variants go into the pipeline.
    pub fn keep(&mut self, steps: &[Step]) -> Option<Rc<[Step]>> {
        let size = |step: &Step| match step {
            Step::Send(send) if send.cuts.is_empty() => {
                Some(send.text.len() + send.fill.as_ref().map_or(0, |fill| fill.size()))
            }
            _ => None,
        };
        let is_cheap = (1..=MAX_KEPT_STEPS).contains(&steps.len())
            && steps.iter().map(size).sum::<Option<usize>>().is_some_and(|size| size <= MAX_KEPT_BYTES);
        let is_kept =
            is_cheap && self.kept.len() < MAX_KEPT && !self.kept.iter().any(|kept| **kept == *steps);
        let kept = is_kept.then(|| Rc::from(steps));
        self.kept.extend(kept.clone());
        kept
    }

    /// Two kept episodes. The latest are picked most, as they have been varied least.
    pub fn pick(&self, choices: &mut Choices<'_>) -> Option<[&[Step]; 2]> {
        let latest = &self.kept[self.kept.len().saturating_sub(16)..];
        let from = if choices.one_in(4) { latest } else { &self.kept };
        Some([choices.pick(from)?, choices.pick(&self.kept)?])
    }

    /// Sends no more of a class that stops the subject. After two of one kind, the kind itself is the cause.
    pub fn shun(&mut self, class: Class) {
        if !matches!(class.kind, Kind::Valid | Kind::Result)
            && self.shunned.iter().any(|other| other.kind == class.kind)
        {
            self.shunned_kinds.insert(class.kind);
        }
        self.shunned.insert(class);
    }

    /// Whether to play an episode: not if it is shunned, or if its method would crowd out the others.
    pub fn admit(&mut self, episode: &Episode, cost: Cost) -> bool {
        let classes = || episode.triggers.iter().map(|trigger| &trigger.class);
        let is_shunned =
            |class: &Class| self.shunned_kinds.contains(&class.kind) || self.shunned.contains(class);
        let is_common =
            |method| self.by_method.get(&method).is_some_and(|count| *count > 20 + self.steps / 5);
        if classes().any(is_shunned)
            || cost == Cost::Cheap && classes().filter_map(|c| c.method).any(is_common)
        {
            return false;
        }
        classes()
            .filter_map(|class| class.method)
            .for_each(|method| *self.by_method.entry(method).or_default() += 1);
        self.steps += episode.steps.iter().filter_map(Step::message).count() as u64;
        true
    }

    /// The cost that is furthest behind its share.
    pub fn next_cost(&self) -> Cost {
        let behind = SHARES.iter().zip(self.spent).min_by_key(|((_, share), spent)| *spent / *share);
        behind.map_or(Cost::Cheap, |((cost, _), _)| *cost)
    }

    pub fn charge(&mut self, cost: Cost, time: Duration) {
        let account = SHARES.iter().zip(&mut self.spent).filter(|((of, _), _)| *of == cost);
        account.for_each(|(_, spent)| *spent += time);
    }
}

#[cfg(test)]
mod tests {
    use protocol::{Revision, Role, Setting, Transport};

    use super::*;
    use crate::step::Send;

    #[test]
    fn answers_are_remembered_only_while_there_is_room_for_their_inputs() {
        let setting = Setting { role: Role::Server, revision: Revision::ALL[0], transport: Transport::Stdio };
        let mut guide = Guide::default();
        for serial in 0..MAX_KEPT as u64 + 10 {
            let steps = vec![Step::Send(Send::text(serial.to_string()))];
            guide.consider(
                &Episode::new(serial, steps, setting).into(),
                Signature { family: serial, outline: 0 },
            );
        }
        assert_eq!((guide.kept(), guide.outlines.len()), (MAX_KEPT, MAX_KEPT));
    }
}
