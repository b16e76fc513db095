use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    use version::*;
    faults.client(STDIO_PROBE_FIRST, || {
        sending_of(Method::Discover, |_, agent| {
            agent.send(agent.request(Method::ListTools, json!({})));
            Flow::Delay(Duration::from_millis(10))
        })
    });
    faults.client(FALLBACK_ANY_ERROR, || {
        receiving(|message, agent| {
            let is_foreseen = [
                code::METHOD_NOT_FOUND,
                code::INVALID_PARAMS,
                code::INVALID_REQUEST,
                code::UNSUPPORTED_VERSION,
            ]
            .map(Value::from)
            .contains(&message["error"]["code"]);
            let is_refusal =
                agent.method_answered_by(message) == Some(Method::Discover) && message["error"].is_object();
            (is_refusal && !is_foreseen).then(|| agent.exit())
        })
    });
    // Only an error that it can read makes it fall back.
    let needs_an_error = || {
        let has_heard = Rc::new(Cell::new(false));
        let hears = has_heard.clone();
        receiving(move |_, _| hears.set(true))
            .and(sending_of(Method::Initialize, move |_, agent| (!has_heard.get()).then(|| agent.exit())))
    };
    faults.client(HTTP_FALLBACK, needs_an_error);
    faults.client(FALLBACK_ON_SILENCE, needs_an_error);
    faults.client(NO_FALLBACK_ON_MODERN_ERROR, || {
        receiving(|message, _| {
            message.pointer_mut("/error/code").into_iter().for_each(|code| *code = 1.into())
        })
    });
    faults.client(CLIENT_RETRIES, insisting);
    faults
        .client(CLIENT_RETRIES, || dying_on(|message| message["error"]["code"] == code::UNSUPPORTED_VERSION))
        .named("no-retry");
    faults.client(ERA_CACHED, || {
        sending_of(Method::CallTool, |_, agent| agent.send(agent.request(Method::Discover, json!({}))))
    });
    faults.client(discover::CLIENT_PICKS_LISTED, || {
        receiving_result(Method::Discover, |result, _| {
            result["supportedVersions"] = json!([Revisions::ALL.last])
        })
    });
    rounds(faults);
    subscriptions(faults);
}

/// Tries a refused version twenty times more before it takes the refusal.
fn insisting() -> ClientInterceptor {
    let mut has_begun = false;
    receiving(move |message, agent| {
        let is_first =
            message["error"]["code"] == code::UNSUPPORTED_VERSION && !std::mem::replace(&mut has_begun, true);
        is_first.then(|| {
            let (refusal, again) = (message.take(), agent.clone());
            agent.spawn(async move {
                for _ in 0..20 {
                    again.exchange(Method::Discover, json!({})).await.ok();
                }
                again.hear(refusal);
            });
            Flow::Drop
        })
    })
}

/// Sees the `params` of each retry after `input_required`.
fn retrying(change: fn(&mut Value)) -> ClientInterceptor {
    with_params(Method::CallTool, move |params| {
        if params.get("requestState").or(params.get("inputResponses")).is_some() {
            change(params);
        }
    })
}

fn rounds(faults: &mut Mutants) {
    use mrtr::*;
    faults.client(STATE_ECHOED, || {
        retrying(|params| {
            let state = params.get_mut("requestState").into_iter();
            state.for_each(|state| *state = state.as_str().map(str::trim).into());
        })
    });
    faults.client(STATE_NOT_INVENTED, || {
        retrying(|params| params["requestState"] = params["requestState"].as_str().unwrap_or("none").into())
    });
    faults.client(INPUTS_BEFORE_RETRY, || retrying(|params| params["inputResponses"] = json!({})));
    faults.client(RETRY_NEW_ID, || sending_of(Method::CallTool, |call, _| call["id"] = "call".into()));
    faults.client(NO_LEAK_TO_OTHER_REQUESTS, || {
        let mut kept = None;
        sending_of(Method::CallTool, move |call, _| match call["params"].get("requestState") {
            Some(state) => kept = Some(state.clone()),
            None if call["params"].get("inputResponses").is_some() => {}
            None => kept.take().into_iter().for_each(|state| call["params"]["requestState"] = state),
        })
    });
    for (name, method) in [("reads", Method::ReadResource), ("prompts", Method::GetPrompt)] {
        let spoil = |params: &mut Value| {
            let state = params.get_mut("requestState").into_iter();
            state.for_each(|state| *state = state.as_str().map(|text| text.replace(' ', "")).into());
        };
        faults.client(STATE_ECHOED, move || with_params(method, spoil)).named(name);
    }
    faults
        .client(INPUTS_BEFORE_RETRY, || {
            receiving(|message, _| {
                if message["result"]["resultType"] == "input_required" {
                    message["result"]["resultType"] = "complete".into();
                }
            })
        })
        .only_warns()
        .named("taken-for-final");
}

fn subscriptions(faults: &mut Mutants) {
    faults.client(subscribe::CLIENT_CHECKS_ACK, || {
        dying_on(|message| message["params"]["notifications"] == json!({}))
    });
    faults
        .client(robustness::STAYS_UP, || {
            let is_calling = Rc::new(Cell::new(false));
            let noted = is_calling.clone();
            sending(move |message, _| noted.set(message["method"] == "tools/call"))
                .and(receiving_of(Method::Cancelled, move |_, agent| is_calling.get().then(|| agent.exit())))
        })
        .named("end-of-a-subscription");
    faults.client(subscribe::RELISTEN_AFTER_RESTART, || {
        let mut has_listened = false;
        sending_of(Method::Listen, move |listen, _| {
            let is_for_lists = listen["params"]["notifications"]["toolsListChanged"] == true;
            Flow::drop_if(is_for_lists && std::mem::replace(&mut has_listened, true))
        })
    });
}
