//! What an argument is for, as its name, description and format say.

use protocol::text::{any_word_in, words};

use crate::text::names_a_host;
use crate::{Holds, Slot};

pub(super) const IDS: &str =
    "id uuid guid key code slug sku ref reference handle number no identifier sha hash";
pub(super) const NAMES: &str = "name title label tag username";
pub(super) const CURSORS: &str = "cursor token continuation marker next";
const PATHS: &str = "path file filename filepath dir directory folder";
/// Words of a name that do not say which kind of record is meant.
const NOT_NOUNS: &str = "get list read show find search query fetch lookup create add new make insert update edit set \
    delete remove all by of for to from the a an with in on data result item record entry row value info detail";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Id,
    Name,
    Path,
    Cursor,
    Search,
    Sql,
    /// A program or a formula, so that an error in it is ours.
    Code,
    /// A URL or a host, which stays made up.
    Host,
    Date,
    /// How long to take, which stays short.
    Pace,
    /// An offset, an index or a count.
    Position,
    Other,
}

/// What a slot is for, and the words by which values are matched to it.
#[derive(Clone, Debug)]
pub struct Purpose {
    pub meaning: Meaning,
    /// The kinds of record that it may name.
    pub nouns: Vec<String>,
    pub(super) words: Vec<String>,
    pub described: Vec<String>,
}

impl Purpose {
    /// `owner` are the nouns of the tool, prompt or template that takes it.
    pub fn of(slot: &Slot, owner: &[String]) -> Self {
        let (words, described) = (singulars(&slot.name), singulars(&slot.description));
        let nouns = [nouns(&slot.name), nouns(&slot.parent)].into_iter().find(|nouns| !nouns.is_empty());
        let meaning = meaning(slot, &words, &described, owner);
        Self { meaning, nouns: nouns.unwrap_or_else(|| owner.into()), words, described }
    }

    /// Whether a value that a refusal offers may be meant for it.
    pub fn takes_choices(&self) -> bool {
        matches!(self.meaning, Meaning::Id | Meaning::Name | Meaning::Other)
    }

    /// Whether it has to name something that exists, more often than not.
    pub fn is_a_reference(&self) -> bool {
        matches!(self.meaning, Meaning::Id | Meaning::Name | Meaning::Path | Meaning::Cursor)
    }
}

fn meaning(slot: &Slot, name: &[String], described: &[String], owner: &[String]) -> Meaning {
    let last = &name[name.len().saturating_sub(1)..];
    let (is, says) = (|list| any_word_in(last, list), |list| any_word_in(described, list));
    let opens_with = |list| any_word_in(&described[..described.len().min(4)], list);
    let is_of_a_page = any_word_in(name, "page next continuation") || says("page pagination cursor");
    match slot.holds {
        Holds::Choice(_) => Meaning::Other,
        _ if any_word_in(
            name,
            "duration delay sleep wait timeout interval ms milli millisecond second sec",
        ) =>
        {
            Meaning::Pace
        }
        Holds::Number if is("id no identifier") || opens_with("id") => Meaning::Id,
        Holds::Number
            if is("offset skip start end index position page limit size count line head tail top n") =>
        {
            Meaning::Position
        }
        Holds::Number if is(IDS) => Meaning::Id,
        Holds::Number => Meaning::Other,
        _ if names_a_host(&slot.name) || slot.plain.as_str().is_some_and(|it| it.contains(".invalid")) => {
            Meaning::Host
        }
        _ if is("cursor continuation") || (is("token after before marker page") && is_of_a_page) => {
            Meaning::Cursor
        }
        _ if is("sql")
            || (is("query statement") && (says("sql select") || any_word_in(owner, "sql table"))) =>
        {
            Meaning::Sql
        }
        _ if is("script expression expr function formula program command cmd snippet")
            || (name.concat() == "code"
                && (described.is_empty() || says("execute run evaluate python javascript"))) =>
        {
            Meaning::Code
        }
        _ if slot.format.starts_with("date")
            || is("date day since until")
            || says("yyyy")
            || opens_with("date") =>
        {
            Meaning::Date
        }
        _ if is(PATHS)
            || opens_with("path")
            || (is("source destination src dest") && says_no_other(described)) =>
        {
            Meaning::Path
        }
        _ if slot.format.starts_with("uuid") || is(IDS) || opens_with("id uuid slug") => Meaning::Id,
        _ if is("query q search pattern keyword term filter prefix") => Meaning::Search,
        _ if is(NAMES) || opens_with("name") => Meaning::Name,
        _ => Meaning::Other,
    }
}

fn says_no_other(described: &[String]) -> bool {
    described.is_empty() || any_word_in(described, PATHS)
}

/// The words of a name that may say which kind of record it is about: `issue` for `list_issues` and `issueId`.
pub fn nouns(name: &str) -> Vec<String> {
    let mut nouns = singulars(name);
    nouns.retain(|word| {
        ![IDS, "name", NOT_NOUNS].iter().any(|list| any_word_in(std::slice::from_ref(word), list))
    });
    nouns
}

/// Near enough to make a word equal its plural.
pub(super) fn singulars(text: &str) -> Vec<String> {
    let singular = |word: String| match word.strip_suffix("ies") {
        Some(stem) if stem.len() > 2 => format!("{stem}y"),
        _ if ["sses", "ches", "xes", "shes"].iter().any(|end| word.ends_with(end)) => {
            word[..word.len() - 2].into()
        }
        _ if word.len() > 2 && !word.ends_with("ss") => word.strip_suffix('s').unwrap_or(&word).into(),
        _ => word,
    };
    words(text).into_iter().map(singular).collect()
}
