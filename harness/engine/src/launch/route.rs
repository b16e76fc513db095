//! How a client in this process reaches our listeners.

use std::net::Ipv4Addr;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use tokio::net::TcpStream;
use url::Url;

use super::net::{FIRST_PORT, Net, boxed};
use crate::http::{Connector, Error, Socket, is_loopback};

impl Net {
    /// The route to the origin of `url`. It reaches nothing but loopback.
    pub fn connector(&self, url: &Url) -> Rc<dyn Connector> {
        Rc::new(Route { net: self.clone(), url: url.clone() })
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
