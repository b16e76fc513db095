//! Sockets: reading requests from them and writing responses to them.

use std::io;

use bytes::BytesMut;
use engine::http::wire::{self, Reader, Writer};
use engine::http::{Error, Socket};
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::exchange::Seen;
use super::{Body, HttpServer, Next, Piece, Request, Response};
use crate::prelude::*;

const MAX_BODY: usize = 64 << 20;

impl HttpServer {
    /// Serves until the server exits. Dropping the future closes every socket.
    pub async fn listen(self: Rc<Self>, listener: TcpListener) -> io::Result<()> {
        let mut sockets = JoinSet::new();
        loop {
            tokio::select! {
                () = self.server().exited() => return Ok(()),
                Some(_) = sockets.join_next() => {}
                accepted = listener.accept() => {
                    let (socket, _) = accepted?;
                    socket.set_nodelay(true).ok();
                    sockets.spawn_local(self.clone().serve(socket));
                }
            }
        }
    }

    /// Serves one socket until it closes or the server exits.
    pub async fn serve(self: Rc<Self>, socket: impl Socket + 'static) {
        let (mut reader, mut writer) = wire::split(Box::new(socket));
        let exchanges = async { while self.exchange(&mut reader, &mut writer).await.is_some() {} };
        tokio::select! {
            biased;
            () = exchanges => {}
            () = self.server().exited() => {}
        }
    }

    /// `None` if the socket cannot carry another.
    async fn exchange(self: &Rc<Self>, reader: &mut Reader, writer: &mut Writer) -> Option<()> {
        let request = match read(reader).await {
            Ok(request) => request,
            Err(Error::NoResponse | Error::Cut) => return None,
            Err(error) => {
                let too_long = matches!(error, Error::TooLong { .. });
                let status = if too_long { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
                write(writer, Response::empty(status).with("Connection", "close"), |_| ()).await.ok();
                return None;
            }
        };
        let number = self.exchanges.replace(self.exchanges.get() + 1);
        let show = |seen: Seen<'_>| self.observer.as_ref().map_or((), |observer| observer(number, seen));
        show(Seen::Request(&request));
        let keep_alive = !request.head.headers.lists("Connection", "close");
        let respond = async {
            let layers = self.layers.iter().cloned().chain([self.clone() as _]).collect();
            let response = Next { server: self.server().clone(), layers, depth: 0 }.run(request).await;
            if self.server().has_exited() { Ok(false) } else { write(writer, response, show).await }
        };
        let completed = tokio::select! {
            biased;
            written = respond => written.ok(),
            () = reader.closed() => None,
        };
        show(if completed.is_some() { Seen::Ended } else { Seen::Abandoned });
        (completed? && keep_alive).then_some(())
    }
}

async fn read(reader: &mut Reader) -> Result<Request, Error> {
    let head = reader.request().await?;
    let mut body = BytesMut::from(reader.piece().await?.unwrap_or_default());
    let rest = reader.body(MAX_BODY).await?;
    body.extend_from_slice(&rest);
    Ok(Request { came_in_pieces: !rest.is_empty(), ..Request::new(head, body.freeze()) })
}

/// Resolves to whether the response was written to its end, rather than cut on purpose.
async fn write(writer: &mut Writer, response: Response, show: impl Fn(Seen<'_>)) -> io::Result<bool> {
    let Response { mut head, body } = response;
    let mut send = async |bytes: Vec<u8>| writer.write_all(&bytes).await.and(writer.flush().await);
    match body {
        Body::Unsent => return Ok(false),
        Body::Whole(body) => {
            head.headers.set(header::CONTENT_LENGTH, body.len().to_string());
            show(Seen::Head(&head));
            show(Seen::Body(&body));
            send([&head.to_bytes()[..], &body].concat()).await?;
        }
        Body::Streamed(mut pieces) => {
            head.headers.set(header::TRANSFER_ENCODING, "chunked");
            show(Seen::Head(&head));
            send(head.to_bytes()).await?;
            while let Some(piece) = pieces.next().await {
                show(Seen::Piece(&piece));
                match piece {
                    Piece::Event(event) => send(wire::chunk(&event.to_bytes())).await?,
                    Piece::Raw(bytes) if bytes.is_empty() => {}
                    Piece::Raw(bytes) => send(wire::chunk(&bytes)).await?,
                    Piece::Cut => return Ok(false),
                }
            }
            send(wire::chunk(b"")).await?;
        }
    }
    Ok(true)
}
