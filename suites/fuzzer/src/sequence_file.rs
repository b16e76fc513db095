//! The file of a case that is a sequence of calls.

use std::collections::BTreeSet;

use protocol::Revision;
use protocol::sequence::Step;
use serde::{Deserialize, Serialize};
use toml_edit::DocumentMut;

use crate::case_format::{Noted, Problem};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SequenceFile {
    pub format: u32,
    pub revision: Revision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Noted>,
    pub step: Vec<Step>,
}

impl SequenceFile {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let file: Self = toml::from_str(text)?;
        let mut known: BTreeSet<_> = checks::app::BUILT_IN.into();
        for (number, step) in (1..).zip(&file.step) {
            let unknown = step.uses().into_iter().find(|name| !known.contains(&**name));
            let unknown = unknown.map(|name| format!("no step before it saves {name:?}"));
            if let Some(cause) = unknown.or_else(|| step.save.values().find_map(values::learned::flaw_of)) {
                return Err(Problem::Step { number, cause });
            }
            known.extend(step.save.keys().map(String::as_str));
        }
        Ok(file)
    }

    /// Arguments stay on the lines of their step.
    pub fn text(&self) -> Result<String, Problem> {
        let mut document: DocumentMut = toml::to_string(self)?.parse()?;
        for step in document["step"].as_array_of_tables_mut().into_iter().flat_map(|steps| steps.iter_mut()) {
            step.iter_mut().for_each(|(_, item)| item.make_value());
            step.fmt();
        }
        Ok(document.to_string())
    }
}
