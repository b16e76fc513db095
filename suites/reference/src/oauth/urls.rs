//! Reading and comparing the URLs of a flow.

use engine::http::is_loopback;
use engine::oauth::Params;
use protocol::http::{RequestHead, header};
use url::Url;

pub fn query(head: &RequestHead) -> Params {
    Params::parse(head.target.split_once('?').map_or("", |(_, query)| query))
}

/// Whether a request is for the loopback listener that `url` is on.
pub fn is_at(head: &RequestHead, url: &Url) -> bool {
    let host = head.headers.text(header::HOST).and_then(|host| format!("http://{host}").parse::<Url>().ok());
    host.is_some_and(|host| is_loopback(&host) && host.port() == url.port())
}

/// Whether `uri` is among `registered`. On loopback the port may differ (RFC 8252, section 7.3).
pub fn is_registered<'a>(uri: &str, mut registered: impl Iterator<Item = &'a str>) -> bool {
    let portless = |uri: &str| {
        let mut url = uri.parse::<Url>().ok().filter(is_loopback)?;
        url.set_port(None).ok().map(|()| url)
    };
    registered.any(|known| known == uri || portless(known).is_some_and(|known| Some(known) == portless(uri)))
}

/// Whether a redirect URI is on loopback or has https.
pub fn is_safe_redirect(uri: &str) -> bool {
    uri.parse::<Url>()
        .is_ok_and(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)))
}
