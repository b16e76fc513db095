//! An OAuth client: it turns a server's refusal into a token.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::enterprise::{JWT_BEARER, SignOn};
use super::jwt::Key;
use super::{Agent, Browser, Challenge, Error, Params, Provider, Registration, Scopes, Tokens};

const MAX_STEP_UPS: usize = 3;

pub enum Flow {
    AuthorizationCode(Browser),
    ClientCredentials,
    Enterprise(SignOn),
}

/// What a client knows of itself beforehand. With none of it, it registers dynamically.
#[derive(Clone, Default)]
pub struct Identity {
    pub id: Option<String>,
    pub secret: Option<String>,
    /// Used in place of the secret.
    pub key: Option<Rc<Key>>,
    /// The URL of a client ID metadata document.
    pub document: Option<String>,
    /// The one authorization server to deal with. The default is the first that the server lists.
    pub issuer: Option<String>,
}

/// What one authorization gave.
#[derive(Clone)]
pub struct Grant {
    pub provider: Provider,
    pub registration: Registration,
    pub scopes: Scopes,
    /// The authorization response, in the code flow.
    pub response: Option<Params>,
    pub tokens: Tokens,
}

pub struct Client {
    pub flow: Flow,
    identity: Identity,
    /// Asked for in place of what the server suggests, and never widened.
    fixed_scopes: Option<Scopes>,
    grant: RefCell<Option<Rc<Grant>>>,
    step_ups: Cell<usize>,
}

impl Client {
    pub fn new(flow: Flow, identity: Identity, fixed_scopes: Option<Scopes>) -> Self {
        Self { flow, identity, fixed_scopes, grant: RefCell::default(), step_ups: Cell::default() }
    }

    pub fn grant(&self) -> Option<Rc<Grant>> {
        self.grant.borrow().clone()
    }

    /// Answers a 401: with a refresh where that works, and otherwise with a whole authorization.
    pub async fn log_in(
        &self,
        agent: &Agent,
        challenge: &Challenge,
        may_prompt: bool,
    ) -> Result<Rc<Grant>, Error> {
        let provider = Provider::discover(agent, challenge, self.identity.issuer.as_deref()).await?;
        // Nothing that one authorization server issued is shown to another.
        let earlier = self.grant();
        if earlier.as_ref().is_some_and(|grant| grant.provider.issuer != provider.issuer)
            && self.identity.id.is_some()
        {
            return Err(Error::Refused(format!("our client id is not for {}", provider.issuer)));
        }
        let earlier = earlier.filter(|grant| grant.provider.issuer == provider.issuer);
        if earlier.as_ref().is_some_and(|grant| grant.provider.resource == provider.resource)
            && let Ok(grant) = self.refresh().await
        {
            return Ok(grant);
        }
        let scopes = self.fixed_scopes.clone().unwrap_or_else(|| provider.scopes_for(challenge));
        let (registration, scopes) = match earlier {
            Some(earlier) => (earlier.registration.clone(), earlier.scopes.union(&scopes)),
            None => (self.register(&provider, &scopes).await?, scopes),
        };
        self.authorize(provider, registration, scopes, may_prompt).await
    }

    /// Answers a 403 for scope, unless that has been tried.
    pub async fn step_up(&self, challenge: &Challenge) -> Option<Rc<Grant>> {
        let grant = self.grant().filter(|grant| !grant.scopes.includes(&challenge.scopes()))?;
        if self.fixed_scopes.is_some() || self.step_ups.replace(self.step_ups.get() + 1) >= MAX_STEP_UPS {
            return None;
        }
        let scopes = grant.scopes.union(&challenge.scopes());
        self.authorize(grant.provider.clone(), grant.registration.clone(), scopes, false).await.ok()
    }

    pub async fn refresh(&self) -> Result<Rc<Grant>, Error> {
        let none = || Error::Refused("no refresh token was issued".into());
        let grant = self.grant().ok_or_else(none)?;
        let token = grant.tokens.refresh.clone().ok_or_else(none)?;
        let form = Params::default().with("refresh_token", &token);
        let mut tokens = grant.provider.tokens(&grant.registration, "refresh_token", form).await?;
        tokens.refresh.get_or_insert(token);
        Ok(self.keep(Grant { tokens, ..Grant::clone(&grant) }))
    }

    async fn register(&self, provider: &Provider, scopes: &Scopes) -> Result<Registration, Error> {
        let metadata = provider.metadata();
        let document = self
            .identity
            .document
            .as_ref()
            .filter(|_| metadata.says("client_id_metadata_document_supported"));
        match (self.identity.id.as_ref().or(document), &self.flow) {
            (Some(id), _) => Ok(match &self.identity.key {
                Some(key) => Registration::with_key(id, key.clone()),
                None => provider.preregistered(id, self.identity.secret.as_deref()),
            }),
            (None, Flow::AuthorizationCode(browser)) if metadata.url("registration_endpoint").is_some() => {
                provider.register(&browser.redirect_uri, scopes).await
            }
            _ => Err(Error::Refused(format!(
                "{} needs a client that is registered beforehand; pass --client-id",
                provider.issuer
            ))),
        }
    }

    async fn authorize(
        &self,
        provider: Provider,
        registration: Registration,
        scopes: Scopes,
        may_prompt: bool,
    ) -> Result<Rc<Grant>, Error> {
        let (tokens, response) = match &self.flow {
            Flow::ClientCredentials => {
                let form = Params::default().with_any("scope", scopes.param());
                (provider.tokens(&registration, "client_credentials", form).await?, None)
            }
            Flow::Enterprise(sign_on) => {
                let form = Params::default().with("assertion", sign_on.grant_for(&provider, &scopes).await?);
                (provider.tokens(&registration, JWT_BEARER, form).await?, None)
            }
            Flow::AuthorizationCode(browser) => {
                let redirect_uri = registration.redirect_uri.as_ref().unwrap_or(&browser.redirect_uri);
                let request = provider.authorization(&registration.id, redirect_uri, &scopes)?;
                let response = browser.record(&provider.agent, &request, may_prompt).await?;
                (provider.redeem(&registration, &request, &response).await?, Some(response))
            }
        };
        Ok(self.keep(Grant { provider, registration, scopes, response, tokens }))
    }

    fn keep(&self, grant: Grant) -> Rc<Grant> {
        self.grant.borrow_mut().insert(Rc::new(grant)).clone()
    }
}
