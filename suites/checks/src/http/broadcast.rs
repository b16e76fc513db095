//! One message that is sent on several streams.

use std::collections::VecDeque;

use super::routing::asked_for;
use crate::common::http::*;
use crate::common::requests::ordinary;
use crate::common::survey::Survey;

const REMEMBERED: usize = 64;
const LOGGING_TOOLS: usize = 3;
const OTHER_TOOLS: usize = 8;
const REMEDY: &str = "send each message on one stream, or clients act on it twice";

pub fn register(suite: &mut Suite) {
    suite.rule(http::NO_BROADCAST, Reads::Http, Recent::default());
    suite.server(http::NO_BROADCAST, notifications_with_several_streams).alone();
}

/// The latest messages that a server has no reason to send twice, each with its stream.
#[derive(Clone, Default)]
struct Recent(VecDeque<(Rc<Message>, Rc<Exchange>)>);

impl Rule for Recent {
    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, _: &Conversation, out: &mut Checks) {
        let Step::Message(message) = step else { return };
        let is_unique = message.is_request() || message.is(Method::Progress);
        if exchange.is_resumption() || !is_unique || message.text().len() > 4096 {
            return;
        }
        // Two POST streams may well carry equal messages, each for its own request.
        let may_be_its_own = |stream: &Exchange| {
            stream.requests().any(|request| message.is_request() || asked_for(message, request))
        };
        let twin = self.0.iter().find(|(earlier, stream)| {
            !Rc::ptr_eq(stream, exchange)
                && earlier.text() == message.text()
                && !(may_be_its_own(stream) && may_be_its_own(exchange))
        });
        if let Some((earlier, stream)) = twin {
            let method = message.method_name().unwrap_or_default();
            let evidence =
                [stream.quote_request(), earlier.brief(), exchange.quote_request(), message.brief()];
            let violation = Violation::new(format!("one {method:.60} came on two streams"));
            out.fail(http::NO_BROADCAST, violation.showing(evidence).remedy(REMEDY));
        }
        if self.0.len() == REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back((message.clone(), exchange.clone()));
    }
}

/// The requests and notifications that one round of provocation drew.
struct Round {
    on_posts: Vec<Value>,
    /// For each GET stream.
    on_gets: Vec<Vec<Value>>,
}

impl Round {
    /// On all GET streams together.
    fn count(&self, wanted: impl Fn(&Value) -> bool) -> usize {
        self.on_gets.iter().flatten().filter(|message| wanted(message)).count()
    }

    fn count_like(&self, other: &Value) -> usize {
        self.count(|message| message["method"] == other["method"])
    }
}

/// Equal notifications may be two messages, so what comes with two GET streams is compared with what comes with one.
async fn notifications_with_several_streams(s: &Server) -> Verdict {
    let judged = async {
        let first = get_stream(s).await?;
        let survey = survey::of(s).await?;
        let tools = talkative(&survey);
        // What the opening drew comes only once.
        s.settle().await?;
        let alone = provoke(s, &tools, &[&first]).await?;
        if !alone.on_posts.is_empty() || !alone.on_gets[0].is_empty() {
            s.record(http::NO_BROADCAST, is_not_on_both(&alone, &first))?;
        }
        let second = s.http_request(Verb::GET, Overrides::default())?;
        let together = provoke(s, &tools, &[&first, &second]).await?;
        if together.on_gets.iter().all(Vec::is_empty) {
            return Err(survey.lacks("makes the server send a notification"));
        }
        is_dealt_out(&alone, &together, [&first, &second])
    };
    judged.await.map_err(|stop| stop.blaming(robustness::STAYS_UP))
}

/// Tools for each kind of notification, and some others: the survey may put a broadcast down to the wrong tool.
fn talkative(survey: &Survey) -> Vec<&Tool> {
    let first = |hint| survey.all(hint).find(|tool| !tool.asks() && !tool.does(Hint::OneTime));
    let changing =
        [Hint::ChangesTools, Hint::ChangesPrompts, Hint::ChangesResources].into_iter().find_map(first);
    let logging = survey.all(Hint::Logs).filter(|tool| tool.is_self_contained()).take(LOGGING_TOOLS);
    let others = survey.quick().filter(|tool| !tool.is_open_world()).take(OTHER_TOOLS);
    let mut tools: Vec<&Tool> = Vec::new();
    for tool in changing.into_iter().chain(logging).chain(progressing(survey).ok()).chain(others) {
        if tools.iter().all(|chosen| chosen.name != tool.name) {
            tools.push(tool);
        }
    }
    tools
}

async fn provoke(s: &Server, tools: &[&Tool], gets: &[&Exchange]) -> Verdict<Round> {
    let before: Vec<_> = gets.iter().map(|get| get.events().len()).collect();
    for get in gets {
        s.awaits_head(get, a_moment(s)).await?;
        if get.response().is_some_and(|head| !head.is_stream()) {
            return skip("the server allows one GET stream, and sent no notification");
        }
    }
    let mut posts = Vec::from_iter(ordinary(s, s).send().await?.exchange);
    if s.declares("logging") {
        posts.extend(s.request(Method::SetLevel).param("level", "debug").send().await?.exchange);
    }
    for tool in tools {
        // A toggle is left as it was.
        for _ in 0..=usize::from(tool.changes_something()) {
            let token = format!("broadcast-{}", s.next_number());
            posts.extend(call_with_progress(s, tool, &token).send().await?.exchange);
        }
    }
    s.settle().await?;
    Ok(Round {
        on_posts: posts.iter().flat_map(|post| calls_on(post, 0)).collect(),
        on_gets: gets.iter().zip(before).map(|(get, before)| calls_on(get, before)).collect(),
    })
}

fn calls_on(stream: &Exchange, from: usize) -> Vec<Value> {
    let events = stream.events();
    let messages = events[from..].iter().map(|arrival| message_in(&arrival.event));
    messages.filter(|message| message["method"].is_string()).collect()
}

/// The notifications that are among both. The rule has the messages that cannot be equal by chance.
fn twins<'a>(ours: &'a [Value], theirs: &'a [Value]) -> impl Iterator<Item = &'a Value> {
    let is_plain =
        |message: &Value| message.get("id").is_none() && message["method"] != Method::Progress.as_str();
    ours.iter().filter(move |message| is_plain(message) && theirs.contains(message))
}

fn is_not_on_both(round: &Round, get: &Exchange) -> Verdict {
    let twins: Vec<_> = twins(&round.on_posts, &round.on_gets[0]).collect();
    let Some(twin) = twins.first() else { return Ok(()) };
    let method = twin["method"].as_str().unwrap_or_default();
    let message = format!("the same {method:.60} came on the stream of a request and on the GET stream");
    // A tool may announce by hand what its SDK announces too, but hardly several things.
    let warn_only = twins.iter().all(|other| other == twin);
    fail(about(get, message).key("POST and GET").remedy(REMEDY).warn_only_if(warn_only))
}

fn is_dealt_out(alone: &Round, together: &Round, gets: [&Exchange; 2]) -> Verdict {
    // Equal messages that are dealt in turn do not grow in number with the streams.
    let grew = |twin: &&Value| {
        together.count(|message| message == *twin) > alone.count(|message| message == *twin)
            && together.count_like(twin) > alone.count_like(twin)
    };
    let Some(twin) = twins(&together.on_gets[0], &together.on_gets[1]).find(grew) else { return Ok(()) };
    let (method, before) = (twin["method"].as_str().unwrap_or_default(), alone.count_like(twin));
    let message = format!(
        "the same {method:.60} came on two GET streams of one session: {} in all, where one stream alone got {before}",
        together.count_like(twin),
    );
    let violation =
        Violation::new(message).key("two GETs").showing(gets.into_iter().flat_map(Exchange::evidence));
    // What we did not draw may be a heartbeat that each stream has for itself.
    fail(violation.warn_only_if(before == 0).remedy(REMEDY).unconfirmed())
}
