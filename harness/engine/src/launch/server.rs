//! The server that we play.

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use protocol::Transport;
use tokio::io::DuplexStream;

use super::Launch;
use crate::http::Socket;

/// The server that we play in one launch of a client.
pub trait TestServer: Any {
    fn behaviour(&self) -> Behaviour;

    /// Takes on the part of another host of its own type, so that both share one launch.
    fn join(&mut self, other: Box<dyn TestServer>);

    fn open(self: Box<Self>, launch: &Rc<Launch>) -> Rc<dyn Service>;
}

/// A host at work.
pub trait Service {
    /// Plays one server process, and resolves to its exit status.
    fn serve_stdio(&self, stream: DuplexStream) -> LocalBoxFuture<'static, i32>;

    /// Serves one socket, and reports each exchange to [`Launch::receive`].
    fn serve_http(&self, socket: Box<dyn Socket>) -> LocalBoxFuture<'static, ()>;
}

/// What a launch has to know of its host.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    /// The path and query of the URL that the client is given, where that is not the usual one.
    pub path: Option<String>,
    /// Whether the host breaks or strains the protocol on purpose.
    pub unlawful: bool,
    /// Whether its process outlives the end of input and every signal but KILL.
    pub lingers: bool,
    /// Splits what is written to stdout into writes of this many bytes.
    pub write_size: Option<usize>,
    /// How long the client may do nothing before it is stopped, where that is not the time-out.
    pub quiet: Option<Duration>,
}

impl Behaviour {
    pub(super) fn path_on(&self, transport: Transport) -> &str {
        self.path.as_deref().unwrap_or(if transport == Transport::Sse { "/sse" } else { "/mcp" })
    }
}
