//! An authorization server as a client sees it, and each request that a client makes of it.

use protocol::http::{Headers, JSON, Method, StatusCode, header};
use protocol::text::clip;
use serde_json::{Value, json};
use url::Url;

use super::credentials::Proof;
use super::discovery::{
    Metadata, OAUTH_METADATA, Search, at_origin, canonical, covers, issuer_metadata_urls,
};
use super::{Agent, Challenge, Error, FORM, Fetched, Params, Registration, Scopes, s256, unguessable};

#[derive(Clone)]
pub struct Provider {
    pub agent: Agent,
    pub issuer: String,
    /// What tokens are asked for.
    pub resource: String,
    /// What the resource lists.
    pub scopes_supported: Scopes,
    pub metadata: Value,
}

/// One authorization request, and what its response is checked against.
pub struct Authorization {
    pub endpoint: Url,
    pub params: Params,
    verifier: String,
}

#[derive(Clone)]
pub struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    /// The token response.
    pub response: Fetched,
}

fn refused<T>(reason: impl Into<String>) -> Result<T, Error> {
    Err(Error::Refused(reason.into()))
}

impl Provider {
    /// With `pinned`, no other issuer is accepted.
    pub async fn discover(agent: &Agent, challenge: &Challenge, pinned: Option<&str>) -> Result<Self, Error> {
        let search = Search::for_resource(agent, challenge).await;
        let Some(own) = search.found() else { return Self::at_the_server(agent, pinned).await };
        let resource = own.text("resource").unwrap_or_default();
        if !own.url("resource").is_some_and(|resource| covers(&resource, &agent.server)) {
            let (named, actual) = (clip(resource, 200), canonical(&agent.server));
            return refused(format!(
                "the server's metadata is for {named:?}, not for {actual}; log in under that name, or pass --token"
            ));
        }
        let is_wanted = |issuer: &&str| pinned.is_none_or(|pinned| same_issuer(pinned, issuer));
        let Some(issuer) = own.list("authorization_servers").find(is_wanted) else {
            return refused(format!("the server's metadata does not list {}", pinned.unwrap_or("an issuer")));
        };
        let Ok(url) = issuer.parse() else { return refused(format!("the issuer {issuer:?} is not a URL")) };
        let search = Search::run(agent, issuer_metadata_urls(&url)).await;
        match search.found().map(|metadata| (metadata, metadata.text("issuer").unwrap_or_default())) {
            Some((metadata, named)) if same_issuer(named, issuer) => Ok(Self {
                agent: agent.clone(),
                issuer: named.into(),
                resource: resource.into(),
                scopes_supported: own.scopes(),
                metadata: metadata.0.clone(),
            }),
            Some((_, named)) => refused(format!("the metadata of {issuer} names another issuer, {named:?}")),
            None => refused(format!("{issuer} has no metadata: {}", search.outcomes())),
        }
    }

    /// As in 2025-03-26: metadata at the server's own origin, or else default paths there.
    async fn at_the_server(agent: &Agent, pinned: Option<&str>) -> Result<Self, Error> {
        let (server, origin) = (&agent.server, agent.server.origin().ascii_serialization());
        if let Some(pinned) = pinned.filter(|pinned| !same_issuer(pinned, &origin)) {
            return refused(format!("the server has no metadata that lists {pinned}"));
        }
        let search = Search::run(agent, [at_origin(server, OAUTH_METADATA)]).await;
        let metadata = search.found().map_or_else(|| Self::default_metadata(server), |found| found.0.clone());
        let issuer = metadata["issuer"].as_str().map_or(origin, String::from);
        Ok(Self {
            agent: agent.clone(),
            issuer,
            resource: canonical(server),
            scopes_supported: Scopes::default(),
            metadata,
        })
    }

    /// What 2025-03-26 has a client assume of a server that publishes nothing.
    pub fn default_metadata(server: &Url) -> Value {
        json!({
            "authorization_endpoint": at_origin(server, "/authorize").as_str(),
            "token_endpoint": at_origin(server, "/token").as_str(),
            "registration_endpoint": at_origin(server, "/register").as_str(),
            "code_challenge_methods_supported": ["S256"],
        })
    }

    pub fn metadata(&self) -> Metadata<'_> {
        Metadata(&self.metadata)
    }

    /// What the server suggests that we ask for.
    pub fn scopes_for(&self, challenge: &Challenge) -> Scopes {
        Some(challenge.scopes())
            .filter(|scopes| !scopes.is_empty())
            .unwrap_or_else(|| self.scopes_supported.clone())
    }

    pub(super) fn endpoint(&self, member: &str) -> Result<Url, Error> {
        let Some(url) = self.metadata().url(member) else {
            return refused(format!("{} has no {member}", self.issuer));
        };
        self.agent.may_contact(&url).map(|()| url)
    }

    pub fn authorization(
        &self,
        client_id: &str,
        redirect_uri: &str,
        scopes: &Scopes,
    ) -> Result<Authorization, Error> {
        if !self.metadata().lists("code_challenge_methods_supported", "S256") {
            return refused(format!(
                "{} does not advertise PKCE with S256, so no client may use it",
                self.issuer
            ));
        }
        let verifier = unguessable();
        self.agent.secrets.add(&verifier);
        let params = Params::default()
            .with("response_type", "code")
            .with("client_id", client_id)
            .with("redirect_uri", redirect_uri)
            .with("state", unguessable())
            .with("code_challenge", s256(&verifier))
            .with("code_challenge_method", "S256")
            .with("resource", &self.resource)
            .with_any("scope", scopes.param());
        Ok(Authorization { endpoint: self.endpoint("authorization_endpoint")?, params, verifier })
    }

    /// Checks the response to `request`, and trades its code for tokens.
    pub async fn redeem(
        &self,
        client: &Registration,
        request: &Authorization,
        response: &Params,
    ) -> Result<Tokens, Error> {
        response.get("code").inspect(|code| self.agent.secrets.add(code));
        if response.get("state") != request.params.get("state") {
            return refused("the authorization response does not have the state that we sent");
        }
        let iss_is_promised = self.metadata().says("authorization_response_iss_parameter_supported");
        if response.get("iss").map_or(iss_is_promised, |iss| iss != self.issuer) {
            return refused(format!("the authorization response does not have {} as its iss", self.issuer));
        }
        let Some(code) = response.get("code") else {
            let said: Vec<_> =
                ["error", "error_description"].iter().filter_map(|name| response.get(name)).collect();
            return refused(format!("authorization was refused ({})", clip(&said.join(": "), 200)));
        };
        let form = Params::default()
            .with("code", code)
            .with("code_verifier", &request.verifier)
            .with_any("redirect_uri", request.params.get("redirect_uri"));
        self.tokens(client, "authorization_code", form).await
    }

    pub async fn tokens(
        &self,
        client: &Registration,
        grant_type: &str,
        form: Params,
    ) -> Result<Tokens, Error> {
        let response = self.ask_for_tokens(client, grant_type, form).await?;
        let text =
            |member| Metadata(&response.json).text(member).filter(|text| !text.is_empty()).map(String::from);
        // A token goes into a header as it is.
        match text("access_token").filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic())) {
            Some(access) => Ok(Tokens { access, refresh: text("refresh_token"), response }),
            None => {
                refused(format!("{} gave no token for {grant_type}: {}", response.url, response.summary()))
            }
        }
    }

    /// Sends `form` with each of the client's proofs until one is taken. If none is, the first refusal counts.
    pub async fn ask_for_tokens(
        &self,
        client: &Registration,
        grant_type: &str,
        form: Params,
    ) -> Result<Fetched, Error> {
        let form = form.with("grant_type", grant_type).with("resource", &self.resource);
        let mut first_refusal = None;
        for proof in client.proofs {
            let mut headers = Headers::default().with(header::CONTENT_TYPE, FORM).with(header::ACCEPT, JSON);
            let (url, mut form) = (self.endpoint("token_endpoint")?, form.clone());
            let endpoint =
                self.metadata().text("token_endpoint").filter(|_| *proof == Proof::AssertionForEndpoint);
            client.prove(
                *proof,
                endpoint.unwrap_or(&self.issuer),
                &mut headers,
                &mut form,
                &self.agent.secrets,
            );
            let response = self.agent.send(Method::POST, url, headers, form.encode()).await?;
            self.keep_secret(&response, ["access_token", "refresh_token", "id_token"]);
            let blames_the_client = response.head.status == StatusCode::UNAUTHORIZED
                || matches!(response.json["error"].as_str(), Some("invalid_client" | "invalid_request"))
                || (*proof == Proof::AssertionForIssuer && response.json["error"] == "invalid_grant");
            if !blames_the_client {
                return Ok(response);
            }
            first_refusal.get_or_insert(response);
        }
        first_refusal.map_or_else(|| refused("the client has no way to authenticate"), Ok)
    }

    pub(super) fn keep_secret<const N: usize>(&self, response: &Fetched, members: [&str; N]) {
        let values = members.into_iter().filter_map(|member| response.json[member].as_str());
        values.for_each(|value| self.agent.secrets.add(value));
    }
}

impl Authorization {
    pub fn url(&self) -> Url {
        self.params.appended_to(self.endpoint.clone())
    }
}

/// URL types add a slash to a bare origin. That is reported by a check, and need not stop a login.
fn same_issuer(a: &str, b: &str) -> bool {
    a.strip_suffix('/').unwrap_or(a) == b.strip_suffix('/').unwrap_or(b)
}
