//! Mutants of a server's HTTP.

mod headers;
mod replies;
mod reported;
mod resumption;
mod sessions;
mod streams;

use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    checks::register! { faults =>
        replies, headers, sessions, streams, resumption, reported,
    }
}

pub mod common {

    pub use std::collections::{HashMap, HashSet};

    pub use futures_util::{Stream, StreamExt, stream};
    pub use protocol::framing::sse::Event;

    pub use reference::http::layer::*;
    pub use reference::http::{Body, Options, Piece, Pieces, Replies, Request, Response};

    pub use crate::faults::prelude::*;

    pub fn is_get(request: &Request) -> bool {
        request.head.method == Verb::GET && !is_resumption(request)
    }

    pub fn is_resumption(request: &Request) -> bool {
        request.head.headers.has(header::LAST_EVENT_ID)
    }

    pub fn is_response(piece: &Piece) -> bool {
        let message = piece.message();
        message.get("result").or(message.get("error")).is_some()
    }

    pub fn is_progress(piece: &Piece) -> bool {
        piece.message()["method"] == Method::Progress.as_str()
    }

    pub fn reports_progress(request: &Request) -> bool {
        request.message["params"]["name"] == "count"
    }

    pub fn session_of(request: &Request) -> Option<String> {
        request.header(header::SESSION_ID).map(String::from)
    }

    pub fn is_delete(request: &Request) -> bool {
        request.head.method == Verb::DELETE
    }

    /// Whether the message has no id, or is a response.
    pub fn is_one_way(request: &Request) -> bool {
        request.message.is_object() && !request.awaits_response()
    }

    /// Answers with `status` each request that `applies` accepts, before the server sees it.
    pub fn answering(applies: fn(&Request) -> bool, status: StatusCode) -> impl Layer {
        instead(move |request| applies(request).then(|| Response::empty(status)))
    }

    /// Answers with `status` each request that `applies` accepts and that the server would serve.
    pub fn overruling(applies: impl Fn(&Request) -> bool + 'static, status: StatusCode) -> impl Layer {
        after(move |request, response| {
            if response.head.status.is_success() && applies(request) {
                *response = Response::empty(status);
            }
        })
    }

    /// Calls `hook` when the client closes a stream that the server has not ended.
    pub fn on_hang_up(hook: impl Fn(&Request, &Next) + 'static) -> impl Layer {
        struct Unfinished(Option<Box<dyn FnOnce()>>);
        impl Drop for Unfinished {
            fn drop(&mut self) {
                self.0.take().into_iter().for_each(|hook| hook());
            }
        }
        let hook = Rc::new(hook);
        around(async move |request, next| {
            let (mut response, hook) = (next.run(request.clone()).await, hook.clone());
            response.map_stream(|mut pieces| {
                let mut unfinished = Unfinished(Some(Box::new(move || hook(&request, &next))));
                stream::poll_fn(move |context| {
                    let (polled, unfinished) = (pieces.poll_next_unpin(context), &mut unfinished);
                    if matches!(polled, std::task::Poll::Ready(None)) {
                        unfinished.0 = None;
                    }
                    polled
                })
            });
            response
        })
    }

    /// Ends the session of `request`, as a DELETE would.
    pub fn end_session(request: &Request, next: &Next) -> impl Future<Output = Response> + use<> {
        let mut delete = request.clone();
        delete.head.method = Verb::DELETE;
        next.run(delete)
    }

    /// Offers CORS to pages on localhost, with these lists of headers.
    pub fn cors(allowed: &'static str, exposed: &'static str) -> impl Layer {
        after(move |request, response| {
            let Some(origin) = request.header(header::ORIGIN).filter(|_| response.head.status != 403) else {
                return;
            };
            if request.head.method == Verb::OPTIONS {
                *response =
                    Response::empty(StatusCode::NO_CONTENT).with("Access-Control-Allow-Headers", allowed);
            }
            response.head.headers.set("Access-Control-Allow-Origin", origin.to_owned());
            response.head.headers.set("Access-Control-Expose-Headers", exposed);
        })
    }

    /// Gives clients other session ids than the server's own.
    pub fn renaming(rename: fn(usize, &str) -> String) -> impl Layer {
        let real = RefCell::new(HashMap::<String, String>::new());
        around(async move |mut request, next| {
            if let Some(id) = request.header(header::SESSION_ID).and_then(|id| real.borrow().get(id).cloned())
            {
                request.head.headers.set(header::SESSION_ID, id);
            }
            let response = next.run(request).await;
            let Some(id) = response.head.headers.text(header::SESSION_ID).map(String::from) else {
                return response;
            };
            let shown = rename(real.borrow().len(), &id);
            real.borrow_mut().insert(shown.clone(), id);
            response.with(header::SESSION_ID, shown)
        })
    }

    /// Ends the stream of each slow call after its first two events.
    pub fn closing_early(retry: Option<u64>) -> impl Layer {
        on_stream(move |request, pieces| match reports_progress(request) {
            true => pieces
                .take(2)
                .chain(stream::iter([Piece::Event(Event { retry, ..Event::default() })]))
                .boxed_local(),
            false => pieces,
        })
    }

    /// Rewrites the endpoint event of HTTP+SSE.
    pub fn on_endpoint(change: fn(&mut Event)) -> impl Layer {
        on_event(move |_, event| {
            if event.is_named("endpoint") {
                change(event);
            }
        })
    }

    /// On HTTP+SSE, answers the POST of a request with its response. With `moves`, the stream does not get it.
    pub fn responding_in_posts(moves: bool) -> impl Layer {
        let waiting =
            Rc::new(RefCell::new(HashMap::<(String, String), tokio::sync::oneshot::Sender<Value>>::new()));
        around(async move |request, next| {
            let (sender, responded) = tokio::sync::oneshot::channel();
            let is_quick = request.is(Method::Initialize) || request.is(Method::Ping);
            if is_quick && request.awaits_response() {
                waiting
                    .borrow_mut()
                    .insert((request.head.target.clone(), request.message["id"].to_string()), sender);
            } else {
                drop(sender);
            }
            let (mut response, waiting, mut endpoint) =
                (next.run(request).await, waiting.clone(), String::new());
            response.map_stream(|pieces| {
                pieces.filter(move |piece| {
                    endpoint.extend(endpoint_in(piece));
                    let key = (endpoint.clone(), piece.message()["id"].to_string());
                    let post = waiting.borrow_mut().remove(&key).filter(|_| is_response(piece));
                    let is_sent = post.is_some_and(|post| post.send(piece.message()).is_ok());
                    std::future::ready(!(moves && is_sent))
                })
            });
            if response.head.status != 202 {
                return response;
            }
            responded.await.map_or(response, |message| Response::json(StatusCode::ACCEPTED, &message))
        })
    }

    pub fn endpoint_in(piece: &Piece) -> Option<String> {
        let Piece::Event(event @ Event { data: Some(data), .. }) = piece else { return None };
        event.is_named("endpoint").then(|| String::from_utf8_lossy(data).into())
    }

    /// Answers with the status `to` wherever the server answers with `from`.
    pub fn restatus(from: u16, to: StatusCode) -> impl Layer {
        after(move |_, response| {
            if response.head.status == from {
                response.head.status = to;
            }
        })
    }

    /// Sends a copy of each piece that `copied` accepts to each stream of its session whose request `receives`
    /// accepts. With `moves`, the latest of those gets it, and no other.
    pub fn crosswire(
        copied: impl Fn(&Request, &Piece) -> bool + Copy + 'static,
        receives: fn(&Request) -> bool,
        moves: bool,
    ) -> impl Layer {
        let receivers = Rc::new(RefCell::new(Vec::new()));
        on_stream(move |request, pieces| {
            let (request, all) = (request.clone(), receivers.clone());
            let (sender, mut copies) = tokio::sync::mpsc::unbounded_channel();
            all.borrow_mut().extend(receives(&request).then(|| (session_of(&request), sender.clone())));
            let own = pieces.filter(move |piece| {
                let (all, is_copied) = (all.borrow(), !is_resumption(&request) && copied(&request, piece));
                let open = all
                    .iter()
                    .rev()
                    .filter(|(session, to)| is_copied && !to.is_closed() && *session == session_of(&request));
                let others =
                    open.take(if moves { 1 } else { usize::MAX }).filter(|(_, to)| !to.same_channel(&sender));
                let copy = match piece {
                    Piece::Event(event) => Piece::Event(Event { id: None, ..event.clone() }),
                    other => other.clone(),
                };
                let delivered = others.filter(|(_, to)| to.send(copy.clone()).is_ok()).count();
                std::future::ready(!(moves && delivered > 0))
            });
            joined(own, stream::poll_fn(move |context| copies.poll_recv(context)))
        })
    }

    /// The pieces of both, until `own` ends.
    fn joined(
        own: impl Stream<Item = Piece> + 'static,
        others: impl Stream<Item = Piece> + 'static,
    ) -> Pieces {
        let merged = stream::select(own.map(Some).chain(stream::iter([None])), others.map(Some));
        merged.scan((), |(), piece| std::future::ready(piece)).boxed_local()
    }
}
