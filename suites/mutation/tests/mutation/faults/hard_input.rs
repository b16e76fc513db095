use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    let dying_of =
        |fatal: fn(&[u8]) -> bool| move || on_frame(move |frame, wire| fatal(frame).then(|| wire.exit()));
    let is_no_object =
        |frame: &[u8]| serde_json::from_slice::<Value>(frame).is_ok_and(|json| !json.is_object());
    faults.server(robustness::INVALID_INPUT, dying_of(is_no_object));
    // Bad bytes and deep nesting fail to parse too, and are not reported again.
    let fails_to_parse = |frame: &[u8]| serde_json::from_slice::<Value>(frame).is_err();
    faults.server(robustness::INVALID_INPUT, dying_of(fails_to_parse)).named("not-json");
    faults.server(robustness::BAD_BYTES, dying_of(|frame| std::str::from_utf8(frame).is_err()));
    faults.server(robustness::DEEP_NESTING, dying_of(|frame| depth(frame) > 1000));
    faults.server(robustness::LONG_MESSAGE, dying_of(|frame| frame.len() > 1 << 20));
    faults
        .server(robustness::LONG_MESSAGE, dying_of(|frame| frame.len() > 1 << 16))
        .config(Config::offering(Features::NONE))
        .named("line-limit");
    faults
        .server(robustness::LONG_MESSAGE, || on_frame(|frame, _| Flow::drop_if(frame.len() > 1 << 16)))
        .named("dropped");
}

fn depth(frame: &[u8]) -> i64 {
    let step = |byte: &u8| i64::from(b"[{".contains(byte)) - i64::from(b"]}".contains(byte));
    frame.iter().map(step).fold((0, 0), |(now, most), step| (now + step, most.max(now + step))).1
}
