//! Fuzzing finds nothing on a lawful variant of the server.
//!
//! Each trial sends a fixed number of messages on a paused clock. With `FUZZ_SECONDS` set, it searches for that
//! long on the real clock instead. `FUZZ_SEED` chooses another seed.

use std::env;
use std::time::Duration;

use engine::runner::{Options, Subject, block_on};
use fuzzer::{Bounds, Case, Fuzz};
use libtest_mimic::{Failed, Trial};
use protocol::Role;

use crate::mutant::Mutant;
use crate::run;
use crate::verdicts::{complain, describe, is_red};

const MESSAGES: u64 = 3000;
const LONG: Duration = Duration::from_secs(3600);

/// A shell script answers only what its scenario sends, and a server behind OAuth needs a login first.
pub fn trials(variants: &[Mutant]) -> impl Iterator<Item = Trial> {
    let can_be_fuzzed =
        |it: &&Mutant| it.role == Role::Server && it.script.is_none() && it.protection.is_none();
    variants.iter().filter(can_be_fuzzed).cloned().map(|variant| {
        Trial::test(format!("fuzzed::{}", variant.name()), move || yields_nothing(&variant))
            .with_ignored_flag(true)
    })
}

fn number(variable: &str) -> Result<Option<u64>, Failed> {
    let parse = |text: String| text.parse().map_err(|error| format!("{variable}: {error}").into());
    env::var(variable).ok().map(parse).transpose()
}

fn yields_nothing(variant: &Mutant) -> Result<(), Failed> {
    let (seconds, folder) = (number("FUZZ_SECONDS")?.map(Duration::from_secs), tempfile::tempdir()?);
    let bounds = Bounds {
        time: seconds.unwrap_or(LONG),
        messages: if seconds.is_some() { u64::MAX } else { MESSAGES },
        shrink_time: seconds.unwrap_or(LONG),
        findings: 1,
    };
    let plan = Fuzz { bounds, seeds: Vec::new(), inputs: None, findings: Some(folder.path().into()) };
    let options = Options { seed: number("FUZZ_SEED")?.unwrap_or(1), ..run::options_of(variant)? };
    let (server, context) = (Subject::Server(run::server_of(variant)), checks::suite().context(options));
    let search = fuzzer::fuzz(server, context, &plan, Box::pin(std::future::pending()));
    let report = if seconds.is_some() { block_on(search)? } else { run::on_a_paused_clock(search)? };
    let report = run::error_free(report)?;
    complain(report.checks().filter(|check| is_red(check)).map(|check| {
        let case = check.reproducer.as_deref().and_then(|path| Case::load(path).ok());
        format!("{}\n{}", describe(check), case.map(|case| case.to_string()).unwrap_or_default())
    }))
}
