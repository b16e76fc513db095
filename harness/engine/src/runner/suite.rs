//! The checks that a runner is given.

use std::rc::Rc;

use protocol::judge::{Checks, Reads, Reqs, Rule, RuleEntry, Rules, Verdict};
use protocol::{Req, Revision, Role, Setting};
use serde_json::{Value, json};

use super::{Client, Scenario, Selection, Server};
use crate::connection::Responder;
use crate::peer::{Peer, plain_answer};
use crate::venue::{Host, Visit};

/// The requirements that the runner itself judges.
pub struct Basics {
    /// The opening request is answered, for each era.
    pub opens: [Req; 2],
    /// A version that the server offers is one that it accepts.
    pub echoes: Req,
    /// One plain exchange works after the opening.
    pub exchanges: Req,
    /// A lawful request is answered.
    pub answers: Req,
    /// The subject goes on serving, and takes new connections.
    pub stays_up: Req,
    /// The subject stays within our limits.
    pub within_limits: Req,
}

impl Basics {
    fn all(&self) -> [Req; 6] {
        [self.opens[0], self.opens[1], self.exchanges, self.answers, self.stays_up, self.within_limits]
    }
}

/// The client that we play towards a server.
pub struct ClientSide {
    pub capabilities: fn(Revision) -> Value,
    /// Makes, for one connection, what answers the server's requests.
    pub responder: fn(&Peer) -> Responder,
}

/// A passive check that reads the whole record of each launch of a client.
pub struct Review {
    pub judges: Vec<Req>,
    pub script: fn(&Visit, &mut Checks),
}

pub struct Suite {
    /// Every requirement, checked or not, in the order of reports.
    pub requirements: Vec<Req>,
    /// Those that bind an authorization server. They are reported apart.
    pub third_party: Vec<Req>,
    /// Those that bind a client, but that this one has no way to break.
    pub beyond_clients: Vec<Req>,
    pub basics: Basics,
    pub rules: Rules,
    pub client_side: ClientSide,
    pub server_scenarios: Vec<Scenario<Server>>,
    pub client_scenarios: Vec<Scenario<Client>>,
    pub reviews: Vec<Review>,
    /// The server of a client's plain run.
    pub plain_host: Option<fn() -> Box<dyn Host>>,
}

impl Suite {
    pub fn new(requirements: Vec<Req>, basics: Basics) -> Self {
        let client_side = ClientSide { capabilities: |_| json!({}), responder: |_| Rc::new(plain_answer) };
        Self {
            requirements,
            third_party: Vec::new(),
            beyond_clients: Vec::new(),
            basics,
            rules: Rules::default(),
            client_side,
            server_scenarios: Vec::new(),
            client_scenarios: Vec::new(),
            reviews: Vec::new(),
            plain_host: None,
        }
    }

    /// Adds a scenario for servers. It runs wherever one of `judges` applies.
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
    pub fn client(
        &mut self,
        judges: impl Reqs,
        script: impl AsyncFn(&Client) -> Verdict + Clone + 'static,
    ) -> &mut Scenario<Client> {
        self.client_scenarios.push(Scenario::new(judges, script));
        let last = self.client_scenarios.len() - 1;
        self.client_scenarios[last].alone()
    }

    /// Adds a passive check for what a rule cannot see of a client: HTTP heads, processes, the whole order.
    pub fn review(&mut self, judges: impl Reqs, script: fn(&Visit, &mut Checks)) {
        self.reviews.push(Review { judges: judges.as_slice().into(), script });
    }

    fn is_reviewed(&self, requirement: Req) -> bool {
        self.reviews.iter().any(|review| review.judges.contains(&requirement))
    }

    /// Adds a rule: a function, or a value that is cloned for each connection.
    pub fn rule(
        &mut self,
        judges: impl Reqs,
        reads: Reads,
        rule: impl Rule + Clone + 'static,
    ) -> &mut RuleEntry {
        self.rules.add(judges, reads, rule)
    }

    /// Whether the traffic of any scenario can lead to a verdict on `requirement`.
    pub fn is_passive(&self, requirement: Req) -> bool {
        let Basics { answers, stays_up, within_limits, .. } = self.basics;
        self.rules.judging(requirement).next().is_some()
            || self.is_reviewed(requirement)
            || [answers, stays_up, within_limits].contains(&requirement)
    }

    /// The names of the scenarios that judge `requirement` for `role`.
    pub fn scenarios_for(&self, requirement: Req, role: Role) -> Vec<Rc<str>> {
        fn judging<Handle>(scenarios: &[Scenario<Handle>], requirement: Req) -> Vec<Rc<str>> {
            let judges = |scenario: &&Scenario<Handle>| scenario.requirements().any(|r| r == requirement);
            scenarios.iter().filter(judges).map(|scenario| scenario.name.clone()).collect()
        }
        match role {
            Role::Server => judging(&self.server_scenarios, requirement),
            Role::Client => judging(&self.client_scenarios, requirement),
        }
    }

    pub fn checks(&self, requirement: Req, role: Role) -> bool {
        requirement.binds.includes(role)
            && (role == Role::Server || !self.beyond_clients.contains(&requirement))
            && (self.rules.judging(requirement).next().is_some()
                || (role == Role::Server && self.basics.all().contains(&requirement))
                || (role == Role::Client
                    && (self.is_reviewed(requirement) || requirement == self.basics.within_limits))
                || !self.scenarios_for(requirement, role).is_empty())
    }

    /// The requirements that a run reports on.
    pub fn selected<'a>(
        &'a self,
        setting: Setting,
        selection: &'a Selection,
    ) -> impl Iterator<Item = Req> + 'a {
        let is_selected =
            move |r: &Req| r.applies(setting) && selection.includes(r) && self.checks(r, setting.role);
        self.requirements.iter().copied().filter(is_selected)
    }
}
