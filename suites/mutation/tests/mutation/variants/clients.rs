//! Choices in what a client does.

use base64::prelude::*;
use protocol::http::mirror;
use reference::client::Reach;

use crate::faults::client::prelude::*;

pub fn register(variants: &mut Mutants) {
    drivers(variants);
    messages(variants);
    answers(variants);
    transports(variants);
}

fn drivers(variants: &mut Mutants) {
    // Nothing makes a client use what it is shown, or ask for it.
    let reaching = |reach| move || habits(move |habits| habits.reach = reach);
    variants.client(pagination::BOTH_FLOWS, reaching(Reach::Lists)).named("only-lists");
    variants.client(lifecycle::CLIENT_WAITS, reaching(Reach::Opens)).skips().named("only-opens");
    variants
        .client(discover::CLIENT_PICKS_LISTED, reaching(Reach::Opens))
        .over(Transport::Http)
        .skips()
        .named("only-discovers");
    // A driver may stop at the first call that fails.
    variants
        .client(robustness::SURVIVES_FAILED_CALL, || habits(|habits| habits.stops_at_failure = true))
        .over(Transport::Http)
        .on(LEGACY)
        .skips()
        .named("stops-at-a-failure");
    // A client need not show icons.
    variants.client(meta::ICON_SAFE_URI, ClientInterceptor::default).skips().named("no-icons");
    // It may speak one era only.
    variants
        .client(jsonrpc::RESULT_TYPE_ABSENT, || habits(|habits| habits.revisions = Revisions::STATELESS))
        .named("one-era");
    // It may speak one revision only, and leave when it is offered another.
    variants
        .client(lifecycle::HANDSHAKE_FAILURES, || habits(|habits| habits.revisions = Revisions::only(LEGACY)))
        .named("one-revision");
    // Progress may put off its time-out, and no limit is given for the maximum.
    variants
        .client(lifecycle::REQUEST_TIMEOUT, || habits(|habits| habits.progress_extends_timeout = true))
        .named("progress-extends-it");
}

fn messages(variants: &mut Mutants) {
    // An id may be a string.
    variants
        .client(jsonrpc::REQUEST_ID_TYPE, || {
            sending(|message, _| {
                if message.get("method").and(message.get("id")).is_some() {
                    message["id"] = format!("request-{}", message["id"]).into();
                }
            })
        })
        .named("string-ids");
    // A client need not ask for progress.
    variants
        .client(lifecycle::TIMEOUT_MAXIMUM, || {
            with_params(Method::CallTool, |params| remove(&mut params["_meta"], meta_key::PROGRESS_TOKEN))
        })
        .skips()
        .named("no-progress");
    // The reason of a cancellation is optional.
    variants
        .client(cancel::STDIO_NOTIFIES, || with_params(Method::Cancelled, |params| remove(params, "reason")))
        .named("no-reason");
    // It may ping before initialize is answered.
    variants
        .client(lifecycle::CLIENT_WAITS, || {
            sending_of(Method::Initialize, |_, agent| agent.send(agent.request(Method::Ping, Value::Null)))
        })
        .named("early-ping");
    // Before 2026-07-28, an empty nextCursor is not said to be a cursor.
    variants
        .client(pagination::CURSOR_OPAQUE, || {
            receiving_result(Method::ListTools, |page, _| {
                if page["nextCursor"] == "" {
                    remove(page, "nextCursor");
                }
            })
        })
        .on(LEGACY)
        .named("empty-cursor-ends");
    // It need not listen for changes.
    variants
        .client(subscribe::CLIENT_CHECKS_ACK, || sending_of(Method::Listen, |_, _| Flow::Drop))
        .skips()
        .named("no-subscriptions");
    // It need not retry after input_required, if it lets the call fail.
    variants
        .client(mrtr::STATE_ECHOED, || habits(|habits| habits.max_rounds = 1))
        .skips()
        .named("never-retries");
}

fn answers(variants: &mut Mutants) {
    // Its user may turn everything down, and then nothing shows that it reads what it is asked.
    variants.client(sampling::CLIENT_VALIDATES_CONTENT, declining).on(LEGACY).skips().named("declines");
    // A form may be dismissed as well as declined.
    variants
        .client(elicitation::CONTENT_ONLY_ON_FORM_ACCEPT, || {
            with_answer(Method::Elicit, |result| {
                result["action"] = "cancel".into();
                remove(result, "content");
            })
        })
        .on(LEGACY)
        .named("dismisses");
    // One mode of elicitation is enough.
    variants
        .client(elicitation::SUPPORTS_A_MODE, || declaring(json!({"elicitation": {"url": {}}})))
        .on(LEGACY)
        .named("urls-only");
    // The list of roots may be empty.
    variants
        .client(roots::CAPABILITY_DECLARED, || {
            with_answer(Method::ListRoots, |result| result["roots"] = json!([]))
        })
        .on(LEGACY)
        .named("no-roots");
    // A person takes a while, and a question that is cancelled meanwhile gets no response.
    variants
        .client(cancel::NO_RESPONSE_LEGACY, || {
            pondering(Method::Elicit, Duration::from_millis(400), |_, _| ())
        })
        .named("heeds-cancellation");
    // Once its user has agreed, a browser may open the page before the answer has left.
    variants
        .client(elicitation::NO_PREFETCH, || {
            let opens = receiving_of(Method::Elicit, |ask, agent| {
                agent.fetch(ask["params"]["url"].as_str().unwrap_or_default(), &[("Accept", "text/html")]);
            });
            opens.and(answering(Method::Elicit, |_, _| Flow::Delay(Duration::from_millis(20))))
        })
        .on(LEGACY)
        .skips()
        .named("browser-first");
    // It may report input that it cannot read, or drop it.
    variants
        .client(jsonrpc::PARSE_ERROR, || {
            on_line(|line, agent| {
                if parsed(line).is_none() {
                    agent.send(error(Value::Null, code::PARSE_ERROR));
                }
            })
        })
        .on(LEGACY)
        .named("reports-it");
}

fn transports(variants: &mut Mutants) {
    // The GET stream is optional.
    variants
        .client(robustness::NEEDS_NO_EXTRAS, || {
            requesting(|request, _| {
                let is_bare = !request.head.headers.has(header::LAST_EVENT_ID);
                Flow::drop_if(request.head.method == Verb::GET && is_bare)
            })
        })
        .named("no-get-stream");
    // Accept may list its types in any order, with weights and with others.
    variants
        .client(http::POST_ACCEPT, || {
            requesting(|request, _| {
                request
                    .head
                    .headers
                    .set(header::ACCEPT, "text/event-stream;q=0.9,*/*;q=0.1,application/json");
            })
        })
        .named("weights");
    // Header names have no case.
    variants
        .client(http::PARAM_MIRRORED, || {
            requesting(|request, _| request.head.headers.respell(str::to_ascii_lowercase))
        })
        .named("lower-case");
    // A value that needs no encoding may get it all the same.
    variants
        .client(http::NAME_HEADER, || {
            requesting(|request, _| {
                let headers = &mut request.head.headers;
                if let Some(name) = headers.get(header::NAME).and_then(|value| mirror::decode(value)) {
                    headers.set(header::NAME, format!("=?base64?{}?=", BASE64_STANDARD.encode(&*name)));
                }
            })
        })
        .named("always-encoded");
    // It may share its code for resuming with the handshake era, which only an event id sets off.
    variants.client(resume::REISSUE_NEW_ID, resuming_in_any_era).named("resumes-when-invited");
    // It may wait longer than the retry field says.
    variants
        .client(resume::CLIENT_HONOURS_RETRY, || {
            event(|event, _| event.retry = event.retry.map(|ms| ms + 300))
        })
        .named("waits-longer");
}

fn resuming_in_any_era() -> ClientInterceptor {
    let latest = Rc::new(RefCell::new(None));
    let noted = latest.clone();
    event(move |event, _| _ = noted.replace(event.id.clone())).and(requesting(move |request, agent| {
        if let Some(id) = latest.take().filter(|_| agent.is_stateless()) {
            (request.head.method, request.body) = (Verb::GET, "".into());
            request.head.headers.set(header::LAST_EVENT_ID, id);
        }
    }))
}
