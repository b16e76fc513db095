//! What protects a subject from us, and us from it. All connections to one subject share it.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use protocol::Method;
use protocol::gate::{Gate, Policy};
use protocol::secrets::{Learned, Secrets};
use protocol::settings::Settings;
use protocol::wire::Message;

use super::Throttle;
use super::budget::AnswerBudget;
use crate::process::ExitHistory;

#[derive(Debug, Default)]
pub struct Safeguards {
    pub gate: Rc<Gate>,
    pub exits: ExitHistory,
    /// How long a new process may take to answer at all, before a wait for it begins to count.
    pub start_up: Cell<Duration>,
    pub throttle: Throttle,
    pub(super) answers: AnswerBudget,
    secrets: Secrets,
}

impl Safeguards {
    pub fn new(policy: &Policy, settings: &Settings, secrets: Secrets) -> Self {
        let gate = Rc::new(Gate::new(policy.clone(), settings));
        Self { gate, secrets, ..Self::default() }
    }

    /// Takes note of what an answer lists: what may be called, and what may not be shown.
    pub(super) fn learn(&self, request: &Message, response: &Message) {
        use Method::*;
        self.gate.learn(request, response);
        let Some(
            ListTools
            | ListPrompts
            | ListResources
            | ListResourceTemplates
            | ListSkills
            | GetSkill
            | ReadDirectory,
        ) = request.envelope.known
        else {
            return;
        };
        let result = response.result();
        let skills = result.get("skills").items().chain([result.get("skill")]);
        let resources = skills.chain([result]).flat_map(|it| it.get("resources").items().chain([it]));
        let uris = resources.map(|it| (Learned::Resource, it.get("uri")));
        for (kind, value) in uris.chain([(Learned::Cursor, result.get("nextCursor"))]) {
            value.as_str().inspect(|value| self.secrets.learn(kind, value, !self.gate.is_disposable()));
        }
    }
}
