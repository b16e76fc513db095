//! An HTTP/1.1 client that sends what it is given, and follows no redirect.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use protocol::framing::{pieces, sse};
use protocol::http::{Headers, Method, RequestHead, ResponseHead, StatusCode, header};
use protocol::limits;
use tokio::io::AsyncWriteExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};
use url::{Position, Url};

use super::wire::{self, Reader, Writer};
use super::{Connector, Delivery, Error, Request};
use crate::Timing;

const MAX_IDLE_SOCKETS: usize = 256;
/// One request may need a new token, and then more scope.
const MAX_RENEWALS: usize = 2;

/// What proves who we are. It is added below the transcript, and so never shows in evidence.
pub trait Credentials {
    fn attach(&self, headers: &mut Headers);

    /// Adds what even an anonymous request needs.
    fn attach_anonymously(&self, _headers: &mut Headers) {}

    /// Called with a 401 or a 403. If it resolves to true, the request is sent again.
    fn refresh<'a>(&'a self, _sent: &'a Headers, _refusal: &'a ResponseHead) -> LocalBoxFuture<'a, bool> {
        Box::pin(async { false })
    }
}

/// Fixed headers. A request's own header of the same name wins.
impl Credentials for Headers {
    fn attach(&self, headers: &mut Headers) {
        headers.fill_from(self);
    }

    /// A gateway may need them to route the request at all.
    fn attach_anonymously(&self, headers: &mut Headers) {
        let mut others = self.clone();
        others.remove("Authorization");
        headers.fill_from(&others);
    }
}

/// A client of one origin. Its clones share idle sockets and rate limits.
#[derive(Clone)]
pub struct Client {
    host: Bytes,
    connector: Rc<dyn Connector>,
    credentials: Vec<Rc<dyn Credentials>>,
    shared: Rc<Shared>,
}

struct Shared {
    idle: RefCell<Vec<(Instant, Reader, Writer)>>,
    throttled_until: Cell<Option<Instant>>,
    large_reads: Arc<Semaphore>,
}

impl Client {
    pub fn new(url: &Url, connector: Rc<dyn Connector>) -> Self {
        let host = url[Position::BeforeHost..Position::AfterPort].to_owned().into();
        let large_reads = Arc::new(Semaphore::new(limits::LARGE_READS));
        let shared = Shared { idle: RefCell::default(), throttled_until: Cell::default(), large_reads };
        Self { host, connector, credentials: Vec::new(), shared: Rc::new(shared) }
    }

    pub fn with_credentials(mut self, credentials: Rc<dyn Credentials>) -> Self {
        self.credentials.push(credentials);
        self
    }

    /// Whether the server takes connections.
    pub async fn reach(&self) -> Result<(), Error> {
        self.connector.connect().await.map(drop)
    }

    pub fn listening_addresses(&self) -> Vec<std::net::IpAddr> {
        self.connector.listening_addresses()
    }

    /// When the latest wait that the server asked for ends, or ended. Time until then is not the server's delay.
    pub fn throttled_until(&self) -> Option<Instant> {
        self.shared.throttled_until.get()
    }

    /// Resolves when the head of the response is in. Waits out each refusal that asks for it.
    pub async fn send(&self, request: &Request) -> Result<Response, Error> {
        let give_up = Instant::now() + Timing::THROTTLED_REQUEST;
        let mut backoff = Timing::FIRST_BACKOFF;
        loop {
            // Others may be told to wait meanwhile.
            while let Some(until) = self.throttled_until().filter(|until| *until > Instant::now()) {
                sleep_until(until).await;
            }
            let response = self.send_without_waiting(request).await?;
            let (head, asked) = (&response.head, retry_after(&response.head.headers));
            // A bare 503 is how proxies limit a rate, but also how a server fails.
            let is_failure = head.status == StatusCode::SERVICE_UNAVAILABLE
                && asked.is_none()
                && backoff > Timing::LONGEST_FOR_503;
            if !head.asks_to_wait() || is_failure {
                return Ok(response);
            }
            let until = Instant::now().checked_add(asked.unwrap_or_default().max(backoff));
            let until = until.filter(|until| *until <= give_up).ok_or(Error::RateLimited)?;
            self.shared.throttled_until.set(self.throttled_until().max(Some(until)));
            backoff = (backoff * 2).min(Timing::LONGEST_BACKOFF);
        }
    }

    pub async fn send_without_waiting(&self, request: &Request) -> Result<Response, Error> {
        let mut renewals = if request.anonymous { 0 } else { MAX_RENEWALS };
        loop {
            let sent = self.complete(request);
            let response = self.send_once(&sent, request).await?;
            let head = &response.head;
            let wants_a_token = matches!(head.status.as_u16(), 401 | 403) && !head.asks_to_wait();
            if wants_a_token && renewals > 0 && self.refresh(&sent.headers, head).await {
                renewals -= 1;
                continue;
            }
            let is_compression = |coding: &&str| {
                ["gzip", "deflate", "br", "zstd", "compress"].iter().any(|name| coding.contains(name))
            };
            return match head.headers.text("Content-Encoding").filter(is_compression) {
                Some(coding) if head.status.is_success() => {
                    Err(Error::Compressed(protocol::text::clip(coding, 40).into()))
                }
                _ => Ok(response),
            };
        }
    }

    async fn refresh(&self, sent: &Headers, refusal: &ResponseHead) -> bool {
        for credentials in &self.credentials {
            if credentials.refresh(sent, refusal).await {
                return true;
            }
        }
        false
    }

    async fn send_once(&self, head: &RequestHead, request: &Request) -> Result<Response, Error> {
        let head = head.to_bytes();
        if let Some(socket) = self.idle_socket() {
            match self.exchange(socket, &head, request).await {
                // A server may close an idle socket just as we write to it.
                Err(Error::NoResponse) => {}
                outcome => return outcome,
            }
        }
        self.exchange(wire::split(self.connector.connect().await?), &head, request).await
    }

    fn complete(&self, request: &Request) -> RequestHead {
        let mut head = request.head.clone();
        for credentials in &self.credentials {
            match request.anonymous {
                true => credentials.attach_anonymously(&mut head.headers),
                false => credentials.attach(&mut head.headers),
            }
        }
        let mut defaults = Headers::default()
            .with(header::HOST, self.host.clone())
            .with("Accept-Encoding", "identity")
            .with("User-Agent", concat!("mcp-caliper/", env!("CARGO_PKG_VERSION")));
        if matches!(request.delivery, Delivery::Chunks(_)) {
            defaults.set(header::TRANSFER_ENCODING, "chunked");
        } else if head.method == Method::POST || !request.body.is_empty() {
            defaults.set(header::CONTENT_LENGTH, request.body.len().to_string());
        }
        head.headers.fill_from(&defaults);
        self.connector.address(&mut head);
        head
    }

    fn idle_socket(&self) -> Option<(Reader, Writer)> {
        let mut idle = self.shared.idle.borrow_mut();
        idle.retain(|(since, ..)| since.elapsed() < Timing::IDLE_SOCKET);
        std::iter::from_fn(|| idle.pop()).find_map(|(_, mut reader, writer)| {
            reader.stirred().now_or_never().is_none().then_some((reader, writer))
        })
    }

    async fn exchange(
        &self,
        socket: (Reader, Writer),
        head: &[u8],
        request: &Request,
    ) -> Result<Response, Error> {
        let (mut reader, mut writer) = socket;
        // A server may refuse a long body, and stop reading, while we are still writing it.
        let (head, written) = tokio::select! {
            biased;
            written = write(&mut writer, head, request) => (reader.response().await?, written.is_ok()),
            head = reader.response() => (head?, false),
        };
        // After an error many servers close without saying so, or leave some of our body unread.
        let is_last = [&request.head.headers, &head.headers].iter().any(|it| it.lists("Connection", "close"));
        let reusable = written && head.status.is_success() && !is_last;
        let turn = Turn { large_reads: self.shared.large_reads.clone(), read: 0, permit: None };
        Ok(Response {
            head,
            socket: Some((reader, writer)),
            pool: reusable.then(|| self.shared.clone()),
            turn,
        })
    }
}

async fn write(writer: &mut Writer, head: &[u8], request: &Request) -> std::io::Result<()> {
    let body = &request.body[..];
    let writes = match &request.delivery {
        Delivery::Whole => vec![[head, body].concat()],
        Delivery::Truncated(length) => vec![[head, body.get(..*length).unwrap_or(body)].concat()],
        Delivery::Pieces(offsets) => {
            [head].into_iter().chain(pieces(body, offsets.clone())).map(Vec::from).collect()
        }
        Delivery::Chunks(offsets) => {
            let chunks = pieces(body, offsets.clone()).chain([&[][..]]).map(wire::chunk);
            [head.to_vec()].into_iter().chain(chunks).collect()
        }
    };
    for (index, bytes) in writes.iter().enumerate() {
        if index > 0 {
            sleep(Timing::PAUSE_BETWEEN_PIECES).await;
        }
        writer.write_all(bytes).await?;
        writer.flush().await?;
    }
    if matches!(request.delivery, Delivery::Truncated(_)) {
        writer.shutdown().await?;
    }
    Ok(())
}

fn retry_after(headers: &Headers) -> Option<Duration> {
    let value = headers.text("Retry-After")?;
    let until_date = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// Dropping it before the end of its body closes the socket.
pub struct Response {
    pub head: ResponseHead,
    socket: Option<(Reader, Writer)>,
    pool: Option<Rc<Shared>>,
    turn: Turn,
}

/// Large bodies and events take turns, so that many at once wait in their sockets and not in our memory.
struct Turn {
    large_reads: Arc<Semaphore>,
    /// How much of the body or event in hand has been read.
    read: usize,
    permit: Option<OwnedSemaphorePermit>,
}

impl Turn {
    async fn wait(&mut self) {
        if self.read > limits::LARGE_BYTES && self.permit.is_none() {
            self.permit = self.large_reads.clone().acquire_owned().await.ok();
        }
    }
}

impl Response {
    /// The next piece of the body, or `None` at its end. It may be cancelled without loss.
    pub async fn piece(&mut self) -> Result<Option<Bytes>, Error> {
        let Some((reader, _)) = &mut self.socket else { return Ok(None) };
        reader.piece().await
    }

    pub async fn body(&mut self, limit: usize) -> Result<Bytes, Error> {
        let Some((reader, _)) = &mut self.socket else { return Ok(Bytes::new()) };
        let pause = async |read| {
            self.turn.read = read;
            self.turn.wait().await;
        };
        reader.body_pausing(limit, pause).await
    }

    /// The next item of an event stream, or `None` at its end. It may be cancelled without loss.
    pub async fn item(&mut self, parser: &mut sse::Parser) -> Result<Option<sse::Item>, Error> {
        loop {
            let item = parser.next_item();
            if let Some(item) =
                item.map_err(|error| Error::TooLong { what: "an event", limit: error.limit })?
            {
                if matches!(item, sse::Item::Event(_)) {
                    (self.turn.read, self.turn.permit) = (0, None);
                }
                return Ok(Some(item));
            }
            self.turn.read = parser.unfinished_bytes();
            self.turn.wait().await;
            match self.piece().await? {
                Some(piece) => parser.push(piece),
                None => return Ok(None),
            }
        }
    }
}

impl Drop for Response {
    fn drop(&mut self) {
        let (Some(pool), Some((reader, writer))) = (&self.pool, self.socket.take()) else { return };
        let mut idle = pool.idle.borrow_mut();
        if reader.is_between_messages() && idle.len() < MAX_IDLE_SOCKETS {
            idle.push((Instant::now(), reader, writer));
        }
    }
}
