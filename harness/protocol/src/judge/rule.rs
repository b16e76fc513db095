//! Rules: passive checks that read every connection.

use std::panic::Location;
use std::rc::Rc;

use super::{Findings, Form, Reqs, Seen, Violation};
use crate::report::Evidence;
use crate::wire::{Conversation, Exchange, Item, Stamp, Step};
use crate::{Method, Req, Role, Setting};

/// A passive check. One is made per connection; what it remembers must be bounded.
///
/// It sees both sides, and each verdict is about the sender of what it is looking at. A verdict is dropped
/// if its requirement does not apply there, or if we broke the protocol on purpose.
pub trait Rule {
    fn see(&mut self, _message: &Seen, _out: &mut Checks) {}

    /// Called for every message, batch and flawed frame, if the rule reads [`Reads::Frames`].
    fn see_frame(&mut self, _item: &Item, _talk: &Conversation, _out: &mut Checks) {}

    /// Called for each step of each HTTP exchange, if the rule reads [`Reads::Http`]. A verdict on
    /// [`Step::Request`] is about the client, and on any other step about the server.
    fn see_http(&mut self, _exchange: &Rc<Exchange>, _step: Step, _talk: &Conversation, _out: &mut Checks) {}

    /// Called for each side when the connection is over, for a verdict that needs the whole conversation.
    fn end(&mut self, _side: Role, _talk: &Conversation, _out: &mut Checks) {}
}

/// A rule that remembers nothing is a plain function.
impl<F: Fn(&Seen, &mut Checks)> Rule for F {
    fn see(&mut self, message: &Seen, out: &mut Checks) {
        self(message, out);
    }
}

/// Makes a rule of a function that reads each ordinary HTTP request of a client, under [`Reads::Http`].
#[derive(Clone)]
pub struct RequestRule(pub fn(&Exchange, &Conversation, &mut Checks));

impl Rule for RequestRule {
    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, talk: &Conversation, out: &mut Checks) {
        if matches!(step, Step::Request) && exchange.is_ordinary() {
            self.0(exchange, talk, out);
        }
    }
}

/// Makes a rule of a function that reads [`Reads::Http`] and remembers nothing.
#[derive(Clone)]
pub struct HttpRule(pub fn(&Exchange, Step, &Conversation, &mut Checks));

impl Rule for HttpRule {
    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, talk: &Conversation, out: &mut Checks) {
        self.0(exchange, step, talk, out);
    }
}

/// What a rule is shown.
#[derive(Clone, Copy, Debug)]
pub enum Reads {
    Frames,
    Http,
    Messages,
    /// Requests and notifications of these methods, and the responses to lawful requests among them.
    Methods(&'static [Method]),
    /// The same, less the plain use of a tool, prompt or resource: one that involves no task, input or error.
    BeyondPlain(&'static [Method]),
}

/// Where a rule puts its verdicts.
pub struct Checks<'a> {
    pub(crate) findings: &'a mut Findings,
    pub(crate) setting: Setting,
    pub(crate) stamp: &'a Stamp,
    /// The scenario to blame where the stamp names none.
    pub(crate) scenario: Option<&'a Rc<str>>,
    /// The exchange at hand: brief for a pass, in full for a breach.
    pub(crate) evidence: &'a dyn Fn(bool) -> Vec<Evidence>,
}

impl Checks<'_> {
    pub fn check<V: Into<Violation>>(
        &mut self,
        requirement: impl Reqs,
        holds: bool,
        violation: impl FnOnce() -> V,
    ) {
        if holds {
            self.pass(requirement);
        } else if self.applies(&requirement) {
            self.fail(requirement, violation());
        }
    }

    pub fn pass(&mut self, requirement: impl Reqs) {
        self.pass_first(requirement.as_slice());
    }

    pub fn fail(&mut self, requirement: impl Reqs, violation: impl Into<Violation>) {
        self.fail_first(requirement.as_slice(), violation.into());
    }

    // These two are not generic, so that they are compiled once and with this crate's optimizations.
    fn pass_first(&mut self, requirements: &[Req]) {
        if let Some(requirement) = self.pick(&requirements) {
            self.findings.pass(requirement, || (self.evidence)(true));
        }
    }

    fn fail_first(&mut self, requirements: &[Req], mut violation: Violation) {
        let Some(requirement) = self.pick(&requirements) else { return };
        violation.warn_only |= requirement.level_in(self.setting.revision) != requirement.level;
        self.findings.breach(requirement, violation, |violation| {
            if violation.evidence.is_empty() {
                violation.evidence = (self.evidence)(false);
            }
            violation.scenario = violation.scenario.take().or_else(|| self.scenario.cloned());
        });
    }

    /// Whether a verdict on `requirement` would count. Ask before costly work.
    pub fn applies(&self, requirement: &impl Reqs) -> bool {
        self.pick(requirement).is_some()
    }

    fn pick(&self, requirement: &impl Reqs) -> Option<Req> {
        requirement.pick(self.setting).filter(|_| self.stamp.lawful)
    }
}

/// A registered rule.
#[derive(Clone)]
pub struct RuleEntry {
    pub judges: Vec<Req>,
    pub reads: Reads,
    pub(super) forms: &'static [Form],
    /// Whether it has any state.
    pub(super) remembers: bool,
    /// What must happen for it to have anything to judge.
    pub needs: Option<&'static str>,
    /// Where it is registered.
    pub source: &'static Location<'static>,
    pub(crate) make: Rc<dyn Fn() -> Box<dyn Rule>>,
}

impl RuleEntry {
    /// Spares it the messages of other forms.
    pub fn only(&mut self, forms: &'static [Form]) -> &mut Self {
        self.forms = forms;
        self
    }

    /// Completes "not exercised: it needs …", which is shown when the rule saw nothing to judge.
    pub fn needs(&mut self, what: &'static str) {
        self.needs = Some(what);
    }
}
