//! Carrying one exchange, and reporting to the connection all that comes back.

use std::rc::{Rc, Weak};
use std::time::Duration;

use bytes::Bytes;
use protocol::framing::sse::{Event, Item, Parser};
use protocol::http::{JSON, Method as Verb, StatusCode, header};
use protocol::wire::{End, Exchange, Message, Stamp, Step, Unpacked, code};
use protocol::{Method, Role, limits};
use rustc_hash::FxHashSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::detect::only_adds_a_slash;
use super::link::Client;
use crate::Timing;
use crate::connection::{Answer, Cut, Ending, Overrides};
use crate::http::{Error, Request, Response};
use crate::oauth::WWW_AUTHENTICATE;

/// How far we have read one stream, across its resumptions.
#[derive(Default)]
struct Cursor {
    last_id: Option<Bytes>,
    seen_ids: FxHashSet<Bytes>,
    retry: Duration,
    responses: usize,
}

impl Client {
    pub(super) async fn carry(&self, exchange: &Rc<Exchange>, body: Bytes, overrides: Box<Overrides>) {
        let mut cursor = Cursor::default();
        self.attempt(exchange, &self.compose(exchange, body, &overrides), &overrides, &mut cursor).await;
        let mut latest = exchange.clone();
        while let Some(last_id) = cursor.last_id.clone().filter(|_| self.may_resume(&latest, &cursor)) {
            sleep(cursor.retry.max(Timing::LEAST_RETRY)).await;
            let mut head = self.instance.head(Verb::GET);
            head.headers.set(header::LAST_EVENT_ID, last_id);
            latest = self.register(Exchange::new(
                head,
                exchange.stamp.clone(),
                exchange.messages.clone(),
                exchange.is_probe,
            ));
            let plain = Overrides::default();
            self.attempt(&latest, &self.compose(&latest, Bytes::new(), &plain), &plain, &mut cursor).await;
        }
        let has_get_stream = self.listening.get().is_some_and(|stream| stream.is_stream());
        let was_taken = !exchange.is_probe && exchange.status().is_some_and(|status| status.is_success());
        if has_get_stream && was_taken && !self.is_legacy() && self.is_owed(&latest, &cursor) {
            // Or one misrouted response would be reported as missing, too.
            self.is_answered_within(exchange, Timing::STRAY_RESPONSE).await;
        }
        let (Some(connection), Some(ticket)) = (self.live(), exchange.stamp.ticket) else { return };
        self.open.borrow_mut().remove(&ticket);
        if exchange.is_stream() && self.is_owed(&latest, &cursor) {
            connection.receive_http(exchange, Step::Unanswered);
        }
        if exchange.status().is_some_and(|status| !status.is_success()) {
            let ids = exchange.requests().filter_map(|request| request.id.as_ref());
            ids.for_each(|id| connection.recorder().talk_mut().refuse(Role::Client, id));
        }
        // On HTTP+SSE an answer comes on the stream, whenever it comes.
        if !(self.is_legacy() && exchange.status().is_some_and(|status| status.is_success())) {
            connection
                .conclude(ticket, Answer { response: None, http_status: exchange.status().map(u16::from) });
        }
    }

    fn is_owed(&self, exchange: &Exchange, cursor: &Cursor) -> bool {
        let Some(connection) = self.live().filter(|_| exchange.end() != Some(&End::Abandoned)) else {
            return false;
        };
        let talk = connection.talk();
        let is_awaited =
            |id| talk.pending(Role::Client, id).is_some() && !talk.is_cancelled(Role::Client, id);
        cursor.responses < exchange.requests().count()
            && exchange.requests().filter_map(|r| r.id.as_ref()).any(is_awaited)
    }

    /// Whether its first request has been answered, or is within `limit`.
    async fn is_answered_within(&self, exchange: &Exchange, limit: Duration) -> bool {
        let (Some(connection), Some(id)) = (self.live(), exchange.requests().find_map(|r| r.id.as_ref()))
        else {
            return false;
        };
        let is_pending = connection.talk().pending(Role::Client, id).is_some();
        let answers = |message: &Message| message.is_response() && message.id.as_ref() == Some(id);
        !is_pending || connection.watch().first(limit, answers).await.is_some()
    }

    /// HTTP+SSE says nothing of the answer to a POST, so it may hold a copy of the response, or anything else.
    /// It is read only from a server that has no other way to respond.
    async fn is_mere_receipt(&self, exchange: &Exchange, body: &[u8]) -> bool {
        if !self.is_legacy()
            || !exchange.status().is_some_and(|status| status.is_success())
            || !is_json_rpc(body)
        {
            return false;
        }
        let site = &self.instance.site;
        if site.responds_in_posts.get().is_none()
            && exchange.is_ordinary()
            && exchange.requests().next().is_some()
        {
            let on_the_stream = self.is_answered_within(exchange, site.target.timeout / 5).await;
            site.responds_in_posts.get_or_init(|| !on_the_stream);
        }
        site.responds_in_posts.get() != Some(&true)
    }

    /// The request again, if the endpoint of HTTP+SSE redirects it to itself with a slash.
    fn redirected(&self, request: &Request, response: &Response) -> Option<Request> {
        let endpoint = self.endpoint.get().filter(|_| request.head.method == Verb::POST)?;
        only_adds_a_slash(endpoint, &response.head)
            .then(|| self.instance.site.endpoints_need_slash.set(true))?;
        let mut again = request.clone();
        again.head.target = self.post_target()?;
        Some(again)
    }

    fn may_resume(&self, exchange: &Exchange, cursor: &Cursor) -> bool {
        let has_resumption =
            self.revision().is_some_and(|revision| !revision.is_stateless()) && !self.is_legacy();
        has_resumption && exchange.stamp.lawful && exchange.is_stream() && self.is_owed(exchange, cursor)
    }

    /// One request and its response, up to the end of the exchange.
    async fn attempt(
        &self,
        exchange: &Rc<Exchange>,
        request: &Request,
        overrides: &Overrides,
        cursor: &mut Cursor,
    ) {
        let outcome = tokio::select! {
            biased;
            () = exchange.ended() => Ok(End::Abandoned),
            outcome = self.perform(exchange, request, overrides, cursor) => outcome,
        };
        let end = match outcome {
            Ok(end) => end,
            Err(Error::RateLimited) => End::RateLimited,
            Err(error @ Error::TooLong { .. }) => {
                self.end(Ending::Limit(format!("sent too much: {error}")));
                End::Abandoned
            }
            Err(error @ Error::Compressed(_)) => {
                self.end(Ending::Limit(format!("sent a response that we do not read: {error}")));
                End::Abandoned
            }
            // If the whole server is gone, this ends the connection and says how.
            Err(error) => {
                self.instance.serves().await;
                End::Broken(error.to_string())
            }
        };
        self.show(exchange, Step::Ended(exchange.finish(end)));
    }

    async fn perform(
        &self,
        exchange: &Rc<Exchange>,
        request: &Request,
        overrides: &Overrides,
        cursor: &mut Cursor,
    ) -> Result<End, Error> {
        let Some(mut response) = self.dispatch(exchange, request).await? else { return Ok(End::Abandoned) };
        if let Some(again) = self.redirected(request, &response) {
            let Some(followed) = self.dispatch(exchange, &again).await? else { return Ok(End::Abandoned) };
            response = followed;
        }
        if response.head.status.is_server_error() && !self.instance.serves().await {
            return Ok(End::Abandoned);
        }
        self.take_head(exchange, &response);
        if response.head.is_stream() {
            return self.read_stream(exchange, &mut response, overrides, cursor).await;
        }
        let body = response.body(limits::FRAME_BYTES).await?;
        self.show(exchange, Step::Body(&body));
        if !self.is_mere_receipt(exchange, &body).await {
            self.take_body(exchange, &body, overrides, cursor);
        }
        Ok(End::Complete)
    }

    /// `None` if the connection ended while the request waited for its turn.
    async fn dispatch(&self, exchange: &Rc<Exchange>, request: &Request) -> Result<Option<Response>, Error> {
        let instance = &self.instance;
        let mut place = instance.site.in_flight.acquire().await.ok();
        let Some(at) = self.live().map(|connection| connection.elapsed()) else { return Ok(None) };
        exchange.record_request(at, request.head.clone());
        instance.note_activity(exchange);
        self.show(exchange, Step::Request);
        let mut sending = std::pin::pin!(async {
            match self.opens_a_session(exchange) {
                true => instance.send_opening(request).await,
                false => instance.client.send(request).await,
            }
        });
        loop {
            match timeout(Timing::SLOW_HEAD.min(instance.site.target.timeout / 2), &mut sending).await {
                Ok(response) => return response.map(Some),
                Err(_)
                    if instance
                        .client
                        .throttled_until()
                        .is_some_and(|until| until + Timing::SLOW_HEAD > Instant::now()) => {}
                // A slow call must not keep others from the server.
                Err(_) if place.take().is_some() && exchange.is(Verb::POST) => instance.doubt(),
                Err(_) => {}
            }
        }
    }

    fn take_head(&self, exchange: &Rc<Exchange>, response: &Response) {
        let Some(connection) = self.live() else { return };
        let (head, sent) = (&response.head, exchange.request().headers.get(header::SESSION_ID).cloned());
        let opens = exchange.messages.iter().any(|message| message.is(Method::Initialize))
            && head.status.is_success();
        let issued = head.headers.get(header::SESSION_ID);
        if issued.is_some() && issued != sent.as_ref() && head.status.is_success() {
            self.instance.note_session(head, if opens { self.connection.clone() } else { Weak::new() });
        }
        if let Some(issued) = issued.filter(|_| opens) {
            self.session.replace(Some(issued.clone()));
        }
        if let Some(ended) = sent.filter(|_| exchange.is(Verb::DELETE) && head.status.is_success()) {
            self.instance.forget_session(&ended);
        }
        self.behind_proxy.set(head.is_proxied());
        // Some servers answer 401, with no challenge, for a session that they do not know.
        let is_about_us =
            head.headers.has(WWW_AUTHENTICATE) || !exchange.request().headers.has(header::SESSION_ID);
        if head.status == StatusCode::UNAUTHORIZED && exchange.is_ordinary() && is_about_us {
            self.instance.site.target.access.note_refusal(head);
        }
        exchange.record_response(connection.elapsed(), head.clone());
        self.show(exchange, Step::Head);
    }

    fn take_body(&self, exchange: &Rc<Exchange>, body: &[u8], overrides: &Overrides, cursor: &mut Cursor) {
        let Some(head) = exchange.response() else { return };
        // The body of an error or an acknowledgement may be anything.
        let is_promised = head.status.is_success() && head.headers.content_is(JSON) && !self.is_legacy();
        let is_promised =
            is_promised && exchange.requests().next().is_some() && !body.trim_ascii().is_empty();
        if exchange.is(Verb::POST) && !overrides.unjudged && (is_promised || is_json_rpc(body)) {
            if head.status == StatusCode::NOT_FOUND && self.ends_session(exchange, body) {
                return;
            }
            self.deliver(exchange, body, cursor);
        } else if head.status == StatusCode::NOT_FOUND {
            self.ends_session(exchange, body);
        }
    }

    /// Ends the connection if this 404 is about the session, rather than about a method or a resource.
    fn ends_session(&self, exchange: &Exchange, body: &[u8]) -> bool {
        let error = serde_json::from_slice::<serde_json::Value>(body)
            .ok()
            .and_then(|body| body["error"]["code"].as_i64());
        let is_about_request =
            matches!(error, Some(code::METHOD_NOT_FOUND | code::INVALID_PARAMS | code::RESOURCE_NOT_FOUND));
        let has_session = self.is_legacy() || exchange.request().headers.has(header::SESSION_ID);
        let has_session = has_session && self.negotiated().is_some() && !self.sent_delete.get();
        let ends = has_session && exchange.is_ordinary() && exchange.is(Verb::POST) && !is_about_request;
        if ends {
            self.lost_session.set(true);
            self.end(Ending::Broke("ended the session (HTTP 404)".into()));
        }
        ends
    }

    async fn read_stream(
        &self,
        exchange: &Rc<Exchange>,
        response: &mut Response,
        overrides: &Overrides,
        cursor: &mut Cursor,
    ) -> Result<End, Error> {
        let (mut parser, mut events, mut leave_at) = (Parser::new(limits::FRAME_BYTES), 0, None);
        let owed = exchange.requests().count();
        for items in 1u64.. {
            if overrides.cut == Some(Cut::After(events)) || self.live().is_none() {
                break;
            }
            if exchange.is(Verb::POST) || owed > 0 {
                leave_at = leave_at
                    .or_else(|| (cursor.responses >= owed).then(|| Instant::now() + Timing::FINISHED_STREAM));
            }
            let item = match leave_at {
                Some(deadline) => timeout_at(deadline, response.item(&mut parser)).await.ok(),
                None => Some(response.item(&mut parser).await),
            };
            let Some(item) = item else { break };
            let Some(item) = item? else {
                let Some(event) =
                    parser.unfinished().filter(|event| event.payload().is_some_and(|data| is_json_rpc(data)))
                else {
                    return Ok(End::Complete);
                };
                // Salvaged, so that this one fault does not block every other check.
                self.take_event(exchange, &event, overrides, cursor);
                return Ok(End::InsideEvent);
            };
            let is_event = matches!(item, Item::Event(_));
            if is_event && overrides.cut == Some(Cut::Inside(events)) {
                break;
            }
            self.show(exchange, Step::Item(&item));
            if let Item::Event(event) = &item {
                events += 1;
                self.take_event(exchange, event, overrides, cursor);
            }
            if items.is_multiple_of(256) {
                // A flood must not keep the other connections and the timers waiting.
                tokio::task::yield_now().await;
            }
        }
        Ok(End::Abandoned)
    }

    fn take_event(&self, exchange: &Rc<Exchange>, event: &Event, overrides: &Overrides, cursor: &mut Cursor) {
        let Some(connection) = self.live() else { return };
        cursor.retry = event.retry.map_or(cursor.retry, Duration::from_millis);
        let mut is_repeat = false;
        if let Some(id) =
            event.id.as_ref().filter(|id| !id.is_empty() && exchange.requests().next().is_some())
        {
            // A copy, so as not to keep alive the whole buffer that it was read into.
            let id = Bytes::copy_from_slice(id);
            is_repeat = !cursor.seen_ids.insert(id.clone()) && exchange.is_resumption();
            cursor.last_id = Some(id);
        }
        match event.payload().filter(|_| !overrides.unjudged && !is_repeat) {
            Some(data) if event.is_named("message") || data.starts_with(b"{") && is_json_rpc(data) => {
                self.deliver(exchange, data, cursor)
            }
            Some(data) if event.is_named("endpoint") && self.is_legacy() => self.take_endpoint(data),
            _ => connection.count_unprompted(event.data.as_ref().map_or(0, Bytes::len)),
        }
        exchange.record_event(connection.elapsed(), event);
    }

    fn deliver(&self, exchange: &Rc<Exchange>, frame: &[u8], cursor: &mut Cursor) {
        let Some(connection) = self.live() else { return };
        let ticket = exchange.stamp.ticket.filter(|_| exchange.is(Verb::POST) || exchange.is_resumption());
        let http_status = exchange.status().map(u16::from);
        let stamp = Stamp { ticket, in_refusal: http_status >= Some(400), ..connection.arrival() };
        for message in connection.receive_frame(frame, &stamp, http_status) {
            cursor.responses += usize::from(message.is_response());
            if message.is_result() && exchange.requests().any(|request| request.is(Method::ListTools)) {
                self.instance.site.learn_tools(&message);
            }
            connection.receive_http(exchange, Step::Message(&message));
        }
    }

    fn show(&self, exchange: &Rc<Exchange>, step: Step) {
        if let Some(connection) = self.live() {
            connection.receive_http(exchange, step);
        }
    }
}

fn is_json_rpc(bytes: &[u8]) -> bool {
    matches!(Unpacked::parse(&String::from_utf8_lossy(bytes)), Ok(Unpacked::Object(envelope, _)) if envelope.jsonrpc.is_some())
}
