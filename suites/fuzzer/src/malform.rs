//! What can be done to a message of either side: respelling, damage, size and cuts.

use std::fmt::Write;

use protocol::model::generate::UNKNOWN_MEMBER;
use protocol::model::{Choices, hard};
use serde_json::{Value, json};

use crate::step::{Fill, Send};

/// A lone byte of each kind, a sequence cut short, an overlong form, a surrogate, and Latin-1.
const NOT_UTF8: &[&[u8]] =
    &[b"\xff", b"\x80", b"\xe2\x82", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf5\x80\x80\x80", b"caf\xe9"];

#[rustfmt::skip]
const ODD_JSON: &[&str] = &[
    r#""\ud800""#, r#""\udc00\ud800""#, r#""\u0000""#, r#""\x41""#, "\"\t\"", "\"\0\"", "1e999", "-1e999", "1e-999",
    "NaN", "Infinity", "-0", "01", "1.", "123456789012345678901234567890", r#"{"a":1,"a":2}"#, "[1,]", "'a'",
];

/// The same message, spelled as no serializer of ours would.
pub fn respelled(message: &Value, choices: &mut Choices<'_>) -> Send {
    let text = message.to_string();
    match choices.below(4) {
        0 => Send { crlf: true, ..Send::text(text) },
        1 => Send::text(format!(" \t{text} ")),
        2 => Send::text(escape_all_but_ascii(&text)),
        _ => Send::text(text.replacen("\"jsonrpc\":", "\"\\u006asonrpc\" :\t", 1)),
    }
}

pub fn not_json(message: &Value, choices: &mut Choices<'_>) -> Send {
    let text = message.to_string();
    let boundaries: Vec<_> = text.char_indices().map(|(at, _)| at).collect();
    let (before, after) = text.split_at(choices.of(&boundaries));
    Send::text(match choices.below(8) {
        0 | 1 => before.into(),
        2 => after.into(),
        3 => format!("{before}{}{after}", choices.of(&["\"", ",", "}", "\\", "\0", "\r", ":"])),
        4 => text.repeat(2),
        5 => format!("{}{text}", choices.of(&["\u{feff}", "a", "\0", "data: ", "//"])),
        6 => choices.of(&["", " ", "\r", "{", "[", "\"", "Content-Length: 2"]).into(),
        _ => hard::text(choices).replace('\n', " "),
    })
}

/// Bad bytes, odd JSON, or some depth.
pub fn light_fill(choices: &mut Choices<'_>) -> Fill {
    match choices.below(7) {
        0..=2 => Fill::Bytes(choices.of(NOT_UTF8).into()),
        3..=5 => Fill::Raw(choices.of(ODD_JSON).into()),
        _ => Fill::Depth(choices.of(&[20, 70, 130, 300, 1100])),
    }
}

pub fn heavy_fill(choices: &mut Choices<'_>) -> Fill {
    match choices.below(3) {
        0 | 1 => Fill::Letters(choices.of(&[70_000, 1_100_000, 4_200_000, 12_000_000])),
        _ => Fill::Depth(choices.of(&[10_000, 100_000])),
    }
}

/// The same message in two or three writes.
pub fn cut(mut send: Send, choices: &mut Choices<'_>) -> Send {
    let length = send.text.len();
    let in_a_character: Vec<_> = (0..length).filter(|at| !send.text.is_char_boundary(*at)).collect();
    for _ in 0..=choices.below(2) {
        send.cuts.push(match choices.below(4) {
            0 | 1 if !in_a_character.is_empty() => choices.of(&in_a_character),
            0..=2 => 1 + choices.below(length),
            // Just before the line ending, or inside it.
            _ => length + choices.below(2),
        });
    }
    send.cuts.sort_unstable();
    send.cuts.dedup();
    send
}

pub fn bad_envelope(mut message: Value, choices: &mut Choices<'_>) -> Value {
    let body = if message.get("result").is_some() { "result" } else { "params" };
    let member = choices.of(&["id", "jsonrpc", "method", body]);
    match choices.below(8) {
        0 | 1 => _ = message.as_object_mut().map(|members| members.remove(member)),
        2 => message[member] = Value::Null,
        3 => message[member] = json!([message[member].take()]),
        4 => {
            message[member] =
                choices.of(&[json!(2.0), json!("1.0"), json!(1.5), json!(true), json!({})].each_ref()).clone()
        }
        5 => message["id"] = hard::number(choices),
        6 => message[choices.of(&[UNKNOWN_MEMBER, "result", "error", "__proto__"])] = json!({}),
        _ => message = hard::value(choices, 1),
    }
    message
}

/// `id` is one that the subject has no reason to have used.
pub fn stray_response(id: u32, choices: &mut Choices<'_>) -> Value {
    let mut response = json!({"jsonrpc": "2.0", "id": id});
    match choices.below(4) {
        0 => response["result"] = json!({}),
        1 => response["result"] = hard::value(choices, 1),
        2 => response["error"] = json!({"code": hard::integer(choices), "message": hard::text(choices)}),
        _ => response = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "a"}}),
    }
    response
}

/// Outside ASCII and at `/`, JSON text can only be inside a string.
fn escape_all_but_ascii(text: &str) -> String {
    text.chars().fold(String::new(), |mut escaped, character| {
        match character {
            '/' => escaped.push_str("\\/"),
            ..='\x7f' => escaped.push(character),
            _ => character
                .encode_utf16(&mut [0; 2])
                .iter()
                .for_each(|unit| _ = write!(escaped, "\\u{unit:04X}")),
        }
        escaped
    })
}
