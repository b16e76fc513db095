//! Masking inside the values of JSON, so that it stays JSON. The text may be cut short, as evidence is.

use std::ops::Range;

use super::matching::Match;

/// Members whose values are the protocol's own words, whatever a secret happens to spell.
const VOCABULARY: [&str; 6] = ["jsonrpc", "id", "method", "type", "resultType", "protocolVersion"];

/// The inside of a string, or a bare number or word.
struct Scalar {
    at: Range<usize>,
    is_string: bool,
    is_vocabulary: bool,
}

/// What to replace in `text`, and with what.
pub fn masks(text: &str, matches: &[Match]) -> Vec<(Range<usize>, String)> {
    let (mut masks, mut matches) = (Vec::new(), matches);
    for Scalar { at, is_string, is_vocabulary } in scalars(text) {
        matches = &matches[matches.partition_point(|found| found.at.end <= at.start)..];
        let within = matches.iter().take_while(|found| found.at.start < at.end);
        let mut within = within.filter(|found| !(found.is_word && is_vocabulary));
        if is_string {
            let inside = within.map(|found| found.at.start.max(at.start)..found.at.end.min(at.end));
            masks.extend(inside.map(|range| (range, MASK.to_owned())));
        } else if within.next().is_some() {
            masks.push((at, format!("\"{MASK}\"")));
        }
    }
    masks
}

fn scalars(text: &str) -> impl Iterator<Item = Scalar> {
    let is_between = |byte: &u8| b"{}[],: \t\r\n".contains(byte);
    let (bytes, mut next, mut key) = (text.as_bytes(), 0, "");
    std::iter::from_fn(move || {
        let first = next + bytes.get(next..)?.iter().position(|byte| !is_between(byte))?;
        let (is_string, mut is_escaped) = (bytes[first] == b'"', false);
        let start = first + usize::from(is_string);
        let length = bytes[start..].iter().position(|byte| {
            let ends =
                if is_string { *byte == b'"' && !is_escaped } else { is_between(byte) || *byte == b'"' };
            is_escaped = *byte == b'\\' && !is_escaped;
            ends
        });
        let at = start..length.map_or(bytes.len(), |length| start + length);
        next = at.end + usize::from(is_string);
        let is_key = bytes.get(next..).is_some_and(|rest| rest.trim_ascii_start().starts_with(b":"));
        let is_vocabulary = is_key || VOCABULARY.contains(&key);
        key = if is_key { &text[at.clone()] } else { "" };
        Some(Scalar { at, is_string, is_vocabulary })
    })
}

pub const MASK: &str = "[redacted]";
