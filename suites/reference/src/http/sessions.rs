//! Streamable HTTP in the handshake era.

use protocol::http::{JSON, Method};
use protocol::model::Method::Initialize;
use tokio::sync::{Mutex, mpsc};

use super::endpoint::{Endpoint, unguessable_id};
use super::exchange::acknowledge;
use super::store::{Source, Store};
use super::{Replies, Request, Response};
use crate::prelude::*;
use crate::{Output, ServerSession};

/// By session id, which is empty where none is issued.
pub type Sessions = RefCell<FxHashMap<String, Rc<Open>>>;

pub struct Open {
    session: ServerSession,
    /// The messages that belong to no request.
    general: Source,
    store: Store,
}

pub async fn serve(http: &Endpoint, sessions: &Sessions, request: &Request) -> Response {
    let is_spoken =
        |revision: Revision| !revision.is_stateless() && http.server.config().revisions.contains(revision);
    let version = request.head.headers.get(header::VERSION).filter(|_| !request.is(Initialize));
    if version.is_some_and(|version| !String::from_utf8_lossy(version).parse().is_ok_and(is_spoken)) {
        return Response::refusal(StatusCode::BAD_REQUEST, "Unsupported protocol version");
    }
    let id = match request.header(header::SESSION_ID).filter(|_| http.options.session_ids) {
        Some(id) => id,
        None if request.is(Initialize) => return initialize(http, sessions, request).await,
        None if http.options.session_ids => {
            return Response::refusal(StatusCode::BAD_REQUEST, "Send a session id");
        }
        None => "",
    };
    let Some(open) = sessions.borrow().get(id).cloned() else {
        return Response::refusal(StatusCode::NOT_FOUND, "There is no such session");
    };
    match (&request.head.method, request.header(header::LAST_EVENT_ID)) {
        (&Method::POST, _) => open.post(http, request).await,
        (&Method::GET, Some(last)) if http.options.event_ids => open
            .store
            .resume(last)
            .unwrap_or_else(|| Response::refusal(StatusCode::BAD_REQUEST, "Unknown event id")),
        (&Method::GET, _) if http.options.get_stream => {
            open.store.open(open.general.clone(), open.primes(), None)
        }
        (&Method::DELETE, _) if http.options.delete && http.options.session_ids => {
            sessions.borrow_mut().remove(id);
            open.session.end_input();
            Response::empty(StatusCode::OK)
        }
        _ => Response::method_not_allowed(match (http.options.get_stream, http.options.delete) {
            (true, true) => "GET, POST, DELETE",
            (true, false) => "GET, POST",
            (false, true) => "POST, DELETE",
            (false, false) => "POST",
        }),
    }
}

async fn initialize(http: &Endpoint, sessions: &Sessions, request: &Request) -> Response {
    let (sink, general) = mpsc::unbounded_channel();
    let (general, store) = (Rc::new(Mutex::new(general)), Store::new(http.options.event_ids));
    let open = Rc::new(Open { session: http.open_session(sink), general, store });
    let response = open.post(http, request).await;
    let id = if http.options.session_ids { unguessable_id() } else { String::new() };
    sessions.borrow_mut().insert(id.clone(), open);
    if id.is_empty() { response } else { response.with(header::SESSION_ID, id) }
}

impl Open {
    async fn post(&self, http: &Endpoint, request: &Request) -> Response {
        let is_refused_batch =
            request.message.is_array() && self.session.negotiated() != Some(Revision::V2025_03_26);
        if !request.awaits_response() || is_refused_batch {
            return acknowledge(request, &self.session);
        }
        let mut outputs = request.start(&self.session);
        let prefers_json = http.options.replies == Replies::Json || request.is(protocol::Method::GetTask);
        let first = if prefers_json { outputs.recv().await } else { None };
        match first {
            Some(Output::Message { value, bytes }) if value.get("method").is_none() => {
                Response::whole(StatusCode::OK, JSON, bytes)
            }
            first => self.store.open(Rc::new(Mutex::new(outputs)), self.primes(), first),
        }
    }

    /// Clients of earlier revisions may choke on an event with empty data.
    fn primes(&self) -> bool {
        self.session.negotiated() >= Some(Revision::V2025_11_25)
    }
}
