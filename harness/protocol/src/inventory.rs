//! What a server offers its callers, as a report keeps it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Revision;

/// A list is absent if it was not read to its end, and empty if the server does not have it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompts: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub templates: Option<Vec<Value>>,
    pub capabilities: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// The revisions that the server was seen not to speak. Others may not have been tried.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused_revisions: Vec<Revision>,
}

/// Resources are the user's data, so none is named.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub count: usize,
    pub schemes: BTreeSet<String>,
}

impl Inventory {
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let lists = [&mut self.tools, &mut self.prompts, &mut self.templates];
        lists.into_iter().flatten().flatten().chain([&mut self.capabilities])
    }
}
