//! What a view's page loads, held against what its host will allow.

use protocol::text::joined;
use url::{ParseError, Url};

use super::csp;
use super::page::{self, Load, Use};
use crate::prelude::*;

/// The most origins of one list that are compared, and that a finding names.
const MAX_SOURCES: usize = 1000;
const MAX_NAMED: usize = 4;

impl Use {
    /// The member of `csp` that has to allow it.
    fn list(self) -> &'static str {
        match self {
            Self::Script | Self::StyleSheet | Self::Media => "resourceDomains",
            Self::Frame => "frameDomains",
            Self::Connection => "connectDomains",
            Self::Base => "baseUriDomains",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Script => "a script",
            Self::StyleSheet => "a style sheet",
            Self::Media => "an image, font or recording",
            Self::Frame => "a frame",
            Self::Connection => "data",
            Self::Base => "its relative URLs",
        }
    }
}

/// The verdicts on the origins that it loads from, and on the files that it expects beside it.
pub fn what_it_loads(view: &str, html: &str, csp: Json) -> (Verdict, Verdict) {
    let loads = page::loads(html);
    let base =
        loads.iter().find(|load| load.used_as == Use::Base).and_then(|base| resolve(&base.url, None).ok());
    let (mut blocked, mut missing) = (Vec::new(), None);
    for load in &loads {
        let mut sources = csp.get(load.used_as.list()).items().take(MAX_SOURCES).filter_map(Json::as_str);
        match resolve(&load.url, base.as_ref()) {
            Ok(url)
                if url.has_host()
                    && url.origin().is_tuple()
                    && !sources.any(|source| csp::allows(source, &url)) =>
            {
                blocked.push((load.used_as, url.origin().ascii_serialization()));
            }
            Err(ParseError::RelativeUrlWithoutBase)
                if matches!(load.used_as, Use::Script | Use::StyleSheet) =>
            {
                missing.get_or_insert(load);
            }
            _ => {}
        }
    }
    let files = missing.map_or(Ok(()), |Load { used_as, url }| {
        // A query may hold a key.
        let url = url.split('?').next().unwrap_or_default();
        let message =
            format!("{view} loads {} from {:?}, but a host has only the page", used_as.noun(), clip(url, 80));
        fail(
            Violation::new(message)
                .remedy("bundle the view into one file, or load from an origin in resourceDomains"),
        )
    });
    (undeclared(view, &blocked).map_or(Ok(()), fail), files)
}

fn resolve(url: &str, base: Option<&Url>) -> Result<Url, ParseError> {
    match url.starts_with("//") {
        true => format!("https:{url}").parse(),
        false => Url::options().base_url(base).parse(url),
    }
}

fn undeclared(view: &str, blocked: &[(Use, String)]) -> Option<Violation> {
    let (used_as, origin) = blocked.first()?;
    let mut seen = FxHashSet::default();
    let additions =
        blocked.iter().map(|(used_as, origin)| format!("{} to {}", clip(origin, 80), used_as.list()));
    let additions: Vec<_> = additions.filter(|it| seen.insert(it.clone())).take(MAX_NAMED).collect();
    let message = format!(
        "{view} loads {} from {}, which its csp does not allow, so hosts block that",
        used_as.noun(),
        clip(origin, 80)
    );
    Some(
        Violation::new(message)
            .remedy(format!("in the _meta.ui.csp of its contents, add {}", joined(&additions))),
    )
}
