//! The headers that mirror a request's body, from 2026-07-28.

use protocol::http::mirror::{self, Param};
use protocol::json::Document;
use protocol::judge::RequestRule;

use crate::prelude::*;

const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

pub fn register(suite: &mut Suite) {
    use crate::http::*;
    let encoding = [HEADER_VALUE_ENCODED, HEADER_SENTINEL_ESCAPED];
    let standard = [[VERSION_HEADER, METHOD_HEADER, NAME_HEADER].as_slice(), &encoding].concat();
    suite.rule(standard, Reads::Http, RequestRule(standard_headers_match));
    suite
        .client(PARAM_MIRRORED, annotated_parameters)
        .also([PARAM_OMITTED, PARAM_INTEGER_RANGE])
        .also(encoding)
        .shared();
    suite.client(HEADER_VALUE_ENCODED, names_unfit_for_a_header).also(HEADER_SENTINEL_ESCAPED);
    suite.client(PARAM_INVALID_TOOL_DROPPED, invalid_annotations);
    suite.client(PARAM_REFRESH_ON_MISMATCH, annotation_added_later);
}

fn standard_headers_match(exchange: &Exchange, talk: &Conversation, out: &mut Checks) {
    let is_stateless = !talk.negotiated && !exchange.carries(Method::Initialize);
    let Some(request) = exchange.message().filter(|message| is_stateless && message.is_request()) else {
        return;
    };
    let version = request.meta().get(meta_key::PROTOCOL_VERSION).as_str();
    let method = request.json().get("method").as_str();
    for (requirement, name, wanted) in
        [(http::VERSION_HEADER, header::VERSION, version), (http::METHOD_HEADER, header::METHOD, method)]
    {
        if let Some(wanted) = wanted {
            out.check(requirement, exchange.header(name) == Some(wanted), || {
                mismatch(exchange, name, wanted)
            });
        }
    }
    if let Some(name) = mirror::name_of(request.json()) {
        for (requirement, violation) in judge_value(exchange, http::NAME_HEADER, header::NAME, name) {
            out.check(requirement, violation.is_none(), || violation.unwrap_or_default());
        }
    }
}

fn mismatch(exchange: &Exchange, name: &str, wanted: &str) -> Violation {
    let found = exchange.request().headers.get(name).map(|value| String::from_utf8_lossy(value));
    let found = found.map_or(format!("no {name}"), |value| format!("{name}: {}", clip(&value, 80)));
    let message = format!("{} has {found}, where {:?} is due", exchange.describe(), clip(wanted, 80));
    exchange.violation(message).key(format!("{name} of {}", exchange.describe()))
}

/// The verdicts on a header that has to stand for `text`. Wrapping a value that needs none is not forbidden.
fn judge_value(exchange: &Exchange, mirrored: Req, name: &str, text: &str) -> Vec<(Req, Option<Violation>)> {
    let sent = exchange.request().headers.get(name);
    let encoding = match text.starts_with("=?base64?") && text.ends_with("?=") {
        true => Some(http::HEADER_SENTINEL_ESCAPED),
        false => (mirror::encode(text) != text).then_some(http::HEADER_VALUE_ENCODED),
    };
    if sent.and_then(|value| mirror::decode(value)).is_some_and(|decoded| decoded == text) {
        return [mirrored].into_iter().chain(encoding).map(|requirement| (requirement, None)).collect();
    }
    let broken = encoding.filter(|_| sent.is_some()).unwrap_or(mirrored);
    vec![(broken, Some(mismatch(exchange, name, &mirror::encode(text))))]
}

fn annotated(kind: impl Into<Value>, header: &str, only: impl Into<Value>) -> Value {
    json!({"type": kind.into(), "x-mcp-header": header, "const": only.into()})
}

/// Each property is required, so that a driver that follows the schema sends it.
fn taking(name: &str, properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|all| all.keys()).collect();
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "required": required}})
}

fn annotated_tools() -> Vec<Value> {
    let inner = json!({"inner": annotated("string", "Inner", "deep")});
    let plain = json!({
        "region": annotated("string", "Region", "us-west1"),
        "spaced": annotated("string", "Spaced", "two words"),
        "count": annotated("integer", "Count", -7),
        "zero": annotated("integer", "Zero", 0),
        "yes": annotated("boolean", "Yes", true),
        "no": annotated("boolean", "No", false),
        "method": annotated("string", "Method", "not-the-method"),
        "outer": {"type": "object", "properties": inner, "required": ["inner"]},
    });
    let absent = json!({"type": "object", "const": {}, "properties": {"inner": {"type": "string", "x-mcp-header": "Absent"}}});
    let texts = [
        ("wide", "Hello, 世界"),
        ("padded", " padded "),
        ("two_lines", "one\r\ntwo"),
        ("empty", ""),
        ("sentinel", "=?base64?literal?="),
    ];
    let texts = texts.map(|(name, text)| {
        taking(&format!("mirrors_{name}"), json!({"text": annotated("string", "Text", text)}))
    });
    let others = [
        taking("mirrors_plain", plain),
        taking("mirrors_absent", json!({"outer": absent})),
        taking(
            "mirrors_null",
            json!({"nothing": annotated(json!(["string", "null"]), "Nothing", Value::Null)}),
        ),
    ];
    others.into_iter().chain(texts).collect()
}

async fn annotated_parameters(c: &Client) -> Verdict {
    needs_calls(c)?;
    let tools = annotated_tools();
    let record = c.launch(tools.iter().cloned().fold(ScriptedServer::new(), ScriptedServer::listing)).await?;
    first_call(&record, "mirrors_plain")?;
    for tool in &tools {
        let (name, schema) =
            (tool["name"].as_str().unwrap_or_default(), Document::from(&tool["inputSchema"]));
        match record.calls(name).find_map(|call| Some((call, record.exchange_of(call)?))) {
            Some((call, exchange)) => {
                Param::all_in(schema.root()).iter().for_each(|param| judge_param(c, exchange, param, call))
            }
            // An HTTP library refuses a value that is not fit for a header, and then no call arrives.
            None if schema.root().path("properties.text").exists() && record.called(NEXT_STEP) => {
                let text = schema.root().path("properties.text.const");
                let message =
                    format!("the client calls every tool but the one whose mirrored argument is {text}");
                c.record(http::HEADER_VALUE_ENCODED, fail(record.violation(message).key(name).warn_only()));
            }
            None => {}
        }
    }
    skip("the driver sent no such argument")
}

fn judge_param(c: &Client, exchange: &Exchange, param: &Param, call: &Entry) {
    let (arguments, is_sent) =
        (call.params().get("arguments"), exchange.request().headers.has(&param.header));
    let Some(text) = param.text_in(arguments) else {
        let message = format!(
            "{} was sent for an argument that is {}",
            param.header,
            param.value_in(arguments).type_of()
        );
        return c.record(
            http::PARAM_OMITTED,
            ensure(!is_sent, || exchange.violation(message).key(&param.header)),
        );
    };
    if param.value_in(arguments).as_f64().is_some_and(|number| number.abs() > MAX_SAFE_INTEGER) {
        // The range is listed among the constraints on a tool's definition, which the server writes.
        let message = format!("{} mirrors {text}, which is outside the range of safe integers", param.header);
        return c
            .record(http::PARAM_INTEGER_RANGE, ensure(!is_sent, || exchange.violation(message).warn_only()));
    }
    for (requirement, violation) in judge_value(exchange, http::PARAM_MIRRORED, &param.header, &text) {
        c.record(requirement, violation.map_or(Ok(()), fail));
    }
}

/// A rule judges `Mcp-Name`. A client may well drop a tool with such a name.
async fn names_unfit_for_a_header(c: &Client) -> Verdict {
    needs_calls(c)?;
    let names = ["=?base64?bmFtZQ==?=", "grüße", "天気"];
    c.launch(names.iter().fold(ScriptedServer::new().unlawful().brief(), |scripted, name| {
        scripted.listing(json!({"name": name}))
    }))
    .await?;
    skip("the driver used no name or argument that needs encoding")
}

async fn invalid_annotations(c: &Client) -> Verdict {
    needs_calls(c)?;
    let text = |header: &str| json!({"type": "string", "x-mcp-header": header});
    let invalid = [
        ("empty", "is empty", json!({"a": text("")})),
        ("space", "has a space", json!({"a": text("My Region")})),
        ("colon", "has a colon", json!({"a": text("Region:Primary")})),
        ("wide", "is not ASCII", json!({"a": text("Région")})),
        ("control", "has a control character", json!({"a": text("Region\t1")})),
        ("twice", "is used twice", json!({"a": text("Region"), "b": text("Region")})),
        ("case", "differs from another only in case", json!({"a": text("Region"), "b": text("REGION")})),
        ("number", "is on a number", json!({"a": {"type": "number", "x-mcp-header": "A"}})),
        ("object", "is on an object", json!({"a": {"type": "object", "x-mcp-header": "A"}})),
        (
            "array",
            "is on an array",
            json!({"a": {"type": "array", "items": {"type": "string"}, "x-mcp-header": "A"}}),
        ),
        ("null", "is on a null", json!({"a": {"type": "null", "x-mcp-header": "A"}})),
        ("items", "is inside items", json!({"a": {"type": "array", "items": text("A")}})),
        ("any_of", "is inside anyOf", json!({"a": {"anyOf": [text("A")]}})),
    ];
    let scripted =
        invalid.iter().fold(ScriptedServer::new().unlawful().brief(), |scripted, (name, _, properties)| {
            scripted.listing(taking(name, properties.clone()))
        });
    let record = c.launch(scripted).await?;
    for (name, flaw, _) in invalid {
        if let Some(call) = record.calls(name).next() {
            let violation =
                shown(format!("the client called a tool whose x-mcp-header {flaw}"), [call]).key(name);
            c.record(http::PARAM_INVALID_TOOL_DROPPED, fail(violation));
        }
    }
    expect_next_step(c, &record, "a list in which other tools have an invalid x-mcp-header")
}

async fn annotation_added_later(c: &Client) -> Verdict {
    const TOOL: &str = "changes";
    const HEADER: &str = "Mcp-Param-Region";
    needs_calls(c)?;
    let has_changed = Rc::new(Cell::new(false));
    let is_annotated = has_changed.clone();
    let annotate = on_result(Method::ListTools, move |list| {
        if is_annotated.get() {
            list["tools"][0]["inputSchema"]["properties"]["region"]["x-mcp-header"] = "Region".into();
        }
    });
    let refuse = instead(move |request| {
        (request.message["params"]["name"] == TOOL && !request.head.headers.has(HEADER)).then(|| {
            has_changed.set(true);
            let error = json!({"code": code::HEADER_MISMATCH, "message": format!("{HEADER} is missing")});
            Response::json(
                StatusCode::BAD_REQUEST,
                &json!({"jsonrpc": "2.0", "id": request.message["id"], "error": error}),
            )
        })
    });
    let scripted = ScriptedServer::new().listing(taking(TOOL, json!({"region": {"type": "string"}})));
    let record = c.launch(scripted.intercept(annotate).layer(refuse).brief()).await?;
    let call = first_call(&record, TOOL)?;
    let is_mended = record.mcp_exchanges().any(|exchange| exchange.request().headers.has(HEADER));
    ensure(is_mended, || {
        let has_listed = record.after(call).any(|entry| entry.is(Method::ListTools));
        let flaw = if has_listed { "did not retry with the header" } else { "did not list the tools again" };
        shown(
            format!("after error -32020 for a missing {HEADER}, the client {flaw}"),
            [call].into_iter().chain(record.response_to(call)),
        )
    })
}
