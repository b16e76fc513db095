//! The values that a scenario's `${name}`s stand for, and showing text without them.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use engine::runner::ServerRun;
use protocol::secrets::Learned;
use protocol::sequence::fill;
use tempfile::TempDir;
use values::learned::Form;
use values::{Slot, Values};

use super::expect::text_of;
use crate::app::operation::FOLDER;
use crate::app::privacy::{SHORTEST, mask, spellings};
use crate::app::trace::{UNIQUE, whole_names};
use crate::common::inventory::Listing;
use crate::prelude::*;

pub struct Bindings<'a> {
    run: &'a ServerRun,
    saved: BTreeMap<String, Value>,
    unique: String,
    folder: OnceCell<Option<TempDir>>,
}

impl<'a> Bindings<'a> {
    pub fn new(run: &'a ServerRun) -> Self {
        let unique = std::iter::repeat_with(fastrand::lowercase).take(8).collect();
        Self { run, saved: BTreeMap::new(), unique, folder: OnceCell::new() }
    }

    /// `tools` is the list that the scenario has read, if any.
    pub fn save(&mut self, name: &str, value: Value, tools: Option<&Listing>) {
        let walked = [List::Tools, List::Prompts, List::Templates].map(|list| list.walked(self.run));
        let pages = walked.iter().flatten().map(Rc::as_ref).chain(tools).flat_map(|listing| &listing.pages);
        let is_listed =
            |text: &str| pages.filter_map(|page| page.response.as_ref()).any(|it| it.text().contains(text));
        // The server may repeat it where we do not look for it, such as in a message that breaks a rule. A word of its
        // lists is no data, and has to stay whole in the report.
        if let Some(text) = value.as_str().filter(|it| !matches!(Form::of(it), Form::Date | Form::Number))
            && !is_listed(text)
        {
            self.run.options.secrets.learn(Learned::Value, text, !self.run.gate.is_disposable());
        }
        self.saved.insert(name.into(), value);
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        match (self.saved.get(name), name) {
            (Some(value), _) => Some(value.clone()),
            (None, UNIQUE) => Some(self.unique.as_str().into()),
            (None, FOLDER) => {
                let folder =
                    self.folder.get_or_init(|| TempDir::with_prefix("mcp-caliper-").ok()).as_ref()?;
                Some(folder.path().to_string_lossy().into())
            }
            (None, _) => None,
        }
    }

    /// A value that stands alone takes the type that `schema` has for its place.
    pub fn fill(&self, template: &Value, schema: Json) -> Option<Value> {
        let (mut filled, mut names) = (fill(template, &mut |name| self.get(name))?, Vec::new());
        whole_names(template, ("", ""), &mut names);
        let values = (schema.is_object() && !names.is_empty()).then(|| Values::new(&schema.to_value()).ok());
        let slots: Vec<Slot> = values.flatten().iter().flat_map(Values::slots).collect();
        for (_, pointer, slot) in names {
            if let Some((slot, value)) =
                slots.iter().find(|it| it.pointer == slot).zip(filled.pointer_mut(&pointer))
            {
                *value = slot.convert(value.take());
            }
        }
        Some(filled)
    }

    /// The server's text without secrets, and with names in the place of their values.
    pub fn hide(&self, text: &str) -> String {
        let mut known: Vec<_> = vec![(self.unique.clone(), UNIQUE)];
        known.extend(self.folder.get().and_then(|_| self.get(FOLDER)).map(|path| (text_of(&path), FOLDER)));
        // A flag or a digit gives nothing away, and would be found where it is not meant.
        let is_telling =
            |value: &Value| !(value.is_boolean() || value.is_null() || text_of(value).len() < SHORTEST);
        for (name, value) in
            self.saved.iter().filter(|(_, it)| is_telling(it) && !self.run.gate.is_disposable())
        {
            known.extend(spellings(value).map(|spelling| (spelling, name.as_str())));
        }
        mask(self.without_secrets(text), known)
    }

    pub fn without_secrets(&self, text: &str) -> String {
        self.run.options.secrets.without_secrets(text)
    }

    /// Lets `--verbose` show the values in the terminal.
    pub fn reveal(&self, scenario: &str) {
        for (name, value) in &self.saved {
            let stand_in = format!("in {scenario} on {}, ${{{name}}}", self.run.setting.revision);
            self.run.options.secrets.reveal(stand_in, text_of(value));
        }
    }
}
