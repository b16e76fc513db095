use super::common::*;

pub fn register(faults: &mut Mutants) {
    statuses(faults);
    content(faults);
    bodies(faults);
    legacy(faults);
    outages(faults);
}

fn statuses(faults: &mut Mutants) {
    let lists_elsewhere =
        || instead(|r| r.is(Method::ListPrompts).then(|| Response::empty(StatusCode::TEMPORARY_REDIRECT)));
    for single in [http::SINGLE_ENDPOINT_LEGACY, http::SINGLE_ENDPOINT] {
        faults.http(single, lists_elsewhere);
    }
    let anonymous = |_: &Request, response: &mut Response| {
        let mut refusal = response.message();
        if response.head.status == 400 && refusal.is_object() {
            refusal["id"] = Value::Null;
            response.body = Body::Whole(refusal.to_string().into());
        }
    };
    faults
        .http(jsonrpc::RESPONSE_ID_ECHO, move || after(anonymous))
        .named("in-a-400")
        .via("refusals-keep-the-id");
    faults.http(http::ACCEPTED_202, || restatus(202, StatusCode::OK)).on(LEGACY).named("status");
    let with_body = |_: &Request, response: &mut Response| {
        if response.head.status == 202 {
            response.body = Body::Whole("Accepted".into());
        }
    };
    faults.http(http::ACCEPTED_202, move || after(with_body)).on(LEGACY).named("body");
    faults.http(http::REFUSED_ERROR_STATUS, || {
        let error = json!({"jsonrpc": "2.0", "error": {"code": -32601, "message": "no"}});
        instead(move |r| {
            let is_known = Method::ALL.iter().any(|method| r.is(*method));
            (is_one_way(r) && r.message["method"].is_string() && !is_known)
                .then(|| Response::json(StatusCode::OK, &error))
        })
    });
    faults.http(http::ROUTINE_INPUT_ACCEPTED, || {
        overruling(|r| r.is(Method::Initialized), StatusCode::BAD_REQUEST)
    });
    let unparsed = |request: &Request, response: &mut Response| {
        if request.head.method == Verb::POST && request.message.is_null() && response.head.status != 403 {
            response.head.status = StatusCode::INTERNAL_SERVER_ERROR;
        }
    };
    faults
        .http(http::MISTAKE_NOT_500, move || after(unparsed))
        .named("bad-json")
        .via("text-that-is-not-json");
    faults
        .http(sse::MISTAKE_NOT_500, move || after(unparsed))
        .on(Revision::V2024_11_05)
        .via("text-that-is-not-json");
    faults
        .http(http::MISTAKE_NOT_500, || {
            answering(
                |r| r.head.method == Verb::POST && !r.head.headers.has(header::CONTENT_TYPE),
                StatusCode::INTERNAL_SERVER_ERROR,
            )
        })
        .named("no-content-type");
    let invalid_params = |_: &Request, response: &mut Response| {
        if response.head.status == 200 && response.message()["error"]["code"] == code::INVALID_PARAMS {
            response.head.status = StatusCode::INTERNAL_SERVER_ERROR;
        }
    };
    faults
        .http(http::MISTAKE_NOT_500, move || after(invalid_params))
        .named("invalid-params")
        .via("ill-typed-params");
    faults.http(http::UNKNOWN_METHOD_404, || restatus(404, StatusCode::OK));
    for (requirement, code) in [
        (http::MISSING_META_400, -32602),
        (http::MISSING_CAPABILITY_400, -32021),
        (http::BAD_VERSION_400, -32022),
    ] {
        faults.http(requirement, move || {
            after(move |_, response| {
                if response.message()["error"]["code"] == code {
                    response.head.status = StatusCode::OK;
                }
            })
        });
    }
    faults
        .http(http::GET_DELETE_405, || restatus(405, StatusCode::NOT_FOUND))
        .config(Config::speaking(Revisions::STATELESS));
    faults.http(http::GET_SSE_OR_405, || {
        instead(|r| is_get(r).then(|| Response::empty(StatusCode::NOT_FOUND)))
    });
}

fn content(faults: &mut Mutants) {
    let typed = http::RESPONSE_CONTENT_TYPE;
    faults
        .http(typed, || after(|_, response| response.head.headers.set(header::CONTENT_TYPE, "text/plain")))
        .named("plain")
        .config(Config::offering(Features::NONE))
        .causes([
            version::ADVERTISED_ACCEPTED,
            version::INITIALIZE_ERROR_NAMES_VERSIONS,
            subscribe::ACK_FIRST,
        ]);
    let chatter = |_: &Request, piece| vec![Piece::Event(Event::message("working")), piece];
    faults
        .http(typed, move || on_piece(chatter))
        .on(LEGACY)
        .named("text-event")
        .causes(resume::PRIMING_EVENT);
    let unfinished = |_: &Request, piece: Piece| match &piece {
        Piece::Event(event) if is_response(&piece) => {
            vec![Piece::Raw(event.to_bytes().trim_ascii_end().to_vec().into())]
        }
        _ => vec![piece],
    };
    faults.http(typed, move || on_piece(unfinished)).on(LEGACY).named("unfinished-event");
    faults
        .http(subscribe::STREAM_IS_SSE, || {
            instead(|r| {
                let result =
                    json!({"resultType": "complete", "_meta": {meta_key::SUBSCRIPTION_ID: r.message["id"]}});
                r.is(Method::Listen).then(|| {
                    Response::json(
                        StatusCode::OK,
                        &json!({"jsonrpc": "2.0", "id": r.message["id"], "result": result}),
                    )
                })
            })
        })
        .causes([meta::SERVER_INFO, tasks::EXT_LISTEN_NEEDS_CAPABILITY]);
}

fn bodies(faults: &mut Mutants) {
    let first_piece_only =
        || instead(|r| r.came_in_pieces.then(|| Response::refusal(StatusCode::BAD_REQUEST, "Parse error")));
    faults.http(http::BODY_IN_PIECES, first_piece_only).named("first-piece");
    faults.http(sse::BODY_IN_PIECES, first_piece_only).on(Revision::V2024_11_05);
    let latin_1 =
        || before(|r| r.body = r.body.iter().map(|byte| char::from(*byte)).collect::<String>().into());
    faults
        .http(http::BODY_IN_PIECES, latin_1)
        .named("latin-1")
        .causes([jsonrpc::RESPONSE_ID_ECHO, progress::KNOWN_TOKEN]);
    let first_line =
        || before(|r| r.body.truncate(r.body.iter().position(|byte| *byte == b'\n').unwrap_or(usize::MAX)));
    faults.http(http::BODY_IN_PIECES, first_line).named("first-line").via("body-of-several-lines");
    let has_charset = |r: &Request| r.header(header::CONTENT_TYPE).is_some_and(|kind| kind.contains(';'));
    let without_charset = move || answering(has_charset, StatusCode::UNSUPPORTED_MEDIA_TYPE);
    faults.http(http::MEDIA_TYPE_VARIANTS, without_charset);
    faults.http(sse::MEDIA_TYPE_VARIANTS, without_charset).on(Revision::V2024_11_05);
    let lacks_streams = |r: &Request| {
        let first = r.header(header::ACCEPT).unwrap_or_default().to_ascii_lowercase();
        r.head.method == Verb::POST && !first.contains("text/event-stream")
    };
    faults
        .http(http::MEDIA_TYPE_VARIANTS, move || answering(lacks_streams, StatusCode::NOT_ACCEPTABLE))
        .named("first-accept-line");
}

fn legacy(faults: &mut Mutants) {
    let on_endpoint = |change: fn(&mut Event)| move || on_endpoint(change);
    let first = Revision::V2024_11_05;
    faults
        .http(sse::TWO_ENDPOINTS, on_endpoint(|event| event.data = Some("/nowhere".into())))
        .on(first)
        .causes(lifecycle::INITIALIZE_RESULT);
    faults
        .http(sse::ENDPOINT_EVENT, on_endpoint(|event| *event = Event::default()))
        .on(first)
        .named("missing")
        .causes(lifecycle::INITIALIZE_RESULT);
    let as_json = on_endpoint(|event| event.data = Some(r#"{"uri": "/messages"}"#.into()));
    faults
        .http(sse::ENDPOINT_EVENT, as_json)
        .on(first)
        .named("json")
        .causes([lifecycle::INITIALIZE_RESULT, sse::TWO_ENDPOINTS]);
    let greeting = Piece::Event(Event::message(
        json!({"jsonrpc": "2.0", "id": "greeting", "method": "ping"}).to_string(),
    ));
    let greets_first = move || {
        let greeting = greeting.clone();
        on_stream(move |_, pieces| stream::iter([greeting.clone()]).chain(pieces).boxed_local())
    };
    faults.http(sse::ENDPOINT_EVENT, greets_first).on(first).named("late").only_warns();
    let misnamed = |_: &Request, event: &mut Event| {
        if event.is_named("message") {
            event.name = Some("response".into());
        }
    };
    faults.http(sse::MESSAGE_EVENTS, move || on_event(misnamed)).on(first);
    faults.server(sse::DEPRECATED, || ()).on(LEGACY);
}

/// All scenarios share an HTTP server, so these have to be traced to the one that causes them.
fn outages(faults: &mut Mutants) {
    let dies_after_delete = async |request: Request, next: Next| {
        let response = next.run(request.clone()).await;
        if is_delete(&request) && response.head.status.is_success() {
            tokio::task::spawn_local(async move {
                sleep(Duration::from_millis(200)).await;
                next.exit();
            });
        }
        response
    };
    faults
        .http(robustness::STAYS_UP, move || around(dies_after_delete))
        .on(LEGACY)
        .named("late-exit")
        .via("ended-session")
        .via("bad-version-header")
        .via("cut-and-resume")
        .via("two-clients")
        .blames("ended-session");
    let broken_by_a_header = || {
        let mut broken = false;
        instead(move |request| {
            broken |= request
                .header(header::VERSION)
                .is_some_and(|version| !version.starts_with(|c: char| c.is_ascii_digit()));
            broken.then(|| Response::empty(StatusCode::INTERNAL_SERVER_ERROR))
        })
    };
    faults
        .http(http::BAD_VERSION_400_LEGACY, broken_by_a_header)
        .named("500-for-all")
        .via("*-header")
        .via("two-*")
        .blames("bad-version-header");

    let dies_of_a_closed_socket = || {
        on_hang_up(|request, next| {
            if request.is(Method::CallTool) {
                next.exit();
            }
        })
    };
    faults.http(http::SURVIVES_DISCONNECT, dies_of_a_closed_socket).on(LEGACY).via("client-hangs-up");
    faults
        .http(sse::SURVIVES_DISCONNECT, dies_of_a_closed_stream)
        .on(Revision::V2024_11_05)
        .via("client-leaves-during-a-call");
}

/// It dies when a stream closes on which a call that it has not cancelled is still running.
fn dies_of_a_closed_stream() -> impl Layer {
    let running = Rc::new(RefCell::new(HashSet::new()));
    around(async move |request, next| {
        let target = request.head.target.clone();
        if reports_progress(&request) {
            running.borrow_mut().insert((target, request.message["id"].to_string()));
        } else if request.is(Method::Cancelled) {
            running.borrow_mut().remove(&(target, request.message["params"]["requestId"].to_string()));
        }
        let (mut response, running) = (next.run(request).await, running.clone());
        let mut open = OpenStream { endpoint: String::new(), running, server: next };
        response.map_stream(|pieces| pieces.inspect(move |piece| open.see(piece)));
        response
    })
}

struct OpenStream {
    endpoint: String,
    /// The calls of all streams, by endpoint and id.
    running: Rc<RefCell<HashSet<(String, String)>>>,
    server: Next,
}

impl OpenStream {
    fn see(&mut self, piece: &Piece) {
        self.endpoint.extend(endpoint_in(piece));
        if is_response(piece) {
            self.running.borrow_mut().remove(&(self.endpoint.clone(), piece.message()["id"].to_string()));
        }
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        if self.running.borrow().iter().any(|(endpoint, _)| *endpoint == self.endpoint) {
            self.server.exit();
        }
    }
}
