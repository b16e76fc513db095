//! The other side of OAuth: an authorization server, and a guard that protects the reference server.
//!
//! Both are [`Layer`]s, so they run wherever the reference server does, and other layers change them.

mod enterprise;
mod grants;
mod guard;
mod issuer;
pub mod layer;
pub mod strict;
mod urls;

use std::io;

use engine::oauth::listen;
use protocol::secrets::Secrets;

pub use grants::Presented;
pub use guard::Guard;
pub use issuer::{Issuer, Policy};
pub use urls::{is_at, is_registered, is_safe_redirect, query};

use crate::Server;
use crate::http::layer::instead;
use crate::http::{HttpServer, Layer, Response};
use crate::prelude::*;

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
