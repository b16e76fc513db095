//! Fitting a subject's text into a message.

use std::borrow::Cow;

use wildmatch::WildMatch;

/// At most `limit` characters of `text`, with an ellipsis where it was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Bytes as text, with `\xNN` for each one that is not UTF-8.
pub fn escape_invalid(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// `1 tool`, `2 tools`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`.
pub fn joined(items: &[impl AsRef<str>]) -> String {
    match &items.iter().map(AsRef::as_ref).collect::<Vec<_>>()[..] {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        few => few.concat(),
    }
}

/// `12,345`.
pub fn grouped(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// The line that the byte at `offset` is on, from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

pub fn any_matches(globs: &[String], text: &str) -> bool {
    globs.iter().any(|glob| WildMatch::new(glob).matches(text))
}

/// The error for an id or glob that names none of `ids`.
pub fn unknown_id(id: &str, ids: &[&str]) -> String {
    format!("no requirement matches {id:?}; the nearest is {}", nearest(id, ids).unwrap_or_default())
}

pub fn nearest<'a>(name: &str, names: &[&'a str]) -> Option<&'a str> {
    names.iter().copied().min_by_key(|known| strsim::levenshtein(&known.to_lowercase(), &name.to_lowercase()))
}

/// The words of a name or a sentence, in lower case: `apiKey`, `API_KEY` and `Api key` all give `api`, `key`.
pub fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in text.chars() {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.extend(if c.is_alphanumeric() { c } else { ' ' }.to_lowercase());
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// Whether any of `words` is in `list`, which has spaces between its words.
pub fn any_word_in(words: &[String], list: &str) -> bool {
    words.iter().any(|word| list.split_whitespace().any(|listed| listed == word))
}
