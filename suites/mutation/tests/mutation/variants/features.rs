//! Choices in tools, resources, prompts and lists.

use crate::faults::lists::on_first_page;
use crate::faults::pagination::prompt;
use crate::faults::prelude::*;
use crate::faults::prompts::on_block;
use crate::faults::resources::{contents, on_not_found};
use crate::faults::tools::{DRAFT_7, on_call, on_listed, on_success, returning};

pub fn register(variants: &mut Mutants) {
    inputs(variants);
    outputs(variants);
    content(variants);
    lists(variants);
    pages(variants);
    reads(variants);
}

/// Lets `change` see the arguments of each call of `tool` before they are validated.
fn repairing(tool: &'static str, change: fn(&mut serde_json::Map<String, Value>)) -> impl Interceptor {
    on_call(tool, move |call, _| {
        call.pointer_mut("/params/arguments").and_then(Value::as_object_mut).into_iter().for_each(change);
    })
}

fn inputs(variants: &mut Mutants) {
    use tools::*;
    // An optional argument that makes no sense gives way to its default.
    variants
        .server(VALIDATE_INPUTS, || repairing("count", |given| given.retain(|_, steps| steps.is_u64())))
        .named("optional-falls-back");
    // A value of another type is coerced.
    let to_text = |given: &mut serde_json::Map<String, Value>| {
        given
            .values_mut()
            .filter(|value| !value.is_string())
            .for_each(|value| *value = value.to_string().into());
    };
    variants.server(VALIDATE_INPUTS, move || repairing("echo", to_text)).named("coerces");
    // A number out of range is clamped.
    let clamp = |given: &mut serde_json::Map<String, Value>| {
        if let Some(shard) = given.get("shard").and_then(Value::as_i64) {
            given["shard"] = shard.clamp(0, 999).into();
        }
    };
    variants.server(VALIDATE_INPUTS, move || repairing("route", clamp)).named("clamps");
    // Extra arguments are dropped, although the schema forbids them.
    variants
        .server(VALIDATE_INPUTS, || {
            on_listed("echo", |tool| tool["inputSchema"]["additionalProperties"] = false.into())
        })
        .named("ignores-extra");
    // Up to 2025-06-18, invalid arguments may be a protocol error.
    variants
        .server(VALIDATE_INPUTS, || {
            on_response(Method::CallTool, |response, wire| {
                let text = response["result"]["content"][0]["text"].as_str().map(String::from)?;
                text.starts_with("Invalid arguments").then(|| wire.reply_error(code::INVALID_PARAMS, &text))
            })
        })
        .on(Revision::V2025_06_18)
        .named("protocol-error");
    // Every tool fails in the same way whatever it is given, as when the server lacks a key.
    variants
        .server(VALIDATE_INPUTS, || {
            on_result(Method::CallTool, |result| {
                if result.get("content").is_some() {
                    result["content"] = json!([{"type": "text", "text": "The vault is locked."}]);
                    result["isError"] = true.into();
                }
            })
        })
        .config(Config::offering(Features { tools: true, ..Features::NONE }))
        .settings("")
        .named("always-locked")
        .skips();
    // Unknown keywords, boolean schemas and references into `$defs` are all JSON Schema.
    variants
        .server(INPUT_SCHEMA_VALID, || {
            on_listed("echo", |tool| {
                let text =
                    json!({"$ref": "#/$defs/text", "x-order": 1, "nullable": false, "format": "prose"});
                tool["inputSchema"]["properties"] = json!({"text": text, "anything": true});
                tool["inputSchema"]["$defs"] = json!({"text": {"type": "string"}});
            })
        })
        .named("unknown-keywords");
    // A pattern only should be ECMA-262.
    variants
        .server(INPUT_SCHEMA_VALID, || {
            on_listed("echo", |tool| {
                tool["inputSchema"]["properties"]["tag"] = json!({"pattern": r"\A[[:word:]]++\Z"})
            })
        })
        .named("foreign-pattern");
    // Before 2025-11-25 no dialect is named, so a tuple may be spelt as in draft-07.
    variants
        .server(INPUT_SCHEMA_VALID_LEGACY, || {
            on_listed("pair", |tool| {
                let pair = &mut tool["inputSchema"]["properties"]["pair"];
                *pair = json!({"type": "array", "items": pair["prefixItems"]});
            })
        })
        .named("undeclared-draft-7");
}

fn outputs(variants: &mut Mutants) {
    use tools::*;
    for (choice, schema, value) in [
        // In ECMA-262 only ASCII makes a word.
        ("word-boundary", json!({"pattern": r"\btea\b"}), json!("éteaé")),
        ("look-around", json!({"pattern": r"^(?!\.)[^]+(?<=\d)$"}), json!("a\n1")),
        // `format` only annotates.
        ("format", json!({"type": "string", "format": "date-time"}), json!("yesterday")),
        // Numbers and strings are judged by their value, however a parser holds them.
        ("integer-with-a-point", json!({"type": "integer"}), json!(2.0)),
        ("decimal-step", json!({"multipleOf": 0.01}), json!(19.99)),
        ("length-in-characters", json!({"maxLength": 1}), json!("😀")),
    ] {
        variants.server(OUTPUT_CONFORMS, move || returning(schema.clone(), value.clone())).named(choice);
    }
    // A validator of draft-07 need not assert the content of a string.
    variants
        .server(OUTPUT_CONFORMS, || {
            let encoded = json!({"contentEncoding": "base64", "contentMediaType": "application/json"});
            on_listed("add", |tool| tool["outputSchema"]["$schema"] = DRAFT_7.into())
                .and(returning(encoded, json!("eyJhIjoxfQ")))
        })
        .on(Revision::V2025_06_18)
        .named("content-encoding");
    // JSON allows half a surrogate pair, and numbers of any size. We read neither exactly.
    for (choice, schema, written) in [
        ("lone-surrogate", json!({"maxLength": 1}), r#""\ud83d""#),
        ("huge-integer", json!({"multipleOf": 3}), "300000000000000000000000000003"),
    ] {
        variants
            .server(OUTPUT_CONFORMS, move || {
                returning(schema.clone(), json!("@")).and(on_outgoing_frame(move |frame, _| {
                    let in_text = written.replace('\\', r"\\").replace('"', r#"\""#);
                    let text = String::from_utf8_lossy(frame).replace(r#"\"@\""#, &in_text);
                    *frame = text.replace(r#""@""#, written).into();
                }))
            })
            .named(choice)
            .skips();
    }
    // From 2026-07-28, structured content may be any value.
    variants
        .server(OUTPUT_CONFORMS, || {
            on_listed("add", |tool| tool["outputSchema"] = json!({"type": "null"})).and(on_success(
                "add",
                |result| {
                    (result["structuredContent"], result["content"][0]["text"]) =
                        (Value::Null, "null".into());
                },
            ))
        })
        .named("null");
    // The JSON may be laid out in any way, in any of the text blocks.
    variants
        .server(STRUCTURED_TEXT_FALLBACK, || {
            on_success("add", |result| {
                let json = format!("{:#}", result["structuredContent"]);
                result["content"] =
                    json!([{"type": "text", "text": "The sum:"}, {"type": "text", "text": json}]);
            })
        })
        .named("after-a-summary");
}

fn content(variants: &mut Mutants) {
    // Base64 may be wrapped in lines, as MIME has it.
    variants
        .server(tools::CONTENT_BASE64, || {
            on_success("media", |result| {
                if let Value::String(data) = &mut result["content"][1]["data"] {
                    data.insert_str(76, "\r\n");
                }
            })
        })
        .named("wrapped");
    // A MIME type may have parameters, with white space before them.
    variants
        .server(prompts::EMBEDDED_RESOURCE_FIELDS, || {
            on_block("resource", |block| block["resource"]["mimeType"] = "text/html ; profile=\"a b\"".into())
        })
        .named("type-with-parameters");
    // A result may have no content, and may say that it is no error.
    variants
        .server(tools::SHAPE, || {
            on_success("log", |result| (result["content"], result["isError"]) = (json!([]), false.into()))
        })
        .named("no-content");
    // `total` and `hasMore` are optional.
    variants
        .server(completion::MAX_VALUES, || {
            on_result(Method::Complete, |result| {
                result["completion"] = json!({"values": result["completion"]["values"]})
            })
        })
        .named("values-alone");
    // A server may have nothing to suggest.
    variants
        .server(completion::VALIDATE_INPUTS, || {
            on_result(Method::Complete, |result| result["completion"] = json!({"values": []}))
        })
        .named("no-suggestions");
}

fn lists(variants: &mut Mutants) {
    // A declared list may be empty.
    variants
        .server(prompts::LISTED_GETTABLE, || {
            on_result(Method::ListPrompts, |page| {
                page["prompts"] = json!([]);
                remove(page, "nextCursor");
            })
        })
        .named("none-listed")
        .skips();
    // A server need not offer prompts at all.
    variants
        .server(prompts::CAPABILITY_DECLARED, || ())
        .config(Config::offering(Features { prompts: false, ..Features::ALL }))
        .named("none-offered")
        .skips();
    // It need not have templates.
    variants
        .server(resources::TEMPLATE_SYNTAX, || {
            on_result(Method::ListResourceTemplates, |page| {
                page["resourceTemplates"] = json!([]);
                remove(page, "nextCursor");
            })
        })
        .named("no-templates")
        .skips();
    // A description may change, as the set does not.
    variants
        .server(tools::LIST_STATELESS, || {
            let mut requests = 0;
            on_first_page(Method::ListTools, "tools", move |tools| {
                requests += 1;
                tools[0]["description"] = format!("Returns its text. Listed {requests} times.").into();
            })
        })
        .named("description-changes");
    // Only tools have to keep their order.
    variants
        .server(prompts::LIST_STATELESS, || {
            let mut turn = 0;
            on_first_page(Method::ListPrompts, "prompts", move |prompts| {
                turn += 1;
                prompts.rotate_left(turn % 3);
            })
        })
        .named("any-order");
}

fn pages(variants: &mut Mutants) {
    let advances = pagination::CURSOR_ADVANCES;
    // The server chooses the size of a page.
    variants.server(advances, || ()).config(Config { page_size: 1, ..Config::default() }).named("one-a-page");
    variants
        .server(advances, || ())
        .config(Config { page_size: 1000, ..Config::default() })
        .named("one-page")
        .skips();
    // A page may be empty, and a cursor may be any string, even an empty one.
    variants
        .server(advances, || {
            on_request(Method::ListPrompts, |request, wire| match &request["params"]["cursor"] {
                Value::Null => wire.reply(json!({"prompts": [], "nextCursor": ""})),
                cursor if cursor == "" => {
                    wire.reply(json!({"prompts": [prompt("plain")], "nextCursor": "é /"}))
                }
                cursor if cursor == "é /" => wire.reply(json!({"prompts": []})),
                _ => Flow::Pass,
            })
        })
        .named("empty-pages");
    // One place in a list may get another cursor each time.
    variants
        .server(pagination::STABLE_CURSORS, || {
            let mut issued = 0;
            let salted = on_result(Method::ListPrompts, move |page| {
                if let Some(Value::String(cursor)) = page.get_mut("nextCursor") {
                    issued += 1;
                    *cursor += &format!(".{issued}");
                }
            });
            salted.and(on_request(Method::ListPrompts, |request, _| {
                if let Some(Value::String(cursor)) = request.pointer_mut("/params/cursor") {
                    cursor.truncate(cursor.find('.').unwrap_or(cursor.len()));
                }
            }))
        })
        .named("salted");
    // Pages may differ in how long they stay fresh.
    variants
        .server(caching::SCOPE_SAME_ACROSS_PAGES, || {
            on_result(Method::ListPrompts, |page| {
                page["cacheScope"] = "private".into();
                page["ttlMs"] = if page.get("nextCursor").is_some() { 86_400_000 } else { 0 }.into();
            })
        })
        .named("ttl-for-each-page");
}

fn reads(variants: &mut Mutants) {
    // A read may return several contents, under other URIs than the one asked for.
    variants
        .server(resources::URI_SYNTAX, || {
            on_result(Method::ReadResource, |result| {
                let parts =
                    ["urn:part:1", "git+ssh://[::1]/a%20b#c"].map(|uri| json!({"uri": uri, "text": ""}));
                result["contents"]
                    .as_array_mut()
                    .into_iter()
                    .for_each(|contents| contents.extend(parts.clone()));
            })
        })
        .named("several-contents");
    // A resource that exists may have no contents.
    variants
        .server(resources::NOT_FOUND_NOT_EMPTY, || {
            on_request(Method::ReadResource, |_, wire| {
                (wire.params()["uri"] == "file:///project/main.txt")
                    .then(|| wire.reply(json!({"contents": []})))
            })
        })
        .named("empty-resource");
    // What a template matches exists, even if it only says that there is no such file.
    for (choice, text) in [("not-found-as-text", "Not found"), ("in-another-language", "Nicht gefunden")] {
        variants
            .server(resources::NO_PATH_TRAVERSAL, move || {
                on_not_found(move |_, wire| {
                    let uri =
                        wire.params()["uri"].as_str().filter(|uri| uri.starts_with("file:///project/"))?;
                    Some(wire.reply(contents(&format!("{text}: {uri}"))))
                })
            })
            .named(choice);
    }
    // A template may use every operator of RFC 6570.
    variants
        .server(resources::TEMPLATE_SYNTAX, || {
            on_first_page(Method::ListResourceTemplates, "resourceTemplates", |templates| {
                templates.push(
                    json!({"name": "search", "uriTemplate": "search://{+a}{/b*}{.c}{;d}{?e,f:3}{&g}{#h}"}),
                );
            })
        })
        .named("operators");
}
