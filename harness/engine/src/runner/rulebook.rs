//! What is judged whatever draws the traffic: all of a suite but its scenarios.

use protocol::judge::Rules;
use protocol::{Req, Revision};
use serde_json::Value;

use crate::connection::Responder;
use crate::launch::TestServer;
use crate::peer::Peer;

/// The requirements that the runner itself judges.
#[derive(Clone)]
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

/// The client that we play towards a server.
#[derive(Clone)]
pub struct ClientSide {
    pub capabilities: fn(Revision) -> Value,
    /// Makes, for one connection, what answers the server's requests.
    pub responder: fn(&Peer) -> Responder,
}

#[derive(Clone)]
pub struct Rulebook {
    /// Every requirement, checked or not, in the order of reports.
    pub requirements: Vec<Req>,
    /// Those that bind an authorization server. They are reported apart.
    pub third_party: Vec<Req>,
    /// Those that bind a client, but that this one has no way to break.
    pub beyond_clients: Vec<Req>,

    pub basics: Basics,
    pub rules: Rules,
    pub client_side: ClientSide,
    /// The server of a client's plain run.
    pub plain_server: fn() -> Box<dyn TestServer>,
}

impl Rulebook {
    /// Whether the traffic of any scenario can lead to a verdict on `requirement`.
    pub fn is_passive(&self, requirement: Req) -> bool {
        let Basics { answers, stays_up, within_limits, .. } = self.basics;
        self.rules.judging(requirement).next().is_some()
            || [answers, stays_up, within_limits].contains(&requirement)
    }
}
