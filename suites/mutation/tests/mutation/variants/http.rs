//! Choices in a server's HTTP.

use protocol::http::{EVENT_STREAM, JSON};

use crate::faults::http::common::*;
use crate::mutant::Mutant;

const FIRST: Revision = Revision::V2024_11_05;
/// The newest revision in which a stream need not begin with an event id.
const UNPRIMED: Revision = Revision::V2025_06_18;

pub fn register(variants: &mut Mutants) {
    replies(variants);
    events(variants);
    get_streams(variants);
    sessions(variants);
    headers(variants);
    legacy(variants);
}

fn choosing(variants: &mut Mutants, nearest: Req, options: Options) -> &mut Mutant {
    variants.server(nearest, || ()).http_options(options)
}

fn replies(variants: &mut Mutants) {
    let (typed, usual) = (http::RESPONSE_CONTENT_TYPE, Options::default());
    // A request may be answered with JSON or with a stream, in either era.
    choosing(variants, typed, Options { replies: Replies::Json, ..usual }).on(LEGACY).named("json");
    choosing(variants, typed, Options { replies: Replies::Stream, ..usual }).named("streams");

    // A media type may have parameters, and any case.
    let respelled = |_: &Request, response: &mut Response| {
        if let Some(kind) = response.head.headers.text(header::CONTENT_TYPE) {
            response
                .head
                .headers
                .set(header::CONTENT_TYPE, format!("{}; charset=UTF-8", kind.to_uppercase()));
        }
    };
    variants.http(typed, move || after(respelled)).named("charset");

    // A socket need not be kept for another request.
    variants
        .http(typed, || after(|_, response| response.head.headers.set("Connection", "close")))
        .on(LEGACY)
        .named("no-keep-alive");

    // A notification that is not understood may be refused.
    let is_unknown = |r: &Request| {
        is_one_way(r) && r.message["method"].is_string() && !Method::ALL.iter().any(|method| r.is(*method))
    };
    variants
        .http(http::REFUSED_ERROR_STATUS, move || overruling(is_unknown, StatusCode::BAD_REQUEST))
        .on(LEGACY)
        .named("unknown-notifications-refused");
    let holds_one = |r: &Request| {
        let messages = r.message.as_array().map_or(std::slice::from_ref(&r.message), Vec::as_slice);
        messages.iter().any(|it| {
            it.get("id").is_none() && it["method"].as_str().is_some_and(|name| Method::parse(name).is_none())
        })
    };
    variants
        .http(jsonrpc::BATCH_RECEIVE, move || {
            instead(move |r| holds_one(r).then(|| Response::empty(StatusCode::BAD_REQUEST)))
        })
        .named("unknown-notifications-refused");

    // 2026-07-28 defines no notification for HTTP, so all may be refused, or none.
    variants
        .http(http::ACCEPTED_202, || overruling(is_one_way, StatusCode::BAD_REQUEST))
        .skips()
        .named("no-notifications");
    variants
        .server(http::REFUSED_ERROR_STATUS, || ())
        .config(Config::speaking(Revisions::STATELESS))
        .skips()
        .named("every-notification");

    // Before 2026-07-28 no status is fixed for a JSON-RPC error.
    let with_status = |_: &Request, response: &mut Response| {
        if response.message()["error"]["code"] == code::INVALID_PARAMS {
            response.head.status = StatusCode::BAD_REQUEST;
        }
    };
    variants
        .http(http::MISTAKE_NOT_500, move || after(with_status))
        .http_options(Options { replies: Replies::Json, ..usual })
        .on(LEGACY)
        .named("errors-under-400");

    // HTTP lets a server limit a body, and ask for its length.
    variants
        .http(robustness::LONG_MESSAGE, || {
            answering(|r| r.body.len() > 100_000, StatusCode::PAYLOAD_TOO_LARGE)
        })
        .named("413");
    variants
        .http(http::BODY_IN_PIECES, || {
            answering(|r| r.head.headers.has(header::TRANSFER_ENCODING), StatusCode::LENGTH_REQUIRED)
        })
        .named("411");
}

/// Writes each event as `spell` has it.
fn spelling(spell: fn(String) -> String) -> impl Layer {
    on_piece(move |_, piece| match piece {
        Piece::Event(event) => {
            vec![Piece::Raw(spell(String::from_utf8_lossy(&event.to_bytes()).into()).into())]
        }
        other => vec![other],
    })
}

/// What the standard for server-sent events leaves open.
fn events(variants: &mut Mutants) {
    type Respell = fn(String) -> String;
    let spellings: [(_, Respell); 6] = [
        ("crlf", |event| event.replace('\n', "\r\n")),
        ("bare-cr", |event| event.replace('\n', "\r")),
        ("unnamed-events", |event| event.replacen("event: message\n", "", 1)),
        ("comments", |event| format!(": keep-alive\n\n:\n{event}")),
        ("data-on-several-lines", |event| event.replacen("data: {", "data:{\ndata:", 1)),
        ("events-of-another-type", |event| format!("{event}event: heartbeat\ndata: still here\n\n")),
    ];
    for (name, spell) in spellings {
        variants.http(http::RESPONSE_CONTENT_TYPE, move || spelling(spell)).on(LEGACY).named(name);
    }

    // Event ids are optional, and so is resumption.
    choosing(variants, resume::EVENT_ID_UNIQUE, Options { event_ids: false, ..Options::default() })
        .on(UNPRIMED)
        .skips()
        .named("no-event-ids");

    // Once it has sent an event id, a server may close the socket and have the client poll.
    variants.http(resume::RETRY_BEFORE_CLOSE, || closing_early(Some(10))).named("polling");
}

fn get_streams(variants: &mut Mutants) {
    // A GET that is slow to be taken up may find that a later DELETE has ended its session.
    let overtaken = async |request: Request, next: Next| {
        if is_get(&request) {
            sleep(Duration::from_millis(400)).await;
        }
        next.run(request).await
    };
    variants.http(http::GET_SSE_OR_405, move || around(overtaken)).named("slow-to-take-a-get");
    // A server need not offer one.
    let none = Options { get_stream: false, ..Options::default() };
    choosing(variants, http::GET_SSE_OR_405, none).named("no-get-stream");
    choosing(variants, http::NO_BROADCAST, none).skips().named("no-get-stream");

    // The official SDKs refuse a second one while the first is open.
    let one_at_a_time = || {
        let mut open = HashMap::<_, std::rc::Weak<()>>::new();
        after(move |request, response| {
            if !is_get(request) || !response.head.is_stream() {
                return;
            }
            if open.get(&session_of(request)).is_some_and(|stream| stream.strong_count() > 0) {
                return *response = Response::refusal(StatusCode::CONFLICT, "One stream is open already");
            }
            let held = Rc::new(());
            open.insert(session_of(request), Rc::downgrade(&held));
            response.map_stream(|pieces| pieces.inspect(move |_| drop(held.clone())));
        })
    };
    variants.http(http::GET_STREAM_REOPENS, one_at_a_time).named("one-get-stream");

    // It may close one at any time, such as when another opens.
    let replacing = || {
        let mut open = HashMap::new();
        on_stream(move |request, pieces| {
            if !is_get(request) {
                return pieces;
            }
            let (keep, replaced) = tokio::sync::oneshot::channel::<()>();
            open.insert(session_of(request), keep);
            let farewell = Piece::Event(Event { retry: Some(1000), ..Event::default() });
            pieces.take_until(replaced).chain(stream::iter([farewell])).boxed_local()
        })
    };
    variants.http(http::NO_BROADCAST, replacing).named("newest-get-stream");

    // Messages that are equal are not the same message, and each may take any stream.
    let twice = || on_sent(Method::ToolsChanged, |changed, wire| wire.send(changed.clone()));
    variants.server(http::NO_BROADCAST, twice).named("equal-notifications-in-turn");
}

fn sessions(variants: &mut Mutants) {
    // A session id is optional.
    choosing(
        variants,
        session::ENDED_404,
        Options { session_ids: false, get_stream: false, event_ids: false, ..Options::default() },
    )
    .config(Config::offering(Features::NONE))
    .on(UNPRIMED)
    .skips()
    .named("no-session-ids");

    // It may hold any visible character.
    variants
        .http(session::ID_VISIBLE_ASCII, || renaming(|_, id| format!("!\"{{v1}}.{id}=,;~")))
        .named("punctuation");

    // It may be repeated on every response.
    let repeating = |request: &Request, response: &mut Response| {
        if let Some(id) = session_of(request).filter(|_| response.head.status.is_success()) {
            response.head.headers.set(header::SESSION_ID, id);
        }
    };
    variants.http(session::ID_VISIBLE_ASCII, move || after(repeating)).named("repeated");

    // A server may forbid DELETE, or confirm it with any status of success.
    choosing(variants, session::ENDED_404, Options { delete: false, ..Options::default() })
        .skips()
        .named("no-delete");
    let no_content = |request: &Request, response: &mut Response| {
        if is_delete(request) && response.head.status == 200 {
            response.head.status = StatusCode::NO_CONTENT;
        }
    };
    variants.http(session::ENDED_404, move || after(no_content)).named("delete-204");

    // It need not want a session for a ping.
    let pings_for_anyone = || {
        after(|request, response| {
            let is_plain =
                request.is(Method::Ping) && request.awaits_response() && session_of(request).is_none();
            if is_plain && response.head.status == 400 {
                let pong = json!({"jsonrpc": "2.0", "id": request.message["id"], "result": {}});
                *response = Response::json(StatusCode::OK, &pong);
            }
        })
    };
    variants.http(session::MISSING_ID_400, pings_for_anyone).named("pings-for-anyone");
}

fn headers(variants: &mut Mutants) {
    // Only 2025-11-25 fixes the status for a foreign Origin, and Host may be checked first.
    variants
        .http(http::ORIGIN_VALIDATED, || restatus(403, StatusCode::BAD_REQUEST))
        .on(UNPRIMED)
        .named("400");
    let is_rebound = |r: &Request| r.header(header::HOST) != Some("localhost");
    variants
        .http(http::ORIGIN_403, move || answering(is_rebound, StatusCode::MISDIRECTED_REQUEST))
        .named("host-first");

    // Which origins are valid is the server's choice: those of local pages, or none.
    variants.http(http::CORS_COVERS_HEADERS, || cors("*", header::SESSION_ID)).on(LEGACY).named("cors");
    variants
        .http(http::ORIGIN_VALIDATED, || {
            answering(|r| r.head.headers.has(header::ORIGIN), StatusCode::FORBIDDEN)
        })
        .named("no-origin-at-all");

    // It may hold a client to what the text asks of Accept and Content-Type.
    let is_careless = |r: &Request| {
        let headers = &r.head.headers;
        let accepts_both = headers.lists(header::ACCEPT, JSON) && headers.lists(header::ACCEPT, EVENT_STREAM);
        r.head.method == Verb::POST && !(accepts_both && headers.content_is(JSON))
    };
    variants
        .http(http::MEDIA_TYPE_VARIANTS, move || answering(is_careless, StatusCode::NOT_ACCEPTABLE))
        .named("strict");

    // It may speak one version only, and then need not assume 2025-03-26.
    let lacks_version = |r: &Request| session_of(r).is_some() && !r.head.headers.has(header::VERSION);
    variants
        .http(http::VERSION_HEADER_DEFAULT, move || overruling(lacks_version, StatusCode::BAD_REQUEST))
        .config(Config::speaking(Revisions::only(LEGACY)))
        .skips()
        .named("one-version");

    // It may refuse an initialize whose header and body disagree.
    let disagrees = |r: &Request| {
        r.is(Method::Initialize)
            && r.header(header::VERSION).is_some_and(|v| r.message["params"]["protocolVersion"] != v)
    };
    variants
        .http(http::NEGOTIATED_VERSION_SERVED, move || answering(disagrees, StatusCode::BAD_REQUEST))
        .named("header-as-in-the-body");

    // An intermediary that finds a mismatch need not send a JSON-RPC error.
    let gateway = |_: &Request, response: &mut Response| {
        if response.message()["error"]["code"] == code::HEADER_MISMATCH {
            *response = Response::empty(StatusCode::BAD_REQUEST);
        }
        response.head.headers.set("Via", "1.1 gateway");
    };
    variants.http(http::HEADER_MISMATCH_REJECTED, move || after(gateway)).named("gateway");

    // What binds a server of 2026-07-28 alone does not bind one of both eras.
    variants.server(http::GET_DELETE_405, || ()).skips().named("both-eras");
    variants
        .server(http::GET_DELETE_405, || ())
        .config(Config::speaking(Revisions::STATELESS))
        .named("one-era");
}

fn legacy(variants: &mut Mutants) {
    // The endpoint is any URI reference.
    let absolute = |event: &mut Event| {
        event.data = event.data.as_ref().map(|path| [&b"http://localhost"[..], path].concat().into())
    };
    variants.http(sse::ENDPOINT_EVENT, move || on_endpoint(absolute)).on(FIRST).named("absolute");
    let relative = |event: &mut Event| event.data = event.data.as_ref().map(|path| path.slice(1..));
    variants.http(sse::ENDPOINT_EVENT, move || on_endpoint(relative)).on(FIRST).named("relative");

    // Nothing is said of the answer to a POST.
    let with_text = |_: &Request, response: &mut Response| {
        if response.head.status == 202 {
            *response = Response::whole(StatusCode::OK, "text/plain", "Accepted");
        }
    };
    variants.http(sse::TWO_ENDPOINTS, move || after(with_text)).on(FIRST).named("200-with-text");
    variants.http(sse::MESSAGE_EVENTS, || responding_in_posts(false)).on(FIRST).named("copy-in-the-post");

    // A web framework may redirect the endpoint to itself with a slash.
    let mounted = |request: &mut Request| {
        let (path, query) = request.head.target.split_once('?')?;
        let (redirect, bare) =
            (format!("{path}/?{query}"), path.strip_suffix('/').map(|path| format!("{path}?{query}")));
        let Some(bare) = bare else {
            return Some(Response::empty(StatusCode::TEMPORARY_REDIRECT).with(header::LOCATION, redirect));
        };
        request.head.target = bare;
        None
    };
    variants.http(sse::TWO_ENDPOINTS, move || instead(mounted)).on(FIRST).named("slash-added");

    // Input that cannot be read may be refused by its status alone.
    let is_unreadable = |r: &Request| r.head.method == Verb::POST && r.message.is_null();
    variants
        .http(jsonrpc::PARSE_ERROR, move || answering(is_unreadable, StatusCode::BAD_REQUEST))
        .over(Transport::Sse)
        .on(FIRST)
        .named("400-on-sse");
}
