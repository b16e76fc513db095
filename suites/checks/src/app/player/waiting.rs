//! Waiting for an answer, and judging a call that gets none or holds up other requests.

use protocol::judge::LossKind;
use values::is_extreme;
use values::learned::Meaning;

use super::patience::{Patience, Waited};
use super::{Player, about};
use crate::app::played::Played;
use crate::common::{answers, defects};
use crate::prelude::*;

impl Player<'_> {
    pub(super) async fn wait(&self, played: &Played, pending: &mut Pending<'_>) -> Verdict<Waited> {
        let (started, timeout) = (Instant::now(), self.peer.timing.timeout);
        let mut waited = Waited { reply: pending.within(Timing::BEFORE_BARRIER).await?, was_overtaken: None };
        if waited.reply.is_none() {
            let (mut barrier, mut limit) = (self.peer.cheap_request().start()?, self.limit(played));
            loop {
                waited.reply = pending.within(Timing::BEFORE_BARRIER / 3).await?;
                let answered = barrier.within(Duration::ZERO).await?.and_then(|reply| reply.response);
                let call = waited.reply.as_ref().and_then(|reply| reply.response.as_ref());
                let is_first =
                    |it: Rc<Message>| call.is_none_or(|call| it.stamp.at + Timing::MOMENT < call.stamp.at);
                waited.was_overtaken = Some(answered.is_some_and(is_first));
                self.read_stderr();
                if self.has_panicked() && !played.operation.may_wait() {
                    let grace = if self.patience.is_thorough() { Timing::QUICK_TOOL } else { Duration::ZERO };
                    limit = limit.min(grace);
                }
                // A server that answers nothing is given the whole time-out, unless a search knows better.
                let is_hasty = self.patience == Patience::Quick && self.is_owed(played);
                let limit = if waited.was_overtaken == Some(true) || is_hasty { limit } else { timeout };
                if waited.reply.is_some() || started.elapsed() >= limit {
                    break;
                }
            }
        }
        match waited.reply.take() {
            Some(reply) if answers::needs_input(reply.result()) && played.operation.guard.is_none() => {
                waited.reply = Some(answers::follow(&self.peer, reply).await?);
            }
            Some(reply) => waited.reply = Some(reply),
            None => pending.cancel()?,
        }
        // What a handler writes to stderr as it fails comes through another pipe.
        if waited.reply.as_ref().is_some_and(|it| !it.is_result() || it.result().get("isError").is_true()) {
            tokio::task::yield_now().await;
        }
        Ok(waited)
    }

    pub(super) fn has_panicked(&self) -> bool {
        defects::tell_of_a_panic(&self.stderr.borrow())
    }

    /// Whether calls like it are answered promptly. A huge number may be an amount of work.
    fn is_owed(&self, Played { operation, arguments, .. }: &Played) -> bool {
        let record = operation.record.borrow();
        let mut amounts = operation.slots.iter().filter(|(_, purpose)| purpose.meaning != Meaning::Id);
        (self.patience == Patience::Replaying || (record.answered > 0 && record.mean() < Timing::MOMENT))
            && !operation.may_wait()
            && !amounts.any(|(slot, _)| arguments.pointer(&slot.pointer).is_some_and(is_extreme))
    }

    fn limit(&self, played: &Played) -> Duration {
        let (timeout, slowest) = (self.peer.timing.timeout, played.operation.record.borrow().slowest);
        let least = match self.patience {
            _ if played.operation.is_hinted(Hint::Slow) => timeout,
            _ if !self.is_owed(played) => Timing::QUICK_TOOL,
            Patience::Quick => Timing::FUZZ_SERVER_HANG,
            Patience::Usual => Timing::LEAST_SILENCE,
            Patience::Thorough | Patience::Replaying => timeout,
        };
        least.max(slowest * 4).min(timeout)
    }

    /// `waits` are those of the steps from `first` on.
    pub(super) fn judge_waits(&mut self, first: usize, waits: &[Waited]) -> Verdict {
        for (step, waited) in (first..).zip(waits) {
            let played = &self.trace.played[step];
            let (operation, seconds) = (played.operation.clone(), played.took.as_secs_f64());
            let (call, group) =
                (format!("a call of {operation}{}", self.company(step)), self.trace.group(step));
            let is_blocked = waited.was_overtaken == Some(false);
            let was_cause = waits[..step - first].iter().all(|earlier| earlier.reply.is_some());
            match &waited.reply {
                None if is_blocked && (self.is_owed(played) || seconds >= self.timeout()) => {
                    let stop = self.peer.loss(LossKind::Silent, String::new());
                    return Err(self.lose(stop, Some(step)));
                }
                None => {
                    self.is_stuck = true;
                    operation.record.borrow_mut().setbacks += 1;
                    if self.is_owed(played)
                        && was_cause
                        && played.outcome != protocol::calls::Outcome::Crashed
                    {
                        let message = format!(
                            "{call} got no answer in {seconds:.0} s, though its other calls get one promptly"
                        );
                        let violation = about(&operation, message).unconfirmed();
                        let violation = violation.warn_only_if(operation.is_open_world());
                        let remedy = "look for a lock that is not released, or a wait that nothing ends";
                        let requirement = if operation.runs_a_handler() {
                            app::CALL_ANSWERED
                        } else {
                            jsonrpc::REQUEST_ANSWERED
                        };
                        self.blame(requirement, group, violation.remedy(remedy));
                    }
                }
                Some(_) if is_blocked && played.took >= Timing::QUICK_TOOL && operation.runs_a_handler() => {
                    let message = format!("{call} held up every other request for {seconds:.0} s");
                    let remedy =
                        "do the work without blocking, or on another thread: a host pings, and cancels";
                    self.blame(
                        app::NO_BLOCKING,
                        group,
                        about(&operation, message).warn_only().unconfirmed().remedy(remedy),
                    );
                }
                Some(_) if operation.runs_a_handler() => {
                    self.passed.extend([app::CALL_ANSWERED, app::NO_BLOCKING])
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn timeout(&self) -> f64 {
        self.peer.timing.timeout.as_secs_f64()
    }
}
