//! Keeping a subject's text inert.

use std::fmt::Write;

/// `text` on one line, with a visible escape for each character that could steer a terminal, reorder what
/// is shown, or that XML forbids.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' => shown.extend(c.escape_default()),
            _ if c.is_ascii_control() => _ = write!(shown, "\\x{:02x}", u32::from(c)),
            _ if c.is_control() || is_invisible(c) => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

/// Direction marks, line separators, the byte order mark and the two non-characters of XML.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// As [`visible`], and safe in a CI log: runners obey a line that starts with `::`, and `##[` or `##vso[`
/// anywhere in one.
pub fn loggable(text: &str) -> String {
    let shown = visible(text).replace("##[", "##\\x5b").replace("##vso[", "##vso\\x5b");
    if shown.trim_start().starts_with("::") { shown.replacen(':', "\\x3a", 1) } else { shown }
}

/// As [`visible`], keeping line breaks.
#[cfg(feature = "formats")]
pub fn visible_lines(text: &str) -> String {
    text.lines().map(|line| visible(line) + "\n").collect()
}

/// The lines of text that is meant to have several, such as stderr, with tabs as spaces.
pub fn lines(text: &str) -> impl Iterator<Item = String> {
    text.trim_end().lines().map(|line| line.replace('\t', "    "))
}

/// Each distinct item once, in order.
pub fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// Each distinct item once, separated by commas.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    distinct(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// A saved report may come from anyone, so only a plain link is offered.
pub fn plain_link(url: &str) -> Option<&str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~:/?#=%+,@".contains(c);
    Some(url).filter(|url| url.starts_with("https://") && url.chars().all(is_plain))
}

/// `text` in lines of about `width` characters, broken only after a comma or semicolon.
pub fn wrapped(text: &str, width: usize) -> Vec<String> {
    let (mut lines, mut line, mut part) = (Vec::new(), String::new(), String::new());
    let mut words = text.split_inclusive(' ').peekable();
    while let Some(word) = words.next() {
        part += word;
        if word.ends_with(", ") || word.ends_with("; ") || words.peek().is_none() {
            if !line.is_empty() && line.len() + part.len() > width {
                lines.push(std::mem::take(&mut line).trim_end().into());
            }
            line += &std::mem::take(&mut part);
        }
    }
    lines.push(line);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_escapes() {
        assert_eq!(visible("é\x1b[2J\0\r\n\u{9b}\u{202e}"), r"é\x1b[2J\x00\r\n\u{9b}\u{202e}");
    }

    #[test]
    fn workflow_commands_are_defused() {
        assert_eq!(loggable("  ::error::x ##[group]"), r"  \x3a:error::x ##\x5bgroup]");
        assert_eq!(loggable("std::fmt"), "std::fmt");
    }
}
