//! The network between a client and our listeners.

use std::cell::RefCell;
use std::io;
use std::net::Ipv4Addr;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::{self, LocalBoxStream, StreamExt};
use protocol::http::is_loopback;
use tokio::io::DuplexStream;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{self, UnboundedSender};
use url::Url;

use crate::http::{Connector, Error, Socket};

/// The port of the first listener in memory.
const FIRST_PORT: usize = 10_000;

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

    /// The route to the origin of `url`. It reaches nothing but loopback.
    pub fn connector(&self, url: &Url) -> Rc<dyn Connector> {
        Rc::new(Route { net: self.clone(), url: url.clone() })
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

    async fn connect(&self, port: u16) -> Option<Box<dyn Socket>> {
        match self {
            Self::Loopback => {
                let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.ok()?;
                socket.set_nodelay(true).ok();
                Some(boxed(socket))
            }
            Self::Memory(ports) => {
                let (near, far) = tokio::io::duplex(64 << 10);
                ports.borrow().get(usize::from(port).checked_sub(FIRST_PORT)?)?.send(far).ok()?;
                Some(boxed(near))
            }
        }
    }
}

fn boxed(socket: impl Socket + 'static) -> Box<dyn Socket> {
    Box::new(socket)
}

struct Route {
    net: Net,
    url: Url,
}

impl Connector for Route {
    fn connect(&self) -> LocalBoxFuture<'_, Result<Box<dyn Socket>, Error>> {
        Box::pin(async {
            let refused = || Error::Refused { address: self.url.origin().ascii_serialization() };
            let port = self.url.port().filter(|_| is_loopback(&self.url)).ok_or_else(refused)?;
            self.net.connect(port).await.ok_or_else(refused)
        })
    }
}
