//! `_meta`: the form of its keys, and the values that the specification puts there.

use crate::common::requests::{control, ordinary};
use crate::prelude::*;

const OFFICIAL_PREFIX: &str = "io.modelcontextprotocol/";
/// The members of a result whose items have a `_meta` of their own.
const LISTS: [&str; 6] = ["tools", "prompts", "resources", "resourceTemplates", "content", "contents"];
const TOP_LEVEL_DOMAINS: [&str; 7] = ["com", "org", "net", "io", "dev", "ai", "app"];

pub fn register(suite: &mut Suite) {
    use meta::*;
    suite.server(UNKNOWN_KEYS_TOLERATED, unknown_meta_keys);
    let keys = [KEY_FORMAT, KEY_REVERSE_DNS, RESERVED_PREFIX, RESERVED_PREFIX_LEGACY];
    suite.rule(keys, Reads::Messages, keys_are_well_formed).needs("a message with _meta");
    suite
        .rule([SERVER_INFO, discover::SERVER_INFO], Reads::Messages, results_name_the_server)
        .only(&[Form::Result]);
    suite
        .rule(TRACE_CONTEXT, Reads::Messages, trace_context_is_well_formed)
        .needs("traceparent, tracestate or baggage in _meta");
}

async fn unknown_meta_keys(s: &Server) -> Verdict {
    control(s, s).await?;
    let request =
        ordinary(s, s).meta("dev.caliper/note", json!({"nested": [1, null]})).meta("unprefixed", "x");
    let request = request.meta("traceparent", "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01");
    request.send().await?.expect_result("a request with _meta keys of the client's own").map(drop)
}

/// A key of `_meta`, or an extension's id, that breaks no MUST.
pub struct Key<'a> {
    /// Without its slash.
    pub prefix: Option<&'a str>,
    /// Whether its name has only the characters that it MAY have. No sentence forbids others between its ends.
    pub is_plain: bool,
}

impl<'a> Key<'a> {
    pub fn parse(key: &'a str) -> Option<Self> {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        let has_only = |word: &str, inside: &str| word.chars().all(|c| is_edge(c) || inside.contains(c));
        let is_label = |label: &str| {
            label.starts_with(|c: char| c.is_ascii_alphabetic())
                && label.ends_with(is_edge)
                && has_only(label, "-")
        };
        let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
        let is_valid = prefix.is_none_or(|prefix| prefix.split('.').all(is_label))
            && (name.is_empty() || (name.starts_with(is_edge) && name.ends_with(is_edge)));
        is_valid.then(|| Self { prefix, is_plain: has_only(name, "-_.") })
    }
}

fn keys_are_well_formed(m: &Seen, out: &mut Checks) {
    let lists = m.result().raw_entries().filter(|(name, _)| LISTS.iter().any(|list| name == list));
    let nested = lists.flat_map(|(_, list)| list.items()).map(|item| item.get("_meta"));
    let is_echo = |key| m.pairing.request().is_some_and(|request| request.meta().get(key).exists());
    for (key, _) in [m.meta()].into_iter().chain(nested).flat_map(Json::entries) {
        if is_well_known(key) {
            out.pass(meta::KEY_FORMAT);
            out.pass(meta::KEY_REVERSE_DNS);
            out.pass([meta::RESERVED_PREFIX, meta::RESERVED_PREFIX_LEGACY]);
        } else if !is_echo(key) {
            judge_key(key, m.revision, out);
        }
    }
}

/// Official extensions add keys that we cannot list, so all under the official prefix count as theirs.
fn is_well_known(key: &str) -> bool {
    key.strip_prefix(OFFICIAL_PREFIX)
        .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

fn judge_key(key: &str, revision: Revision, out: &mut Checks) {
    let violation =
        |complaint: &str| Violation::new(format!("the _meta key {:?} {complaint}", clip(key, 80))).key(key);
    let Some(parsed) = Key::parse(key) else {
        return out.fail(meta::KEY_FORMAT, violation("is not of the form `name` or `com.example/name`"));
    };
    out.check(meta::KEY_FORMAT, parsed.is_plain, || {
        violation(
            "has a character in its name besides letters, digits and `-_.`, which a strict peer may refuse",
        )
        .remedy("keep it if a host demands this very key, and otherwise rename it")
        .warn_only()
    });
    let Some(prefix) = parsed.prefix.filter(|_| !key.starts_with(OFFICIAL_PREFIX)) else { return };
    let labels: Vec<_> = prefix.split('.').collect();
    let is_domain = |label: &&str| TOP_LEVEL_DOMAINS.contains(label);
    let is_forward = labels.len() > 1
        && labels.last().is_some_and(is_domain)
        && !is_domain(&labels[0])
        && labels[0].len() > 2;
    out.check(meta::KEY_REVERSE_DNS, !is_forward, || {
        violation("has its domain forwards, not in reverse order")
    });
    let telling =
        if revision == Revision::V2025_06_18 { labels.get(..labels.len() - 1) } else { labels.get(1..2) };
    let is_reserved =
        telling.unwrap_or_default().iter().any(|label| matches!(*label, "mcp" | "modelcontextprotocol"));
    out.check([meta::RESERVED_PREFIX, meta::RESERVED_PREFIX_LEGACY], !is_reserved, || {
        violation("has a prefix that MCP reserves")
    });
}

fn results_name_the_server(m: &Seen, out: &mut Checks) {
    let Some(request) = m.request().filter(|_| m.envelope.result == Type::Object) else { return };
    let requirement = if request.is(Method::Discover) { discover::SERVER_INFO } else { meta::SERVER_INFO };
    out.check(requirement, m.meta().get(meta_key::SERVER_INFO).exists(), || {
        format!(
            "the result of {} has no {} in its _meta",
            request.method_name().unwrap_or_default(),
            meta_key::SERVER_INFO
        )
    });
}

fn trace_context_is_well_formed(m: &Seen, out: &mut Checks) {
    for (key, value) in m.meta().entries() {
        let is_valid = match key {
            "traceparent" => value.as_str().is_some_and(is_traceparent),
            "tracestate" => {
                value.as_str().is_some_and(|list| members(list).all(|member| is_pair(member, "_-*/@")))
            }
            "baggage" => value
                .as_str()
                .is_some_and(|list| members(list).all(|member| is_pair(member, "!#$%&'*+-.^_`|~"))),
            _ => continue,
        };
        if m.pairing.request().is_none_or(|request| request.meta().get(key).to_value() != value.to_value()) {
            out.check(meta::TRACE_CONTEXT, is_valid, || {
                Violation::new(format!("_meta.{key} is not in its W3C format")).key(key)
            });
        }
    }
}

/// `version-trace-parent-flags` in lower-case hex. A version after 00 may add fields.
fn is_traceparent(text: &str) -> bool {
    let is_hex = |field: &str, length| {
        field.len() == length && field.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_id = |field: &str, length| is_hex(field, length) && field.bytes().any(|b| b != b'0');
    match text.split('-').collect::<Vec<_>>()[..] {
        [version, trace, parent, flags, ref more @ ..] => {
            let is_version = is_hex(version, 2) && version != "ff" && (version != "00" || more.is_empty());
            is_version && is_id(trace, 32) && is_id(parent, 16) && is_hex(flags, 2)
        }
        _ => false,
    }
}

fn members(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|member| !member.is_empty())
}

fn is_pair(member: &str, punctuation: &str) -> bool {
    member.split_once('=').is_some_and(|(key, value)| {
        let is_key = !key.is_empty()
            && key.trim_end().chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c));
        is_key && value.bytes().all(|byte| matches!(byte, b'\t' | b' '..=b'~'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_follow_the_grammar_of_the_specification() {
        for valid in ["name", "a.b_c-d", "com.example/x", "com.example/", "ui/resourceUri", "a-1.b2/9"] {
            assert!(Key::parse(valid).is_some_and(|key| key.is_plain), "{valid}");
        }
        for unusual in ["openai/toolInvocation/invoking", "a b", "com.example/a:b"] {
            assert!(Key::parse(unusual).is_some_and(|key| !key.is_plain), "{unusual}");
        }
        for invalid in ["_private", "end-", "1com.example/x", "com..example/x", "a/b/", "/x", "a_b/c", "é"] {
            assert!(Key::parse(invalid).is_none(), "{invalid}");
        }
    }

    #[test]
    fn a_traceparent_has_four_hex_fields_and_no_zero_id() {
        let parent = |version, trace: &str, rest| {
            is_traceparent(&format!("{version}-{}-00f067aa0ba902b7-01{rest}", trace.repeat(32)))
        };
        assert!(parent("00", "a", "") && parent("01", "a", "-more"));
        assert!(
            !parent("00", "0", "")
                && !parent("00", "A", "")
                && !parent("ff", "a", "")
                && !parent("00", "a", "-more")
        );
    }
}
