//! One HTTP request and its response, as far as they have got.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::{Message, Stamp};
use crate::Role;
use crate::framing::sse::{self, Event};
use crate::http::{Method, RequestHead, ResponseHead, StatusCode, header};
use crate::report::Exhibit;
use crate::text::clip;

/// How many events, and how much of each one's data, an exchange keeps.
const KEPT_EVENTS: usize = 512;
const KEPT_DATA: usize = 1 << 20;

/// What a rule that reads HTTP is shown, in this order.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Request,
    Head,
    /// A response body that is not an event stream.
    Body(&'a [u8]),
    Item(&'a sse::Item),
    /// A message in the body or event that was just shown.
    Message(&'a Rc<Message>),
    Ended(&'a End),
    /// What the stream owed will not come, on it or on any resumption of it.
    Unanswered,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Complete,
    /// The stream ended inside an event, which clients discard.
    InsideEvent,
    /// The client closed the socket.
    Abandoned,
    /// The socket failed, in this way.
    Broken(String),
    /// The server would not stop answering 429.
    RateLimited,
}

/// An event, and when it arrived.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub at: Duration,
    pub event: Event,
}

#[derive(Debug)]
pub struct Exchange {
    /// That of the request.
    pub stamp: Stamp,
    /// The messages in the request's body, or in that of the request whose stream it resumes.
    pub messages: Vec<Rc<Message>>,
    /// Whether a scenario changed the request's HTTP. Only that scenario knows what to expect of it.
    pub is_probe: bool,
    request: RefCell<RequestHead>,
    sent_at: Cell<Option<Duration>>,
    response: OnceCell<(Duration, ResponseHead)>,
    events: RefCell<Vec<Arrival>>,
    end: OnceCell<End>,
    /// Those who wait for it to change.
    waiting: RefCell<Vec<Waker>>,
}

impl Exchange {
    pub fn new(request: RequestHead, stamp: Stamp, messages: Vec<Rc<Message>>, is_probe: bool) -> Rc<Self> {
        Rc::new(Self {
            stamp,
            messages,
            is_probe,
            request: RefCell::new(request),
            sent_at: Cell::default(),
            response: OnceCell::new(),
            events: RefCell::default(),
            end: OnceCell::new(),
            waiting: RefCell::default(),
        })
    }

    /// It has its headers once it is sent. Do not hold it across an `await`.
    pub fn request(&self) -> Ref<'_, RequestHead> {
        self.request.borrow()
    }

    pub fn is(&self, method: Method) -> bool {
        self.request().method == method
    }

    /// Whether the request is lawful and as any client would send it.
    pub fn is_ordinary(&self) -> bool {
        self.stamp.lawful && !self.is_probe
    }

    pub fn is_resumption(&self) -> bool {
        self.is(Method::GET) && self.request().headers.has(header::LAST_EVENT_ID)
    }

    /// The JSON-RPC requests that it carries.
    pub fn requests(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.messages.iter().filter(|message| message.is_request())
    }

    /// `None` while it waits for its turn.
    pub fn sent_at(&self) -> Option<Duration> {
        self.sent_at.get()
    }

    pub fn response(&self) -> Option<&ResponseHead> {
        self.response.get().map(|(_, head)| head)
    }

    pub fn responded_at(&self) -> Option<Duration> {
        self.response.get().map(|(at, _)| *at)
    }

    pub fn status(&self) -> Option<StatusCode> {
        self.response().map(|head| head.status)
    }

    pub fn is_stream(&self) -> bool {
        self.response().is_some_and(ResponseHead::is_stream)
    }

    /// Its first events. Do not hold them across an `await`.
    pub fn events(&self) -> Ref<'_, [Arrival]> {
        Ref::map(self.events.borrow(), Vec::as_slice)
    }

    pub fn end(&self) -> Option<&End> {
        self.end.get()
    }

    /// Resolves when `holds` does, or the exchange has ended.
    pub async fn until(&self, holds: impl Fn(&Self) -> bool) {
        std::future::poll_fn(|context| {
            if self.end().is_some() || holds(self) {
                return Poll::Ready(());
            }
            let mut waiting = self.waiting.borrow_mut();
            if !waiting.iter().any(|known| known.will_wake(context.waker())) {
                waiting.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await;
    }

    fn wake(&self) {
        self.waiting.take().into_iter().for_each(Waker::wake);
    }

    pub async fn ended(&self) {
        self.until(|_| false).await;
    }

    /// Closes the socket, unless the exchange has ended.
    pub fn abandon(&self) {
        self.finish(End::Abandoned);
    }

    pub fn record_request(&self, at: Duration, head: RequestHead) {
        self.request.replace(head);
        self.sent_at.set(Some(at));
        self.wake();
    }

    pub fn record_response(&self, at: Duration, head: ResponseHead) {
        self.response.get_or_init(|| (at, head));
        self.wake();
    }

    pub fn record_event(&self, at: Duration, event: &Event) {
        let mut events = self.events.borrow_mut();
        let held: usize =
            events.iter().filter_map(|kept| kept.event.data.as_ref()).map(|data| data.len()).sum();
        if events.len() < KEPT_EVENTS && held < KEPT_DATA {
            events.push(Arrival { at, event: event.clone() });
        }
        self.wake();
    }

    pub fn finish(&self, end: End) -> &End {
        self.wake();
        self.end.get_or_init(|| end)
    }

    /// The request's line, without the headers that every request has.
    pub fn request_exhibit(&self) -> Exhibit {
        let mut head = self.request().clone();
        for usual in [header::ACCEPT, header::CONTENT_TYPE] {
            head.headers.remove(usual);
        }
        Exhibit::sent(&self.stamp, clip(&head.to_string(), 400))
    }

    /// The response's status and the headers that bear on MCP, or how the exchange failed.
    pub fn response_exhibit(&self) -> Option<Exhibit> {
        const SHOWN: [&str; 6] = [
            header::CONTENT_TYPE,
            header::SESSION_ID,
            header::NO_BUFFERING,
            "Location",
            "WWW-Authenticate",
            "Via",
        ];
        let Some((at, head)) = self.response.get() else {
            let End::Broken(how) = self.end()? else { return None };
            return Some(Exhibit::event(self.sent_at()?, how));
        };
        let mut shown = ResponseHead::new(head.status);
        for (name, value) in SHOWN.into_iter().filter_map(|name| Some((name, head.headers.get(name)?))) {
            shown.headers.append(name, value.clone());
        }
        Some(Exhibit::sent(&Stamp::new(Role::Server, *at), clip(&shown.to_string(), 400)))
    }

    /// Both heads, with the request's message between them.
    pub fn evidence(&self) -> Vec<Exhibit> {
        let body = self.messages.first().filter(|_| self.is(Method::POST)).map(|message| message.brief());
        [self.request_exhibit()].into_iter().chain(body).chain(self.response_exhibit()).collect()
    }
}
