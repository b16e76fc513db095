//! What a call does to the answers of others: false annotations, and calls that get in each other's way.
//!
//! Both are judged by a read that is made again. What differs between two such reads with nothing in between changes by
//! itself, and is never held against that tool again.

use protocol::sequence::Target;

use super::{Player, about};
use crate::app::facts::{Facts, OUTCOME};
use crate::app::operation::Effect;
use crate::app::played::Played;
use crate::common::prose::Prose;
use crate::prelude::*;

const MAX_VOLATILE: usize = 2000;

impl Player<'_> {
    pub(super) fn judge_effects(&mut self, step: usize) {
        let (first, played) = (self.trace.start, &self.trace.played);
        let is_same = |back: usize| {
            step >= first + back
                && played[step].is_same_request(&played[step - back])
                && self.is_alone(step - back)
        };
        if !played[step].operation.reads() {
            return;
        }
        if is_same(1) {
            self.note_volatile(step - 1, step);
        }
        if is_same(1) && is_same(3) && is_same(4) && !is_same(2) && self.is_alone(step - 2) {
            self.judge_annotation(step - 2);
        } else if is_same(2) && is_same(3) && !is_same(1) && self.is_alone(step - 1) {
            let is_kept = self.changes(step - 2, step).is_empty();
            self.passed
                .extend(self.promise(step - 1).filter(|_| is_kept).map(|(requirement, _)| requirement));
        } else if step > first {
            self.judge_overlap(step);
        }
    }

    fn is_alone(&self, step: usize) -> bool {
        self.trace.group(step).len() == 1
    }

    fn note_volatile(&self, one: usize, other: usize) {
        let [one, other] = [one, other].map(|step| &self.trace.played[step]);
        let (before, after, mut record) =
            (Facts::of(one), Facts::of(other), one.operation.record.borrow_mut());
        let is_a_line = |place: &&String| place.starts_with(' ') && !(before.has(place) && after.has(place));
        // Lines that come and go have no place by which to know them again.
        let is_erratic =
            before.differences(&after).any(|it| is_a_line(&it)) || record.volatile.len() > MAX_VOLATILE;
        record.is_erratic |= is_erratic;
        record.volatile.extend(before.differences(&after).filter(|_| !is_erratic).cloned());
    }

    /// The places in which two answers to one read differ, apart from those that change by themselves.
    pub(in crate::app) fn changes(&self, one: usize, other: usize) -> Vec<String> {
        let [one, other] = [one, other].map(|step| &self.trace.played[step]);
        let (before, after, record) = (Facts::of(one), Facts::of(other), one.operation.record.borrow());
        let is_comparable = one.operation.shows_state() && !record.is_erratic;
        let counts =
            |place: &&String| (is_comparable || *place == OUTCOME) && !record.volatile.contains(*place);
        let is_outcome_volatile = one.worked() != other.worked() && record.volatile.contains(OUTCOME);
        before.differences(&after).filter(counts).filter(|_| !is_outcome_volatile).cloned().collect()
    }

    /// The annotation that says that this step changes nothing, with the first call of which it is a repeat.
    fn promise(&self, step: usize) -> Option<(Req, Option<usize>)> {
        let (played, observer) = (&self.trace.played[step], &self.trace.played[step - 1]);
        let is_judged =
            played.operation.tool.is_some() && observer.worked() && observer.operation.shows_state();
        match played.operation.effect {
            _ if !is_judged || !app::READ_ONLY_HOLDS.applies(self.app.run.setting) => None,
            Effect::Reads => played.worked().then_some((app::READ_ONLY_HOLDS, None)),
            Effect::Idempotent => {
                let first = (self.trace.start..step).rfind(|it| !self.trace.played[*it].operation.reads())?;
                let is_a_repeat =
                    self.trace.played[first].is_same_request(played) && self.trace.played[first].worked();
                (is_a_repeat && self.is_alone(first)).then_some((app::IDEMPOTENT_HOLDS, Some(first)))
            }
            Effect::Writes => None,
        }
    }

    /// `step` has two equal reads before it, and two after.
    fn judge_annotation(&mut self, step: usize) {
        let changes = self.changes(step - 1, step + 1);
        let Some(((requirement, first), place)) = self.promise(step).zip(changes.first()) else { return };
        let Played { operation, took, .. } = &self.trace.played[step];
        let (operation, observer) = (operation.clone(), &self.trace.played[step - 1].operation);
        let (promise, call, remedy) = match first {
            None => (
                "read-only",
                "a call",
                "hosts call it without asking: make it only read, or drop readOnlyHint",
            ),
            Some(_) => (
                "idempotent",
                "a repeat",
                "hosts may retry it: make a repeat do nothing, or drop idempotentHint",
            ),
        };
        let place = if changes.iter().any(|it| it == OUTCOME) {
            ", which now fails".into()
        } else {
            self.shown_place(place)
        };
        let message =
            format!("{operation} is marked {promise}, but {call} changed what {observer} shows{place}");
        // When this is confirmed, whatever else was under way has had its time.
        self.trace.played[step - 1].step.pause =
            (Timing::SETTLING + *took * 4).as_millis().try_into().unwrap_or(u16::MAX);
        let violation = about(&operation, message).remedy(remedy).unconfirmed();
        self.blame(requirement, first.into_iter().chain(step - 2..=step + 2), violation);
    }

    fn shown_place(&self, place: &str) -> String {
        let is_public =
            place.starts_with('/') && (self.app.vocabulary.has(place) || self.app.run.gate.is_disposable());
        if is_public { format!(" at {}", clip(place, 80)) } else { String::new() }
    }

    /// For a step that overlaps only reads: an earlier one like it that worked alone, with no write since.
    pub(super) fn worked_alone(&self, step: usize) -> Option<usize> {
        let (group, played) = (self.trace.group(step), &self.trace.played);
        let unchanged = (self.trace.start..group.end).rev().take_while(|it| played[*it].operation.reads());
        let mut earlier = unchanged.filter(|it| *it < group.start && self.is_alone(*it) && group.len() > 1);
        earlier.find(|it| played[*it].is_same_request(&played[step])).filter(|it| played[*it].worked())
    }

    /// `step` may be a read that is made again after it overlapped another.
    fn judge_overlap(&mut self, step: usize) {
        let (group, played) = (self.trace.group(step - 1), &self.trace.played);
        let same = group.clone().filter(|it| played[*it].is_same_request(&played[step]));
        let Some(during) = same.min_by_key(|it| played[*it].worked()) else { return };
        let Some(before) = self.worked_alone(during) else { return };
        self.note_volatile(before, step);
        let Played { operation, outcome, error, .. } = &played[during];
        let mut overlapped = group.clone().filter(|it| played[*it].is_same_request(&played[step]));
        let what = match outcome {
            _ if !played[step].worked() || !operation.runs_a_handler() => return,
            _ if overlapped.all(|it| self.changes(before, it).is_empty()) => {
                self.passed.insert(app::OVERLAP_SAFE);
                return;
            }
            protocol::calls::Outcome::Worked => "gives another result".into(),
            protocol::calls::Outcome::Refused if !is_deliberate(error) => {
                format!("fails ({})", self.shown_error(error))
            }
            _ => return,
        };
        let other = group.clone().find(|it| *it != during).map(|it| &played[it].operation);
        let other = other
            .filter(|it| !matches!(it.target, Target::Request(_)))
            .map_or("another".into(), |it| it.to_string());
        let message = format!("{operation} works alone, but {what} when it overlaps a call of {other}");
        let remedy = "hosts send calls in parallel: keep what one call needs out of shared variables";
        let violation = about(operation, message).remedy(remedy).unconfirmed();
        self.blame(app::OVERLAP_SAFE, [before].into_iter().chain(group).chain([step]), violation);
    }
}

/// A server may take one call at a time, and say so.
fn is_deliberate(error: &str) -> bool {
    const BUSY: [&str; 8] =
        ["busy", "try again", "retry", "in use", "in progress", "already running", "at a time", "concurrent"];
    BUSY.iter().any(|phrase| error.to_lowercase().contains(phrase)) || Prose::new(error).is_outage()
}
