//! The headers of a request: those that the revision asks for, and a scenario's changes to them.

use std::rc::Rc;

use protocol::http::{EVENT_STREAM, Headers, JSON, header, mirror};
use protocol::wire::{Message, meta_key};
use protocol::{Method, Revision};

use super::site::Site;

pub const BUFFERING_REMEDY: &str = "send `X-Accel-Buffering: no` with each stream, or turn buffering off in the proxy (nginx: `proxy_buffering off`)";

pub fn post_headers() -> Headers {
    Headers::default()
        .with(header::CONTENT_TYPE, JSON)
        .with(header::ACCEPT, "application/json, text/event-stream")
}

pub fn get_headers() -> Headers {
    Headers::default().with(header::ACCEPT, EVENT_STREAM)
}

/// Names the revision, if it is one that has the header.
pub fn add_version(headers: &mut Headers, revision: Option<Revision>) {
    if let Some(revision) = revision.filter(|revision| *revision >= Revision::V2025_06_18) {
        headers.set(header::VERSION, revision.as_str());
    }
}

impl Site {
    /// Mirrors `message`, even a broken one, so that a header mismatch does not mask what it is meant to test.
    pub(super) fn add_stateless_headers(
        &self,
        headers: &mut Headers,
        revision: Revision,
        message: Option<&Rc<Message>>,
    ) {
        add_version(headers, Some(revision));
        let Some(message) = message else { return };
        if let Some(version) = message.meta().get(meta_key::PROTOCOL_VERSION).as_str() {
            headers.set(header::VERSION, mirror::encode(version));
        }
        let mirrored = self.mirrored.borrow();
        let tool = mirror::name_of(message.json()).filter(|_| message.is(Method::CallTool));
        mirror::add_headers(
            headers,
            message.json(),
            tool.and_then(|tool| mirrored.get(tool)).map_or(&[], Vec::as_slice),
        );
    }

    pub(super) fn learn_tools(&self, listing: &Message) {
        for tool in listing.result().get("tools").items() {
            let params = mirror::Param::all_in(tool.get("inputSchema"));
            if let Some(name) = tool.get("name").as_str().filter(|_| !params.is_empty()) {
                self.mirrored.borrow_mut().insert(name.into(), params);
            }
        }
    }
}
