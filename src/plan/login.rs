//! How we log in to a protected server.

use engine::oauth::{self, Access, Browser, Client, Flow, Identity, Samples, Scopes, bearer_token};
use engine::runner::{Context, Event};
use engine::transport::http::Source;
use protocol::http::Headers;
use reference::oauth::serve_issuer;

/// Tells a server that we start where the test issuer is.
const ISSUER_VARIABLE: &str = "MCP_CALIPER_ISSUER";

#[derive(Clone, Default)]
pub struct Login {
    pub token: Option<String>,
    /// Whether a user logs in, by the authorization-code flow.
    pub as_user: bool,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub issuer: Option<String>,
    pub scope: Option<String>,
    pub redirect_port: Option<u16>,
    /// Its port, or 0 for a free one.
    pub test_issuer: Option<u16>,
    pub probe_issuer: bool,
    pub expired_token: Option<String>,
    pub foreign_token: Option<String>,
}

impl Login {
    /// Starts the test issuer, if there is to be one, and tells `source` of it.
    pub(super) fn access(
        &self,
        source: &mut Source,
        headers: &Headers,
        context: &Context,
    ) -> Result<Access, String> {
        let (secrets, scopes) = (&context.options.secrets, self.scope.as_deref().map(Scopes::parse));
        self.secrets().for_each(|(_, secret)| secrets.add(secret));
        let login = if let Some(port) = self.test_issuer {
            let issuer =
                serve_issuer(port, secrets.clone()).map_err(|cause| format!("--test-issuer: {cause}"))?;
            match source {
                Source::Command(command) => {
                    command.env.push((ISSUER_VARIABLE.into(), issuer.id.as_str().into()))
                }
                _ if port == 0 => return Err("--test-issuer needs a port, unless we start the server".into()),
                _ => {}
            }
            oauth::Login::TestIssuer(issuer, scopes.unwrap_or_default())
        } else if let Some(flow) = self.flow(context)? {
            let (id, issuer) = (self.client_id.clone(), self.issuer.clone());
            let secret = self.client_secret.clone().filter(|_| id.is_some());
            oauth::Login::OAuth(Box::new(Client::new(
                flow,
                Identity { id, secret, issuer, document: None },
                scopes,
            )))
        } else {
            let token = token(&self.token, "--token")?.or(bearer_token(headers).map(String::from));
            token.map_or(oauth::Login::None, oauth::Login::Token)
        };
        let expired = token(&self.expired_token, "--expired-token")?;
        let samples = Samples { expired, foreign: token(&self.foreign_token, "--foreign-token")? };
        bearer_token(headers).inspect(|token| secrets.add(token));
        Ok(Access::new(login, secrets.clone()).with_samples(samples).probing_issuer(self.probe_issuer))
    }

    fn flow(&self, context: &Context) -> Result<Option<Flow>, String> {
        Ok(match (self.as_user, &self.client_id, &self.client_secret) {
            (true, ..) => {
                let events = context.events.clone();
                let prompt =
                    move |url: &_| events(Event::Notice(&format!("To log in, open this page:\n\n{url}\n")));
                let browser = Browser::attended(self.redirect_port.unwrap_or(0), prompt);
                Some(Flow::AuthorizationCode(browser.map_err(|cause| format!("--redirect-port: {cause}"))?))
            }
            (false, Some(_), Some(_)) => Some(Flow::ClientCredentials),
            (false, Some(_), None) => return Err("--client-id needs --login or --client-secret".into()),
            (false, None, _) => None,
        })
    }

    /// Those that are given, each with its flag.
    pub(super) fn secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = [
            ("token", &self.token),
            ("client-secret", &self.client_secret),
            ("expired-token", &self.expired_token),
            ("foreign-token", &self.foreign_token),
        ];
        all.into_iter().filter_map(|(flag, value)| Some((flag, value.as_deref()?)))
    }
}

/// A token as it may be pasted. An empty one, such as a secret that CI does not have, counts as none.
fn token(given: &Option<String>, flag: &str) -> Result<Option<String>, String> {
    let token = given.as_deref().unwrap_or_default().trim();
    let token = token.strip_prefix("Bearer ").unwrap_or(token);
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(format!("{flag}: a token has no spaces, line breaks or characters beyond ASCII"));
    }
    Ok((!token.is_empty()).then(|| token.into()))
}
