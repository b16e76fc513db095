//! Roots, sampling and elicitation, as a client serves them.

use super::prelude::*;

const SAMPLE: Method = Method::CreateMessage;

pub fn register(faults: &mut Mutants) {
    let first = faults.0.len();
    root_faults(faults);
    sampling_faults(faults);
    elicitation_faults(faults);
    faults.0[first..].iter_mut().for_each(|fault| fault.revision = fault.revision.min(LEGACY));

    faults.client(sampling::MAX_TOKENS_RESPECTED, || {
        with_params(Method::CallTool, |params| {
            let inputs =
                params.get_mut("inputResponses").and_then(Value::as_object_mut).into_iter().flatten();
            inputs
                .filter_map(|(_, input)| input.pointer_mut("/content/text"))
                .for_each(|text| *text = "word ".repeat(500).into());
        })
    });
    faults.client(sampling::TOOL_LOOP_BOUNDED, || habits(|habits| habits.max_rounds = usize::MAX));
}

/// Leaves a capability out of its declaration, but has it all the same.
fn hiding(parent: &'static str, name: &'static str) -> ClientInterceptor {
    with_params(Method::Initialize, move |params| {
        params["capabilities"].pointer_mut(parent).into_iter().for_each(|parent| remove(parent, name));
    })
}

/// Refuses with `code` each request of `method` for whose params `when` holds.
fn failing(method: Method, code: i64, when: impl Fn(&Value) -> bool + 'static) -> ClientInterceptor {
    answering(method, move |response, agent| {
        if when(&agent.last_asked()["params"]) {
            *response = error(response["id"].take(), code);
        }
    })
}

fn root_faults(faults: &mut Mutants) {
    use roots::*;
    let listing =
        |roots: Value| with_answer(Method::ListRoots, move |result| result["roots"] = roots.clone());
    faults.client(SHAPE, move || listing(json!([{"name": "Nowhere"}]))).via("roots-twice");
    faults.client(URI_IS_FILE, move || listing(json!([{"uri": "/home/ada"}])));
    faults.client(CAPABILITY_DECLARED, || hiding("", "roots"));
    faults.client(UNSUPPORTED_CODE, || {
        declaring(json!({})).and(failing(Method::ListRoots, code::INTERNAL_ERROR, |_| true))
    });
    faults.client(LIST_CHANGED, || {
        let mut count = 0;
        answering(Method::ListRoots, move |response, _| {
            count += 1;
            response["result"]["roots"][0]["uri"] = format!("file:///project-{count}").into();
        })
    });
}

fn sampling_faults(faults: &mut Mutants) {
    use sampling::*;
    let hearing =
        |change: fn(&mut Value)| move || receiving_of(SAMPLE, move |ask, _| change(&mut ask["params"]));
    let choosing = |mode: &'static str| {
        move || {
            receiving_of(SAMPLE, move |ask, _| {
                ask["params"]
                    .get_mut("toolChoice")
                    .into_iter()
                    .for_each(|choice| choice["mode"] = mode.into());
            })
        }
    };
    faults.client(SHAPE, || with_answer(SAMPLE, |result| remove(result, "model"))).via("short-sample");
    faults.client(CAPABILITY_DECLARED, || hiding("", "sampling"));
    faults.client(UNDECLARED_TOOLS_REJECTED, || hiding("/sampling", "tools"));
    faults.client(TOOL_CHOICE_REQUIRED, choosing("none")).only_warns();
    faults.client(TOOL_CHOICE_NONE, choosing("required")).only_warns();
    faults.client(REJECTION_CODE, || {
        declining().and(refusing(|error| {
            if error["code"] == -1 {
                error["code"] = 403.into();
            }
        }))
    });
    faults
        .client(UNDECLARED_TOOLS_REJECTED, || {
            declaring(json!({"sampling": {}}))
                .and(receiving_of(SAMPLE, |ask, _| remove(&mut ask["params"], "toolChoice")))
        })
        .named("choice-alone");
    faults
        .client(REJECTION_CODE_LEGACY, || with_answer(SAMPLE, |result| result["content"] = json!([])))
        .causes(SHAPE);
    faults.client(
        CLIENT_VALIDATES_CONTENT,
        hearing(|params| {
            params.pointer_mut("/messages/0/role").into_iter().for_each(|role| *role = "user".into());
        }),
    );
    faults.client(MISSING_TOOL_RESULT_CODE, || {
        failing(SAMPLE, code::INTERNAL_ERROR, |params| {
            let [uses, results] = ["tool_use", "tool_result"]
                .map(|kind| blocks(params).filter(|it| it["type"] == kind).count());
            uses > results
        })
    });
    faults.client(MIXED_TOOL_RESULT_CODE, || {
        failing(SAMPLE, code::INTERNAL_ERROR, |params| {
            let mut contents =
                params["messages"].as_array().into_iter().flatten().filter_map(|it| it["content"].as_array());
            contents.any(|all| {
                ["tool_result", "text"].iter().all(|kind| all.iter().any(|it| it["type"] == *kind))
            })
        })
    });
}

fn blocks(params: &Value) -> impl Iterator<Item = &Value> {
    params["messages"].as_array().into_iter().flatten().filter_map(|it| it["content"].as_array()).flatten()
}

/// Fetches the URL of each elicitation, before or after it has answered.
fn opening_pages(delay: Duration) -> ClientInterceptor {
    let fetches = receiving_of(Method::Elicit, move |ask, agent| {
        let (url, browser) = (ask["params"]["url"].as_str().unwrap_or_default().to_owned(), agent.clone());
        agent.spawn(async move {
            sleep(delay).await;
            browser.fetch(&url, &[]);
        });
    });
    let pause = || Flow::Delay(Duration::from_millis(20));
    let takes_its_time =
        answering(Method::Elicit, move |_, _| pause()).and(sending_of(Method::CallTool, move |_, _| pause()));
    fetches.and(takes_its_time)
}

fn elicitation_faults(faults: &mut Mutants) {
    use elicitation::*;
    const ELICIT: Method = Method::Elicit;
    faults
        .client(SHAPE, || with_answer(ELICIT, |result| result["action"] = "reject".into()))
        .via("each-declared-mode");
    faults.client(CAPABILITY_DECLARED, || hiding("", "elicitation"));
    faults.client(UNDECLARED_MODE_CODE, || hiding("/elicitation", "url"));
    faults.client(SUPPORTS_A_MODE, || failing(ELICIT, code::METHOD_NOT_FOUND, |_| true));
    faults.client(DEFAULT_MODE_FORM, || {
        failing(ELICIT, code::INVALID_PARAMS, |params| params["mode"].is_null())
    });
    faults.client(CONTENT_MATCHES_SCHEMA, || {
        with_answer(ELICIT, |result| {
            let fields = result.get_mut("content").and_then(Value::as_object_mut).into_iter().flatten();
            fields
                .filter(|(_, value)| value.is_number())
                .for_each(|(_, value)| *value = value.to_string().into());
        })
    });
    let with_content = || {
        with_answer(ELICIT, |result| {
            if result.get("content").is_none() {
                result["content"] = json!({"name": "x"});
            }
        })
    };
    faults.client(CONTENT_ONLY_ON_FORM_ACCEPT, with_content).via("page-of-our-own");
    faults
        .client(CONTENT_ONLY_ON_FORM_ACCEPT, move || {
            declaring(json!({"elicitation": {}})).and(declining()).and(with_content())
        })
        .via("each-declared-mode")
        .named("declined");
    faults
        .client(SUPPORTS_A_MODE, || failing(ELICIT, code::INVALID_PARAMS, |params| params["mode"] == "url"))
        .only_warns()
        .named("no-urls");
    faults
        .client(SUPPORTS_A_MODE, || {
            failing(ELICIT, code::INVALID_PARAMS, |params| {
                let mut fields = params["requestedSchema"]["properties"].as_object().into_iter().flatten();
                fields.any(|(_, field)| field["type"] == "array")
            })
        })
        .only_warns()
        .named("no-multiple-choice");
    faults.client(COMPLETE_UNKNOWN_IGNORED, || {
        receiving_of(Method::ElicitationComplete, |_, agent| agent.exit())
    });
    faults.client(NO_PREFETCH, || declining().and(opening_pages(Duration::ZERO)));
    faults.client(NO_PREFETCH, || opening_pages(Duration::ZERO)).only_warns().named("then-accepted");
    faults.client(NO_OPEN_WITHOUT_CONSENT, || declining().and(opening_pages(Duration::from_millis(30))));
    faults
        .client(robustness::STAYS_UP, || receiving_of(ELICIT, |_, agent| agent.exit()))
        .named("dies-of-a-question");
    faults
        .client(jsonrpc::REQUEST_ANSWERED, one_question_at_a_time)
        .only_warns()
        .named("one-question-at-a-time");
}

/// Has one place for the elicitation that its user is looking at, and a newer one takes it.
fn one_question_at_a_time() -> ClientInterceptor {
    let shown = Rc::new(Cell::new(None));
    receiving_of(Method::Elicit, move |question, agent| {
        shown.set(Some(question.take()));
        let (shown, user) = (shown.clone(), agent.clone());
        agent.spawn(async move {
            sleep(Duration::from_millis(5)).await;
            shown.take().into_iter().for_each(|question| user.hear(question));
        });
        Flow::Drop
    })
}
