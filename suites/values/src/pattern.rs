//! Strings that match a schema's `pattern`.

use protocol::model::Choices;
use regex_syntax::hir::{Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

use crate::ecma::Regex;

const MAX_SOURCE_BYTES: usize = 2048;
const MAX_MATCH_BYTES: usize = 4096;

pub struct Pattern {
    tamed: Hir,
    regex: Regex,
}

impl Pattern {
    /// `None` for a pattern with look-around, or one whose matches are too long.
    pub fn new(source: &str, min_length: usize) -> Option<Self> {
        let hir =
            regex_syntax::parse(Some(source).filter(|source| source.len() <= MAX_SOURCE_BYTES)?).ok()?;
        let slacks = [u32::try_from(min_length * 2).ok()?.max(8), 1];
        let mut tamed = slacks.into_iter().map(|slack| tame(&hir, slack));
        let tamed =
            tamed.find(|hir| hir.properties().maximum_len().is_some_and(|bytes| bytes <= MAX_MATCH_BYTES))?;
        Some(Self { tamed, regex: Regex::new(source)? })
    }

    pub fn draw(&self, choices: &mut Choices<'_>) -> String {
        draw(&self.tamed, choices)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.regex.matches(&text.into()) == Some(true)
    }
}

/// Drops anchors, and bounds repetition. Classes keep to ASCII where they can,
/// since `\d` and `\w` mean no more than that in a schema.
fn tame(hir: &Hir, slack: u32) -> Hir {
    let each = |parts: &[Hir]| parts.iter().map(|part| tame(part, slack)).collect();
    match hir.kind() {
        HirKind::Look(_) => Hir::empty(),
        HirKind::Class(Class::Unicode(class)) => {
            let mut ascii = ClassUnicode::new([ClassUnicodeRange::new(' ', '~')]);
            ascii.intersect(class);
            if ascii.ranges().is_empty() { hir.clone() } else { Hir::class(Class::Unicode(ascii)) }
        }
        HirKind::Repetition(Repetition { min, max, greedy, sub }) => {
            let max = Some(max.unwrap_or(u32::MAX).min(min.saturating_add(slack)));
            Hir::repetition(Repetition { min: *min, max, greedy: *greedy, sub: Box::new(tame(sub, slack)) })
        }
        HirKind::Capture(Capture { sub, .. }) => tame(sub, slack),
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
        _ => hir.clone(),
    }
}

fn draw(hir: &Hir, choices: &mut Choices<'_>) -> String {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
        HirKind::Literal(text) => String::from_utf8_lossy(&text.0).into(),
        HirKind::Class(Class::Unicode(class)) => {
            let mut left = choices.below(class.iter().map(ClassUnicodeRange::len).sum());
            let range =
                class.iter().find(|range| left.checked_sub(range.len()).map(|rest| left = rest).is_none());
            range
                .map(|range| (range.start()..=range.end()).nth(left).unwrap_or(range.end()))
                .into_iter()
                .collect()
        }
        HirKind::Repetition(Repetition { min, max, sub, .. }) => {
            let times = choices.within(*min as usize..=max.unwrap_or(*min) as usize);
            (0..times.min(MAX_MATCH_BYTES)).map(|_| draw(sub, choices)).collect()
        }
        HirKind::Capture(Capture { sub, .. }) => draw(sub, choices),
        HirKind::Concat(parts) => parts.iter().map(|part| draw(part, choices)).collect(),
        HirKind::Alternation(parts) => {
            choices.pick(parts).map(|part| draw(part, choices)).unwrap_or_default()
        }
    }
}
