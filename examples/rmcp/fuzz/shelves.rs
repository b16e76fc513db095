#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use mcp_caliper::{Player, Server, Stream};

static PLAYER: LazyLock<Player> =
    LazyLock::new(|| Server::stdio(notes::shelves::serve).call("*").disposable().only("app.*").player());

fuzz_target!(|stream: Stream| PLAYER.assert_survives(&stream));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    Stream::mutate(data, size, max_size, seed, fuzzer_mutate)
});
