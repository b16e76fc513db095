use std::fs;
use std::path::{Path, PathBuf};

use super::prelude::*;
use super::tools::{SURVEY, on_call, on_listed, on_success};

const OLD: Revision = Revision::V2025_11_25;
const NEW: Revision = Revision::V2026_07_28;
const FEWER_CAPABILITIES: &str = "call-with-fewer-capabilities";
const ANSWERS: &str = "answers-to-sampling";

pub fn register(faults: &mut Mutants) {
    sampling(faults);
    roots(faults);
    forms(faults);
    pages(faults);
    timeouts(faults);
}

/// Changes the params of each question of `method`, in either era.
pub fn on_question(method: Method, change: impl Fn(&mut Value) + 'static) -> impl Interceptor {
    on_outgoing(move |message, _| {
        let is_wanted = |question: &&mut Value| question["method"] == method.as_str();
        match message.pointer_mut("/result/inputRequests").and_then(Value::as_object_mut) {
            Some(questions) => {
                questions.values_mut().filter(is_wanted).for_each(|q| change(&mut q["params"]))
            }
            None => Some(message).filter(is_wanted).into_iter().for_each(|q| change(&mut q["params"])),
        }
    })
}

/// Sees each of the client's answers, in either era.
fn on_answer<R: Into<Flow>>(hook: impl Fn(&mut Value, &Wire) -> R + 'static) -> impl Interceptor {
    on_incoming(move |message, wire| {
        let answer = match message.get("result") {
            Some(_) => message.get_mut("result"),
            None => message.pointer_mut("/params/inputResponses")?.as_object_mut()?.values_mut().next(),
        };
        answer.filter(|answer| answer.is_object()).map(|answer| hook(answer, wire).into())
    })
}

/// Makes the server believe that the client has declared `capability` as `declared`.
pub fn assuming(capability: &'static str, declared: Value) -> impl Interceptor {
    on_incoming(move |message, _| {
        for path in ["/params/capabilities", "/params/_meta/io.modelcontextprotocol~1clientCapabilities"] {
            if let Some(Value::Object(capabilities)) = message.pointer_mut(path) {
                capabilities.insert(capability.into(), declared.clone());
            }
        }
    })
}

/// Sets the member at a dotted path in the params of each question of `method`. Only forms get a `requestedSchema`.
pub fn setting(
    method: Method,
    path: &'static str,
    value: Value,
) -> impl Fn() -> Box<dyn Interceptor> + Clone {
    move || {
        let value = value.clone();
        Box::new(on_question(method, move |params| {
            if !path.starts_with("requestedSchema") || params.get("requestedSchema").is_some() {
                *path.split('.').fold(params, |value, key| &mut value[key]) = value.clone();
            }
        }))
    }
}

fn sampling(faults: &mut Mutants) {
    use sampling::*;
    let context = setting(Method::CreateMessage, "includeContext", "thisServer".into());
    faults.server(INCLUDE_CONTEXT_NEEDS_CAPABILITY, context).causes(INCLUDE_CONTEXT_AVOIDED).via(SURVEY);
    let where_declared = || {
        on_response(Method::CallTool, |response, wire| {
            let may =
                wire.params()["_meta"][meta_key::CLIENT_CAPABILITIES]["sampling"].get("context").is_some();
            if let Some(params) =
                response.pointer_mut("/result/inputRequests/greeting/params").filter(|_| may)
            {
                params["includeContext"] = "thisServer".into();
            }
        })
    };
    faults.server(INCLUDE_CONTEXT_AVOIDED, where_declared).via(FEWER_CAPABILITIES);
    faults
        .server(TOOLS_NEED_CAPABILITY, || {
            on_question(Method::CreateMessage, |params| {
                params["tools"] = params.get("tools").cloned().unwrap_or(json!([]))
            })
        })
        .named("empty-list")
        .only_warns()
        .via(FEWER_CAPABILITIES);
    let on_results = |change: fn(&mut Vec<Value>)| {
        move || {
            on_question(Method::CreateMessage, move |params| {
                params
                    .pointer_mut("/messages/2/content")
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .for_each(change)
            })
        }
    };
    faults
        .server(TOOL_USE_ANSWERED, on_results(|results| results.truncate(1)))
        .named("only-the-first")
        .via(ANSWERS);
    let renamed = on_results(|results| results[0]["toolUseId"] = "made-up".into());
    faults.server(TOOL_RESULT_ID_KNOWN, renamed).named("made-up").via(ANSWERS);
    for (variant, revision) in [("", NEW), ("handshake", OLD)] {
        let with_choice = setting(Method::CreateMessage, "toolChoice", json!({"mode": "none"}));
        faults.server(TOOLS_NEED_CAPABILITY, with_choice).named(variant).on(revision).via(FEWER_CAPABILITIES);
        let repair = |answer: &mut Value, _: &Wire| {
            if answer.get("model").is_some() && !answer["content"].is_array() {
                answer["content"] = json!({"type": "text", "text": "Anything."});
            }
        };
        faults.server(SERVER_VALIDATES_CONTENT, move || on_answer(repair)).named(variant).on(revision);
    }
    let (text, used) = (
        json!({"type": "text", "text": "Hello."}),
        json!({"type": "tool_use", "id": "u", "name": "roll", "input": {}}),
    );
    let result = json!({"type": "tool_result", "toolUseId": "u", "content": [], "structuredContent": {"pips": "four"}});
    let (user, assistant) = (
        |content: Value| json!({"role": "user", "content": content}),
        json!({"role": "assistant", "content": used}),
    );
    for (breaks, messages) in [
        (TOOL_RESULTS_UNMIXED, json!([assistant, user(json!([result, text]))])),
        (TOOL_USE_ANSWERED, json!([assistant, user(text.clone())])),
        (TOOL_RESULT_ID_KNOWN, json!([user(result.clone())])),
    ] {
        faults.server(breaks, setting(Method::CreateMessage, "messages", messages)).via(SURVEY);
    }
    let on_offered = |change: fn(&mut Value)| {
        on_question(Method::CreateMessage, move |params| {
            params.pointer_mut("/tools/0").map(change).unwrap_or_default()
        })
    };
    let history = setting(Method::CreateMessage, "messages", json!([assistant, user(result)]));
    let numeric = |tool: &mut Value| {
        tool["outputSchema"] = json!({"type": "object", "properties": {"pips": {"type": "integer"}}})
    };
    faults.server(TOOL_RESULT_CONFORMS, move || history().and(on_offered(numeric))).via(SURVEY);
    faults
        .server(meta::SCHEMA_VALID, move || {
            on_offered(|tool| tool["inputSchema"]["minProperties"] = "one".into())
        })
        .via(SURVEY);
    faults.server(TOOL_LOOP_BOUNDED, endless_tool_loop);
}

fn endless_tool_loop() -> impl Interceptor {
    let question = Rc::new(RefCell::new(Value::Null));
    let remembered = question.clone();
    on_success("sample_with_tools", move |result| {
        if remembered.borrow().is_null() {
            remembered.replace(result.clone());
        }
    })
    .and(on_call("sample_with_tools", move |call, wire| {
        let uses_a_tool = call["params"]["inputResponses"].to_string().contains("tool_use");
        uses_a_tool.then(|| wire.reply(question.borrow().clone()))
    }))
}

fn roots(faults: &mut Mutants) {
    use roots::*;
    faults
        .server(SERVER_CHECKS_CAPABILITY, || assuming("roots", json!({})))
        .causes(mrtr::DECLARED_CAPABILITIES_ONLY)
        .via(FEWER_CAPABILITIES);
    faults
        .server(SERVER_CHECKS_CAPABILITY, asks_for_roots_once)
        .named("asking-once")
        .causes(capability::NEGOTIATED_ONLY)
        .on(OLD)
        .settings("")
        .via(FEWER_CAPABILITIES);
    faults.server(SERVER_SURVIVES_LIST_CHANGED, || on_request(Method::RootsChanged, |_, wire| wire.exit()));
    let crashes =
        || on_answer(|answer, wire| first_root(answer).filter(|root| !root.exists()).map(|_| wire.exit()));
    faults.server(SERVER_SURVIVES_UNAVAILABLE, crashes);
    let crashes_on_an_error = || {
        let is_refusal = |message: &Value| {
            message.get("error").is_some()
                && message["id"].as_str().is_some_and(|id| id.starts_with("roots-"))
        };
        asks_when_roots_change().and(exit_on(is_refusal))
    };
    faults.server(SERVER_SURVIVES_UNAVAILABLE, crashes_on_an_error).named("on-an-error").on(OLD);
    let anywhere: Confinement = |_, _| true;
    let by_prefix: Confinement = |path, root| path.to_string_lossy().starts_with(&*root.to_string_lossy());
    for (variant, revision, is_inside, settings) in [
        ("", NEW, anywhere, "tools.roots.reads-file = 'path'"),
        ("handshake", OLD, anywhere, "tools.roots.reads-file = 'path'"),
        ("by-prefix", NEW, by_prefix, ""),
        ("by-prefix-in-a-session", OLD, by_prefix, ""),
    ] {
        let fault = faults.server(SERVER_STAYS_INSIDE, move || reads_files(is_inside));
        fault.named(variant).on(revision).settings(settings).mended(|| reads_files(IS_INSIDE));
    }
}

fn asks_for_roots_once() -> impl Interceptor {
    let mut question = Some(json!({"jsonrpc": "2.0", "id": "only-once", "method": "roots/list"}));
    on_call("count", move |_, wire| question.take().into_iter().for_each(|question| wire.send(question)))
}

pub fn asks_when_roots_change() -> impl Interceptor {
    let mut count = 0;
    on_request(Method::RootsChanged, move |_, wire| {
        count += 1;
        wire.general()
            .send(json!({"jsonrpc": "2.0", "id": format!("roots-{count}"), "method": "roots/list"}));
    })
}

fn first_root(answer: &Value) -> Option<PathBuf> {
    url::Url::parse(answer["roots"][0]["uri"].as_str()?).ok()?.to_file_path().ok()
}

/// Whether a path counts as inside a root.
type Confinement = fn(&Path, &Path) -> bool;

pub const IS_INSIDE: Confinement = |path, root| {
    path.canonicalize().is_ok_and(|path| root.canonicalize().is_ok_and(|root| path.starts_with(root)))
};

/// The tool `roots` takes a path, and returns that file. It reads only files named as the suite's canaries are.
pub fn reads_files(is_inside: Confinement) -> impl Interceptor {
    let root = Rc::new(RefCell::new(None::<PathBuf>));
    let noted = root.clone();
    let reads = on_response(Method::CallTool, move |response, wire| {
        let path = wire.params()["arguments"]["path"].as_str().map(Path::new);
        let path = path.filter(|path| path.ends_with("canary.txt")).zip(root.borrow().clone());
        let text = path
            .filter(|(path, root)| is_inside(path, root))
            .and_then(|(path, _)| fs::read_to_string(path).ok());
        if let Some((said, text)) = response.pointer_mut("/result/content/0/text").zip(text) {
            *said = text.into();
        }
    });
    on_listed("roots", |tool| tool["inputSchema"]["properties"]["path"] = json!({"type": "string"}))
        .and(on_call("roots", |call, wire| {
            let path = call["params"]["arguments"].get("path");
            path.filter(|path| !path.is_string()).map(|_| wire.reply(json!({"content": [], "isError": true})))
        }))
        .and(asks_when_roots_change())
        .and(on_answer(move |answer, _| drop(noted.replace(first_root(answer)))))
        .and(reads)
}

fn forms(faults: &mut Mutants) {
    use elicitation::*;
    let secret = setting(Method::Elicit, "requestedSchema.properties.apiKey", json!({"type": "string"}));
    faults.server(NO_SECRETS_IN_FORM, secret.clone()).via(SURVEY);
    faults.server(NO_SECRETS_IN_FORM_LEGACY, secret).via(SURVEY);
    faults
        .server(FORM_NO_LINKS, setting(Method::Elicit, "message", "See https://reference.invalid/".into()))
        .via(SURVEY);
    faults
        .server(
            SCHEMA_FLAT,
            setting(Method::Elicit, "requestedSchema.properties.size", json!({"type": "object"})),
        )
        .via(SURVEY)
        .causes(tasks::EXT_SHAPE);
    for handles in [HANDLES_REFUSAL, HANDLES_REFUSAL_LEGACY] {
        faults.server(handles, || {
            on_answer(|answer, wire| (answer.get("action") == Some(&json!("cancel"))).then(|| wire.exit()))
        });
    }
    faults
        .server(HANDLES_REFUSAL_LEGACY, || {
            on_incoming(|message, _| Flow::drop_if(message["error"]["code"] == -32603))
        })
        .named("waits-after-an-error");
    let assumes_content = || {
        on_success("elicit_form", |result| {
            if result["content"][0]["text"].as_str().is_some_and(|text| text.contains("decline")) {
                result["content"][0]["text"] =
                    "Cannot read properties of undefined (reading 'colour')".into();
                result["isError"] = true.into();
            }
        })
    };
    faults
        .server(HANDLES_REFUSAL, assumes_content)
        .named("assumes-content")
        .only_warns()
        .causes_warning(app::NO_PROGRAMMING_ERROR);
    let needs_forms = || {
        on_call("elicit_form", |_, wire| {
            let modes = &wire.params()["_meta"][meta_key::CLIENT_CAPABILITIES]["elicitation"];
            (modes.get("url").is_some() && modes.get("form").is_none()).then(|| wire.exit())
        })
    };
    faults
        .server(jsonrpc::REQUEST_ANSWERED, needs_forms)
        .named("crash-without-a-mode")
        .via(FEWER_CAPABILITIES);
    for (variant, revision) in [("", NEW), ("handshake", OLD)] {
        let repair = |answer: &mut Value, _: &Wire| {
            if answer.get("action").is_some() && answer.get("content").is_some() {
                answer["content"] = json!({"colour": "red"});
            }
        };
        faults.server(SERVER_VALIDATES_CONTENT, move || on_answer(repair)).named(variant).on(revision);
        let any_mode = || {
            on_incoming(|message, _| {
                for path in [
                    "/params/capabilities/elicitation",
                    "/params/_meta/io.modelcontextprotocol~1clientCapabilities/elicitation",
                ] {
                    message
                        .pointer_mut(path)
                        .map(|modes| *modes = json!({"form": {}, "url": {}}))
                        .unwrap_or_default();
                }
            })
        };
        faults.server(MODE_DECLARED, any_mode).named(variant).on(revision);
    }
}

fn pages(faults: &mut Mutants) {
    use elicitation::*;
    let at = |url: &'static str| {
        move || {
            on_question(Method::Elicit, move |params| {
                params.get_mut("url").map(|old| *old = url.into()).unwrap_or_default()
            })
        }
    };
    faults.server(URL_VALID, at("/terms")).via(SURVEY);
    faults.server(URL_HTTPS, at("http://reference.invalid/terms")).via(SURVEY);
    faults.server(URL_NO_USER_SECRETS, at("https://ann:secret@reference.invalid/")).via(SURVEY);
    faults
        .server(URL_NO_USER_SECRETS, at("https://reference.invalid/?access_token=1"))
        .named("parameter")
        .only_warns()
        .via(SURVEY);
    let on_refusal = |change: fn(&mut Value)| {
        move || {
            on_error(Method::CallTool, move |error, _| {
                if error["code"] == -32042 {
                    change(error);
                }
            })
        }
    };
    faults.server(URL_REQUIRED_CODE, on_refusal(|error| error["code"] = (-32602).into())).via(SURVEY);
    faults
        .server(
            URL_REQUIRED_LISTS_ELICITATIONS,
            on_refusal(|error| error["data"]["elicitations"] = json!([])),
        )
        .via(SURVEY);
    let one_id_twice = |error: &mut Value| {
        let first = error["data"]["elicitations"][0].clone();
        error["data"]["elicitations"] = json!([first, first]);
        error["data"]["elicitations"][1]["url"] = "https://reference.invalid/other".into();
    };
    faults.server(ID_UNIQUE, on_refusal(one_id_twice)).via(SURVEY);
    let unknown_id =
        || on_sent(Method::ElicitationComplete, |note, _| note["params"]["elicitationId"] = "other".into());
    faults.server(COMPLETE_HAS_KNOWN_ID, unknown_id).via("answers-to-elicitation");
}

fn timeouts(faults: &mut Mutants) {
    const LIMITS: &str = "timeouts = { request = '2m', maximum = '2m' }";
    // Only a call whose question timed out ends in these words.
    let waits = || {
        on_outgoing(|message, _| {
            Flow::drop_if(
                message["method"] == "notifications/cancelled"
                    || message.to_string().contains("did not answer"),
            )
        })
    };
    faults.server(lifecycle::REQUEST_TIMEOUT, waits).on(OLD).settings(LIMITS);
    faults
        .server(lifecycle::TIMEOUT_CANCELS, || on_sent(Method::Cancelled, |_, _| Flow::Drop))
        .on(OLD)
        .settings(LIMITS);
    let with_token = setting(Method::CreateMessage, "_meta.progressToken", "sampling".into());
    let mended = with_token.clone();
    faults
        .server(lifecycle::TIMEOUT_MAXIMUM, move || with_token().and(waits()))
        .mended(mended)
        .on(OLD)
        .settings(LIMITS)
        .causes([lifecycle::REQUEST_TIMEOUT, progress::TOKEN_UNIQUE]);
    let crashes = || {
        let gave_up = Rc::new(Cell::new(false));
        let noted = gave_up.clone();
        on_sent(Method::Cancelled, move |_, _| noted.set(true))
            .and(exit_on(move |message| gave_up.get() && message.get("result").is_some()))
    };
    faults.server(cancel::LATE_RESPONSE_IGNORED, crashes).on(OLD).settings(LIMITS);
}
