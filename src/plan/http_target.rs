//! From the options for a server behind a URL to a target that the engine can reach and log in to.

use std::fmt::Display;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use engine::oauth::jwt::Key;
use engine::oauth::{self, Access, Browser, Client, Flow, Identity, Samples, Scopes, bearer_token};
use engine::runner::{Context, Event};
use engine::transport::http::{HttpTarget, Source, url_with_port};
use percent_encoding::percent_decode_str;
use protocol::http::Headers;
use reference::oauth::serve_issuer;

use super::{Error, Http, Login, Plan};

/// Tells a server that we start where the test issuer is.
const ISSUER_VARIABLE: &str = "MCP_CALIPER_ISSUER";

impl Plan {
    pub(super) fn http_target(&self, url: &str, context: &mut Context) -> Result<HttpTarget, Error> {
        let command = self.has_program().then(|| self.introduce(context)).transpose()?;
        self.http.target(url, command.map_or(Source::Running, Source::Command), context)
    }
}

impl Http {
    /// Also tells `context` what to call the subject, what to redact, and how many jobs it can take.
    pub(super) fn target(
        &self,
        url: &str,
        source: Source,
        context: &mut Context,
    ) -> Result<HttpTarget, Error> {
        let (mut headers, parsed, options) =
            (self.read_headers()?, url_with_port(url, 1)?, &mut context.options);
        if !matches!(source, Source::Command(_)) {
            options.label = parsed.host_str().unwrap_or_default().into();
        }
        if let Some(password) = parsed.password() {
            let credentials: Vec<u8> =
                percent_decode_str(&format!("{}:{password}", parsed.username())).collect();
            options.secrets.add(password);
            let basic = format!("Basic {}", BASE64_STANDARD.encode(credentials));
            headers.fill_from(&Headers::default().with("Authorization", basic));
        }
        options.secrets.add_within(url);
        headers.iter().for_each(|(_, value)| options.secrets.add(&String::from_utf8_lossy(value)));
        let mut target = HttpTarget::new(url, source, options.timeout);
        (target.ca_file, target.full_load, target.start_up) =
            (self.ca_file.clone(), self.full_load, options.start_up);
        options.jobs = options.jobs.or(target.load().jobs);
        target.access = self.login.access(&mut target.source, &headers, context)?.into();
        target.credentials.push(std::rc::Rc::new(headers));
        Ok(target)
    }
}

impl Login {
    /// Starts the test issuer, if there is to be one, and tells `source` of it.
    fn access(&self, source: &mut Source, headers: &Headers, context: &Context) -> Result<Access, String> {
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
                Identity { id, secret, key: self.key()?, issuer, document: None },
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

    fn key(&self) -> Result<Option<Rc<Key>>, String> {
        let Some(path) = &self.client_key else { return Ok(None) };
        let unusable = |cause: &dyn Display| format!("--client-key {}: {cause}", path.display());
        let pem = std::fs::read_to_string(path).map_err(|cause| unusable(&cause))?;
        let mut key = Key::from_pem(&pem).map_err(|cause| unusable(&cause))?;
        key.id.clone_from(&self.client_key_id);
        Ok(Some(Rc::new(key)))
    }

    fn flow(&self, context: &Context) -> Result<Option<Flow>, String> {
        let can_prove = self.client_secret.is_some() || self.client_key.is_some();
        Ok(match (self.as_user, &self.client_id, can_prove) {
            (true, ..) => {
                let events = context.events.clone();
                let prompt =
                    move |url: &_| events(Event::Notice(&format!("To log in, open this page:\n\n{url}\n")));
                let browser = Browser::attended(self.redirect_port.unwrap_or(0), prompt);
                Some(Flow::AuthorizationCode(browser.map_err(|cause| format!("--redirect-port: {cause}"))?))
            }
            (false, Some(_), true) => Some(Flow::ClientCredentials),
            (false, Some(_), false) => {
                return Err("--client-id needs --login, --client-secret or --client-key".into());
            }
            (false, None, _) => None,
        })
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
