//! The metadata of a server's authorization server. A third party's is read only if the user asks.

use engine::http::is_loopback;
use engine::oauth::discovery::{Metadata, OPENID_METADATA, Search, issuer_metadata_urls};
use engine::oauth::{Agent, Fetched, Provider};
use url::Url;

use super::discovery::showing;
use super::{access, protection};
use crate::prelude::*;

pub const NOT_ASKED: &str = "it is up to the authorization server, which only --probe-issuer checks";
const MAX_ISSUERS: usize = 3;

pub fn register(suite: &mut Suite) {
    let offers = [auth::AS_PKCE_ADVERTISED, auth::AS_DYNAMIC_REGISTRATION, auth::AS_CIMD_SUPPORTED];
    suite.third_party.extend([auth::AS_METADATA, auth::AS_HTTPS].into_iter().chain(offers));
    suite.server(auth::AS_METADATA, issuer_metadata_is_found).even_logged_out();
    suite.server(auth::AS_HTTPS, issuer_metadata_offers).also(offers).even_logged_out();
}

/// An issuer that the server names, and the search for its metadata.
struct Listed {
    issuer: String,
    search: Search,
}

impl Listed {
    fn fetched(&self) -> Option<&Fetched> {
        self.search.tries.iter().flatten().next_back()
    }
}

async fn listed(s: &Server) -> Verdict<Rc<Vec<Listed>>> {
    s.once(async |s| {
        let (found, access) = (protection(s).await?, access(s)?);
        let issuers: Vec<String> = match (s.revision(), found.resource.found()) {
            (Revision::V2025_03_26, _) => vec![found.agent.server.origin().ascii_serialization()],
            (_, Some(metadata)) => {
                metadata.list("authorization_servers").take(MAX_ISSUERS).map(String::from).collect()
            }
            (_, None) => Vec::new(),
        };
        let locations = if s.revision() >= Revision::V2025_11_25 { usize::MAX } else { 1 };
        let (mut listed, mut reason) = (Vec::new(), "the server names no authorization server");
        for (issuer, url) in
            issuers.into_iter().filter_map(|issuer| issuer.parse().ok().map(|url: Url| (issuer, url)))
        {
            if access.probes_issuer || found.agent.is_home(&url) {
                let search =
                    Search::run(&found.agent, issuer_metadata_urls(&url).into_iter().take(locations)).await;
                listed.push(Listed { issuer, search });
            }
            reason = NOT_ASKED;
        }
        if listed.is_empty() { skip(reason) } else { Ok(listed) }
    })
    .await
}

/// The metadata of the first that we may read.
pub(crate) async fn first_issuer(s: &Server) -> Verdict<Value> {
    let metadata = listed(s).await?.first().and_then(|first| Some(first.search.found()?.0.clone()));
    metadata.or_skip(Skip::BlockedBy(auth::AS_METADATA))
}

/// The answer that holds it.
pub(super) async fn first_metadata(s: &Server) -> Verdict<Fetched> {
    let all = listed(s).await?;
    let found = all.first().filter(|first| first.search.found().is_some()).and_then(Listed::fetched);
    found.cloned().or_skip(Skip::BlockedBy(auth::AS_METADATA))
}

async fn issuer_metadata_is_found(s: &Server) -> Verdict {
    for Listed { issuer, search } in listed(s).await?.iter() {
        let breach = |message: String| fail(Violation::new(message).key(issuer).showing(search.evidence()));
        let verdict = match (search.found(), search.obstacle()) {
            (None, Some(obstacle)) => skip(obstacle.to_string()),
            (None, None) => breach(format!("{issuer} has no metadata: {}", search.outcomes())),
            (Some(metadata), _) if metadata.text("issuer") != Some(issuer) => breach(format!(
                "the server lists {issuer:?}, whose metadata has the issuer {:.200}; they must be identical",
                metadata.0["issuer"].to_string()
            )),
            (Some(metadata), _) => missing_member(metadata)
                .map_or(Ok(()), |member| breach(format!("the metadata of {issuer} has no {member}"))),
        };
        s.record(auth::AS_METADATA, verdict)?;
    }
    // Only what was recorded counts: a pass here would outweigh a skip.
    skip("no metadata could be read")
}

fn missing_member(metadata: Metadata) -> Option<&'static str> {
    let grants = &metadata.0["grant_types_supported"];
    let has_code_flow = grants.is_null() || metadata.lists("grant_types_supported", "authorization_code");
    [
        ("token_endpoint", metadata.url("token_endpoint").is_some()),
        ("authorization_endpoint", !has_code_flow || metadata.url("authorization_endpoint").is_some()),
        ("response_types_supported", metadata.0["response_types_supported"].is_array()),
    ]
    .into_iter()
    .find_map(|(member, is_there)| (!is_there).then_some(member))
}

async fn issuer_metadata_offers(s: &Server) -> Verdict {
    let (found, all) = (protection(s).await?, listed(s).await?);
    let Some((listed, metadata)) = all.iter().find_map(|listed| Some((listed, listed.search.found()?)))
    else {
        let plain = all
            .iter()
            .find_map(|listed| Some((&listed.issuer, listed.issuer.parse().ok().filter(is_plain)?)));
        return plain.map_or(skip("the authorization server has no metadata"), |(issuer, url)| {
            let violation = found.refusal.violation(format!("the issuer {issuer} is not https"));
            fail(warn_only_if_home(violation, &url, &found.agent))
        });
    };
    let record = |requirement: Req, verdict| s.record(requirement, showing(verdict, listed.fetched()));
    let is_openid = listed.fetched().is_some_and(|fetched| fetched.url.path().contains(OPENID_METADATA));
    record(
        auth::AS_PKCE_ADVERTISED,
        ensure(metadata.lists("code_challenge_methods_supported", "S256"), || {
            let violation = Violation::new(
                "code_challenge_methods_supported does not list S256, so clients must refuse to log in",
            );
            let is_absent = metadata.0.get("code_challenge_methods_supported").is_none();
            if is_openid && is_absent { violation } else { violation.warn_only() }
        }),
    )?;
    record(
        auth::AS_DYNAMIC_REGISTRATION,
        ensure(
            metadata.url("registration_endpoint").is_some(),
            || "the metadata has no registration_endpoint",
        ),
    )?;
    record(
        auth::AS_CIMD_SUPPORTED,
        ensure(
            metadata.says("client_id_metadata_document_supported"),
            || "client_id_metadata_document_supported is not true",
        ),
    )?;
    showing(endpoints_have_https(metadata, &found.agent), listed.fetched())
}

fn is_plain(url: &Url) -> bool {
    url.scheme() != "https" && !is_loopback(url)
}

/// A server that we reach behind its TLS proxy may make its URLs from our request.
fn warn_only_if_home(violation: Violation, url: &Url, agent: &Agent) -> Violation {
    if agent.is_home(url) {
        violation.warn_only().remedy("check the server at its public address")
    } else {
        violation
    }
}

fn endpoints_have_https(metadata: Metadata, agent: &Agent) -> Verdict {
    let members = metadata.0.as_object().into_iter().flat_map(|members| members.keys());
    let members = members
        .filter(|member| member.ends_with("_endpoint") || *member == "issuer" || *member == "jwks_uri");
    let urls: Vec<_> = members.filter_map(|member| Some((member, metadata.url(member)?))).collect();
    match urls.iter().filter(|(_, url)| is_plain(url)).min_by_key(|(_, url)| agent.is_home(url)) {
        Some((member, url)) => {
            fail(warn_only_if_home(format!("{member} is {url}, which is not https").into(), url, agent))
        }
        None if urls.is_empty() => skip("the metadata names no endpoint"),
        None if urls.iter().any(|(_, url)| url.scheme() != "https") => {
            skip("the authorization server is on loopback")
        }
        None => Ok(()),
    }
}

/// The authorization server that we would log in at, if the user lets us probe it.
pub async fn provider(s: &Server) -> Verdict<Rc<Provider>> {
    s.once(async |s| {
        let (found, access) = (protection(s).await?, access(s)?);
        match access.client().and_then(|client| client.grant()) {
            _ if !access.probes_issuer => skip(NOT_ASKED),
            Some(grant) => Ok(grant.provider.clone()),
            None => Provider::discover(&found.agent, &found.challenge, None)
                .await
                .or_else(|error| skip(error.to_string())),
        }
    })
    .await
}
