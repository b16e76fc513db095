//! The two parsers agree, on JSON and on what is nearly JSON.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::document::Document;
use super::{MAX_DEPTH, quick, thorough};

/// Whether serde_json reads `text` as the quick parser does, if that accepts it.
fn parsers_agree(text: &str) -> bool {
    quick::parse(text, |_, _| ()).is_none_or(|quick| {
        let written = |document: &Document| serde_json::to_string(&document.root()).ok();
        let is_same = |thorough: Document| written(&thorough) == written(&quick);
        thorough::parse(text, |_, _| ()).is_ok_and(is_same)
    })
}

const SCALARS: &[&str] = &[
    "null",
    "true",
    "false",
    "0",
    "-0",
    "-0.0",
    "7",
    "-7",
    "1.0",
    "1.5e3",
    "1E-400",
    "1e999",
    "-1e999",
    "0.1",
    "9223372036854775807",
    "9223372036854775808",
    "-9223372036854775808",
    "-9223372036854775809",
    "18446744073709551615",
    "18446744073709551616",
    "123456789012345678901234567890.5",
];
const STRING_PARTS: &[&str] = &[
    "a",
    "id",
    "é",
    "😀",
    "\u{7f}",
    "sixteen letters.",
    r"\n",
    r#"\""#,
    r"\\",
    r"\/",
    r"\u0000",
    r"\u00E9",
    r"\ud83d\ude00",
    r"\ud83d",
    r"\ude00",
];
const DAMAGE: &[&str] = &[
    "", " ", "\r", "\t", "\u{c}", "\u{0}", "\u{feff}", "\u{a0}", ",", ":", "\"", "\\", "{", "}", "[", "]",
    "0", "-", "+", ".", "e", "NaN", "Infinity", "'", "/**/", r"\u12", r"\x",
];

fn string() -> impl Strategy<Value = String> {
    prop::collection::vec(select(STRING_PARTS), 0..4).prop_map(|parts| format!("\"{}\"", parts.concat()))
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![select(SCALARS).prop_map(String::from), string()].prop_recursive(4, 24, 4, |value| {
        let member = (string(), value.clone()).prop_map(|(key, value)| format!("{key}: {value}"));
        prop_oneof![
            prop::collection::vec(value, 0..4).prop_map(|items| format!("[{}]", items.join(","))),
            prop::collection::vec(member, 0..4).prop_map(|members| format!("{{{}}}", members.join(" ,"))),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn on_json_and_on_each_damage_to_it(text in text(), at: prop::sample::Index, cut in 0..2usize) {
        prop_assert!(parsers_agree(&text));
        let mut characters: Vec<_> = text.chars().map(String::from).collect();
        let at = at.index(characters.len());
        let kept = characters[at].repeat(1 - cut);
        for damage in DAMAGE {
            characters[at] = format!("{damage}{kept}");
            prop_assert!(parsers_agree(&characters.concat()), "{}", characters.concat());
        }
    }
}

#[test]
fn at_the_limit_of_depth() {
    for depth in MAX_DEPTH - 2..MAX_DEPTH + 3 {
        assert!(parsers_agree(&format!("{}1{}", "[".repeat(depth), "]".repeat(depth))));
    }
}

#[test]
fn ordinary_json_takes_the_quick_way() {
    let text = format!(r#"{{"a\n": [{}], "é": "\u00e9"}} "#, SCALARS.join(","));
    let mut members = Vec::new();
    assert!(quick::parse(&text, |name, place| members.push((name.to_vec(), &text[place]))).is_some());
    assert_eq!(members[0].0, b"a\n");
    assert_eq!(members[1], ("é".into(), r#""\u00e9""#));
}
