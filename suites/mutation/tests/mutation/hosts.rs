//! Each check of hosts finds what it is for, in the hosts that mind it and in no near miss.

use std::collections::HashSet;
use std::future::pending;

use checks::host::Hosts;
use engine::runner::{self, Options, Selection, Subject};
use engine::transport::{InMemory, ServerSubject};
use libtest_mimic::{Failed, Trial};
use protocol::hosts::Support::{self, Degraded, Rejected, Works};
use protocol::report::{Report, Status};
use reference::http::{self, HttpServer};
use reference::oauth::layer::{on_issuer_metadata, on_resource_metadata};

use crate::faults::prelude::*;
use crate::protection::{Caller, Protection, change, validate};
use crate::run;
use crate::verdicts::{complain, describe, is_red};

/// `tests/cli/hosts.rs` has these, as they need a process.
const WITH_A_PROCESS: [&str; 3] = ["host.environment", "host.working-folder", "host.start-up-time"];

type MakeSubject = Box<dyn Fn() -> Result<(Rc<dyn ServerSubject>, Options), Failed> + Send>;

/// A server, and the verdict that `check` has to give one host for it.
struct Case(Req, &'static str, Support, MakeSubject);

pub fn trials() -> Vec<Trial> {
    let cases: Vec<_> =
        [definitions(), near_misses(), results(), connections()].into_iter().flatten().collect();
    let covered: HashSet<_> = cases.iter().filter(|case| case.2 != Works).map(|case| case.0.id).collect();
    let ruled: HashSet<_> =
        Hosts::built_in().iter().flat_map(|it| &it.rules).map(|rule| rule.check.id).collect();
    let ids = move || checks::requirements::all().filter(|it| it.area() == "host");
    let is_complete = move |it: &Req| {
        (covered.contains(it.id) || WITH_A_PROCESS.contains(&it.id))
            && ruled.contains(it.id)
            && checks::remedies::of(it).is_some()
    };
    let mut trials = vec![
        Trial::test("hosts::each-check-has-a-case-a-rule-and-a-remedy", move || {
            complain(ids().filter(|it| !is_complete(it)).map(|it| it.id.to_owned()))
        }),
        Trial::test("hosts::a-plain-server-works-everywhere", a_plain_server_works_everywhere),
        Trial::test("hosts::one-finding-names-all-hosts", one_finding_names_all_hosts),
        Trial::test("hosts::what-we-sent-is-not-held-against-it", what_we_sent_is_not_held_against_it),
        Trial::test("hosts::a-slow-start-gets-a-verdict", a_slow_start_gets_a_verdict),
    ];
    let name = |nth, case: &Case| format!("hosts::{}::{}::{}-{nth}", case.0.id, case.1, case.2);
    trials.extend(
        cases.into_iter().enumerate().map(|(nth, case)| Trial::test(name(nth, &case), move || holds(&case))),
    );
    trials
}

/// With the host chosen, only its `rejected` fails. Otherwise nothing does.
fn holds(Case(check, host, expected, make): &Case) -> Result<(), Failed> {
    for chosen in [&[*host][..], &[]] {
        let (subject, options) = make()?;
        let report = judge(subject, options, chosen)?;
        let status = report.checks().find(|it| it.id == check.id).map(|it| it.status);
        let fails = status == Some(Status::Fail);
        let verdict = report.runs.iter().flat_map(|run| &run.hosts).find(|it| it.name == *host);
        let of_check = verdict.into_iter().flat_map(|it| &it.impacts).filter(|it| it.check == check.id);
        let found = of_check.map(|impact| impact.support()).min().unwrap_or(Works);
        let is_right = match chosen {
            [] => !fails,
            _ => verdict.is_some() && found == *expected && fails == (*expected == Rejected),
        };
        complain((!is_right).then(|| format!("with {chosen:?} chosen: {status:?}, {verdict:#?}")))?;
    }
    Ok(())
}

fn judge(subject: Rc<dyn ServerSubject>, options: Options, chosen: &[&str]) -> Result<Report, Failed> {
    let (mut suite, mut hosts) = (checks::suite(), Hosts::default());
    chosen.iter().try_for_each(|name| hosts.choose(name))?;
    checks::host::register(&mut suite, &hosts);
    let context = suite.context(options);
    run::error_free(run::on_a_paused_clock(runner::check(
        Subject::Server(subject),
        &suite,
        context,
        Box::pin(pending()),
    ))?)
}

fn options() -> Options {
    let selection =
        Selection { only: vec!["host.*".into()], scenarios: vec!["*host*".into()], ..Selection::default() };
    Options { selection, ..run::options_for(LEGACY) }
}

fn tool(name: &str, more: Value) -> Value {
    let mut tool = json!({
        "name": name, "description": "Reads.", "inputSchema": {"type": "object", "properties": {}},
        "annotations": {"readOnlyHint": true},
    });
    more.as_object().into_iter().flatten().for_each(|(key, value)| tool[key] = value.clone());
    tool
}

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// Lists `tools` in place of the reference server's, and gives `result` for each call.
fn offering(tools: Vec<Value>, result: Value) -> impl Interceptor {
    on_request(Method::ListTools, move |_, wire| wire.reply(json!({"tools": tools})))
        .and(on_request(Method::CallTool, move |_, wire| wire.reply(result.clone())))
}

fn on_stdio<I: Interceptor>(server: impl Fn() -> I + Clone + Send + 'static) -> MakeSubject {
    Box::new(move || Ok((Rc::new(reference::stdio_subject(Config::default(), server.clone())), options())))
}

fn listing(tools: Vec<Value>) -> MakeSubject {
    on_stdio(move || offering(tools.clone(), text("Done.")))
}

fn named(name: &str) -> MakeSubject {
    listing(vec![tool(name, json!({}))])
}

fn defined(more: Value) -> MakeSubject {
    listing(vec![tool("find", more)])
}

fn with_root(mut root: Value) -> MakeSubject {
    root["type"] = "object".into();
    defined(json!({"inputSchema": root}))
}

fn taking(argument: Value) -> MakeSubject {
    with_root(json!({"properties": {"value": argument}, "$defs": {"place": {"type": "object"}}}))
}

fn returning(result: Value) -> MakeSubject {
    on_stdio(move || offering(vec![tool("find", json!({}))], result.clone()))
}

fn typed(schema: Value, value: Value) -> MakeSubject {
    let output = json!({"outputSchema": {"type": "object", "properties": {"value": schema}}});
    let result = json!({"content": [{"type": "text", "text": "See the value."}], "structuredContent": {"value": value}});
    on_stdio(move || offering(vec![tool("find", output.clone())], result.clone()))
}

fn plain() -> impl Interceptor {
    offering(vec![tool("find", json!({}))], text("Done."))
}

/// Answers each call with these members, as they are written.
fn answering_with(members: &'static str) -> impl Interceptor {
    let answer = move |call: &mut Value, wire: &Wire| {
        wire.send_frame(format!(r#"{{"jsonrpc": "2.0", "id": {}, {members}}}"#, call["id"]));
        Flow::Drop
    };
    on_request(Method::CallTool, answer).and(plain())
}

fn definitions() -> Vec<Case> {
    use host::*;
    let many = |count| listing((0..count).map(|nth| tool(&format!("find_{nth}"), json!({}))).collect());
    let optional = Value::Object((0..25).map(|nth| (format!("a{nth}"), json!({"type": "string"}))).collect());
    let nested = (0..11).fold(json!({"type": "string"}), |items, _| json!({"type": "array", "items": items}));
    vec![
        Case(NAME_LENGTH, "openai-api", Rejected, named(&"a".repeat(65))),
        Case(NAME_LENGTH, "cursor", Degraded, named(&"a".repeat(54))),
        Case(NAME_CHARACTERS, "claude-desktop", Rejected, named("notes.find")),
        Case(NAME_CHARACTERS, "gemini-api", Rejected, named("3d_view")),
        Case(NAME_CHARACTERS, "vscode", Degraded, named("notes.find")),
        Case(
            NAME_COLLISION,
            "opencode",
            Rejected,
            listing(vec![tool("a.b", json!({})), tool("a_b", json!({}))]),
        ),
        Case(TOOL_COUNT, "windsurf", Rejected, many(101)),
        Case(TOOL_COUNT, "windsurf", Works, many(100)),
        Case(DESCRIPTION_LENGTH, "claude-code", Degraded, defined(json!({"description": "é".repeat(4097)}))),
        Case(DESCRIPTION_EMPTY, "bedrock-api", Degraded, defined(json!({"description": ""}))),
        Case(
            ARGUMENT_NAME,
            "claude-code",
            Rejected,
            with_root(json!({"properties": {"$filter": {"type": "string"}}})),
        ),
        Case(
            INPUT_DRAFT,
            "anthropic-api",
            Rejected,
            taking(json!({"type": "array", "items": [{"type": "string"}]})),
        ),
        Case(INPUT_DRAFT, "vscode", Rejected, taking(json!({"type": "number", "exclusiveMinimum": true}))),
        Case(ROOT_KEYWORD, "anthropic-api", Rejected, with_root(json!({"allOf": [{}]}))),
        Case(ROOT_PROPERTIES, "openai-api", Rejected, with_root(json!({}))),
        Case(
            ARRAY_ITEMS,
            "vscode",
            Rejected,
            taking(json!({"anyOf": [{"type": "array"}, {"type": "null"}]})),
        ),
        Case(ARRAY_ITEMS, "codex", Degraded, taking(json!({"type": "array"}))),
        Case(
            TUPLE_ITEMS,
            "vscode",
            Degraded,
            taking(json!({"type": "array", "items": [{"type": "string"}]})),
        ),
        Case(
            SCHEMA_KEYWORD,
            "gemini-api",
            Rejected,
            taking(json!({"type": "integer", "exclusiveMinimum": 0})),
        ),
        Case(SCHEMA_REF, "copilot-studio", Rejected, taking(json!({"$ref": "#/$defs/place"}))),
        Case(INDIRECT_TYPE, "claude-desktop", Degraded, taking(json!({"$ref": "#/$defs/place"}))),
        Case(
            KEYWORD_SIBLINGS,
            "gemini-api",
            Degraded,
            taking(json!({"anyOf": [{"type": "string"}], "title": "A"})),
        ),
        Case(TYPE_LIST, "gemini-api", Rejected, taking(json!({"type": ["string", "null"]}))),
        Case(TYPE_LIST, "cursor", Degraded, taking(json!({"type": ["string", "null"]}))),
        Case(UNTYPED_ARGUMENT, "claude-code", Degraded, taking(json!({"description": "Anything."}))),
        Case(UNTYPED_OBJECT, "gemini-api", Degraded, taking(json!({"required": ["a"]}))),
        Case(BOOLEAN_SCHEMA, "typescript-sdk-1", Rejected, taking(json!(true))),
        Case(ENUM_VALUES, "gemini-api", Rejected, taking(json!({"type": "integer", "enum": [1, 2]}))),
        Case(INPUT_FORMAT, "gemini-api", Degraded, taking(json!({"type": "string", "format": "uri"}))),
        Case(LOOK_AROUND, "openai-api", Degraded, taking(json!({"type": "string", "pattern": "^(?!-)"}))),
        Case(
            REQUIRED_UNDECLARED,
            "vscode",
            Degraded,
            with_root(json!({"properties": {}, "required": ["id"]})),
        ),
        Case(OPEN_OBJECT, "openai-strict", Rejected, with_root(json!({"properties": {}}))),
        Case(OPEN_OBJECT, "opencode", Degraded, with_root(json!({"additionalProperties": true}))),
        Case(OPTIONAL_ARGUMENT, "openai-strict", Rejected, taking(json!({"type": "string"}))),
        Case(SCHEMA_SIZE, "openai-strict", Rejected, taking(nested)),
        Case(ARGUMENT_COUNT, "anthropic-strict", Rejected, with_root(json!({"properties": optional}))),
        Case(MALFORMED, "typescript-sdk-2", Rejected, defined(json!({"description": null}))),
        Case(OUTPUT_SCHEMA, "python-sdk-1", Rejected, typed(json!({"pattern": r"\p{L}"}), json!("a"))),
        Case(
            OUTPUT_DRAFT,
            "claude-desktop",
            Degraded,
            defined(
                json!({"outputSchema": {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}}),
            ),
        ),
    ]
}

fn near_misses() -> Vec<Case> {
    use host::*;
    let keywords_as_names = json!({"properties": {"const": {"type": "string", "default": {"const": 1}}}});
    let older =
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": {"items": [{}]}}});
    vec![
        Case(NAME_LENGTH, "openai-api", Works, named(&"a".repeat(64))),
        Case(NAME_CHARACTERS, "gemini-api", Works, named("notes.find")),
        Case(DESCRIPTION_LENGTH, "claude-code", Works, defined(json!({"description": "é".repeat(4096)}))),
        Case(
            ARGUMENT_NAME,
            "claude-code",
            Works,
            taking(json!({"type": "object", "properties": {"$a": {}}})),
        ),
        Case(INPUT_DRAFT, "claude-code", Works, with_root(older)),
        Case(ROOT_KEYWORD, "anthropic-api", Works, taking(json!({"anyOf": [{"type": "string"}]}))),
        Case(ARRAY_ITEMS, "vscode", Works, with_root(json!({"$defs": {"tags": {"type": "array"}}}))),
        Case(ARRAY_ITEMS, "vscode", Works, taking(json!({"type": "array", "items": {}}))),
        Case(SCHEMA_KEYWORD, "gemini-api", Works, with_root(keywords_as_names)),
        Case(
            INDIRECT_TYPE,
            "claude-desktop",
            Works,
            taking(json!({"anyOf": [{"type": "string"}, {"type": "null"}]})),
        ),
        Case(MALFORMED, "python-sdk-1", Works, defined(json!({"description": null}))),
        Case(OUTPUT_SCHEMA, "typescript-sdk-1", Works, typed(json!({"pattern": r"\p{L}"}), json!("a"))),
        Case(OUTPUT_FORMAT, "typescript-sdk-1", Works, typed(json!({"format": "date"}), json!("2026-03-01"))),
        Case(RESULT_SIZE, "claude-code", Works, returning(text(&"é".repeat(50_000)))),
        Case(JSON_TEXT, "gemini-cli", Works, returning(text(r#"{"items": [1]}"#))),
        Case(HIDDEN_TEXT, "vscode", Works, typed(json!({}), json!(1))),
    ]
}

fn results() -> Vec<Case> {
    use host::*;
    let prose =
        "Three of these notes were archived last week, so ask before you delete them or move anything else.";
    let optional_time = json!({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]});
    let tuple = json!({"type": "array", "prefixItems": [{"type": "string"}], "items": false});
    let dated = json!({"type": "text", "text": "Done.", "annotations": {"lastModified": "2026-03-01"}});
    let drawing = json!({"type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+"});
    let refusing = || {
        let refuse = |_: &mut Value, wire: &Wire| {
            wire.params()["arguments"]
                .as_object()?
                .keys()
                .next()
                .map(|_| wire.reply_error(-32602, "Unknown argument"))
        };
        on_request(Method::CallTool, refuse).and(plain())
    };
    let halving = || answering_with(r#""result": {"content": [{"type": "text", "text": "\ud83d"}]}"#);
    let slow: MakeSubject = Box::new(|| {
        let late = |_: &mut Value, wire: &Wire| {
            wire.after(Duration::from_secs(61), |wire| _ = wire.reply(text("Done.")));
            Flow::Drop
        };
        let server = move || on_request(Method::CallTool, late).and(plain());
        let settings = "tools.find.hints = ['slow']".parse()?;
        let options = Options { settings, timeout: Duration::from_secs(90), ..options() };
        Ok((Rc::new(reference::stdio_subject(Config::default(), server)), options))
    });
    vec![
        Case(OUTPUT_FORMAT, "typescript-sdk-2", Rejected, typed(optional_time, json!("2026-03-01T09:30:00"))),
        Case(OUTPUT_MISFIT, "typescript-sdk-1", Rejected, typed(tuple, json!(["a"]))),
        Case(RESULT_SIZE, "claude-code", Degraded, returning(text(&"a".repeat(50_001)))),
        Case(MESSAGE_SIZE, "typescript-sdk-1", Rejected, returning(text(&"a".repeat(10 << 20)))),
        Case(
            HIDDEN_TEXT,
            "vscode",
            Degraded,
            returning(json!({"content": text(prose)["content"], "structuredContent": {"count": 3}})),
        ),
        Case(
            STRUCTURED_ONLY,
            "gemini-cli",
            Degraded,
            returning(json!({"content": [], "structuredContent": {"a": 3}})),
        ),
        Case(JSON_TEXT, "gemini-cli", Rejected, returning(text("[1, 2]"))),
        Case(MEDIA_TYPE, "anthropic-api", Rejected, returning(json!({"content": [drawing]}))),
        Case(LAST_MODIFIED, "typescript-sdk-1", Rejected, returning(json!({"content": [dated]}))),
        Case(LONE_SURROGATE, "python-sdk-1", Rejected, on_stdio(halving)),
        Case(ADDED_ARGUMENT, "gemini-cli", Degraded, on_stdio(refusing)),
        Case(SAMPLING, "claude-desktop", Degraded, on_stdio(|| ())),
        Case(CALL_TIME, "cline", Rejected, slow),
    ]
}

fn connections() -> Vec<Case> {
    use host::*;
    let over = |transport, edit: fn(HttpServer) -> HttpServer| -> MakeSubject {
        Box::new(move || {
            let start = move || edit(HttpServer::new(reference::Server::default(), plain()));
            Ok((Rc::new(http::subject(transport, options().timeout, start)), options()))
        })
    };
    let acknowledging = |server: HttpServer| {
        server.layer(after(|_, response| {
            if response.head.status == StatusCode::ACCEPTED {
                response.head.status = StatusCode::OK;
            }
        }))
    };
    let protected = |protection: Protection| -> MakeSubject {
        Box::new(move || {
            protection.subject(LEGACY, options().selection).map(|(it, options)| (it as _, options))
        })
    };
    let mut at_its_origin = Protection::new(Caller::TestIssuer, |_| {
        on_resource_metadata(|metadata| metadata["resource"] = "http://localhost".into())
    });
    at_its_origin.changes.push(change(|issuer| {
        before(move |request| {
            if request.head.path() == "/mcp" && request.head.headers.has("Authorization") {
                validate(&issuer, request, "notes");
            }
        })
    }));
    let closed = |_| {
        on_issuer_metadata(|metadata| {
            remove(metadata, "registration_endpoint");
            remove(metadata, "client_id_metadata_document_supported");
        })
    };
    let stateless: MakeSubject = Box::new(|| {
        let subject = reference::stdio_subject(Config::speaking(Revisions::STATELESS), || ());
        Ok((Rc::new(subject), Options { revisions: Options::default().revisions, ..options() }))
    });
    let unyielding =
        || plain().and(on_result(Method::Initialize, |it| it["protocolVersion"] = LEGACY.as_str().into()));
    let wordy =
        || plain().and(on_result(Method::Initialize, |it| it["instructions"] = "a".repeat(4097).into()));
    let timed = || answering_with(r#""result": {"content": []}, "took": 1"#);
    let logging = || on_request(Method::ListTools, |_, wire| wire.send_frame("Listing")).and(plain());
    let paging = || {
        on_request(Method::ListTools, |_, wire| match wire.params()["cursor"].is_string() {
            true => wire.reply(json!({"tools": [tool("later", json!({}))]})),
            false => wire.reply(json!({"tools": [tool("first", json!({}))], "nextCursor": "2"})),
        })
    };
    vec![
        Case(TRANSPORT, "codex", Rejected, over(Transport::Sse, |server| server)),
        Case(NOTIFICATION_STATUS, "codex", Rejected, over(Transport::Http, acknowledging)),
        Case(NOTIFICATION_STATUS, "codex", Works, over(Transport::Http, |server| server)),
        Case(OAUTH_RESOURCE, "claude-desktop", Degraded, protected(at_its_origin)),
        Case(OAUTH_RESOURCE, "claude-desktop", Works, protected(Protection::sound(Caller::TestIssuer))),
        Case(
            OAUTH_REGISTRATION,
            "claude-desktop",
            Degraded,
            protected(Protection::new(Caller::TestIssuer, closed)),
        ),
        Case(OAUTH_REGISTRATION, "claude-desktop", Works, protected(Protection::sound(Caller::TestIssuer))),
        Case(REVISION, "vscode", Rejected, stateless),
        Case(REVISION, "gemini-cli", Degraded, on_stdio(unyielding)),
        Case(INSTRUCTIONS_LENGTH, "claude-code", Degraded, on_stdio(wordy)),
        Case(EXTRA_MEMBER, "typescript-sdk-1", Rejected, on_stdio(timed)),
        Case(PROTOCOL, "cline", Rejected, on_stdio(logging)),
        Case(PAGINATION, "gemini-cli", Rejected, on_stdio(paging)),
        Case(PAGINATION, "typescript-sdk-2", Works, on_stdio(paging)),
    ]
}

/// A whole run, in which every scenario draws traffic.
fn judge_all<I: Interceptor>(server: impl Fn() -> I + 'static, chosen: &[&str]) -> Result<Report, Failed> {
    let options = Options { selection: Selection::default(), settings: Default::default(), ..options() };
    judge(Rc::new(reference::stdio_subject(Config::default(), server)), options, chosen)
}

fn all_work(report: &Report) -> Result<(), Failed> {
    let hosts = &report.runs[0].hosts;
    complain((hosts.len() < 19).then(|| format!("only {} hosts are judged", hosts.len())))?;
    complain(hosts.iter().filter(|host| host.verdict != Works).map(|host| format!("{host:#?}")))?;
    complain(report.checks().filter(|it| it.area() == "host" && is_red(it)).map(describe))
}

fn a_plain_server_works_everywhere() -> Result<(), Failed> {
    all_work(&judge_all(plain, &["all"])?)
}

fn one_finding_names_all_hosts() -> Result<(), Failed> {
    let schema = json!({"type": "object", "properties": {"tags": {"type": "array"}, "n": {"type": "number", "minimum": 0}}});
    let report =
        judge_all(move || offering(vec![tool("find", json!({"inputSchema": schema}))], text("Done.")), &[])?;
    let found: Vec<_> =
        report.checks().filter(|it| it.area() == "host" && is_red(it)).map(describe).collect();
    let expected = "Warn host.array-items (no scenario): the tool \"find\" has an array without items at \
        inputSchema/properties/tags; every request fails in VS Code and OpenAI API; data is lost or garbled in Codex";
    complain((found != [expected]).then(|| format!("{found:#?}")))
}

/// Our probes send it long strings, half an emoji and text that is no URL.
fn what_we_sent_is_not_held_against_it() -> Result<(), Failed> {
    let holding = |schema| json!({"type": "object", "properties": {"url": schema}, "required": ["url"]});
    let schemas = json!({"inputSchema": holding(json!({"type": "string"})), "outputSchema": holding(json!({"format": "uri"}))});
    let echoing = move || {
        let echo = |_: &mut Value, wire: &Wire| {
            let value = json!({"url": wire.params()["arguments"]["url"].as_str().unwrap_or("about:blank")});
            wire.reply(json!({"content": text(&value.to_string())["content"], "structuredContent": value}))
        };
        on_request(Method::CallTool, echo).and(offering(vec![tool("find", schemas.clone())], Value::Null))
    };
    all_work(&judge_all(echoing, &["all"])?)
}

fn a_slow_start_gets_a_verdict() -> Result<(), Failed> {
    let subject = || {
        Rc::new(InMemory(|stream| {
            tokio::task::spawn_local(async {
                sleep(Duration::from_secs(25)).await;
                let (reader, writer) = tokio::io::split(stream);
                reference::serve_stdio(reference::Server::default(), (), reader, writer).await
            });
        }))
    };
    crate::verdicts::passes(run::check(subject(), run::options_for(LEGACY))?)?;
    let mut impatient = run::options_for(LEGACY);
    impatient.limit_waits(Duration::from_secs(10));
    let error = run::check_with(subject(), impatient)?.error.unwrap_or_default();
    complain((!error.starts_with("no response to initialize in 10 s")).then_some(error))
}
