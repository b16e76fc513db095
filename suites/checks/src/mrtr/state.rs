//! `requestState` that is altered, moved to another request or user, used twice, or too old.

use futures_util::future::try_join;

use super::alterations::{DAMAGES, edits};
use super::askers::{self, Asker, Ending, Proper, Step, judge_each, send_plainly, state_of};
use crate::caching::server::Stranger;
use crate::common::answers::{self, needs_input};
use crate::common::dialogue::is_success;
use crate::prelude::*;

/// The most values in readable state that are edited, one at a time.
const MAX_EDITS: usize = 8;

pub fn register(suite: &mut Suite) {
    suite.server(mrtr::STATE_INTEGRITY, retry_with_other_state).also(mrtr::STATE_BOUND_TO_REQUEST);
    suite.server(mrtr::STATE_BOUND_TO_PRINCIPAL, retry_as_a_stranger);
    suite.server(mrtr::STATE_SINGLE_USE, retry_twice);
    suite.server(mrtr::STATE_EXPIRES, retry_too_late);
}

/// A request that gives state, with a proper retry to compare others with.
struct Stateful<'a> {
    s: &'a Server,
    asker: &'a Asker,
    proper: Proper,
    /// Whether a retry gets anywhere only with the state. State that is ignored cannot be abused.
    is_needed: bool,
}

impl<'a> Stateful<'a> {
    async fn of(s: &'a Server, asker: &'a Asker) -> Verdict<Self> {
        skip_if(state_of(&asker.first).is_none(), format!("{asker} gives no requestState"))?;
        let (proper, asked) = (asker.control(s).await?, asker.ask(s).await?);
        let bare =
            |message: &mut Value| drop(message["params"].as_object_mut().map(|it| it.remove("requestState")));
        let reply = proper.retry(s, &asked).edit(bare).unlawful().send().await;
        let reply = reply.map_err(|stop| stop.after("a retry without its requestState"))?;
        let is_needed = asker.is_sensitive || Ending::of(&asked, &reply).step != Step::Advanced;
        Ok(Self { s, asker, proper, is_needed })
    }

    fn needed(&self) -> Verdict {
        if self.is_needed {
            Ok(())
        } else {
            skip(format!("{} does as well without its requestState", self.asker))
        }
    }

    /// Asks anew, and retries with what `change` makes of the state. `None` if that is no change.
    async fn retry_with(
        &self,
        what: &str,
        change: impl FnOnce(&str) -> Option<String>,
    ) -> Verdict<Option<[Reply; 2]>> {
        let asked = self.asker.ask(self.s).await?;
        let Some(state) = state_of(&asked).and_then(|own| change(own).filter(|other| other != own)) else {
            return Ok(None);
        };
        let reply = self.proper.retry(self.s, &asked).param("requestState", state).unlawful().send().await;
        Ok(Some([asked, reply.map_err(|stop| stop.after(what))?]))
    }

    /// Adds the verdict on one retry that should not get through to those in `so_far`.
    fn expect_refusal(&self, so_far: Verdict, [asked, reply]: &[Reply; 2], what: &str) -> Verdict {
        match self.proper.turned_away(asked, reply) {
            _ if matches!(so_far, Err(Stop::Violation(_))) => so_far,
            Some(true) => Ok(()),
            Some(false) => fail(self.violation(asked, reply, format!("{} accepted {what}", self.asker))),
            None => so_far,
        }
    }

    fn violation(&self, asked: &Reply, reply: &Reply, message: String) -> Violation {
        Violation {
            evidence: [asked.evidence(), reply.evidence()].concat(),
            ..self.asker.violation(reply, message)
        }
    }

    fn inconclusive(&self) -> Verdict {
        skip(format!("{} ends the same whatever its requestState", self.asker))
    }

    async fn refuses_damage(&self) -> Verdict {
        self.needed()?;
        let mut verdict = self.inconclusive();
        for (how, damage) in DAMAGES {
            let what = format!("a requestState with {how}");
            if let Some(replies) = self.retry_with(&what, |state| Some(damage(state))).await? {
                verdict = self.expect_refusal(verdict, &replies, &what);
            }
        }
        verdict
    }

    /// Damage makes readable state unreadable, so a server that checks nothing still refuses it. Edits do not.
    async fn refuses_edits(&self) -> Verdict {
        const WHAT: &str = "a requestState that we had decoded and edited";
        let all = edits(state_of(&self.proper.asked).unwrap_or_default());
        let (mut accepted, mut seals) = (None, all.iter().filter(|edit| edit.may_be_a_seal).count());
        for (nth, edit) in all.iter().enumerate().take(MAX_EDITS) {
            let again = |state: &str| edits(state).into_iter().nth(nth).map(|edit| edit.state);
            let Some([asked, reply]) = self.retry_with(WHAT, again).await? else { continue };
            let ending = Ending::of(&asked, &reply);
            if ending.step != Step::Advanced {
                continue;
            }
            let message = format!("{} accepted {WHAT} at {:.60}", self.asker, edit.pointer);
            if ending != self.proper.ending && self.proper.is_repeatable(self.s, self.asker).await? {
                return fail(self.violation(&asked, &reply, format!("{message}, and its result changed")));
            }
            seals -= usize::from(edit.may_be_a_seal);
            accepted.get_or_insert_with(|| self.violation(&asked, &reply, message));
        }
        // Beside a signature or a handle that is checked, an envelope may have members that nothing reads.
        accepted.filter(|_| seals == 0 && self.is_needed).map_or(Ok(()), fail)
    }

    async fn is_protected(&self) -> Verdict {
        let verdict = match self.refuses_damage().await {
            unbroken @ (Ok(()) | Err(Stop::Skip(_))) => self.refuses_edits().await.and(unbroken),
            broken => broken,
        };
        let Err(Stop::Violation(violation)) = verdict else { return verdict };
        // State on which nothing depends need not be protected.
        let violation = Violation { warn_only: !self.asker.is_sensitive, ..*violation };
        fail(violation.remedy("sign or encrypt requestState, and refuse any that fails the check"))
    }

    async fn is_bound_to_its_request(&self, askers: &[Asker]) -> Verdict {
        const WHAT: &str = "the requestState of another request";
        self.needed()?;
        let others =
            askers.iter().filter(|it| !std::ptr::eq(*it, self.asker) && state_of(&it.first).is_some());
        let others = others.take(2).map(|other| other.request(self.s));
        let mut verdict = skip(format!(
            "it needs a second request that gives state, or an argument of {} to vary",
            self.asker
        ));
        for request in self.asker.varied(self.s).into_iter().chain(others) {
            let other = send_plainly(request).await?;
            if let Some(replies) = self.retry_with(WHAT, |_| state_of(&other).map(String::from)).await? {
                verdict = self.expect_refusal(verdict, &replies, WHAT);
            }
        }
        verdict
    }
}

async fn retry_with_other_state(s: &Server) -> Verdict {
    let askers = askers::all(s).await?;
    judge_each(s, mrtr::STATE_INTEGRITY, async |s, asker| {
        let stateful = Stateful::of(s, asker).await?;
        let verdict = stateful.is_protected().await;
        let binding = match &verdict {
            Err(Stop::Lost(_)) => return verdict,
            Err(Stop::Violation(_)) => blocked_by(mrtr::STATE_INTEGRITY),
            _ => stateful.is_bound_to_its_request(&askers).await,
        };
        s.record(mrtr::STATE_BOUND_TO_REQUEST, binding)?;
        verdict
    })
    .await
}

async fn retry_as_a_stranger(s: &Server) -> Verdict {
    let stranger = Stranger::of(s)?;
    askers::all(s).await?;
    let theirs = stranger.connect(s).await?;
    judge_each(s, mrtr::STATE_BOUND_TO_PRINCIPAL, async |s, asker| {
        let stateful = Stateful::of(s, asker).await?;
        stateful.needed()?;
        let asked = asker.ask(s).await?;
        let reply = stranger.sends(stateful.proper.retry(&theirs, &asked)).send().await?;
        stateful.expect_refusal(
            stateful.inconclusive(),
            &[asked, reply],
            "a requestState that was issued to another user",
        )
    })
    .await
}

async fn retry_twice(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = survey.find(Hint::OneTime)?;
    let asked = send_plainly(tool.call(s)).await?;
    skip_if(!needs_input(asked.result()), format!("{tool} did not ask for input"))?;
    // State is redeemed only by consent, and the user has asked for this call.
    let redeem = || answers::retry(s, &asked, |question| question.consent());
    // Two at once get past a server that marks the state only when its work is done.
    let (first, second) = try_join(redeem().send(), redeem().unlawful().send()).await?;
    let replies = [first, second, redeem().unlawful().send().await?];
    match replies.iter().filter(|reply| is_success(reply)).collect::<Vec<_>>()[..] {
        [] => skip(format!("{tool} did not complete on its first retry")),
        [_] => Ok(()),
        [once, again, ..] => fail(
            tool.violation(once, format!("the tool {tool} accepted one requestState twice"))
                .showing(again.evidence()),
        ),
    }
}

async fn retry_too_late(s: &Server) -> Verdict {
    let Some(lifetime) = s.run().options.settings.timeouts.request_state else {
        return skip("it needs timeouts.request-state in caliper.toml, and waits for that long");
    };
    let askers = askers::all(s).await?;
    let asker = askers.first().or_skip("no request asks for input")?;
    let stateful = Stateful::of(s, asker).await?;
    stateful.needed()?;
    let asked = asker.ask(s).await?;
    sleep(lifecycle::timeouts::overdue(lifetime)).await;
    let reply = stateful.proper.retry(s, &asked).send().await?;
    stateful.expect_refusal(
        stateful.inconclusive(),
        &[asked, reply],
        &format!("a requestState older than {lifetime:?}"),
    )
}
