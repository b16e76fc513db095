//! Sending steps and judging what they draw. Each oracle has a file beside this one.

mod effects;
mod errors;
mod leaks;
mod links;
mod patience;
mod waiting;

use futures_util::future::join_all;
use protocol::calls::Outcome;
use protocol::secrets::Learned;
use protocol::sequence::{Step, Target};
use protocol::{judge::LossKind, text::clip};
use values::learned::{Form, Found};

pub(super) use errors::text_of;
pub use links::links;
pub use patience::Patience;

use super::operation::Operation;
use super::played::Played;
use super::{Application, Trace};
use crate::common::prose::Prose;
use crate::prelude::*;
use patience::Waited;

/// The `repeat` of a step that is to show a leak. Time, or the leak itself, ends it sooner.
pub const MOST_REPEATS: u32 = 100_000;

/// The key of a breach of `app.session-kept`.
pub const IDLE_SESSION: &str = "idle session";

/// Something wrong that was seen once.
#[derive(Clone, Debug)]
pub struct Symptom {
    pub requirement: Req,
    pub violation: Violation,
    /// The steps of the trace that show it, in order.
    pub steps: Vec<usize>,
}

impl Symptom {
    pub fn is_like(&self, other: &Self) -> bool {
        // The server may end only a moment after the call that is to blame.
        let is_a_crash = |it: &Self| it.requirement == app::NO_CRASH;
        self.requirement == other.requirement
            && (is_a_crash(self) || self.violation.key == other.violation.key)
    }

    /// Whether one fault in one handler may well give both.
    pub fn has_the_cause_of(&self, other: &Self) -> bool {
        let are_both = |ids: [Req; 2]| ids.contains(&self.requirement) && ids.contains(&other.requirement);
        self.violation.key == other.violation.key
            && (self.requirement == other.requirement
                || are_both([app::NO_PROGRAMMING_ERROR, app::OVERLAP_SAFE])
                || are_both([app::CALL_ANSWERED, app::NO_BLOCKING]))
    }
}

pub struct Player<'a> {
    pub(super) app: &'a Application,
    peer: Peer,
    /// Whether a step has opened `peer`, so that it is ours to close.
    owns_peer: bool,
    pub(super) patience: Patience,
    /// Whether the steps were given, so that all belong to the evidence.
    is_a_case: bool,
    /// The tools that this connection has listed. Others of the application may have gone since.
    listed: FxHashSet<String>,
    pub trace: Trace,
    /// What has come to stderr since the latest steps were sent.
    stderr: RefCell<String>,
    pub symptoms: Vec<Symptom>,
    pub passed: FxHashSet<Req>,
    /// Why a step was not sent, and what would let it be.
    pub withheld: Option<String>,
    pub sent: u64,
    /// Whether a call has gone unanswered, so that the server may hold a lock for good.
    pub is_stuck: bool,
}

/// A step that is under way.
struct Sent<'p> {
    played: Played,
    pending: Pending<'p>,
}

impl<'a> Player<'a> {
    /// `peer` is open, and nobody else uses it meanwhile.
    pub async fn begin(app: &'a Application, peer: Peer, patience: Patience) -> Verdict<Self> {
        let mut listed = FxHashSet::default();
        if peer.declares(List::Tools.capability()) {
            // So that the rules on this connection know the schemas.
            listed.extend(List::Tools.walk(&peer).await?.distinct().map(|(name, _)| name.to_owned()));
        }
        let earlier = peer.connection.recorder().take_findings(Role::Server, peer.revision());
        app.run.findings.borrow_mut().merge(earlier);
        let mut player = Self::beside(app, peer, patience);
        player.listed = listed;
        Ok(player)
    }

    /// Without a listing: for steps that open a session of their own, or that have to be quick.
    pub fn beside(app: &'a Application, peer: Peer, patience: Patience) -> Self {
        let trace = Trace::new(app.run.gate.folder().to_string_lossy().into());
        let (owns_peer, stderr, symptoms, passed, withheld, sent, is_stuck, is_a_case) = Default::default();
        Self {
            app,
            peer,
            owns_peer,
            patience,
            trace,
            stderr,
            symptoms,
            passed,
            withheld,
            sent,
            is_stuck,
            is_a_case,
            listed: FxHashSet::default(),
        }
    }

    pub fn into_trace(mut self) -> Trace {
        std::mem::replace(&mut self.trace, Trace::new(String::new()))
    }

    /// Plays a saved sequence, and after `grace` sees that the server still serves.
    pub async fn play_all(&mut self, steps: &[Step], grace: Duration) -> Verdict {
        self.is_a_case = true;
        for group in steps.chunk_by(|_, next| next.overlap) {
            self.play(group.to_vec()).await?;
        }
        sleep(grace).await;
        self.see_that_it_serves().await
    }

    pub(super) async fn see_that_it_serves(&mut self) -> Verdict {
        let served = self.peer.barrier().await;
        served.map(drop).map_err(|stop| self.lose(stop, self.trace.played.len().checked_sub(1)))
    }

    /// Sends steps that overlap, or just one. Returns whether all were sent. After an error the connection is of no use.
    pub(super) async fn play(&mut self, mut group: Vec<Step>) -> Verdict<bool> {
        let first = self.trace.played.len();
        if let [step] = &mut group[..]
            && step.repeat > 1
        {
            return self.repeat(step).await;
        }
        if group.first().is_some_and(|step| step.new_session) {
            self.open_a_session().await?;
        }
        let (peer, wanted, mut sent) = (self.peer.clone(), group.len(), Vec::new());
        self.read_stderr();
        self.stderr.take();
        for mut step in group {
            if step.pause > 0 {
                sleep(Duration::from_millis(step.pause.into())).await;
            }
            step.overlap = !sent.is_empty();
            sent.extend(self.send(&peer, step).map_err(|stop| self.lose(stop, first.checked_sub(1)))?);
        }
        let waits = join_all(sent.iter_mut().map(|it| self.wait(&it.played, &mut it.pending))).await;
        self.read_stderr();
        let (count, mut ends) = (sent.len(), Vec::new());
        for (Sent { played, .. }, waited) in sent.into_iter().zip(waits) {
            ends.push(self.take_in(played, waited));
        }
        let blamed = ends.iter().position(Result::is_err).map(|nth| first + nth);
        let waits = ends.into_iter().collect::<Verdict<Vec<_>>>().map_err(|stop| self.lose(stop, blamed));
        (first..first + count).for_each(|step| self.judge_error(step));
        let outcome = waits.and_then(|waits| self.judge_waits(first, &waits));
        (first..first + count).for_each(|step| self.count(step));
        if count == 1 && outcome.is_ok() {
            self.judge_links(first);
            self.judge_effects(first);
        }
        self.gather(first..first + count);
        outcome.map(|()| count == wanted)
    }

    /// `None` if it may not be sent, or lacks a value.
    fn send<'p>(&mut self, peer: &'p Peer, step: Step) -> Verdict<Option<Sent<'p>>> {
        let operation = match self.app.operation(&step) {
            Ok(operation) => operation,
            Err(reason) => return self.withhold(reason),
        };
        let filled = self.trace.fill_arguments(&operation, &step.arguments);
        let Some((params, ours)) =
            filled.and_then(|it| Some((self.params(&operation, &step, it.arguments)?, it.ours)))
        else {
            // A link or a listed resource that is gone is a dead one no longer.
            return match operation.index == self.app.explored {
                true => Ok(None),
                false => self.withhold(format!("no earlier answer had a value that {operation} needs")),
            };
        };
        let arguments =
            if matches!(step.target, Target::Resource(_)) { &params } else { &params["arguments"] };
        let arguments = if arguments.is_null() { &params } else { arguments }.clone();
        let mut request = peer.request(step.target.method()).params(params);
        if step.new_session {
            request = request.over_http(|http| http.set.set("Connection".to_owned(), "close"));
        }
        let started = match &operation.guard {
            Some(guard) => guard.granting(&ours, || request.start()),
            None => request.start(),
        };
        let pending = match started {
            Err(Stop::Skip(reason)) => return self.withhold(reason.to_string()),
            started => started?,
        };
        self.sent += 1;
        self.keep_private(&step);
        let (outcome, sent_at) = (Outcome::Unanswered, peer.connection.elapsed());
        let (reply, error, took, found, created) = Default::default();
        let played =
            Played { step, operation, arguments, outcome, reply, error, sent_at, took, found, created };
        Ok(Some(Sent { played, pending }))
    }

    fn withhold<T>(&mut self, reason: String) -> Verdict<Option<T>> {
        self.withheld.get_or_insert(reason);
        Ok(None)
    }

    fn params(&self, operation: &Operation, step: &Step, arguments: Value) -> Option<Value> {
        Some(match (&step.target, &operation.template) {
            (Target::Resource(_), Some(template)) => json!({"uri": template.expand(&arguments)?}),
            (Target::Resource(uri), None) => json!({"uri": self.trace.fill(&uri.as_str().into())?}),
            (Target::Tool(name) | Target::Prompt(name), _) => json!({"name": name, "arguments": arguments}),
            (Target::Request(_), _) => arguments,
        })
    }

    /// The server may repeat an id where we do not look for it, such as in its log.
    fn keep_private(&self, step: &Step) {
        let used = step.uses().into_iter().filter_map(|name| self.trace.saved.get(&name)?.value.as_str());
        for id in used
            .filter(|it| !matches!(Form::of(it), Form::Date | Form::Number) && !self.app.vocabulary.has(it))
        {
            self.app.run.options.secrets.learn(Learned::Value, id, !self.app.run.gate.is_disposable());
        }
    }

    fn take_in(&mut self, mut played: Played, waited: Verdict<Waited>) -> Verdict<Waited> {
        played.reply = waited.as_ref().ok().and_then(|waited| waited.reply.clone());
        let answered = played.reply.as_ref().and_then(|reply| reply.response.as_ref()).map(|it| it.stamp.at);
        played.took = answered.unwrap_or(self.peer.connection.elapsed()).saturating_sub(played.sent_at);
        self.read_outcome(&mut played);
        let find = if played.worked() { Found::in_result } else { Found::in_refusal };
        played.found = find(played.answer(), &self.app.vocabulary);
        if !self.app.run.gate.is_disposable() {
            played.created = self.app.ownership.borrow_mut().learn(&played);
        }
        self.trace.push(played, &self.app.vocabulary);
        waited
    }

    fn count(&self, step: usize) {
        let Played { operation, outcome, took, error, .. } = &self.trace.played[step];
        operation.record.borrow_mut().add(*outcome, *took);
        let Some(tool) = &operation.tool else { return };
        let mut log = self.app.run.calls.borrow_mut();
        log.of(&tool.name).add(*outcome, *took, || self.shown_error(error));
        let is_untested = operation.record.borrow().worked == 0;
        if is_untested && log.of(&tool.name).counts.settings.is_some() && Prose::new(error).is_outage() {
            // No argument brings a backend back.
            log.of(&tool.name).counts.settings = None;
        } else if *outcome == Outcome::Unanswered
            && operation.record.borrow().answered == 0
            && !operation.may_wait()
        {
            log.of(&tool.name).counts.settings = Some(super::application::slow_hint(&tool.name));
        }
    }

    async fn open_a_session(&mut self) -> Verdict {
        self.close().await;
        let run = &self.app.run;
        let peer = run.connect(self.peer.revision(), self.peer.timing).await;
        (self.peer, self.owns_peer) = (peer.or_else(|cause| skip(cause.to_string()))?, true);
        self.peer.connection.respond_with((run.rulebook.client_side.responder)(&self.peer));
        self.peer.open().await?;
        self.peer.barrier().await?;
        let link = self.peer.connection.http().filter(|_| self.peer.transport() == Transport::Http);
        link.and_then(|link| link.listening()).inspect(|stream| stream.abandon());
        Ok(())
    }

    /// Ends a session that a step has opened.
    pub async fn close(&mut self) {
        if self.owns_peer {
            self.app.run.close(&self.peer.connection).await;
        }
    }

    /// Keeps the values that were sent out of the evidence of whatever uses the connection next.
    pub(super) fn forget(&self) {
        self.peer.connection.recorder().transcript().forget();
        self.peer.connection.process().inspect(|process| process.stderr.forget());
    }

    fn read_stderr(&self) {
        if let Some(process) = self.peer.connection.process().filter(|_| self.stderr.borrow().len() < 1 << 20)
        {
            self.stderr.borrow_mut().push_str(&process.stderr.take_new());
        }
    }

    /// Charges the end of the connection to a step, and leaves none of the user's data in it.
    fn lose(&mut self, stop: Stop, step: Option<usize>) -> Stop {
        let (Stop::Lost(mut loss), Some(step)) = (stop.clone(), step) else { return stop };
        let (played, ending) = (&self.trace.played[step], self.peer.connection.ending());
        let (operation, has_paused) = (played.operation.clone(), played.step.pause >= 1000);
        if self.peer.connection.http().is_some_and(|link| link.lost_session()) {
            if has_paused && step > 0 {
                let seconds = played.step.pause / 1000;
                let message =
                    format!("the server ended a session without a GET stream during a pause of {seconds} s");
                let remedy =
                    "keep an idle session for minutes, and do not end it for a ping that cannot be delivered";
                let violation = Violation::new(message).key(IDLE_SESSION).warn_only().remedy(remedy);
                self.blame(app::SESSION_KEPT, step - 1..=step, violation);
            }
            return Stop::Skip("the server ended the session".into());
        }
        let (requirement, what) = match (loss.kind, ending) {
            (LossKind::Gone, Some(ending)) => (app::NO_CRASH, format!("the server {ending}")),
            (LossKind::Silent, _) => (app::NO_BLOCKING, "the server stopped answering".into()),
            _ => (robustness::WITHIN_LIMITS, loss.violation.message.clone()),
        };
        let requirement = if operation.runs_a_handler() || loss.kind == LossKind::Limit {
            requirement
        } else {
            robustness::STAYS_UP
        };
        let when = if played.reply.is_some() { "just after" } else { "during" };
        let what = self.trace.hide(&what, self.app);
        if played.reply.is_none() && loss.kind == LossKind::Gone {
            (self.trace.played[step].outcome, self.trace.played[step].error) =
                (Outcome::Crashed, what.clone());
        }
        operation.record.borrow_mut().setbacks += 1;
        let message = format!("{when} a call of {operation}{}, {what}", self.company(step));
        let stderr = loss.violation.stderr.take();
        self.blame(requirement, self.trace.group(step), Violation { stderr, ..about(&operation, message) });
        loss.violation = self.symptoms.last().map(|it| it.violation.clone()).unwrap_or_default();
        (loss.blame, loss.request) = (Some(requirement), None);
        Stop::Lost(loss)
    }

    /// Goes after the name of a step's operation, if it overlapped others.
    fn company(&self, step: usize) -> String {
        let others = self.trace.group(step).filter(|other| *other != step);
        let others: Vec<_> = others.map(|other| self.trace.played[other].operation.to_string()).collect();
        if others.is_empty() { String::new() } else { format!(" (overlapping {})", others.join(" and ")) }
    }

    fn blame(&mut self, requirement: Req, steps: impl IntoIterator<Item = usize>, mut violation: Violation) {
        let steps = Vec::from_iter(steps);
        let shown = if self.is_a_case {
            (0..=steps.last().copied().unwrap_or_default()).collect()
        } else {
            steps.clone()
        };
        violation.evidence.splice(..0, self.trace.evidence(&shown, self.app));
        violation.stderr = violation.stderr.map(|stderr| self.trace.hide(&stderr, self.app));
        self.symptoms.push(Symptom { requirement, violation, steps });
    }

    /// Takes over what the rules have found, with the steps in place of the messages that hold their values.
    fn gather(&mut self, steps: std::ops::Range<usize>) {
        let mut findings = self.peer.connection.recorder().take_findings(Role::Server, self.peer.revision());
        for (requirement, violation) in findings.violations_mut() {
            let hide = |text: &mut String| *text = self.trace.hide(text, self.app);
            [&mut violation.message].into_iter().chain(&mut violation.key).for_each(hide);
            violation.evidence.retain(|line| line.from != Some(Role::Client));
            violation.evidence.iter_mut().for_each(|line| hide(&mut line.text));
            self.blame(requirement, steps.clone(), violation.clone());
            violation.evidence =
                self.symptoms.last().map(|it| it.violation.evidence.clone()).unwrap_or_default();
        }
        self.app.run.findings.borrow_mut().merge(findings);
    }
}

/// A trial that runs out of time is dropped, and must not leave a session behind.
impl Drop for Player<'_> {
    fn drop(&mut self) {
        if self.owns_peer {
            self.app.run.discard(&self.peer.connection);
        }
    }
}

/// A breach that is filed under the name of a tool, a prompt or a method.
fn about(operation: &Operation, message: String) -> Violation {
    Violation::new(message).key(clip(operation.target.name(), 200))
}
