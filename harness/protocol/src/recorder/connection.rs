//! Following one connection, and showing it to the rules.

use std::rc::Rc;
use std::time::Duration;

use crate::framing::TooLong;
use crate::framing::lines::LineFramer;
use crate::http::{Method as Verb, header};
use crate::judge::{Checks, Findings, Rule, Rules, Seen};
use crate::report::Evidence;
use crate::wire::{
    Conversation, Decoder, End, Exchange, Flaw, Flawed, Item, Message, Pairing, Stamp, Step, Transcript,
};
use crate::{Method, Revision, Role, Setting, Transport, limits};

/// A message that the recorder has judged, or `None` for a frame that held none.
pub type Observed<'a> = Option<(&'a Rc<Message>, &'a Pairing)>;

/// Follows one connection, in both directions.
pub struct Recorder {
    framers: [LineFramer; 2],
    decoders: [Decoder; 2],
    judge: Judge,
}

/// The part of the recorder that works on decoded items.
struct Judge {
    talk: Conversation,
    transcript: Transcript,
    /// This connection's own copy of each rule of `suite`.
    rules: Vec<Box<dyn Rule>>,
    suite: Rules,
    /// By sender, then by the revision that was in force.
    findings: [Vec<Findings>; 2],
    scenario: Option<Rc<str>>,
}

impl Recorder {
    /// `revision` is assumed until the wire shows another.
    pub fn new(rules: &Rules, revision: Revision, transport: Transport) -> Self {
        let judge = Judge {
            talk: Conversation::new(revision, transport),
            transcript: Transcript::default(),
            rules: rules.all().iter().map(|rule| (rule.make)()).collect(),
            suite: rules.clone(),
            findings: [(); 2].map(|()| vec![Findings::default(); Revision::ALL.len()]),
            scenario: None,
        };
        Self {
            framers: [(); 2].map(|()| LineFramer::new(limits::FRAME_BYTES)),
            decoders: Default::default(),
            judge,
        }
    }

    /// Reads the next bytes of a newline-delimited stream.
    pub fn stream(
        &mut self,
        chunk: &[u8],
        stamp: &Stamp,
        mut each: impl FnMut(Observed),
    ) -> Result<(), TooLong> {
        let side = stamp.from as usize;
        self.judge.admit(chunk, stamp);
        self.framers[side].feed(chunk, |line| {
            self.decoders[side].line(line, stamp, &mut |item| self.judge.item(item, &mut each));
        })
    }

    /// Reads a frame that stands alone, such as an HTTP body or the data of an event.
    pub fn frame(&mut self, frame: &[u8], stamp: &Stamp, mut each: impl FnMut(Observed)) {
        self.judge.admit(frame, stamp);
        self.decoders[stamp.from as usize].frame(frame, stamp, &mut |item| self.judge.item(item, &mut each));
    }

    /// Reads one step of an HTTP exchange. Its messages go through [`Self::frame`] as well.
    pub fn http(&mut self, exchange: &Rc<Exchange>, step: Step, stamp: &Stamp) {
        self.judge.note_http(exchange, step);
        self.judge.judge_http(exchange, step, stamp);
    }

    /// Reads what is left of a stream that has ended. A sender that was `interrupted` by us is not blamed
    /// for half a message.
    pub fn end_stream(&mut self, stamp: &Stamp, interrupted: bool) {
        let side = stamp.from as usize;
        let rest = self.framers[side].take_unfinished();
        self.decoders[side].finish(&rest, stamp, &mut |item| match item {
            Item::Flawed(Flawed { flaw: Flaw::CutShort | Flaw::NotUtf8, .. }) if interrupted => {}
            item => self.judge.item(item, &mut |_| ()),
        });
    }

    /// Lets the rules judge the conversation as a whole. Call it once, when that is over.
    pub fn end(&mut self, at: Duration) {
        let Judge { talk, transcript, rules, findings, scenario, .. } = &mut self.judge;
        let Some(revision) = talk.revision else { return };
        for role in [Role::Server, Role::Client] {
            let mut out = Checks {
                findings: &mut findings[role as usize][revision as usize],
                setting: Setting { role, revision, transport: talk.transport },
                scenario: scenario.as_ref(),
                stamp: &Stamp::new(role, at),
                evidence: &|_| transcript.tail(2),
            };
            rules.iter_mut().for_each(|rule| rule.end(role, talk, &mut out));
        }
    }

    /// How much `sender` has written since its last newline.
    pub fn unfinished_bytes(&self, sender: Role) -> usize {
        self.framers[sender as usize].unfinished_bytes()
    }

    pub fn talk(&self) -> &Conversation {
        &self.judge.talk
    }

    pub fn talk_mut(&mut self) -> &mut Conversation {
        &mut self.judge.talk
    }

    pub fn transcript(&mut self) -> &mut Transcript {
        &mut self.judge.transcript
    }

    /// Names the scenario that owns the connection, for breaches that no request of ours drew.
    pub fn attribute_to(&mut self, scenario: Option<Rc<str>>) {
        self.judge.scenario = scenario;
    }

    /// What the rules have found about `role` while `revision` was in force, since the last call.
    pub fn take_findings(&mut self, role: Role, revision: Revision) -> Findings {
        std::mem::take(&mut self.judge.findings[role as usize][revision as usize])
    }
}

impl Judge {
    fn admit(&mut self, bytes: &[u8], stamp: &Stamp) {
        if !stamp.lawful {
            self.talk.observe_unlawful(stamp.from, bytes);
        }
    }

    fn item(&mut self, item: Item, each: &mut impl FnMut(Observed)) {
        self.judge_frame(&item);
        match item {
            Item::Message(message) => {
                let message = Rc::new(message);
                let pairing = self.talk.observe(&message);
                self.transcript.record(&message);
                self.judge_message(&message, &pairing);
                each(Some((&message, &pairing)));
            }
            Item::Flawed(flawed) => {
                self.transcript.note(flawed.quote());
                each(None);
            }
            Item::Batch { .. } => each(None),
        }
    }

    /// The transcript takes only the heads that are out of the ordinary.
    fn note_http(&mut self, exchange: &Exchange, step: Step) {
        if exchange.is(Verb::DELETE) && exchange.request().headers.has(header::SESSION_ID) {
            self.talk.deleted = exchange.status().is_none_or(|status| status.is_success());
        }
        let noted = match step {
            Step::Request if exchange.is_probe => Some(exchange.quote_request()),
            Step::Head if exchange.status().is_some_and(|status| !status.is_success()) => {
                exchange.quote_response()
            }
            Step::Ended(End::Broken(how)) => exchange.sent_at().map(|at| Evidence::event(at, how)),
            _ => None,
        };
        noted.into_iter().for_each(|quote| self.transcript.note(quote));
    }

    fn judge_http(&mut self, exchange: &Rc<Exchange>, step: Step, stamp: &Stamp) {
        let Some(revision) = self.talk.revision else { return };
        let message = if let Step::Message(message) = step { Some(message) } else { None };
        let mut out = Checks {
            findings: &mut self.findings[stamp.from as usize][revision as usize],
            setting: Setting { role: stamp.from, revision, transport: self.talk.transport },
            scenario: exchange.stamp.scenario.as_ref().or(self.scenario.as_ref()),
            stamp,
            evidence: &|_| exchange.evidence().into_iter().chain(message.map(|m| m.brief())).collect(),
        };
        for rule in &self.suite.routes(revision, self.talk.transport).http {
            self.rules[usize::from(*rule)].see_http(exchange, step, &self.talk, &mut out);
        }
    }

    fn judge_frame(&mut self, item: &Item) {
        let Some(revision) = self.talk.revision else { return };
        let (stamp, evidence): (_, &dyn Fn(bool) -> Vec<Evidence>) = match item {
            Item::Message(message) => (&message.stamp, &|_| vec![message.brief()]),
            Item::Flawed(flawed) => (&flawed.stamp, &|_| vec![flawed.quote()]),
            Item::Batch { stamp, messages, strays } => (stamp, &move |_| {
                vec![Evidence::sent(
                    stamp,
                    format!("an array of {}", crate::text::counted(messages.len() + strays, "item")),
                )]
            }),
        };
        let mut out = Checks {
            findings: &mut self.findings[stamp.from as usize][revision as usize],
            setting: Setting { role: stamp.from, revision, transport: self.talk.transport },
            scenario: stamp.scenario.as_ref().or(self.scenario.as_ref()),
            stamp,
            evidence,
        };
        for rule in &self.suite.routes(revision, self.talk.transport).frames {
            self.rules[usize::from(*rule)].see_frame(item, &self.talk, &mut out);
        }
    }

    fn judge_message(&mut self, message: &Rc<Message>, pairing: &Pairing) {
        let Some(revision) = self.talk.revision else { return };
        let seen = Seen::new(message, pairing, &self.talk, revision);
        let exchange = || pairing.request().into_iter().chain([message]);
        let mut out = Checks {
            findings: &mut self.findings[message.sender() as usize][revision as usize],
            setting: Setting { role: message.sender(), revision, transport: self.talk.transport },
            scenario: exchange().find_map(|m| m.stamp.scenario.as_ref()).or(self.scenario.as_ref()),
            stamp: &message.stamp,
            evidence: &|brief| exchange().map(|m| if brief { m.brief() } else { m.quote() }).collect(),
        };
        // A rule about a method must not take our misuse of it for the subject's own message.
        let is_misused = |method: &Method| {
            !message.stamp.lawful
                && !message.is_response()
                && method.sent_by(message.sender().other(), revision)
                && !method.sent_by(message.sender(), revision)
        };
        let method = seen.method().filter(|method| !is_misused(method));
        let failures = out.findings.failures();
        for rule in self.suite.routes(revision, self.talk.transport).of(&seen, method) {
            self.rules[usize::from(*rule)].see(&seen, &mut out);
        }
        message.broke_a_rule.set(out.findings.failures() > failures);
    }
}
