//! The steps that exist only on HTTP.

use std::time::Duration;

use bytes::Bytes;
use engine::Timing;
use engine::connection::Overrides;
use engine::http::Delivery;
use engine::peer::Peer;
use protocol::http::{Method as Verb, header};

use crate::step::{Body, Send, Step};

pub fn overrides(send: &Send) -> Option<Box<Overrides>> {
    let delivery = send.body.map(|body| match body {
        Body::Chunked => Delivery::Chunks(send.cuts.clone()),
        Body::Unfinished => Delivery::Truncated(send.cuts.first().copied().unwrap_or_default()),
    });
    let changed = Overrides { remove: send.without.clone(), delivery, ..Overrides::default() };
    // A line break would begin a header, or a request, that the gate has not seen.
    let is_one_line =
        |(name, value): &(&String, &String)| ![name, value].iter().any(|text| text.contains(['\r', '\n']));
    let headers = send.headers.iter().filter(is_one_line);
    let changed = headers.fold(changed, |changed, (name, value)| changed.header(name, value.clone()));
    (send.changes_http() || send.body.is_some()).then(|| Box::new(changed))
}

/// What we remember of the streams that we dropped.
#[derive(Debug, Default)]
pub struct Streams {
    last_event: Option<Bytes>,
}

impl Streams {
    pub async fn act(&mut self, peer: &Peer, step: &Step, patience: Duration) {
        let Ok(link) = peer.http() else { return };
        // A replay repeats what has been judged already.
        let unjudged = Overrides { unjudged: true, ..Overrides::default() };
        let (verb, overrides, limit) = match step {
            Step::EndSession => (Verb::DELETE, Overrides::default(), patience),
            Step::OpenStream => (Verb::GET, Overrides::default(), Timing::FUZZ_GET_STREAM),
            Step::Resume => {
                let id = self.last_event.clone().unwrap_or("0".into());
                (Verb::GET, unjudged.header(header::LAST_EVENT_ID, id), Timing::FUZZ_GET_STREAM)
            }
            _ => {
                // The first GET stays, since the server may need it to ask us things.
                let is_ours = |ticket| link.listening().is_none_or(|first| first.stamp.ticket != ticket);
                for exchange in link.open_exchanges().iter().filter(|exchange| is_ours(exchange.stamp.ticket))
                {
                    let id = exchange.events().iter().rev().find_map(|arrival| arrival.event.id.clone());
                    self.last_event = id.or(self.last_event.take());
                    exchange.abandon();
                }
                return;
            }
        };
        let exchange = link.request(verb, peer.connection.departure(false, None), overrides);
        // If the connection ends meanwhile, the player sees that for itself.
        let _ = peer.awaits_head(&exchange, limit).await;
    }
}
