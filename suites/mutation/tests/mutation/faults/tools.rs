use std::sync::atomic::{AtomicUsize, Ordering};

use super::lists::on_first_page;
use super::prelude::*;

/// The survey calls every tool once, and this scenario needs nothing more.
pub const SURVEY: &str = "failing-tools";

pub fn register(faults: &mut Mutants) {
    listing(faults);
    headers(faults);
    calls(faults);
    arguments(faults);
    results(faults);
}

/// Changes how the tool `name` is listed.
pub fn on_listed(name: &'static str, change: impl Fn(&mut Value) + 'static) -> impl Interceptor {
    on_result(Method::ListTools, move |page| {
        page["tools"]
            .as_array_mut()
            .into_iter()
            .flatten()
            .filter(|tool| tool["name"] == name)
            .for_each(&change);
    })
}

pub fn on_call<R: Into<Flow>>(
    name: &'static str,
    mut hook: impl FnMut(&mut Value, &Wire) -> R + 'static,
) -> impl Interceptor {
    on_request(Method::CallTool, move |call, wire| {
        (call["params"]["name"] == name).then(|| hook(call, wire).into())
    })
}

/// Sees each result of the tool `name` that has no `isError`.
pub fn on_success(name: &'static str, change: impl Fn(&mut Value) + 'static) -> impl Interceptor {
    on_response(Method::CallTool, move |response, wire| {
        let is_wanted = |result: &&mut Value| wire.params()["name"] == name && result["isError"] != true;
        response.get_mut("result").filter(is_wanted).map(&change);
    })
}

/// Answers in its own way wherever the server would report a tool error that says `text`.
fn on_tool_error(text: &'static str, instead: impl Fn(&Wire) -> Flow + 'static) -> impl Interceptor {
    on_response(Method::CallTool, move |response, wire| {
        let result = response.get("result").filter(|result| result["isError"] == true)?;
        result["content"].to_string().contains(text).then(|| instead(wire))
    })
}

pub fn succeed(wire: &Wire) -> Flow {
    say(wire, "Done.")
}

pub fn say(wire: &Wire, text: &str) -> Flow {
    wire.reply(json!({"content": [{"type": "text", "text": text}]}))
}

/// Answers in its own way when `echo` is called without its text.
fn on_echo_of_nothing(instead: fn(&Wire) -> Flow) -> impl Interceptor {
    on_call("echo", move |_, wire| {
        wire.params()["arguments"]
            .as_object()
            .filter(|given| !given.contains_key("text"))
            .map(|_| instead(wire))
    })
}

/// Makes `add` list `schema` for its one member of output, and return `value` for it.
pub fn returning(schema: Value, value: Value) -> impl Interceptor {
    let structured = json!({"sum": value});
    on_listed("add", move |tool| tool["outputSchema"]["properties"]["sum"] = schema.clone()).and(on_success(
        "add",
        move |result| {
            result["content"][0]["text"] = structured.to_string().into();
            result["structuredContent"] = structured.clone();
        },
    ))
}

fn listing(faults: &mut Mutants) {
    use tools::*;
    const VIA: &str = "names-across-pages";
    let renamed = |name: String| {
        move || {
            let name = name.clone();
            on_listed("route", move |tool| tool["name"] = name.clone().into())
        }
    };
    faults.server(NAME_LENGTH, renamed("n".repeat(129))).via(VIA).causes_warning(app::TOOL_WORKS);
    faults.server(NAME_CHARSET, renamed("find route".into())).via(VIA).causes_warning(app::TOOL_WORKS);
    for unique in [NAME_UNIQUE, NAME_UNIQUE_LEGACY] {
        faults.server(unique, || {
            on_listed("add", |tool| {
                *tool = json!({"name": "echo", "description": "Again.", "inputSchema": {"type": "object"}})
            })
        });
        faults
            .server(unique, || {
                on_listed("toggle_prompt", |tool| tool["name"] = "toggle_tool".into())
                    .and(on_listed("media", |tool| tool["name"] = "increment".into()))
            })
            .named("across-pages");
    }
    let mistyped = |tool: &'static str, member: &'static str| {
        move || on_listed(tool, move |tool| tool[member]["properties"]["x"] = json!({"type": "int"}))
    };
    for valid in [INPUT_SCHEMA_VALID, INPUT_SCHEMA_VALID_LEGACY] {
        faults.server(valid, mistyped("echo", "inputSchema")).via(VIA);
    }
    for valid in [OUTPUT_SCHEMA_VALID, OUTPUT_SCHEMA_VALID_LEGACY] {
        faults.server(valid, mistyped("add", "outputSchema")).via(VIA);
    }
    let with_property = |schema: Value| {
        move || {
            let schema = schema.clone();
            on_listed("echo", move |tool| tool["inputSchema"]["properties"]["x"] = schema.clone())
        }
    };
    faults
        .server(INPUT_SCHEMA_VALID, with_property(json!({"items": [{}]})))
        .named("undeclared-draft-7")
        .via(VIA);
    faults
        .server(INPUT_SCHEMA_VALID, with_property(json!({"$ref": "#/$defs/lost"})))
        .named("dangling-ref")
        .only_warns()
        .via(VIA);
    faults
        .server(meta::SCHEMA_PREFER_2020_12, || {
            on_listed("echo", |tool| tool["inputSchema"]["$schema"] = DRAFT_7.into())
        })
        .via(VIA);
    faults
        .server(LIST_ORDER, || {
            let mut turn = 0;
            on_result(Method::ListTools, move |page| {
                turn += 1;
                if let Some(tools) = page["tools"].as_array_mut().filter(|_| turn % 7 < 3) {
                    tools.reverse();
                }
            })
        })
        .causes(pagination::STABLE_CURSORS);
    let processes = AtomicUsize::new(0);
    faults
        .server(LIST_ORDER, move || {
            let seed = processes.fetch_add(1, Ordering::Relaxed);
            on_first_page(Method::ListTools, "tools", move |tools| {
                let by = seed % tools.len();
                tools.rotate_left(by);
            })
        })
        // On one page, so that no two of a run's processes have the same order.
        .config(Config { page_size: 100, ..Config::default() })
        .named("for-each-process")
        .via("tools-are-listed")
        .via("lists-on-two-connections");
}

pub const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

fn headers(faults: &mut Mutants) {
    use tools::*;
    let marked = |name| json!({"type": "string", "x-mcp-header": name});
    for (breaks, variant, property, schema) in [
        (HEADER_NAME_TOKEN, "", "x", marked("Two words")),
        (HEADER_NAME_TOKEN, "empty", "x", marked("")),
        (HEADER_NAME_UNIQUE, "", "x", marked("REGION")),
        (HEADER_PRIMITIVE_TYPE, "", "x", json!({"type": "number", "x-mcp-header": "X"})),
        (HEADER_REACHABLE, "", "x", json!({"type": "array", "items": marked("X")})),
        (HEADER_REACHABLE, "any-of", "x", json!({"anyOf": [{"properties": {"y": marked("Y")}}]})),
        (HEADER_NOT_SENSITIVE, "", "apiKey", marked("Key")),
    ] {
        let fault = move || {
            let schema = schema.clone();
            on_listed("route", move |tool| tool["inputSchema"]["properties"][property] = schema.clone())
        };
        faults.server(breaks, fault).named(variant).via("names-across-pages");
    }
}

fn calls(faults: &mut Mutants) {
    use tools::*;
    let on_unknown = |instead: fn(&Wire) -> Flow| {
        move || {
            on_error(Method::CallTool, move |error, wire| {
                (error["message"] == "Unknown tool").then(|| instead(wire))
            })
        }
    };
    faults.server(UNKNOWN_TOOL_ERROR, on_unknown(succeed));
    faults.server(UNKNOWN_TOOL_ERROR, on_unknown(|wire| say(wire, "Unknown tool"))).named("prose");
    let is_nameless = |call: &Value| !call["params"]["name"].is_string();
    faults
        .server(MALFORMED_CALL_ERROR, move || {
            on_request(Method::CallTool, move |call, wire| is_nameless(call).then(|| succeed(wire)))
        })
        .causes(jsonrpc::INVALID_PARAMS);
    faults
        .server(MALFORMED_CALL_ERROR, move || {
            on_request(Method::CallTool, move |call, _| Flow::drop_if(is_nameless(call)))
        })
        .named("ignored")
        .causes(jsonrpc::INVALID_PARAMS);
    faults.server(NAME_CASE_SENSITIVE, || {
        on_request(Method::CallTool, |call, _| {
            if let Some(Value::String(name)) = call.pointer_mut("/params/name") {
                name.make_ascii_lowercase();
            }
        })
    });
    faults
        .server(EXECUTION_ERROR_IN_RESULT, || on_echo_of_nothing(|wire| say(wire, "Please provide a text.")))
        .named("refusal-in-prose");
    faults
        .server(EXECUTION_ERROR_IN_RESULT, || {
            on_call("media", |_, wire| say(wire, "Error: the disk is full"))
        })
        .named("error-in-prose");
    faults.server(EXECUTION_ERROR_IN_RESULT, || {
        on_tool_error("always fails", |wire| wire.reply_error(-32603, "Boom"))
    });
    faults.server(EXECUTION_ERROR_IN_RESULT, || on_tool_error("always fails", succeed)).named("unflagged");
    faults
        .server(EXECUTION_ERROR_IN_RESULT, || on_call("media", |_, wire| wire.reply_error(-32603, "Boom")))
        .named("unhinted");
    faults
        .server(lifecycle::EXPLICIT_STATE_HANDLE, || {
            let mut is_set = false;
            on_request(Method::CallTool, move |call, wire| {
                is_set |= call["params"]["name"] == "echo";
                (is_set && call["params"]["name"] == "media").then(|| succeed(wire))
            })
        })
        .settings("[tools]\necho.hints = ['sets-state']\nmedia.hints = ['reads-state']");
    faults.server(robustness::ANSWERS_BEFORE_EXIT, || on_end_of_input(Wire::exit));
}

fn arguments(faults: &mut Mutants) {
    faults
        .server(tools::VALIDATE_INPUTS, || on_echo_of_nothing(|wire| say(wire, "undefined")))
        .named("missing");
    faults.server(tools::VALIDATE_INPUTS, || on_echo_of_nothing(succeed)).named("unexplained").only_warns();
    let trips = |wire: &Wire| {
        let text = "Cannot read properties of undefined (reading 'trim')";
        wire.reply(json!({"content": [{"type": "text", "text": text}], "isError": true}))
    };
    faults.server(tools::VALIDATE_INPUTS, move || on_echo_of_nothing(trips)).named("trips").only_warns();
    let multiplies = |_: &mut Value, wire: &Wire| {
        let given = wire.params()["arguments"].as_object().filter(|given| given.contains_key("region"))?;
        let port = given.get("shard").map_or(Some(0.0), Value::as_f64).unwrap_or(f64::NAN) * 10.0;
        Some(say(wire, &format!("Routed to port {port}.")))
    };
    faults.server(tools::VALIDATE_INPUTS, move || on_call("route", multiplies)).named("not-a-number");
    let zero_for_text = |call: &mut Value, _: &Wire| {
        call.pointer_mut("/params/arguments/a")
            .filter(|a| a.is_string())
            .map(|a| *a = 0.into())
            .unwrap_or_default()
    };
    faults
        .server(tools::VALIDATE_INPUTS, move || on_call("add", zero_for_text))
        .named("zero-for-text")
        .only_warns();
    faults.server(tools::VALIDATE_INPUTS, || on_tool_error("required", Wire::exit)).named("crash");
    faults.server(tools::INPUT_ERROR_IN_RESULT, || {
        on_tool_error("maximum", |wire| wire.reply_error(-32602, "Too large"))
    });
    let is_empty = |call: &Value| call["params"]["arguments"]["text"] == "";
    faults.server(robustness::BOUNDARY_ARGUMENTS, move || exit_on(is_empty)).named("crash");
    faults
        .server(robustness::BOUNDARY_ARGUMENTS, move || {
            on_call("echo", move |call, _| Flow::drop_if(is_empty(call)))
        })
        .named("ignored");
    let refused =
        || on_call("pair", |_, wire| wire.reply_error(-32602, "The arguments do not fit the schema"));
    faults.server(meta::SCHEMA_DEFAULT_DIALECT, refused).only_warns();
    let as_draft_7 = |tool: &mut Value| {
        let pair = &mut tool["inputSchema"]["properties"]["pair"];
        *pair = json!({"type": "array", "items": pair["prefixItems"]});
        tool["inputSchema"]["$schema"] = DRAFT_7.into();
    };
    faults
        .server(meta::SCHEMA_DECLARED_DIALECT, move || on_listed("pair", as_draft_7).and(refused()))
        .mended(move || on_listed("pair", as_draft_7))
        .causes(meta::SCHEMA_PREFER_2020_12)
        .only_warns();
}

fn results(faults: &mut Mutants) {
    use tools::*;
    let with_block = |block: Value| {
        move || {
            let block = block.clone();
            on_success("media", move |result| result["content"][0] = block.clone())
        }
    };
    let image = |data, mime| json!({"type": "image", "data": data, "mimeType": mime});
    for (breaks, variant, block) in [
        (CONTENT_BASE64, "", image("data:image/png;base64,aGk=", "image/png")),
        (CONTENT_BASE64, "blob", json!({"type": "resource", "resource": {"uri": "a:b", "blob": "b'aGk='"}})),
        (CONTENT_MIME_TYPE, "", image("aGk=", "png")),
        (CONTENT_MIME_TYPE, "other-format", image("/9j/4AAQ", "image/png")),
        (CONTENT_URI, "", json!({"type": "resource_link", "uri": "notes/1", "name": "one"})),
    ] {
        faults.server(breaks, with_block(block)).named(variant).via(SURVEY);
    }
    let embedded = json!({"type": "resource", "resource": {"uri": "a:b", "text": "Hello."}});
    let no_resources = Config::offering(Features { resources: false, ..Features::ALL });
    faults.server(EMBEDDED_NEEDS_RESOURCES, with_block(embedded)).config(no_resources).via(SURVEY);
    faults
        .server(STRUCTURED_TEXT_FALLBACK, || on_success("add", |result| result["content"] = json!([])))
        .via(SURVEY);
    faults
        .server(STRUCTURED_TEXT_FALLBACK, || {
            on_success("add", |result| result["content"][0]["text"] = "{\"sum\":-7}".into())
        })
        .named("differs")
        .via(SURVEY);

    let with_sum = |result: &mut Value, sum: Value| {
        result["content"][0]["text"] = json!({"sum": sum}).to_string().into();
        result["structuredContent"]["sum"] = sum;
    };
    faults
        .server(OUTPUT_CONFORMS, move || on_success("add", move |result| with_sum(result, "two".into())))
        .via(SURVEY);
    faults
        .server(OUTPUT_CONFORMS, || on_success("add", |result| remove(result, "structuredContent")))
        .named("missing")
        .via(SURVEY);
    faults
        .server(OUTPUT_CONFORMS, || {
            on_success("add", |result| {
                remove(result, "structuredContent");
                result["content"][0]["text"] = "The calculator could not be reached.".into();
            })
        })
        .named("error-in-prose")
        .only_warns()
        .via(SURVEY);
    let foreign = json!({"pattern": "^[[:alpha:]]+$"});
    for (variant, schema, value) in [
        ("digit-beyond-ascii", json!({"pattern": r"^\d+$"}), json!("٣")),
        ("no-boundary-beyond-ascii", json!({"pattern": r"\Btea"}), json!("étea")),
        ("beside-a-foreign-pattern", json!({"items": foreign, "maxItems": 1}), json!(["a", "b"])),
    ] {
        faults
            .server(OUTPUT_CONFORMS, move || returning(schema.clone(), value.clone()))
            .named(variant)
            .via(SURVEY);
    }
    let overflow = move |result: &mut Value| {
        if result["structuredContent"]["sum"].as_f64() > Some(1e9) {
            with_sum(result, Value::Null);
        }
    };
    faults
        .server(OUTPUT_CONFORMS, move || on_success("add", overflow))
        .named("overflow")
        .via("extreme-numbers");
}
