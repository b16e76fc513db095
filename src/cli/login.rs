//! The options for logging in to a protected server.

use std::io::Write;
use std::rc::Rc;

use clap::Args;
use engine::oauth::{Access, Browser, Client, Flow, Identity, Login, Samples, Scopes};
use engine::subject::http::{HttpTarget, Source};
use protocol::secrets::{Secrets, quote};
use reference::oauth::{Issuer, serve_issuer};

use crate::Failure;

/// Tells a server that we start where the test issuer is.
const ISSUER_VARIABLE: &str = "MCP_CALIPER_ISSUER";

#[derive(Args, Clone)]
pub struct LoginArgs {
    /// Send this bearer token
    #[arg(long, env = "MCP_CALIPER_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Log in as a user, by the authorization-code flow
    #[arg(long, requires = "url")]
    login: bool,
    /// A registered client, or the URL of its metadata document. Without --login, we use client credentials
    #[arg(long, value_name = "ID", requires = "url")]
    client_id: Option<String>,
    /// The secret of that client
    #[arg(long, value_name = "SECRET", env = "MCP_CALIPER_CLIENT_SECRET", hide_env_values = true)]
    client_secret: Option<String>,
    /// Log in only at this authorization server [default: the first that the server lists]
    #[arg(long, value_name = "URL", requires = "url")]
    issuer: Option<String>,
    /// The scopes to ask for, with spaces between them [default: those that the server names]
    #[arg(long, value_name = "SCOPES", requires = "url")]
    scope: Option<String>,
    /// The port in the redirect URI, http://127.0.0.1:PORT/callback [default: a free one]
    #[arg(long, value_name = "PORT", requires = "login")]
    redirect_port: Option<u16>,
    /// Run an authorization server on loopback for the server to trust. CMD finds it in MCP_CALIPER_ISSUER
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "0", requires = "url")]
    #[arg(conflicts_with_all = ["login", "client_id"])]
    test_issuer: Option<u16>,
    /// Check the server's authorization server too. This registers clients there
    #[arg(long, requires = "url")]
    probe_issuer: bool,
    /// A token that has expired, for the server to refuse
    #[arg(long, value_name = "TOKEN", env = "MCP_CALIPER_EXPIRED_TOKEN", hide_env_values = true)]
    expired_token: Option<String>,
    /// A valid token for another resource, for the server to refuse
    #[arg(long, value_name = "TOKEN", env = "MCP_CALIPER_FOREIGN_TOKEN", hide_env_values = true)]
    foreign_token: Option<String>,
}

impl LoginArgs {
    pub fn apply(&self, target: &mut HttpTarget, secrets: &Secrets) -> Result<(), Failure> {
        self.add_secrets_to(secrets);
        let scopes = self.scope.as_deref().map(Scopes::parse);
        let login = if let Some(port) = self.test_issuer {
            Login::TestIssuer(start_issuer(port, target, secrets)?, scopes.unwrap_or_default())
        } else if let Some(flow) = self.flow()? {
            let (id, issuer) = (self.client_id.clone(), self.issuer.clone());
            let secret = self.client_secret.clone().filter(|_| id.is_some());
            Login::OAuth(Box::new(Client::new(flow, Identity { id, secret, issuer, document: None }, scopes)))
        } else {
            token(&self.token, "--token")?.or(target.access.token()).map_or(Login::None, Login::Token)
        };
        let samples = Samples {
            expired: token(&self.expired_token, "--expired-token")?,
            foreign: token(&self.foreign_token, "--foreign-token")?,
        };
        let access =
            Access::new(login, secrets.clone()).with_samples(samples).probing_issuer(self.probe_issuer);
        target.access = Rc::new(access);
        Ok(())
    }

    fn flow(&self) -> Result<Option<Flow>, Failure> {
        Ok(match (self.login, &self.client_id, &self.client_secret) {
            (true, ..) => {
                let prompt =
                    |url: &_| drop(writeln!(anstream::stderr(), "To log in, open this page:\n\n{url}\n"));
                let browser = Browser::attended(self.redirect_port.unwrap_or(0), prompt);
                Some(Flow::AuthorizationCode(browser.map_err(|cause| format!("--redirect-port: {cause}"))?))
            }
            (false, Some(_), Some(_)) => Some(Flow::ClientCredentials),
            (false, Some(_), None) => return Err("--client-id needs --login or --client-secret".into()),
            (false, None, _) => None,
        })
    }

    pub fn add_secrets_to(&self, secrets: &Secrets) {
        self.secrets().for_each(|(_, secret)| secrets.add(secret));
    }

    /// Those that are given, each with its flag.
    fn secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = [
            ("token", &self.token),
            ("client-secret", &self.client_secret),
            ("expired-token", &self.expired_token),
            ("foreign-token", &self.foreign_token),
        ];
        all.into_iter().filter_map(|(flag, value)| Some((flag, value.as_deref()?)))
    }

    /// These options as a rerun line has them. Secrets are left to their variables.
    pub fn repeated(&self) -> Vec<String> {
        let named = [("--client-id", &self.client_id), ("--issuer", &self.issuer), ("--scope", &self.scope)];
        let named =
            named.into_iter().filter_map(|(flag, value)| Some(format!("{flag} {}", quote(value.as_ref()?))));
        let variable = |flag: &str| format!("MCP_CALIPER_{}", flag.to_uppercase().replace('-', "_"));
        let mut words: Vec<_> = named
            .chain(self.secrets().map(|(flag, _)| format!("--{flag} \"${}\"", variable(flag))))
            .collect();
        words.extend(self.login.then(|| "--login".into()));
        words.extend(self.redirect_port.map(|port| format!("--redirect-port {port}")));
        words.extend(self.test_issuer.map(|port| format!("--test-issuer {port}")));
        words.extend(self.probe_issuer.then(|| "--probe-issuer".into()));
        words
    }
}

fn start_issuer(port: u16, target: &mut HttpTarget, secrets: &Secrets) -> Result<Rc<Issuer>, Failure> {
    let issuer = serve_issuer(port, secrets.clone()).map_err(|cause| format!("--test-issuer: {cause}"))?;
    match &mut target.source {
        Source::Command(command) => command.env.push((ISSUER_VARIABLE.into(), issuer.id.as_str().into())),
        _ if port == 0 => return Err("--test-issuer needs a port, unless we start the server".into()),
        _ => {}
    }
    Ok(issuer)
}

/// A token as it may be pasted. An empty one, such as a secret that CI does not have, counts as none.
fn token(given: &Option<String>, flag: &str) -> Result<Option<String>, Failure> {
    let token = given.as_deref().unwrap_or_default().trim();
    let token = token.strip_prefix("Bearer ").unwrap_or(token);
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(format!("{flag}: a token has no spaces, line breaks or characters beyond ASCII").into());
    }
    Ok((!token.is_empty()).then(|| token.into()))
}
