//! Bugs in HTTP that were reported against SDKs and servers, each mimicked as it shows on the wire.

use std::sync::Arc;

use futures_util::FutureExt;

use super::common::*;

const FAILED: StatusCode = StatusCode::INTERNAL_SERVER_ERROR;

pub fn register(faults: &mut Mutants) {
    // As in the Go SDK: a batch is answered, unless one of its requests has an unknown method.
    let is_unknown = |it: &Value| {
        it.get("id").is_some() && it["method"].as_str().is_some_and(|name| Method::parse(name).is_none())
    };
    faults
        .http(jsonrpc::UNKNOWN_METHOD_CODE, move || {
            instead(move |r| {
                let messages = r.message.as_array().map_or(std::slice::from_ref(&r.message), Vec::as_slice);
                messages.iter().any(is_unknown).then(|| Response::empty(StatusCode::BAD_REQUEST))
            })
        })
        .on(Revision::V2025_03_26)
        .named("status-alone-with-batches");
    statuses(faults);
    sessions(faults);
    get_streams(faults);
    post_streams(faults);
}

fn statuses(faults: &mut Mutants) {
    // A method with no handler gets 500: https://github.com/modelcontextprotocol/java-sdk/issues/784
    let unhandled = |_: &Request, response: &mut Response| {
        if response.message()["error"]["code"] == code::METHOD_NOT_FOUND {
            response.head.status = FAILED;
        }
    };
    faults
        .http(http::MISTAKE_NOT_500, move || after(unhandled))
        .http_options(Options { replies: Replies::Json, ..Options::default() })
        .on(LEGACY)
        .via("unknown-methods")
        .named("java-sdk-784");

    // So does the opening of a newer client: https://github.com/modelcontextprotocol/java-sdk/issues/1072
    faults
        .http(http::MISTAKE_NOT_500, || {
            answering(|r| r.is(Method::Discover) && session_of(r).is_none(), FAILED)
        })
        .config(Config::speaking(Revisions::HANDSHAKE))
        .on(LEGACY)
        .named("java-sdk-1072");

    // A HEAD request brings the server down: https://github.com/modelcontextprotocol/python-sdk/issues/1269
    let dies_of_head = async |request: Request, next: Next| {
        if request.head.method == Verb::HEAD {
            next.exit();
        }
        next.run(request).await
    };
    faults
        .http(robustness::INVALID_INPUT, move || around(dies_of_head))
        .on(LEGACY)
        .via("mistakes-in-http")
        .named("python-sdk-1269");

    // Status 405 has no Allow: https://github.com/modelcontextprotocol/go-sdk/pull/757
    faults
        .http(http::ALLOW_ON_405, || after(|_, response| response.head.headers.remove(header::ALLOW)))
        .via("mistakes-in-http")
        .named("go-sdk-757");

    // The POST of a notification is never answered: https://github.com/wevm/vocs/issues/484
    let awaits_a_response = async |request: Request, next: Next| {
        let response = next.run(request.clone()).await;
        if response.head.status == 202 && request.message["method"].is_string() {
            std::future::pending::<()>().await;
        }
        response
    };
    faults.http(http::ACCEPTED_202, move || around(awaits_a_response)).named("vocs-484");

    // The response to the server's ping gets 400: https://github.com/stacklok/toolhive/issues/5009
    let pinging = || {
        on_request(Method::Initialized, |_, wire| {
            wire.general().send(json!({"jsonrpc": "2.0", "id": "alive", "method": "ping"}))
        })
    };
    faults
        .http(http::ROUTINE_INPUT_ACCEPTED, || {
            overruling(|r| r.message.get("result").is_some(), StatusCode::BAD_REQUEST)
        })
        .named("toolhive-5009")
        .interceptor = Arc::new(move || Box::new(pinging()));

    // The preflight leaves out the headers of MCP: https://github.com/netdata/netdata/issues/22258
    faults
        .http(http::CORS_COVERS_HEADERS, || cors("Accept, Content-Type", ""))
        .on(LEGACY)
        .named("netdata-22258");
}

fn sessions(faults: &mut Mutants) {
    // A session that is gone gets 401: https://github.com/modelcontextprotocol/rust-sdk/issues/689
    faults.http(session::ENDED_404, || restatus(404, StatusCode::UNAUTHORIZED)).named("rust-sdk-689");

    // Or an error under 200: https://github.com/actionhero/keryx/issues/503
    faults.http(session::ENDED_404, || restatus(404, StatusCode::OK)).named("keryx-503");

    // An id from before a restart gets 400: https://github.com/modelcontextprotocol/python-sdk/issues/1727
    let knows_only_its_own = || {
        let mut issued = HashSet::new();
        after(move |request, response| {
            issued.extend(response.head.headers.text(header::SESSION_ID).map(String::from));
            if response.head.status == 404 && session_of(request).is_some_and(|id| !issued.contains(&id)) {
                response.head.status = StatusCode::BAD_REQUEST;
            }
        })
    };
    faults.http(session::UNKNOWN_404, knows_only_its_own).named("python-sdk-1727");

    // A DELETE needs the Accept of a POST: https://github.com/modelcontextprotocol/go-sdk/pull/372
    let lacks_accept = |r: &Request| is_delete(r) && !r.head.headers.has(header::ACCEPT);
    faults
        .http(session::DELETE_OK_OR_405, move || answering(lacks_accept, StatusCode::BAD_REQUEST))
        .named("go-sdk-372");

    // The session ends with its GET stream: https://github.com/modelcontextprotocol/rust-sdk/issues/384
    let ending_with = |applies: fn(&Request) -> bool| {
        move || {
            on_hang_up(move |request, next| {
                if applies(request) {
                    end_session(request, next).now_or_never();
                }
            })
        }
    };
    faults.http(http::SURVIVES_DISCONNECT, ending_with(is_get)).on(LEGACY).named("rust-sdk-384");

    // Or when a write to one stream fails: https://github.com/modelcontextprotocol/java-sdk/issues/952
    faults
        .http(http::SURVIVES_DISCONNECT, ending_with(|r| r.is(Method::CallTool)))
        .on(LEGACY)
        .via("client-hangs-up")
        .named("java-sdk-952");

    // Or on one malformed body: https://github.com/QuantGeekDev/mcp-framework/pull/136
    let ends_on_bad_json = async |request: Request, next: Next| {
        let response = next.run(request.clone()).await;
        if request.head.method == Verb::POST && request.message.is_null() {
            end_session(&request, &next).await;
        }
        response
    };
    faults
        .http(robustness::INVALID_INPUT, move || around(ends_on_bad_json))
        .on(LEGACY)
        .named("mcp-framework-136");
}

fn get_streams(faults: &mut Mutants) {
    // A GET stream has status 202: https://github.com/mark3labs/mcp-go/pull/379
    let accepted = |request: &Request, response: &mut Response| {
        if is_get(request) && response.head.is_stream() {
            response.head.status = StatusCode::ACCEPTED;
        }
    };
    faults.http(http::GET_SSE_OR_405, move || after(accepted)).only_warns().named("mcp-go-379");

    // With no stream to offer, a GET gets 400: https://github.com/punkpeye/mcp-proxy/pull/62
    faults.http(http::GET_SSE_OR_405, || overruling(is_get, StatusCode::BAD_REQUEST)).named("mcp-proxy-62");

    // Its head waits for the first event: https://github.com/modelcontextprotocol/go-sdk/issues/410
    let unflushed = async |request: Request, next: Next| {
        let mut response = next.run(request.clone()).await;
        if let (Body::Streamed(pieces), true) = (&mut response.body, is_get(&request)) {
            let Some(first) = pieces.next().await else { return std::future::pending().await };
            response.map_stream(|rest| stream::iter([first]).chain(rest));
        }
        response
    };
    faults
        .http(http::STREAM_NOT_BUFFERED, move || around(unflushed))
        .config(Config::offering(Features::NONE))
        .on(Revision::V2025_06_18)
        .named("go-sdk-410");

    // It dies as it opens: https://github.com/modelcontextprotocol/kotlin-sdk/pull/681
    let cut = || {
        on_stream(
            |request, pieces| if is_get(request) { stream::iter([Piece::Cut]).boxed_local() } else { pieces },
        )
    };
    faults
        .http(http::GET_STREAM_REOPENS, cut)
        .config(Config::offering(Features::NONE))
        .named("kotlin-sdk-681");

    // A closed one keeps its place: https://github.com/modelcontextprotocol/kotlin-sdk/issues/715
    let only_the_first = |later: fn() -> Response| {
        move || {
            let mut taken = HashSet::new();
            after(move |request, response| {
                if is_get(request) && response.head.is_stream() && !taken.insert(session_of(request)) {
                    *response = later();
                }
            })
        }
    };
    let reopens = http::GET_STREAM_REOPENS;
    faults.http(reopens, only_the_first(|| Response::stream(stream::empty()))).named("kotlin-sdk-715");
    // https://github.com/render-oss/render-mcp-server/issues/26
    faults
        .http(reopens, only_the_first(|| Response::empty(StatusCode::BAD_REQUEST)))
        .named("render-mcp-server-26");
}

fn post_streams(faults: &mut Mutants) {
    // A stream stays open after -32601: https://github.com/modelcontextprotocol/java-sdk/issues/1050
    let open_after_an_error = |_: &Request, pieces: Pieces| {
        let rest = |piece: Piece| match piece.message()["error"]["code"] == code::METHOD_NOT_FOUND {
            true => stream::iter([piece]).chain(stream::pending()).boxed_local(),
            false => stream::iter([piece]).boxed_local(),
        };
        pieces.flat_map(rest).boxed_local()
    };
    faults
        .http(http::STREAM_ENDS_AFTER_RESPONSE, move || on_stream(open_after_an_error))
        .on(LEGACY)
        .named("java-sdk-1050");

    // Older clients get priming events: https://github.com/modelcontextprotocol/typescript-sdk/pull/1233
    let priming = Event { data: Some("".into()), ..Event::default() };
    let primes_all = move || {
        let priming = priming.clone();
        on_stream(move |request, pieces| match request.header(header::VERSION) < Some(LEGACY.as_str()) {
            true => stream::iter([Piece::Event(priming.clone())]).chain(pieces).boxed_local(),
            false => pieces,
        })
    };
    faults.http(resume::NO_PRIMING_FOR_OLDER, primes_all).named("typescript-sdk-1233");

    // On HTTP+SSE, responses come in the answers to POSTs: https://github.com/TomBursch/kitchenowl/pull/1121
    faults
        .http(sse::MESSAGE_EVENTS, || responding_in_posts(true))
        .on(Revision::V2024_11_05)
        .named("kitchenowl-1121");

    // A failed resumption gets an empty stream: https://github.com/modelcontextprotocol/rust-sdk/issues/958
    faults
        .http(resume::ACCEPTED, || {
            on_stream(|r, pieces| if is_resumption(r) { stream::empty().boxed_local() } else { pieces })
        })
        .named("rust-sdk-958");
}
