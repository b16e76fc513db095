//! All that a proxy has seen, as a report on both sides.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use protocol::judge::{Findings, Violation};
use protocol::recorder::{Clients, Entry, Gap, Observer, Traffic, Watched};
use protocol::report::{self, Identity, Report};
use protocol::text::clip;
use protocol::{Era, Method, Req, Revision, Role, Setting, limits};
use tokio::time::Instant;

use super::transcript::Writer;
use crate::runner::{Context, RevisionChoice, Run};

/// Tool names past this many are not remembered.
const MAX_TOOLS: usize = 10_000;

/// What is known of one side.
#[derive(Default)]
struct Side {
    findings: Findings,
    identity: Option<Identity>,
    tools: BTreeSet<String>,
    received: u64,
}

#[derive(Default)]
struct Open {
    /// The revisions under which the server has given a result. A host may try others first.
    agreed: BTreeSet<Revision>,
    /// By role.
    sides: [Side; 2],
}

pub struct Observations {
    pub(super) context: Rc<Context>,
    transcript: Option<Writer>,
    begun: (Instant, Report),
    /// By the connection's number.
    open: RefCell<BTreeMap<usize, Open>>,
    /// First by whether the server gave a result. The others, such as a try at the wrong transport, count only if
    /// there is nothing else.
    closed: RefCell<[BTreeMap<Setting, Side>; 2]>,
    notes: RefCell<BTreeSet<&'static str>>,
}

impl Observations {
    pub fn new(context: Rc<Context>, transcript: Option<Writer>) -> Rc<Self> {
        let (open, closed, notes) = Default::default();
        Rc::new(Self { context, transcript, begun: (Instant::now(), Report::begin()), open, closed, notes })
    }

    pub(super) fn traffic(self: &Rc<Self>) -> Rc<Traffic> {
        let (rules, began) = (&self.context.rulebook.rules, self.begun.0);
        Traffic::new(rules, Era::Handshake.newest(), Clients::Any, self.clone(), move || began.elapsed())
    }

    /// A run for each side, revision and transport of the connections that have ended.
    pub fn report(&self, error: Option<String>) -> Report {
        let [attempted, agreed] = self.closed.take();
        let is_chosen = |run: &report::Run| match &self.context.options.revisions {
            RevisionChoice::These(chosen) => chosen.contains(&run.revision),
            _ => true,
        };
        let runs = if agreed.is_empty() { attempted } else { agreed }
            .into_iter()
            .map(|(setting, side)| self.run(setting, side));
        let unrecorded = self.transcript.as_ref().and_then(Writer::fault);
        let error = error.or(unrecorded.map(|cause| format!("the transcript is incomplete: {cause}")));
        let notes = self.notes.take().into_iter().map(String::from).collect();
        Report { runs: runs.filter(is_chosen).collect(), error, notes, ..self.begun.1.clone() }
    }

    fn run(&self, setting: Setting, side: Side) -> report::Run {
        let (Context { rulebook, options, .. }, role) = (&*self.context, setting.role);
        let run = Run::new(&self.context, setting);
        let host =
            || (role == Role::Client).then(|| Identity { role, name: "host".into(), version: String::new() });
        run.identity.replace(side.identity.or_else(host));
        run.findings.replace(side.findings);
        let passive = rulebook.requirements.iter().copied().filter(|requirement| {
            requirement.applies(setting)
                && rulebook.is_passive(requirement)
                && options.selection.includes(requirement)
        });
        let run = run.report_on(passive);
        report::Run {
            label: Some(format!("{} ({role})", run.subject.name)),
            tools: side.tools.into_iter().collect(),
            seconds: self.begun.0.elapsed().as_millis() as f64 / 1000.0,
            sent: side.received,
            // No scenario ran, so a badge must not pass this off as the suite.
            partial: true,
            ..run
        }
    }

    /// Records a breach that no rule can see, with the latest messages as its evidence.
    pub(super) fn blame(&self, connection: &Watched, role: Role, requirement: Req, violation: Violation) {
        let violation = violation.showing(connection.recorder().transcript().tail(5));
        let mut open = self.open.borrow_mut();
        open.entry(connection.number).or_default().sides[role as usize].findings.breach(
            requirement,
            violation,
            |_| (),
        );
    }

    pub(super) fn note(&self, note: &'static str) {
        self.notes.borrow_mut().insert(note);
    }

    fn add(&self, setting: Setting, is_agreed: bool, new: Side) {
        let mut closed = self.closed.borrow_mut();
        let known = closed[usize::from(is_agreed)].entry(setting).or_default();
        known.findings.merge(new.findings);
        known.identity = known.identity.take().or(new.identity);
        known.received += new.received;
        if !new.tools.is_empty() {
            known.tools = new.tools;
        }
    }
}

impl Observer for Observations {
    fn message(&self, _: &Watched, entry: Entry) {
        let mut open = self.open.borrow_mut();
        let Open { agreed, sides } = open.entry(entry.connection).or_default();
        sides[entry.sender().other() as usize].received += 1;
        if entry.sender() == Role::Server && entry.is_result() {
            agreed.extend(entry.revision);
            if entry.answers.as_ref().is_some_and(|request| request.is(Method::ListTools)) {
                let tools = &mut sides[Role::Server as usize].tools;
                let names = entry.result().get("tools").items().filter_map(|tool| tool.get("name").as_str());
                tools.extend(
                    names.take(MAX_TOOLS.saturating_sub(tools.len())).map(|name| clip(name, 200).into()),
                );
            }
        }
        self.transcript.iter().for_each(|transcript| transcript.write(&entry));
    }

    fn closed(&self, connection: &Watched) {
        let Open { agreed, sides } = self.open.borrow_mut().remove(&connection.number).unwrap_or_default();
        let mut recorder = connection.recorder();
        let (transport, latest) = (recorder.talk().transport, recorder.talk().revision);
        let main = agreed.first().copied().or(latest).unwrap_or(Era::Handshake.newest());
        for (role, mut side) in [Role::Server, Role::Client].into_iter().zip(sides) {
            side.identity = recorder.talk().identity(role);
            for &revision in Revision::ALL {
                let findings = recorder.take_findings(role, revision);
                if revision != main && agreed.contains(&revision) {
                    let further = Side { findings, identity: side.identity.clone(), ..Side::default() };
                    self.add(Setting { role, revision, transport }, true, further);
                } else {
                    // Such as a log line on stdout, written before any revision was agreed.
                    side.findings.merge(findings);
                }
            }
            self.add(Setting { role, revision: main, transport }, !agreed.is_empty(), side);
        }
    }

    fn too_long(&self, connection: &Watched, sender: Role) {
        let most = limits::FRAME_BYTES >> 20;
        let message = format!("the {sender} sent a message of over {most} MiB; nothing after it is judged");
        self.blame(connection, sender, self.context.rulebook.basics.within_limits, Violation::new(message));
    }

    fn missed(&self, gap: Gap) {
        self.note(match gap {
            Gap::StartNotSeen => "some requests were not judged, as the start of their session was not seen",
            Gap::Compressed => "some responses were not judged, as they were compressed",
        });
    }
}
