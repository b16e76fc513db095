//! Finding known secrets in text, however they are escaped or encoded, and parts of them too.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::plain::{is_plain, looks_random};

/// A shorter value, such as the `1` of `PIN=1`, would match all over a report.
const WINDOW: usize = 4;
/// The shortest part of a secret that is masked: at one of its ends, within it, and however it looks.
const SHORTEST_END: usize = 6;
const SHORTEST_PART: usize = 8;
const SHORTEST_PLAIN_PART: usize = 16;
/// Bounds the work on a secret that repeats itself.
const MAX_REPEATS: usize = 4;

struct Known {
    bytes: Vec<u8>,
    /// Whether it could be an innocent word or number too.
    is_word: bool,
    /// Whether it is one token, so that no part of it is a scheme, a host or a key of JSON.
    is_opaque: bool,
}

pub struct Match {
    pub at: Range<usize>,
    pub is_word: bool,
}

#[derive(Default)]
pub struct Matcher {
    known: Vec<Known>,
    seen: FxHashSet<Vec<u8>>,
    /// Each run of bytes, with the secrets that have it and where.
    windows: FxHashMap<[u8; WINDOW], Vec<(usize, usize)>>,
}

impl Matcher {
    pub fn add(&mut self, secret: &str) {
        let bytes = Decoded::new(secret).bytes;
        if bytes.len() < WINDOW || !self.seen.insert(bytes.clone()) {
            return;
        }
        for (offset, window) in
            bytes.windows(WINDOW).enumerate().filter_map(|(at, it)| Some((at, it.first_chunk()?)))
        {
            let places = self.windows.entry(*window).or_default();
            if places.iter().rev().take_while(|(index, _)| *index == self.known.len()).count() < MAX_REPEATS {
                places.push((self.known.len(), offset));
            }
        }
        let is_word = is_plain(secret) && bytes.len() < SHORTEST_PLAIN_PART;
        self.known.push(Known { bytes, is_word, is_opaque: !secret.contains([' ', '/', '"', ':']) });
    }

    /// In order and apart. No match begins or ends inside an escape.
    pub fn find(&self, text: &str) -> Vec<Match> {
        if self.known.is_empty() {
            return Vec::new();
        }
        let (decoded, mut matches, mut at) = (Decoded::new(text), Vec::<Match>::new(), 0);
        while let Some(window) = decoded.bytes[at..].first_chunk::<WINDOW>() {
            let places = self.windows.get(window).into_iter().flatten();
            let lengths = places.filter_map(|&(index, offset)| {
                let known = &self.known[index];
                Some((known.length_at(offset, &decoded.bytes, at)?, known.is_word))
            });
            let Some((length, is_word)) = lengths.max() else {
                at += 1;
                continue;
            };
            let source = decoded.source(at..at + length, text);
            match matches.last_mut().filter(|last| last.at.end >= source.start) {
                Some(last) => {
                    *last = Match { at: last.at.start..source.end, is_word: last.is_word && is_word }
                }
                None => matches.push(Match { at: source, is_word }),
            }
            at += length;
        }
        matches
    }
}

impl Known {
    /// How much of `text` from `at` on is this secret from `offset` on, if that is enough to give something away.
    fn length_at(&self, offset: usize, text: &[u8], at: usize) -> Option<usize> {
        let length = self.bytes[offset..].iter().zip(&text[at..]).take_while(|(a, b)| a == b).count();
        let (before, after) = (&text[..at], &text[at + length..]);
        let (is_start, is_end) = (offset == 0, offset + length == self.bytes.len());
        if self.is_word {
            let is_alone = !continues_a_name(before.iter().rev()) && !continues_a_name(after.iter());
            return (is_start && is_end && is_alone).then_some(length);
        }
        if is_start && is_end {
            return Some(length);
        }
        // What stands around a part may be like the rest of the secret by chance.
        let part = &text[at..at + length];
        let length =
            part.iter().rposition(u8::is_ascii_alphanumeric).filter(|_| part[0].is_ascii_alphanumeric())? + 1;
        let ellipses = ["…", "..."].map(str::as_bytes);
        let is_cut = (is_start && ellipses.iter().any(|ellipsis| after.starts_with(ellipsis)))
            || (is_end && ellipses.iter().any(|ellipsis| before.ends_with(ellipsis)));
        let shortest = if is_start || is_end { SHORTEST_END } else { SHORTEST_PART };
        let tells = (self.is_opaque && (length >= SHORTEST_PLAIN_PART || (is_cut && length > WINDOW)))
            || (length >= shortest && looks_random(&String::from_utf8_lossy(&text[at..at + length])));
        tells.then_some(length)
    }
}

/// Whether a word with these bytes beside it is part of a longer name, as `tools` is of `tools/call`.
fn continues_a_name<'a>(mut beside: impl Iterator<Item = &'a u8>) -> bool {
    match beside.next() {
        Some(b'/' | b'.' | b'-' | b'_') => beside.next().is_some_and(u8::is_ascii_alphanumeric),
        next => next.is_some_and(u8::is_ascii_alphanumeric),
    }
}

/// Text with its backslash escapes and percent-encoding undone, however often they were applied.
struct Decoded {
    bytes: Vec<u8>,
    /// For each byte, where the character or escape that gave it begins.
    starts: Vec<usize>,
}

impl Decoded {
    fn new(text: &str) -> Self {
        let (mut decoded, mut rest) = (Self { bytes: Vec::new(), starts: Vec::new() }, text);
        while !rest.is_empty() {
            let start = text.len() - rest.len();
            rest = decode_next(rest, &mut decoded.bytes);
            decoded.starts.resize(decoded.bytes.len(), start);
        }
        decoded
    }

    fn source(&self, range: Range<usize>, text: &str) -> Range<usize> {
        let later = self.starts[range.end..].iter().find(|start| **start > self.starts[range.end - 1]);
        self.starts[range.start]..later.copied().unwrap_or(text.len())
    }
}

/// Adds what `text` begins with to `bytes`, and returns the rest.
fn decode_next<'a>(text: &'a str, bytes: &mut Vec<u8>) -> &'a str {
    let escaped = text.trim_start_matches('\\');
    let is_escape = escaped.len() < text.len();
    let byte = match escaped.split_at_checked(1) {
        Some(("%", rest)) => {
            let innermost = rest.trim_start_matches("25");
            hex(innermost, 2).or_else(|| (innermost.len() < rest.len()).then_some((b'%'.into(), innermost)))
        }
        Some(("x", rest)) if is_escape => hex(rest, 2),
        _ => None,
    };
    if let Some((byte, rest)) = byte {
        bytes.push(if byte == u16::from(b'+') { b' ' } else { byte as u8 });
        return rest;
    }
    let mut rest = escaped.chars();
    let (c, rest) = match (rest.next(), is_escape) {
        (None, _) => return "",
        (Some('u'), true) => unicode_escape(rest.as_str()).unwrap_or(('u', rest.as_str())),
        (Some('n'), true) => ('\n', rest.as_str()),
        (Some('r'), true) => ('\r', rest.as_str()),
        (Some('t'), true) => ('\t', rest.as_str()),
        (Some(c), _) => (c, rest.as_str()),
    };
    // A form writes a space as a plus.
    bytes.extend_from_slice(if c == '+' { ' ' } else { c }.encode_utf8(&mut [0; 4]).as_bytes());
    rest
}

/// What follows `\u`: one code unit, or the two of a surrogate pair.
fn unicode_escape(text: &str) -> Option<(char, &str)> {
    let (first, rest) = hex(text, 4)?;
    let second =
        rest.strip_prefix('\\').and_then(|it| hex(it.trim_start_matches('\\').strip_prefix('u')?, 4));
    let pair =
        second.and_then(|(second, rest)| Some((char::decode_utf16([first, second]).next()?.ok()?, rest)));
    char::from_u32(first.into()).map(|c| (c, rest)).or(pair).or(Some((char::REPLACEMENT_CHARACTER, rest)))
}

fn hex(text: &str, digits: usize) -> Option<(u16, &str)> {
    let (number, rest) =
        text.split_at_checked(digits).filter(|(it, _)| it.bytes().all(|b| b.is_ascii_hexdigit()))?;
    Some((u16::from_str_radix(number, 16).ok()?, rest))
}
