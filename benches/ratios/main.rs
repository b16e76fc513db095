//! The tables of `docs/performance.md`, from one run.
//!
//! ```sh
//! cargo bench --features rmcp-peer/on --bench ratios -- [COMMAND OF A STDIO SERVER]
//! ```
//!
//! The sides of a ratio take turns and each keeps its best, so that other work on the machine favours neither.

#[path = "../common/mod.rs"]
mod common;
mod goal;
mod many_tools;
mod reading;
mod serving;

use std::path::Path;

use engine::process::Command;
use engine::runner::block_on;

use goal::{Goal, show};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut server: Vec<_> = std::env::args_os().skip(1).collect();
    // `cargo test --all-targets` runs a bench without this last argument.
    if server.pop_if(|last| last == "--bench").is_none() {
        return Ok(());
    }
    let rules = checks::suite().rules.clone();
    let memory = reading::peaks_of_memory(&rules);
    reading::speed(&rules);

    println!("\n| figure | measured | goal | from |\n| --- | ---: | ---: | --- |");
    reading::growth(&rules);
    if let Some((before, after)) = memory {
        let detail = format!("{before:.1} MB and {after:.1} MB");
        // The allocator's pages settle within a few percent.
        show("memory for ten times the messages", after / before, Goal::AtMost(1.05), &detail);
    }
    many_tools::growth()?;
    block_on(serving::in_process())??;
    if let [program, args @ ..] = server.as_slice() {
        let server = Command { program: program.clone(), args: args.into(), ..Command::default() };
        block_on(serving::spawned(&server))??;
        if let Some(caliper) = option_env!("CARGO_BIN_EXE_mcp-caliper") {
            block_on(serving::default_run(Path::new(caliper), &server))??;
        }
    }
    Ok(())
}
