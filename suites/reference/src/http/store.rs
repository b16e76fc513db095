//! The event store of one session: its streams outlive their sockets, so that they can be resumed.

use std::collections::VecDeque;

use bytes::Bytes;
use futures_util::stream;
use protocol::framing::sse::Event;
use tokio::sync::Mutex;
use tokio::sync::mpsc::UnboundedReceiver;

use super::{Piece, Response};
use crate::Output;
use crate::prelude::*;

const KEPT_STREAMS: usize = 512;

/// Where streams get their messages. Each message goes to the one stream that takes it first.
pub type Source = Rc<Mutex<UnboundedReceiver<Output>>>;

pub struct Store {
    event_ids: bool,
    streams: RefCell<VecDeque<Rc<Stream>>>,
    opened: Cell<u64>,
}

struct Stream {
    /// `None` where events have no ids.
    number: Option<u64>,
    source: Source,
    sent: RefCell<Vec<Piece>>,
}

impl Store {
    pub fn new(event_ids: bool) -> Self {
        Self { event_ids, streams: RefCell::default(), opened: Cell::new(0) }
    }

    /// A new stream that starts with `first`. Keeping its source here lets the work outlive a disconnect.
    pub fn open(&self, source: Source, primed: bool, first: Option<Output>) -> Response {
        let number = self.event_ids.then(|| self.opened.replace(self.opened.get() + 1));
        let stream = Rc::new(Stream { number, source, sent: RefCell::default() });
        let priming = Piece::Event(Event { data: Some(Bytes::new()), ..Event::default() });
        for piece in (primed && self.event_ids).then_some(priming).into_iter().chain(first.map(Piece::from)) {
            stream.record(piece);
        }
        let mut streams = self.streams.borrow_mut();
        if streams.len() == KEPT_STREAMS {
            streams.pop_front();
        }
        streams.push_back(stream.clone());
        stream.from(0)
    }

    /// What follows the event with this id on its own stream.
    pub fn resume(&self, last_event_id: &str) -> Option<Response> {
        let (number, index) = last_event_id.split_once('-')?;
        let (number, index): (u64, usize) = (number.parse().ok()?, index.parse().ok()?);
        let stream = self.streams.borrow().iter().find(|stream| stream.number == Some(number))?.clone();
        let known = index < stream.sent.borrow().len();
        known.then(|| stream.from(index + 1))
    }
}

impl Stream {
    fn from(self: Rc<Self>, index: usize) -> Response {
        Response::stream(stream::unfold((self, index), async |(stream, index)| {
            Some((stream.piece(index).await?, (stream, index + 1)))
        }))
    }

    async fn piece(&self, index: usize) -> Option<Piece> {
        let sent = || self.sent.borrow().get(index).cloned();
        if sent().is_none() {
            let mut source = self.source.lock().await;
            // A socket that is not yet known to be dead may have taken it while we waited.
            if sent().is_none() {
                self.record(source.recv().await?.into());
            }
        }
        sent()
    }

    fn record(&self, mut piece: Piece) {
        let mut sent = self.sent.borrow_mut();
        if let (Piece::Event(event), Some(number)) = (&mut piece, self.number) {
            event.id = Some(format!("{number}-{}", sent.len()).into());
        }
        sent.push(piece);
    }
}
