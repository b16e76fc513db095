//! What tells a client's fault from lawful behaviour: the rules, a crash, a hang, a request that is never
//! answered, and a response that is never noticed.
//!
//! A client may leave a server that breaks the protocol, and a driver may stop at the first step that fails.
//! So an early end fails only after lawful input, and only for a driver that goes on after an error.

use std::time::Duration;

use engine::launch::{End, LaunchRecord};
use engine::process::Exit;
use engine::runner::ClientRun;
use protocol::judge::Violation;
use protocol::{Level, Method, Req, Transport};
use reference::scripted::NEXT_STEP;

use super::script::{PlannedStep, Script, is_lawful};
use crate::target::{Mode, Symptom};
use crate::trigger::Kind;

/// The exit status of a Rust program that panics.
const PANIC: i32 = 101;
/// A client that takes this long to go on after a response has run into its own time-out.
const LEAST_STALL: Duration = Duration::from_secs(3);
const LISTS: [Method; 4] =
    [Method::ListTools, Method::ListResources, Method::ListResourceTemplates, Method::ListPrompts];

pub struct Judge<'a> {
    pub run: &'a ClientRun,
    pub persists: bool,
    pub script: &'a Script,
    pub record: &'a LaunchRecord,
    pub mode: Mode,
}

impl Judge<'_> {
    pub fn symptoms(&self) -> Vec<Symptom> {
        let (findings, basics) = (self.run.judge(self.record, None), &self.run.rulebook.basics);
        // We may have asked for all that output.
        let breaches = findings.violations().filter(|(requirement, _)| *requirement != basics.within_limits);
        let breach = |(requirement, violation): (Req, &Violation)| {
            symptom(requirement, violation.clone(), self.drew(violation))
        };
        let mut symptoms: Vec<_> = breaches.map(breach).collect();
        self.run.findings.borrow_mut().merge(findings);
        match self.failure() {
            Some(violation) => {
                let suspect = self.script.played.borrow().last().cloned();
                symptoms.push(Symptom { fatal: true, ..symptom(basics.stays_up, violation, suspect) });
            }
            None => symptoms.extend(self.unanswered()),
        }
        symptoms
    }

    fn failure(&self) -> Option<Violation> {
        let (record, plain) = (self.record, &self.run.plain);
        let lawful = self.was_lawful();
        let violation = |what: &str| record.violation(format!("the client {what}"));
        match &record.end {
            _ if !record.was_reached() || self.script.played.borrow().is_empty() => None,
            End::Exited(Exit::Signal(_) | Exit::Exception(_) | Exit::Status(PANIC))
                if record.end != plain.end =>
            {
                Some(violation(&format!("crashed: it {}", record.end)))
            }
            End::Quiet if plain.end != End::Quiet || !self.went_on() && self.persists => {
                // After a broken stream, it may lawfully wait for ever for the response that was in it.
                let warn_only = !lawful && record.setting.transport != Transport::Stdio;
                Some(Violation {
                    warn_only,
                    ..violation("hung, though all its requests were answered").unconfirmed()
                })
            }
            End::Exited(_) if !self.went_on() && (self.persists || lawful && !self.played(Kind::Error)) => {
                let is_answer = |planned: &PlannedStep| planned.answers().is_some();
                let warn_only =
                    !lawful || !self.persists && self.script.played.borrow().iter().any(is_answer);
                let gave_up = violation(&format!("did not go on as it does otherwise: it {}", record.end));
                // Only shrinking shows whether what our own rules object to is the cause.
                let is_excused = !self.persists && self.mode == Mode::Thorough && self.broke_a_rule();
                (!is_excused).then(|| Violation {
                    warn_only: warn_only || self.broke_a_rule(),
                    ..gave_up.unconfirmed()
                })
            }
            _ => self.stall().filter(|_| lawful),
        }
    }

    /// Whether it came as far as in its plain run, or as far as our answers let it.
    fn went_on(&self) -> bool {
        let (record, plain, played) = (self.record, &self.run.plain, self.script.played.borrow());
        let diverts = |planned: &PlannedStep| match planned.answers() {
            Some(Method::Initialize | Method::Discover) => true,
            Some(Method::ListTools) => {
                planned.trigger().class.kind != Kind::Result || !has_next_page(planned)
            }
            _ => false,
        };
        let lists =
            |method: &Method| plain.of(*method).next().is_none() || record.of(*method).next().is_some();
        played.iter().any(diverts)
            || (record.called(NEXT_STEP) || !plain.called(NEXT_STEP)) && LISTS.iter().all(lists)
    }

    /// A long silence after a response, which shows that the client missed it.
    fn stall(&self) -> Option<Violation> {
        let limit = LEAST_STALL.max(self.run.plain.ended * 3);
        let [response, next] =
            self.record.entries.windows(2).map(|pair| [&pair[0], &pair[1]]).find(|[first, next]| {
                first.is_response()
                    && first.sender() != next.sender()
                    && next.sender() == self.record.setting.role
                    && next.stamp.at.saturating_sub(first.stamp.at) > limit
            })?;
        let seconds = (next.stamp.at - response.stamp.at).as_secs();
        let message =
            format!("the client did not act on a valid response, and went on only after {seconds} s");
        // Only giving up the request proves that it was not merely slow.
        let warn_only = !next.is(Method::Cancelled) || self.broke_a_rule();
        Some(Violation {
            warn_only,
            ..Violation::new(message).showing([response.quote(), next.quote()]).unconfirmed()
        })
    }

    fn unanswered(&self) -> Option<Symptom> {
        let stayed = self.record.called(NEXT_STEP) || !self.run.plain.called(NEXT_STEP);
        let could_hear = self.was_lawful() || self.record.setting.transport == Transport::Stdio;
        let planned = self.script.unanswered().filter(|_| stayed && could_hear)?;
        let request =
            self.record.by_server().find(|entry| entry.is_request() && entry.id == planned.trigger().id)?;
        let key = planned.trigger().class.method.map_or("an unknown method", Method::as_str);
        let violation = Violation {
            // It may be waiting for its user.
            warn_only: !self.was_lawful() || request.is(Method::CreateMessage) || request.is(Method::Elicit),
            ..Violation::new(format!("the request for {key} got no response")).key(key).unconfirmed()
        };
        Some(symptom(self.run.rulebook.basics.answers, violation.showing([request.quote()]), Some(planned)))
    }

    /// The step whose request is in the evidence.
    fn drew(&self, violation: &Violation) -> Option<PlannedStep> {
        let shown = |text: &str| violation.evidence.iter().any(|quote| quote.text == text);
        let mut requests = self.record.by_server().filter(|entry| entry.is_request());
        self.script.request_with(requests.find(|request| shown(&request.quote().text))?.id.as_ref()?)
    }

    fn played(&self, kind: Kind) -> bool {
        self.script.played.borrow().iter().any(|planned| planned.trigger().class.kind == kind)
    }

    fn was_lawful(&self) -> bool {
        self.script.played.borrow().iter().all(|planned| is_lawful(planned.trigger()))
    }

    /// Whether messages of a valid form were wrong all the same, such as one that needs a capability.
    fn broke_a_rule(&self) -> bool {
        self.record.own_findings.violations().any(|(requirement, _)| requirement.level == Level::Must)
    }
}

fn has_next_page(planned: &PlannedStep) -> bool {
    let page = planned.step().message().and_then(|send| send.value());
    page.is_some_and(|page| page["result"]["nextCursor"].as_str().is_some_and(|cursor| !cursor.is_empty()))
}

fn symptom(requirement: Req, violation: Violation, suspect: Option<PlannedStep>) -> Symptom {
    let (scenario, step) = suspect.map(|planned| (planned.episode.tag.clone(), planned.place)).unzip();
    Symptom { step, ..Symptom::breach(requirement, Violation { scenario, ..violation }) }
}
