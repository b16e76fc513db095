//! What a server's own tools may do, although it looks like a fault.

use crate::faults::app::sound;
use crate::faults::prelude::*;
use crate::faults::tools::{on_call, say};
use crate::notebook::{getting_the_last, notebook, refuse, when_gets_overlap};

const LOGGED: &str = "09:14 started\nTraceback (most recent call last):\n  File \"app.py\", line 7, in get\n\
    AttributeError: 'NoneType' object has no attribute 'name'\nthread 'main' panicked at src/main.rs:7:5";

pub fn register(variants: &mut Mutants) {
    use app::*;
    variants.server(IDEMPOTENT_HOLDS, sound).named("notebook");
    // A record, such as a log or a bug report, quotes an error.
    variants
        .server(NO_PROGRAMMING_ERROR, || getting_the_last(|_, wire| say(wire, LOGGED)))
        .named("in-the-data");
    variants
        .server(NO_PROGRAMMING_ERROR, || getting_the_last(|_, wire| refuse(wire, "This note has no owner")))
        .named("deliberate-refusal");
    // A tool lacks a key, and says so.
    variants
        .server(TOOL_WORKS, || on_call("media", |_, wire| refuse(wire, "MEDIA_API_KEY is not set")))
        .named("says-what-it-lacks");
    // Each answer has a counter, a clock and a random id.
    let stamping = || {
        let mut served = 0;
        notebook(move |tool, note, wire| {
            served += 1;
            let mut shown = note.shown();
            (shown["views"], shown["trace"]) = (served.into(), format!("{:x}", fastrand::u64(..)).into());
            shown["seen"] = format!("2026-01-01T00:{:02}:{:02}Z", served / 60 % 60, served % 60).into();
            (tool == "get_note" && !note.is_deleted).then(|| say(wire, &shown.to_string()))
        })
    };
    variants.server(READ_ONLY_HOLDS, stamping).named("counters-and-clocks");
    // A repeat of an idempotent call is refused.
    let once = || {
        notebook(|tool, note, wire| {
            (tool == "archive_note" && note.archived > 0).then(|| refuse(wire, "It is archived already"))
        })
    };
    variants.server(IDEMPOTENT_HOLDS, once).named("repeat-refused");
    // A tool takes one call at a time, and says so.
    variants.server(OVERLAP_SAFE, || when_gets_overlap(|wire| refuse(wire, "Busy, try again"))).named("busy");
}
