//! Which steps a breach may not rest on, as it would then be our own doing.
//!
//! The rules judge by their record of the conversation. Some steps make that record untrue: a lenient subject runs
//! a request that we cannot read, a stream that we drop takes the subject's messages with it, and two requests under
//! one id cannot be told apart. So a breach counts only if it also shows without those steps.

use protocol::wire::Id;
use protocol::{Method, Req};
use rustc_hash::FxHashMap;

use crate::case::Case;
use crate::step::Step;
use crate::target::Symptom;
use crate::trigger::{Kind, Trigger};

/// The areas on the form and the delivery of messages, which say what a receiver owes to broken input too.
const BASE_AREAS: [&str; 7] = ["jsonrpc", "robustness", "stdio", "http", "sse", "session", "resume"];

pub fn holds_after_any_input(requirement: Req) -> bool {
    BASE_AREAS.contains(&requirement.area())
}

/// `case` without the steps that would excuse `symptom`. Nothing excuses a crash or a hang.
pub fn fair_to(symptom: &Symptom, mut case: Case) -> Case {
    if symptom.fatal {
        return case;
    }
    let (sender, revision) = (case.subject.other(), case.revision);
    let needs_a_true_record = !holds_after_any_input(symptom.requirement);
    let mut in_flight = InFlight::default();
    case.steps.retain(|step| {
        let trigger = Trigger::of(step, sender, revision);
        !(needs_a_true_record && spoils_the_record(trigger.class.kind)) && in_flight.admits(step, trigger)
    });
    case
}

fn spoils_the_record(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        NotJson
            | BadUtf8
            | OddJson
            | Deep
            | BadEnvelope
            | BadResponse
            | Batch
            | BadHttp
            | Disconnect
            | Resume
            | EndSession
    )
}

/// The requests that may be unanswered, each with whether it may outlast a wait.
#[derive(Default)]
struct InFlight(FxHashMap<Id, bool>);

impl InFlight {
    fn admits(&mut self, step: &Step, trigger: Trigger) -> bool {
        use Method::*;
        match (step, trigger.id) {
            (Step::Reconnect { .. }, _) => self.0.clear(),
            (Step::Wait, _) => self.0.retain(|_, may_last| *may_last),
            (Step::Send(_), Some(id)) if self.0.contains_key(&id) => return false,
            (Step::Send(_), Some(id)) => {
                self.0.insert(id, matches!(trigger.class.method, Some(CallTool | Listen | TaskResult)));
            }
            _ => {}
        }
        true
    }
}
