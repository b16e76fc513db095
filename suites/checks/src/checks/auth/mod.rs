//! Authorization: protected servers, their authorization servers, and clients.

mod client;
mod server;

use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    server::register(suite);
    client::register(suite);
}

/// For a check that would only repeat the finding of `cause`.
fn blocked_by<T>(cause: Req) -> Verdict<T> {
    skip(format!("blocked by {}", cause.id))
}
