//! Who we are to one authorization server: registering there (RFC 7591), and proving it (RFC 6749, 2.3).

use protocol::http::{Headers, JSON, Method, header};
use serde_json::{Value, json};

use super::credentials::{Proof, Registration};
use super::discovery::Metadata;
use super::{Error, Fetched, Provider, Scopes};

const METHODS: &str = "token_endpoint_auth_methods_supported";
const NONE: &str = "none";
const POST: &str = "client_secret_post";
const BASIC: &str = "client_secret_basic";

impl Provider {
    /// Credentials that were issued beforehand, for a method that we are not told.
    pub fn preregistered(&self, id: &str, secret: Option<&str>) -> Registration {
        let offers = |method| self.metadata().lists(METHODS, method);
        let proofs: &[_] = match (secret, offers(POST) && !offers(BASIC)) {
            (None, _) => &[Proof::IdAlone],
            (Some(_), true) => &[Proof::SecretInForm],
            (Some(_), false) => &[Proof::Basic, Proof::SecretInForm, Proof::BasicAndId],
        };
        Registration {
            id: id.into(),
            secret: secret.map(String::from),
            key: None,
            redirect_uri: None,
            proofs,
        }
    }

    /// Registers a client that may ask for `scopes`. Where loopback is refused by its address, it is named.
    pub async fn register(&self, redirect_uri: &str, scopes: &Scopes) -> Result<Registration, Error> {
        let mut uri = redirect_uri.to_owned();
        let mut answer = self.apply(&uri, scopes).await?;
        if answer.refuses_the_redirect_uri() {
            uri = uri.replacen("//127.0.0.1", "//localhost", 1);
            answer = self.apply(&uri, scopes).await?;
        }
        let refusal = || format!("registering at {} got {}", answer.url, answer.summary());
        self.granted(&answer, &uri).ok_or_else(|| Error::Refused(refusal()))
    }

    /// Asks to be registered, and after a refusal asks for less. The answer is the grant, or the first refusal.
    pub async fn apply(&self, redirect_uri: &str, scopes: &Scopes) -> Result<Fetched, Error> {
        let url = self.endpoint("registration_endpoint")?;
        let send = async |client: &Value| {
            let headers = Headers::default().with(header::CONTENT_TYPE, JSON).with(header::ACCEPT, JSON);
            let answer = self.agent.send(Method::POST, url.clone(), headers, client.to_string()).await?;
            self.keep_secret(&answer, ["client_secret", "registration_access_token"]);
            Ok::<_, Error>(answer)
        };
        let applications = self.applications(redirect_uri, scopes);
        let first = send(&applications[0]).await?;
        if matches!(first.head.status.as_u16(), 400 | 403 | 422) && !first.refuses_the_redirect_uri() {
            for client in &applications[1..] {
                let answer = send(client).await?;
                if answer.head.status.is_success() {
                    return Ok(answer);
                }
            }
        }
        Ok(first)
    }

    /// What we ask for, from the most to the least.
    fn applications(&self, redirect_uri: &str, scopes: &Scopes) -> Vec<Value> {
        let metadata = self.metadata();
        // Servers agree on how a secret goes in the form, and not on the Basic header.
        let offered = [NONE, POST, BASIC].into_iter().find(|method| metadata.lists(METHODS, method));
        let refreshes = metadata.0.get("grant_types_supported").is_none()
            || metadata.lists("grant_types_supported", "refresh_token");
        let grants = ["authorization_code"].into_iter().chain(refreshes.then_some("refresh_token"));
        let client = json!({
            "client_name": "mcp-caliper",
            "application_type": "native",
            "redirect_uris": [redirect_uri],
            "grant_types": grants.collect::<Vec<_>>(),
            "response_types": ["code"],
        });
        // Some servers grant a client only the scopes that it has registered, so there is room to step up.
        let room = if scopes.is_empty() { Scopes::default() } else { scopes.union(&self.scopes_supported) };
        let mut wishes = vec![room.param(), scopes.param(), None];
        wishes.dedup();
        // A server that lists no methods has Basic, but many take public clients too.
        let methods = offered.map_or(vec![NONE, BASIC], |method| vec![method]);
        let application = |method: &str, scope: &Option<String>| {
            let mut client = client.clone();
            client["token_endpoint_auth_method"] = method.into();
            if let Some(scope) = scope {
                client["scope"] = scope.as_str().into();
            }
            client
        };
        methods
            .into_iter()
            .flat_map(|method| wishes.iter().map(move |scope| application(method, scope)))
            .collect()
    }

    /// The client in the answer to [`Self::apply`]. Its method may not be the one that we asked for.
    pub fn granted(&self, answer: &Fetched, redirect_uri: &str) -> Option<Registration> {
        let client = Metadata(&answer.json);
        let id = client.text("client_id").filter(|_| answer.head.status.is_success())?;
        let secret = client.text("client_secret").filter(|secret| !secret.is_empty());
        let unspecified = self.preregistered(id, secret);
        let proofs: &[_] = match secret.and(client.text("token_endpoint_auth_method")) {
            Some(NONE) => &[Proof::IdAlone, Proof::SecretInForm],
            Some(POST) => &[Proof::SecretInForm],
            Some(BASIC) => &[Proof::Basic, Proof::BasicAndId],
            _ => unspecified.proofs,
        };
        Some(Registration { redirect_uri: Some(redirect_uri.into()), proofs, ..unspecified })
    }
}
