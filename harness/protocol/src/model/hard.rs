//! Values that are lawful JSON and known to trip implementations.

use serde_json::{Value, json};

use super::Choices;

/// The largest integer that every JSON parser keeps exactly.
pub const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "", " ", " a ", "\t", "\n", "a\r\nb", "\r", "\n\n", "\0", "a\0b", "\u{1b}[31m", "\u{7f}",
    "\u{85}", "\u{a0}", "\u{2028}", "a\u{2029}b", "\u{feff}", "\u{200b}", "\u{202e}", "\u{fffd}", "\u{ffff}",
    "é", "e\u{301}", "ß", "İ", "日本語", "😀", "👩‍👩‍👧", "\u{10ffff}",
    "\"", "'", "\\", "\\u0000", "\\n", "`", "%", "%s", "%00", "%2F", "{}", "{0}", "{", "${a}", "<a>", "&", "+",
    "*", "(", "[", "?", "#", "/", ":", ".", ",", "=",
    "0", "-1", "1.5", "007", "1e999", "NaN", "null", "true", "undefined", "[]", "{\"a\":1}",
    "__proto__", "constructor", "toString", "self",
    "data: a", "=?base64?YQ==?=",
];

/// Text that is blank, long, or holds characters with a meaning in some layer.
pub fn text(choices: &mut Choices<'_>) -> String {
    let piece = choices.of(TEXTS);
    match choices.below(24) {
        0..=13 => piece.into(),
        14 | 15 => String::new(),
        16..=19 => format!("a{piece}b"),
        20 | 21 => format!("{piece}{}", choices.of(TEXTS)),
        22 => piece.repeat(choices.of(&[2, 64, 129, 300])),
        _ => "a".repeat(choices.of(&[128, 129, 256, 1025, 5000])),
    }
}

/// An integer at a boundary, small enough for any parser.
pub fn integer(choices: &mut Choices<'_>) -> i64 {
    let bits = choices.of(&[0, 1, 7, 8, 15, 16, 31, 32, 53]);
    let magnitude = ((1_i64 << bits) - choices.of(&[1, 0])).min(MAX_SAFE_INTEGER);
    if choices.one_in(4) { -magnitude } else { magnitude }
}

pub fn number(choices: &mut Choices<'_>) -> Value {
    match choices.below(8) {
        0..=3 => integer(choices).into(),
        4 => choices.of(&[json!(i64::MAX), json!(i64::MIN), json!(u64::MAX)].each_ref()).clone(),
        _ => choices.of(&[0.5, -0.0, 1.0, -1.5, 0.1, 1e21, 1e308, -1e308, 5e-324]).into(),
    }
}

/// Any value, with up to `depth` levels below it.
pub fn value(choices: &mut Choices<'_>, depth: usize) -> Value {
    let count = |choices: &mut Choices<'_>| 0..if depth == 0 { 0 } else { choices.below(3) };
    match choices.below(7) {
        0 => Value::Null,
        1 => choices.one_in(2).into(),
        2 => number(choices),
        3 | 4 => text(choices).into(),
        5 => count(choices).map(|_| value(choices, depth - 1)).collect(),
        _ => count(choices).map(|_| (text(choices), value(choices, depth - 1))).collect(),
    }
}
