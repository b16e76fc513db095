//! Standing in for an HTTP server. Each of the host's sockets has one to the server, and they close together.

use std::convert::Infallible;
use std::rc::Rc;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use protocol::http::{Method, RequestHead, ResponseHead, StatusCode, header};
use protocol::limits;
use protocol::recorder::{Passage, Sessions};
use protocol::wire::End;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use url::{Host, Position, Url};

use super::Observations;
use crate::http::is_loopback;
use crate::http::wire::{self, Reader, Writer};
use crate::http::{Connector, Credentials, Error};

/// Further sockets wait in the listener's queue.
const MAX_SOCKETS: usize = 256;

/// The server behind the proxy.
pub struct Upstream {
    pub url: Url,
    pub connector: Rc<dyn Connector>,
    pub credentials: Vec<Rc<dyn Credentials>>,
}

/// Relays for as long as the listener works. Drop it to stop.
pub async fn relay_http(
    seen: &Rc<Observations>,
    listener: TcpListener,
    upstream: &Upstream,
) -> std::io::Result<Infallible> {
    let sessions = Sessions::new(&seen.traffic(), upstream.url.path());
    let mut sockets = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if sockets.len() < MAX_SOCKETS => match accepted {
                Ok((socket, _)) => sockets.push(serve(socket, upstream, &sessions, seen)),
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
                Err(error) => return Err(error),
            },
            Some(_) = sockets.next() => {}
        }
    }
}

/// `None` once either side has closed.
async fn serve(
    socket: TcpStream,
    upstream: &Upstream,
    sessions: &Rc<Sessions>,
    seen: &Observations,
) -> Option<Infallible> {
    socket.set_nodelay(true).ok()?;
    let (mut from_host, mut to_host) = wire::split(Box::new(socket));
    let mut server: Option<(Reader, Writer)> = None;
    loop {
        if let Some((from_server, _)) = &mut server {
            tokio::select! {
                biased;
                () = from_server.stirred() => return None,
                () = from_host.stirred() => {}
            }
        }
        let head = from_host.request().await.ok()?;
        if head.headers.lists("Expect", "100-continue") {
            to_host.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").await.ok()?;
        }
        let body = match from_host.body(limits::FRAME_BYTES).await {
            Ok(body) => body,
            Err(error) => return refuse(&mut to_host, StatusCode::PAYLOAD_TOO_LARGE, &error).await,
        };
        let server = match &mut server {
            Some(server) => server,
            None => match upstream.connector.connect().await {
                Ok(socket) => server.insert(wire::split(socket)),
                Err(error) => {
                    seen.note("the server could not be reached for some requests, which got HTTP 502");
                    return refuse(&mut to_host, StatusCode::BAD_GATEWAY, &error).await;
                }
            },
        };
        let mut passage = Passage::begin(sessions, &head, &body);
        let end = tokio::select! {
            biased;
            end = carry(upstream.address(head, body.len()), &body, server, &mut to_host, &mut passage) => end,
            () = from_host.closed() => Err(End::Abandoned),
        };
        passage.end(end.clone().err().unwrap_or(End::Complete));
        end.ok().filter(|reusable| *reusable)?;
    }
}

/// Passes on one request, and its response piece by piece. Returns whether the sockets can carry another.
async fn carry(
    request: RequestHead,
    body: &Bytes,
    (from_server, to_server): &mut (Reader, Writer),
    to_host: &mut Writer,
    passage: &mut Passage,
) -> Result<bool, End> {
    let broken = |error: Error| End::Broken(error.to_string());
    let mut write = async |bytes: &[u8]| to_host.write_all(bytes).await.map_err(|_| End::Abandoned);
    // A server may answer, and stop reading, before all is written.
    let sent = async {
        to_server.write_all(&[&request.to_bytes(), &body[..]].concat()).await.and(to_server.flush().await)
    };
    let (head, all_sent) = tokio::select! {
        biased;
        sent = sent => (from_server.response().await, sent.is_ok()),
        head = from_server.response() => (head, false),
    };
    let head = head.map_err(broken)?;
    passage.head(&head);
    write(&head.to_bytes()).await?;
    if request.method == Method::HEAD {
        return Ok(false);
    }
    let is_chunked =
        !from_server.is_between_messages() && head.headers.lists(header::TRANSFER_ENCODING, "chunked");
    loop {
        // Judged before it is complete for the host, whose next message may depend on it.
        let piece = from_server.piece().await.map_err(broken)?.unwrap_or_default();
        let is_last = from_server.is_between_messages();
        passage.piece(piece.clone(), is_last);
        write(&if is_chunked { wire::chunk(&piece).into() } else { piece }).await?;
        if is_last {
            let closes = [&request.headers, &head.headers].iter().any(|it| it.lists("Connection", "close"));
            return Ok(all_sent && !closes);
        }
    }
}

async fn refuse(to_host: &mut Writer, status: StatusCode, cause: &Error) -> Option<Infallible> {
    let mut head = ResponseHead::new(status);
    head.headers.set(header::CONTENT_TYPE, "text/plain; charset=utf-8");
    head.headers.set("Connection", "close");
    _ = to_host.write_all(&[head.to_bytes(), format!("mcp-caliper watch: {cause}\n").into()].concat()).await;
    None
}

impl Upstream {
    /// Changes what concerns only this hop.
    fn address(&self, mut request: RequestHead, length: usize) -> RequestHead {
        if request.headers.has(header::TRANSFER_ENCODING) {
            request.headers.set(header::CONTENT_LENGTH, length.to_string());
        }
        for name in [header::TRANSFER_ENCODING, "Expect", "Upgrade", "HTTP2-Settings"] {
            request.headers.remove(name);
        }
        if !request.headers.lists("Connection", "close") {
            request.headers.remove("Connection");
        }
        // So that the rules can read what the server sends.
        request.headers.set("Accept-Encoding", "identity");
        // A web page can reach us under a name of its own, or across origins. It gets neither the credentials nor
        // a `Host` that would hide this from the server.
        if request.headers.text(header::HOST).is_some_and(names_this_machine) {
            request.headers.set(header::HOST, self.url[Position::BeforeHost..Position::AfterPort].to_owned());
            let is_local = |origin: &str| origin.parse().is_ok_and(|origin| is_loopback(&origin));
            if request.headers.text(header::ORIGIN).is_none_or(is_local) {
                self.credentials.iter().for_each(|credentials| credentials.attach(&mut request.headers));
                if request.target == self.url.path() {
                    request.target = self.url[Position::BeforePath..Position::AfterQuery].into();
                }
            }
        }
        self.connector.address(&mut request);
        request
    }
}

/// Whether a `Host` is an address or `localhost`, rather than a name that anyone could point at us.
fn names_this_machine(host: &str) -> bool {
    let url = Url::parse(&format!("http://{host}"));
    url.is_ok_and(|url| is_loopback(&url) || !matches!(url.host(), Some(Host::Domain(_))))
}
