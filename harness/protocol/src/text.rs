//! Fitting a subject's text into a message.

use std::borrow::Cow;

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

/// The error for an id or glob that names none of `ids`.
pub fn unknown_id(id: &str, ids: &[&str]) -> String {
    let nearest = ids.iter().min_by_key(|known| strsim::levenshtein(known, id)).unwrap_or(&"");
    format!("no requirement matches {id:?}; the nearest is {nearest}")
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
