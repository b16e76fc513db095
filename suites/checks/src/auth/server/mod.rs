//! A protected server. Its checks begin with the first request that it refuses to a stranger.

pub(crate) mod discovery;
pub(crate) mod issuer;
pub(crate) mod issuer_extensions;
pub(crate) mod issuer_flows;
pub(crate) mod scopes;
pub(crate) mod tokens;

use engine::connection::Overrides;
use engine::oauth::discovery::{OAUTH_METADATA, Search, at_origin};
use engine::oauth::{AUTHORIZATION, Access, Agent, Challenge, Claims, FORM, Fetched, TestIssuer};
use engine::transport::Admission;
use protocol::gate::NO_SUCH_TOOL;
use protocol::http::Headers;

use crate::prelude::*;

const MADE_UP: &str = "caliper-not-a-token";

/// The requests that a server may protect, from the first that a client sends.
#[derive(Clone, Copy, PartialEq)]
enum Protected {
    Opening,
    List,
    Call,
}

impl Protected {
    /// A client may use only what the server declares.
    fn is_offered(self, s: &Peer) -> bool {
        match self {
            Self::Opening => true,
            Self::List => ["tools", "resources", "prompts"].into_iter().any(|feature| s.declares(feature)),
            Self::Call => s.declares("tools"),
        }
    }

    fn request(self, s: &Peer) -> Request<'_> {
        match self {
            Self::Opening if s.revision().is_stateless() => s.request(Method::Discover),
            Self::Opening => s.initialize(s.revision().as_str()),
            Self::List if s.declares("tools") => s.request(Method::ListTools),
            Self::List if s.declares("resources") => s.request(Method::ListResources),
            Self::List => s.request(Method::ListPrompts),
            Self::Call => s.request(Method::CallTool).param("name", format!("{NO_SUCH_TOOL}auth")),
        }
    }

    async fn knock(self, s: &Server, how: Overrides) -> Verdict<Reply> {
        let fresh = if self == Self::Opening { Some(s.unopened(s.revision()).await?) } else { None };
        self.request(fresh.as_ref().unwrap_or(s)).over_http(|http| *http = how).send().await
    }
}

fn anonymous() -> Overrides {
    Overrides { anonymous: true, ..Overrides::default() }
}

fn bearing(token: &str) -> Overrides {
    anonymous().header(AUTHORIZATION, format!("Bearer {token}"))
}

/// How a server turns a stranger away, and what it publishes to help.
struct Protection {
    protected: Protected,
    refusal: Reply,
    challenge: Challenge,
    agent: Agent,
    resource: Search,
    /// The authorization server's metadata at the server's own origin, where 2025-03-26 has it.
    root: Search,
    /// What `/token` says to an empty form, if there is no such metadata.
    default_token: Option<Fetched>,
}

impl Protection {
    async fn find(s: &Server) -> Verdict<Self> {
        let (protected, refusal) = first_refusal(s).await?;
        let agent = access(s)?.agent().or_skip("the server has not been reached")?;
        let challenge = challenge_in(&refusal).unwrap_or_default();
        let resource = Search::for_resource(&agent, &challenge).await;
        let root = Search::run(&agent, [at_origin(&agent.server, OAUTH_METADATA)]).await;
        let is_wanted = s.revision() == Revision::V2025_03_26 || resource.found().is_none();
        let default_token = if is_wanted && root.found().is_none() {
            let headers = Headers::default().with(header::CONTENT_TYPE, FORM);
            agent.send(Verb::POST, at_origin(&agent.server, "/token"), headers, "").await.ok()
        } else {
            None
        };
        Ok(Self { protected, refusal, challenge, agent, resource, root, default_token })
    }

    fn shows_oauth(&self) -> bool {
        self.challenge.resource_metadata().is_some()
            || self.resource.found().or(self.root.found()).is_some()
            || self.default_token.as_ref().is_some_and(is_token_endpoint)
    }

    /// Whether the request got no further than a stranger's.
    fn turns_away(&self, reply: &Reply) -> bool {
        matches!(reply.http_status, Some(401 | 403)) || are_alike(reply, &self.refusal)
    }
}

fn is_token_endpoint(fetched: &Fetched) -> bool {
    const ERRORS: [&str; 4] =
        ["invalid_request", "invalid_client", "invalid_grant", "unsupported_grant_type"];
    ERRORS.iter().any(|error| fetched.json["error"] == *error)
}

fn are_alike(a: &Reply, b: &Reply) -> bool {
    a.http_status == b.http_status && a.is_result() == b.is_result()
}

async fn first_refusal(s: &Server) -> Verdict<(Protected, Reply)> {
    let opening = Protected::Opening.knock(s, anonymous()).await?;
    // Whatever form the refusal has, it is about authorization if our token makes the difference.
    let is_for_the_token = async || {
        let with_token = Protected::Opening.knock(s, Overrides::default()).await;
        with_token.is_ok_and(|reply| reply.is_result())
    };
    if s.run().profile.is_locked && !opening.is_result()
        || opening.http_status == Some(401)
        || (!opening.is_result() && access(s)?.has_credentials() && is_for_the_token().await)
    {
        return Ok((Protected::Opening, opening));
    }
    for protected in
        [Protected::List, Protected::Call].into_iter().filter(|protected| protected.is_offered(s))
    {
        let reply = protected.knock(s, anonymous()).await?;
        if reply.http_status == Some(401) {
            return Ok((protected, reply));
        }
    }
    skip("the server asks for no authorization")
}

/// How the server is protected, if that is by OAuth.
async fn protection(s: &Server) -> Verdict<Rc<Protection>> {
    let protection = s.once(Protection::find).await?;
    if protection.shows_oauth() || access(s)?.can_log_in() {
        return Ok(protection);
    }
    skip("the server has a scheme of its own, as it shows no sign of OAuth")
}

/// The `resource` of its metadata, if it has that, and the URL that it is reached at.
pub(crate) async fn published_resource(s: &Server) -> Verdict<Option<(String, url::Url)>> {
    let found = protection(s).await?;
    let resource = found.resource.found().and_then(|metadata| metadata.text("resource"));
    Ok(resource.map(|resource| (resource.into(), found.agent.server.clone())))
}

fn access(s: &Server) -> Verdict<Rc<Access>> {
    Ok(s.http_link()?.target().access.clone())
}

/// Our token, if the server takes it. Only then does its answer to a changed one mean anything.
async fn accepted_token(s: &Server) -> Verdict<String> {
    struct Accepted;
    let (found, access) = (protection(s).await?, access(s)?);
    let token = || access.token().or_skip("it needs a valid token; pass --login or --token");
    token()?;
    s.once(async |s| match found.protected.knock(s, Overrides::default()).await? {
        reply if found.turns_away(&reply) => skip(format!("our own token gets {}", outcome(&reply))),
        _ => Ok(Accepted),
    })
    .await?;
    token()
}

/// The test issuer, and what a token that the server takes from it says.
async fn test_issuer<'a>(s: &Server, access: &'a Access) -> Verdict<(&'a dyn TestIssuer, Claims)> {
    if access.test_issuer().is_some() {
        accepted_token(s).await?;
    }
    access.test_issuer().or_skip("it needs tokens made to order; have the server trust --test-issuer")
}

/// Skips where `reply` is just the wrong answer that a made-up token gets, which is reported once.
async fn unless_any_token_gets(s: &Server, reply: &Reply) -> Verdict {
    struct MadeUp(Reply);
    if reply.http_status == Some(401) {
        return Ok(());
    }
    let protected = protection(s).await?.protected;
    let made_up = s.once(async |s| protected.knock(s, bearing(MADE_UP)).await.map(MadeUp)).await?;
    if are_alike(&made_up.0, reply) { blocked_by(auth::INVALID_TOKEN_401) } else { Ok(()) }
}

/// The error completes "the response …".
fn challenge_in(reply: &Reply) -> Result<Challenge, String> {
    let head = reply.exchange.as_ref().and_then(|exchange| exchange.response());
    Challenge::find(&head.map(|head| head.headers.clone()).unwrap_or_default())
}

/// Such as "HTTP 403", or "HTTP 200 and a result".
fn outcome(reply: &Reply) -> String {
    match (reply.http_status, &reply.response) {
        (Some(status), Some(_)) if status < 300 => format!("HTTP {status} and {reply}"),
        (Some(status), _) => format!("HTTP {status}"),
        (None, _) => reply.to_string(),
    }
}

fn expect_401(reply: &Reply, what: &str) -> Verdict {
    ensure(reply.http_status == Some(401), || not_401(reply, what))
}

fn not_401(reply: &Reply, what: &str) -> Violation {
    let violation = reply.violation(format!("{what} got {}, not HTTP 401", outcome(reply))).key(what);
    match reply.http_status {
        Some(502..=504) => {
            violation.warn_only().remedy("check that the server can reach its authorization server")
        }
        Some(200..300) if reply.is_result() => violation,
        _ => violation.remedy("answer 401 with a challenge, which is what makes a client log in"),
    }
}
