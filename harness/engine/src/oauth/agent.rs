//! The HTTP side of OAuth: single requests to the few places that we may contact.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use protocol::Role;
use protocol::http::{Headers, JSON, Method, RequestHead, ResponseHead, header};
use protocol::report::Evidence;
use protocol::secrets::Secrets;
use protocol::text::clip;
use protocol::wire::Stamp;
use serde_json::Value;
use tokio::time::{Instant, timeout};
use url::{Position, Url};

use super::{Error, LOCATION, masked};
use crate::http::is_loopback;
use crate::http::{self, Connector, Credentials};

const MAX_BODY: usize = 1 << 20;
const MAX_REDIRECTS: usize = 5;

/// Finds the route to a URL's origin.
pub type Web = Rc<dyn Fn(&Url) -> Result<Rc<dyn Connector>, http::Error>>;

#[derive(Clone)]
pub struct Agent {
    /// The URL of the MCP server.
    pub server: Url,
    pub secrets: Secrets,
    /// What the server gets with an anonymous request, and no one else gets at all.
    pub credentials: Vec<Rc<dyn Credentials>>,
    web: Web,
    timeout: Duration,
    roams: bool,
    started: Instant,
}

impl Agent {
    /// One that stays at the server's origin.
    pub fn new(server: Url, web: Web, timeout: Duration, secrets: Secrets) -> Self {
        Self { server, secrets, credentials: Vec::new(), web, timeout, roams: false, started: Instant::now() }
    }

    /// One that also goes where the server points.
    pub fn roaming(self) -> Self {
        Self { roams: true, ..self }
    }

    /// Whether `url` is at the server's origin, under any of the names of loopback.
    pub fn is_home(&self, url: &Url) -> bool {
        let same_port = url.port_or_known_default() == self.server.port_or_known_default();
        url.origin() == self.server.origin() || (same_port && is_loopback(url) && is_loopback(&self.server))
    }

    pub fn may_contact(&self, url: &Url) -> Result<(), Error> {
        let is_safe = match url.scheme() {
            "http" | "https" if is_loopback(url) => is_loopback(&self.server),
            scheme => scheme == "https",
        };
        match (self.is_home(url), self.roams, is_safe) {
            (true, ..) | (_, true, true) => Ok(()),
            (_, false, _) => Err(Error::Elsewhere { url: masked(url.as_str()) }),
            (_, true, false) => Err(Error::Insecure { url: masked(url.as_str()) }),
        }
    }

    /// Fetches a public document, and follows redirects.
    pub async fn document(&self, mut url: Url) -> Result<Fetched, Error> {
        let version = protocol::Era::Handshake.newest().as_str();
        let headers = Headers::default().with(header::ACCEPT, JSON).with(header::VERSION, version);
        for _ in 0..MAX_REDIRECTS {
            let fetched = self.send(Method::GET, url, headers.clone(), "").await?;
            match fetched.redirect() {
                Some(next) => url = next,
                None => return Ok(fetched),
            }
        }
        Err(Error::Refused(format!("{} keeps redirecting", masked(url.as_str()))))
    }

    pub async fn send(
        &self,
        method: Method,
        url: Url,
        mut headers: Headers,
        body: impl Into<Bytes>,
    ) -> Result<Fetched, Error> {
        self.may_contact(&url)?;
        if url.origin() == self.server.origin() {
            self.credentials.iter().for_each(|credentials| credentials.attach_anonymously(&mut headers));
        }
        let target = url[Position::BeforePath..Position::AfterQuery].into();
        let request = http::Request::new(RequestHead { method: method.clone(), target, headers }, body);
        let (shown, asked) = (masked(url.as_str()), self.started.elapsed());
        let exchange = async {
            let mut response = http::Client::new(&url, (self.web)(&url)?).send(&request).await?;
            let body = if response.head.is_stream() { Bytes::new() } else { response.body(MAX_BODY).await? };
            Ok((response.head.clone(), body))
        };
        let (head, body) = match timeout(self.timeout, exchange).await {
            Ok(outcome) => outcome.map_err(|cause| Error::Http { url: shown, cause })?,
            Err(_) => return Err(Error::Silent { url: shown }),
        };
        let json = serde_json::from_slice(&body).unwrap_or_default();
        Ok(Fetched { method, url, head, json, times: [asked, self.started.elapsed()] })
    }
}

/// A request, and its whole response.
#[derive(Clone, Debug)]
pub struct Fetched {
    pub method: Method,
    pub url: Url,
    pub head: ResponseHead,
    /// `Null` if the body is not JSON.
    pub json: Value,
    times: [Duration; 2],
}

impl Fetched {
    pub fn redirect(&self) -> Option<Url> {
        self.url.join(self.head.headers.text(LOCATION).filter(|_| self.head.status.is_redirection())?).ok()
    }

    pub fn refuses_the_redirect_uri(&self) -> bool {
        self.json["error"] == "invalid_redirect_uri"
    }

    /// The status, with the OAuth error if there is one.
    pub fn summary(&self) -> String {
        let said = ["error", "error_description"].into_iter().filter_map(|name| self.json[name].as_str());
        match said.collect::<Vec<_>>().join(": ") {
            said if said.is_empty() => self.head.summary(),
            said => format!("HTTP {} ({})", self.head.status.as_u16(), clip(&said, 200)),
        }
    }

    /// It leaves out the bodies, which may hold tokens.
    pub fn evidence(&self) -> Vec<Evidence> {
        let request = format!("{} {}", self.method, masked(self.url.as_str()));
        let response = match self.redirect() {
            Some(to) => format!("HTTP {} | {LOCATION}: {}", self.head.status.as_u16(), masked(to.as_str())),
            None => self.summary(),
        };
        let lines = [(Role::Client, request), (Role::Server, response)].into_iter().zip(self.times);
        lines.map(|((from, text), at)| Evidence::sent(&Stamp::new(from, at), clip(&text, 400))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agent(server: &str) -> Agent {
        let web: Web = Rc::new(|_| Err(http::Error::NoResponse));
        Agent::new(server.parse().unwrap(), web, Duration::ZERO, Secrets::default())
    }

    #[test]
    fn a_server_cannot_send_us_just_anywhere() {
        let may = |agent: &Agent, url: &str| agent.may_contact(&url.parse().unwrap()).is_ok();
        let remote = agent("https://mcp.invalid/mcp");
        assert!(may(&remote, "https://mcp.invalid/token") && !may(&remote, "https://as.invalid/"));
        let remote = remote.roaming();
        assert!(may(&remote, "https://as.invalid/"));
        for url in ["http://as.invalid/", "http://mcp.invalid/", "https://localhost/", "file:///a"] {
            assert!(!may(&remote, url), "{url}");
        }
        let local = agent("http://127.0.0.1:1/mcp");
        assert!(may(&local, "http://localhost:1/") && !may(&local, "http://localhost:2/"));
        assert!(may(&local.roaming(), "http://localhost:2/"));
    }
}
