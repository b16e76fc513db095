use super::common::*;

const WITH_PROGRESS: &str = "two-calls-with-progress";

pub fn register(faults: &mut Mutants) {
    endings(faults);
    events(faults);
    routing(faults);
}

fn endings(faults: &mut Mutants) {
    let without_ids = Options { event_ids: false, ..Options::default() };
    faults
        .http(http::STREAM_HAS_RESPONSE, || closing_early(None))
        .http_options(without_ids)
        .causes(resume::PRIMING_EVENT)
        .via(WITH_PROGRESS);
    faults.http(http::STREAM_NO_EARLY_CLOSE, || closing_early(Some(10))).via(WITH_PROGRESS);
    faults.http(resume::RETRY_BEFORE_CLOSE, || closing_early(None)).via(WITH_PROGRESS);
    let ends = http::STREAM_ENDS_AFTER_RESPONSE;
    faults
        .http(ends, || on_stream(|_, pieces| pieces.chain(stream::pending()).boxed_local()))
        .named("stays-open");
    let changed = json!({"jsonrpc": "2.0", "method": Method::PromptsChanged.as_str()}).to_string();
    let afterword = move || {
        let changed = Piece::Event(Event::message(changed.clone()));
        on_piece(move |_, piece| if is_response(&piece) { vec![piece, changed.clone()] } else { vec![piece] })
    };
    faults.http(ends, afterword).on(LEGACY).named("goes-on");
}

fn events(faults: &mut Mutants) {
    faults
        .http(http::NO_PROXY_BUFFERING, || {
            after(|_, response| response.head.headers.remove(header::NO_BUFFERING))
        })
        .via(WITH_PROGRESS);
    faults
        .server(resume::PRIMING_EVENT, || ())
        .http_options(Options { event_ids: false, ..Options::default() });
    faults
        .http(resume::EVENT_ID_UNIQUE, || {
            on_event(|_, event| {
                event.id = event
                    .id
                    .as_ref()
                    .and_then(|id| Some(id.slice(id.iter().position(|byte| *byte == b'-')? + 1..)))
            })
        })
        .causes(resume::ACCEPTED);
    let buffering = async |request: Request, next: Next| {
        let is_finite = reports_progress(&request);
        let mut response = next.run(request).await;
        if let (Body::Streamed(pieces), true) = (&mut response.body, is_finite) {
            *pieces = stream::iter(pieces.collect::<Vec<_>>().await).boxed_local();
        }
        response
    };
    faults.http(http::STREAM_NOT_BUFFERED, move || around(buffering));
}

fn routing(faults: &mut Mutants) {
    let to_the_latest_call = || crosswire(|_, piece| is_progress(piece), reports_progress, true);
    faults
        .http(http::STREAM_RELATED_LEGACY, to_the_latest_call)
        .via(WITH_PROGRESS)
        .causes(http::STREAM_ENDS_AFTER_RESPONSE);
    // Without sessions, that call may be another client's.
    faults.http(http::STREAM_RELATED, to_the_latest_call).via(WITH_PROGRESS).causes(progress::KNOWN_TOKEN);
    faults
        .http(http::GET_STREAM_UNRELATED, || crosswire(|_, piece| is_progress(piece), is_get, true))
        .via(WITH_PROGRESS);
    faults
        .http(http::GET_NO_RESPONSES, || {
            crosswire(
                |r, piece| r.is(Method::ListPrompts) && piece.message()["result"].is_object(),
                is_get,
                true,
            )
        })
        .http_options(Options { event_ids: false, ..Options::default() })
        .on(Revision::V2025_06_18)
        .causes(http::STREAM_NO_EARLY_CLOSE);
    broadcasts(faults);
}

fn broadcasts(faults: &mut Mutants) {
    let is_notification =
        |piece: &Piece| piece.message()["method"].is_string() && piece.message()["id"].is_null();
    faults
        .http(http::NO_BROADCAST, move || {
            crosswire(move |request, piece| is_get(request) && is_notification(piece), is_get, false)
        })
        .named("two-gets");
    faults
        .http(http::NO_BROADCAST, || crosswire(|_, piece| is_progress(piece), is_get, false))
        .named("progress-on-post-and-get")
        .via(WITH_PROGRESS)
        .causes([http::GET_STREAM_UNRELATED, progress::INCREASES]);
    faults
        .http(http::NO_BROADCAST, || {
            crosswire(|_, piece| piece.message()["method"] == Method::Log.as_str(), is_get, false)
        })
        .named("logs-on-post-and-get");
    faults
        .server(http::NO_BROADCAST, || also_with_the_call(Method::ToolsChanged))
        .named("one-change-on-post-and-get")
        .only_warns();
    faults
        .http(http::NO_BROADCAST, || crosswire(|_, piece| is_progress(piece), reports_progress, false))
        .http_options(Options { get_stream: false, ..Options::default() })
        .named("progress-on-two-posts")
        .via(WITH_PROGRESS)
        .causes([http::STREAM_RELATED_LEGACY, http::STREAM_ENDS_AFTER_RESPONSE]);
}

/// A notification for the GET stream goes on the stream of the call that causes it as well.
fn also_with_the_call(method: Method) -> impl Interceptor {
    let call = Rc::new(RefCell::new(None::<Wire>));
    let (started, answered) = (call.clone(), call.clone());
    on_request(Method::CallTool, move |_, wire| drop(started.replace(Some(wire.clone()))))
        .and(on_response(Method::CallTool, move |_, _| drop(answered.take())))
        .and(on_sent(method, move |notification, _| {
            call.borrow().iter().for_each(|call| call.send(notification.clone()))
        }))
}
