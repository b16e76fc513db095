//! Calling each tool, and working out which of the server's messages belong to which call.

use std::collections::BTreeSet;

use protocol::judge::LossKind;

use super::{Hint, Outcome, Tool};
use crate::common::base::*;
use crate::common::{answers, defects};

/// A call that goes on for this long after a later request was answered can be cancelled in time.
const SLOW: Duration = Duration::from_millis(75);
const SEARCH_CALLS: usize = 8;
/// The most calls that are under way together.
const BATCH: usize = 40;

struct Call<'a> {
    tool: &'a mut Tool,
    pending: Pending<'a>,
    token: String,
    started: Instant,
    /// When the barrier behind it was answered.
    overtaken: Duration,
}

pub(super) async fn all(s: &Server, tools: &mut [Tool]) -> Verdict {
    for (nth, tools) in tools.chunks_mut(BATCH).enumerate() {
        batch(s, &format!("survey-{nth}"), tools).await?;
    }
    Ok(())
}

async fn batch(s: &Server, name: &str, tools: &mut [Tool]) -> Verdict {
    let harmless = tools.iter_mut().filter(|tool| !tool.changes_something() && !tool.does(Hint::OneTime));
    let calls = round(s, name, harmless.collect()).await?;
    let is_settled = calls.iter().any(Call::shows_cancelling);
    let in_doubt = calls.into_iter().filter(|call| call.was_held_up() || call.may_be_blamed_for_roots());
    let again = round(s, &format!("{name}-again"), in_doubt.map(|call| call.tool).collect()).await?;
    // A stdio server has no other client that could keep it busy.
    if s.transport() == Transport::Stdio || is_settled || again.iter().any(Call::shows_cancelling) {
        return Ok(());
    }
    // Progress is the sign of a tool that yields. It is still not assumed to: cancelling one that blocks the
    // server would time out, and look like a fault.
    let mut likely: Vec<_> =
        held_up(again).into_iter().filter(|tool| tool.does(Hint::Progress)).take(1).collect();
    let started = Instant::now();
    for nth in (0..SEARCH_CALLS).take_while(|_| started.elapsed() < Timing::QUIET_MOMENT) {
        likely = held_up(round(s, &format!("{name}-search-{nth}"), likely).await?);
    }
    Ok(())
}

fn held_up<'a>(calls: Vec<Call<'a>>) -> Vec<&'a mut Tool> {
    calls.into_iter().filter(Call::was_held_up).map(|call| call.tool).collect()
}

/// Each call starts when the one before it has ended or proved slow, so a slow tool holds up no other.
async fn round<'a>(s: &'a Server, name: &str, tools: Vec<&'a mut Tool>) -> Verdict<Vec<Call<'a>>> {
    let watch = s.watch();
    let mut calls = Vec::new();
    for tool in tools {
        let token = format!("{name}-{}", calls.len());
        let mut request = tool.call(s).meta(meta_key::PROGRESS_TOKEN, token.clone());
        if s.revision().is_stateless() && s.declares("logging") {
            request = request.meta(meta_key::LOG_LEVEL, "debug");
        }
        new_on_stderr(s);
        let (mut pending, started) = (request.start()?, Instant::now());
        let overtaken =
            overtake(s, &mut pending).await.map_err(|it| tool.charge(it))?.unwrap_or(Duration::MAX);
        // After a crash the calls must not overlap, or the wrong tool could be blamed.
        let reply = pending.within(if s.timing.confirming { Timing::QUICK_TOOL } else { SLOW }).await;
        if reply.map_err(|stop| tool.charge(stop))?.is_none() && defects::tell_of_a_panic(&new_on_stderr(s)) {
            tool.outcome = Outcome::Panicked;
            pending.cancel()?;
            continue;
        }
        calls.push(Call { tool, pending, token, started, overtaken });
    }
    for call in &mut calls {
        call.conclude(s).await?;
    }
    attribute(&watch.all(), &mut calls);
    Ok(calls)
}

fn new_on_stderr(s: &Server) -> String {
    s.connection.process().map(|process| process.stderr.take_new()).unwrap_or_default()
}

/// Sends a cheap request behind a call, and gives the time of its answer if that comes first. A tool that
/// blocks the whole server holds that up too, so it is given the time-out of a call, not that of a barrier.
async fn overtake(s: &Server, call: &mut Pending<'_>) -> Verdict<Option<Duration>> {
    let cheap = s.cheap_request().start()?;
    tokio::select! {
        biased;
        reply = call.within(s.timing.timeout) => reply.map(|_| None),
        reply = cheap.reply() => Ok(reply?.response.map(|response| response.stamp.at)),
    }
}

impl Call<'_> {
    async fn conclude(&mut self, s: &Server) -> Verdict {
        let tool = &mut *self.tool;
        let limit = if tool.is_hinted(Hint::Slow) {
            s.timing.timeout
        } else {
            Timing::QUICK_TOOL.min(s.timing.timeout)
        };
        tool.reply = self.pending.within(limit.saturating_sub(self.started.elapsed())).await?;
        // A rate limit that lasts tells nothing about the tool.
        if tool.reply.take_if(|reply| reply.refusal().is_some_and(|it| s.throttle().knows(&it))).is_some() {
            return Ok(());
        }
        let response = tool.reply.as_ref().and_then(|reply| reply.response.as_ref());
        // A call that a rate limit refused was sent again, and that wait is not the tool's.
        let since = self.pending.request().map_or(self.overtaken, |sent| sent.stamp.at.max(self.overtaken));
        tool.took = response.map_or(s.connection.elapsed(), |r| r.stamp.at).saturating_sub(since);
        tool.outcome = tool.reply.as_ref().map_or(Outcome::Unfinished, Outcome::of);
        if tool.reply.is_none() {
            self.pending.cancel()?;
        }
        if tool.took >= SLOW || tool.reply.is_none() {
            tool.seen.push(Hint::Slow);
        }
        let asked = tool.reply.iter().flat_map(|reply| answers::input_requests(reply.result()));
        tool.seen.extend(asked.filter_map(|(_, question)| hint_for(question.method)));
        Ok(())
    }

    /// Whether the tool can be cancelled in time, and its progress would tell if the work went on.
    fn shows_cancelling(&self) -> bool {
        self.tool.does(Hint::Slow) && self.tool.does(Hint::Progress)
    }

    fn may_be_blamed_for_roots(&self) -> bool {
        self.tool.may_ask_once() && !self.tool.changes_something()
    }

    /// Whether it took long, and so did the barrier. Either the tool blocks the server, or the server was busy
    /// with another scenario, which would hide a tool that can be cancelled.
    fn was_held_up(&self) -> bool {
        let response = self.tool.reply.as_ref().and_then(|reply| reply.response.as_ref());
        let times = self.pending.request().zip(response);
        let lasted = times.map(|(request, response)| response.stamp.at.saturating_sub(request.stamp.at));
        self.tool.read_only
            && self.tool.is_undemanding()
            && !self.tool.is_open_world()
            && lasted.is_some_and(|lasted| (SLOW..Timing::QUICK_TOOL).contains(&lasted))
    }
}

/// Puts each message down to the call that its progress token or its HTTP stream names, or else to the
/// latest call that was running.
fn attribute(messages: &[Rc<Message>], calls: &mut [Call]) {
    let (mut running, mut amid_roots) = (Vec::new(), BTreeSet::new());
    for message in messages {
        let is_it = |other: Option<&Rc<Message>>| other.is_some_and(|other| Rc::ptr_eq(other, message));
        running.extend(calls.iter().position(|call| is_it(call.pending.request())));
        running.retain(|&index| {
            !is_it(calls[index].tool.reply.as_ref().and_then(|reply| reply.response.as_ref()))
        });
        let Some(what) = message.envelope.known.and_then(hint_for) else { continue };
        let token = Id::of(message.params().get(meta_key::PROGRESS_TOKEN));
        let cause = match (token, message.stamp.ticket) {
            (Some(token), _) => calls.iter().position(|call| token == Id::from(&*call.token)),
            (None, Some(ticket)) => calls.iter().position(|call| call.pending.ticket() == Some(ticket)),
            (None, None) if what == Hint::Roots => {
                amid_roots.extend(running.last().copied());
                continue;
            }
            (None, None) => running.last().copied(),
        };
        if let Some(index) = cause.filter(|index| calls[*index].tool.could_have_caused(what)) {
            calls[index].tool.seen.push(what);
        }
    }
    amid_roots.into_iter().for_each(|index: usize| calls[index].tool.calls_amid_roots += 1);
}

impl Tool {
    /// A server that ends during a call with valid arguments has crashed in that tool.
    pub fn charge(&self, mut stop: Stop) -> Stop {
        if let Stop::Lost(loss) = &mut stop
            && loss.kind == LossKind::Gone
            && !loss.violation.warn_only
        {
            (loss.blame, loss.violation.key) = (Some(app::NO_CRASH), Some(self.name.clone()));
        }
        stop
    }

    fn could_have_caused(&self, what: Hint) -> bool {
        let is_change = matches!(what, Hint::ChangesTools | Hint::ChangesPrompts | Hint::ChangesResources);
        !(self.seen.contains(&what) || (is_change && self.read_only))
    }
}

fn hint_for(method: Method) -> Option<Hint> {
    Some(match method {
        Method::Progress => Hint::Progress,
        Method::Log => Hint::Logs,
        Method::CreateMessage => Hint::Sampling,
        Method::Elicit => Hint::Elicitation,
        Method::ListRoots => Hint::Roots,
        Method::ToolsChanged => Hint::ChangesTools,
        Method::PromptsChanged => Hint::ChangesPrompts,
        Method::ResourcesChanged => Hint::ChangesResources,
        _ => return None,
    })
}
