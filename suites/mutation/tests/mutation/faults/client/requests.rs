//! How a client answers JSON-RPC, and takes what it does not know.

use super::prelude::*;

const PING: &str = "ping-during-a-call";
const UNKNOWN: &str = "unknown-method";
const UNREADABLE: &str = "unreadable-requests";
const BATCH: &str = "batch-of-requests";

pub fn register(faults: &mut Mutants) {
    let first = faults.0.len();
    ids(faults);
    responses(faults);
    errors(faults);
    reports(faults);
    // Only in the handshake era does a server send requests.
    faults.0[first..].iter_mut().for_each(|fault| fault.revision = fault.revision.min(LEGACY));
    batches(faults);
    tolerance(faults);
}

fn echoing(change: fn(&Value) -> Option<Value>) -> ClientInterceptor {
    answering(Method::Ping, move |response, _| {
        change(&response["id"]).into_iter().for_each(|id| response["id"] = id);
    })
}

fn ids(faults: &mut Mutants) {
    use jsonrpc::*;
    faults.client(REQUEST_ANSWERED, || receiving_of(Method::Ping, |ping, _| Flow::drop_if(ping["id"] == 0)));
    faults
        .client(RESPONSE_ID_ECHO, || echoing(|id| Some(id.as_str()?.parse::<i64>().ok()?.into())))
        .via("unusual-ids");
    faults.client(HUGE_ID_NOT_ROUNDED, || echoing(|id| Some((id.as_i64()? as f64 as i64).into())));
    faults
        .client(RESPONSE_SOLICITED, || {
            answering(Method::Ping, |response, agent| agent.send(response.clone()))
        })
        .via(PING)
        .causes(elicitation::COMPLETE_UNKNOWN_IGNORED);
}

fn responses(faults: &mut Mutants) {
    use jsonrpc::*;
    faults.client(ping::EMPTY_RESULT, || with_answer(Method::Ping, |result| result["pong"] = true.into()));
    faults.client(RESULT_OBJECT, || with_answer(Method::Ping, |result| *result = "pong".into())).via(PING);
    faults
        .client(RESULT_XOR_ERROR, || answering(Method::Ping, |response, _| response["error"] = Value::Null))
        .via(PING);
    faults.client(NOTIFICATION_NO_REPLY, || {
        receiving(|message, agent| {
            if is_unknown(message) && message.get("id").is_none() {
                agent.send(error(Value::Null, code::METHOD_NOT_FOUND));
            }
        })
    });
}

/// Sends `reply` for each line that `draws_it`.
fn replying(draws_it: fn(&[u8]) -> bool, reply: Value) -> ClientInterceptor {
    on_line(move |line, agent| {
        if draws_it(line) {
            agent.send(reply.clone());
        }
    })
}

fn is_not_json(line: &[u8]) -> bool {
    serde_json::from_slice::<Box<serde_json::value::RawValue>>(line).is_err()
}

fn errors(faults: &mut Mutants) {
    use jsonrpc::*;
    let recoding = |from: i64, to: i64| {
        move || {
            refusing(move |error| {
                if error["code"] == from {
                    error["code"] = to.into();
                }
            })
        }
    };
    faults.client(UNKNOWN_METHOD_ERROR, || receiving(|message, _| Flow::drop_if(is_unknown(message))));
    faults.client(UNKNOWN_METHOD_CODE, recoding(code::METHOD_NOT_FOUND, code::INTERNAL_ERROR));
    faults
        .client(CODE_OUTSIDE_RESERVED, recoding(code::METHOD_NOT_FOUND, -32500))
        .causes(UNKNOWN_METHOD_CODE)
        .via(UNKNOWN);
    faults
        .client(INVALID_PARAMS, recoding(code::INVALID_PARAMS, code::INTERNAL_ERROR))
        .causes([sampling::MISSING_TOOL_RESULT_CODE, sampling::MIXED_TOOL_RESULT_CODE]);
    faults.client(ERROR_SHAPE, || refusing(|error| remove(error, "message"))).via(UNKNOWN);
    faults
        .client(ERROR_MESSAGE_CONCISE, || {
            refusing(|error| error["message"] = "No\n  at serve (a.js:1:1)".into())
        })
        .via(UNKNOWN);
    faults.client(PARSE_ERROR, || replying(is_not_json, error(Value::Null, code::INTERNAL_ERROR)));
    faults.client(INVALID_REQUEST, || {
        receiving(|message, agent| {
            if message.get("method").is_some_and(|method| !method.is_string()) {
                agent.send(error(message["id"].clone(), code::INTERNAL_ERROR));
            }
        })
    });
    faults.client(ERROR_UNREADABLE_ID, || replying(is_not_json, error(0, code::PARSE_ERROR))).via(UNREADABLE);
}

fn report(ping: &Value, progress: u32) -> Option<Value> {
    let token = ping.pointer("/params/_meta/progressToken")?;
    Some(notification(Method::Progress, json!({"progressToken": token, "progress": progress})))
}

fn reports(faults: &mut Mutants) {
    let reporting = |steps: fn() -> Vec<u32>| {
        move || {
            receiving_of(Method::Ping, move |ping, agent| {
                steps().into_iter().filter_map(|step| report(ping, step)).for_each(|news| agent.send(news));
            })
        }
    };
    faults.client(progress::INCREASES, reporting(|| vec![2, 1])).via(PING);
    faults.client(progress::RATE_LIMITED, reporting(|| (0..600).collect())).via(PING);
    faults
        .client(progress::STOPS_AT_COMPLETION, || {
            answering(Method::Ping, |_, agent| {
                report(&agent.last_asked(), 1).into_iter().for_each(|news| agent.send(news));
            })
        })
        .via(PING);
}

/// Hands the client what `change` leaves of each batch.
fn unpacking(change: fn(&mut Vec<Value>)) -> ClientInterceptor {
    reading(move |bytes, _| {
        let unpack = |line: &[u8]| match parsed(line) {
            Some(Value::Array(mut batch)) => {
                change(&mut batch);
                format!("{}\n", json!(batch)).into_bytes()
            }
            _ => line.to_vec(),
        };
        let unpacked: Vec<u8> = bytes.split_inclusive(|byte| *byte == b'\n').flat_map(unpack).collect();
        // In place, since the buffer's size is that of the next read.
        bytes.clear();
        bytes.extend(unpacked);
    })
}

fn batches(faults: &mut Mutants) {
    use jsonrpc::*;
    faults.client(BATCH_RECEIVE, || unpacking(Vec::clear));
    faults.client(BATCH_REPLY_EACH, || unpacking(|batch| batch.truncate(1)));
    let only_notifies = |line: &[u8]| matches!(parsed(line), Some(Value::Array(all)) if !all.is_empty() && all.iter().all(|it| it.get("id").is_none()));
    faults.client(BATCH_NOTIFICATIONS_ONLY, move || replying(only_notifies, json!([]))).via(BATCH);
    faults.client(BATCH_EMPTY, || {
        replying(|line| parsed(line) == Some(json!([])), json!([error(Value::Null, code::INVALID_REQUEST)]))
    });
}

fn has_key(object: &Value, is_it: fn(&str) -> bool) -> bool {
    object.as_object().is_some_and(|members| members.keys().any(|key| is_it(key)))
}

fn tolerance(faults: &mut Mutants) {
    faults.client(capability::OPEN_SET, || {
        rejecting(|_, result| has_key(&result["capabilities"], |name| name.contains('/')))
    });
    faults.client(meta::UNKNOWN_KEYS_TOLERATED, || {
        rejecting(|_, result| has_key(&result["_meta"], |key| !key.starts_with("io.modelcontextprotocol/")))
    });
    faults.client(meta::INFO_NOT_BEHAVIOUR, || {
        rejecting(|_, result| {
            let version = result["_meta"][meta_key::SERVER_INFO]["version"].as_str();
            version.is_some_and(|version| !version.starts_with(|first: char| first.is_ascii_digit()))
        })
    });
    faults.client(robustness::STAYS_UP, || {
        const KNOWN: [&str; 6] = ["tools", "nextCursor", "resultType", "ttlMs", "cacheScope", "_meta"];
        rejecting(|method, list| method == Method::ListTools && has_key(list, |key| !KNOWN.contains(&key)))
    });
    faults.client(robustness::INVALID_INPUT, || choking_on_line(|line| !line.starts_with(b"{")));
    faults.client(robustness::BAD_BYTES, || choking_on_line(|line| str::from_utf8(line).is_err()));
    faults.client(robustness::DEEP_NESTING, || choking_on_line(|line| depth(line) > 500));
    faults.client(robustness::LONG_MESSAGE, || choking_on_line(|line| line.len() > 1 << 16));
    faults.client(cancel::INVALID_IGNORED, || {
        receiving_of(Method::Cancelled, |notice, agent| {
            notice["params"]["requestId"].is_null().then(|| agent.exit())
        })
    });
    faults.client(cancel::INVALID_IGNORED, remembering_cancellations).on(LEGACY).named("remembered");
    faults.client(cancel::RACE_SURVIVED, dying_of_a_late_cancellation).on(LEGACY);
}

fn depth(json: &[u8]) -> i32 {
    let step = |byte: &u8| i32::from(b"[{".contains(byte)) - i32::from(b"]}".contains(byte));
    json.iter().fold((0_i32, 0_i32), |(now, most), byte| (now + step(byte), most.max(now))).1
}

/// Drops each request whose id it has seen in a cancellation.
fn remembering_cancellations() -> ClientInterceptor {
    let mut cancelled = Vec::new();
    receiving(move |message, _| {
        if message["method"] == Method::Cancelled.as_str() {
            cancelled.push(message["params"]["requestId"].clone());
        }
        Flow::drop_if(message.get("method").and(message.get("id")).is_some_and(|id| cancelled.contains(id)))
    })
}

/// Crashes on the cancellation of a request that it has answered.
fn dying_of_a_late_cancellation() -> ClientInterceptor {
    let answered = Rc::new(RefCell::new(Vec::new()));
    let noted = answered.clone();
    let note = sending(move |message, _| {
        noted.borrow_mut().extend(message.get("result").and(message.get("id")).cloned())
    });
    note.and(receiving_of(Method::Cancelled, move |notice, agent| {
        answered.borrow().contains(&notice["params"]["requestId"]).then(|| agent.exit())
    }))
}
