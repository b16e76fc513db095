//! Strings that fit a length, a pattern, a format, or what an argument's name suggests.

use protocol::gate::{MADE_UP_HOST as HOST, MADE_UP_URL as URL, made_up};
use protocol::model::Choices;
use protocol::text::words;
use serde_json::Value;

use crate::facts::{Facts, MAX_WEIGHT};
use crate::pattern::Pattern;
use crate::sampling;

/// Lawful strings that are often mishandled.
const AWKWARD: &[&str] = &["", "é😀\u{2028}𝒳", "a\nb\r\n\t\"\\", " ", "\0", "null", "%2F%", "{{x}}${x}"];

pub struct Text {
    pub min: usize,
    pub max: usize,
    /// Never empty. The first is the plain one.
    known: Vec<String>,
    source: Source,
}

enum Source {
    /// Anything else could name a real host, or would miss the format.
    KnownOnly,
    Pattern(Box<Pattern>),
    Free,
}

impl Text {
    pub fn new(facts: Facts, name: &str) -> Option<Self> {
        let (min, max) = (facts.at_least("minLength"), facts.at_most("maxLength"));
        if min > max.min(MAX_WEIGHT) {
            return None;
        }
        let fits = move |text: &String| (min..=max).contains(&text.chars().count());
        let formatted = facts.each("format").find_map(|format| made_up(format.as_str()?));
        let usual = formatted.or_else(|| by_name(name));
        let names_a_host = usual.is_some_and(|text| text.contains(HOST));
        let pattern = facts.each("pattern").find_map(|source| Pattern::new(source.as_str()?, min));
        let (known, source) = match pattern {
            Some(pattern) => {
                let usual =
                    usual.into_iter().chain([URL]).filter(|text| pattern.matches(text)).map(String::from);
                let drawn = sampling::some(|choices| pattern.draw(choices))
                    .filter(|text| !names_a_host && !names_real_host(text));
                let mut known: Vec<_> = usual.chain(drawn).filter(fits).take(8).collect();
                let first = known.iter().position(|text| !text.is_empty() && text != URL).unwrap_or(0);
                known.rotate_left(first);
                (known, if names_a_host { Source::KnownOnly } else { Source::Pattern(pattern.into()) })
            }
            None if names_a_host || formatted.is_some() => {
                (Vec::from_iter(usual.map(String::from)), Source::KnownOnly)
            }
            None => {
                let word = "caliper".chars().cycle().take(7.clamp(min, max)).collect();
                (usual.map(String::from).into_iter().chain([word]).filter(fits).collect(), Source::Free)
            }
        };
        (!known.is_empty()).then_some(Self { min, max, known, source })
    }

    pub fn weight(&self) -> usize {
        self.known.iter().map(String::len).fold(16, usize::max)
    }

    pub fn has_pattern(&self) -> bool {
        matches!(self.source, Source::Pattern(_))
    }

    pub fn is_free(&self) -> bool {
        matches!(self.source, Source::Free)
    }

    /// The plain string, or for a later `nth` a different one if there is any.
    pub fn plain(&self, nth: usize) -> String {
        let text = &self.known[nth % self.known.len()];
        if self.is_free() && nth > 0 {
            format!("{nth}{text}").chars().take(self.max).collect()
        } else {
            text.clone()
        }
    }

    pub fn edges(&self) -> Vec<String> {
        if !self.is_free() {
            return self.known.clone();
        }
        let awkward = AWKWARD.iter().map(|text| text.to_string());
        let lengths = [self.min, self.max.min(self.min.max(4096))].map(|length| "é".repeat(length));
        let all = awkward.clone().take(3).chain(lengths).chain(awkward.skip(3));
        all.filter(|text| (self.min..=self.max).contains(&text.chars().count())).collect()
    }

    pub fn draw(&self, choices: &mut Choices<'_>) -> String {
        let drawn = match &self.source {
            Source::KnownOnly => return self.plain(choices.below(self.known.len())),
            Source::Pattern(pattern) => pattern.draw(choices),
            Source::Free => {
                let length = choices.within(self.min..=self.max.min(self.min + 16));
                (0..length).map(|_| character(choices)).collect()
            }
        };
        if names_real_host(&drawn) { self.plain(0) } else { drawn }
    }
}

/// Mostly one that is printable ASCII, or that means something to a parser or a terminal.
fn character(choices: &mut Choices<'_>) -> char {
    const SPECIAL: &str = "/\\'\"`$%&*.:<=?{\0\t\r\n\x0b\x1b\x7f¥Ⱥ\u{202e}\u{feff}\u{fffd}🕴";
    let codes = match choices.below(6) {
        0 | 1 => 0x20..=0x7e,
        2 | 3 => return SPECIAL.chars().nth(choices.below(SPECIAL.chars().count())).unwrap_or_default(),
        4 => 0..=0xff,
        _ => 0..=char::MAX as usize,
    };
    char::from_u32(choices.within(codes) as u32).unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// Whether `value`, given for an argument called `name`, could send the subject to no real host.
pub fn is_harmless(value: &Value, name: &str) -> bool {
    match value {
        Value::String(text) if names_a_host(name) => text.contains(".invalid") && !names_real_host(text),
        Value::String(text) => !names_real_host(text),
        Value::Array(items) => items.iter().all(|item| is_harmless(item, name)),
        Value::Object(members) => members.iter().all(|(name, member)| is_harmless(member, name)),
        _ => true,
    }
}

fn names_real_host(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| {
        let host = rest.split(['/', '?', '#', ':']).next().unwrap_or_default();
        !host.is_empty() && !host.ends_with(".invalid")
    })
}

pub fn names_a_host(name: &str) -> bool {
    by_name(name).is_some_and(|text| text.contains(HOST))
}

/// What an argument with this name usually holds.
pub fn by_name(name: &str) -> Option<&'static str> {
    let words = words(name);
    match words.last()?.as_str() {
        "url" | "urls" | "uri" | "uris" | "endpoint" | "link" | "href" | "website" | "webhook" => Some(URL),
        "host" | "hosts" | "hostname" | "domain" | "domains" | "server" | "address" | "ip" => Some(HOST),
        "email" | "emails" => made_up("email"),
        "date" => made_up("date"),
        "timezone" | "tz" => made_up("time-zone"),
        "time" => made_up("local-time"),
        _ => None,
    }
}
