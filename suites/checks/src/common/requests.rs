//! Requests that any server should serve, to compare others with.

use super::base::*;
use super::inventory::List;

/// An ordinary request on `connection`. A list is preferred, since servers treat discovery specially.
pub fn ordinary<'c>(s: &Server, connection: &'c Peer) -> Request<'c> {
    let list = List::ALL.into_iter().find(|list| s.declares(list.capability()));
    connection.request(list.map_or(s.barrier_method(), List::method))
}

/// A plain request that is served, against which a changed one is compared.
pub async fn control(s: &Server, connection: &Peer) -> Verdict<Reply> {
    let reply =
        ordinary(s, connection).send().await.map_err(|stop| stop.blaming(jsonrpc::REQUEST_ANSWERED))?;
    if reply.is_result() { Ok(reply) } else { skip(format!("even a plain request gets {reply}")) }
}
