use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    reading(faults);
    writing(faults);
    // A timer keeps it alive.
    let lingering = || on_end_of_input(|wire| wire.after(Duration::from_secs(86_400), |_| ()));
    faults.server(stdio::EXIT_ON_EOF, lingering);
    faults.server(stdio::EXIT_ON_EOF_LEGACY, lingering);
}

fn reading(faults: &mut Mutants) {
    let first_line_only = || {
        on_chunk(|chunk, _| {
            chunk.truncate(chunk.iter().position(|byte| *byte == b'\n').map_or(chunk.len(), |end| end + 1))
        })
    };
    faults.server(stdio::JOINED_WRITES, first_line_only);
    faults.server(stdio::JOINED_WRITES, first_line_only).on(LEGACY).named("after-a-handshake");
    faults.server(stdio::SPLIT_WRITES, || {
        on_chunk(|chunk, _| chunk.extend((chunk.len() < 1000 && !chunk.ends_with(b"\n")).then_some(b'\n')))
    });
    faults
        .server(stdio::SPLIT_WRITES, || {
            on_chunk(|chunk, _| *chunk = String::from_utf8_lossy(chunk).into_owned().into())
        })
        .named("each-read-decoded-alone");
    faults.server(stdio::CRLF_TOLERATED, || {
        on_chunk(|chunk, _| chunk.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'?'))
    });
}

fn writing(faults: &mut Mutants) {
    let printing = |text: &'static str| move || on_start(move |wire| wire.send_raw(text));
    faults.server(stdio::STDOUT_CLEAN, printing("Server started\n")).named("banner");
    faults.server(stdio::STDOUT_CLEAN, printing("ready> ")).named("banner-without-newline");
    faults.server(stdio::STDOUT_CLEAN, printing("{\"level\":\"info\",\"msg\":\"up\"}\n")).named("json-log");
    faults.server(stdio::STDOUT_CLEAN, printing("\n")).named("blank-line").only_warns();
    faults.server(stdio::STDOUT_CLEAN, || on_end_of_input(|wire| wire.send_raw("bye\n"))).named("farewell");
    faults.server(jsonrpc::UTF8, || {
        on_start(|wire| wire.send_frame(b"{\"jsonrpc\":\"2.0\",\"method\":\"caf\xe9\"}"))
    });

    let one_line = stdio::ONE_LINE_PER_MESSAGE;
    faults.server(one_line, || {
        on_response(Method::ListTools, |m, wire| {
            wire.send_frame(format!("{m:#}"));
            Flow::Drop
        })
    });
    faults
        .server(one_line, || {
            on_outgoing_frame(|frame, wire| {
                wire.send_raw(frame.clone());
                Flow::Drop
            })
        })
        .on(LEGACY)
        .named("no-newline");
}
