//! A client that meets a protected server. Each launch leads it along one [`AuthSetup`].

mod discovery;
mod flow;
mod registration;
mod requests;
mod responses;
mod scopes;
mod setup;
mod tokens;

use std::rc::Rc;

use crate::prelude::*;
use flow::Flow;
use setup::AuthSetup;

pub fn register(suite: &mut Suite) {
    discovery::register(suite);
    registration::register(suite);
    requests::register(suite);
    responses::register(suite);
    scopes::register(suite);
    tokens::register(suite);
}

/// What the client does on the most ordinary course, if it does OAuth at all.
async fn first_flow(c: &Client) -> Verdict<Rc<Flow>> {
    c.once(async |c| {
        let flow = AuthSetup::new().run(c).await?;
        if !flow.steps().any(|step| step.is_oauth()) {
            return skip("the client does not answer a 401 with OAuth, which is optional");
        }
        Ok(flow)
    })
    .await
}

/// The same, if it got as far as asking for a token. Only then does a stop on another course mean anything.
async fn usual_flow(c: &Client) -> Verdict<Rc<Flow>> {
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
