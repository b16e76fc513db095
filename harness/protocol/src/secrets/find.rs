//! Finding secrets by where they stand: in a URL, after a name that says so, or among a command's arguments.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::plain::{is_named_a_secret, is_path, is_plain, looks_random};

/// A shorter argument, or segment of a URL's path, is not taken for a key just by its looks.
const SHORTEST_KEY: usize = 8;
/// The same for an argument that the user typed, who would have to export it for a rerun.
const SHORTEST_TYPED_KEY: usize = 20;

/// A secret within some text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub at: Range<usize>,
    /// What it stands under, such as `api-key`.
    pub name: String,
}

/// Where a command comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Typed,
    Configuration,
}

/// The secrets in each word of a command.
pub fn in_command(command: &[String], origin: Origin) -> Vec<Vec<Found>> {
    let shortest = if origin == Origin::Typed { SHORTEST_TYPED_KEY } else { SHORTEST_KEY };
    let each = |(nth, word): (usize, &String)| {
        let flag = command[..nth].last().filter(|flag| flag.starts_with('-') && !flag.contains('='));
        let mut found = in_text(word);
        match flag.filter(|flag| !word.starts_with("--") && is_named_a_secret(flag, word)) {
            Some(flag) => found.push(Found { at: 0..word.len(), name: flag.clone() }),
            None if nth > 0 => found.extend(bare_keys(word, shortest, flag.map_or("key", String::as_str))),
            None => {}
        }
        apart(found)
    };
    command.iter().enumerate().map(each).collect()
}

/// The secrets in a URL, a connection string, a header, JSON or a line of shell. They are in order and apart.
pub fn in_text(text: &str) -> Vec<Found> {
    let urls = text.match_indices("://").flat_map(|(at, mark)| {
        let rest = &text[at + mark.len()..];
        in_url(rest.split([' ', '\n', '"', '\'']).next().unwrap_or_default(), text)
    });
    apart(urls.chain(after_names(text)).collect())
}

/// Keeps the widest of those that overlap.
pub fn apart(mut found: Vec<Found>) -> Vec<Found> {
    found.retain(|found| !found.at.is_empty());
    found.sort_by_key(|found| (found.at.start, std::cmp::Reverse(found.at.end)));
    found.dedup_by(|later, earlier| {
        let overlaps = later.at.start < earlier.at.end;
        if overlaps {
            earlier.at.end = earlier.at.end.max(later.at.end);
        }
        overlaps
    });
    found
}

/// `part` has to be a slice of `whole`.
fn found(part: &str, whole: &str, name: &str) -> Found {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    Found { at: start..start + part.len(), name: name.into() }
}

/// `url` is what follows the scheme. It is not parsed, as people paste passwords into it unescaped.
fn in_url(url: &str, whole: &str) -> Vec<Found> {
    let authority = url.split(['/', '?', '#']).next().unwrap_or_default();
    let is_port = |text: &str| text == "{port}" || text.bytes().all(|byte| byte.is_ascii_digit());
    let is_cut_short =
        authority.rsplit_once(':').is_some_and(|(_, port)| !is_port(port) && !port.ends_with(']'));
    let at = if is_cut_short && !authority.contains('@') { url.rfind('@') } else { authority.rfind('@') };
    let (user, rest) = at.map_or(("", url), |at| (&url[..at], &url[at + 1..]));
    let mut all = Vec::new();
    let (name, password) = user.split_once(':').unwrap_or((user, ""));
    all.extend((!password.is_empty()).then(|| found(password, whole, "password")));
    all.extend(is_key(name, SHORTEST_KEY).then(|| found(name, whole, "token")));
    let (path, query) = rest.split_once(['?', '#']).unwrap_or((rest, ""));
    let keys =
        path.split('/').skip(1).filter(|segment| !authority.is_empty() && is_key(segment, SHORTEST_KEY));
    all.extend(keys.map(|key| found(key, whole, "key")));
    for (name, value) in query.split(['&', '#']).map(|pair| pair.split_once('=').unwrap_or(("query", pair))) {
        let decoded = percent_decode_str(value).decode_utf8_lossy();
        let is_secret =
            ["code", "auth"].contains(&name) || is_named_a_secret(name, &decoded) || !is_plain(&decoded);
        all.extend((is_secret && !value.is_empty() && value != "{port}").then(|| found(value, whole, name)));
    }
    all
}

fn is_key(text: &str, shortest: usize) -> bool {
    let is_file = text.rsplit_once('.').is_some_and(|(_, end)| end.len() <= 5 && !looks_random(end));
    text.len() >= shortest && looks_random(text) && !is_file && !is_path(text)
}

fn bare_keys<'a>(word: &'a str, shortest: usize, name: &'a str) -> impl Iterator<Item = Found> + 'a {
    let values = word.split([' ', '"', '\'']).map(move |token| match token.split_once('=') {
        Some((name, value)) if !value.trim_matches('=').is_empty() && !looks_random(name) => (name, value),
        _ => (name, token),
    });
    // Addresses, packages and images have secrets only in their own places.
    let is_bare =
        |value: &str| !value.contains(['$', '\\']) && !value.contains("://") && !value.starts_with('@');
    values
        .filter(move |(_, value)| is_bare(value) && is_key(value, shortest))
        .map(|(name, key)| found(key, word, name))
}

/// `password=X`, `"apiKey": "X"`, `Authorization: Bearer X`, and `--token X` within one text.
fn after_names(text: &str) -> impl Iterator<Item = Found> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    text.split(move |c| !is_in_name(c)).filter(|name| !name.is_empty()).filter_map(move |name| {
        let Range { start, end } = found(name, text, "").at;
        let rest = text[end..].trim_start_matches(['"', '\'']);
        let value = match rest.trim_start_matches(' ').strip_prefix(['=', ':']) {
            Some(value) => value.trim_start_matches(' '),
            None if name.starts_with("--") || name == "Bearer" => rest.strip_prefix(' ')?,
            None => return None,
        };
        let (quote, value) = match value.split_at_checked(1) {
            Some((quote @ ("\"" | "'"), value)) => (Some(quote), value),
            _ => (None, value),
        };
        let value =
            ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
        let is_the_rest =
            start == 0 && (name.starts_with('-') || rest.starts_with(':') || !value.contains([' ', ';']));
        let value = match quote {
            Some(quote) => value.split(quote).next()?,
            None if is_the_rest => value,
            None => value.split([' ', '\n', ';', '&', ',', '"', '\'', '}']).next()?,
        };
        let is_reference =
            value.starts_with("${") || (value.strip_prefix('$')).is_some_and(|it| !looks_random(it));
        let is_value = !is_reference && !value.starts_with("--") && !value.starts_with("//");
        // The user of a URL may be called `token`, and its password is found as that.
        let is_user = text[..start].ends_with("://");
        (is_value && !is_user && is_named_a_secret(name, value)).then(|| found(value, text, name))
    })
}
