//! Reaching the reference server without a port.

use engine::http::{Connector, Error, InMemory, Socket};
use engine::transport::http::{HttpSubject, HttpTarget, Source};
use protocol::Transport;
use tokio::task::spawn_local;

use super::{HttpServer, SSE_PATH, STREAMABLE_PATH};
use crate::prelude::*;

impl HttpServer {
    /// Reaches this server in memory. Once it has exited, connections are refused.
    pub fn connector(self: Rc<Self>) -> impl Connector {
        struct Local(Rc<HttpServer>);
        impl Connector for Local {
            fn listening_addresses(&self) -> Vec<std::net::IpAddr> {
                vec![self.0.endpoint.options.address.into()]
            }

            fn connect(&self) -> LocalBoxFuture<'_, Result<Box<dyn Socket>, Error>> {
                Box::pin(async {
                    if self.0.server().has_exited() {
                        return Err(Error::Refused { address: "the reference server".into() });
                    }
                    InMemory(|socket| drop(spawn_local(self.0.clone().serve(socket)))).connect().await
                })
            }
        }
        Local(self)
    }
}

/// A subject in this process, on either HTTP transport. `start` is called again whenever the server has stopped.
pub fn subject(
    transport: Transport,
    timeout: Duration,
    start: impl Fn() -> HttpServer + 'static,
) -> HttpSubject {
    let path = if transport == Transport::Sse { SSE_PATH } else { STREAMABLE_PATH };
    let host = start().endpoint.options.host;
    let source = Source::InProcess(Rc::new(move || Rc::new(Rc::new(start()).connector())));
    HttpSubject::new(HttpTarget::new(format!("http://{host}{path}"), source, timeout))
}
