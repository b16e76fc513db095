//! Bugs that were reported against the official SDKs, each mimicked as it shows on the wire.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use protocol::http::JSON;
use reference::client::intercept::{self, ClientInterceptor};
use reference::http::Piece;
use reference::http::layer::on_stream;
use tokio::sync::mpsc;

use super::prelude::*;
use super::tools::{SURVEY, on_success};

pub fn register(faults: &mut Mutants) {
    typescript(faults);
    python(faults);
    rust(faults);
    go(faults);
}

fn typescript(faults: &mut Mutants) {
    // Params that break the schema get -32603: https://github.com/modelcontextprotocol/typescript-sdk/issues/2284
    let internal = |error: &mut Value| {
        if error["message"].as_str().is_some_and(|text| text.ends_with("has an invalid value")) {
            error["code"] = (-32603).into();
        }
    };
    faults
        .server(logging::INVALID_LEVEL_CODE_LEGACY, move || on_any_error(internal))
        .causes(jsonrpc::INVALID_PARAMS)
        .named("typescript-sdk-2284");

    // An unknown tool gets a result with isError: https://github.com/modelcontextprotocol/typescript-sdk/pull/1567
    let as_result = |error: &mut Value, wire: &Wire| {
        let content = json!([{"type": "text", "text": "MCP error -32602: Tool not found"}]);
        (error["message"] == "Unknown tool").then(|| wire.reply(json!({"content": content, "isError": true})))
    };
    faults
        .server(tools::UNKNOWN_TOOL_ERROR, move || on_error(Method::CallTool, as_result))
        .on(LEGACY)
        .named("typescript-sdk-1567");

    // Optional `arguments` cannot be left out: https://github.com/modelcontextprotocol/typescript-sdk/issues/1869
    faults
        .server(advice::ARGUMENTS_OPTIONAL, || {
            with_optional_argument().and(on_request(Method::GetPrompt, |_, wire| {
                (wire.params()["name"] == "plain" && wire.params()["arguments"].is_null())
                    .then(|| wire.reply_error(code::INVALID_PARAMS, "Expected an object"))
            }))
        })
        .mended(with_optional_argument)
        .on(LEGACY)
        .named("typescript-sdk-1869");

    // Content-Type is matched as a substring: https://github.com/modelcontextprotocol/typescript-sdk/pull/2444
    faults
        .http(http::MEDIA_TYPE_VARIANTS, || {
            instead(|request| {
                let is_json = request.header(header::CONTENT_TYPE).is_some_and(|kind| kind.contains(JSON));
                (request.head.method == Verb::POST && !is_json)
                    .then(|| Response::refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send JSON"))
            })
        })
        .on(LEGACY)
        .named("typescript-sdk-2444");
}

fn python(faults: &mut Mutants) {
    // The progress token 0 counts as none: https://github.com/modelcontextprotocol/python-sdk/pull/176
    faults
        .server(progress::ANY_TOKEN, || {
            on_sent(Method::Progress, |progress, _| Flow::drop_if(progress["params"]["progressToken"] == 0))
        })
        .on(LEGACY)
        .named("python-sdk-176");

    // Progress is not tied to its request's stream: https://github.com/modelcontextprotocol/python-sdk/issues/953
    faults
        .server(http::GET_STREAM_UNRELATED, || {
            on_sent(Method::Progress, |progress, wire| {
                wire.general().send(progress.clone());
                Flow::Drop
            })
        })
        .via("two-calls-with-progress")
        .named("python-sdk-953");

    // A call hangs if its stream ends early: https://github.com/modelcontextprotocol/python-sdk/pull/3052
    faults.client(robustness::NOTICES_FAILED_EXCHANGE, missing_the_end).on(LEGACY).named("python-sdk-3052");

    // A reused id takes over the earlier request's route: https://github.com/modelcontextprotocol/python-sdk/issues/3060
    faults.http(http::REUSED_ID_CONTAINED, routing_by_id).on(LEGACY).named("python-sdk-3060");
}

fn rust(faults: &mut Mutants) {
    // The first message of a stream is taken for the answer to initialize: https://github.com/modelcontextprotocol/rust-sdk/issues/468
    faults.client(http::CLIENT_READS_BOTH, taking_the_first_message).on(LEGACY).named("rust-sdk-468");

    // A request ahead of notifications/initialized is fatal: https://github.com/modelcontextprotocol/rust-sdk/issues/613
    faults
        .server(lifecycle::SURVIVES_MISORDERING, || {
            let mut is_between = false;
            exit_on(move |message| {
                let was_between = is_between;
                is_between =
                    message["method"] == "initialize" || (was_between && message["method"] == "ping");
                was_between && message.get("id").is_some() && message["method"] != "ping"
            })
        })
        .named("rust-sdk-613");

    // Over HTTP, initialize always gets the newest version: https://github.com/modelcontextprotocol/rust-sdk/issues/916
    faults
        .server(version::SERVER_ECHOES, || {
            on_request(Method::Initialize, |request, _| {
                if let Some(version) =
                    request.pointer_mut("/params/protocolVersion").filter(|v| v.is_string())
                {
                    *version = LEGACY.as_str().into();
                }
            })
        })
        .over(Transport::Http)
        .config(Config::speaking(Revisions::HANDSHAKE))
        .only_warns()
        .named("rust-sdk-916");

    // A server's cancellation hits the client's request of that id: https://github.com/modelcontextprotocol/rust-sdk/issues/1251
    faults
        .client(cancel::SAME_ID_UNAFFECTED, || {
            intercept::receiving_of(Method::Cancelled, |cancellation, agent| {
                let id = &cancellation["params"]["requestId"];
                if agent.awaits(id) {
                    agent.hear(
                        json!({"jsonrpc": "2.0", "id": id, "error": {"code": 0, "message": "Cancelled"}}),
                    );
                }
                Flow::Drop
            })
        })
        .on(LEGACY)
        .named("rust-sdk-1251");
}

fn go(faults: &mut Mutants) {
    // A tool with nothing to say has null for its content: https://github.com/modelcontextprotocol/go-sdk/pull/424
    faults
        .server(tools::SHAPE, || on_success("count", |result| result["content"] = Value::Null))
        .on(LEGACY)
        .via(SURVEY)
        .named("go-sdk-424");

    // The client parses a priming event's empty data as JSON: https://github.com/modelcontextprotocol/go-sdk/issues/768
    faults
        .client(http::CLIENT_READS_BOTH, || {
            intercept::event(|event, agent| {
                (event.data.is_some() && event.payload().is_none()).then(|| agent.exit())
            })
        })
        .on(LEGACY)
        .causes(lifecycle::BASE_SUPPORT)
        .named("go-sdk-768");

    // An unknown version that sorts early gets code 0: https://github.com/modelcontextprotocol/go-sdk/issues/1260
    faults
        .server(version::UNSUPPORTED_ERROR, || {
            on_incoming(|message, wire| {
                let version = message["params"]["_meta"][meta_key::PROTOCOL_VERSION].as_str()?;
                (message.get("id").is_some() && version < Revisions::STATELESS.first.as_str())
                    .then(|| wire.reply_error(0, "Not initialized"))
            })
        })
        .named("go-sdk-1260");
}

/// The reference server has no prompt whose arguments are all optional.
fn with_optional_argument() -> impl Interceptor {
    on_result(Method::ListPrompts, |page| {
        for prompt in page["prompts"].as_array_mut().into_iter().flatten().filter(|p| p["name"] == "plain") {
            prompt["arguments"] = json!([{"name": "mood", "required": false}]);
        }
    })
}

/// One table of streams for each session, keyed by request id, in which a later entry replaces an earlier one.
fn routing_by_id() -> impl Layer {
    let routes = Rc::new(RefCell::new(HashMap::new()));
    let mut displaced = Vec::new();
    on_stream(move |request, pieces| {
        let Some(id) = request.message.get("id") else { return pieces };
        let key = (request.header(header::SESSION_ID).map(String::from), id.to_string());
        let (route, mut routed) = mpsc::unbounded_channel();
        let (own_route, routes) = (route.downgrade(), routes.clone());
        displaced.extend(routes.borrow_mut().insert(key.clone(), route));
        let own = pieces.map(Some).chain(stream::iter([None])).filter_map(move |piece: Option<Piece>| {
            let mut routes = routes.borrow_mut();
            let is_response =
                |piece: &Piece| piece.message().get("id").is_some() && piece.message()["method"].is_null();
            std::future::ready(match piece {
                Some(piece) if is_response(&piece) => {
                    routes.remove(&key).and_then(|to| to.send(piece).err()).and(None)
                }
                Some(piece) => Some(piece),
                // A cancelled request ends with no response.
                None => {
                    routes.retain(|_, route| own_route.upgrade().is_none_or(|own| !own.same_channel(route)));
                    None
                }
            })
        });
        stream::select(own, stream::poll_fn(move |context| routed.poll_recv(context))).boxed_local()
    })
}

/// Waits for ever on a stream that has ended with neither a response nor an event id.
fn missing_the_end() -> ClientInterceptor {
    let stalling = on_stream(|_, pieces| {
        let has_id = Rc::new(Cell::new(false));
        let saw_id = has_id.clone();
        let watched = pieces.inspect(move |piece| {
            let Piece::Raw(bytes) = piece else { return };
            let text = String::from_utf8_lossy(bytes);
            saw_id.set(saw_id.get() || text.contains("id:") || text.contains("\"id\""));
        });
        let end = stream::once(async move {
            if !has_id.get() {
                std::future::pending::<()>().await;
            }
            Piece::Raw("".into())
        });
        watched.chain(end).boxed_local()
    });
    intercept::habits(|habits| habits.timeout = Duration::from_secs(86_400)).and(intercept::through(stalling))
}

fn taking_the_first_message() -> ClientInterceptor {
    let opening = Rc::new(RefCell::new(Value::Null));
    let sent = opening.clone();
    intercept::sending_of(Method::Initialize, move |request, _| *sent.borrow_mut() = request["id"].clone())
        .and(intercept::receiving(move |message, agent| {
            (message.get("method").is_some() && agent.awaits(&opening.borrow())).then(|| agent.exit())
        }))
}
