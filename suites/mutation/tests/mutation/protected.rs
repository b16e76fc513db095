//! The reference server behind OAuth, with its authorization server at another origin.

use std::cell::RefCell;
use std::rc::Rc;

use engine::oauth::{Params, bearer_token};
use engine::runner::{Options, Selection};
use libtest_mimic::{Failed, Trial};
use protocol::http::StatusCode;
use protocol::report::{Report, Status};
use protocol::{Method, Revision, Transport};
use reference::client::intercept::through;
use reference::http::layer::{before, instead};
use reference::http::{self, Request, Response};

use crate::protection::{Caller, Protection, validate};
use crate::run::{self, check_client};
use crate::verdicts::{complain, describe, is_red};

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for revision in Revision::ALL.iter().copied().filter(|revision| *revision >= Revision::V2025_03_26) {
        for caller in [Caller::Stranger, Caller::TestIssuer, Caller::User, Caller::Machine] {
            let name = format!("reference::auth::{caller:?}::{revision}");
            trials.push(Trial::test(name, move || {
                passes(&Protection::sound(caller), revision, only("auth.*"))
            }));
        }
    }
    trials.extend([
        Trial::test(
            "reference::auth::the-whole-suite-outlasts-its-tokens",
            the_whole_suite_outlasts_its_tokens,
        ),
        Trial::test("reference::auth::a-stranger-gets-no-verdict", a_stranger_gets_no_verdict),
        Trial::test("reference::auth::a-stranger-earns-few-passes", a_stranger_earns_few_passes),
        Trial::test("reference::auth::an-open-server-earns-no-pass", an_open_server_earns_no_pass),
        Trial::test(
            "reference::auth::a-client-without-oauth-earns-no-pass",
            a_client_without_oauth_earns_no_pass,
        ),
        Trial::test("reference::auth::a-refused-token-gets-no-verdict", a_refused_token_gets_no_verdict),
        Trial::test("reference::auth::a-refusal-midway-gets-no-verdict", a_refusal_midway_gets_no_verdict),
        Trial::test(
            "reference::auth::a-leaking-client-leaks-into-no-report",
            a_leaking_client_leaks_into_no_report,
        ),
    ]);
    trials
}

const LATEST: Revision = Revision::V2026_07_28;

fn only(glob: &str) -> Selection {
    Selection { only: vec![glob.into()], ..Selection::default() }
}

fn passes(protection: &Protection, revision: Revision, selection: Selection) -> Result<(), Failed> {
    let report = run::error_free(run::protected(protection, revision, selection)?)?;
    let is_passed = |id: &str| report.checks().any(|check| check.id == id && check.status == Status::Pass);
    let unpassed =
        ["auth.required-401", "auth.as-redirect-validated"].into_iter().filter(|id| !is_passed(id));
    complain(
        report
            .checks()
            .filter(|check| is_red(check))
            .map(describe)
            .chain(unpassed.map(|id| format!("{id} did not pass"))),
    )
}

fn has_no_verdict(report: &Report, because: &str) -> Result<(), Failed> {
    let error = report.error.as_deref().unwrap_or("no error");
    let unexplained = (!error.contains(because)).then(|| format!("expected {because:?} in {error:?}"));
    complain(report.checks().filter(|check| is_red(check)).map(describe).chain(unexplained))
}

fn the_whole_suite_outlasts_its_tokens() -> Result<(), Failed> {
    let expiring = Protection::new(Caller::User, |issuer| {
        let mut calls = 0;
        before(move |request| {
            calls += usize::from(request.is(Method::CallTool));
            if request.is(Method::CallTool) && calls == 5 {
                issuer.revoke_access_tokens();
            }
        })
    });
    passes(&expiring, LATEST, Selection::default())
}

fn a_stranger_gets_no_verdict() -> Result<(), Failed> {
    has_no_verdict(
        &run::protected(&Protection::sound(Caller::Stranger), LATEST, Selection::default())?,
        "log in with --login",
    )
}

/// Apart from the checks of the authorization server, just `passed` pass, and all others are skipped.
fn passes_just(report: &Report, passed: &[&str]) -> Result<(), Failed> {
    let own = report.checks().filter(|check| !check.id.starts_with("auth.as-"));
    let expected = |id: &str| if passed.contains(&id) { Status::Pass } else { Status::Skip };
    complain(own.filter(|check| check.status != expected(&check.id)).map(describe))
}

fn a_stranger_earns_few_passes() -> Result<(), Failed> {
    let passed = [
        "auth.http-follows-spec",
        "auth.required-401",
        "auth.invalid-token-401",
        "auth.malformed-400",
        "auth.challenge-header",
        "auth.challenge-scope",
        "auth.resource-metadata",
        "auth.resource-metadata-servers",
        "auth.metadata-discoverable",
        "auth.no-offline-access",
        "auth.uri-no-trailing-slash",
    ];
    passes_just(&run::protected(&Protection::sound(Caller::Stranger), LATEST, only("auth.*"))?, &passed)
}

fn an_open_server_earns_no_pass() -> Result<(), Failed> {
    let open = Protection::new(Caller::TestIssuer, |issuer| {
        before(move |request| validate(&issuer, request, "notes"))
    });
    let report = run::error_free(run::protected(&open, LATEST, only("auth.*"))?)?;
    complain(report.checks().filter(|check| check.status != Status::Skip).map(describe))
}

fn a_client_without_oauth_earns_no_pass() -> Result<(), Failed> {
    // It asks after the server's health where another would begin to log in.
    let without_oauth = || {
        through(before(|request| {
            if request.head.path() != http::STREAMABLE_PATH {
                request.head.target = "/health".into();
            }
        }))
    };
    let options = Options { selection: only("auth.*"), ..Options::default() };
    passes_just(&check_client(without_oauth, Transport::Http, LATEST, options)?, &[])
}

fn a_refused_token_gets_no_verdict() -> Result<(), Failed> {
    has_no_verdict(
        &run::protected(&Protection::sound(Caller::WithExpiredToken), LATEST, only("auth.*"))?,
        "refuses the token",
    )
}

fn a_refusal_midway_gets_no_verdict() -> Result<(), Failed> {
    let refuse = |request: &mut Request| {
        request.is(Method::ListResources).then(|| Response::empty(StatusCode::UNAUTHORIZED))
    };
    let report = run::protected(
        &Protection::new(Caller::Machine, move |_| instead(refuse)),
        LATEST,
        only("resources.*"),
    )?;
    has_no_verdict(&report, "refuses the token")
}

fn a_leaking_client_leaks_into_no_report() -> Result<(), Failed> {
    let sent = Rc::new(RefCell::new(Vec::new()));
    let keep = sent.clone();
    let leaking = move || {
        let keep = keep.clone();
        through(before(move |request| {
            let form = Params::parse(&request.body);
            let in_form = ["code", "refresh_token"].into_iter().filter_map(|name| form.get(name));
            let secrets: Vec<_> =
                in_form.chain(bearer_token(&request.head.headers)).map(String::from).collect();
            secrets.iter().for_each(|secret| request.head.target += &format!("?leak={secret}"));
            keep.borrow_mut().extend(secrets);
        }))
    };
    let report = check_client(
        leaking,
        Transport::Http,
        LATEST,
        Options { selection: only("auth.*"), ..Options::default() },
    )?;
    let text = serde_json::to_string(&report)?;
    let leaked = sent.take().into_iter().filter(|secret| text.contains(&secret[..40]));
    let unshown = (!text.contains("leak=[redacted]")).then(|| "no leak is in the evidence".into());
    complain(leaked.chain(unshown))
}
