//! The Bearer challenge of a `WWW-Authenticate` header.

use std::fmt;

use protocol::http::Headers;

use super::{Scopes, WWW_AUTHENTICATE};

/// Its parameters, with their names in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Challenge(Vec<(String, String)>);

impl Challenge {
    /// The error completes "the response …".
    pub fn find(headers: &Headers) -> Result<Self, String> {
        let mut problem = format!("has no {WWW_AUTHENTICATE} header");
        for (_, value) in headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case(WWW_AUTHENTICATE)) {
            // HTTP allows bytes above ASCII in a quoted string, and the parser does not.
            let text: String = value.iter().map(|&b| if b.is_ascii() { b.into() } else { '?' }).collect();
            // The parser gives up at a token68, so it gets a second try from the Bearer challenge on.
            let rest = text.to_ascii_lowercase().find(", bearer").map(|at| &text[at + 2..]);
            for parsed in [text.trim()].into_iter().chain(rest).flat_map(http_auth::ChallengeParser::new) {
                match parsed {
                    Ok(challenge) if challenge.scheme.eq_ignore_ascii_case("bearer") => {
                        let params = challenge.params.iter();
                        return Ok(Self(params.map(|(k, v)| (k.to_lowercase(), v.to_unescaped())).collect()));
                    }
                    Ok(other) => problem = format!("has a {} challenge, but no Bearer one", other.scheme),
                    Err(_) => {
                        problem = format!(
                            "has a {WWW_AUTHENTICATE} header that does not parse; it takes the form \
                             `Bearer name=\"value\", name=\"value\"`"
                        )
                    }
                }
            }
        }
        Err(problem)
    }

    /// As [`Self::find`], with an empty one in place of any that is missing.
    pub fn of(headers: &Headers) -> Self {
        Self::find(headers).unwrap_or_default()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.retain(|(key, _)| key != name);
        self
    }

    pub fn with(self, name: &str, value: impl Into<String>) -> Self {
        let mut challenge = self.without(name);
        challenge.0.push((name.into(), value.into()));
        challenge
    }

    pub fn resource_metadata(&self) -> Option<&str> {
        self.get("resource_metadata")
    }

    pub fn scopes(&self) -> Scopes {
        Scopes::parse(self.get("scope").unwrap_or_default())
    }

    pub fn is_for_scope(&self) -> bool {
        self.get("error") == Some("insufficient_scope")
    }
}

impl fmt::Display for Challenge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Bearer")?;
        self.0.iter().enumerate().try_for_each(|(index, (name, value))| {
            let value = value.replace('\\', "\\\\").replace('"', "\\\"");
            write!(f, "{} {name}=\"{value}\"", if index == 0 { "" } else { "," })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(values: &[&str]) -> Result<Challenge, String> {
        let mut headers = Headers::default();
        values.iter().for_each(|value| headers.append("www-authenticate", value.to_string()));
        Challenge::find(&headers)
    }

    #[test]
    fn every_lawful_spelling_is_read() {
        for values in [
            &[r#"Bearer scope="a""#][..],
            &["bearer SCOPE = a"],
            &[r#"Basic realm="x, Bearer scope=\"b\"", Bearer error_description="é",scope="a""#],
            &["Negotiate YWJj==", r#"Bearer scope="a", DPoP algs="ES256""#],
        ] {
            assert_eq!(find(values).unwrap().get("scope"), Some("a"), "{values:?}");
        }
        assert_eq!(find(&["Bearer"]), Ok(Challenge::default()));
    }

    #[test]
    fn what_is_wrong_is_named() {
        assert!(find(&[]).unwrap_err().contains("no WWW-Authenticate"));
        assert!(find(&["Basic realm=x"]).unwrap_err().contains("a Basic challenge"));
        assert!(find(&[r#"Bearer a="1" b="2""#]).unwrap_err().contains("does not parse"));
    }

    #[test]
    fn what_is_written_reads_back() {
        let challenge = Challenge::default().with("error", r#"a "b" \"#).with("scope", "a b");
        assert_eq!(find(&[&challenge.to_string()]), Ok(challenge));
    }
}
