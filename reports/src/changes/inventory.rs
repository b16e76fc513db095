//! What changed in what a server offers: its lists and its capabilities.

use std::collections::{BTreeMap, BTreeSet};

use protocol::Role;
use protocol::change::Kind;
use protocol::inventory::Inventory;
use protocol::report::Run;
use serde_json::{Value, json};

use super::differences::Differences;
use super::schemas::reworded;
use super::tools;

/// One of a server's lists.
struct List {
    noun: &'static str,
    /// The member by which a caller names an item.
    key: &'static str,
    /// An item that is new, and has one of these of an item that is gone, is taken for that under a new name.
    likeness: [&'static str; 2],
    compare: fn(&str, &Value, &Value, &mut Differences),
}

const TOOLS: List =
    List { noun: "tool", key: "name", likeness: ["description", "inputSchema"], compare: tools::compare };
const PROMPTS: List =
    List { noun: "prompt", key: "name", likeness: ["description", "arguments"], compare: prompt };
const TEMPLATES: List =
    List { noun: "template", key: "uriTemplate", likeness: ["name", "description"], compare: template };

pub fn compare(old: &Run, new: &Run, found: &mut Differences) {
    let (Some(before), Some(after)) = (&old.inventory, &new.inventory) else {
        return compare_names(old, new, found);
    };
    for (list, was, now) in [
        (TOOLS, &before.tools, &after.tools),
        (PROMPTS, &before.prompts, &after.prompts),
        (TEMPLATES, &before.templates, &after.templates),
    ] {
        match (was, now) {
            (Some(was), Some(now)) => list.compare(was, now, found),
            _ => {
                found.add(Kind::NotComparable, &format!("{}s", list.noun), lacks(was, now, "the whole list"))
            }
        }
    }
    for (was, now) in before.resources.iter().zip(&after.resources) {
        for scheme in was.schemes.difference(&now.schemes) {
            let message =
                format!("none has the scheme {scheme}: now, which may be a change of data or of code");
            found.add(Kind::NotComparable, "resources", message);
        }
    }
    // An older revision lacks some capabilities, and each era has its own.
    if old.revision.era() == new.revision.era() && old.revision <= new.revision {
        let (was, now) = (capabilities(before), capabilities(after));
        for (kind, from, to, message) in
            [(Kind::Breaking, &was, &now, "is no longer declared"), (Kind::Compatible, &now, &was, "is new")]
        {
            // What is inside a capability comes and goes with it.
            let is_outermost = |path: &&Vec<&str>| {
                let parent = &path[..path.len() - 1];
                !from.contains(parent) || to.contains(parent)
            };
            let changed = from.difference(to).filter(is_outermost);
            changed.for_each(|path| found.add(kind, &format!("capability {}", path.join(".")), message));
        }
    }
    if before.refused_revisions.contains(&new.revision) {
        found.add(Kind::Compatible, &format!("revision {}", new.revision), "is new");
    }
    let instructions = reworded(before.instructions.as_deref(), after.instructions.as_deref());
    instructions.inspect(|change| found.add(Kind::Description, "instructions", change));
}

/// A report of format 1 may have no more than the names of the tools, and so has one of `fuzz` or `watch`.
fn compare_names(old: &Run, new: &Run, found: &mut Differences) {
    let named = |run: &Run| {
        let has_read_them = !run.tools.is_empty() || !(run.partial || run.fuzzed_seconds.is_some());
        has_read_them.then(|| run.tools.iter().map(|name| json!({"name": name})).collect::<Vec<_>>())
    };
    if let (Some(was), Some(now)) = (named(old), named(new)) {
        TOOLS.compare(&was, &now, found);
    }
    if new.subject.role == Role::Server {
        let message = lacks(&old.inventory, &new.inventory, "more than the names of the tools");
        found.add(Kind::NotComparable, "schemas, prompts and templates", message);
    }
}

fn lacks<T>(old: &Option<T>, new: &Option<T>, what: &str) -> String {
    match (old, new) {
        (None, None) => format!("neither report has {what}"),
        (None, _) => format!("the old report does not have {what}"),
        _ => format!("the new report does not have {what}"),
    }
}

fn by<'a>(key: &str, items: impl IntoIterator<Item = &'a Value>) -> BTreeMap<&'a str, &'a Value> {
    items.into_iter().filter_map(|item| Some((item[key].as_str()?, item))).collect()
}

impl List {
    fn compare(&self, old: &[Value], new: &[Value], found: &mut Differences) {
        let (was, now) = (by(self.key, old), by(self.key, new));
        let added = now.iter().filter(|(key, _)| !was.contains_key(*key));
        let mut by_likeness = BTreeMap::<_, Vec<_>>::new();
        for (key, item) in added.clone() {
            self.likenesses(item).for_each(|likeness| by_likeness.entry(likeness).or_default().push(*key));
        }
        for (key, item) in &was {
            let name = format!("{} {key}", self.noun);
            if let Some(later) = now.get(key) {
                let description = reworded(item["description"].as_str(), later["description"].as_str());
                description.inspect(|change| found.add(Kind::Description, &name, change));
                (self.compare)(&name, item, later, found);
                continue;
            }
            let heir =
                self.likenesses(item).find_map(|it| by_likeness.get(&it).filter(|keys| keys.len() == 1));
            let renamed =
                heir.map(|keys| format!(", and seems to be renamed to {}", keys[0])).unwrap_or_default();
            found.add(Kind::Breaking, &name, format!("is gone{renamed}"));
        }
        added.for_each(|(key, _)| found.add(Kind::Compatible, &format!("{} {key}", self.noun), "is new"));
    }

    fn likenesses(&self, item: &Value) -> impl Iterator<Item = String> {
        // Two tools without arguments are not alike for that.
        let is_telling = |it: &&Value| {
            it.is_string()
                || it[0].is_object()
                || it["properties"].as_object().is_some_and(|it| !it.is_empty())
        };
        self.likeness.iter().map(|member| &item[member]).filter(is_telling).map(Value::to_string)
    }
}

fn prompt(name: &str, old: &Value, new: &Value, found: &mut Differences) {
    let [was, now] =
        [old, new].map(|prompt| by("name", prompt["arguments"].as_array().into_iter().flatten()));
    for argument in was.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
        let [before, after] = [&was, &now].map(|arguments| arguments.get(argument));
        let mut add = |kind, what: &str| found.add(kind, name, format!("argument {argument} {what}"));
        match [before, after].map(|argument| argument.map(|it| it["required"] == true)) {
            [Some(_), None] => add(Kind::Breaking, "is gone"),
            [None, Some(true)] => add(Kind::Breaking, "is new, and required"),
            [Some(false), Some(true)] => add(Kind::Breaking, "is now required"),
            [None, Some(false)] => add(Kind::Compatible, "is new"),
            [Some(true), Some(false)] => add(Kind::Compatible, "is now optional"),
            _ => {}
        }
        let description = before
            .zip(after)
            .and_then(|(was, now)| reworded(was["description"].as_str(), now["description"].as_str()));
        description.inspect(|change| add(Kind::Description, change));
    }
}

fn template(name: &str, old: &Value, new: &Value, found: &mut Differences) {
    for (member, kind) in [("mimeType", Kind::Breaking), ("name", Kind::Description)] {
        match (old[member].as_str(), new[member].as_str()) {
            (Some(was), Some(now)) if was != now => {
                found.add(kind, name, format!("its {member} went from {was} to {now}"))
            }
            (Some(was), None) => found.add(kind, name, format!("no longer has the {member} {was}")),
            _ => {}
        }
    }
}

/// The path of each capability and of each flag that is set, such as `resources`, `subscribe`.
fn capabilities(inventory: &Inventory) -> BTreeSet<Vec<&str>> {
    let (mut found, mut due) = (BTreeSet::new(), vec![(Vec::new(), &inventory.capabilities)]);
    while let Some((path, value)) = due.pop() {
        // An empty one of these declares nothing, and what is inside each member is that one's own affair.
        let is_open = path.first().is_some_and(|it| ["experimental", "extensions"].contains(it));
        let members = value.as_object().into_iter().flatten().filter(|_| !(is_open && path.len() > 1));
        let declared = members.filter(|(_, value)| value.is_object() || **value == true);
        due.extend(declared.map(|(name, value)| ([&path[..], &[name.as_str()]].concat(), value)));
        found.extend((path.len() > usize::from(is_open)).then_some(path));
    }
    found
}
