//! The suite, tested by mutation: the reference peers and their lawful variants pass everything, and for each
//! checked requirement there is a fault that turns its check red.
//!
//! `cargo test` runs each fault against its own check. `-- --ignored` runs each against the whole suite, to show
//! that it causes exactly the findings that it states, and under `--only`.

mod clients;
mod faults;
mod fuzzed;
mod harmless;
mod hosts;
mod late;
mod launches;
mod ledger;
mod mutant;
mod notebook;
mod protected;
mod protection;
mod run;
mod sequences;
mod variants;
mod verdicts;

use std::process::ExitCode;

use checks::requirements;
use engine::runner::{Needs, Selection};
use libtest_mimic::{Arguments, Failed, Trial};
use protocol::report::{Check, Report, Status};
use protocol::{Revision, Revisions, Role, Transport};
use reference::{Config, Features, http};

use mutant::Mutant;
use verdicts::{complain, describe, is_red, own_faults, passes};

fn main() -> ExitCode {
    let faults = faults::all();
    let variants = variants::all();
    let mut trials = ledger::trials(&faults, &variants);
    trials.extend(fuzzed::trials(&variants));
    trials.extend(late::trials(&variants));
    for variant in variants {
        let lacks_a_shell = variant.script.is_some() && !cfg!(unix);
        trials.push(
            Trial::test(format!("lawful::{}", variant.name()), move || has_exactly_its_findings(&variant))
                .with_ignored_flag(lacks_a_shell),
        );
    }
    for (name, config, revision) in correct_servers() {
        trials.push(Trial::test(format!("reference::{name}::{revision}"), move || {
            passes(run::correct(config, revision)?)
        }));
    }
    for (name, transport, config, options, revision) in correct_http_servers() {
        let run = move || passes(run::correct_over(transport, config, options, revision)?);
        trials.push(Trial::test(format!("reference::{transport}-{name}::{revision}"), run));
    }
    trials.extend(clients::trials());
    trials.extend(harmless::trials());
    trials.extend(hosts::trials());
    trials.extend(launches::trials());
    trials.extend(sequences::trials());
    trials.extend(protected::trials());
    for fault in faults {
        let (name, twin) = (fault.name(), fault.clone());
        if fault.role == Role::Server && fault.transport == Transport::Stdio {
            let fault = fault.clone();
            trials.push(
                Trial::test(format!("only::{name}"), move || is_found_by_its_id(&fault))
                    .with_ignored_flag(true),
            );
        }
        let lacks_a_shell = fault.script.is_some() && !cfg!(unix);
        trials.push(
            Trial::test(format!("red::{name}"), move || turns_its_check_red(&fault))
                .with_ignored_flag(lacks_a_shell),
        );
        trials.push(
            Trial::test(format!("exact::{name}"), move || has_exactly_its_findings(&twin))
                .with_ignored_flag(true),
        );
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn correct_servers() -> Vec<(&'static str, Config, Revision)> {
    let (old, new) = (Revisions::HANDSHAKE, Revisions::STATELESS);
    let mut servers: Vec<_> =
        Revisions::ALL.iter().map(|revision| ("full", Config::default(), revision)).collect();
    servers.extend(Revisions::ALL.iter().map(|revision| ("extended", Config::with_extensions(), revision)));
    servers.extend([old, new].map(|era| ("one-era", Config::speaking(era), era.last)));
    servers.extend([old, new].map(|era| ("bare", Config::offering(Features::NONE), era.last)));
    servers
}

fn correct_http_servers() -> Vec<(&'static str, Transport, Config, http::Options, Revision)> {
    let (full, usual, old, new) =
        (Config::default(), http::Options::default(), Revisions::HANDSHAKE, Revisions::STATELESS);
    let spare = http::Options {
        event_ids: false,
        get_stream: false,
        delete: false,
        replies: http::Replies::Json,
        ..usual
    };
    let streaming = http::Options { replies: http::Replies::Stream, ..usual };
    let mut servers: Vec<_> =
        Revisions::ALL.iter().map(|revision| ("full", Transport::Http, full, usual, revision)).collect();
    servers.extend([
        // From 2025-11-25, a stream should begin with an event id.
        ("spare", Transport::Http, Config::speaking(old), spare, Revision::V2025_06_18),
        ("streaming", Transport::Http, Config::speaking(new), streaming, new.last),
        ("extended", Transport::Http, Config::with_extensions(), usual, old.last),
        ("extended", Transport::Http, Config::with_extensions(), usual, new.last),
        ("full", Transport::Sse, Config::speaking(old), usual, old.first),
    ]);
    servers
}

fn turns_its_check_red(fault: &Mutant) -> Result<(), Failed> {
    let expected = fault.expected();
    let mut found = String::new();
    if let Some(control) = fault.control() {
        let scenarios = likely_scenarios(fault).swap_remove(0);
        let report = run::mutant(
            &control,
            Selection { only: vec![fault.target.id.into()], scenarios, ..Selection::default() },
        )?;
        let check = the_check(&report, fault)?;
        complain((check.status != Status::Pass).then(|| format!("without the fault: {}", describe(check))))?;
    }
    for scenarios in likely_scenarios(fault) {
        let report = run::mutant(
            fault,
            Selection { only: vec![fault.target.id.into()], scenarios, ..Selection::default() },
        )?;
        let check = the_check(&report, fault)?;
        let is_blamed_rightly = fault
            .blames
            .is_none_or(|cause| check.scenario.as_deref() == Some(cause) && check.others.is_empty());
        if check.status == expected && is_blamed_rightly {
            return complain(check.evidence.is_empty().then(|| format!("no evidence: {}", describe(check))));
        }
        found = describe(check);
    }
    Err(format!("expected {expected:?}, got {found}").into())
}

/// Ever wider sets of scenarios, so that most faults cost only one or two.
fn likely_scenarios(fault: &Mutant) -> Vec<Vec<String>> {
    if !fault.via.is_empty() {
        return vec![fault.via.iter().map(ToString::to_string).collect()];
    }
    let suite = checks::suite();
    let own = suite
        .scenarios_for(fault.target, fault.role)
        .iter()
        .map(|(name, _)| name.to_string())
        .collect::<Vec<_>>();
    if fault.intercept.is_some() {
        return vec![own.into_iter().chain(["no-such-scenario".into()]).collect(), vec![]];
    }
    let shared = suite.server_scenarios.iter().filter(|scenario| scenario.needs == Needs::Shared);
    let own_or_just_the_opening = own.into_iter().chain(["no-such-scenario".into()]).collect();
    vec![own_or_just_the_opening, shared.map(|scenario| scenario.name.to_string()).collect(), vec![]]
}

/// `--only` leaves out the launches that its check does not need, and must leave out no others.
fn is_found_by_its_id(fault: &Mutant) -> Result<(), Failed> {
    let report =
        run::mutant(fault, Selection { only: vec![fault.target.id.into()], ..Selection::default() })?;
    let check = the_check(&report, fault)?;
    complain((!is_red(check)).then(|| describe(check)))
}

fn has_exactly_its_findings(mutant: &Mutant) -> Result<(), Failed> {
    let report = run::mutant(mutant, Selection::default())?;
    let mut stated = mutant.findings();
    stated.insert(mutant.target.id, mutant.expected());
    if mutant.hides_nothing {
        let unchanged = run::mutant(&mutant.unchanged(), Selection::default())?;
        let passed = unchanged.checks().filter(|check| check.status == Status::Pass);
        stated.extend(passed.filter_map(|check| Some((requirements::find(&check.id)?.id, Status::Pass))));
    }
    let mut problems: Vec<_> = own_faults(&report).collect();
    for check in report.checks() {
        match stated.remove(check.id.as_str()) {
            Some(status) if status != check.status => {
                problems.push(format!("stated as {status:?}: {}", describe(check)));
            }
            None if is_red(check) => problems.push(format!("not stated: {}", describe(check))),
            _ => (),
        }
    }
    complain(problems.into_iter().chain(stated.keys().map(|id| format!("stated, but not in this run: {id}"))))
}

fn the_check<'r>(report: &'r Report, fault: &Mutant) -> Result<&'r Check, Failed> {
    report
        .checks()
        .find(|check| check.id == fault.target.id)
        .ok_or_else(|| "the report has no such check".into())
}
