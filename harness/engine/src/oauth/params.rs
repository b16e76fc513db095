//! The parameters of a query or a form, and sets of scopes.

use std::fmt;

use url::{Url, form_urlencoded};

/// Parameters whose values never show in evidence.
const CONFIDENTIAL: [&str; 9] = [
    "access_token",
    "assertion",
    "client_assertion",
    "client_secret",
    "code",
    "code_verifier",
    "refresh_token",
    "subject_token",
    "token",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Params(Vec<(String, String)>);

impl Params {
    pub fn parse(encoded: impl AsRef<[u8]>) -> Self {
        Self(form_urlencoded::parse(encoded.as_ref()).into_owned().collect())
    }

    pub fn of(url: &Url) -> Self {
        Self::parse(url.query().unwrap_or_default())
    }

    /// In OAuth, a parameter with no value counts as absent.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(key, value)| *key == name && !value.is_empty()).map(|(_, value)| value)
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.remove(name);
        self.0.push((name.into(), value.into()));
    }

    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.set(name, value);
        self
    }

    pub fn with_any(self, name: &str, value: Option<impl Into<String>>) -> Self {
        value.into_iter().fold(self, |params, value| params.with(name, value))
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| key != name);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn encode(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }

    /// `url`, with these after any parameters of its own.
    pub fn appended_to(&self, mut url: Url) -> Url {
        url.query_pairs_mut().extend_pairs(&self.0);
        url
    }
}

/// Decoded, and without what is confidential.
impl fmt::Display for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(index, (name, value))| {
            let value = if CONFIDENTIAL.contains(&name) { "…" } else { value };
            write!(f, "{}{name}={value}", if index == 0 { "" } else { "&" })
        })
    }
}

/// A URL, or a path and query, as evidence may show it.
pub fn masked(url: &str) -> String {
    match url.split_once(['?', '#']) {
        Some((base, query)) => format!("{base}?{}", Params::parse(query.replace('#', "&"))),
        None => url.into(),
    }
}

/// A set of scopes, in the order of their first mention.
#[derive(Clone, Debug, Default)]
pub struct Scopes(Vec<String>);

impl fmt::Display for Scopes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

impl Scopes {
    pub fn parse(text: &str) -> Self {
        text.split_ascii_whitespace().collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, scope: &str) -> bool {
        self.iter().any(|own| own == scope)
    }

    pub fn includes(&self, other: &Self) -> bool {
        other.without(self).is_empty()
    }

    pub fn union(&self, other: &Self) -> Self {
        self.iter().chain(other.iter()).collect()
    }

    pub fn without(&self, other: &Self) -> Self {
        let theirs: rustc_hash::FxHashSet<_> = other.iter().collect();
        self.iter().filter(|scope| !theirs.contains(scope)).collect()
    }

    /// The value of a `scope` parameter, which is left out when there are none.
    pub fn param(&self) -> Option<String> {
        (!self.is_empty()).then(|| self.to_string())
    }
}

impl<'a> FromIterator<&'a str> for Scopes {
    fn from_iter<I: IntoIterator<Item = &'a str>>(scopes: I) -> Self {
        let mut seen = rustc_hash::FxHashSet::default();
        Self(scopes.into_iter().filter(|scope| seen.insert(*scope)).map(String::from).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evidence_hides_codes_and_tokens() {
        assert_eq!(
            masked("http://a.invalid/cb?code=abc&state=x%20y"),
            "http://a.invalid/cb?code=…&state=x y"
        );
        assert_eq!(masked("/cb?a=1#access_token=abc"), "/cb?a=1&access_token=…");
    }
}
