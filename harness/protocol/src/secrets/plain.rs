//! Telling words, numbers and paths from text that could be a key, and the names that stand for secrets.

use std::path::Path;

use crate::text::{any_word_in, words};

/// What may stand between the words of a plain value.
const SEPARATORS: &str = " -_./\\:,=@~*";
/// The longest word that is still taken for one.
const LONGEST_WORD: usize = 24;

/// A name that ends in one of these stands for a secret, however the word is joined to the rest.
const SECRET_ENDINGS: [&str; 10] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "credential",
    "credentials",
    "authorization",
    "cookie",
];
/// And so does one whose last word is among these.
const SECRET_WORDS: &str = "key pass pw pwd pat pin bearer sig signature";
/// These make a secret of any value that is not plain.
const SUSPECT_WORDS: &str = "auth oauth dsn session code keys tokens secrets headers webhook";
/// The word before `key` in a name that stands for none.
const OTHER_KEYS: &str = "sort primary foreign partition cache public";
/// Values that switch something on or off.
const SWITCHES: &str = "true false none null yes no on off 0 1";

/// Whether `text` is plainly a few words, a number or a path.
pub fn is_plain(text: &str) -> bool {
    is_path(text)
        || (text.chars().all(|c| c.is_alphanumeric() || SEPARATORS.contains(c)) && !looks_random(text))
}

/// Whether some run of letters and digits in it is neither a word nor a number.
pub fn looks_random(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric()).any(|piece| {
        let (length, pairs) = (piece.chars().count(), || piece.chars().zip(piece.chars().skip(1)));
        let humps = pairs().filter(|(a, b)| a.is_lowercase() && b.is_uppercase()).count();
        match pairs().filter(|(a, b)| a.is_numeric() != b.is_numeric()).count() {
            0 => length > LONGEST_WORD || humps * 5 > length + 2,
            // Such as `utf8` and `4o`.
            1 => length > 4,
            _ => true,
        }
    })
}

/// A key in Base64 may begin with a slash too, but what follows is not a folder here.
pub fn is_path(text: &str) -> bool {
    let path = Path::new(text);
    let top = || path.components().take(2).collect::<std::path::PathBuf>();
    ["./", "../", "~/"].iter().any(|start| text.starts_with(start))
        || (path.has_root() && top().is_dir())
        || (text.contains(['/', '\\', '.']) && path.exists())
}

/// Whether the name of a flag, variable, header or parameter says that `value` is a secret.
pub fn is_named_a_secret(name: &str, value: &str) -> bool {
    let words = words(name);
    let (rest, last) = words.split_at(words.len().saturating_sub(1));
    let says_secret = |words: &[String]| {
        any_word_in(words, SECRET_WORDS)
            || words.iter().any(|it| SECRET_ENDINGS.iter().any(|end| it.ends_with(end)))
    };
    let is_no_secret = value.is_empty()
        || any_word_in(&[value.to_lowercase()], SWITCHES)
        || words.first().is_some_and(|first| first == "no")
        || (any_word_in(last, "key") && any_word_in(&rest[rest.len().saturating_sub(1)..], OTHER_KEYS));
    !is_no_secret
        && ((says_secret(last) && !is_path(value))
            || ((says_secret(rest) || any_word_in(&words, SUSPECT_WORDS)) && !is_plain(value)))
}

/// Whether the value of a variable that is set for the subject is a secret. Several words may be a passphrase.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let words = words(value);
    let calls_itself_one = words.len() > 1 && any_word_in(&words, "secret token password");
    is_named_a_secret(name, value)
        || !is_plain(value)
        || (!is_path(value) && (value.contains(' ') || calls_itself_one))
}
