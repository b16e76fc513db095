//! The newline framer and the SSE parser, each against an independent reading and in any chunking.

use bytes::Bytes;
use protocol::framing::lines::LineFramer;
use protocol::framing::sse::{Item, Parser};

use super::piece_sizes;

/// Small enough for libFuzzer to run into.
const LIMIT: usize = 200;

pub fn lines(input: &[u8]) {
    let all: Vec<_> = input.split(|byte| *byte == b'\n').collect();
    let expected: Vec<_> = all.iter().copied().take_while(|line| line.len() <= LIMIT).collect();
    for size in piece_sizes(input).into_iter().chain([usize::MAX]) {
        let (mut framer, mut lines) = (LineFramer::new(LIMIT), Vec::new());
        let fed =
            input.chunks(size).try_for_each(|piece| framer.feed(piece, |line| lines.push(line.to_vec())));
        lines.extend(fed.is_ok().then(|| framer.take_unfinished()));
        assert_eq!(lines, expected);
        assert_eq!(fed.is_ok(), expected.len() == all.len());
    }
}

pub fn sse(input: &[u8]) {
    let items = parse(input, usize::MAX, usize::MAX);
    for size in piece_sizes(input) {
        assert_eq!(parse(input, size, usize::MAX), items);
        assert!(items.starts_with(&parse(input, size, LIMIT)));
    }
    let events =
        items.iter().filter_map(|item| if let Item::Event(event) = item { Some(event) } else { None });
    for event in events.clone() {
        assert_eq!(parse(&event.to_bytes(), usize::MAX, usize::MAX), [Item::Event(event.clone())]);
    }
    let ours: Vec<_> =
        events.filter_map(|event| event.data.as_deref()).map(String::from_utf8_lossy).collect();
    if let Some(theirs) = data_by_oracle(input) {
        assert_eq!(ours, theirs);
    }
}

/// The items up to the end of the stream, or up to one that is over `limit`.
fn parse(stream: &[u8], piece_size: usize, limit: usize) -> Vec<Item> {
    let (mut parser, mut items) = (Parser::new(limit), Vec::new());
    for piece in stream.chunks(piece_size) {
        parser.push(Bytes::copy_from_slice(piece));
        loop {
            match parser.next_item() {
                Ok(Some(item)) => items.push(item),
                Ok(None) => break,
                Err(_) => return items,
            }
        }
    }
    items
}

fn data_by_oracle(mut stream: &[u8]) -> Option<Vec<String>> {
    let (mut decoder, mut data) = (sse_core::SseDecoder::new(), Vec::new());
    while let Some(event) = decoder.next(&mut stream) {
        if let sse_core::SseEvent::Message(message) = event.ok()? {
            data.push(message.data);
        }
    }
    Some(data)
}
