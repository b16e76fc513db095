//! Reading HTTP/1.1 messages from a socket, for either side.

use bytes::{Buf, Bytes, BytesMut};
use httparse::Status;
use protocol::http::{Headers, RequestHead, ResponseHead, header};
use protocol::http::{Method, StatusCode};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadHalf, WriteHalf};

use super::Error;

const MAX_HEAD: usize = 256 << 10;
const MAX_HEADERS: usize = 128;

/// A two-way stream of bytes.
pub trait Socket: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Socket for T {}

pub type Writer = WriteHalf<Box<dyn Socket>>;

pub fn split(socket: Box<dyn Socket>) -> (Reader, Writer) {
    let (socket, writer) = tokio::io::split(socket);
    (Reader { socket, buffer: BytesMut::new(), body: Remaining::Bytes(0) }, writer)
}

/// How the rest of the current body is delimited.
#[derive(Clone, Copy, PartialEq)]
enum Remaining {
    Bytes(u64),
    UntilClose,
    ChunkSize,
    Chunk(u64),
    ChunkEnd,
    Trailers,
}

impl Remaining {
    fn declared(headers: &Headers, otherwise: Self) -> Result<Self, Error> {
        if headers.lists(header::TRANSFER_ENCODING, "chunked") {
            return Ok(Self::ChunkSize);
        }
        let Some(length) = headers.get(header::CONTENT_LENGTH) else { return Ok(otherwise) };
        let parsed = String::from_utf8_lossy(length).parse();
        parsed.map(Self::Bytes).map_err(|_| Error::malformed("invalid Content-Length", length))
    }
}

/// Every method may be cancelled and called again without loss, except [`Self::body`].
pub struct Reader {
    socket: ReadHalf<Box<dyn Socket>>,
    buffer: BytesMut,
    body: Remaining,
}

impl Reader {
    pub async fn request(&mut self) -> Result<RequestHead, Error> {
        let head = self
            .parse(|bytes| {
                let mut slots = [httparse::EMPTY_HEADER; MAX_HEADERS];
                let mut parsed = httparse::Request::new(&mut slots);
                let Status::Complete(length) = parsed.parse(bytes)? else { return Ok(None) };
                let method = parsed.method.and_then(|name| name.parse::<Method>().ok());
                let method = method.ok_or(httparse::Error::Token)?;
                let target = parsed.path.unwrap_or_default().into();
                Ok(Some((length, RequestHead { method, target, headers: parsed.headers[..].into() })))
            })
            .await?;
        self.body = Remaining::declared(&head.headers, Remaining::Bytes(0))?;
        Ok(head)
    }

    /// The final response: interim ones are passed over.
    pub async fn response(&mut self) -> Result<ResponseHead, Error> {
        loop {
            let mut head = self.parse(parse_response).await?;
            if head.status.is_informational() {
                continue;
            }
            self.body = match head.status {
                StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED => Remaining::Bytes(0),
                _ => Remaining::declared(&head.headers, Remaining::UntilClose)?,
            };
            if self.body == Remaining::UntilClose {
                head.headers.set("Connection", "close");
            }
            return Ok(head);
        }
    }

    /// The next piece of the body, or `None` at its end.
    pub async fn piece(&mut self) -> Result<Option<Bytes>, Error> {
        loop {
            self.body = match self.body {
                Remaining::Bytes(0) => return Ok(None),
                Remaining::Bytes(left) => return self.take(left, Remaining::Bytes).await.map(Some),
                Remaining::UntilClose => match self.take(u64::MAX, |_| Remaining::UntilClose).await {
                    Ok(piece) => return Ok(Some(piece)),
                    Err(_closed) => Remaining::Bytes(0),
                },
                Remaining::Chunk(0) => Remaining::ChunkEnd,
                Remaining::Chunk(left) => return self.take(left, Remaining::Chunk).await.map(Some),
                Remaining::ChunkSize => match self.parse_in_body(parse_chunk_size).await? {
                    0 => Remaining::Trailers,
                    size => Remaining::Chunk(size),
                },
                Remaining::ChunkEnd => {
                    self.parse_in_body(skip_trailers).await.map(|()| Remaining::ChunkSize)?
                }
                Remaining::Trailers => {
                    self.parse_in_body(skip_trailers).await.map(|()| Remaining::Bytes(0))?
                }
            }
        }
    }

    /// The rest of the body, if it has no more than `limit` bytes.
    pub async fn body(&mut self, limit: usize) -> Result<Bytes, Error> {
        self.body_pausing(limit, async |_| ()).await
    }

    /// As [`Self::body`]. After each piece it waits for `pause`, which is told the length so far.
    pub async fn body_pausing(
        &mut self,
        limit: usize,
        mut pause: impl AsyncFnMut(usize),
    ) -> Result<Bytes, Error> {
        let too_long = Error::TooLong { what: "an HTTP body", limit };
        if matches!(self.body, Remaining::Bytes(length) if length > limit as u64) {
            return Err(too_long);
        }
        let mut body = BytesMut::new();
        while let Some(piece) = self.piece().await? {
            if body.len() + piece.len() > limit {
                return Err(too_long);
            }
            if body.is_empty() && self.is_between_messages() {
                return Ok(piece);
            }
            body.extend_from_slice(&piece);
            pause(body.len()).await;
        }
        Ok(body.freeze())
    }

    pub fn is_between_messages(&self) -> bool {
        self.body == Remaining::Bytes(0)
    }

    /// Resolves when there is something more to read, or the peer has closed.
    pub async fn stirred(&mut self) {
        if self.buffer.is_empty() {
            self.fill().await;
        }
    }

    /// Resolves when the peer has closed. What it sends meanwhile is kept.
    pub async fn closed(&mut self) {
        while self.fill().await {
            if self.buffer.len() > MAX_HEAD {
                return std::future::pending().await;
            }
        }
    }

    pub fn unsplit(self, writer: Writer) -> Box<dyn Socket> {
        self.socket.unsplit(writer)
    }

    /// False at the end of the stream. A reset counts as that: either way the peer is gone.
    async fn fill(&mut self) -> bool {
        if self.buffer.capacity() - self.buffer.len() < 1024 {
            let long_body = matches!(self.body, Remaining::Bytes(8192..) | Remaining::Chunk(8192..));
            self.buffer.reserve(if long_body { 128 << 10 } else { 8 << 10 });
        }
        self.socket.read_buf(&mut self.buffer).await.is_ok_and(|count| count > 0)
    }

    async fn take(&mut self, left: u64, then: fn(u64) -> Remaining) -> Result<Bytes, Error> {
        if self.buffer.is_empty() && !self.fill().await {
            return Err(Error::Cut);
        }
        let count = left.min(self.buffer.len() as u64);
        self.body = then(left - count);
        Ok(self.buffer.split_to(count as usize).freeze())
    }

    async fn parse<T>(&mut self, parse: fn(&[u8]) -> Parsed<T>) -> Result<T, Error> {
        loop {
            match parse(&self.buffer).map_err(|cause| Error::malformed(cause, &self.buffer))? {
                Some((length, value)) => {
                    self.buffer.advance(length);
                    return Ok(value);
                }
                None if self.buffer.len() > MAX_HEAD => {
                    return Err(Error::TooLong { what: "an HTTP head", limit: MAX_HEAD });
                }
                None if self.fill().await => {}
                None => return Err(if self.buffer.is_empty() { Error::NoResponse } else { Error::Cut }),
            }
        }
    }

    async fn parse_in_body<T>(&mut self, parse: fn(&[u8]) -> Parsed<T>) -> Result<T, Error> {
        self.parse(parse)
            .await
            .map_err(|error| if matches!(error, Error::NoResponse) { Error::Cut } else { error })
    }
}

/// A value and the number of bytes that it took, or `None` if more are needed.
type Parsed<T> = Result<Option<(usize, T)>, Box<dyn std::error::Error>>;

fn parse_response(bytes: &[u8]) -> Parsed<ResponseHead> {
    let mut slots = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut parsed = httparse::Response::new(&mut slots);
    let Status::Complete(length) = parsed.parse(bytes)? else { return Ok(None) };
    let status = StatusCode::from_u16(parsed.code.unwrap_or_default())?;
    Ok(Some((length, ResponseHead { status, headers: parsed.headers[..].into() })))
}

fn parse_chunk_size(bytes: &[u8]) -> Parsed<u64> {
    match httparse::parse_chunk_size(bytes).map_err(|_| "invalid chunk size")? {
        Status::Complete(size) => Ok(Some(size)),
        Status::Partial => Ok(None),
    }
}

/// Also reads the line ending after a chunk, which looks like an empty list of trailers.
fn skip_trailers(bytes: &[u8]) -> Parsed<()> {
    match httparse::parse_headers(bytes, &mut [httparse::EMPTY_HEADER; 16])? {
        Status::Complete((length, _)) => Ok(Some((length, ()))),
        Status::Partial => Ok(None),
    }
}

/// `bytes` as one chunk of a chunked body. No bytes end the body.
pub fn chunk(bytes: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}
