//! The other side of OAuth: an authorization server, and a guard that protects the reference server.
//!
//! Both are [`Layer`]s, so they run wherever the reference server does, and other layers bend them.

mod grants;
mod guard;
mod issuer;
mod jwt;
pub mod layer;
pub mod strict;

use std::io;
use std::rc::Rc;

use engine::oauth::{Params, listen};
use protocol::http::{RequestHead, StatusCode, header, is_loopback};
use protocol::secrets::Secrets;
use url::Url;

pub use grants::Presented;
pub use guard::Guard;
pub use issuer::{Issuer, Policy};

use crate::Server;
use crate::http::layer::instead;
use crate::http::{HttpServer, Layer, Response};

/// The variable in which a client under test finds credentials that were registered for it.
pub const CONTEXT_VARIABLE: &str = "MCP_CONFORMANCE_CONTEXT";

/// Starts an authorization server on loopback, for a server under test to trust. Port 0 is any free one.
pub fn serve_issuer(port: u16, secrets: Secrets) -> io::Result<Rc<Issuer>> {
    let listener = listen(port)?;
    let issuer = Issuer::new(&format!("http://{}", listener.local_addr()?), Policy::default(), secrets);
    let http = HttpServer::new(Server::default(), ())
        .layer(issuer.clone() as Rc<dyn Layer>)
        .layer(instead(|_| Some(Response::empty(StatusCode::NOT_FOUND))));
    tokio::task::spawn_local(Rc::new(http).listen(listener));
    Ok(issuer)
}

pub fn query(head: &RequestHead) -> Params {
    Params::parse(head.target.split_once('?').map_or("", |(_, query)| query))
}

/// Whether a request is for the loopback listener that `url` is on.
pub fn is_at(head: &RequestHead, url: &Url) -> bool {
    let host = head.headers.text(header::HOST).and_then(|host| format!("http://{host}").parse::<Url>().ok());
    host.is_some_and(|host| is_loopback(&host) && host.port() == url.port())
}

/// Whether `uri` is among `registered`. On loopback the port may differ (RFC 8252, section 7.3).
pub fn is_registered<'a>(uri: &str, mut registered: impl Iterator<Item = &'a str>) -> bool {
    let portless = |uri: &str| {
        let mut url = uri.parse::<Url>().ok().filter(is_loopback)?;
        url.set_port(None).ok().map(|()| url)
    };
    registered.any(|known| known == uri || portless(known).is_some_and(|known| Some(known) == portless(uri)))
}

/// Whether a redirect URI is on loopback or has https.
pub fn is_safe_redirect(uri: &str) -> bool {
    uri.parse::<Url>()
        .is_ok_and(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)))
}
