//! What the two extensions for logging in without a login page have in common.

use engine::oauth::unguessable;
use reference::oauth::{CONTEXT_VARIABLE, Presented};

use super::flow::{Flow, Step};
use crate::prelude::*;

pub const CLIENT_ID: &str = "caliper-machine";

/// A client costs these launches only if it declares `extension`, or the user names its checks by `prefix`.
pub fn needs_extension(c: &Client, extension: &str, prefix: &str) -> Verdict {
    let is_named = c.run().options.selection.only.iter().any(|glob| glob.starts_with(prefix));
    let is_declared = c.plain().capabilities().get("extensions").get(extension).exists();
    skip_if(
        !is_named && !is_declared,
        format!("the client does not declare {extension}; --only '{prefix}*' tries it anyway"),
    )
}

pub fn client_with_secret(name: &str) -> Value {
    json!({"name": name, "client_id": CLIENT_ID, "client_secret": unguessable()})
}

/// For a driver that does not ask for the grant that it was given the means for.
pub fn untaken(grant: &str) -> String {
    format!("the client did not use the credentials in {CONTEXT_VARIABLE} for {grant}")
}

pub fn has_its_secret(flow: &Flow, step: &Step) -> Verdict {
    let presented = Presented::of(&step.exchange.request().headers, &step.params);
    let client = flow.issuer.client(CLIENT_ID).unwrap_or_default();
    let is_right = presented.id.as_deref() == Some(CLIENT_ID)
        && presented.secret.as_deref() == client["client_secret"].as_str();
    ensure(is_right, || step.violation("the token request does not have the client's id and secret"))?;
    ensure(!presented.is_doubled(&step.params), || {
        step.violation("the token request has the secret both in the Authorization header and in the form")
    })
}
