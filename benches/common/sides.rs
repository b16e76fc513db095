//! The ways of reading an input that are compared. Each returns how many messages it found.

use std::hint::black_box;
use std::time::Duration;

use protocol::framing::lines::LineFramer;
use protocol::framing::sse;
use protocol::judge::Rules;
use protocol::limits::FRAME_BYTES;
use protocol::recorder::Recorder;
use protocol::wire::{Decoder, Item, Stamp};
use protocol::{Level, Role, Transport};

use super::inputs::{Input, REVISION, Reads};

/// The limit: it finds the newlines, and does nothing with them.
pub fn memchr_alone(input: &Input, reads: Reads) -> usize {
    input.reads(reads).map(|(_, read)| memchr::memchr_iter(b'\n', read).map(black_box).count()).sum()
}

pub fn framing(input: &Input, reads: Reads) -> usize {
    let mut found = 0;
    each_line(input, reads, |_, line| found += usize::from(!black_box(line).is_empty()));
    found
}

/// `events` comes from [`Input::as_events`].
pub fn sse_framing(events: &Input) -> usize {
    let (mut parser, mut found) = (sse::Parser::new(FRAME_BYTES), 0);
    for (_, read) in &events.turns {
        parser.push(read.clone());
        while let Ok(Some(item)) = parser.next_item() {
            found += usize::from(matches!(black_box(item), sse::Item::Event(_)));
        }
    }
    found
}

/// From bytes to the messages that rules and scenarios are given.
pub fn dispatch(input: &Input, reads: Reads) -> usize {
    let (mut decoder, mut found) = (Decoder::default(), 0);
    each_line(input, reads, |from, line| {
        decoder.line(line, &Stamp::new(from, Duration::ZERO), &mut |item| {
            if let Item::Message(message) = &item {
                black_box((message.kind(), message));
                found += 1;
            }
        });
    });
    found
}

/// All that a connection does with its bytes: dispatch, pairing, the transcript, shapes and rules.
pub fn judged(input: &Input, reads: Reads, rules: &Rules) -> usize {
    judge(&mut recorder(rules), input, reads)
}

pub fn recorder(rules: &Rules) -> Recorder {
    Recorder::new(rules, REVISION, Transport::Stdio)
}

pub fn judge(recorder: &mut Recorder, input: &Input, reads: Reads) -> usize {
    let mut found = 0;
    for (from, read) in input.reads(reads) {
        let stamp = Stamp::new(from, Duration::ZERO);
        recorder
            .stream(read, &stamp, |seen| found += usize::from(seen.is_some()))
            .expect("no line is too long");
    }
    found
}

/// Rules stop early at a breach, so an input with one would flatter them.
pub fn assert_lawful(input: &Input, rules: &Rules) {
    let mut recorder = recorder(rules);
    judge(&mut recorder, input, super::inputs::WHOLE);
    for role in [Role::Client, Role::Server] {
        for (requirement, violation) in recorder.take_findings(role, REVISION).violations() {
            assert!(requirement.level != Level::Must, "{}: {}", requirement.id, violation.message);
        }
    }
}

/// Our framing, then `serde_json::Value`.
pub fn json_value(input: &Input, reads: Reads) -> usize {
    let mut found = 0;
    each_line(input, reads, |_, line| {
        found += usize::from(black_box(serde_json::from_slice::<serde_json::Value>(line)).is_ok());
    });
    found
}

/// `None` unless the benches are built with `--features rmcp-peer/on`.
pub fn rmcp() -> Option<impl Fn(&Input, Reads) -> usize> {
    rmcp_peer::DECODE.map(|decode| {
        move |input: &Input, reads: Reads| {
            let of = |role| input.reads(reads).filter(move |(from, _)| *from == role).map(|(_, read)| read);
            decode(&mut of(Role::Client), &mut of(Role::Server))
        }
    })
}

fn each_line(input: &Input, reads: Reads, mut each: impl FnMut(Role, &[u8])) {
    // Turns end with a line, so one framer serves both sides.
    let mut framer = LineFramer::new(FRAME_BYTES);
    for (from, read) in input.reads(reads) {
        framer.feed(read, |line| each(from, line)).expect("no line is too long");
    }
}
