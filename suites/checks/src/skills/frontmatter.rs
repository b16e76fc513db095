//! The YAML at the top of a SKILL.md, held against the skill's entry.

use std::sync::LazyLock;

use regex::Regex;
use values::formats::is_date;
use values::own_regex;

use super::skill::{MAIN_FILE, Skill};
use crate::prelude::*;

pub fn judge(skill: Skill, text: &str) -> [(Req, Verdict); 2] {
    let missing = || {
        skill.violation(format!("has a {MAIN_FILE} that does not begin with YAML between two lines of ---"))
    };
    let parsed = yaml_in(text).map_or_else(|| fail(missing()), |yaml| parse(skill, yaml));
    let matches = match &parsed {
        Ok(written) => is_as_listed(skill, written),
        Err(Stop::Violation(_)) => blocked_by(skills::FRONTMATTER_PRESENT),
        Err(other) => Err(other.clone()),
    };
    [(skills::FRONTMATTER_PRESENT, parsed.map(drop)), (skills::FRONTMATTER_MATCHES, matches)]
}

/// With its opening line, so that an error has the line number of the file.
fn yaml_in(text: &str) -> Option<&str> {
    let text = text.trim_start_matches('\u{feff}');
    let mut lines = text.split_inclusive('\n');
    let mut end = lines.next().filter(|first| first.trim_end() == "---")?.len();
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Some(&text[..end]);
        }
        end += line.len();
    }
    None
}

#[cfg(feature = "extensions")]
fn parse(skill: Skill, yaml: &str) -> Verdict<Value> {
    use serde_saphyr::Error::{DuplicateMappingKey, ExternalMessage, UnknownAnchor};
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
    match serde_saphyr::from_str_with_options::<Value>(yaml, options) {
        Ok(fields) if fields.is_object() => Ok(fields),
        Ok(_) => fail(skill.violation(format!("has a {MAIN_FILE} whose frontmatter has no fields"))),
        Err(error @ (ExternalMessage { .. } | DuplicateMappingKey { .. } | UnknownAnchor { .. })) => {
            let line = error.location().map(|at| format!(", at line {}", at.line())).unwrap_or_default();
            let violation =
                skill.violation(format!("has a {MAIN_FILE} whose frontmatter is not valid YAML{line}"));
            fail(violation.remedy("write each field once, and put quotes around a value that holds \": \" or begins with a sign"))
        }
        Err(_) => skip("the frontmatter is too large for us, or has values that JSON lacks"),
    }
}

#[cfg(not(feature = "extensions"))]
fn parse(_: Skill, _: &str) -> Verdict<Value> {
    skip(crate::common::contents::NEEDS_PARSERS)
}

fn is_as_listed(skill: Skill, written: &Value) -> Verdict {
    let listed = skill.entry.get("frontmatter");
    skip_if(listed.has_unread(), "the frontmatter is nested too deeply")?;
    let mut differences = Vec::new();
    compare("frontmatter", Some(written), Some(&listed.to_value()), &mut differences);
    let Some((difference, path)) = differences.into_iter().min() else { return Ok(()) };
    let path = clip(&path, 100);
    let what = match difference {
        Difference::NotListed => format!("lacks {path}, which its {MAIN_FILE} has"),
        Difference::NotWritten => format!("has {path}, which its {MAIN_FILE} lacks"),
        Difference::Value => format!("has another {path} than its {MAIN_FILE}"),
        Difference::Reading => {
            let what =
                format!("has a {path} that YAML parsers read in different ways, so a host may not load it");
            return fail(skill.violation(what).warn_only().remedy("put the value in quotes"));
        }
    };
    fail(
        skill
            .violation(format!("{what}, so hosts do not load it"))
            .remedy("list the frontmatter as it is written"),
    )
}

/// The most certain first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Difference {
    NotListed,
    NotWritten,
    Value,
    /// Parsers of YAML disagree on unquoted values such as `yes`, `010` and `2026-01-26`.
    Reading,
}

fn compare(
    path: &str,
    written: Option<&Value>,
    listed: Option<&Value>,
    found: &mut Vec<(Difference, String)>,
) {
    use Value::{Array, Number, Object, String};
    let difference = match (written, listed) {
        (Some(Object(ours)), Some(Object(theirs))) => {
            let keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key)));
            let may_be_renamed =
                !ours.keys().eq(theirs.keys()) && keys.clone().any(|key| key == "<<" || is_ambiguous(key));
            if may_be_renamed {
                Difference::Reading
            } else {
                let below = |key: &str| format!("{path}.{}", clip(key, 40));
                return keys.for_each(|key| compare(&below(key), ours.get(key), theirs.get(key), found));
            }
        }
        (Some(Array(ours)), Some(Array(theirs))) if ours.len() == theirs.len() => {
            return ours.iter().zip(theirs).for_each(|(a, b)| compare(path, Some(a), Some(b), found));
        }
        (_, None) => Difference::NotListed,
        (None, _) => Difference::NotWritten,
        // Whether a block keeps its last line break depends on where the frontmatter is cut.
        (Some(String(a)), Some(String(b))) if a.trim_end_matches('\n') == b.trim_end_matches('\n') => return,
        (Some(Number(a)), Some(Number(b))) if a.as_f64() == b.as_f64() => return,
        (a, b) if a == b => return,
        (Some(written), Some(listed)) if may_be_two_readings(written, listed) => Difference::Reading,
        _ => Difference::Value,
    };
    found.push((difference, path.into()));
}

fn may_be_two_readings(one: &Value, other: &Value) -> bool {
    let is_octal = |a: &Value, b: &Value| {
        a.as_f64().and_then(|a| u64::from_str_radix(&a.to_string(), 8).ok()).is_some_and(|a| b == a)
    };
    match (one.as_str(), other.as_str()) {
        _ if [one, other].iter().any(|it| it.is_array() || it.is_object()) => false,
        // A date may come back with a time.
        (Some(a), Some(b)) => {
            is_ambiguous(a)
                && is_ambiguous(b)
                && a.get(..10).is_some_and(|day| b.starts_with(day) && is_date(day))
        }
        (Some(text), None) | (None, Some(text)) => is_ambiguous(text),
        (None, None) => is_octal(one, other) || is_octal(other, one),
    }
}

/// Whether some parser takes this text, without quotes, for a boolean, a null, a number or a date.
fn is_ambiguous(text: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(r"(?i-u)^(?:|~|null|true|false|yes|no|on|off|y|n|[-+.]*[0-9][-+.:_ 0-9a-fotxz]*)$")
    });
    PATTERN.is_match(text)
}

#[cfg(test)]
#[cfg(feature = "extensions")]
mod tests {
    use protocol::json::Document;

    use super::*;

    /// How the two checks end for an entry with these further `fields`.
    fn outcome(text: &str, fields: Value) -> [&'static str; 2] {
        let mut entry = json!({"uri": "skill://a/SKILL.md", "frontmatter": fields});
        entry["frontmatter"]["name"] = "a".into();
        let entry = Document::parse(entry.to_string()).unwrap();
        judge(Skill::of(entry.root()).unwrap(), text).map(|(_, verdict)| match verdict {
            Ok(()) => "pass",
            Err(Stop::Violation(violation)) if violation.warn_only => "warn",
            Err(Stop::Violation(_)) => "fail",
            Err(_) => "skip",
        })
    }

    #[test]
    fn a_file_as_editors_save_it_reads_the_same() {
        let clean =
            "---\n# Why.\nname: a # Short.\nabout: >\n  One\n  line.\ntags: [1, \"b\"]\n---\nBody\n---\n";
        let spaced = clean.replace("---\n", "---  \n");
        for text in [clean.into(), clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), spaced] {
            assert_eq!(
                outcome(&text, json!({"about": "One line.", "tags": [1.0, "b"]})),
                ["pass"; 2],
                "{text:?}"
            );
        }
    }

    #[test]
    fn a_difference_fails_unless_parsers_disagree_on_it() {
        let with = |line: &str, fields| outcome(&format!("---\nname: a\n{line}\n---\n"), fields);
        assert_eq!(with("license: MIT", json!({})), ["pass", "fail"]);
        assert_eq!(with("", json!({"license": null})), ["pass", "fail"]);
        assert_eq!(with("metadata: {by: b}", json!({"metadata": {"by": "c"}})), ["pass", "fail"]);
        assert_eq!(with("tools: a b", json!({"tools": ["a", "b"]})), ["pass", "fail"]);
        assert_eq!(with("x: 1", json!({"x": 2})), ["pass", "fail"]);
        assert_eq!(with("license: MIT", json!({"license": null})), ["pass", "fail"]);
        assert_eq!(with("at: 2026-01-26 is one", json!({"at": "2026-01-26 is another"})), ["pass", "fail"]);
        assert_eq!(with("when: {on: push}", json!({"when": {"true": "push"}})), ["pass", "warn"]);
        assert_eq!(with("max: 1_000", json!({"max": "1_000"})), ["pass", "warn"]);
        assert_eq!(with("globs: *.md", json!({})), ["fail", "skip"]);
        assert_eq!(with("beta: yes", json!({"beta": true})), ["pass", "warn"]);
        assert_eq!(with("on: 2026-01-26", json!({"on": "2026-01-26T00:00:00.000Z"})), ["pass", "warn"]);
        assert_eq!(with("about: Use when: asked", json!({})), ["fail", "skip"]);
        assert_eq!(with("name: a", json!({})), ["fail", "skip"]);
        assert_eq!(outcome("# A\n---\nname: a\n---\n", json!({})), ["fail", "skip"]);
        assert_eq!(outcome("---\nname: a\n", json!({})), ["fail", "skip"]);
    }

    #[test]
    fn aliases_that_multiply_are_refused() {
        let levels = (1..12).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{}, ", n - 1).repeat(9)));
        let text = format!("---\nname: a\nk0: &k0 [x]\n{}---\n", levels.collect::<String>());
        assert_eq!(outcome(&text, json!({})), ["skip"; 2]);
    }
}
