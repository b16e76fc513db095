//! The reference server or client with one behaviour changed: a fault, or a lawful variant.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use protocol::judge::Reqs;
use protocol::report::Status;
use protocol::{Level, Req, Revision, Role, Transport};
use reference::client::ClientInterceptor;
use reference::http::{HttpServer, Layer, Options};
use reference::oauth::Issuer;
use reference::{Config, Interceptor};

use crate::protection::{Caller, Protection, change};

type Intercept = Arc<dyn Fn() -> Box<dyn Interceptor> + Send + Sync>;

/// What a mutant does to a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It fails a MUST, and warns of anything less.
    Breach,
    Warning,
    Lawful,
    /// Lawful, and it leaves the check nothing to judge.
    Unexercised,
}

#[derive(Clone)]
pub struct Mutant {
    /// The check that a fault turns red, or that a lawful variant comes nearest to breaking.
    pub target: Req,
    kind: Kind,
    /// The role of the changed peer.
    pub role: Role,
    pub revision: Revision,
    pub transport: Transport,
    pub config: Config,
    causes: Vec<(Req, Kind)>,
    pub via: Vec<&'static str>,
    /// Whether every check that passes without the change has to pass with it.
    pub hides_nothing: bool,
    pub blames: Option<&'static str>,
    /// A `caliper.toml` in place of the reference server's own.
    pub settings: Option<&'static str>,
    pub calls: &'static [&'static str],
    pub interceptor: Intercept,
    pub mended: Option<Intercept>,
    /// A shell script that serves in place of the reference server.
    pub script: Option<&'static str>,
    /// Changes the server's HTTP.
    pub http: Arc<dyn Fn(HttpServer) -> HttpServer + Send + Sync>,
    /// Set for a fault of the client.
    pub intercept: Option<Arc<dyn Fn() -> ClientInterceptor + Send + Sync>>,
    /// Puts the server behind OAuth.
    pub protection: Option<Protection>,
    variant: &'static str,
}

macro_rules! setters {
    ($this:ident: $($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) => $change:expr;)+) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $($argument: $type),*) -> &mut Self {
            let $this = &mut *self;
            $change;
            self
        }
    )+};
}

impl Mutant {
    setters! { mutant:
        /// Tells it from others of the same requirement.
        named(variant: &'static str) => mutant.variant = variant;
        /// The default is the newest revision that has the requirement.
        on(revision: Revision) => mutant.revision = revision;
        /// The default is the requirement's own transport, or else stdio.
        over(transport: Transport) => mutant.transport = transport;
        config(config: Config) => mutant.config = config;
        /// The globs of `--call`, in place of one for every tool.
        allowing(globs: &'static [&'static str]) => mutant.calls = globs;
        /// Other requirements that the fault truly breaks. A whole run has to report each of them.
        causes(requirements: impl Reqs) =>
            mutant.causes.extend(requirements.as_slice().iter().map(|it| (*it, Kind::Breach)));
        /// The same, for MUSTs whose evidence is too weak to fail.
        causes_warning(requirements: impl Reqs) =>
            mutant.causes.extend(requirements.as_slice().iter().map(|it| (*it, Kind::Warning)));
        /// The scenario that draws it. Without one, a fault that a rule finds may cost a whole run.
        via(scenario: &'static str) => mutant.via.push(scenario);
        /// The scenario that the report has to name as the cause.
        blames(scenario: &'static str) => mutant.blames = Some(scenario);
        /// For a breach of a MUST whose evidence is too weak to fail.
        only_warns() => mutant.kind = Kind::Warning;
        hiding_nothing(holds: bool) => mutant.hides_nothing = holds;
        /// For a lawful variant that leaves its check nothing to judge, so that a pass would be unearned.
        skips() => mutant.kind = Kind::Unexercised;
        called_by(caller: Caller) => mutant.protection.iter_mut().for_each(|protection| protection.caller = caller);
    }

    /// The status that its target has to get.
    pub fn expected(&self) -> Status {
        self.status(self.target, self.kind)
    }

    /// Every finding of a whole run. There may be neither more nor fewer.
    pub fn findings(&self) -> BTreeMap<&'static str, Status> {
        let all = self.causes.iter().copied().chain([(self.target, self.kind)]);
        all.map(|(requirement, kind)| (requirement.id, self.status(requirement, kind)))
            .filter(|(_, status)| matches!(status, Status::Fail | Status::Warn))
            .collect()
    }

    fn status(&self, requirement: Req, kind: Kind) -> Status {
        match kind {
            Kind::Breach if requirement.level_in(self.revision) == Level::Must => Status::Fail,
            Kind::Breach | Kind::Warning => Status::Warn,
            Kind::Lawful => Status::Pass,
            Kind::Unexercised => Status::Skip,
        }
    }

    /// The same set-up with the fault mended, if it has one of its own.
    pub fn control(&self) -> Option<Self> {
        let intercept = self.intercept.is_some().then(|| Arc::new(ClientInterceptor::default) as _);
        Some(Self { interceptor: self.mended.clone()?, intercept, ..self.clone() })
    }

    pub fn name(&self) -> String {
        format!(
            "{}::{}::{}{}",
            self.role,
            self.target.id,
            if self.variant.is_empty() { "" } else { "as-" },
            self.variant
        )
        .trim_end_matches(':')
        .into()
    }

    pub fn http_options(&mut self, options: Options) -> &mut Self {
        let change = self.http.clone();
        self.http = Arc::new(move |server| change(server).options(options));
        self
    }

    /// The `caliper.toml` that its check needs. The server without the fault must then pass that check.
    pub fn settings(&mut self, toml: &'static str) -> &mut Self {
        self.settings = Some(toml);
        self.mended.get_or_insert(Arc::new(|| Box::new(())));
        self
    }

    /// For a check that the reference server gives nothing to judge: what makes it pass instead.
    pub fn mended<I: Interceptor>(
        &mut self,
        interceptor: impl Fn() -> I + Send + Sync + 'static,
    ) -> &mut Self {
        self.mended = Some(Arc::new(move || Box::new(interceptor())));
        self
    }

    /// The same set-up around an unchanged server.
    pub fn unchanged(&self) -> Self {
        Self { interceptor: Arc::new(|| Box::new(())), http: Arc::new(|server| server), ..self.clone() }
    }

    /// Adds a layer behind the first.
    pub fn and<L: Layer>(&mut self, layer: impl Fn(Rc<Issuer>) -> L + Send + Sync + 'static) -> &mut Self {
        let change = change(layer);
        self.protection.iter_mut().for_each(|protection| protection.changes.push(change.clone()));
        self
    }
}

pub struct Mutants(pub Vec<Mutant>, Kind);

impl Mutants {
    pub fn of(kind: Kind) -> Self {
        Self(Vec::new(), kind)
    }

    /// Adds a mutant of the client. `intercept` is called once for each launch.
    pub fn client(
        &mut self,
        target: Req,
        intercept: impl Fn() -> ClientInterceptor + Send + Sync + 'static,
    ) -> &mut Mutant {
        let mutant = self.server(target, || ());
        mutant.role = Role::Client;
        mutant.intercept = Some(Arc::new(intercept));
        mutant
    }

    /// Adds one that only a real process can have. `script` is a stdio server for `sh`.
    pub fn process(&mut self, target: Req, script: &'static str) -> &mut Mutant {
        let mutant = self.server(target, || ());
        mutant.script = Some(script);
        mutant
    }

    /// Adds a change to the server's HTTP. `layer` is called each time that the server starts.
    pub fn http<L: Layer>(
        &mut self,
        target: Req,
        layer: impl Fn() -> L + Send + Sync + 'static,
    ) -> &mut Mutant {
        let mutant = self.server(target, || ());
        mutant.http = Arc::new(move |server| server.layer(layer()));
        mutant.over(target.transport.unwrap_or(Transport::Http))
    }

    /// Adds a mutant of the server. `interceptor` is called once for each connection.
    pub fn server<I: Interceptor>(
        &mut self,
        target: Req,
        interceptor: impl Fn() -> I + Send + Sync + 'static,
    ) -> &mut Mutant {
        self.0.push(Mutant {
            target,
            kind: self.1,
            role: Role::Server,
            revision: target.revisions.last,
            transport: target.transport.unwrap_or(Transport::Stdio),
            config: Config::default(),
            causes: Vec::new(),
            via: Vec::new(),
            hides_nothing: false,
            blames: None,
            settings: None,
            calls: &["*"],
            mended: None,
            script: None,
            interceptor: Arc::new(move || Box::new(interceptor())),
            http: Arc::new(|server| server),
            intercept: None,
            protection: None,
            variant: "",
        });
        let last = self.0.len() - 1;
        &mut self.0[last]
    }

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
