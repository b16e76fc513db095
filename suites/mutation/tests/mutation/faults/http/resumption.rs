use super::common::*;

pub fn register(faults: &mut Mutants) {
    let accepted = resume::ACCEPTED;
    faults
        .http(accepted, || instead(|r| is_resumption(r).then(|| Response::empty(StatusCode::BAD_REQUEST))))
        .named("refused");
    faults
        .http(accepted, || before(|request| request.head.headers.remove(header::LAST_EVENT_ID)))
        .named("ignored");
    faults
        .http(resume::NOTHING_LOST, || resuming_from(|stream, event| (stream, event + u64::from(event == 2))))
        .causes(resume::ACCEPTED);
    faults
        .http(resume::NOTHING_REPEATED, || resuming_from(|stream, event| (stream, event.saturating_sub(1))));
    faults
        .http(resume::NO_CROSS_STREAM_REPLAY, || {
            resuming_from(|stream, event| (stream - u64::from(event == 2), event))
        })
        .causes(accepted);
    // The stream of `initialize` is the first, the GET stream the second, and the third answers a POST.
    let from_the_get_stream =
        |r: &Request| r.header(header::LAST_EVENT_ID).is_some_and(|id| id.starts_with("1-"));
    faults
        .http(accepted, move || {
            instead(move |r| from_the_get_stream(r).then(|| Response::empty(StatusCode::BAD_REQUEST)))
        })
        .named("get-refused");
    faults
        .http(resume::NO_CROSS_STREAM_REPLAY, || {
            resuming_from(|stream, event| if stream == 1 { (2, 0) } else { (stream, event) })
        })
        .named("on-the-get-stream");
    faults
        .http(http::CLIENTS_ISOLATED, one_event_store)
        .on(LEGACY)
        .named("one-event-store")
        .via("resume-in-another-session");
    faults.http(resume::IN_ORDER, || {
        replaying(|pieces| {
            pieces
                .ready_chunks(2)
                .flat_map(|pair| {
                    let swap = pair.iter().all(is_progress);
                    stream::iter(if swap { pair.into_iter().rev().collect() } else { pair })
                })
                .boxed_local()
        })
    });
    // What is there at once is all of a stream that ended while the client was away.
    faults.http(resume::RESPONSE_KEPT, || {
        replaying(|pieces| {
            pieces
                .ready_chunks(100)
                .flat_map(|ready| {
                    let was_away = ready.len() > 5;
                    stream::iter(ready.into_iter().filter(move |piece| !(was_away && is_response(piece))))
                })
                .boxed_local()
        })
    });
    faults.http(http::DISCONNECT_NOT_CANCEL, || {
        on_event(|request, event| {
            let mut message = Piece::Event(event.clone()).message();
            if is_resumption(request) && message.get("result").is_some() {
                remove(&mut message, "result");
                message["error"] = json!({"code": -32000, "message": "Cancelled"});
                event.data = Some(message.to_string().into());
            }
        })
    });
}

/// The reference server's event ids are the number of the stream and that of the event.
fn resuming_from(shift: fn(u64, u64) -> (u64, u64)) -> impl Layer {
    before(move |request| {
        let parts = request.header(header::LAST_EVENT_ID).and_then(|id| id.split_once('-'));
        if let Some((Ok(stream), Ok(event))) = parts.map(|(stream, event)| (stream.parse(), event.parse())) {
            let (stream, event) = shift(stream, event);
            request.head.headers.set(header::LAST_EVENT_ID, format!("{stream}-{event}"));
        }
    })
}

fn replaying(change: fn(Pieces) -> Pieces) -> impl Layer {
    on_stream(move |request, pieces| if is_resumption(request) { change(pieces) } else { pieces })
}

/// Event ids are unique in the whole server, and one is looked up in the session that issued it, whichever asks.
fn one_event_store() -> impl Layer {
    around(async |mut request, next| {
        let last = request.header(header::LAST_EVENT_ID).and_then(|id| id.split_once('@'));
        if let Some((id, issuer)) = last.map(|(id, issuer)| (id.to_owned(), issuer.to_owned())) {
            request.head.headers.set(header::LAST_EVENT_ID, id);
            request.head.headers.set(header::SESSION_ID, issuer);
        }
        let issuer = session_of(&request).unwrap_or_default();
        let mut response = next.run(request).await;
        response.map_stream(|pieces| {
            pieces.map(move |mut piece| {
                if let Piece::Event(Event { id: Some(id), .. }) = &mut piece {
                    *id = [id, &b"@"[..], issuer.as_bytes()].concat().into();
                }
                piece
            })
        });
        response
    })
}
