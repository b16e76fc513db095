//! The HTTP+SSE transport of 2024-11-05.

use std::rc::Rc;

use futures_util::{StreamExt, stream};
use protocol::framing::sse::Event;
use protocol::http::StatusCode;
use tokio::sync::mpsc;

use super::exchange::pieces;
use super::{HttpServer, MESSAGES_PATH, Piece, Request, Response, unguessable_id};

/// A session lasts as long as its stream.
struct Lease {
    http: Rc<HttpServer>,
    endpoint: String,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let ended = self.http.legacy_sessions.borrow_mut().remove(&self.endpoint);
        ended.inspect(|(session, _)| session.end_input());
    }
}

pub fn open(http: &Rc<HttpServer>) -> Response {
    let endpoint = format!("{MESSAGES_PATH}?session={}", unguessable_id());
    let (sink, outputs) = mpsc::unbounded_channel();
    let session = http.open_session(sink.clone());
    http.legacy_sessions.borrow_mut().insert(endpoint.clone(), (session, sink));
    let first = Piece::Event(Event { name: Some("endpoint".into()), ..Event::message(endpoint.clone()) });
    let lease = Lease { http: http.clone(), endpoint };
    Response::stream(stream::iter([first]).chain(pieces(outputs)).inspect(move |_| {
        let _held = &lease;
    }))
}

pub fn post(http: &HttpServer, request: &Request) -> Response {
    let Some((session, sink)) = http.legacy_sessions.borrow().get(&request.head.target).cloned() else {
        return Response::refusal(StatusCode::NOT_FOUND, "There is no such session");
    };
    request.deliver(&session, sink);
    Response::empty(StatusCode::ACCEPTED)
}
