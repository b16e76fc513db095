//! Requests that take several rounds: what a retry carries, and what other requests do not.

use std::cell::OnceCell;

use protocol::model;
use reference::scripted::Outcome;

use crate::common::asking::declared_questions;
use crate::common::outcome::{needs_telling_status, succeeded};
use crate::prelude::*;

const TOOL: &str = "several_rounds";
/// They tempt a client to parse, trim or drop them. The round after the last has no state.
const STATES: [&str; 3] = [r#"{ "b": 1.0, "a": [ ] }"#, " é+/%2F=\u{2028} ", ""];

pub fn register(suite: &mut Suite) {
    use mrtr::*;
    let others = [INPUTS_BEFORE_RETRY, STATE_NOT_INVENTED, RETRY_NEW_ID, NO_LEAK_TO_OTHER_REQUESTS];
    suite.client(STATE_ECHOED, several_rounds).also(others).shared();
}

fn rounds(c: &Client) -> Vec<Value> {
    let questions = declared_questions(c);
    let round = |number: usize| {
        let mut result = json!({"resultType": "input_required"});
        for (nth, (method, params)) in questions.iter().enumerate().filter(|_| number != 1) {
            result["inputRequests"][format!("round {number}/{nth}")] =
                json!({"method": method.as_str(), "params": params});
        }
        STATES.get(number).into_iter().for_each(|state| result["requestState"] = json!(state));
        result
    };
    (0..STATES.len() + usize::from(!questions.is_empty())).map(round).collect()
}

/// Answers the first item that is asked for with each of `rounds` in turn, and all else with `last`.
fn in_rounds(rounds: Vec<Value>, last: Outcome) -> impl AsyncFn(Incoming) -> Outcome {
    let (first, next) = (OnceCell::new(), Cell::new(0));
    async move |incoming| {
        let item = (incoming.params()["name"].clone(), incoming.params()["uri"].clone());
        let round = (*first.get_or_init(|| item.clone()) == item).then(|| next.replace(next.get() + 1));
        let declared = incoming.request().meta(meta_key::CLIENT_CAPABILITIES);
        round.and_then(|round| within(declared, rounds.get(round)?.clone())).map_or_else(|| last.clone(), Ok)
    }
}

/// What is left of a round for a request that has `declared` capabilities, which may be fewer than others have.
fn within(declared: &Value, mut round: Value) -> Option<Value> {
    let is_declared = |question: &Value| {
        question["method"]
            .as_str()
            .and_then(|name| name.split('/').next())
            .is_some_and(|kind| declared[kind].is_object())
    };
    if let Some(questions) = round.get_mut("inputRequests").and_then(Value::as_object_mut) {
        questions.retain(|_, question| is_declared(question));
        if questions.is_empty() {
            remove(&mut round, "inputRequests");
        }
    }
    let asks = round.get("inputRequests").or(round.get("requestState")).is_some();
    asks.then_some(round)
}

fn asks_for_input(entry: &&Entry) -> bool {
    entry.result().get("resultType") == "input_required"
}

/// Each request that follows an `input_required` for the same item: the earlier request, that result, the retry.
fn retries(record: &LaunchRecord) -> Vec<[&Entry; 3]> {
    let item =
        |entry: &Entry| (entry.envelope.known, ["name", "uri"].map(|key| entry.params().get(key).to_value()));
    let retry_of = |earlier: &Entry| {
        let asked = record.response_to(earlier).filter(asks_for_input)?;
        Some([asked, record.after(asked).find(|later| item(later) == item(earlier))?])
    };
    let requests = record.by_client().filter(|entry| entry.is_request());
    requests.filter_map(|earlier| retry_of(earlier).map(|[asked, retry]| [earlier, asked, retry])).collect()
}

async fn several_rounds(c: &Client) -> Verdict {
    if c.plain().calls(NEXT_STEP).count() > 1 {
        return skip("the driver calls each tool more than once, so a retry cannot be told from a new call");
    }
    let rounds = rounds(c);
    let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
    let scripted = ScriptedServer::new()
        .answering(Method::ReadResource, in_rounds(rounds[..1].into(), Ok(json!({"contents": []}))))
        .answering(Method::GetPrompt, in_rounds(rounds[..1].into(), Ok(json!({"messages": []}))))
        .defined_tool(json!({"name": TOOL, "inputSchema": schema}), in_rounds(rounds, done()));
    let record = c.launch(scripted.listing(json!({"name": "bystander"}))).await?;
    let call = first_call(&record, TOOL)?;
    let mut retries = retries(&record);
    c.record(mrtr::NO_LEAK_TO_OTHER_REQUESTS, nothing_leaks(&record, &retries));
    // A shared launch has the rounds of other scenarios too.
    retries.retain(|[earlier, ..]| is_ours(c, earlier));
    retries.iter().for_each(|[earlier, asked, retry]| judge_retry(c, earlier, asked, retry));
    if record.calls(TOOL).count() == 1 && succeeded(&record) && needs_telling_status(c).await.is_ok() {
        // A client need not retry, but then its call has not succeeded.
        let message = "the client took an input_required result for the final one: it did not retry, and reported no failure";
        let violation = shown(message, record.response_to(call)).showing([record.quote_end()]);
        c.record(mrtr::INPUTS_BEFORE_RETRY, fail(violation.key("final").warn_only()));
    }
    skip("the client does not retry after input_required")
}

/// Whether it is a request of this scenario that the driver would not repeat of its own accord.
fn is_ours(c: &Client, request: &Entry) -> bool {
    let (name, uri) = (request.params().get("name"), request.params().get("uri"));
    let is_same = |entry: &&Entry| {
        entry.envelope.known == request.envelope.known
            && entry.params().get("name").as_str() == name.as_str()
            && entry.params().get("uri").as_str() == uri.as_str()
    };
    if request.is(Method::CallTool) {
        name == TOOL
    } else {
        c.plain().by_client().filter(is_same).count() < 2
    }
}

fn judge_retry(c: &Client, earlier: &Entry, asked: &Entry, retry: &Entry) {
    let violation = |message: String| shown(message, [asked, retry]);
    let (state, echo) = (asked.result().get("requestState"), retry.params().get("requestState"));
    if state.exists() {
        let changed = || violation(format!("the requestState {state} came back as {echo}"));
        c.record(mrtr::STATE_ECHOED, ensure(state.as_str() == echo.as_str(), changed));
    } else {
        let invented =
            || violation(format!("a retry has the requestState {echo}, but the result before it had none"));
        c.record(mrtr::STATE_NOT_INVENTED, ensure(!echo.exists(), invented));
    }
    let reused = || {
        shown(
            format!("a retry has the id {} of the request that it repeats", retry.json().get("id")),
            [earlier, retry],
        )
    };
    c.record(mrtr::RETRY_NEW_ID, ensure(retry.id != earlier.id, reused));
    let arguments = |call: &Entry| call.params().get("arguments").to_value();
    if arguments(retry) != arguments(earlier) {
        c.record(
            mrtr::INPUTS_BEFORE_RETRY,
            fail(
                shown("a retry does not have the arguments of the original request", [earlier, retry])
                    .key("arguments"),
            ),
        );
    }
    for (key, question) in asked.result().get("inputRequests").entries() {
        let Some(method) = question.get("method").as_str().and_then(Method::parse) else { continue };
        let input = retry.params().get("inputResponses").get(key);
        let flaw = match input.exists() {
            true => model::check_result(method, c.revision(), input)
                .first()
                .map(|flaw| format!("is no result of {method}: {flaw}")),
            false => Some("is missing".into()),
        };
        let verdict = flaw
            .map_or(Ok(()), |flaw| fail(violation(format!("in a retry, inputResponses[{key:?}] {flaw}"))));
        c.record(mrtr::INPUTS_BEFORE_RETRY, verdict);
    }
}

fn nothing_leaks(record: &LaunchRecord, retries: &[[&Entry; 3]]) -> Verdict {
    first_call(record, "bystander")?;
    let is_retry = |entry: &Entry| retries.iter().any(|[.., retry]| retry.index == entry.index);
    let mut others = record
        .by_client()
        .filter(|entry| entry.is_request() && !is_retry(entry) && !entry.is(Method::UpdateTask));
    let carries = |entry: &&Entry| {
        entry.params().get("requestState").as_str().is_some()
            || entry.params().get("inputResponses").entries().next().is_some()
    };
    others.find(carries).map_or(Ok(()), |leak| {
        fail(shown(format!("{} carries the state or the inputs of another request", method_of(leak)), [leak]))
    })
}
