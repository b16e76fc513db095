//! One HTTP request and its response, as far as they have got.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

use bytes::Bytes;

use super::{Message, Stamp};
use crate::framing::sse::{self, Event};
use crate::http::{Method as Verb, RequestHead, ResponseHead, StatusCode, header};
use crate::report::Evidence;
use crate::text::clip;
use crate::{Method, Role};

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
    /// Whether it belongs to the transport, rather than to authorization or a fetch.
    pub is_mcp: bool,
    /// The request's body, unless it is one of ours.
    pub body: Bytes,
    /// Known unless the request is one of ours.
    pub ended_at: Cell<Option<Duration>>,
    draft: RequestHead,
    sent: OnceCell<(Duration, RequestHead)>,
    response: OnceCell<(Duration, ResponseHead)>,
    events: RefCell<Vec<Arrival>>,
    end: OnceCell<End>,
    /// Those who wait for it to change.
    waiting: RefCell<Vec<Waker>>,
}

impl Exchange {
    /// One that waits for its turn.
    pub fn new(draft: RequestHead, stamp: Stamp, messages: Vec<Rc<Message>>, is_probe: bool) -> Self {
        let (body, ended_at, sent, response, events, end, waiting) = Default::default();
        Self {
            stamp,
            messages,
            is_probe,
            is_mcp: true,
            body,
            ended_at,
            draft,
            sent,
            response,
            events,
            end,
            waiting,
        }
    }

    /// It has its headers once it is sent.
    pub fn request(&self) -> &RequestHead {
        self.sent.get().map_or(&self.draft, |(_, head)| head)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.request().headers.text(name)
    }

    pub fn is(&self, verb: Verb) -> bool {
        self.request().method == verb
    }

    pub fn carries(&self, method: Method) -> bool {
        self.messages.iter().any(|message| message.is(method))
    }

    pub fn message(&self) -> Option<&Rc<Message>> {
        self.messages.first()
    }

    /// Whether the request is lawful and as any client would send it.
    pub fn is_ordinary(&self) -> bool {
        self.stamp.lawful && !self.is_probe
    }

    pub fn is_resumption(&self) -> bool {
        self.is(Verb::GET) && self.request().headers.has(header::LAST_EVENT_ID)
    }

    /// The JSON-RPC requests that it carries.
    pub fn requests(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.messages.iter().filter(|message| message.is_request())
    }

    /// `None` while it waits for its turn.
    pub fn sent_at(&self) -> Option<Duration> {
        self.sent.get().map(|(at, _)| *at)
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

    pub fn code(&self) -> Option<u16> {
        self.status().map(u16::from)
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

    pub fn was_abandoned(&self) -> bool {
        self.end() == Some(&End::Abandoned)
    }

    pub fn record_request(&self, at: Duration, head: RequestHead) {
        self.sent.get_or_init(|| (at, head));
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
    pub fn quote_request(&self) -> Evidence {
        let mut head = self.request().clone();
        for usual in [header::ACCEPT, header::CONTENT_TYPE] {
            head.headers.remove(usual);
        }
        Evidence::sent(&self.stamp, clip(&head.to_string(), 400))
    }

    /// The response's status and the headers that bear on MCP, or how the exchange failed.
    pub fn quote_response(&self) -> Option<Evidence> {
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
            return Some(Evidence::event(self.sent_at()?, how));
        };
        let mut shown = ResponseHead::new(head.status);
        for (name, value) in SHOWN.into_iter().filter_map(|name| Some((name, head.headers.get(name)?))) {
            shown.headers.append(name, value.clone());
        }
        Some(Evidence::sent(&Stamp::new(Role::Server, *at), clip(&shown.to_string(), 400)))
    }

    /// Such as "the POST of tools/list".
    pub fn describe(&self) -> String {
        let verb = &self.request().method;
        match self.message() {
            Some(message) if message.is_response() => format!("the {verb} of a response"),
            Some(message) => {
                format!("the {verb} of {}", clip(&message.method_name().unwrap_or_default(), 60))
            }
            None => format!("a {verb}"),
        }
    }

    /// The whole head of the request, and the envelope in its body.
    pub fn request_evidence(&self) -> Vec<Evidence> {
        let head = Evidence::sent(&self.stamp, clip(&self.request().to_string(), 600));
        [head].into_iter().chain(self.message().map(|message| message.brief())).collect()
    }

    /// Both heads, with the request's message between them.
    pub fn evidence(&self) -> Vec<Evidence> {
        let body = self.messages.first().filter(|_| self.is(Verb::POST)).map(|message| message.brief());
        [self.quote_request()].into_iter().chain(body).chain(self.quote_response()).collect()
    }
}
