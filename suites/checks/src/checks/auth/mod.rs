//! Authorization: protected servers, their authorization servers, and clients.

mod client;
mod server;

use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    server::register(suite);
    client::register(suite);
}
