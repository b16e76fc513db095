//! Fuzzing a server that keeps records: what it finds, the case that it leaves, and whose records it touches.

use std::fs;
use std::future::pending;

use engine::runner::{Options, Selection, Subject};
use fuzzer::{Bounds, Case, Fuzz};
use libtest_mimic::{Failed, Trial};
use protocol::gate::Policy;
use protocol::report::Report;

use crate::faults::app::sound;
use crate::faults::prelude::*;
use crate::faults::tools::on_call;
use crate::notebook::{Note, TITLES, getting_the_last, notebook, refuse};
use crate::run;
use crate::verdicts::{complain, describe, is_red};

pub fn trials() -> Vec<Trial> {
    let failing_if = |is_hit: fn(&str, &Note) -> bool| {
        move || {
            notebook(move |tool, note, wire| {
                let error =
                    format!("{} ({}): 'NoneType' object has no attribute 'name'", note.title, note.id);
                is_hit(tool, note).then(|| refuse(wire, &error))
            })
        }
    };
    let mistake = |name: &str, is_hit, steps| {
        Trial::test(format!("sequences::{name}"), move || {
            finds(app::NO_PROGRAMMING_ERROR, steps, failing_if(is_hit))
        })
    };
    vec![
        mistake("last-of-a-list", |tool, note| tool == "get_note" && note.is_last(), 2),
        mistake("repeat", |tool, note| tool == "archive_note" && note.archived > 0, 3),
        mistake("use-after-delete", |tool, note| tool == "get_note" && note.is_deleted, 3),
        mistake("chain", |tool, note| tool == "get_note" && note.is_deleted && note.archived > 0, 4),
        Trial::test("sequences::crash", || {
            finds(app::NO_CRASH, 2, || getting_the_last(|_, wire| wire.exit()))
        }),
        Trial::test("sequences::hang", || {
            finds(app::CALL_ANSWERED, 2, || getting_the_last(|_, _| Flow::Drop))
        }),
        Trial::test("sequences::a-crash-in-a-tool-is-reported-once", reports_a_crash_once),
        Trial::test("sequences::a-tool-that-works-on-one-record-is-seen-to", finds_the_record_that_works),
        Trial::test("sequences::only-our-own-records-are-changed", spares_the_users_records),
    ]
}

fn subject<I: Interceptor>(server: impl Fn() -> I + 'static) -> Subject {
    Subject::Server(Rc::new(reference::stdio_subject(Config::default(), server)))
}

fn options(disposable: bool) -> Options {
    let calls = Policy { allow: vec!["*_note".into()], no_calls: false, disposable };
    Options { calls, seed: 1, ..run::options_for(LEGACY) }
}

fn fuzz(
    subject: Subject,
    options: Options,
    folder: &tempfile::TempDir,
    findings: usize,
) -> Result<Report, Failed> {
    let hour = Duration::from_secs(3600);
    let bounds = Bounds { time: hour, messages: 8000, shrink_time: hour, findings };
    let plan = Fuzz { bounds, seeds: Vec::new(), inputs: None, findings: Some(folder.path().into()) };
    run::error_free(run::on_a_paused_clock(fuzzer::fuzz(
        subject,
        checks::suite().context(options),
        &plan,
        Box::pin(pending()),
    ))?)
}

/// The case has so many `steps` and none of the server's data, and shows the fault where the ids are new.
fn finds<I: Interceptor>(
    broken: Req,
    steps: usize,
    server: impl Fn() -> I + Clone + 'static,
) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let report = fuzz(subject(server.clone()), options(true), &folder, 1)?;
    let check = report.checks().find(|check| is_red(check)).ok_or("nothing was found")?;
    assert_eq!(check.id, broken.id, "{}", describe(check));
    let path = check.reproducer.as_deref().ok_or("it has no case")?;
    let (text, cases) = (fs::read_to_string(path)?, Case::load_all(path)?);
    assert_eq!(Case::load(path)?.sequence.len(), steps, "{text}");
    assert!(!text.contains("nt_") && !TITLES.iter().any(|title| text.contains(title)), "{text}");

    let replayed = |subject| {
        let context = checks::suite().context(options(true));
        let report = run::error_free(run::on_a_paused_clock(fuzzer::replay(
            subject,
            context,
            &cases,
            Box::pin(pending()),
        ))?)?;
        Ok::<_, Failed>(report.checks().filter(|it| is_red(it)).map(|it| it.id.clone()).collect::<Vec<_>>())
    };
    assert_eq!(replayed(subject(server))?, [broken.id]);
    complain(replayed(subject(sound))?)
}

fn reports_a_crash_once() -> Result<(), Failed> {
    let server = subject(|| on_call("media", |_, wire| wire.exit()));
    let report = fuzz(server, options(true), &tempfile::tempdir()?, 50)?;
    let found: Vec<_> = report.checks().filter(|check| is_red(check)).map(|check| &check.id).collect();
    assert_eq!(found, [app::NO_CRASH.id]);
    Ok(())
}

fn spares_the_users_records() -> Result<(), Failed> {
    let (touched, folder) = (Rc::new(RefCell::new(Vec::new())), tempfile::tempdir()?);
    let noted = touched.clone();
    let server = move || {
        let noted = noted.clone();
        notebook(move |tool, note, wire| {
            noted.borrow_mut().push((tool.to_owned(), TITLES.contains(&&*note.title), note.id.clone()));
            let error = format!("Cannot read properties of null in {} ({})", note.title, note.id);
            (tool == "get_note" && note.is_last() && note.archived == 0).then(|| refuse(wire, &error))
        })
    };
    let selection =
        engine::runner::Selection { skip: vec![app::NO_PROGRAMMING_ERROR.id.into()], ..Default::default() };
    let searched = fuzz(subject(server.clone()), Options { selection, ..options(false) }, &folder, 1)?;
    let found = fuzz(subject(server), options(false), &folder, 1)?;
    let touched = touched.take();
    let reached = |tool: &str, theirs| touched.iter().any(|it| it.0 == tool && it.1 == theirs);
    assert!(reached("get_note", true) && reached("archive_note", false) && reached("delete_note", false));
    assert!(!reached("archive_note", true) && !reached("delete_note", true));

    assert!(found.checks().any(|check| check.id == app::NO_PROGRAMMING_ERROR.id && is_red(check)));
    let written = serde_json::to_string(&[searched, found])?;
    let theirs = touched.iter().filter(|it| it.1).map(|it| &*it.2).chain(TITLES);
    complain(theirs.filter(|it| written.contains(it)).take(1).map(|it| format!("{it} is in {written}")))
}

fn finds_the_record_that_works() -> Result<(), Failed> {
    for (seed, title) in (0..6).zip(TITLES.into_iter().cycle()) {
        let tripping = move || {
            notebook(move |tool, note, wire| {
                (tool == "get_note" && note.title != title)
                    .then(|| refuse(wire, "'NoneType' object has no attribute 'name'"))
            })
        };
        let selection = Selection { only: vec![app::NO_PROGRAMMING_ERROR.id.into()], ..Selection::default() };
        let options = Options { calls: Policy::default(), seed, selection, ..run::options_for(LEGACY) };
        let report = run::check(Rc::new(reference::stdio_subject(Config::default(), tripping)), options)?;
        let calls = report.runs[0]
            .calls
            .iter()
            .find(|it| it.name == "get_note")
            .ok_or("get_note is not in the table")?;
        assert!(calls.succeeded > 0 && calls.crashed > 0, "seed {seed}: {calls:?}");
    }
    Ok(())
}
