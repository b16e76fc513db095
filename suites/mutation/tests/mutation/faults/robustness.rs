use super::prelude::*;

/// A server in `sh` that offers nothing, with what it does before it serves.
macro_rules! server_that_begins {
    ($first:literal) => {
        concat!($first, r#"
while read -r line; do
  id=${line#'{"id":'}; id=${id%%,*}
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"ping"'*) answer='"result":{}' ;;
    *) answer='"error":{"code":-32601,"message":"no"}' ;;
  esac
  case $line in '{"id":'*) printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer" ;; esac
done
"#)
    };
}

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

    // The script reads only requests that begin with their id.
    let unread = [jsonrpc::REQUEST_ANSWERED, jsonrpc::PARSE_ERROR, jsonrpc::INVALID_REQUEST];
    faults.process(robustness::NO_ORPHANS, LEAVES_A_CHILD).on(LEGACY).via("end-of-input").causes(unread);
    faults
        .process(stdio::STDOUT_CLEAN, HAS_A_CHILD_THAT_PRINTS_ON_TERM)
        .on(LEGACY)
        .named("on-our-sigterm")
        .via("requests-in-one-write")
        .only_warns()
        .causes(unread)
        .causes(robustness::NO_ORPHANS);
}

fn depth(frame: &[u8]) -> i64 {
    let step = |byte: &u8| i64::from(b"[{".contains(byte)) - i64::from(b"]}".contains(byte));
    frame.iter().map(step).fold((0, 0), |(now, most), step| (now + step, most.max(now + step))).1
}

const LEAVES_A_CHILD: &str = server_that_begins!("sleep 60 </dev/null >/dev/null 2>&1 &");
const HAS_A_CHILD_THAT_PRINTS_ON_TERM: &str =
    server_that_begins!("(trap 'echo stopping; exit' TERM; sleep 60 & wait) </dev/null &");
