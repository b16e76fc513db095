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

const LEAVES_A_CHILD: &str = server_that_begins!("sleep 60 </dev/null >/dev/null 2>&1 &");
const HAS_A_CHILD_THAT_PRINTS_ON_TERM: &str =
    server_that_begins!("(trap 'echo stopping; exit' TERM; sleep 60 & wait) </dev/null &");

pub fn register(faults: &mut Mutants) {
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
