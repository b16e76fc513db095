//! The network between a client and our listeners.

use std::cell::RefCell;
use std::io;
use std::net::Ipv4Addr;
use std::rc::Rc;

use futures_util::stream::{self, LocalBoxStream, StreamExt};
use tokio::io::DuplexStream;
use tokio::net::TcpListener;
use tokio::sync::mpsc::{self, UnboundedSender};

use crate::http::Socket;

/// The port of the first listener in memory.
pub(super) const FIRST_PORT: usize = 10_000;

#[derive(Clone)]
pub enum Net {
    Loopback,
    /// Works on a paused clock.
    Memory(Rc<RefCell<Vec<UnboundedSender<DuplexStream>>>>),
}

pub(super) struct Listener {
    pub origin: String,
    pub sockets: LocalBoxStream<'static, Box<dyn Socket>>,
}

impl Net {
    pub fn memory() -> Self {
        Self::Memory(Rc::default())
    }

    pub(super) async fn listen(&self) -> io::Result<Listener> {
        let (port, sockets) = match self {
            Self::Loopback => {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
                let port = listener.local_addr()?.port().into();
                let accepted = stream::poll_fn(move |context| listener.poll_accept(context).map(Result::ok));
                let sockets = accepted.map(|(socket, _)| {
                    socket.set_nodelay(true).ok();
                    boxed(socket)
                });
                (port, sockets.boxed_local())
            }
            Self::Memory(ports) => {
                let (sender, mut accepted) = mpsc::unbounded_channel();
                ports.borrow_mut().push(sender);
                let sockets = stream::poll_fn(move |context| accepted.poll_recv(context)).map(boxed);
                (FIRST_PORT + ports.borrow().len() - 1, sockets.boxed_local())
            }
        };
        Ok(Listener { origin: format!("http://127.0.0.1:{port}"), sockets })
    }
}

pub(super) fn boxed(socket: impl Socket + 'static) -> Box<dyn Socket> {
    Box::new(socket)
}
