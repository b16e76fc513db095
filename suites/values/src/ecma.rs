//! A schema's `pattern`, which is a regular expression of ECMA-262, matched at a bounded cost.
//!
//! The engines that are written for ECMA-262 backtrack without limit, so a subject's pattern could hang us.
//! `jsonschema` translates `\d`, `\w`, `\s`, `.` and look-around for an engine with a limit. The rest is done here.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{FancyRegex, PatternOptions, Validator};
use serde_json::{Value, json};

const MAX_BACKTRACKS: usize = 20_000;
const MAX_COMPILED_BYTES: usize = 1 << 20;

pub fn limits() -> PatternOptions<FancyRegex> {
    PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS).size_limit(MAX_COMPILED_BYTES)
}

pub struct Regex(Validator);

impl Regex {
    /// `None` for a pattern that we cannot compile, or whose meaning depends on the engine.
    pub fn new(source: &str) -> Option<Self> {
        let schema = json!({"pattern": portable(source)?});
        jsonschema::options().offline().with_pattern_options(limits()).build(&schema).ok().map(Self)
    }

    /// `None` if finding out would cost too much.
    pub fn matches(&self, text: &Value) -> Option<bool> {
        match self.0.validate(text) {
            Ok(()) => Some(true),
            Err(error) => matches!(error.kind(), ValidationErrorKind::Pattern { .. }).then_some(false),
        }
    }
}

/// The same pattern, without the spellings that Rust's engines read differently.
pub fn portable(source: &str) -> Option<String> {
    let (mut written, mut rest, mut in_class) = (String::new(), source, false);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\\' => 1 + rest[1..].chars().next()?.len_utf8(),
            '[' if !in_class && rest.starts_with("[^]") => 3,
            '[' if !in_class && rest.starts_with("[]") => 2,
            // Whoever writes a POSIX class has another engine in mind.
            '[' if in_class && rest.starts_with("[:") => return None,
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        in_class = token == "[" || (in_class && token != "]");
        written += match token {
            // A word is made of ASCII alone, as `\w` is.
            r"\b" if !in_class => r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))",
            r"\B" if !in_class => r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))",
            r"\<" | r"\>" => &token[1..],
            "[^]" => r"[\s\S]",
            "[]" => r"[^\s\S]",
            _ => token,
        };
    }
    Some(written)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_means_what_it_does_in_javascript() {
        for (source, text, expected) in [
            (r"\btea\b", "éteaé", true),
            (r"\btea\b", "steam", false),
            (r"\Btea", "étea", false),
            (r"^[\b]\\b$", "\u{8}\\b", true),
            (r"^\d$", "٣", false),
            (r"^\W$", "é", true),
            (r"^\s$", "\u{feff}", true),
            (r"^.$", "\r", false),
            (r"^a$", "a\n", false),
            (r"^[^]$", "\n", true),
            (r"a[]", "a]", false),
            (r"^\<a\>$", "<a>", true),
            (r"^(?!\.)(?<first>\w)\k<first>\/$", "aa/", true),
        ] {
            let matches = Regex::new(source).and_then(|regex| regex.matches(&text.into()));
            assert_eq!(matches, Some(expected), "{source} on {text:?}");
        }
    }

    #[test]
    fn a_pattern_for_another_engine_is_not_guessed_at() {
        assert!(["^[[:alpha:]]+$", "(", "a\\"].into_iter().all(|source| Regex::new(source).is_none()));
    }
}
