//! Our standing with one protected server: how we log in, the token that we hold, and whether it is refused.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use protocol::http::{Headers, ResponseHead, StatusCode};
use protocol::report::Evidence;
use protocol::secrets::Secrets;
use tokio::sync::Mutex;

use super::discovery::{Search, canonical};
use super::{AUTHORIZATION, Agent, Challenge, Client, Error, Grant, Scopes, bearer_token};
use crate::http::Credentials;
use crate::transport::Admission;

const HOW_TO_LOG_IN: &str =
    "log in with --login, --token, --header, or --client-id with --client-secret or --client-key";

#[derive(Default)]
pub enum Login {
    #[default]
    None,
    Token(String),
    OAuth(Box<Client>),
    /// The server trusts our own authorization server. The scopes are given to each token.
    TestIssuer(Rc<dyn TestIssuer>, Scopes),
}

/// An authorization server that issues whatever it is asked to.
pub trait TestIssuer {
    fn issuer(&self) -> &str;

    fn mint(&self, claims: &Claims) -> String;

    /// The requests to its stand-in for an upstream API, each with whether it held a token from here.
    fn upstream_requests(&self) -> Vec<(Evidence, bool)>;
}

/// What a token says.
#[derive(Clone, Debug)]
pub struct Claims {
    pub issuer: String,
    pub audience: Option<String>,
    pub scopes: Scopes,
    /// Seconds from now, which are negative for an expired token.
    pub expires_in: i64,
}

impl Claims {
    pub fn new(issuer: &str, audience: Option<&str>, scopes: Scopes) -> Self {
        Self { issuer: issuer.into(), audience: audience.map(String::from), scopes, expires_in: 3600 }
    }
}

/// Tokens that the user supplies for the server to refuse.
#[derive(Clone, Default)]
pub struct Samples {
    pub expired: Option<String>,
    /// A valid one for another resource.
    pub foreign: Option<String>,
}

#[derive(Default)]
pub struct Access {
    pub login: Login,
    pub samples: Samples,
    /// Whether the user lets us probe the authorization server.
    pub probes_issuer: bool,
    pub secrets: Secrets,
    agent: RefCell<Option<Agent>>,
    token: RefCell<Option<String>>,
    claims: RefCell<Option<Claims>>,
    renewing: Mutex<()>,
    failure: RefCell<Option<String>>,
    refusal: RefCell<Option<(StatusCode, Challenge)>>,
}

impl Access {
    pub fn new(login: Login, secrets: Secrets) -> Self {
        let token = if let Login::Token(token) = &login { Some(token.clone()) } else { None };
        token.iter().for_each(|token| secrets.add(token));
        Self { login, secrets, token: token.into(), ..Self::default() }
    }

    pub fn with_samples(self, samples: Samples) -> Self {
        samples.expired.iter().chain(&samples.foreign).for_each(|token| self.secrets.add(token));
        Self { samples, ..self }
    }

    pub fn probing_issuer(self, probes_issuer: bool) -> Self {
        Self { probes_issuer, ..self }
    }

    /// Says where the server is. Returns whether we now have to [`Self::log_in`].
    pub fn aim(&self, agent: Agent) -> bool {
        let server = agent.server.clone();
        let has_moved = self.agent.replace(Some(agent)).is_none_or(|before| before.server != server);
        has_moved && self.can_log_in()
    }

    /// Whether we get tokens by OAuth, which shows that the server is meant to use it.
    pub fn can_log_in(&self) -> bool {
        matches!(self.login, Login::OAuth(_) | Login::TestIssuer(..))
    }

    /// It leaves the server's origin only if the user has agreed to that.
    pub fn agent(&self) -> Option<Agent> {
        let agent = self.agent.borrow().clone()?;
        Some(if self.probes_issuer || matches!(self.login, Login::OAuth(_)) {
            agent.roaming()
        } else {
            agent
        })
    }

    pub fn token(&self) -> Option<String> {
        self.token.borrow().clone()
    }

    /// The test issuer, and the claims of the token that we hold from it.
    pub fn test_issuer(&self) -> Option<(&dyn TestIssuer, Claims)> {
        let Login::TestIssuer(issuer, _) = &self.login else { return None };
        Some((&**issuer, self.claims.borrow().clone()?))
    }

    pub fn client(&self) -> Option<&Client> {
        if let Login::OAuth(client) = &self.login { Some(client) } else { None }
    }

    /// Gets a token. A failure is kept for [`Admission::shut_out`], and is final.
    pub async fn log_in(&self, challenge: &Challenge, may_prompt: bool) -> bool {
        let Some(agent) = self.agent() else { return false };
        let token = match &self.login {
            Login::None | Login::Token(_) => return false,
            Login::OAuth(client) => {
                client.log_in(&agent, challenge, may_prompt).await.map(|grant| grant.tokens.access.clone())
            }
            Login::TestIssuer(issuer, scopes) => {
                let search = Search::for_resource(&agent, challenge).await;
                let listed = search.found().map(|metadata| metadata.scopes()).unwrap_or_default();
                let named = search.found().and_then(|metadata| metadata.text("resource"));
                let audience = named.map_or_else(|| canonical(&agent.server), String::from);
                let scopes = scopes.union(&challenge.scopes()).union(&listed);
                Ok(self.mint(&**issuer, Claims::new(issuer.issuer(), Some(&audience), scopes)))
            }
        };
        self.failure.replace(token.as_ref().err().map(Error::to_string));
        token.map(|token| self.token.replace(Some(token))).is_ok()
    }

    /// Refreshes now, in turn with any request that has been refused.
    pub async fn refresh_now(&self) -> Option<Result<Rc<Grant>, Error>> {
        let _turn = self.renewing.lock().await;
        let grant = self.client()?.refresh().await;
        Some(grant.inspect(|grant| drop(self.token.replace(Some(grant.tokens.access.clone())))))
    }

    async fn step_up(&self, challenge: &Challenge) -> Option<()> {
        let token = match self.test_issuer() {
            Some((_, claims)) if claims.scopes.includes(&challenge.scopes()) => return None,
            Some((issuer, claims)) => {
                self.mint(issuer, Claims { scopes: claims.scopes.union(&challenge.scopes()), ..claims })
            }
            None => self.client()?.step_up(challenge).await?.tokens.access.clone(),
        };
        self.token.replace(Some(token));
        Some(())
    }

    fn mint(&self, issuer: &dyn TestIssuer, claims: Claims) -> String {
        let token = issuer.mint(self.claims.borrow_mut().insert(claims));
        self.secrets.add(&token);
        token
    }

    /// Notes that an ordinary request was turned away for want of authorization.
    pub fn note_refusal(&self, refusal: &ResponseHead) {
        self.refusal.borrow_mut().get_or_insert_with(|| (refusal.status, Challenge::of(&refusal.headers)));
    }
}

impl Admission for Access {
    fn probes_issuer(&self) -> bool {
        self.probes_issuer
    }

    fn has_resource_metadata(&self) -> LocalBoxFuture<'_, bool> {
        Box::pin(async {
            let is_named =
                self.refusal.borrow().as_ref().is_some_and(|(_, said)| said.resource_metadata().is_some());
            let Some(agent) = self.agent().filter(|_| !is_named) else { return is_named };
            Search::for_resource(&agent, &Challenge::default()).await.found().is_some()
        })
    }

    fn is_refused(&self) -> bool {
        self.refusal.borrow().is_some()
    }

    fn has_credentials(&self) -> bool {
        !matches!(self.login, Login::None)
    }

    fn shut_out(&self) -> Option<String> {
        if let Some(failure) = &*self.failure.borrow() {
            return Some(format!("logging in failed: {failure}"));
        }
        let (status, challenge) = self.refusal.borrow().clone()?;
        let said = challenge.get("error_description").or(challenge.get("error"));
        let said = said.map(|said| format!(": {}", protocol::text::clip(said, 200))).unwrap_or_default();
        let refusal = format!("HTTP {}{said}", status.as_u16());
        Some(match &self.login {
            Login::None => format!("the server wants credentials ({refusal}); {HOW_TO_LOG_IN}"),
            Login::Token(_) => format!("the server refuses the token ({refusal}); it may have expired"),
            Login::OAuth(_) => format!("the server refuses the token that its issuer gave us ({refusal})"),
            Login::TestIssuer(issuer, _) => {
                format!(
                    "the server refuses the test issuer's token ({refusal}); have it trust {}",
                    issuer.issuer()
                )
            }
        })
    }
}

impl Credentials for Access {
    fn attach(&self, headers: &mut Headers) {
        if let Some(token) = self.token.borrow().as_ref().filter(|_| !headers.has(AUTHORIZATION)) {
            headers.append(AUTHORIZATION, format!("Bearer {token}"));
        }
    }

    fn refresh<'a>(&'a self, sent: &'a Headers, refusal: &'a ResponseHead) -> LocalBoxFuture<'a, bool> {
        Box::pin(async move {
            let challenge = Challenge::of(&refusal.headers);
            let is_unauthorized = refusal.status == StatusCode::UNAUTHORIZED;
            if !self.can_log_in() || !(is_unauthorized || challenge.is_for_scope()) {
                return false;
            }
            // Of the requests that one token's expiry turns away, only the first renews it.
            let _turn = self.renewing.lock().await;
            if bearer_token(sent) != self.token().as_deref() {
                return true;
            }
            match is_unauthorized {
                true => self.failure.borrow().is_none() && self.log_in(&challenge, false).await,
                false => self.step_up(&challenge).await.is_some(),
            }
        })
    }
}
