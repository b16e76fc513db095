//! Strings that match a schema's `pattern`.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::string::string_regex_parsed;
use proptest::test_runner::TestRunner;
use regex_syntax::hir::{Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

use crate::ecma::Regex;

const MAX_SOURCE_BYTES: usize = 2048;
const MAX_MATCH_BYTES: usize = 4096;

pub struct Pattern {
    strategy: BoxedStrategy<String>,
    regex: Regex,
}

impl Pattern {
    /// `None` for a pattern with look-around, or one whose matches are too long.
    pub fn new(source: &str, min_length: usize) -> Option<Self> {
        let hir =
            regex_syntax::parse(Some(source).filter(|source| source.len() <= MAX_SOURCE_BYTES)?).ok()?;
        let slacks = [u32::try_from(min_length * 2).ok()?.max(8), 1];
        let mut tamed = slacks.into_iter().map(|slack| tame(&hir, slack));
        let hir =
            tamed.find(|hir| hir.properties().maximum_len().is_some_and(|bytes| bytes <= MAX_MATCH_BYTES))?;
        let strategy = string_regex_parsed(&hir).ok()?.boxed();
        Some(Self { strategy, regex: Regex::new(source)? })
    }

    pub fn strategy(&self) -> BoxedStrategy<String> {
        self.strategy.clone()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.regex.matches(&text.into()) == Some(true)
    }
}

/// Drops anchors, which proptest refuses, and bounds repetition. Classes keep to ASCII where they can,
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

/// A few values of `strategy`, the same ones every time.
pub fn samples<S: Strategy>(strategy: S) -> impl Iterator<Item = S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..32).filter_map(move |_| strategy.new_tree(&mut runner).ok().map(|tree| tree.current()))
}
