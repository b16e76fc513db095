//! The HTTP+SSE transport of 2024-11-05.

use futures_util::{StreamExt, stream};
use protocol::framing::sse::Event;
use tokio::sync::mpsc;

use super::endpoint::{Endpoint, unguessable_id};
use super::exchange::pieces;
use super::{MESSAGES_PATH, Piece, Request, Response};
use crate::prelude::*;
use crate::{ServerSession, Sink};

/// By the address that each takes its messages at.
pub type Sessions = Rc<RefCell<FxHashMap<String, (ServerSession, Sink)>>>;

/// A session lasts as long as its stream.
struct Lease {
    sessions: Sessions,
    endpoint: String,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let ended = self.sessions.borrow_mut().remove(&self.endpoint);
        ended.inspect(|(session, _)| session.end_input());
    }
}

pub fn open(http: &Endpoint, sessions: &Sessions) -> Response {
    let endpoint = format!("{MESSAGES_PATH}?session={}", unguessable_id());
    let (sink, outputs) = mpsc::unbounded_channel();
    let session = http.open_session(sink.clone());
    sessions.borrow_mut().insert(endpoint.clone(), (session, sink));
    let first = Piece::Event(Event { name: Some("endpoint".into()), ..Event::message(endpoint.clone()) });
    let lease = Lease { sessions: sessions.clone(), endpoint };
    Response::stream(stream::iter([first]).chain(pieces(outputs)).inspect(move |_| {
        let _held = &lease;
    }))
}

pub fn post(sessions: &Sessions, request: &Request) -> Response {
    let Some((session, sink)) = sessions.borrow().get(&request.head.target).cloned() else {
        return Response::refusal(StatusCode::NOT_FOUND, "There is no such session");
    };
    request.deliver(&session, sink);
    Response::empty(StatusCode::ACCEPTED)
}
