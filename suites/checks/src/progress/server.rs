//! Progress notifications, from either side.

use std::collections::VecDeque;

use protocol::wire::Ticket;

use crate::prelude::*;

const MAX_ACTIVE: usize = 8192;
const MAX_FINISHED: usize = 256;
/// More than this for one token in a second is a flood.
const FLOOD: u32 = 500;

pub fn register(suite: &mut Suite) {
    use progress::*;
    let judges = [TOKEN_TYPE, TOKEN_UNIQUE, KNOWN_TOKEN, INCREASES, STOPS_AT_COMPLETION, RATE_LIMITED];
    suite
        .rule(judges, Reads::Messages, Tokens::default())
        .needs("progress tokens or notifications from the subject");
    suite.server(KNOWN_TOKEN, progress_with_each_kind_of_token).also(ANY_TOKEN);
}

/// The rule judges what comes back.
async fn progress_with_each_kind_of_token(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = survey.find(Hint::Progress)?;
    // Zero and "" are false in many languages, and digits tempt a server to make a number of a string.
    let tokens = [json!(0), json!(""), json!("4711"), json!(-9_007_199_254_740_991_i64), json!("é \"😀\"")];
    let watch = s.watch();
    let calls = tokens.clone().map(|token| tool.call(s).meta(meta_key::PROGRESS_TOKEN, token));
    try_join_all(calls.into_iter().chain([tool.call(s)]).map(survey::briefly)).await?;
    s.settle().await?;
    let reports = watch.of(Method::Progress);
    let (heard, unheard): (Vec<_>, Vec<_>) = tokens.into_iter().partition(|token| {
        reports.iter().any(|report| report.params().get(meta_key::PROGRESS_TOKEN).to_value() == *token)
    });
    if let Some(control) = heard.first() {
        s.record(progress::ANY_TOKEN, none_is_passed_over(s, tool, &unheard, control).await)?;
    }
    Err(survey.lacks("reports progress"))
}

/// A server may thin out progress under load, so each suspect is tried again alone, in the second look, and then the
/// control.
async fn none_is_passed_over(s: &Server, tool: &Tool, suspects: &[Value], control: &Value) -> Verdict {
    if suspects.is_empty() {
        return Ok(());
    }
    if !s.timing.confirming {
        return fail(Violation::new("a progress token was passed over").unconfirmed());
    }
    let silent_call = async |token: &Value| -> Verdict<Option<Reply>> {
        let watch = s.watch();
        let reply = survey::briefly(tool.call(s).meta(meta_key::PROGRESS_TOKEN, token.clone())).await?;
        s.settle().await?;
        let reply = reply.ok_or_else(|| Stop::Skip(format!("a call of {tool} takes too long").into()))?;
        Ok(watch.of(Method::Progress).is_empty().then_some(reply))
    };
    for token in suspects {
        if let Some(reply) = silent_call(token).await?
            && silent_call(control).await?.is_none()
        {
            let message =
                format!("the tool {tool} reports progress for the token {control}, but not for {token}");
            let violation = reply.violation(message).key(token.to_string());
            return fail(violation.remedy("test whether the token is present, not whether it is true"));
        }
    }
    Ok(())
}

#[derive(Clone)]
struct Operation {
    request: Rc<Message>,
    /// The latest notification that had a number.
    latest: Option<Rc<Message>>,
    /// When the current second began, and the notifications in it.
    burst: (Duration, u32),
}

/// The tokens that one side has put in its requests.
#[derive(Clone, Default)]
struct Issued {
    active: FxHashMap<Id, Operation>,
    /// The latest to finish, each with its response's stream and evidence.
    finished: VecDeque<(Id, Option<Ticket>, Evidence)>,
    /// Whether a token may be missing from both.
    has_forgotten: bool,
}

#[derive(Clone, Default)]
struct Tokens([Issued; 2]);

impl Rule for Tokens {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        let (own, other) = (m.sender() as usize, m.sender().other() as usize);
        if m.is(Method::Progress) {
            self.0[other].progress(m, out);
        } else if let Some(request) = m.pairing.request() {
            self.0[other].finish(request, m);
        } else if m.is_request() {
            self.0[own].start(m, out);
        }
    }
}

fn token_of(request: &Message) -> Option<Id> {
    Id::of(request.meta().get(meta_key::PROGRESS_TOKEN))
}

impl Issued {
    fn start(&mut self, m: &Seen, out: &mut Checks) {
        let Some(token) = token_of(m) else { return };
        // The shape rule files the breaches of this one.
        out.pass(progress::TOKEN_TYPE);
        if self.active.len() == MAX_ACTIVE {
            (self.active, self.has_forgotten) = (FxHashMap::default(), true);
        }
        let operation = Operation { request: m.message.clone(), latest: None, burst: (m.stamp.at, 0) };
        let is_waiting = |earlier: &Operation| {
            let id = earlier.request.id.as_ref();
            id.is_some_and(|id| {
                m.talk.pending(m.sender(), id).is_some() && !m.talk.is_cancelled(m.sender(), id)
            })
        };
        let earlier = self.active.insert(token.clone(), operation);
        match earlier.as_ref().filter(|earlier| is_waiting(earlier)) {
            Some(earlier) => {
                let clash = Violation::new(format!("two unanswered requests have the progressToken {token}"));
                out.fail(progress::TOKEN_UNIQUE, clash.showing([earlier.request.quote(), m.quote()]));
            }
            None => out.pass(progress::TOKEN_UNIQUE),
        }
        // Two operations now report under one token, so nothing follows from what they report.
        if earlier.is_some() {
            self.active.remove(&token);
            self.finished.retain(|(finished, ..)| *finished != token);
            self.has_forgotten = true;
        }
    }

    fn finish(&mut self, request: &Rc<Message>, response: &Seen) {
        let Some(token) = token_of(request).filter(|token| self.active.contains_key(token)) else { return };
        // A task goes on after the response that announces it.
        if response.result().get("task").is_object() || response.result().get("resultType") == "task" {
            return;
        }
        self.active.remove(&token);
        if self.finished.len() == MAX_FINISHED {
            self.finished.pop_front();
            self.has_forgotten = true;
        }
        self.finished.push_back((token.clone(), response.stamp.ticket, response.brief()));
    }

    fn progress(&mut self, m: &Seen, out: &mut Checks) {
        let Some(token) = Id::of(m.params().get(meta_key::PROGRESS_TOKEN)) else { return };
        if let Some(operation) = self.active.get_mut(&token) {
            if operation.request.stamp.lawful {
                [progress::TOKEN_TYPE, progress::KNOWN_TOKEN, progress::STOPS_AT_COMPLETION]
                    .into_iter()
                    .for_each(|r| out.pass(r));
                operation.advance(m, out);
            }
        } else if let Some((_, stream, response)) =
            self.finished.iter().rfind(|(finished, ..)| *finished == token)
        {
            if is_ordered(m, *stream) {
                let late = Violation::new(format!("progress for the token {token} came after the response"));
                out.fail(progress::STOPS_AT_COMPLETION, late.showing([response.clone(), m.quote()]));
            }
        } else if token.is_lawful() && !self.has_forgotten && !m.talk.sent_unlawful_token(m.sender().other())
        {
            let source = self.active.iter().find(|(issued, _)| token.is_mangled(issued));
            let violation = match source {
                Some((issued, operation)) => {
                    Violation::new(format!("progress for the token {issued} came under {token}"))
                        .showing([operation.request.quote(), m.quote()])
                }
                None => Violation::new(format!("progress came for the token {token}, which no request has")),
            };
            out.fail(progress::KNOWN_TOKEN, violation);
        }
    }
}

impl Operation {
    fn advance(&mut self, m: &Seen, out: &mut Checks) {
        let (began, count) = self.burst;
        self.burst =
            if m.stamp.at - began < Duration::from_secs(1) { (began, count + 1) } else { (m.stamp.at, 1) };
        out.check(progress::RATE_LIMITED, self.burst.1 <= FLOOD, || {
            format!("more than {FLOOD} progress notifications came for one request within a second")
        });
        let value = |m: &Message| m.params().get("progress").as_f64();
        let Some(now) = value(m) else { return };
        let latest =
            self.latest.replace(m.message.clone()).filter(|latest| is_ordered(m, latest.stamp.ticket));
        if let Some((latest, before)) = latest.as_ref().and_then(|latest| Some((latest, value(latest)?))) {
            out.check(progress::INCREASES, now > before, || {
                let evidence = [self.request.quote(), latest.quote(), m.quote()];
                let violation =
                    Violation::new(format!("progress went from {before} to {now}")).showing(evidence);
                self.request.params().get("name").as_str().into_iter().fold(violation, Violation::key)
            });
        }
    }
}

/// Whether `m` was surely sent after an earlier message of its sender that came in `stream`. Over HTTP each
/// POST travels by itself, and a resumed stream repeats messages.
fn is_ordered(m: &Seen, stream: Option<Ticket>) -> bool {
    match (m.talk.transport, m.sender()) {
        (Transport::Stdio, _) | (Transport::Sse, Role::Server) => true,
        (_, Role::Client) => false,
        (Transport::Http, Role::Server) => stream == m.stamp.ticket,
    }
}
