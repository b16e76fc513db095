//! A reference server behind OAuth, and layers that break it.

use std::rc::Rc;
use std::sync::Arc;

use engine::oauth::{
    AUTHORIZATION, Access, Browser, Claims, Client, Flow, Identity, Login, Scopes, TestIssuer,
};
use engine::runner::{Options, RevisionChoice, Selection};
use engine::transport::http::HttpSubject;
use libtest_mimic::Failed;
use protocol::http::StatusCode;
use protocol::{Revision, Transport};
use reference::http::layer::{after, before, instead};
use reference::http::{self, HttpServer, Layer, Request, Response};
use reference::oauth::{Guard, Issuer, Policy};
use reference::{self, Server};
use serde_json::{Value, json};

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

pub type Change = Arc<dyn Fn(Rc<Issuer>) -> Rc<dyn Layer> + Send + Sync>;

pub fn change<L: Layer>(layer: impl Fn(Rc<Issuer>) -> L + Send + Sync + 'static) -> Change {
    Arc::new(move |issuer| Rc::new(layer(issuer)))
}

#[derive(Clone)]
pub struct Protection {
    pub caller: Caller,
    /// The layers in front of both servers, the outermost first.
    pub changes: Vec<Change>,
}

impl Protection {
    pub fn new<L: Layer>(caller: Caller, layer: impl Fn(Rc<Issuer>) -> L + Send + Sync + 'static) -> Self {
        Self { caller, changes: vec![change(layer)] }
    }

    pub fn sound(caller: Caller) -> Self {
        Self { caller, changes: Vec::new() }
    }

    pub fn subject(
        &self,
        revision: Revision,
        selection: Selection,
    ) -> Result<(Rc<HttpSubject>, Options), Failed> {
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
        Ok((Rc::new(HttpSubject::new(target)), options))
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
