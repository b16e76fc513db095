//! Cutting a stream, and resuming it with `Last-Event-ID`.
//!
//! Replay is optional, so most of what goes wrong here only warns, and only where events have ids.

use bytes::Bytes;
use futures_util::future::try_join;

use crate::common::http::*;

/// A longer stream is cut at its first boundaries, and at its last.
const MAX_BOUNDARIES: usize = 6;
const TOKEN: &str = "resume-";
const QUALITY: [Req; 4] =
    [resume::NOTHING_LOST, resume::NOTHING_REPEATED, resume::IN_ORDER, resume::RESPONSE_KEPT];

pub fn register(suite: &mut Suite) {
    suite
        .server(resume::ACCEPTED, cut_and_resume)
        .also(QUALITY)
        .also([resume::NO_CROSS_STREAM_REPLAY, http::DISCONNECT_NOT_CANCEL])
        .alone();
}

/// Where a stream is cut, and how it is taken up again.
#[derive(Clone, Copy, PartialEq)]
enum Plan {
    AtOnce(Cut),
    /// The resumed stream is cut as well, after one event.
    Twice,
    /// Not before the response has come due.
    Late,
}

/// The request whose streams are cut, and what its stream holds when it is left alone.
struct Sample<'a> {
    tool: Option<&'a Tool>,
    events: usize,
    /// The progress that it reports each time; none if that varies.
    progress: Vec<f64>,
    took: Duration,
}

/// One request's stream, pieced together.
struct Resumed {
    plan: Plan,
    /// Its request id, and its progress token as well.
    token: String,
    /// The first, and then each resumption.
    exchanges: Vec<Rc<Exchange>>,
    messages: Vec<Value>,
    /// How many of them came before the first cut.
    before: usize,
}

async fn cut_and_resume(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let sample = match Sample::take(s, progressing(&survey).ok()).await {
        Err(Stop::Skip(_)) => Sample::take(s, None).await?,
        sample => sample?,
    };
    let boundaries = (1..sample.events).filter(|at| *at < MAX_BOUNDARIES || at + 1 == sample.events);
    let mut plans: Vec<_> =
        boundaries.flat_map(|at| [Cut::After(at), Cut::Inside(at)]).map(Plan::AtOnce).collect();
    plans.extend((sample.events > 2).then_some(Plan::Twice).into_iter().chain([Plan::Late]));
    // All at once, so that there is always another stream to confuse each with.
    let cuts = plans.into_iter().enumerate().map(|(number, plan)| sample.follow(s, number, plan));
    let input = "a client hung up on its streams";
    let all =
        try_join_all(cuts).await.map_err(|stop| stop.after(input).blaming(http::SURVIVES_DISCONNECT))?;
    s.still_serves(input).await.map_err(|stop| stop.blaming(http::SURVIVES_DISCONNECT))?;
    let all: Vec<_> = all.into_iter().filter(|resumed| resumed.exchanges.len() > 1).collect();
    skip_if(all.is_empty(), "no event before the response has an id, so there is nothing to resume from")?;
    let (working, failed): (Vec<_>, Vec<_>) =
        all.iter().partition(|resumed| resumed.replayed().next().is_some());
    for resumed in all.iter().filter(|resumed| resumed.messages.len() > resumed.before) {
        s.record(resume::NO_CROSS_STREAM_REPLAY, resumed.keeps_to_its_stream(&sample))?;
    }
    for resumed in &working {
        s.record(resume::NOTHING_REPEATED, resumed.repeats_nothing())?;
        s.record(resume::IN_ORDER, resumed.is_in_order())?;
        s.record(resume::NOTHING_LOST, resumed.loses_nothing(&sample))?;
        s.record(http::DISCONNECT_NOT_CANCEL, resumed.was_not_cancelled(&sample))?;
    }
    if working.is_empty() {
        for unreached in QUALITY.into_iter().chain([http::DISCONNECT_NOT_CANCEL]) {
            s.record(unreached, skip("the server resumed none of our streams"))?;
        }
    }
    if let Some(late) = all.iter().find(|resumed| resumed.plan == Plan::Late && !working.is_empty()) {
        let lost =
            || late.violation("the response that came due while we were away was not replayed").unconfirmed();
        s.record(resume::RESPONSE_KEPT, ensure(late.response().is_some(), lost))?;
    }
    failed
        .iter()
        .find(|resumed| resumed.plan != Plan::Late || working.is_empty())
        .map_or(Ok(()), |resumed| fail(resumed.refusal()))
}

impl<'a> Sample<'a> {
    async fn take(s: &Server, tool: Option<&'a Tool>) -> Verdict<Self> {
        let mut sample = Self { tool, events: 0, progress: Vec::new(), took: Duration::ZERO };
        let (first, second) =
            try_join(sample.request(s, "sample-1").send(), sample.request(s, "sample-2").send()).await?;
        let (Some(first), Some(second)) = (first.exchange, second.exchange) else {
            return skip("it needs HTTP");
        };
        let events = first.events();
        if !events.iter().any(|arrival| arrival.event.id.is_some()) {
            return skip("the server sends no event ids, so its streams cannot be resumed");
        }
        let progress = |exchange: &Exchange| progress_in(&messages_of(exchange, exchange.events().len()));
        sample.progress =
            Some(progress(&first)).filter(|once| *once == progress(&second)).unwrap_or_default();
        sample.took = events[events.len() - 1].at.saturating_sub(first.sent_at().unwrap_or_default());
        sample.events = events.len();
        Ok(sample)
    }

    fn request<'p>(&self, s: &'p Peer, token: &str) -> Request<'p> {
        self.tool.map_or_else(|| s.cheap_request(), |tool| call_with_progress(s, tool, token))
    }

    async fn follow(&self, s: &Server, number: usize, plan: Plan) -> Verdict<Resumed> {
        let token = format!("{TOKEN}{number}");
        let cut = if let Plan::AtOnce(cut) = plan { cut } else { Cut::After(1) };
        let first = start(self.request(s, &token).id(&*token).over_http(|http| http.cut = Some(cut)))?;
        s.awaits(&first, s.timing.timeout, |_| false).await?;
        let mut resumed = Resumed { plan, token, exchanges: Vec::new(), messages: Vec::new(), before: 0 };
        let mut last_id = resumed.add(first, false);
        resumed.before = resumed.messages.len();
        if plan == Plan::Late {
            sleep(self.took + s.grace()).await;
        }
        let wait = (self.took * 2 + s.grace() + Timing::MOMENT).min(s.timing.timeout);
        for cut in (plan == Plan::Twice).then_some(Some(Cut::After(1))).into_iter().chain([None]) {
            let Some(from) = last_id.clone().filter(|_| resumed.response().is_none()) else { break };
            let rest = resume_from(s, from, cut, wait, |stream| answers(stream, &resumed.token)).await?;
            last_id = resumed.add(rest, cut.is_none()).or(last_id);
        }
        Ok(resumed)
    }
}

fn messages_of(exchange: &Exchange, events: usize) -> Vec<Value> {
    exchange.events()[..events]
        .iter()
        .map(|arrival| message_in(&arrival.event))
        .filter(|m| !m.is_null())
        .collect()
}

fn progress_in<'m>(messages: impl IntoIterator<Item = &'m Value>) -> Vec<f64> {
    messages.into_iter().filter_map(|message| message["params"]["progress"].as_f64()).collect()
}

/// The id or token that ties a message to one request.
fn owner(message: &Value) -> &Value {
    if is_response(message) { &message["id"] } else { &message["params"][meta_key::PROGRESS_TOKEN] }
}

impl Resumed {
    /// Returns the last event id. Unless the stream `is_last`, what follows that id will rightly be sent again.
    fn add(&mut self, exchange: Rc<Exchange>, is_last: bool) -> Option<Bytes> {
        let ids: Vec<_> = exchange.events().iter().map(|arrival| arrival.event.id.clone()).collect();
        let counted = ids.iter().rposition(Option::is_some).map_or(0, |at| at + 1);
        self.messages.extend(messages_of(&exchange, if is_last { ids.len() } else { counted }));
        self.exchanges.push(exchange);
        ids.into_iter().flatten().next_back()
    }

    fn own(&self) -> impl Iterator<Item = &Value> {
        self.messages.iter().filter(|message| *owner(message) == *self.token)
    }

    fn replayed(&self) -> impl Iterator<Item = &Value> {
        self.messages[self.before..].iter().filter(|message| *owner(message) == *self.token)
    }

    fn response(&self) -> Option<&Value> {
        self.own().find(|message| is_response(message))
    }

    fn violation(&self, what: &str) -> Violation {
        let when = match self.plan {
            Plan::AtOnce(Cut::After(events)) => format!("cut after event {events}"),
            Plan::AtOnce(Cut::Inside(events)) => format!("cut inside event {}", events + 1),
            Plan::Twice => "cut twice".into(),
            Plan::Late => "cut after event 1".into(),
        };
        let evidence = self.exchanges.iter().flat_map(|exchange| exchange.evidence());
        Violation::new(format!("on resuming a stream that was {when}, {what}")).showing(evidence)
    }

    fn refusal(&self) -> Violation {
        let remedy =
            "replay the events after Last-Event-ID, or send no event ids, so that clients do not count on it";
        match self.exchanges.last().and_then(|exchange| exchange.response()) {
            Some(head) if !head.is_stream() => {
                self.violation(&format!("the GET with Last-Event-ID got {}", head.summary()))
            }
            _ => self.violation("none of the rest of it came").unconfirmed(),
        }
        .remedy(remedy)
    }

    fn keeps_to_its_stream(&self, sample: &Sample) -> Verdict {
        // Progress that never travels on its request's stream may go to any GET.
        let is_tied = |message: &&Value| is_response(message) || !sample.progress.is_empty();
        let is_foreign = |message: &&Value| !owner(message).is_null() && *owner(message) != *self.token;
        let strays = self.messages[self.before..].iter().filter(is_tied).filter(is_foreign);
        let Some(stray) = strays.max_by_key(|message| is_response(message)) else { return Ok(()) };
        let violation = self.violation(&format!(
            "the server replayed a message that belongs to the stream of {}, not {:?}",
            owner(stray),
            self.token
        ));
        // Progress whose own stream is cut may be sent anew on any that is open, which is no replay.
        fail(violation.warn_only_if(!is_response(stray)))
    }

    fn repeats_nothing(&self) -> Verdict {
        let own: Vec<_> = self.own().collect();
        ensure((1..own.len()).all(|at| !own[..at].contains(&own[at])), || {
            self.violation("a message that we already had came again")
        })
    }

    fn is_in_order(&self) -> Verdict {
        let mut distinct = Vec::new();
        for value in progress_in(self.own()) {
            distinct.extend((!distinct.contains(&value)).then_some(value));
        }
        skip_if(distinct.len() < 2, "it needs a tool that reports progress more than once")?;
        ensure(distinct.is_sorted(), || self.violation(&format!("progress came in the order {distinct:?}")))
    }

    fn loses_nothing(&self, sample: &Sample) -> Verdict {
        let got = progress_in(self.own());
        let missing: Vec<_> = sample.progress.iter().filter(|value| !got.contains(value)).collect();
        match self.response() {
            None if self.plan == Plan::Late => skip("the response was not replayed"),
            None => fail(self.violation("the response never came").unconfirmed()),
            Some(response) if response.get("result").is_none() => skip("the call failed"),
            Some(_) => {
                ensure(missing.is_empty(), || self.violation(&format!("the progress {missing:?} never came")))
            }
        }
    }

    fn was_not_cancelled(&self, sample: &Sample) -> Verdict {
        match self.response().filter(|_| sample.tool.is_some()) {
            None => skip("it needs a tool that reports progress, and a server that replays its response"),
            Some(response) => ensure(response.get("error").is_none(), || {
                self.violation(&format!(
                    "the call turned out to have ended with error {}",
                    response["error"]["code"]
                ))
            }),
        }
    }
}
