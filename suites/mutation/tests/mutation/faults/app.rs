//! Faults in a server's own tools. Most show only on one real record.

use super::prelude::*;
use super::tools::{on_call, say};
use crate::notebook::{getting_the_last, linking, notebook, notebook_with, refuse, when_gets_overlap};

/// One for each runtime, as its SDK passes it on.
const PROGRAMMING_ERRORS: [(&str, &str); 7] = [
    ("rust", "called `Option::unwrap()` on a `None` value"),
    ("python", "Error executing tool get_note: 'NoneType' object has no attribute 'name'"),
    ("javascript", "Cannot read properties of undefined (reading 'name')"),
    ("go", "runtime error: invalid memory address or nil pointer dereference"),
    ("java", "java.lang.NullPointerException: Cannot invoke \"Owner.name()\" because \"owner\" is null"),
    ("dotnet", "Object reference not set to an instance of an object."),
    ("python-key", "Error executing tool get_note: KeyError: 'owner'"),
];

pub fn register(faults: &mut Mutants) {
    use app::*;
    let failing = |text: &'static str| move || getting_the_last(move |_, wire| refuse(wire, text));
    faults.server(NO_CRASH, || getting_the_last(|_, wire| wire.exit()));
    faults.server(NO_CRASH, failing("task 7 panicked with message \"no owner\"")).named("caught-panic");
    let soon_after = |_: &mut Value, wire: &Wire| {
        wire.after(Duration::from_millis(2), |wire| _ = wire.exit());
        Flow::Drop
    };
    faults.server(NO_CRASH, move || on_call("media", soon_after)).named("on-every-call");
    faults
        .server(NO_CRASH, move || on_call("media", soon_after))
        .named("on-every-call-over-http")
        .over(Transport::Http);
    for (runtime, text) in PROGRAMMING_ERRORS {
        faults.server(NO_PROGRAMMING_ERROR, failing(text)).named(runtime);
    }
    // How these begin says nothing of their kind.
    for (name, last) in [("slug", "yurt-repairs"), ("numbered-slug", "yurt-3")] {
        let crashing = move || {
            notebook_with(["jam-1", "zither-2", last].map(String::from), |tool, note, wire| {
                (tool == "get_note" && note.is_last()).then(|| refuse(wire, PROGRAMMING_ERRORS[0].1))
            })
        };
        faults.server(NO_PROGRAMMING_ERROR, crashing).named(name);
    }
    faults.server(CALL_ANSWERED, || getting_the_last(|_, _| Flow::Drop));
    faults.server(NO_BLOCKING, || getting_the_last(|_, wire| wire.stall()));
    faults.server(TOOL_WORKS, || on_call("media", |_, wire| refuse(wire, "Not implemented"))).only_warns();
    let unflagged = || getting_the_last(|_, wire| say(wire, "Error: the note is locked"));
    faults.server(FAILURE_FLAGGED, unflagged).only_warns();
    faults
        .server(FAILURE_FLAGGED, || {
            getting_the_last(|_, wire| say(wire, "{\n  \"error\": \"The store is closed\"\n}"))
        })
        .named("indented-json")
        .only_warns();
    faults.server(OUTPUT_FITS, failing("Output validation error: None is not of type 'string'"));
    faults
        .server(LINKS_READABLE, || getting_the_last(|note, wire| linking(wire, note, "last")))
        .mended(sound);
    let marks_it_read =
        || notebook(|tool, note, _| (tool == "get_note").then(|| note.state = "read").map(Flow::from));
    faults.server(READ_ONLY_HOLDS, marks_it_read).mended(sound);
    let archives_again = || {
        notebook(|tool, note, _| {
            if tool == "archive_note" && note.archived > 0 {
                note.title += " (archived)";
            }
        })
    };
    faults.server(IDEMPOTENT_HOLDS, archives_again).mended(sound);
    faults.server(OVERLAP_SAFE, || when_gets_overlap(|wire| refuse(wire, "The cursor is closed")));
    faults.server(OVERLAP_SAFE, || when_gets_overlap(|wire| say(wire, "{}"))).named("another-result");
    faults.server(OVERLAP_SAFE, || sharing_a_buffer(|notes| notes.last().cloned())).named("shared-variable");
    faults.server(OVERLAP_SAFE, || sharing_a_buffer(Vec::pop)).named("swapped-results");
}

/// `get_note` puts its note into a buffer that all calls share, and answers with what it can `take` a moment later.
fn sharing_a_buffer(take: fn(&mut Vec<String>) -> Option<String>) -> impl Interceptor {
    let buffer = Rc::new(RefCell::new(Vec::new()));
    notebook(move |tool, note, wire| {
        (tool == "get_note" && !note.is_deleted).then(|| {
            let buffer = buffer.clone();
            buffer.borrow_mut().push(note.shown().to_string());
            wire.after(Duration::from_millis(2), move |wire| {
                _ = say(wire, &take(&mut buffer.borrow_mut()).unwrap_or_default());
            });
            Flow::Drop
        })
    })
}

pub fn sound() -> impl Interceptor {
    notebook(|_, _, _| ())
}
