//! A server whose own request goes unanswered. Each scenario waits out a limit that the user has given.

use engine::connection::Watch;
use engine::peer::{plain_answer, response_to};

use crate::common::answers::Question;
use crate::common::survey::Survey;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite
        .server(lifecycle::REQUEST_TIMEOUT, question_left_unanswered)
        .also([lifecycle::TIMEOUT_CANCELS, cancel::LATE_RESPONSE_IGNORED])
        .disturbs();
    suite.server(lifecycle::TIMEOUT_MAXIMUM, progress_without_an_answer).disturbs();
}

/// By when something that is due after `limit` has surely happened.
pub fn overdue(limit: Duration) -> Duration {
    limit + limit / 10 + Duration::from_secs(2)
}

fn given(s: &Server, limit: Option<Duration>, key: &str) -> Verdict<Duration> {
    match limit {
        _ if s.revision().is_stateless() => skip("in this revision a server sends no requests"),
        Some(limit) => Ok(limit),
        None => skip(format!("it needs timeouts.{key} in caliper.toml, and waits for that long")),
    }
}

/// A call whose question we leave unanswered.
struct Stalled<'a> {
    call: Pending<'a>,
    question: Rc<Message>,
    watch: Watch,
}

impl<'a> Stalled<'a> {
    async fn start(s: &'a Server, survey: &Survey) -> Verdict<Self> {
        let tool = survey.asking().next().ok_or_else(|| survey.lacks("asks for input"))?;
        let is_question = |m: &Message| m.is_request() && Question::new(m.json()).is_some();
        s.connection
            .respond_with(Rc::new(move |request| plain_answer(request).filter(|_| !is_question(request))));
        let (watch, call) = (s.watch(), tool.call(s).start()?);
        match watch.first(s.timing.timeout, is_question).await {
            Some(question) => Ok(Self { call, question, watch }),
            None => skip(format!("{tool} did not ask again")),
        }
    }

    fn cancels(&self, m: &Message) -> bool {
        m.is(Method::Cancelled) && Id::of(m.params().get("requestId")) == self.question.id
    }

    /// Whether the server cancels its question, or ends the call, within `limit`.
    async fn gives_up(&self, limit: Duration) -> bool {
        let id = Some(self.call.id());
        self.watch.first(limit, |m| self.cancels(m) || (m.is_response() && m.id == id)).await.is_some()
    }

    fn violation(&self, message: String) -> Violation {
        Violation::new(message).showing([self.call.quote(), self.question.quote()])
    }
}

async fn question_left_unanswered(s: &Server) -> Verdict {
    let limit = given(s, s.run().options.settings.timeouts.request, "request")?;
    let survey = survey::of(s).await?;
    let stalled = Stalled::start(s, &survey).await?;
    let gave_up = stalled.gives_up(overdue(limit)).await;
    s.settle().await?;
    ensure(gave_up, || stalled.violation(format!("the server still waits for our answer after {limit:?}")))?;
    let cancelled = !stalled.watch.received(|m| stalled.cancels(m)).is_empty();
    let unannounced = "the server stopped waiting for our answer, but sent no notifications/cancelled";
    s.record(lifecycle::TIMEOUT_CANCELS, ensure(cancelled, || stalled.violation(unannounced.into())))?;
    s.record(cancel::LATE_RESPONSE_IGNORED, late_answer(s, &stalled).await)
}

async fn late_answer(s: &Server, stalled: &Stalled<'_>) -> Verdict {
    const WHAT: &str = "a response to a request that it had given up";
    let answer = Question::new(stalled.question.json()).map(Question::plain_answer).unwrap_or_default();
    let reply = s
        .raw(response_to(&stalled.question, Ok(answer)))?
        .or_silence()
        .await
        .map_err(|stop| stop.after(WHAT))?;
    if let Some(reply) = reply.filter(|reply| reply.response.is_some() && reply.http_status < Some(400)) {
        return fail(reply.violation(format!("{WHAT} got {reply}")));
    }
    s.still_serves(WHAT).await
}

async fn progress_without_an_answer(s: &Server) -> Verdict {
    let limit = given(s, s.run().options.settings.timeouts.maximum, "maximum")?;
    let survey = survey::of(s).await?;
    let stalled = Stalled::start(s, &survey).await?;
    let Some(token) = Id::of(stalled.question.meta().get(meta_key::PROGRESS_TOKEN)) else {
        return skip("the server's request has no progressToken, so progress cannot prolong it");
    };
    let started = Instant::now();
    for step in (1..).take_while(|_| started.elapsed() < overdue(limit)) {
        s.notification(Method::Progress)
            .param(meta_key::PROGRESS_TOKEN, &token)
            .param("progress", step)
            .start()?;
        if stalled.gives_up((limit / 50).max(Duration::from_millis(100))).await {
            return Ok(());
        }
    }
    fail(stalled.violation(format!("while progress kept coming, the server still waited after {limit:?}")))
}
