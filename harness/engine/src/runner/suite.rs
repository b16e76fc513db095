//! The checks that a runner is given.

use std::panic::Location;
use std::rc::Rc;

use protocol::judge::{Reads, Reqs, Rule, RuleEntry, Verdict};
use protocol::{Req, Role, report};
use rustc_hash::FxHashSet;

use super::{Basics, Client, Context, Options, Rulebook, Scenario, Server, ServerRun};

/// Completes the report on a server with verdicts that need the whole run.
pub type Conclusion = Rc<dyn Fn(&ServerRun, &mut report::Run)>;

pub struct Suite {
    rulebook: Rulebook,
    pub server_scenarios: Vec<Scenario<Server>>,
    pub client_scenarios: Vec<Scenario<Client>>,
    pub conclusions: Vec<Conclusion>,
}

protocol::deref!(Suite => Rulebook: rulebook);

impl std::ops::DerefMut for Suite {
    fn deref_mut(&mut self) -> &mut Rulebook {
        &mut self.rulebook
    }
}

impl Suite {
    pub fn new(rulebook: Rulebook) -> Self {
        Self { rulebook, server_scenarios: Vec::new(), client_scenarios: Vec::new(), conclusions: Vec::new() }
    }

    /// Adds a scenario for servers. It runs wherever one of `judges` applies.
    #[track_caller]
    pub fn server(
        &mut self,
        judges: impl Reqs,
        script: impl AsyncFn(&Server) -> Verdict + Clone + 'static,
    ) -> &mut Scenario<Server> {
        self.server_scenarios.push(Scenario::new(judges, script));
        let last = self.server_scenarios.len() - 1;
        &mut self.server_scenarios[last]
    }

    /// Adds a scenario for clients. It has its launches to itself unless it says that it is `shared`.
    #[track_caller]
    pub fn client(
        &mut self,
        judges: impl Reqs,
        script: impl AsyncFn(&Client) -> Verdict + Clone + 'static,
    ) -> &mut Scenario<Client> {
        self.client_scenarios.push(Scenario::new(judges, script));
        let last = self.client_scenarios.len() - 1;
        self.client_scenarios[last].alone()
    }

    /// Adds a rule: a function, or a value that is cloned for each connection.
    #[track_caller]
    pub fn rule(
        &mut self,
        judges: impl Reqs,
        reads: Reads,
        rule: impl Rule + Clone + 'static,
    ) -> &mut RuleEntry {
        self.rules.add(judges, reads, rule)
    }

    /// Each requirement that something judges, with the role.
    pub fn checked(&self) -> FxHashSet<(Req, Role)> {
        let Basics { opens: [old, new], exchanges, answers, stays_up, within_limits, .. } = self.basics;
        let by_rules =
            || self.rules.all().iter().flat_map(|rule| rule.judges.iter().copied()).chain([within_limits]);
        let servers = self.server_scenarios.iter().flat_map(Scenario::requirements).chain(by_rules());
        let servers = servers.chain([old, new, exchanges, answers, stays_up]).map(|it| (it, Role::Server));
        let clients = self.client_scenarios.iter().flat_map(Scenario::requirements).chain(by_rules());
        let clients = clients.filter(|it| !self.beyond_clients.contains(it)).map(|it| (it, Role::Client));
        servers.chain(clients).filter(|(requirement, role)| requirement.binds.includes(*role)).collect()
    }

    /// For a command with these options. Its events go nowhere yet.
    pub fn context(&self, options: Options) -> Context {
        Context { rulebook: self.rulebook.clone(), checked: self.checked(), options, events: Rc::new(|_| ()) }
    }

    /// The scenarios that judge `requirement` for `role`, each with where it is registered.
    pub fn scenarios_for(&self, requirement: Req, role: Role) -> Vec<(Rc<str>, &'static Location<'static>)> {
        fn judging<H>(all: &[Scenario<H>], requirement: Req) -> Vec<(Rc<str>, &'static Location<'static>)> {
            let judges = |scenario: &&Scenario<H>| scenario.requirements().any(|r| r == requirement);
            all.iter().filter(judges).map(|scenario| (scenario.name.clone(), scenario.source)).collect()
        }
        match role {
            Role::Server => judging(&self.server_scenarios, requirement),
            Role::Client => judging(&self.client_scenarios, requirement),
        }
    }
}
