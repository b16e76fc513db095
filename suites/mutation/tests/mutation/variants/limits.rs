//! Rate limits and caps on sessions, in each way that servers signal them.

use std::collections::VecDeque;

use futures_util::StreamExt;
use reference::http::Request;

use crate::faults::prelude::*;

type Refusal = fn(&Request) -> Response;

const SECOND: Duration = Duration::from_secs(1);

pub fn register(variants: &mut Mutants) {
    for (name, revision, limit, window, code, text) in [
        ("rate-limit", LEGACY, 50, SECOND, -32000, "Rate limit exceeded, retry in 1 s"),
        ("rate-limit-stateless", Revision::V2026_07_28, 50, SECOND, 429, "Wait"),
        ("rate-limit-as-invalid-request", LEGACY, 20, SECOND, -32600, "Too many requests"),
        ("rate-limit-by-the-minute", LEGACY, 150, SECOND * 60, -32000, "Rate limit exceeded"),
        ("rate-limit-in-other-words", LEGACY, 50, SECOND, -32603, "Zu viele Anfragen"),
    ] {
        let limited = move || {
            let mut is_over = rate(limit, window);
            on_incoming(move |message, wire| {
                (is_request(message) && is_over()).then(|| wire.reply_error(code, text))
            })
        };
        // By the minute, a whole run takes longer than we wait.
        variants
            .server(jsonrpc::UNKNOWN_METHOD_CODE, limited)
            .named(name)
            .on(revision)
            .hiding_nothing(window == SECOND);
        if limit == 20 {
            variants
                .server(jsonrpc::UNKNOWN_METHOD_CODE, limited)
                .named("rate-limit-in-a-200")
                .on(revision)
                .over(Transport::Http);
        }
    }
    let calls_limited = || {
        let mut is_over = rate(10, SECOND);
        let refusal = json!({"isError": true, "content": [{"type": "text", "text": "Rate limit exceeded"}]});
        on_request(Method::CallTool, move |_, wire| is_over().then(|| wire.reply(refusal.clone())))
    };
    variants.server(tools::OUTPUT_CONFORMS, calls_limited).named("rate-limit-in-a-result").on(LEGACY);

    // One tool's backend is out of quota for good, which must not keep the others from being checked.
    let out_of_quota = || {
        let refusal =
            json!({"isError": true, "content": [{"type": "text", "text": "API rate limit exceeded"}]});
        on_request(Method::CallTool, move |call, wire| {
            (call["params"]["name"] == "echo").then(|| wire.reply(refusal.clone()))
        })
    };
    variants.server(tools::OUTPUT_CONFORMS, out_of_quota).named("backend-out-of-quota").on(LEGACY);

    let no_room =
        || on_request(Method::Listen, |_, wire| wire.reply_error(-32603, "Subscription limit reached"));
    variants
        .server(jsonrpc::UNKNOWN_METHOD_CODE, no_room)
        .named("cap-of-no-listens")
        .on(Revision::V2026_07_28)
        .hiding_nothing(false);

    let statuses: [(_, Refusal); 3] = [
        ("rate-limit-429", |_| Response::empty(StatusCode::TOO_MANY_REQUESTS)),
        ("rate-limit-bare-503", |_| Response::empty(StatusCode::SERVICE_UNAVAILABLE)),
        ("rate-limit-403", |_| Response::empty(StatusCode::FORBIDDEN).with("X-RateLimit-Remaining", "0")),
    ];
    for (name, refusal) in statuses {
        let limited = move || {
            let mut is_over = rate(50, SECOND);
            instead(move |request| is_over().then(|| refusal(request)))
        };
        variants.http(jsonrpc::UNKNOWN_METHOD_CODE, limited).named(name).on(LEGACY);
    }

    let caps: [(_, _, Refusal); 6] = [
        ("cap-503", 5, |_| Response::empty(StatusCode::SERVICE_UNAVAILABLE).with("Retry-After", "60")),
        ("cap-429", 5, |_| Response::empty(StatusCode::TOO_MANY_REQUESTS)),
        ("cap-500", 5, |_| Response::refusal(StatusCode::INTERNAL_SERVER_ERROR, "Too many sessions")),
        ("cap-in-other-words", 5, |_| Response::empty(StatusCode::BAD_REQUEST)),
        ("cap-in-a-200", 5, |request| {
            let error = json!({"code": -32000, "message": "Complet"});
            Response::json(
                StatusCode::OK,
                &json!({"jsonrpc": "2.0", "id": request.message["id"], "error": error}),
            )
        }),
        ("cap-of-one", 1, |_| Response::empty(StatusCode::CONFLICT)),
    ];
    for (name, cap, refusal) in caps {
        variants
            .http(session::ENDED_404, move || session_cap(cap, refusal))
            .named(name)
            .hiding_nothing(cap > 1);
    }
    variants
        .http(jsonrpc::UNKNOWN_METHOD_CODE, || stream_cap(2))
        .named("cap-on-streams")
        .over(Transport::Sse)
        .on(Revision::V2024_11_05);
}

fn is_request(message: &Value) -> bool {
    message["method"].is_string() && (message["id"].is_string() || message["id"].is_i64())
}

/// Says whether one more would be over the limit, and counts it if not.
fn rate(limit: usize, window: Duration) -> impl FnMut() -> bool {
    let mut recent = VecDeque::<Instant>::new();
    move || {
        recent.retain(|at| at.elapsed() < window);
        let is_over = recent.len() >= limit;
        recent.extend((!is_over).then(Instant::now));
        is_over
    }
}

fn session_cap(cap: usize, refusal: Refusal) -> impl Layer {
    let open = Cell::new(0);
    around(async move |request, next| {
        let (opens, ends) = (request.is(Method::Initialize), request.head.method == Verb::DELETE);
        let opens = opens && request.header("Mcp-Session-Id").is_none();
        if opens && open.get() >= cap {
            return refusal(&request);
        }
        open.update(|count| count + usize::from(opens));
        let response = next.run(request).await;
        let has_opened = response.head.headers.has("Mcp-Session-Id");
        open.update(|count| {
            count - usize::from((opens && !has_opened) || (ends && response.head.status.is_success()))
        });
        response
    })
}

fn stream_cap(cap: usize) -> impl Layer {
    // Each open stream holds a clone.
    let places = Rc::new(());
    around(async move |request, next| {
        if request.head.method == Verb::GET && Rc::strong_count(&places) > cap {
            return Response::empty(StatusCode::SERVICE_UNAVAILABLE);
        }
        let place = (request.head.method == Verb::GET).then(|| places.clone());
        let mut response = next.run(request).await;
        response.map_stream(move |pieces| {
            pieces.inspect(move |_| {
                let _held = &place;
            })
        });
        response
    })
}
