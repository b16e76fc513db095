//! Whether a source of a Content Security Policy allows a URL (CSP 3, section 6.7.2.8).
//!
//! Where browsers differ, or the host's own origin matters, it allows.

use percent_encoding::percent_decode_str;
use url::Url;

pub fn allows(source: &str, url: &Url) -> bool {
    let (scheme, rest) = match source.split_once("://") {
        Some((scheme, rest)) => (Some(scheme), rest),
        None if source.ends_with(':') => return covers_scheme(source.trim_end_matches(':'), url),
        None => (None, source),
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
        _ => (authority, None),
    };
    source == "*"
        || (scheme.is_none_or(|scheme| covers_scheme(scheme, url))
            && covers_host(&host.to_ascii_lowercase(), url.host_str().unwrap_or_default())
            && covers_port(port, url)
            && covers_path(path, url.path()))
}

/// A scheme also covers its secure form. Fetch treats a WebSocket's URL as that of HTTP.
fn covers_scheme(scheme: &str, url: &Url) -> bool {
    match scheme.to_ascii_lowercase().as_str() {
        "http" | "ws" => true,
        "https" | "wss" => matches!(url.scheme(), "https" | "wss"),
        _ => false,
    }
}

fn covers_host(pattern: &str, host: &str) -> bool {
    pattern == host
        || pattern == "*"
        || pattern.strip_prefix('*').is_some_and(|end| end.starts_with('.') && host.ends_with(end))
}

fn covers_port(port: Option<&str>, url: &Url) -> bool {
    match (port, url.port_or_known_default()) {
        (None, _) => url.port().is_none(),
        (Some("*"), _) | (Some("80"), Some(443)) => true,
        (Some(port), actual) => port.parse().ok() == actual,
    }
}

fn covers_path(pattern: &str, path: &str) -> bool {
    let [pattern, path] = [pattern, path].map(|it| percent_decode_str(it).decode_utf8_lossy());
    pattern.is_empty() || pattern == path || (pattern.ends_with('/') && path.starts_with(&*pattern))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_allows_what_a_browser_would() {
        let cases = [
            ("https://cdn.example.com", "https://cdn.example.com/a/b.js", true),
            ("https://CDN.example.com/", "https://cdn.example.com/a.js", true),
            ("cdn.example.com", "https://cdn.example.com/a.js", true),
            ("http://cdn.example.com", "https://cdn.example.com/a.js", true),
            ("https://*.example.com", "https://a.b.example.com/", true),
            ("https://example.com:*", "https://example.com:8443/", true),
            ("http://localhost:3000", "http://localhost:3000/a", true),
            ("https://example.com/npm/", "https://example.com/npm/a.js", true),
            ("https://example.com/@a/", "https://example.com/%40a/b.js", true),
            ("https:", "https://example.com/", true),
            ("*", "http://example.com:81/", true),
            ("https://cdn.example.com", "http://cdn.example.com/a.js", false),
            ("https://example.com", "https://cdn.example.com/a.js", false),
            ("https://*.example.com", "https://example.com/", false),
            ("https://*.example.com", "https://notexample.com/", false),
            ("https://example.com", "https://example.com:8443/", false),
            ("https://example.com/npm", "https://example.com/npm/a.js", false),
            ("data:", "https://example.com/", false),
        ];
        for (source, url, expected) in cases {
            assert_eq!(allows(source, &url.parse().unwrap()), expected, "{source} and {url}");
        }
    }
}
