//! Finding the metadata of a protected server (RFC 9728) and of its authorization server (RFC 8414).

use protocol::http::StatusCode;
use protocol::report::Evidence;
use serde_json::Value;
use url::Url;

use super::{Agent, Challenge, Error, Fetched, Scopes};

pub const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
pub const OAUTH_METADATA: &str = "/.well-known/oauth-authorization-server";
pub const OPENID_METADATA: &str = "/.well-known/openid-configuration";

/// `path` at the origin of `url`.
pub fn at_origin(url: &Url, path: &str) -> Url {
    let mut url = url.clone();
    url.set_path(path);
    url.set_query(None);
    url.set_fragment(None);
    url
}

/// In the order in which a client tries them.
pub fn resource_metadata_urls(server: &Url) -> Vec<Url> {
    let paths = [server.path(), server.path().trim_end_matches('/'), ""];
    let paths = paths.into_iter().filter(|path| *path != "/");
    let mut urls: Vec<_> =
        paths.map(|path| at_origin(server, &format!("{RESOURCE_METADATA}{path}"))).collect();
    urls.dedup();
    urls
}

/// In the order in which a client tries them.
pub fn issuer_metadata_urls(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    let paths = [
        format!("{OAUTH_METADATA}{path}"),
        format!("{OPENID_METADATA}{path}"),
        format!("{path}{OPENID_METADATA}"),
    ];
    let mut urls: Vec<_> = paths.iter().map(|path| at_origin(issuer, path)).collect();
    urls.dedup();
    urls
}

/// The identifier of the server at `url`, where its metadata gives none.
pub fn canonical(url: &Url) -> String {
    let path = if url.path() == "/" { "" } else { url.path() };
    format!("{}{path}", url.origin().ascii_serialization())
}

/// Whether `resource` identifies the server at `url`, or a part of its origin that holds it.
pub fn covers(resource: &Url, url: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == url.origin() && folder(url).starts_with(&folder(resource))
}

/// Tries at one document, up to the first that gave a JSON object.
#[derive(Debug, Default)]
pub struct Search {
    pub tries: Vec<Result<Fetched, Error>>,
}

impl Search {
    pub async fn run(agent: &Agent, urls: impl IntoIterator<Item = Url>) -> Self {
        let mut search = Self::default();
        for url in urls {
            search.tries.push(agent.document(url).await);
            if search.found().is_some() {
                break;
            }
        }
        search
    }

    /// For the server's own metadata: where `challenge` points, or else at the well-known URLs.
    pub async fn for_resource(agent: &Agent, challenge: &Challenge) -> Self {
        let named = challenge.resource_metadata().and_then(|url| agent.server.join(url).ok());
        let mut urls = Vec::from_iter(named.clone());
        // A deployment that is reached under another name may have it at the same path here.
        let here = named.map(|url| at_origin(&agent.server, url.path()));
        for url in resource_metadata_urls(&agent.server).into_iter().chain(here) {
            if !urls.contains(&url) {
                urls.push(url);
            }
        }
        Self::run(agent, urls).await
    }

    pub fn found(&self) -> Option<Metadata<'_>> {
        let last = self.tries.last()?.as_ref().ok()?;
        // Some servers answer every path with the same JSON, such as a health report.
        let names_itself = ["resource", "authorization_servers", "issuer", "token_endpoint"]
            .iter()
            .any(|member| last.json.get(member).is_some());
        (last.head.status == StatusCode::OK && names_itself).then_some(Metadata(&last.json))
    }

    /// Why it is not known whether the document exists.
    pub fn obstacle(&self) -> Option<&Error> {
        self.tries.iter().find_map(|outcome| outcome.as_ref().err())
    }

    pub fn evidence(&self) -> Vec<Evidence> {
        self.tries.iter().flatten().flat_map(Fetched::evidence).collect()
    }

    /// What each try got.
    pub fn outcomes(&self) -> String {
        let outcome = |outcome: &Result<Fetched, Error>| match outcome {
            Ok(fetched) if fetched.head.status == StatusCode::OK => {
                format!("{} gets {} with no metadata in it", fetched.url.path(), fetched.summary())
            }
            Ok(fetched) => format!("{} gets HTTP {}", fetched.url.path(), fetched.head.status.as_u16()),
            Err(error) => error.to_string(),
        };
        self.tries.iter().map(outcome).collect::<Vec<_>>().join("; ")
    }
}

/// A metadata document. A member of the wrong type reads as absent.
#[derive(Clone, Copy, Debug)]
pub struct Metadata<'a>(pub &'a Value);

impl<'a> Metadata<'a> {
    pub fn text(self, member: &str) -> Option<&'a str> {
        self.0[member].as_str()
    }

    pub fn url(self, member: &str) -> Option<Url> {
        self.text(member)?.parse().ok()
    }

    pub fn list(self, member: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.0[member].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn lists(self, member: &str, item: &str) -> bool {
        self.list(member).any(|listed| listed == item)
    }

    pub fn says(self, member: &str) -> bool {
        self.0[member] == true
    }

    pub fn scopes(self) -> Scopes {
        self.list("scopes_supported").collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(urls: fn(&Url) -> Vec<Url>, url: &str) -> String {
        let paths: Vec<_> = urls(&url.parse().unwrap()).iter().map(|url| url.path().to_owned()).collect();
        paths.join(" ").replace("/.well-known", "/~")
    }

    #[test]
    fn the_well_known_urls_are_those_of_the_specification() {
        assert_eq!(
            paths(issuer_metadata_urls, "https://as.invalid/tenant1/"),
            "/~/oauth-authorization-server/tenant1 /~/openid-configuration/tenant1 /tenant1/~/openid-configuration"
        );
        assert_eq!(
            paths(issuer_metadata_urls, "https://as.invalid"),
            "/~/oauth-authorization-server /~/openid-configuration"
        );
        assert_eq!(
            paths(resource_metadata_urls, "https://mcp.invalid/public/mcp"),
            "/~/oauth-protected-resource/public/mcp /~/oauth-protected-resource"
        );
        assert_eq!(paths(resource_metadata_urls, "https://mcp.invalid"), "/~/oauth-protected-resource");
    }

    #[test]
    fn a_resource_covers_only_what_is_under_it() {
        let server = "https://mcp.invalid/a/mcp".parse().unwrap();
        let covered = |resource: &str| covers(&resource.parse().unwrap(), &server);
        assert!(
            ["https://mcp.invalid", "HTTPS://MCP.invalid:443/a", "https://mcp.invalid/a/mcp/"].map(covered)
                == [true; 3]
        );
        assert!(
            ["https://mcp.invalid/a/m", "http://mcp.invalid", "https://b.invalid/a/mcp"].map(covered)
                == [false; 3]
        );
    }
}
