use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::asking::assuming;
use super::prelude::*;
use super::tools::{SURVEY, on_call, on_success, succeed};

/// Answers in its own way wherever the server would refuse a call with an error that says `text`.
fn on_refusal(text: &'static str, instead: impl Fn(&Wire) -> Flow + 'static) -> impl Interceptor {
    on_error(Method::CallTool, move |error, wire| {
        error["message"].as_str()?.contains(text).then(|| instead(wire))
    })
}

pub fn refuse(wire: &Wire) -> Flow {
    wire.reply_error(-32602, "No")
}

pub fn register(faults: &mut Mutants) {
    results(faults);
    answers(faults);
    resuming(faults);
    state(faults);
}

fn results(faults: &mut Mutants) {
    use mrtr::*;
    let asks_for_a_list = || {
        on_request(Method::ListPrompts, |_, wire| {
            wire.reply(json!({"resultType": "input_required", "requestState": "s"}))
        })
    };
    faults
        .server(SUPPORTED_METHODS_ONLY, asks_for_a_list)
        .via("descriptions")
        .causes(pagination::INVALID_CURSOR_CODE);
    let empty = || {
        on_success("roots", |result| {
            ["inputRequests", "requestState"].into_iter().for_each(|key| remove(result, key))
        })
    };
    faults.server(HAS_REQUESTS_OR_STATE, empty).via(SURVEY);
    let repeated = |frame: &mut Vec<u8>, _: &Wire| {
        let twice = r#""inputRequests":{"roots":{"method":"roots/list"},"roots""#;
        *frame = String::from_utf8_lossy(frame).replace(r#""inputRequests":{"roots""#, twice).into();
    };
    faults.server(KEYS_UNIQUE, move || on_outgoing_frame(repeated)).via(SURVEY);
    let other_kind = |result: &mut Value| {
        result
            .pointer_mut("/inputRequests/roots/method")
            .map(|method| *method = "ping".into())
            .unwrap_or_default()
    };
    faults.server(REQUEST_KINDS, move || on_success("roots", other_kind)).via(SURVEY);
    faults
        .server(DECLARED_CAPABILITIES_ONLY, || assuming("sampling", json!({})))
        .via("call-without-the-capability")
        .causes(jsonrpc::CODE_DEFINED_MEANING);
    faults.server(capability::MISSING_CLIENT_ERROR, || {
        on_refusal("lacks a capability", |wire| wire.reply_error(-32603, "No"))
    });
    let misnamed = |error: &mut Value, _: &Wire| {
        error.pointer_mut("/data/requiredCapabilities").map(|named| *named = json!({})).unwrap_or_default()
    };
    faults
        .server(capability::MISSING_CLIENT_ERROR, move || on_error(Method::CallTool, misnamed))
        .named("unnamed")
        .causes([jsonrpc::CODE_DEFINED_MEANING, tasks::EXT_TASK_ONLY_CODE]);
}

fn answers(faults: &mut Mutants) {
    use mrtr::*;
    faults.server(NO_RETRY_ASSUMED, || {
        let mut open = 0;
        on_call("elicit_form", move |call, wire| {
            open = if call["params"].get("requestState").is_some() { 0 } else { open + 1 };
            (open > 2).then(|| refuse(wire))
        })
    });
    let with_answers = |is_wrong: fn(&Value) -> bool| {
        move || {
            on_call("elicit_form", move |call, wire| {
                call["params"].get("inputResponses").filter(|a| is_wrong(a)).map(|_| refuse(wire))
            })
        }
    };
    faults.server(
        EXTRA_RESPONSES_IGNORED,
        with_answers(|answers| answers.as_object().is_some_and(|it| it.len() > 1)),
    );
    faults.server(MISSING_INPUT_ASKED_AGAIN, with_answers(|answers| *answers == json!({})));
    faults.server(RESPONSES_VALIDATED, || on_refusal("inputResponses", succeed));
    let blames_itself = || on_refusal("inputResponses", |wire| wire.reply_error(-32603, "Internal error"));
    faults.server(RESPONSES_VALIDATED, blames_itself).named("internal-error");
}

/// Sees the `requestState` of each result, and that of each request.
pub fn on_state(
    mut issued: impl FnMut(&mut Value, &Wire) + 'static,
    mut returned: impl FnMut(&mut Value, &Wire) -> Flow + 'static,
) -> impl Interceptor {
    on_outgoing(move |message, wire| {
        message.pointer_mut("/result/requestState").into_iter().for_each(|it| issued(it, wire))
    })
    .and(on_incoming(move |message, wire| {
        message.pointer_mut("/params/requestState").map(|it| returned(it, wire))
    }))
}

/// Adds the `requestState` of each result to `issued`.
pub fn noting_states(issued: Rc<RefCell<HashSet<Value>>>) -> impl Interceptor {
    on_outgoing(move |message, _| {
        issued.borrow_mut().extend(message.pointer("/result/requestState").cloned());
    })
}

/// Sends each state inside JSON, in Base64, beside a `price` that nothing protects. `shows` puts that in results.
pub fn in_an_envelope(shows: bool) -> impl Interceptor {
    let price = Rc::new(RefCell::new(Value::Null));
    let noted = price.clone();
    let wrap = |state: &mut Value, _: &Wire| {
        *state = BASE64_STANDARD.encode(json!({"sealed": state, "price": 5}).to_string()).into();
    };
    let unwrap = move |state: &mut Value, wire: &Wire| {
        let bytes = state.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
        let envelope = bytes.and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let Some(envelope) = envelope else { return refuse(wire) };
        noted.replace(envelope["price"].clone());
        *state = envelope["sealed"].clone();
        Flow::Pass
    };
    on_state(wrap, unwrap).and(on_success("elicit_form", move |result| {
        if let Some(content) = result.get_mut("content").and_then(Value::as_array_mut).filter(|_| shows) {
            content.push(json!({"type": "text", "text": format!("That is {}.", price.borrow())}));
        }
    }))
}

/// Getting the prompt `plain` takes a second request, with state that `is_valid` accepts.
pub fn prompt_with_state(is_valid: fn(&Value) -> bool) -> impl Interceptor {
    on_result_of_plain(move |wire| match wire.params().get("requestState") {
        None => Some(wire.reply(json!({"resultType": "input_required", "requestState": "prepared"}))),
        Some(state) => (!is_valid(state)).then(|| refuse(wire)),
    })
}

fn on_result_of_plain(hook: impl Fn(&Wire) -> Option<Flow> + 'static) -> impl Interceptor {
    on_response(Method::GetPrompt, move |response, wire| {
        (wire.params()["name"] == "plain" && response.get("result").is_some()).then(|| hook(wire))?
    })
}

fn resuming(faults: &mut Mutants) {
    let resumes = mrtr::RETRY_RESUMES;
    let forgets = || on_state(|_, _| (), |_, wire| wire.reply_error(-32602, "Unknown requestState"));
    faults.server(resumes, forgets).named("state-lost");
    let ignores = || on_call("elicit_form", |call, _| remove(&mut call["params"], "inputResponses"));
    faults.server(resumes, ignores).named("answers-ignored");
    let one_at_a_time = || {
        let (latest, mut count) = (Rc::new(RefCell::new(Value::Null)), 0);
        let noted = latest.clone();
        let issue = move |state: &mut Value, _: &Wire| {
            count += 1;
            *state = format!("{}~{count}", state.as_str().unwrap_or_default()).into();
            noted.replace(state.clone());
        };
        on_state(issue, move |state, wire| {
            if *state != *latest.borrow() {
                return refuse(wire);
            }
            *state = state.as_str().and_then(|text| text.split('~').next()).into();
            Flow::Pass
        })
    };
    faults.server(resumes, one_at_a_time).named("only-the-latest");
}

fn state(faults: &mut Mutants) {
    use mrtr::*;
    let unverified = || on_refusal("requestState was not issued", succeed);
    faults.server(STATE_INTEGRITY, unverified);
    faults.server(STATE_INTEGRITY, unverified).named("unhinted").settings("").only_warns();
    faults.server(STATE_INTEGRITY, || on_refusal("requestState was not issued", Wire::exit)).named("crash");
    faults.server(STATE_INTEGRITY, || in_an_envelope(true)).named("readable-and-unsigned");
    faults.server(STATE_INTEGRITY, || prompt_with_state(Value::is_string)).named("of-a-prompt").only_warns();
    let fits_any_request = || {
        let issued = Rc::new(RefCell::new(HashSet::new()));
        noting_states(issued.clone()).and(on_error(Method::CallTool, move |error, wire| {
            let is_genuine = issued.borrow().contains(&wire.params()["requestState"]);
            (is_genuine && error["message"].as_str()?.contains("not issued")).then(|| succeed(wire))
        }))
    };
    faults.server(STATE_BOUND_TO_REQUEST, fits_any_request);
    faults.server(STATE_EXPIRES, || on_refusal("expired", succeed)).settings("timeouts.request-state = '1m'");
    let redeems_once = || {
        let mut redeemed = HashSet::new();
        on_call("elicit_form", move |call, wire| {
            (!redeemed.insert(call["params"].get("requestState")?.to_string())).then(|| refuse(wire))
        })
    };
    faults
        .server(STATE_SINGLE_USE, || ())
        .mended(redeems_once)
        .settings("tools.elicit_form.hints = ['one-time']");
    let redeems_when_done = || {
        let redeemed = Rc::new(RefCell::new(HashSet::new()));
        on_call("elicit_form", move |call, wire| {
            let (state, redeemed) = (call["params"].get("requestState")?.to_string(), redeemed.clone());
            let is_spent = redeemed.borrow().contains(&state);
            wire.after(Duration::from_millis(10), move |_| {
                redeemed.borrow_mut().insert(state);
            });
            Some(if is_spent { refuse(wire) } else { Flow::Delay(Duration::from_millis(20)) })
        })
    };
    faults
        .server(STATE_SINGLE_USE, redeems_when_done)
        .named("two-at-once")
        .mended(redeems_once)
        .settings("tools.elicit_form.hints = ['one-time']");
    for (variant, given, taken) in
        [("state", "requestState", "requestState"), ("cursor", "nextCursor", "cursor")]
    {
        faults
            .server(lifecycle::NO_CONNECTION_AFFINITY, move || knows_only_its_own(given, taken))
            .named(variant);
    }
}

/// Refuses a request whose param `taken` is not one that this connection has `given` in a result.
fn knows_only_its_own(given: &'static str, taken: &'static str) -> impl Interceptor {
    let mut issued = HashSet::new();
    on_outgoing(move |message, wire| {
        let is_foreign = wire.params().get(taken).is_some_and(|value| !issued.contains(value));
        issued.extend(message["result"].get(given).cloned());
        (is_foreign && message.get("result").is_some()).then(|| refuse(wire))
    })
}
