//! What a stream must carry so that it can be resumed.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bytes::Bytes;
use protocol::wire::Ticket;

use crate::common::http::*;
use crate::http::streams::{STREAMS, closed_early, is_request_stream};

pub fn register(suite: &mut Suite) {
    suite.rule(resume::PRIMING_EVENT, Reads::Http, HttpRule(stream_is_primed)).needs(STREAMS);
    suite.rule(resume::EVENT_ID_UNIQUE, Reads::Http, EventIds::default()).needs("events with ids");
    suite
        .rule(resume::RETRY_BEFORE_CLOSE, Reads::Http, HttpRule(early_close_names_a_retry))
        .needs("a stream that the server closes early");
}

const MAX_EVENT_IDS: usize = 8192;

fn stream_is_primed(exchange: &Exchange, step: Step, talk: &Conversation, out: &mut Checks) {
    let Step::Item(Item::Event(event)) = step else { return };
    let is_first =
        exchange.events().iter().all(|earlier| earlier.event.data.is_none() && earlier.event.id.is_none());
    let says_something = event.data.is_some() || event.id.is_some();
    if is_first && says_something && talk.negotiated && is_request_stream(exchange) {
        out.check(resume::PRIMING_EVENT, event.id.is_some() && event.payload().is_none(), || {
            "a stream does not begin with an event that has an id and empty data, so a client that is cut off early cannot resume it"
        });
    }
}

fn early_close_names_a_retry(exchange: &Exchange, step: Step, talk: &Conversation, out: &mut Checks) {
    if closed_early(exchange, step, talk)
        && exchange.events().iter().any(|arrival| arrival.event.id.is_some())
    {
        let has_retry = exchange.events().iter().any(|arrival| arrival.event.retry.is_some());
        out.check(
            resume::RETRY_BEFORE_CLOSE,
            has_retry,
            || "the server closed a stream before its response, and sent no `retry` field",
        );
    }
}

/// For each event id of a session, the stream that it came on and a hash of its data.
#[derive(Clone, Default)]
struct EventIds(FxHashMap<u64, (Option<Ticket>, u64)>);

impl Rule for EventIds {
    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, _: &Conversation, out: &mut Checks) {
        let Step::Item(Item::Event(event @ Event { id: Some(id), .. })) = step else { return };
        if id.is_empty() || !out.applies(&resume::EVENT_ID_UNIQUE) {
            return;
        }
        if self.0.len() == MAX_EVENT_IDS {
            self.0.clear();
        }
        let issued = exchange.response().and_then(|head| head.headers.get(header::SESSION_ID)).cloned();
        let session: Option<Bytes> =
            issued.or_else(|| exchange.request().headers.get(header::SESSION_ID).cloned());
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let (key, stream, data) =
            (hasher.hash_one((session, id)), exchange.stamp.ticket, hasher.hash_one(event.payload()));
        let Some(&(earlier_stream, earlier_data)) = self.0.get(&key) else {
            if !self.0.is_empty() {
                out.pass(resume::EVENT_ID_UNIQUE);
            }
            self.0.insert(key, (stream, data));
            return;
        };
        // A replay repeats an event, and an event without data may restate where its stream stands.
        let restates = event.payload().is_none() && (stream == earlier_stream || exchange.is_resumption());
        let replays = exchange.is_resumption() && data == earlier_data;
        if !restates && !replays {
            let place = if stream == earlier_stream { "twice on one stream" } else { "on two streams" };
            let message = format!("the event id \"{:.60}\" is used {place}", id.escape_ascii().to_string());
            // A replay may write the same message in another way.
            out.fail(resume::EVENT_ID_UNIQUE, Violation::new(message).warn_only_if(exchange.is_resumption()));
        }
    }
}
