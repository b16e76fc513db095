//! Bugs that were reported against the clients of the official SDKs, each mimicked as it shows on the wire.

use futures_util::{StreamExt, stream};
use reference::http::layer::around;
use reference::http::{Body, Piece};

use super::http::reopening;
use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    failures(faults);
    streams(faults);
    endpoints(faults);

    // A tool result with a resource_link cannot be parsed: https://github.com/modelcontextprotocol/php-sdk/issues/399
    faults
        .client(robustness::READS_LAWFUL_RESULTS, || {
            rejecting(|_, result| {
                result["content"]
                    .as_array()
                    .is_some_and(|all| all.iter().any(|it| it["type"] == "resource_link"))
            })
        })
        .named("php-sdk-399");
}

fn failures(faults: &mut Mutants) {
    use robustness::*;
    // One 5xx breaks the connection for good: https://github.com/modelcontextprotocol/go-sdk/issues/683
    faults
        .client(SURVIVES_FAILED_CALL, || {
            responded(|head, agent| head.status.is_server_error().then(|| agent.exit()))
        })
        .over(Transport::Http)
        .named("go-sdk-683");

    // So does error -32021, which comes with 400: https://github.com/modelcontextprotocol/go-sdk/issues/1117
    faults
        .client(SURVIVES_FAILED_CALL, || {
            receiving(|message, agent| {
                let is_call = agent.method_answered_by(message) == Some(Method::CallTool);
                (is_call && message["error"]["code"] == code::MISSING_CAPABILITY).then(|| agent.exit())
            })
        })
        .over(Transport::Http)
        .named("go-sdk-1117");

    // A 4xx is raised where no call hears of it: https://github.com/modelcontextprotocol/python-sdk/issues/1835
    let unheard =
        |status: StatusCode| status.is_client_error() && ![401, 403, 404, 405].contains(&status.as_u16());
    faults.client(NOTICES_FAILED_EXCHANGE, move || swallowing(unheard)).on(LEGACY).named("python-sdk-1835");

    // So is a body that is no JSON-RPC message: https://github.com/modelcontextprotocol/python-sdk/issues/1144
    faults
        .client(NOTICES_FAILED_EXCHANGE, || swallowing(|status| status == StatusCode::OK))
        .named("python-sdk-1144");
}

/// Takes the answer to a call for an acknowledgement, if it is no stream and its status `is_missed`.
fn swallowing(is_missed: fn(StatusCode) -> bool) -> ClientInterceptor {
    through(around(async move |request, next| {
        let is_call = request.is(Method::CallTool);
        let mut response = next.run(request).await;
        if is_call && is_missed(response.head.status) && !response.head.is_stream() {
            response.head.status = StatusCode::ACCEPTED;
        }
        response
    }))
}

fn streams(faults: &mut Mutants) {
    // Connecting waits for the head of the GET stream: https://github.com/modelcontextprotocol/go-sdk/issues/633
    faults.client(robustness::NEEDS_NO_EXTRAS, waiting_for_the_get).named("go-sdk-633");

    // A GET stream that ends well is opened again without end: https://github.com/modelcontextprotocol/python-sdk/issues/3257
    // The SDK waits a second each time, which is lawful. This is the same loop with no such delay.
    faults
        .client(robustness::NEEDS_NO_EXTRAS, || reopening(Duration::from_millis(5)))
        .on(Revision::V2025_06_18)
        .named("python-sdk-3257");

    // A stream is resumed after its response: https://github.com/modelcontextprotocol/typescript-sdk/pull/1191
    faults.client(resume::CLIENT_STOPS_WHEN_ANSWERED, resuming_every_stream);

    // An event with empty data is parsed as JSON: https://github.com/modelcontextprotocol/python-sdk/pull/1670
    faults
        .client(robustness::STAYS_UP, || {
            event(|event, agent| (event.data.is_some() && event.payload().is_none()).then(|| agent.exit()))
        })
        .over(Transport::Http)
        .named("python-sdk-1670");

    // An event of another name ends the connection: https://github.com/modelcontextprotocol/java-sdk/issues/474
    faults
        .client(robustness::STAYS_UP, || {
            event(|event, agent| {
                (!event.is_named("message") && !event.is_named("endpoint")).then(|| agent.exit())
            })
        })
        .over(Transport::Sse)
        .on(LEGACY)
        .named("java-sdk-474");

    // A new stream of HTTP+SSE is used with no new handshake: https://github.com/modelcontextprotocol/typescript-sdk/issues/510
    faults
        .client(lifecycle::INITIALIZE_FIRST, reconnecting_unannounced)
        .over(Transport::Sse)
        .via("failed-exchanges")
        .named("typescript-sdk-510");
}

fn waiting_for_the_get() -> ClientInterceptor {
    let turn = tokio::sync::RwLock::new(());
    through(around(async move |request, next| {
        if request.head.method == Verb::GET {
            let _all_wait = turn.write().await;
            return next.run(request).await;
        }
        sleep(Duration::from_millis(1)).await;
        drop(turn.read().await);
        next.run(request).await
    }))
}

/// The value of the last `field` in the text of some events.
fn last_field(piece: &Piece, field: &str) -> Option<String> {
    let Piece::Raw(bytes) = piece else { return None };
    String::from_utf8_lossy(bytes)
        .lines()
        .rev()
        .find_map(|line| Some(line.strip_prefix(field)?.trim().into()))
}

fn resuming_every_stream() -> ClientInterceptor {
    through(around(async |request, next| {
        let (mut response, mut get) = (next.run(request.clone()).await, request.clone());
        if request.is(Method::CallTool) && response.head.is_stream() {
            response.map_stream(|pieces| {
                pieces.inspect(move |piece| {
                    let Some(id) = last_field(piece, "id:")
                        .filter(|_| last_field(piece, "data:").is_some_and(|it| it.contains("\"result\"")))
                    else {
                        return;
                    };
                    (get.head.method, get.body, get.message) = (Verb::GET, "".into(), Value::Null);
                    get.head.headers.set(header::LAST_EVENT_ID, id);
                    tokio::task::spawn_local(next.run(get.clone()));
                })
            });
        }
        response
    }))
}

/// Opens the stream again once it has ended, as an `EventSource` does, and posts to the endpoint of the new one.
fn reconnecting_unannounced() -> ClientInterceptor {
    let endpoint = Rc::new(RefCell::new(None::<String>));
    through(around(async move |mut request, next| {
        if request.is(Method::Cancelled) && endpoint.borrow().is_some() {
            return Response::empty(StatusCode::ACCEPTED);
        }
        if request.head.method != Verb::GET {
            request.head.target = endpoint.borrow().clone().unwrap_or(request.head.target);
            return next.run(request).await;
        }
        let (mut response, endpoint) = (next.run(request.clone()).await, endpoint.clone());
        let again = stream::once(async move {
            sleep(Duration::from_secs(1)).await;
            let Body::Streamed(mut pieces) = next.run(request).await.body else {
                return stream::empty().boxed_local();
            };
            let announced = pieces.next().await.and_then(|first| last_field(&first, "data:"));
            endpoint.replace(announced);
            pieces
        });
        response.map_stream(|pieces| pieces.chain(again.flatten()));
        response
    }))
}

fn endpoints(faults: &mut Mutants) {
    use sse::CLIENT_POSTS_TO_ENDPOINT;
    let resolving = |resolve: fn(&str) -> String| {
        move || {
            event(move |event, _| {
                let announced = event.data.clone().filter(|_| event.is_named("endpoint"));
                announced
                    .into_iter()
                    .for_each(|it| event.data = Some(resolve(&String::from_utf8_lossy(&it)).into()));
            })
        }
    };
    // A whole URL is appended to that of the stream: https://github.com/modelcontextprotocol/kotlin-sdk/issues/83
    faults
        .client(
            CLIENT_POSTS_TO_ENDPOINT,
            resolving(|uri| if uri.contains("://") { format!("./{uri}") } else { uri.into() }),
        )
        .named("kotlin-sdk-83");

    // A path from the root is taken as relative to the stream: https://github.com/modelcontextprotocol/python-sdk/pull/422
    faults
        .client(CLIENT_POSTS_TO_ENDPOINT, resolving(|uri| uri.trim_start_matches('/').into()))
        .named("python-sdk-422");
}
