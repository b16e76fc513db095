//! An authorization server that approves every request at once: its metadata, routes and tokens.

use std::cell::OnceCell;

use engine::oauth::discovery::issuer_metadata_urls;
use engine::oauth::enterprise::{JWT_BEARER, PROFILE, PROFILES, TOKEN_EXCHANGE};
use engine::oauth::jwt::{TestKey, now};
use engine::oauth::{Claims, Params, TestIssuer, masked, unguessable};
use protocol::Role;
use protocol::http::{Method, RequestHead};
use protocol::report::Evidence;
use protocol::secrets::Secrets;
use protocol::wire::Stamp;
use tokio::time::Instant;
use url::Url;

use super::{is_at, query};
use crate::http::{Layer, Next, Request, Response};
use crate::prelude::*;

/// Whom every token is about.
pub(super) const SUBJECT: &str = "caliper-user";
const UPSTREAM: &str = "/upstream";
const KEPT_UPSTREAM_REQUESTS: usize = 256;

/// The choices that the specification leaves to an authorization server.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The one path that has its metadata. `None` stands for every well-known one.
    pub metadata_at: Option<String>,
    /// What comes between the issuer's path and `/authorize`, `/token` and the rest.
    pub folder: &'static str,
    pub registers: bool,
    /// Whether it takes the URL of a metadata document as a client id.
    pub takes_documents: bool,
    /// How the clients that register have to authenticate. `None` leaves it to them.
    pub auth_method: Option<&'static str>,
    pub refreshes: bool,
    /// Whether it goes on after a client's mistake, so that one slip does not block every other check.
    pub is_lenient: bool,
    /// Makes it an identity provider too, whose grants name the client by this id.
    pub client_at_audience: Option<&'static str>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            metadata_at: None,
            folder: "",
            registers: true,
            takes_documents: true,
            auth_method: None,
            refreshes: true,
            is_lenient: false,
            client_at_audience: None,
        }
    }
}

pub struct Issuer {
    pub id: String,
    pub policy: Policy,
    /// The one whose grants it takes.
    pub identity_provider: OnceCell<Rc<Issuer>>,
    pub(super) records: RefCell<Records>,
    pub(super) secrets: Secrets,
    url: Url,
    pub(super) key: TestKey,
    /// Each access token with its claims, which `active` is among.
    tokens: RefCell<FxHashMap<String, Value>>,
    upstream: RefCell<Vec<(Evidence, bool)>>,
    started: Instant,
}

impl Issuer {
    /// `id` is an `http` URL on loopback. All that is issued is added to `secrets`.
    pub fn new(id: &str, policy: Policy, secrets: Secrets) -> Rc<Self> {
        Rc::new(Self {
            id: id.into(),
            policy,
            identity_provider: OnceCell::new(),
            records: RefCell::default(),
            secrets,
            url: id.parse().expect("our own issuer is a URL"),
            key: TestKey::generate(),
            tokens: RefCell::default(),
            upstream: RefCell::default(),
            started: Instant::now(),
        })
    }

    /// The URL of an endpoint such as `token`.
    pub fn endpoint(&self, name: &str) -> String {
        format!("{}{}/{name}", self.id, self.policy.folder)
    }

    /// The name of the endpoint that a request is for.
    pub fn endpoint_of<'a>(&self, head: &'a RequestHead) -> Option<&'a str> {
        let within = head.path().strip_prefix(self.url.path().trim_end_matches('/'))?;
        within.strip_prefix(self.policy.folder)?.strip_prefix('/').filter(|_| is_at(head, &self.url))
    }

    pub fn has_metadata_at(&self, head: &RequestHead) -> bool {
        let is_well_known = || issuer_metadata_urls(&self.url).iter().any(|url| url.path() == head.path());
        is_at(head, &self.url)
            && self.policy.metadata_at.as_ref().map_or_else(is_well_known, |path| path == head.path())
    }

    /// What a token from here says, even if it is of no use any more.
    pub fn claims(&self, token: &str) -> Option<Value> {
        self.tokens.borrow().get(token).cloned()
    }

    /// As RFC 7662 has it.
    pub fn introspect(&self, token: &str) -> Value {
        let is_active = |claims: &Value| {
            claims["active"] == true && claims["iss"] == self.id && claims["exp"].as_i64() > Some(now())
        };
        self.claims(token).filter(is_active).unwrap_or(json!({"active": false}))
    }

    pub fn revoke_access_tokens(&self) {
        self.tokens.borrow_mut().values_mut().for_each(|claims| claims["active"] = false.into());
    }

    /// Whether `text` holds an access token from here.
    pub fn has_token_in(&self, text: &str) -> bool {
        self.tokens.borrow().keys().any(|token| text.contains(token))
    }

    fn metadata(&self) -> Value {
        let methods = match self.policy.auth_method {
            Some(method) => vec![method],
            None => vec!["none", "client_secret_basic", "client_secret_post"],
        };
        let extensions = [
            self.policy.client_at_audience.map(|_| TOKEN_EXCHANGE),
            self.identity_provider.get().map(|_| JWT_BEARER),
        ];
        let grants = ["authorization_code", "refresh_token", "client_credentials"]
            .into_iter()
            .chain(extensions.into_iter().flatten());
        let mut metadata = json!({
            "issuer": self.id,
            "authorization_endpoint": self.endpoint("authorize"),
            "token_endpoint": self.endpoint("token"),
            "introspection_endpoint": self.endpoint("introspect"),
            "jwks_uri": self.endpoint("jwks"),
            "response_types_supported": ["code"],
            "grant_types_supported": grants.collect::<Vec<_>>(),
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": methods,
            "authorization_response_iss_parameter_supported": true,
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256", "ES256"],
        });
        if self.policy.auth_method == Some("private_key_jwt") {
            metadata["token_endpoint_auth_signing_alg_values_supported"] = json!(["ES256"]);
        }
        if self.identity_provider.get().is_some() {
            metadata[PROFILES] = json!([PROFILE]);
        }
        if self.policy.registers {
            metadata["registration_endpoint"] = self.endpoint("register").into();
        }
        if self.policy.takes_documents {
            metadata["client_id_metadata_document_supported"] = true.into();
        }
        metadata
    }

    fn answer(&self, request: &Request) -> Option<Response> {
        let (head, json) = (&request.head, |body| Response::json(StatusCode::OK, &body));
        if self.has_metadata_at(head) {
            return Some(json(self.metadata()));
        }
        Some(match (&head.method, self.endpoint_of(head)?) {
            (&Method::GET, "jwks") => json(self.key.jwks()),
            (&Method::GET, "authorize") => self.authorize(&query(head)),
            (&Method::POST, "token") => self.token(request).with("Cache-Control", "no-store"),
            (&Method::POST, "register") if self.policy.registers => self.register(&request.message),
            (&Method::POST, "introspect") => {
                json(self.introspect(Params::parse(&request.body).get("token").unwrap_or_default()))
            }
            _ if head.path().starts_with(UPSTREAM) => {
                self.note_upstream(request);
                json(json!({}))
            }
            _ => return None,
        })
    }

    fn note_upstream(&self, request: &Request) {
        let (head, mut seen) = (&request.head, self.upstream.borrow_mut());
        let whole = [&head.to_bytes()[..], &request.body].concat();
        let line = format!("{} {}{}", head.method, masked(&head.target), head.headers);
        let quote = Evidence::sent(&Stamp::new(Role::Server, self.started.elapsed()), line);
        if seen.len() < KEPT_UPSTREAM_REQUESTS {
            seen.push((quote, self.has_token_in(&String::from_utf8_lossy(&whole))));
        }
    }

    pub(super) fn sign(&self, kind: &str, claims: &Value) -> String {
        let token = self.key.key.sign(kind, claims);
        self.secrets.add(&token);
        token
    }

    pub(super) fn issue(&self, claims: &Claims, client_id: &str) -> String {
        let expiry = now() + claims.expires_in;
        let mut said = json!({
            "iss": claims.issuer,
            "sub": SUBJECT,
            "client_id": client_id,
            "scope": claims.scopes.to_string(),
            "iat": now().min(expiry - 3600),
            "exp": expiry,
            "jti": unguessable(),
        });
        if let Some(audience) = &claims.audience {
            said["aud"] = audience.as_str().into();
        }
        let token = self.sign("at+jwt", &said);
        said["active"] = true.into();
        self.tokens.borrow_mut().insert(token.clone(), said);
        token
    }
}

impl TestIssuer for Issuer {
    fn issuer(&self) -> &str {
        &self.id
    }

    fn mint(&self, claims: &Claims) -> String {
        self.issue(claims, "mcp-caliper")
    }

    fn upstream_requests(&self) -> Vec<(Evidence, bool)> {
        self.upstream.borrow().clone()
    }
}

impl Layer for Issuer {
    fn call(self: Rc<Self>, request: Request, next: Next) -> LocalBoxFuture<'static, Response> {
        match self.answer(&request) {
            Some(response) => Box::pin(std::future::ready(response)),
            None => next.run(request),
        }
    }
}

#[derive(Default)]
pub(super) struct Records {
    /// The metadata of each client, by its id.
    pub clients: FxHashMap<String, Value>,
    /// The authorization request behind each code and refresh token, and whether that has been spent.
    pub grants: FxHashMap<String, (Params, bool)>,
}
