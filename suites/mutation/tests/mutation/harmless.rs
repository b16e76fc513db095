//! What a whole run promises the server's owner: what it calls, how often, and what it repeats.

use std::collections::BTreeSet;

use checks::prelude::*;
use engine::runner::{Options, Selection};
use libtest_mimic::{Failed, Trial};
use protocol::gate::{NO_SUCH_TOOL, Policy};
use protocol::report::{Report, Status};
use reference::intercept::*;
use reference::{self, Config};

use crate::run;
use crate::verdicts::complain;

const OLD: Revision = Revision::V2025_11_25;
const NEW: Revision = Revision::V2026_07_28;

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::test("harmless::a-tool-that-writes-is-called-only-if-allowed", writers_need_leave),
        Trial::test("harmless::no-calls-means-none", no_calls),
        Trial::test("harmless::no-report-holds-what-a-tool-returns", output_stays_private),
        Trial::test("harmless::each-tool-of-a-long-list-gets-a-few-calls", long_lists),
    ]
}

/// Runs the suite, and gives the name in each call that reached the server, whatever else was wrong with it.
fn called<I: Interceptor>(
    options: Options,
    fault: impl Fn() -> I + 'static,
) -> Result<(Vec<String>, Report), Failed> {
    let names = Rc::new(RefCell::new(Vec::new()));
    let noted = names.clone();
    let subject = reference::stdio_subject(Config::default(), move || {
        let noted = noted.clone();
        let note = move |call: &mut Value, _: &_| {
            let name = call["params"]["name"].as_str().filter(|name| !name.starts_with(NO_SUCH_TOOL));
            noted.borrow_mut().extend(name.map(str::to_lowercase));
        };
        on_request(Method::CallTool, note).and(fault())
    });
    let report = run::check(Rc::new(subject), options)?;
    Ok((names.take(), report))
}

fn with_policy(revision: Revision, allow: &[&str], no_calls: bool) -> Options {
    let calls =
        Policy { allow: allow.iter().map(ToString::to_string).collect(), no_calls, disposable: false };
    Options { calls, ..run::options_for(revision) }
}

fn writers_need_leave() -> Result<(), Failed> {
    let writers = ["increment", "toggle_tool", "toggle_prompt", "toggle_resource", "end_subscriptions"];
    for (revision, allowed) in [(OLD, &[][..]), (NEW, &["increment"])] {
        let (mut names, report) = called(with_policy(revision, allowed, false), || ())?;
        assert!(names.contains(&"echo".into()));
        names.retain(|name| writers.contains(&&**name));
        names.dedup();
        assert_eq!(names, allowed);
        let row = report.runs[0].calls.iter().find(|row| row.name == "toggle_tool").ok_or("it has no row")?;
        assert!(row.sent == 0 && row.why_not.as_ref().is_some_and(|why| why.contains("--call")), "{row:?}");
    }
    Ok(())
}

fn no_calls() -> Result<(), Failed> {
    complain(called(with_policy(NEW, &["*"], true), || ())?.0)
}

fn output_stays_private() -> Result<(), Failed> {
    const SECRET: &str = "hunter2";
    let leaky = || {
        on_result(Method::CallTool, |result| {
            let image = json!({"type": "image", "data": format!("{SECRET}!"), "mimeType": "image/png"});
            result["content"] =
                json!([{"type": "text", "text": SECRET}, image, {"type": "text", "text": [SECRET]}]);
            result["structuredContent"] = json!({"sum": SECRET});
        })
    };
    let (_, report) = called(with_policy(OLD, &[], false), leaky)?;
    assert!(
        report.checks().any(|check| check.id == tools::OUTPUT_CONFORMS.id && check.status == Status::Fail)
    );
    let written = report.checks().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    complain(written.into_iter().filter(|check| check.contains(SECRET)))
}

fn long_lists() -> Result<(), Failed> {
    let calls_with = |pages: usize| {
        let listing = move || {
            on_request(Method::ListTools, move |request, wire| {
                let page: usize =
                    request["params"]["cursor"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0);
                let tool = |nth| json!({"name": format!("t{page}-{nth}"), "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
                let mut result = json!({"tools": (0..20).map(tool).collect::<Vec<_>>()});
                if page + 1 < pages {
                    result["nextCursor"] = (page + 1).to_string().into();
                }
                wire.reply(result)
            })
        };
        let selection = Selection { only: vec![tools::VALIDATE_INPUTS.id.into()], ..Selection::default() };
        called(Options { selection, ..with_policy(OLD, &[], false) }, listing).map(|(names, _)| names)
    };
    let names = calls_with(10)?;
    assert!(names.len() <= 3 * 200, "{}", names.len());
    assert_eq!(BTreeSet::from_iter(names).len(), 200);
    Ok(())
}
