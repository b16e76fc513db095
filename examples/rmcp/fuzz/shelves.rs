#![no_main]

use std::sync::LazyLock;

use mcp_caliper::{Player, Server, Stream};

static PLAYER: LazyLock<Player> =
    LazyLock::new(|| Server::stdio(notes::shelves::serve).call("*").disposable().only("app.*").player());

libfuzzer_sys::fuzz_target!(|stream: Stream| PLAYER.assert_survives(&stream));
