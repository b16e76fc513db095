//! Pings to a server and back: through the whole engine, and by a loop that does as little as it can.

use std::io::Write;
use std::rc::Rc;
use std::time::{Duration, Instant};

use checks::bench::{Measure, Until, Work, drive};
use engine::Timing;
use engine::connection::Connection;
use engine::peer::Peer;
use engine::transport::{ServerSubject, client_info};
use protocol::{Method, Role, Setting};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::inputs::REVISION;

pub const IN_FLIGHT: usize = 64;

/// What `mcp-caliper bench` runs: the gate, both directions judged by every rule, and a histogram.
pub struct Engine {
    peer: Peer,
    ping: Work,
}

impl Engine {
    pub async fn open(subject: &dyn ServerSubject) -> Self {
        let setting = Setting { role: Role::Server, revision: REVISION, transport: subject.transport() };
        let rules = checks::suite().rules.clone();
        let connection =
            Connection::open(setting, &rules, Rc::default(), async |it| subject.connect(it).await)
                .await
                .expect("it starts");
        let timing = Timing { timeout: Duration::from_secs(30), confirming: false };
        let peer = Peer::new(connection, timing, Rc::default());
        peer.open().await.expect("it makes the handshake");
        Self { ping: Work::new("ping", peer.request(Method::Ping)), peer }
    }

    pub async fn ping(&self, in_flight: usize, until: Until) -> Measure {
        let measure = drive(&self.peer, &self.ping, in_flight, until).await.expect("it answers");
        assert_eq!(measure.discounted, 0);
        measure
    }
}

/// Writes a ping for each newline that it reads. It parses nothing.
pub struct BareLoop<R, W> {
    from: R,
    to: W,
    id: u64,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> BareLoop<R, W> {
    pub async fn open(mut from: R, mut to: W) -> std::io::Result<Self> {
        let params = json!({"protocolVersion": REVISION, "capabilities": {}, "clientInfo": client_info()});
        let initialize = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        to.write_all(format!("{initialize}\n").as_bytes()).await?;
        while from.read_u8().await? != b'\n' {}
        to.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n").await?;
        Ok(Self { from, to, id: 0 })
    }

    pub async fn pings_per_second(&mut self, time: Duration) -> std::io::Result<f64> {
        let (started, first, mut in_flight) = (Instant::now(), self.id, 0);
        let (mut requests, mut answers) = (Vec::new(), vec![0; 64 << 10]);
        loop {
            if started.elapsed() < time {
                requests.clear();
                while in_flight < IN_FLIGHT {
                    (self.id, in_flight) = (self.id + 1, in_flight + 1);
                    writeln!(requests, r#"{{"jsonrpc":"2.0","method":"ping","id":{}}}"#, self.id)?;
                }
                self.to.write_all(&requests).await?;
            } else if in_flight == 0 {
                return Ok((self.id - first) as f64 / started.elapsed().as_secs_f64());
            }
            match self.from.read(&mut answers).await? {
                0 => return Err(std::io::ErrorKind::UnexpectedEof.into()),
                read => in_flight -= memchr::memchr_iter(b'\n', &answers[..read]).count(),
            }
        }
    }
}
