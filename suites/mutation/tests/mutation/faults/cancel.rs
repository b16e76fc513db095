use std::collections::{HashMap, HashSet};

use reference::ServerSession;

use super::prelude::*;
use super::tools::{SURVEY, on_call};

const OLD: Revision = Revision::V2025_11_25;

fn on_cancel<R: Into<Flow>>(mut hook: impl FnMut(&Value, &Wire) -> R + 'static) -> impl Interceptor {
    on_request(Method::Cancelled, move |cancellation, wire| hook(&cancellation["params"]["requestId"], wire))
}

/// Runs `fault` for each cancellation of a request that has been answered already.
fn on_late_cancel(fault: fn(&Wire) -> Flow) -> impl Interceptor {
    let answered = Rc::new(RefCell::new(Vec::new()));
    let noted = answered.clone();
    on_response(Method::CallTool, move |response, _| noted.borrow_mut().push(response["id"].clone()))
        .and(on_cancel(move |id, wire| answered.borrow().contains(id).then(|| fault(wire))))
}

/// Sees the `requestId` of each cancellation, and what the server knows of requests by then.
fn on_cancel_knowing<R: Into<Flow>>(
    mut hook: impl FnMut(&mut Value, &Requests, &Wire) -> R + 'static,
) -> impl Interceptor {
    let requests = Rc::new(RefCell::new(Requests::default()));
    let (coming, going) = (requests.clone(), requests.clone());
    let responses = on_outgoing(move |response, _| {
        if response.get("method").is_none() {
            going.borrow_mut().running.retain(|id| *id != response["id"]);
        }
    });
    on_incoming(move |_, wire| {
        let mut requests = coming.borrow_mut();
        if let Some(id) = wire.request().id.as_ref().filter(|_| wire.is_for(Method::CallTool)) {
            requests.running.push(id.clone());
        }
        requests.seen.extend(wire.request().id.clone());
    })
    .and(on_request(Method::Cancelled, move |cancellation, wire| {
        hook(&mut cancellation["params"]["requestId"], &requests.borrow(), wire)
    }))
    .and(responses)
}

#[derive(Default)]
struct Requests {
    seen: HashSet<Value>,
    /// The calls that have no response yet.
    running: Vec<Value>,
}

/// Notes the ids of the cancellations that `is_noted` picks, and never answers a later call with one of them.
fn remembering(is_noted: fn(&Value, &Requests) -> bool) -> impl Interceptor {
    let noted = Rc::new(RefCell::new(HashSet::new()));
    let cancelled = noted.clone();
    on_cancel_knowing(move |id, requests, _| {
        noted.borrow_mut().extend(is_noted(id, requests).then(|| id.clone()))
    })
    .and(on_request(Method::CallTool, move |call, _| {
        Flow::drop_if(cancelled.borrow_mut().remove(&call["id"]))
    }))
}

/// Hides each cancellation from the server, and then drops those of its messages that `is_dropped` picks.
fn working_on(is_dropped: fn(&Value) -> bool) -> impl Interceptor {
    // The slow calls in flight, each with its session and whether it has been cancelled.
    let calls = Rc::new(RefCell::new(Vec::<((ServerSession, Value), bool)>::new()));
    let (started, cancelled) = (calls.clone(), calls.clone());
    let key = |wire: &Wire, id: &Value| (wire.session().clone(), id.clone());
    on_call("count", move |call, wire| started.borrow_mut().push((key(wire, &call["id"]), false)))
        .and(on_cancel(move |id, wire| {
            let mut calls = cancelled.borrow_mut();
            let (_, is_cancelled) = calls.iter_mut().find(|(call, _)| *call == key(wire, id))?;
            *is_cancelled = true;
            Some(Flow::Drop)
        }))
        .and(on_outgoing(move |message, wire| {
            let (own, mut calls) = (key(wire, wire.request().id.as_ref()?), calls.borrow_mut());
            let place = calls.iter().position(|(call, _)| *call == own)?;
            let is_cancelled =
                if message.get("method").is_none() { calls.remove(place).1 } else { calls[place].1 };
            Some(Flow::drop_if(is_cancelled && is_dropped(message)))
        }))
}

/// Keeps the request behind each of the first slow calls waiting, as a server that is busy for a while would.
fn busy_for(slow_calls: usize) -> impl Interceptor {
    let (mut calls, mut follows_one) = (0, false);
    on_incoming(move |_, wire| {
        let is_counting = wire.params()["name"] == "count";
        calls += usize::from(is_counting);
        std::mem::replace(&mut follows_one, is_counting && calls <= slow_calls)
            .then_some(Flow::Delay(Duration::from_millis(600)))
    })
}

/// Asks for roots once and of its own accord, as if by a timer that runs out during the first slow call.
pub fn asks_for_roots_meanwhile() -> impl Interceptor {
    let mut question = Some(json!({"jsonrpc": "2.0", "id": "on-a-timer", "method": "roots/list"}));
    on_call("count", move |_, wire| question.take().into_iter().for_each(|question| wire.send(question)))
}

pub fn register(faults: &mut Mutants) {
    use cancel::*;
    for silence in [NO_RESPONSE, NO_RESPONSE_LEGACY] {
        faults.server(silence, || working_on(|_| false));
        faults.server(silence, || on_cancel(|id, _| Flow::drop_if(id == 0))).named("id-zero").settings("");
        let acknowledge = |id: &mut Value, requests: &Requests, wire: &Wire| {
            if requests.running.contains(id) {
                let error = json!({"code": 499, "message": "Request cancelled"});
                wire.send(json!({"jsonrpc": "2.0", "id": id, "error": error}));
            }
        };
        faults.server(silence, move || on_cancel_knowing(acknowledge)).named("acknowledged");
    }
    faults
        .server(NO_RESPONSE, || working_on(|_| false))
        .named("perhaps-uncancellable")
        .settings("")
        .only_warns();
    faults.server(NO_RESPONSE, || working_on(|message| message.get("id").is_some())).named("more-progress");
    faults.server(RECEIVER_STOPS, || working_on(|message| message.get("id").is_some())).on(OLD);
    faults
        .server(RECEIVER_STOPS, || working_on(|message| message.get("id").is_some()).and(busy_for(1)))
        .named("busy-at-first")
        .on(OLD)
        .settings("");
    faults
        .server(RECEIVER_STOPS, || working_on(|message| message.get("result").is_some()).and(busy_for(3)))
        .named("busy-for-long")
        .on(OLD)
        .over(Transport::Http)
        .settings("");
    faults
        .server(RECEIVER_STOPS, || {
            asks_for_roots_meanwhile().and(working_on(|message| message.get("result").is_some()))
        })
        .named("asking-for-roots-meanwhile")
        .causes([capability::NEGOTIATED_ONLY, roots::SERVER_CHECKS_CAPABILITY])
        .on(OLD)
        .settings("");
    faults.server(RACE_SURVIVED, || on_late_cancel(Wire::exit));
    faults.server(RACE_SURVIVED, || on_late_cancel(Wire::stall)).named("hang").on(OLD);
    faults.server(INVALID_IGNORED, || on_cancel(|id, wire| id.is_null().then(|| wire.exit())));
    let cancels_the_latest = |id: &mut Value, requests: &Requests, _: &Wire| {
        if let Some(latest) = requests.running.last().filter(|_| !requests.seen.contains(id)) {
            *id = latest.clone();
        }
    };
    faults.server(INVALID_IGNORED, move || on_cancel_knowing(cancels_the_latest)).named("harms-another");
    let as_a_number = |id: &mut Value, requests: &Requests, _: &Wire| {
        let number = id.as_str().and_then(|text| text.parse::<i64>().ok());
        if let Some(number) = number.filter(|_| !requests.seen.contains(id)) {
            *id = number.into();
        }
    };
    faults.server(INVALID_IGNORED, move || on_cancel_knowing(as_a_number)).named("id-of-another-type");
    let is_not_running = |id: &Value, requests: &Requests| !requests.running.contains(id);
    faults.server(RACE_SURVIVED, move || remembering(is_not_running)).named("kills-the-next-with-its-id");
    faults
        .server(INVALID_IGNORED, move || remembering(is_not_running))
        .on(OLD)
        .named("kills-a-later-request");
    let cancel = |id: fn(&Value) -> Value| {
        move || {
            on_call("echo", move |call, wire| wire.notify(Method::Cancelled, json!({"requestId": id(call)})))
        }
    };
    faults.server(OWN_LIVE_REQUEST, cancel(|_| "never-sent".into())).on(OLD).via(SURVEY);
    faults
        .server(OWN_LIVE_REQUEST, cancel(|_| "never-sent".into()))
        .on(OLD)
        .over(Transport::Http)
        .named("perhaps-on-a-lost-stream")
        .via(SURVEY)
        .only_warns();
    faults.server(SERVER_ONLY_FOR_LISTEN, cancel(|call| call["id"].clone())).via(SURVEY);
    faults
        .server(HTTP_DISCONNECT, progress_on_other_streams)
        .causes([http::STREAM_RELATED, progress::KNOWN_TOKEN]);
}

/// Goes on counting for a call whose stream has closed, and reports that on whichever stream is open.
fn progress_on_other_streams() -> impl Interceptor {
    // When each unanswered call was last heard of, by its token.
    let heard = Rc::new(RefCell::new(HashMap::new()));
    let (started, noted) = (heard.clone(), heard.clone());
    let token = |wire: &Wire| wire.params()["_meta"].get("progressToken").cloned();
    let mut steps = 100..;
    on_call("count", move |_, wire| {
        started.borrow_mut().extend(token(wire).map(|token| (token, Instant::now())))
    })
    .and(on_outgoing(move |message, wire| {
        let (token, mut heard) = (token(wire)?, noted.borrow_mut());
        if heard.remove(&token).is_some() && message.get("method").is_some() {
            heard.insert(token, Instant::now());
        }
        Some(Flow::Pass)
    }))
    .and(on_request(Method::Discover, move |_, wire| {
        for (token, at) in heard.borrow().iter() {
            if at.elapsed() > Duration::from_millis(100) {
                wire.notify(Method::Progress, json!({"progressToken": token, "progress": steps.next()}));
            }
        }
    }))
}
