//! The values in text that is written for a reader: after labels, in lists and tables, in quotes, or by their looks.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Match, Regex, escape};

use super::{Form, Vocabulary};
use crate::own_regex;

const MAX_LINES: usize = 200;
/// Of one line.
const MAX_BYTES: usize = 5000;
const MAX_VALUES: usize = 60;
/// In characters. They are not in the patterns, where each repeat of `\w` would cost some 50 kB.
const MAX_LABEL: usize = 31;
const MAX_CHOICE: usize = 41;

/// A value in a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub value: Range<usize>,
    /// The words that say what it is. It may be empty.
    pub label: Range<usize>,
}

/// Each pattern has the group `value`, and perhaps `label`. The more telling come first.
static IN_A_LINE: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        // `page token: abc`, `**Id:** 7`, `id=7`, `'name': 'users'`
        r#"(?<label>(?:[A-Za-z]+ )?[A-Za-z][\w-]*)[*'"`]*(?::[*]* +|=)[*'"`#]*(?<value>[\w/.~][^\s,;'"`)\]|*]*[\w/=]|[\w/])"#,
        // `Title: two words`
        r"^[\s*•-]*(?<label>[A-Za-z][\w -]*?)[*]*:[*]* +(?<value>\w.*\S)",
        // `[FILE] a name`, `- a name`, `1. a name`
        r"^\s*(?:\[(?<label>\w+)\]|[*•-]|[0-9]+[.)]) +(?<value>[\w/.~].*\S|\w)",
        // `'a name'`, `**a name**`
        r#"(?:(?<label>[A-Za-z]+) |^|\W)(?:['"`]|\*\*)(?<value>[\w/.~](?:[^'"`*]{0,80}[\w/])?)['"`*]"#,
        // a cell of a table, or the first word of a line
        r"(?:\| *|\t|^[\s*•-]*)(?<value>[\w/.~][^\s|,;:]*[\w/]|\w)",
        r"^\s*(?<value>[\w/.~].{0,60}\w)\s*$",
    ]
    .map(own_regex)
});

pub fn spans(text: &str) -> Vec<Span> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| own_regex(r"[\w/.~][\w/.:@+=~%-]*[\w/=]|\w"));
    let (mut all, mut start, mut heading) = (Vec::new(), 0, None);
    for line in text.split_inclusive('\n').take(MAX_LINES) {
        let (line, offset) = (line.trim_end(), start);
        start += text[start..].find('\n').map_or(0, |end| end + 1);
        if line.len() > MAX_BYTES {
            continue;
        }
        heading = heading.filter(|_| line.contains('|'));
        let mut spans: Vec<Span> = Vec::new();
        let mut add = |value: Range<usize>, label: Option<Range<usize>>| {
            let moved = |range: Range<usize>| range.start + offset..range.end + offset;
            let label = label.map(moved).or_else(|| column_title(text, heading?, &line[..value.start]));
            let value = moved(value);
            if spans.len() < MAX_VALUES && spans.iter().all(|known| known.value != value) {
                spans.push(Span { value, label: label.unwrap_or_default() });
            }
        };
        let is_sentence = |label: Match| {
            label.as_str().matches(' ').count() > 1 && label.as_str().chars().count() > MAX_LABEL
        };
        let found = IN_A_LINE.iter().flat_map(|pattern| pattern.captures_iter(line));
        for found in found.filter(|found| !found.name("label").is_some_and(is_sentence)) {
            found.name("value").inspect(|value| add(value.range(), found.name("label").map(|it| it.range())));
        }
        let mut previous = None;
        for word in WORD.find_iter(line) {
            match word.as_str().bytes().all(|byte| byte.is_ascii_alphabetic()) {
                true => previous = Some(word.range()),
                false if Form::of(word.as_str()) == Form::Word => previous = None,
                false => add(word.range(), previous.take().filter(|_| heading.is_none())),
            }
        }
        heading = line.contains('|').then(|| heading.unwrap_or(offset));
        all.extend(spans);
    }
    all
}

/// In a table whose first row begins at `heading`, the title of the column that follows `before` in its row.
fn column_title(text: &str, heading: usize, before: &str) -> Option<Range<usize>> {
    let mut cells = text[heading..].lines().next()?.split('|');
    let start =
        heading + cells.by_ref().take(before.matches('|').count()).map(|it| it.len() + 1).sum::<usize>();
    let cell = cells.next()?;
    let start = start + cell.len() - cell.trim_start().len();
    Some(start..start + cell.trim().len())
}

/// What an error offers in place of a value that it refuses: `must be one of low, normal or high`.
pub fn choices(text: &str) -> Vec<Span> {
    static OFFER: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(
            r#"(?i)(?:one of(?: the following| these)?|choose from|did you mean|\b(?:valid|allowed|available|supported|known|possible|accepted)(?: \w+){0,2}?(?: are|:))(?: \w+:)?:?(?<list>.+)|(?:should be|must be|expected) (?<quoted>['"`].+)"#,
        )
    });
    static BETWEEN: LazyLock<Regex> = LazyLock::new(|| own_regex(r",? (?:or|and) |[,|]|$"));
    static CHOICE: LazyLock<Regex> = LazyLock::new(|| own_regex(r"[\w/](?:[\w /:+-]|\.\w)*"));
    let offer = OFFER.captures(text).and_then(|found| found.name("list").or(found.name("quoted")));
    let Some(offer) = offer.filter(|offer| offer.end() <= MAX_BYTES) else { return Vec::new() };
    let (mut spans, mut start) = (Vec::new(), offer.start());
    for between in BETWEEN.find_iter(offer.as_str()).take(MAX_VALUES) {
        if let Some(choice) = CHOICE.find_at(&text[..offer.start() + between.start()], start) {
            let kept: String = choice.as_str().chars().take(MAX_CHOICE).collect();
            let value = choice.start()..choice.start() + kept.trim_end().len();
            spans.push(Span { value, label: 0..0 });
        }
        start = offer.start() + between.end();
    }
    spans
}

impl Span {
    /// A regular expression for the value in this place of such a text. Besides counts and punctuation, it holds only
    /// words of the vocabulary.
    pub fn pattern(&self, text: &str, vocabulary: &Vocabulary) -> String {
        let (before, value, after) =
            (&text[..self.value.start], &text[self.value.clone()], &text[self.value.end..]);
        self.after_label(before, vocabulary).unwrap_or_else(|| by_position(before)) + &capture(value, after)
    }

    /// A label outlasts a change in the number of lines.
    fn after_label(&self, before: &str, vocabulary: &Vocabulary) -> Option<String> {
        let label = before.get(self.label.clone())?.rsplit(' ').next().filter(|it| vocabulary.has(it))?;
        let between = before.get(self.label.end..).filter(|it| it.len() < 6 && it.contains([':', '=']))?;
        let lead = [label, between].concat();
        let earlier = before.matches(&lead).count().checked_sub(1)?;
        let is_plain = !between.contains(char::is_alphanumeric);
        is_plain.then(|| times(&format!(r"{}[\s\S]*?", escape(&lead)), earlier) + &escape(&lead))
    }
}

fn by_position(before: &str) -> String {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let partial = line.rsplit(char::is_whitespace).next().unwrap_or_default();
    let words = line[..line.len() - partial.len()].split_whitespace().count();
    let partial = match partial.contains(char::is_alphanumeric) {
        true => times(r"\S", partial.chars().count()),
        false => escape(partial),
    };
    let indent = if line.starts_with(char::is_whitespace) { r"\s+" } else { "" };
    format!("^{}{indent}{}{partial}", times(r".*\n", before.matches('\n').count()), times(r"\S+\s+", words))
}

fn capture(value: &str, after: &str) -> String {
    let rest_of_line = after.split('\n').next().unwrap_or_default();
    let spaces = value.split_whitespace().count().saturating_sub(1);
    match rest_of_line.chars().next().filter(|next| !next.is_whitespace()) {
        None if spaces > 0 && rest_of_line.trim().is_empty() => r"(.*\S)".into(),
        None => format!(r"({}\S+)", times(r"\S+\s+", spaces)),
        Some(next) if !next.is_alphanumeric() && !value.contains(next) => {
            format!(r"([^{}\n]+)", escape(&next.to_string()))
        }
        Some(_) => format!("(.{{{}}})", value.chars().count()),
    }
}

fn times(pattern: &str, count: usize) -> String {
    match count {
        0 => String::new(),
        1 => pattern.into(),
        _ => format!("(?:{pattern}){{{count}}}"),
    }
}
