//! Reading the URIs in messages. The `url` crate is only for connecting, as it brings tables of all Unicode.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use iri_string::types::{IriReferenceString, IriString};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// What RFC 3986 allows in no path, query or fragment, and a browser takes all the same.
const TOLERATED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
const IN_A_FILE_NAME: &AsciiSet = &TOLERATED.add(b'?');
const IN_A_USER_NAME: &AsciiSet = &TOLERATED.add(b'@');
/// Those that need a host, by the URL standard.
const WEB_SCHEMES: [&str; 5] = ["http", "https", "ws", "wss", "ftp"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("it has no scheme")]
    Scheme,
    #[error("its host is missing or malformed")]
    Host,
    #[error("its port is out of range")]
    Port,
}

/// An absolute URL, read as leniently as a browser does: only its scheme, host and port can be wrong.
pub fn parse(text: &str) -> Result<IriString, Flaw> {
    let text = text.trim().replace(['\t', '\r', '\n'], "");
    let (scheme, rest) = text.split_once(':').ok_or(Flaw::Scheme)?;
    let scheme = IriString::try_from(format!("{}:", scheme.to_ascii_lowercase())).ok();
    let scheme = scheme.filter(|it| it.as_str().len() == it.scheme_str().len() + 1).ok_or(Flaw::Scheme)?;
    let is_web = WEB_SCHEMES.contains(&scheme.scheme_str());
    let rest =
        if is_web { format!("//{}", rest.replace('\\', "/").trim_start_matches('/')) } else { rest.into() };
    let url = IriString::try_from(format!("{scheme}{}", escape_reference(&rest))).map_err(|_| Flaw::Host)?;
    match url.authority_components() {
        Some(parts) if is_web && parts.host().is_empty() => Err(Flaw::Host),
        Some(parts) if parts.port().is_some_and(|port| !port.is_empty() && port.parse::<u16>().is_err()) => {
            Err(Flaw::Port)
        }
        _ => Ok(url),
    }
}

/// The path and query that `reference` leads to from those of a request. Spellings of one target come out the same.
pub fn join_target(target: &str, reference: &str) -> Option<String> {
    let base = parse(&format!("http://localhost{target}")).ok()?;
    let reference = parse(reference).map_or_else(|_| escape_reference(reference.trim()), String::from);
    let joined =
        IriReferenceString::try_from(reference).ok()?.resolve_against(base.to_absolute()).to_string();
    let joined = IriString::try_from(joined).ok()?;
    let query = joined.query_str().map(|query| format!("?{query}")).unwrap_or_default();
    let path = Some(joined.path_str()).filter(|path| !path.is_empty()).unwrap_or("/");
    Some(percent_decode_str(&format!("{path}{query}")).decode_utf8_lossy().into())
}

/// Whether a URL's host is this machine. An IPv6 address is in brackets.
pub fn is_loopback(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.rsplit('.').next().is_some_and(|label| label.eq_ignore_ascii_case("localhost")),
    }
}

/// The `file` URI of an absolute path.
pub fn of_file(path: &Path) -> Option<String> {
    let path = path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    Some(format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), IN_A_FILE_NAME)))
}

/// The path that a `file` URI names on this machine.
pub fn to_file(text: &str) -> Option<PathBuf> {
    let uri = parse(text).ok().filter(|uri| uri.scheme_str() == "file")?;
    let is_here = matches!(uri.authority_str(), None | Some("" | "localhost"));
    let path = percent_decode_str(uri.path_str()).decode_utf8().ok().filter(|_| is_here)?;
    Some(if cfg!(windows) { path.trim_start_matches('/') } else { &path }.into())
}

/// Escapes what a browser tolerates in all that follows the scheme, except in the host.
fn escape_reference(text: &str) -> String {
    let (text, fragment) =
        text.split_once('#').map_or((text, None), |(text, fragment)| (text, Some(fragment)));
    let fragment = fragment.map(|fragment| format!("#{}", escape(fragment, TOLERATED))).unwrap_or_default();
    let Some(text) = text.strip_prefix("//") else { return escape(text, TOLERATED) + &fragment };
    let (authority, rest) = text.split_at(text.find(['/', '?']).unwrap_or(text.len()));
    let authority = match authority.rsplit_once('@') {
        Some((user, host)) => format!("{}@{host}", escape(user, IN_A_USER_NAME)),
        None => authority.into(),
    };
    format!("//{authority}{}{fragment}", escape(rest, TOLERATED))
}

/// What is escaped already stays as it is.
fn escape(text: &str, set: &'static AsciiSet) -> String {
    let mut pieces = text.split('%');
    let first = utf8_percent_encode(pieces.next().unwrap_or_default(), set).to_string();
    pieces.fold(first, |done, piece| {
        let is_escape = piece.as_bytes().get(..2).is_some_and(|two| two.iter().all(u8::is_ascii_hexdigit));
        done + if is_escape { "%" } else { "%25" } + &utf8_percent_encode(piece, set).to_string()
    })
}

#[cfg(test)]
mod tests {
    use url::Url;

    use super::*;

    #[test]
    fn a_url_is_valid_where_a_browser_takes_it() {
        let starts = [
            "https://",
            "HTTP://",
            " https:",
            "https:///",
            "https:\\\\",
            "app://",
            "mailto:",
            "",
            "1a://",
            "/a?b:",
        ];
        let hosts = [
            "a.example",
            "bücher.example",
            "a_b",
            "[::1]",
            "127.0.0.1:80",
            "a:",
            "u:p@ss@a",
            "a b",
            "a:x",
            "a:65536",
        ];
        let rests = ["", "/", "/a b?c={d}|e[]=é#f#g", "?100%", "/%zz\n", "#\"<>^`"];
        for start in starts {
            for text in hosts.iter().flat_map(|host| rests.map(|rest| format!("{start}{host}{rest}"))) {
                let (ours, theirs) = (parse(&text), Url::parse(&text));
                assert_eq!(ours.is_ok(), theirs.is_ok(), "{text:?}: {ours:?}, {theirs:?}");
            }
        }
        assert_eq!(
            ["/a", "https://", "http://a:70000"].map(parse),
            [Flaw::Scheme, Flaw::Host, Flaw::Port].map(Err)
        );
    }

    #[test]
    fn an_endpoint_is_the_target_that_a_host_makes_of_it() {
        let base = Url::parse("http://localhost/mcp/sse?key=1").unwrap();
        for endpoint in ["/in?s=1", "in?s=a|b", "../in", "?s=a b", "http://other:1/in?s=é", "//other", "in#x"]
        {
            let sent = &base.join(endpoint).unwrap()[url::Position::BeforePath..url::Position::AfterQuery];
            let joined = join_target("/mcp/sse?key=1", endpoint);
            assert!(joined.is_some() && joined == join_target(sent, ""), "{endpoint}: {joined:?}, {sent}");
        }
    }

    #[test]
    fn loopback_is_known_by_name_or_address() {
        assert!(
            ["localhost", "a.LOCALHOST", "127.0.0.2", "[::1]", "[::ffff:7f00:1]", "0.0.0.0"]
                .into_iter()
                .all(is_loopback)
        );
        assert!(
            !["", "localhost.example", "notlocalhost", "10.0.0.1", "127.0.0.1.example"]
                .into_iter()
                .any(is_loopback)
        );
    }

    #[test]
    fn a_path_survives_as_a_file_uri() {
        let path = std::env::temp_dir().join("a b#é%41.txt");
        let uri = of_file(&path).unwrap();
        assert_eq!(uri, Url::from_file_path(&path).unwrap().as_str());
        assert_eq!(
            (to_file(&uri), to_file("file://other/a"), to_file("note:///a")),
            (Some(path), None, None)
        );
    }
}
