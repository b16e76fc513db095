//! What changed in a tool's input or output schema, in words.

use std::collections::HashSet;

use protocol::change::Kind;
use protocol::text::clip;
use serde_json::Value;
use values::inclusion::{self, Gap, Lack, annotations, gaps};

use super::differences::Differences;

/// How much of a value, and of each side of a changed description, is shown.
const SHOWN: usize = 60;
const VALUES_SHOWN: usize = 6;
/// How much of what two descriptions share is shown before their difference.
const LEAD: usize = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Input,
    Output,
}

/// Whether the new schema lacks what the old one took, or the reverse.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Narrowed,
    Widened,
}

pub fn compare(side: Side, name: &str, old: &Value, new: &Value, found: &mut Differences) {
    if old == new {
        return;
    }
    let (narrowed, widened) = ((Way::Narrowed, gaps(old, new)), (Way::Widened, gaps(new, old)));
    let ((risky, risks), (harmless, others)) =
        if side == Side::Input { (narrowed, widened) } else { (widened, narrowed) };
    for gap in &risks {
        let kind = match gap.lack {
            Lack::Unknown(_) => Kind::NotComparable,
            // A caller's argument is lost even where it is let through. A result's further field is not read.
            Lack::Undeclared { is_forbidden: false } if side == Side::Output => Kind::Compatible,
            _ => Kind::Breaking,
        };
        found.add(kind, name, side.sentence(gap, risky));
    }
    // A property that is new or gone, or a changed type, shows in both directions.
    let is_two_way =
        |gap: &Gap| matches!(gap.lack, Lack::Kinds { .. } | Lack::Required { .. } | Lack::Undeclared { .. });
    let told: HashSet<_> = risks.iter().filter(|gap| is_two_way(gap)).map(|gap| &gap.path).collect();
    let is_news =
        |gap: &&Gap| !(matches!(gap.lack, Lack::Unknown(_)) || is_two_way(gap) && told.contains(&gap.path));
    others
        .iter()
        .filter(is_news)
        .for_each(|gap| found.add(Kind::Compatible, name, side.sentence(gap, harmless)));

    let later = annotations(new);
    for (path, was, now) in
        annotations(old).iter().filter_map(|(path, was)| Some((path, was, later.get(path)?)))
    {
        let [before, after] = [was, now].map(|it| it.descriptions.join(" "));
        let description = reworded(Some(&before), Some(&after));
        description
            .inspect(|change| found.add(Kind::Description, name, format!("{} {change}", side.place(path))));
        if was.default != now.default {
            let change = changed("default", was.default, now.default);
            found.add(Kind::Description, name, format!("{} {change}", side.place(path)));
        }
    }
}

impl Side {
    fn place(self, path: &str) -> String {
        match (self, path) {
            (Self::Input, "") => "the input".into(),
            (Self::Output, "") => "the result".into(),
            (Self::Input, path) => format!("argument {path}"),
            (Self::Output, path) => format!("result field {path}"),
        }
    }

    fn sentence(self, Gap { path, lack }: &Gap, way: Way) -> String {
        let either =
            |narrowed: &str, widened: &str| if way == Way::Narrowed { narrowed } else { widened }.to_owned();
        let can_be = either("can no longer be", "can now be");
        let what = match lack {
            Lack::Kinds { lost, kept } if kept.is_empty() => format!("{can_be} {}", kinds(lost)),
            Lack::Kinds { lost, kept } => {
                format!("{can_be} {}, {} {}", kinds(lost), either("only", "not only"), kinds(kept))
            }
            Lack::Values(values) => {
                let shown: Vec<_> = values.iter().take(VALUES_SHOWN).map(shown).collect();
                format!(
                    "{can_be} {}{}",
                    shown.join(", "),
                    if values.len() > VALUES_SHOWN { ", …" } else { "" }
                )
            }
            Lack::Keyword { name, inner, outer } if way == Way::Narrowed => {
                changed(name, inner.as_ref(), Some(outer))
            }
            Lack::Keyword { name, inner, outer } => changed(name, Some(outer), inner.as_ref()),
            Lack::Required { is_declared: true } => either("is now required", "is now optional"),
            Lack::Required { is_declared: false } => either("is new, and required", "is gone"),
            Lack::Undeclared { is_forbidden: true } if (self, way) == (Self::Output, Way::Widened) => {
                "is new, and the old schema forbids further fields".into()
            }
            Lack::Undeclared { .. } => either("is gone", "is new"),
            Lack::Alternative(Some((tag, value))) => {
                format!("{can_be} the alternative with {tag} {}", shown(value))
            }
            Lack::Alternative(None) => either("has lost one of its alternatives", "has a new alternative"),
            Lack::Unknown(why) => format!("has a schema that {why}"),
        };
        format!("{} {what}", self.place(path))
    }
}

fn shown(value: &Value) -> String {
    clip(&value.to_string(), SHOWN).into()
}

fn changed(keyword: &str, old: Option<&Value>, new: Option<&Value>) -> String {
    match (old.map(shown), new.map(shown)) {
        (Some(was), Some(now)) => format!("has {keyword} {now}, not {was}"),
        (Some(was), None) => format!("no longer has {keyword} {was}"),
        (None, now) => format!("now has {keyword} {}", now.unwrap_or_default()),
    }
}

fn kinds(kinds: &[inclusion::Kind]) -> String {
    use inclusion::Kind::*;
    let is_any_number = kinds.contains(&Integer) && kinds.contains(&Fraction);
    let name = |kind: &inclusion::Kind| match kind {
        Integer if is_any_number => Some("a number"),
        Fraction if is_any_number => None,
        Integer => Some("an integer"),
        Fraction => Some("a fraction"),
        String => Some("a string"),
        Boolean => Some("a boolean"),
        Array => Some("an array"),
        Object => Some("an object"),
        Null => Some("null"),
    };
    kinds.iter().filter_map(name).collect::<Vec<_>>().join(" or ")
}

/// How a description has changed, from shortly before the first difference. White space is no change.
pub fn reworded(old: Option<&str>, new: Option<&str>) -> Option<String> {
    let [was, now] =
        [old, new].map(|text| text.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" "));
    let skipped =
        was.chars().zip(now.chars()).take_while(|(one, other)| one == other).count().saturating_sub(LEAD);
    let skipped = if was.chars().count().max(now.chars().count()) <= SHOWN { 0 } else { skipped };
    let quote = |text: &str| {
        format!(
            "\"{}{}\"",
            if skipped > 0 { "…" } else { "" },
            clip(&text.chars().skip(skipped).collect::<String>(), SHOWN)
        )
    };
    (was != now).then(|| match (was.is_empty(), now.is_empty()) {
        (true, _) => format!("now says {}", quote(&now)),
        (_, true) => format!("no longer says {}", quote(&was)),
        _ => format!("says {}, not {}", quote(&now), quote(&was)),
    })
}
