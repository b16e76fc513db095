//! The protected server and the authorization server of one launch.

use std::cell::OnceCell;

use engine::launch::Launch;
use engine::oauth::Scopes;
use reference::http::{Layer, STREAMABLE_PATH};
use reference::oauth::layer::on_issuer_metadata;
use reference::oauth::{CONTEXT_VARIABLE, Guard, Issuer, Policy};

use super::flow::Flow;
use crate::prelude::*;

/// What the metadata lists. It has nothing in common with what the challenge names.
pub const SCOPES_SUPPORTED: &str = "notes:list notes:search";

/// The parties of a launch.
pub struct Parties {
    pub issuer: Rc<Issuer>,
    pub guard: Rc<Guard>,
    pub launch: Rc<Launch>,
}

impl Parties {
    /// Registers `client` beforehand, and gives the driver its credentials. The variable and the members are those of
    /// the official suite, with its scenario in `name`, so that a driver made for that works here.
    pub fn hand_over(&self, mut client: Value) {
        client["issuer"] = self.issuer.id.as_str().into();
        self.launch.set_variable(CONTEXT_VARIABLE, client.to_string());
        self.issuer.know(client);
    }
}

type Arrangement = Box<dyn FnOnce(ScriptedServer, &Parties) -> ScriptedServer>;

pub struct AuthSetup {
    issuer_path: &'static str,
    policy: Policy,
    guard: fn(&mut Guard),
    arrangements: Vec<Arrangement>,
    is_refused: bool,
}

impl AuthSetup {
    /// Metadata where it is first looked for, dynamic registration, and endpoints that cannot be guessed.
    pub fn new() -> Self {
        let policy =
            Policy { folder: "/oauth", takes_documents: false, is_lenient: true, ..Policy::default() };
        Self { issuer_path: "", policy, guard: |_| (), arrangements: Vec::new(), is_refused: false }
    }

    pub fn issuer_under(self, issuer_path: &'static str) -> Self {
        Self { issuer_path, ..self }
    }

    pub fn policy(mut self, change: impl FnOnce(&mut Policy)) -> Self {
        change(&mut self.policy);
        self
    }

    pub fn authenticating_by(self, method: &'static str) -> Self {
        self.policy(|policy| policy.auth_method = Some(method))
    }

    pub fn with_client(self, client: Value) -> Self {
        self.arrange(|scripted, parties| {
            parties.hand_over(client);
            scripted
        })
    }

    pub fn guard(self, guard: fn(&mut Guard)) -> Self {
        Self { guard, ..self }
    }

    /// Layers that are added here stand between the client and both servers.
    pub fn arrange(
        mut self,
        arrangement: impl FnOnce(ScriptedServer, &Parties) -> ScriptedServer + 'static,
    ) -> Self {
        self.arrangements.push(Box::new(arrangement));
        self
    }

    pub fn layer(self, layer: impl Layer) -> Self {
        self.arrange(|scripted, _| scripted.layer(layer))
    }

    /// Says that a correct client stops on the way.
    pub fn ending_in_refusal(self) -> Self {
        Self { is_refused: true, ..self }
    }

    /// Runs it if the client gets through the ordinary flow.
    pub async fn lead(self, c: &Client) -> Verdict<Flow> {
        usual_flow(c).await?;
        self.run(c).await
    }

    pub async fn run(self, c: &Client) -> Verdict<Flow> {
        let (secrets, made) = (c.run().options.secrets.clone(), Rc::new(OnceCell::new()));
        let is_legacy = c.revision() == Revision::V2025_03_26;
        let mut scripted = ScriptedServer::plain();
        if self.is_refused {
            scripted = scripted.waiting(Timing::AFTER_REFUSAL.min(c.timing.timeout));
        }
        let keep = made.clone();
        let scripted = scripted.prepare(move |scripted, launch| {
            let origin = if is_legacy { &launch.origin } else { &launch.elsewhere };
            let issuer = Issuer::new(&format!("{origin}{}", self.issuer_path), self.policy, secrets);
            let resource =
                format!("{}{STREAMABLE_PATH}", launch.origin).parse().expect("our own URL is valid");
            let mut guard = Guard::new(resource, keep.get_or_init(|| issuer.clone()).clone());
            guard.scopes_supported = Scopes::parse(SCOPES_SUPPORTED);
            guard.metadata_at.take_if(|_| is_legacy);
            (self.guard)(&mut guard);
            let parties = Parties { issuer, guard: Rc::new(guard), launch: launch.clone() };
            let scripted =
                self.arrangements.into_iter().fold(scripted, |scripted, arrange| arrange(scripted, &parties));
            scripted
                .layer(on_issuer_metadata(|metadata| {
                    metadata["code_challenge_methods_supported"] = json!(["plain", "S256"])
                }))
                .layer(parties.issuer as Rc<dyn Layer>)
                .layer(parties.guard as Rc<dyn Layer>)
        });
        let record = c.launch(scripted).await?;
        made.get().map_or_else(
            || skip("the client was not launched"),
            |issuer| Ok(Flow { record, issuer: issuer.clone() }),
        )
    }
}

/// What the client does in the most ordinary setup, if it does OAuth at all.
pub async fn first_flow(c: &Client) -> Verdict<Rc<Flow>> {
    c.once(async |c| {
        let flow = AuthSetup::new().run(c).await?;
        if !flow.steps().any(|step| step.is_oauth()) {
            return skip("the client does not answer a 401 with OAuth, which is optional");
        }
        Ok(flow)
    })
    .await
}

/// The same, if it got as far as asking for a token. Only then does a stop in another setup mean anything.
pub async fn usual_flow(c: &Client) -> Verdict<Rc<Flow>> {
    let flow = first_flow(c).await?;
    match ["register", "authorize", "token"].map(|endpoint| flow.at(endpoint).next().is_some()) {
        [_, true, true] => Ok(flow),
        [true, false, _] => skip(
            "the client never opened the authorization URL; it has to fetch that, or have a browser do so",
        ),
        [_, true, false] => skip("the client never redeemed its code"),
        [false, false, _] => {
            skip("the client stopped before authorization; it may need a client id, or https")
        }
    }
}
