//! What a scenario changes about one HTTP request.

use bytes::Bytes;
use protocol::http::Headers;

use crate::http::{Delivery, Request};

/// Where we close the socket of an event stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// Once this many events are in.
    After(usize),
    /// Once the next event has begun to arrive as well. That one is lost.
    Inside(usize),
}

/// What a scenario changes about one HTTP request. Stdio ignores it.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub set: Headers,
    pub remove: Vec<String>,
    /// Spells the name of each header.
    pub spelling: Option<fn(&str) -> String>,
    /// Another path and query.
    pub target: Option<String>,
    pub delivery: Option<Delivery>,
    /// Whether to leave the credentials out.
    pub anonymous: bool,
    pub cut: Option<Cut>,
    /// Whether the messages that come back stay out of the conversation, as a replay has to.
    pub unjudged: bool,
}

impl Overrides {
    pub fn apply(&self, request: &mut Request) {
        let headers = &mut request.head.headers;
        for name in self.remove.iter().map(String::as_str).chain(self.set.iter().map(|(name, _)| name)) {
            headers.remove(name);
        }
        headers.fill_from(&self.set);
        if let Some(spell) = self.spelling {
            headers.respell(spell);
        }
        if let Some(target) = &self.target {
            request.head.target.clone_from(target);
        }
        if let Some(delivery) = &self.delivery {
            request.delivery = delivery.clone();
        }
        request.anonymous = self.anonymous;
    }

    pub fn header(mut self, name: &str, value: impl Into<Bytes>) -> Self {
        self.set.set(name.to_owned(), value);
        self
    }
}
