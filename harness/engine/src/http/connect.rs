//! Reaching a server: in memory, or over TCP, through a proxy and TLS where they apply.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::path::Path;

use futures_util::future::LocalBoxFuture;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use protocol::http::Method;
use protocol::http::RequestHead;
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::net::TcpStream;
use url::{Position, Url};

use super::tls::Tls;
use super::{Error, Socket, wire};

pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(protocol::uri::is_loopback)
}

/// Opens sockets to one server.
pub trait Connector {
    fn connect(&self) -> LocalBoxFuture<'_, Result<Box<dyn Socket>, Error>>;

    /// Adapts a request to the route that it will take.
    fn address(&self, _request: &mut RequestHead) {}

    /// The addresses that the server listens on, if it is local and the system tells.
    fn listening_addresses(&self) -> Vec<IpAddr> {
        Vec::new()
    }
}

/// Hands the far end of each new socket to a function, which serves it in this process.
pub struct InMemory<F>(pub F);

impl<F: Fn(DuplexStream)> Connector for InMemory<F> {
    fn connect(&self) -> LocalBoxFuture<'_, Result<Box<dyn Socket>, Error>> {
        let (near, far) = tokio::io::duplex(64 << 10);
        self.0(far);
        Box::pin(async { Ok(Box::new(near) as Box<dyn Socket>) })
    }
}

/// The route to the origin of an `http` or `https` URL.
pub struct Network {
    origin: String,
    host: String,
    port: u16,
    tls: Option<Tls>,
    proxy: Option<Intercept>,
}

impl Network {
    /// Honours `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, except for loopback.
    pub fn new(url: &Url, ca_file: Option<&Path>) -> Result<Self, Error> {
        let proxies = if is_loopback(url) { Matcher::builder().build() } else { Matcher::from_env() };
        Self::through(&proxies, url, ca_file)
    }

    pub(super) fn through(proxies: &Matcher, url: &Url, ca_file: Option<&Path>) -> Result<Self, Error> {
        let (Some(host), Some(port), "http" | "https") =
            (url.host_str(), url.port_or_known_default(), url.scheme())
        else {
            return Err(Error::Setup("the URL must start with http:// or https://".into()));
        };
        let origin = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]);
        let proxy = origin.parse().ok().and_then(|origin| proxies.intercept(&origin));
        if let Some(scheme) =
            proxy.as_ref().and_then(|proxy| proxy.uri().scheme_str()).filter(|s| *s != "http")
        {
            return Err(Error::Setup(format!(
                "the proxy variables name a {scheme} proxy; only http ones work"
            )));
        }
        let tls = (url.scheme() == "https").then(|| Tls::new(ca_file)).transpose()?;
        Ok(Self { origin, host: host.into(), port, tls, proxy })
    }

    async fn dial(&self) -> Result<Box<dyn Socket>, Error> {
        let socket = match &self.proxy {
            Some(proxy) => {
                let socket =
                    tcp(proxy.uri().host().unwrap_or_default(), proxy.uri().port_u16().unwrap_or(80));
                let socket = socket.await.map_err(|error| Error::Setup(format!("proxy: {error}")))?;
                if self.tls.is_some() { self.tunnel(proxy, socket).await? } else { socket }
            }
            None => tcp(&self.host, self.port).await?,
        };
        match &self.tls {
            Some(tls) => tls.secure(unbracketed(&self.host), socket).await,
            None => Ok(socket),
        }
    }

    async fn tunnel(&self, proxy: &Intercept, socket: Box<dyn Socket>) -> Result<Box<dyn Socket>, Error> {
        let address = format!("{}:{}", self.host, self.port);
        let mut request = RequestHead::new(Method::CONNECT, &address);
        request.headers.set(protocol::http::header::HOST, address.clone());
        authorize(&mut request, proxy);
        let (mut reader, mut writer) = wire::split(socket);
        writer.write_all(&request.to_bytes()).await.map_err(|_| Error::NoResponse)?;
        match reader.response().await?.status {
            status if status.is_success() => Ok(reader.unsplit(writer)),
            status => Err(Error::Proxy { proxy: proxy.uri().to_string(), address, status: status.as_u16() }),
        }
    }
}

impl Connector for Network {
    fn connect(&self) -> LocalBoxFuture<'_, Result<Box<dyn Socket>, Error>> {
        Box::pin(self.dial())
    }

    fn listening_addresses(&self) -> Vec<IpAddr> {
        let is_local = self.origin.parse().is_ok_and(|origin| is_loopback(&origin));
        if is_local { crate::http::listeners::on_port(self.port) } else { Vec::new() }
    }

    fn address(&self, request: &mut RequestHead) {
        if let (Some(proxy), None) = (&self.proxy, &self.tls) {
            request.target.insert_str(0, &self.origin);
            authorize(request, proxy);
        }
    }
}

fn authorize(request: &mut RequestHead, proxy: &Intercept) {
    if let Some(credentials) = proxy.basic_auth() {
        request.headers.set("Proxy-Authorization", credentials.as_bytes().to_vec());
    }
}

fn unbracketed(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

async fn tcp(host: &str, port: u16) -> Result<Box<dyn Socket>, Error> {
    let connected = TcpStream::connect((unbracketed(host), port)).await;
    match connected.and_then(|socket| socket.set_nodelay(true).map(|()| socket)) {
        Ok(socket) => Ok(Box::new(socket)),
        Err(cause) => {
            let address = format!("{host}:{port}");
            Err(match cause.kind() {
                ErrorKind::ConnectionRefused => Error::Refused { address },
                _ => Error::Unreachable { address, cause },
            })
        }
    }
}
