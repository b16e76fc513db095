//! The reference server behind OAuth, with its authorization server at another origin.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use engine::oauth::{
    AUTHORIZATION, Access, Browser, Claims, Client, Flow, Identity, Login, Params, Scopes, TestIssuer,
    bearer_token,
};
use engine::runner::{Options, RevisionChoice, Selection};
use engine::transport::http::HttpSubject;
use libtest_mimic::{Failed, Trial};
use protocol::http::StatusCode;
use protocol::report::{Report, Status};
use protocol::{Method, Req, Revision, Transport};
use reference::client::intercept::through;
use reference::http::layer::{after, before, instead};
use reference::http::{self, HttpServer, Layer, Request, Response};
use reference::oauth::{Guard, Issuer, Policy};
use reference::{self, Server};
use serde_json::{Value, json};

use crate::mutant::{Mutant, Mutants};
use crate::{clients, complain, describe, is_red, run};

pub const RESOURCE: &str = "http://localhost/mcp";
/// It needs encoding in a Basic header.
const MACHINE_SECRET: &str = "made:up+secret ~%41";
const SETTINGS: &str =
    "auth.implies.notes = ['notes:read', 'notes:write']\ntools.add.hints = ['needs-scope']";

/// How we come to the server.
#[derive(Clone, Copy, Debug)]
pub enum Caller {
    Stranger,
    WithExpiredToken,
    TestIssuer,
    User,
    Machine,
}

type Change = Arc<dyn Fn(Rc<Issuer>) -> Rc<dyn Layer> + Send + Sync>;

fn change<L: Layer>(layer: impl Fn(Rc<Issuer>) -> L + Send + Sync + 'static) -> Change {
    Arc::new(move |issuer| Rc::new(layer(issuer)))
}

#[derive(Clone)]
pub struct Protection {
    caller: Caller,
    /// The layers in front of both servers, the outermost first.
    changes: Vec<Change>,
}

impl Protection {
    fn new<L: Layer>(caller: Caller, layer: impl Fn(Rc<Issuer>) -> L + Send + Sync + 'static) -> Self {
        Self { caller, changes: vec![change(layer)] }
    }

    fn sound(caller: Caller) -> Self {
        Self { caller, changes: Vec::new() }
    }

    pub fn check(&self, revision: Revision, selection: Selection) -> Result<Report, Failed> {
        let revisions = RevisionChoice::These(vec![revision]);
        let mut options = reference::open_up(Options { revisions, selection, ..Options::default() });
        let hints: protocol::settings::Settings = SETTINGS.parse()?;
        options.settings.tools.extend(hints.tools);
        options.settings.auth = hints.auth;

        let is_legacy = revision == Revision::V2025_03_26;
        let id = if is_legacy { "http://localhost" } else { "http://localhost:9000" };
        let issuer = Issuer::new(id, Policy::default(), options.secrets.clone());
        issuer.know(json!({"client_id": "machine", "client_secret": MACHINE_SECRET}));
        let client = |flow, identity| Login::OAuth(Box::new(Client::new(flow, identity, None)));
        let login = match self.caller {
            Caller::Stranger => Login::None,
            Caller::WithExpiredToken => Login::Token("made-up-and-expired".into()),
            Caller::TestIssuer => Login::TestIssuer(issuer.clone(), Scopes::default()),
            Caller::User => client(Flow::AuthorizationCode(Browser::unattended()), Identity::default()),
            Caller::Machine => {
                let (id, secret) = (Some("machine".into()), Some(MACHINE_SECRET.into()));
                client(Flow::ClientCredentials, Identity { id, secret, ..Identity::default() })
            }
        };
        let (changes, resource) = (self.changes.clone(), RESOURCE.parse::<url::Url>()?);
        let start = move || {
            let mut guard = Guard::new(resource.clone(), issuer.clone());
            guard.tool_scopes.push(("add", Scopes::parse("notes:write")));
            guard.metadata_at.take_if(|_| is_legacy);
            let layers = changes.iter().map(|change| change(issuer.clone()));
            let server = layers.fold(HttpServer::new(Server::default(), ()), HttpServer::layer);
            server.layer(issuer.clone() as Rc<dyn Layer>).layer(guard)
        };
        let mut target = http::subject(Transport::Http, options.timeout, start).target().clone();
        target.access = Rc::new(Access::new(login, options.secrets.clone()).probing_issuer(true));
        run::check_with(Rc::new(HttpSubject::new(target)), options)
    }
}

impl Mutants {
    /// Adds a mutant of a protected server, or of its authorization server. `layer` is in front of both.
    pub fn protected<L: Layer>(
        &mut self,
        breaks: Req,
        layer: impl Fn(Rc<Issuer>) -> L + Send + Sync + 'static,
    ) -> &mut Mutant {
        let fault = self.server(breaks, || ());
        fault.protection = Some(Protection::new(Caller::TestIssuer, layer));
        fault
    }
}

impl Mutant {
    pub fn called_by(&mut self, caller: Caller) -> &mut Self {
        self.protection.iter_mut().for_each(|protection| protection.caller = caller);
        self
    }

    /// Adds a layer behind the first.
    pub fn and<L: Layer>(&mut self, layer: impl Fn(Rc<Issuer>) -> L + Send + Sync + 'static) -> &mut Self {
        let change = change(layer);
        self.protection.iter_mut().for_each(|protection| protection.changes.push(change.clone()));
        self
    }
}

/// Changes the status `from` to `to`, for each request that it `applies` to.
pub fn restatus(applies: fn(&Request) -> bool, from: StatusCode, to: StatusCode) -> impl Layer {
    after(move |request, response| {
        if response.head.status == from && applies(request) {
            response.head.status = to;
        }
    })
}

/// Lets a request past the guard, as if it had a token for `scopes`.
pub fn validate(issuer: &Issuer, request: &mut Request, scopes: &str) {
    let valid = issuer.mint(&Claims::new(&issuer.id, Some(RESOURCE), Scopes::parse(scopes)));
    request.head.headers.set(AUTHORIZATION, format!("Bearer {valid}"));
}

/// Edits what a client asks for as it registers.
pub fn registering(edit: fn(&mut Value)) -> impl Layer {
    before(move |request| {
        if request.head.path().ends_with("/register") {
            edit(&mut request.message);
            request.body = request.message.to_string().into();
        }
    })
}

/// Answers 404 to each request whose path `is_missing`.
pub fn not_finding(is_missing: fn(&str) -> bool) -> impl Layer {
    instead(move |request| is_missing(request.head.path()).then(|| Response::empty(StatusCode::NOT_FOUND)))
}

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
    let report = run::error_free(protection.check(revision, selection)?)?;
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
        &Protection::sound(Caller::Stranger).check(LATEST, Selection::default())?,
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
    passes_just(&Protection::sound(Caller::Stranger).check(LATEST, only("auth.*"))?, &passed)
}

fn an_open_server_earns_no_pass() -> Result<(), Failed> {
    let open = Protection::new(Caller::TestIssuer, |issuer| {
        before(move |request| validate(&issuer, request, "notes"))
    });
    let report = run::error_free(open.check(LATEST, only("auth.*"))?)?;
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
    passes_just(&clients::check(without_oauth, Transport::Http, LATEST, options)?, &[])
}

fn a_refused_token_gets_no_verdict() -> Result<(), Failed> {
    has_no_verdict(
        &Protection::sound(Caller::WithExpiredToken).check(LATEST, only("auth.*"))?,
        "refuses the token",
    )
}

fn a_refusal_midway_gets_no_verdict() -> Result<(), Failed> {
    let refuse = |request: &mut Request| {
        request.is(Method::ListResources).then(|| Response::empty(StatusCode::UNAUTHORIZED))
    };
    let report =
        Protection::new(Caller::Machine, move |_| instead(refuse)).check(LATEST, only("resources.*"))?;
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
    let report = clients::check(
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
