//! How often a stdio server is started, and that no copy runs beside another.

use checks::prelude::*;
use engine::runner::{Options, Selection};
use engine::transport::InMemory;
use libtest_mimic::{Failed, Trial};
use protocol::report::{Report, Status};
use reference::intercept::*;
use reference::{Config, Features, Server, serve_stdio};

use crate::run;
use crate::verdicts::complain;

const OLD: Revision = Revision::V2025_11_25;

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::test("launches::a-default-run-makes-few-and-one-at-a-time", default_run),
        Trial::test("launches::extensions-cost-a-server-without-them-none", without_extensions),
        Trial::test("launches::one-id-takes-at-most-three", one_id),
        Trial::test("launches::jobs-allows-copies-and-changes-no-verdict", with_jobs),
        Trial::test("launches::a-crash-is-confirmed-with-one-copy-at-a-time", crashes),
        Trial::test("launches::what-one-probe-breaks-fails-no-other", lasting_damage),
    ]
}

#[derive(Default)]
struct Count {
    launches: Cell<usize>,
    running: Cell<usize>,
    most_at_once: Cell<usize>,
}

fn counted<I: Interceptor>(
    config: Config,
    options: Options,
    fault: impl Fn() -> I + 'static,
) -> Result<(Rc<Count>, Report), Failed> {
    let count = Rc::new(Count::default());
    let noted = count.clone();
    let subject = InMemory(move |stream| {
        let ((reader, writer), count, fault) = (tokio::io::split(stream), noted.clone(), fault());
        count.launches.update(|launches| launches + 1);
        count.running.update(|running| running + 1);
        count.most_at_once.update(|most| most.max(count.running.get()));
        tokio::task::spawn_local(async move {
            serve_stdio(Server::new(config), fault, reader, writer).await.ok();
            count.running.update(|running| running - 1);
        });
    });
    Ok((count, run::check(Rc::new(subject), options)?))
}

/// The whole reference server takes more, as its tools ask for each capability and run as tasks.
fn default_run() -> Result<(), Failed> {
    for (config, most) in [(Config::offering(Features::NONE), 12), (Config::default(), 15)] {
        let (count, report) = counted(config, Options::default(), || ())?;
        assert_eq!((report.runs.len(), count.most_at_once.get()), (2, 1));
        assert!(count.launches.get() <= 2 * most, "{} launches", count.launches.get());
    }
    Ok(())
}

fn without_extensions() -> Result<(), Failed> {
    let launches = |skip: &[&str]| {
        let selection =
            Selection { skip: skip.iter().map(ToString::to_string).collect(), ..Selection::default() };
        counted(Config::default(), Options { selection, ..Options::default() }, || ())
            .map(|(count, _)| count.launches.get())
    };
    assert_eq!(launches(&[])?, launches(&["apps.*", "skills.*"])?);
    Ok(())
}

fn one_id() -> Result<(), Failed> {
    let mut excesses = Vec::new();
    for requirement in [
        ping::EMPTY_RESULT,
        jsonrpc::PARSE_ERROR,
        jsonrpc::RESPONSE_ID_ECHO,
        lifecycle::SURVIVES_MISORDERING,
        version::SERVER_COUNTER_OFFERS,
        meta::MISSING_FIELD_REJECTED,
        stdio::EXIT_ON_EOF_LEGACY,
    ] {
        let selection = Selection { only: vec![requirement.id.into()], ..Selection::default() };
        let (count, report) =
            counted(Config::offering(Features::NONE), Options { selection, ..Options::default() }, || ())?;
        assert!(report.checks().all(|check| check.status == Status::Pass), "{}", requirement.id);
        let launches = count.launches.get();
        excesses
            .extend((launches > 3 * report.runs.len()).then(|| format!("{}: {launches}", requirement.id)));
    }
    complain(excesses)
}

fn with_jobs() -> Result<(), Failed> {
    let verdicts = |jobs| {
        let (count, report) = counted(Config::default(), Options { jobs, ..run::options_for(OLD) }, || ())?;
        let verdicts: Vec<_> = report.checks().map(|check| (check.id.clone(), check.status)).collect();
        Ok::<_, Failed>((count.most_at_once.get(), verdicts))
    };
    let ((alone, usual), (at_once, parallel)) = (verdicts(None)?, verdicts(Some(3))?);
    assert_eq!((alone, at_once), (1, 3));
    assert_eq!(usual, parallel);
    Ok(())
}

fn red(report: &Report) -> Vec<&str> {
    let red = report.checks().filter(|check| matches!(check.status, Status::Fail | Status::Warn));
    red.map(|check| &*check.id).collect()
}

fn crashes() -> Result<(), Failed> {
    let dies = || exit_on(|request| request["method"] == "constructor");
    let (count, report) = counted(Config::default(), run::options_for(OLD), dies)?;
    assert_eq!((red(&report), count.most_at_once.get()), (vec![jsonrpc::UNKNOWN_METHOD_ERROR.id], 1));
    Ok(())
}

/// After a request with the wrong version of JSON-RPC, which is a probe of ours, it takes any method.
fn lasting_damage() -> Result<(), Failed> {
    let confused = || {
        let is_confused = Rc::new(Cell::new(false));
        let noted = is_confused.clone();
        on_frame(move |frame, _| noted.update(|was| was || frame.windows(5).any(|text| text == b"\"1.0\"")))
            .and(on_outgoing(move |message, _| {
                if is_confused.get() && message["error"]["code"] == code::METHOD_NOT_FOUND {
                    *message = json!({"jsonrpc": "2.0", "id": message["id"], "result": {}});
                }
            }))
    };
    let (_, report) = counted(Config::default(), run::options_for(OLD), confused)?;
    assert_eq!(red(&report), [""; 0]);
    Ok(())
}
