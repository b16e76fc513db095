//! A listen that we have cancelled, beside one that stays open and shows when there was something to tell.

use engine::connection::Watch;

use super::filters::{ENDED_BY_THE_SERVER, everything, has_changes_to_tell};
use super::listening::Listening;
use super::topics;
use crate::prelude::*;

pub const ENDS: [Req; 2] = [subscribe::ENDS_WHEN_CANCELLED, subscribe::ENDS_ON_DISCONNECT];
pub const REMEDY: &str = "forget a subscription as soon as its listen is cancelled";
const NOTHING_TO_TELL: &str =
    "nothing changed after a listen was cancelled; allow a tool that changes something with --call";
/// The most read-only tools that are called, on a server whose listens have carried something.
const MAX_TOOLS: usize = 12;

pub fn register(suite: &mut Suite) {
    suite.server(ENDS, cancel_a_listen).also(ENDED_BY_THE_SERVER);
}

/// `more` was sent for a cancelled listen. The page on cancellation only advises against a response.
pub fn outlived(more: &Message) -> Violation {
    let what = more.method_name().unwrap_or("a response".into());
    let violation = Violation::new(format!("a listen was cancelled, yet {what} was still sent for it"));
    match more.is_response() {
        true => violation.remedy("end a cancelled listen at once, and without a response").warn_only(),
        false => violation.remedy(REMEDY),
    }
}

/// Files a crash under the cancellation of a listen.
pub fn after_cancelling(s: &Server, stop: Stop) -> Stop {
    match s.transport() {
        Transport::Stdio => stop.after("a listen was cancelled").blaming(subscribe::ENDS_WHEN_CANCELLED),
        _ => stop.after("the stream of a listen was closed").blaming(subscribe::ENDS_ON_DISCONNECT),
    }
}

pub struct Cancelled<'a> {
    listening: Listening<'a>,
    since_cancelled: Watch,
    /// From when nothing can be on its way any more.
    since_settled: Watch,
}

impl<'a> Cancelled<'a> {
    /// Opens a listen and cancels it, if the server takes it and keeps it open until then.
    pub async fn listen(s: &'a Server, filter: Value) -> Verdict<Option<Self>> {
        let Some(mut listening) = Listening::if_accepted(s, filter).await? else { return Ok(None) };
        s.barrier().await?;
        if listening.has_ended() {
            return Ok(None);
        }
        let since_cancelled = s.watch();
        listening.cancel()?;
        s.settle().await.map_err(|stop| after_cancelling(s, stop))?;
        Ok(Some(Self { listening, since_cancelled, since_settled: s.watch() }))
    }

    /// `open` is an older listen with the same filter, which we have not cancelled.
    pub fn verdict(&self, open: &Listening) -> Verdict {
        // The page on cancellation asks for notifications/cancelled whenever a subscription is torn down.
        let is_more = |m: &Message| self.listening.is_named_by(m) && !m.is(Method::Cancelled);
        // Had the server ended it of its own accord, it would have ended the older one too.
        let is_drawn = |m: &Message| is_more(m) && m.is_response() && !open.has_ended();
        let more = [self.since_settled.received(is_more), self.since_cancelled.received(is_drawn)].concat();
        let Some(more) = more.iter().min_by_key(|m| m.is_response()) else {
            let was_told = !self.since_settled.received(|m| open.is_named_by(m)).is_empty();
            return if was_told { Ok(()) } else { skip(NOTHING_TO_TELL) };
        };
        // On HTTP it came on another stream, and the rule tells a wrong id from a listen that lives on.
        if more.broke_a_rule() {
            return blocked_by(subscribe::ID_ON_NOTIFICATIONS);
        }
        let cancellation = self.since_cancelled.all().into_iter().find(|m| {
            m.is(Method::Cancelled) && Id::of(m.params().get("requestId")) == Some(self.listening.id())
        });
        let evidence = cancellation.iter().chain([more]).map(|m| m.quote());
        fail(outlived(more).showing([self.listening.quote()].into_iter().chain(evidence)).unconfirmed())
    }
}

/// For changes that come by themselves, or of the survey's calls. `make_changes` causes some on purpose.
async fn cancel_a_listen(s: &Server) -> Verdict {
    skip_if(!has_changes_to_tell(s), "the server has nothing to subscribe to")?;
    let listing = List::Resources.listing(s).await?;
    let filter = everything(&topics::watchable(s, &listing));
    let mut open = Listening::if_accepted(s, filter.clone()).await?.or_skip("no listen was accepted")?;
    let cancelled = Cancelled::listen(s, filter).await?;
    let survey = survey::of(s).await?;
    if let Some(cancelled) = &cancelled
        && !open.has_ended()
        && (open.has_heard() || s.timing.confirming)
    {
        for tool in survey.quick().filter(|tool| tool.read_only).take(MAX_TOOLS) {
            survey::briefly(tool.call(s)).await?;
        }
        cancelled.since_settled.first(Timing::CLOCK_TICK, |m| open.is_named_by(m)).await;
        s.settle().await?;
    }
    if open.has_ended() {
        s.settle().await?;
        s.record(subscribe::GRACEFUL_RESULT, open.judge_ending(s).await)?;
    }
    cancelled.map_or_else(|| skip("the server keeps no second listen open"), |it| it.verdict(&open))
}
