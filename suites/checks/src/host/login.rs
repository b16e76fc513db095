//! What a host needs in order to log in.

use engine::oauth::discovery::Metadata;

use super::conditions::Condition;
use super::observations::Observations;
use super::spot::{Spot, found};
use crate::auth::server::{issuer::first_issuer, published_resource};
use crate::prelude::*;

pub fn register(suite: &mut Suite, observations: &Rc<Observations>) {
    let seen = observations.clone();
    let script = async move |s: &Server| login(s, &seen).await;
    suite.server(host::OAUTH_REGISTRATION, script).named("login-of-a-host").also(host::OAUTH_RESOURCE);
}

async fn login(s: &Server, observations: &Observations) -> Verdict {
    if let Some((resource, url)) = published_resource(s).await? {
        let what = format!(
            "names the resource {:?} in its OAuth metadata, which is not its URL",
            clip(&resource, 100)
        );
        let spot = (resource != url.as_str()).then(|| Spot::of_server("resource", what));
        observations
            .record(s, |it| found(spot.clone()).filter(|_| matches!(it, Condition::OauthResource {})));
    }
    let issuer = first_issuer(s).await?;
    let metadata = Metadata(&issuer);
    let takes_documents = metadata.says("client_id_metadata_document_supported")
        && metadata.lists("token_endpoint_auth_methods_supported", "none");
    let spot = (metadata.text("registration_endpoint").is_none() && !takes_documents).then(|| {
        Spot::of_server(
            "registration",
            "first names an authorization server at which no public client can register",
        )
    });
    observations
        .record(s, |it| found(spot.clone()).filter(|_| matches!(it, Condition::OauthRegistration {})));
    skip("no host that is judged has a rule on it")
}
