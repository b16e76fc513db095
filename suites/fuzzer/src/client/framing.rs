//! The writes that carry one message to a client.

use std::time::Duration;

use bytes::Bytes;
use engine::Timing;
use futures_util::{StreamExt, stream};
use protocol::Transport;
use protocol::framing::pieces;
use protocol::http::header::WWW_AUTHENTICATE;
use protocol::http::{JSON, StatusCode};
use reference::http::{self, Piece, Response};
use serde_json::Value;

use crate::step::{Body, ITS_ID, ITS_TOKEN, Layout, Send};

/// The message as it is sent during `request`. `None` if it needs a progress token that is not there.
pub fn addressed(send: &Send, id: &Value, token: &Value) -> Option<Send> {
    let mut send = send.clone();
    for (mark, value) in [(ITS_ID, id), (ITS_TOKEN, token)] {
        let (mark, text) = (format!("\"{mark}\""), value.to_string());
        let Some(at) = send.text.find(&mark) else { continue };
        if value.is_null() {
            return None;
        }
        send.text = send.text.replace(&mark, &text);
        for cut in send.cuts.iter_mut().filter(|cut| **cut >= at + mark.len()) {
            *cut = cut.saturating_add(text.len()) - mark.len();
        }
    }
    Some(send)
}

/// A line on stdio, and otherwise an event.
pub fn writes(send: &Send, transport: Transport) -> Vec<Vec<u8>> {
    let (data, end) = (send.bytes(), if send.crlf { "\r\n" } else { "\n" });
    let (before, data, after) = match send.event {
        _ if transport == Transport::Stdio => (String::new(), &*data, end.into()),
        Some(Layout::Unnamed) => ("data: ".into(), &*data, end.repeat(2)),
        Some(Layout::Tight) => (format!("event:message{end}data:"), &*data, end.repeat(2)),
        Some(Layout::Multiline) if data.starts_with(b"{") => {
            (format!("event: message{end}data: {{{end}data: "), &data[1..], end.repeat(2))
        }
        Some(Layout::Commented) => {
            (format!(": a{end}event: message{end}a: b{end}data: "), &*data, format!("{end}:{end}{end}"))
        }
        // A parser may hold a CR back until it sees what follows, so a comment does.
        Some(Layout::Cr) => ("event: message\rdata: ".into(), &*data, "\r\r:\r\n".into()),
        _ => (format!("event: message{end}data: "), &*data, end.repeat(2)),
    };
    // A client may act on a whole value before its newline, and so before our record has the message.
    let draws_a_reaction = send.answers.is_some() || send.value().is_some_and(|it| it.get("id").is_some());
    let last_cut = if transport == Transport::Stdio && draws_a_reaction { data.len() } else { usize::MAX };
    let cuts = send.cuts.iter().filter(|cut| **cut < last_cut).map(|cut| cut.saturating_add(before.len()));
    pieces(&[before.as_bytes(), data, after.as_bytes()].concat(), cuts).map(Vec::from).collect()
}

/// The message as the whole body of a response.
pub fn response(send: &Send, status: u16) -> Response {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = Response::whole(status, JSON, send.bytes().into_owned());
    if send.body.is_some() || !send.cuts.is_empty() {
        let raw = |piece| Piece::Raw(Bytes::copy_from_slice(piece));
        let bytes = send.bytes();
        let mut pieces: Vec<_> = pieces(&bytes, send.cuts.clone()).map(raw).collect();
        if send.body == Some(Body::Unfinished) {
            pieces.splice(pieces.len().min(1).., [Piece::Cut]);
        }
        let paced = stream::iter(pieces).then(|piece| after(Timing::PAUSE_AT_CUT, piece));
        response.body = http::Body::Streamed(paced.boxed_local());
    }
    let headers = &mut response.head.headers;
    send.without.iter().for_each(|name| headers.remove(name));
    // We send a client nowhere else.
    let is_harmless = |(name, value): &(&String, &String)| {
        ![name, value].iter().any(|text| text.contains(['\r', '\n']))
            && !["Location", WWW_AUTHENTICATE].iter().any(|leads| name.eq_ignore_ascii_case(leads))
    };
    send.headers
        .iter()
        .filter(is_harmless)
        .for_each(|(name, value)| headers.set(name.clone(), Bytes::from(value.clone())));
    response
}

async fn after(pause: Duration, piece: Piece) -> Piece {
    tokio::time::sleep(pause).await;
    piece
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_notification_is_cut_off_from_its_newline() {
        let count =
            |text: &str| writes(&Send { cuts: vec![text.len()], ..Send::text(text) }, Transport::Stdio).len();
        assert_eq!(count(r#"{"method":"a"}"#), 2);
        assert_eq!(count(r#"{"id":1,"method":"a"}"#), 1);
    }
}
