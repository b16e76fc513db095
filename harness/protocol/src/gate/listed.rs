//! What a server has listed, as far as the gate needs to know it.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Guard;
use crate::Json;

/// Tools and prompts past these limits are not remembered, so only `--call` opens them.
const MAX_ITEMS: usize = 50_000;
const MAX_NAME_BYTES: usize = 512;
const MAX_WALKS: usize = 16;

#[derive(Debug)]
pub struct ListedTool {
    /// A tool that was ever listed as other than read-only stays so.
    pub is_read_only: bool,
    pub guard: Option<Rc<Guard>>,
    /// The size of its entry, by which a change is noticed.
    footprint: usize,
}

#[derive(Debug, Default)]
pub struct Listed {
    /// By name in lower case, and then as listed.
    tools: FxHashMap<String, BTreeMap<String, ListedTool>>,
    prompts: FxHashSet<String>,
    /// `None` until an opening has been answered.
    declares_tools: Option<bool>,
    /// Where the latest walks that began at the first page go on.
    next_cursors: VecDeque<String>,
    has_reached_the_end: bool,
    has_left_out_tools: bool,
}

impl Listed {
    pub fn learn_capabilities(&mut self, capabilities: Json) {
        self.declares_tools = self.declares_tools.max(Some(capabilities.get("tools").exists()));
    }

    /// Takes the page for `cursor`. `guard` is given a tool's name, its entry and whether it is read-only.
    pub fn learn_tools(
        &mut self,
        cursor: Json,
        page: Json,
        guard: impl Fn(&str, Json, bool) -> Option<Guard>,
    ) {
        for entry in page.get("tools").items() {
            let Some(name) = entry.get("name").as_str() else { continue };
            let folded = name.to_lowercase();
            if name.len() > MAX_NAME_BYTES
                || (self.tools.len() >= MAX_ITEMS && !self.tools.contains_key(&folded))
            {
                self.has_left_out_tools = true;
                continue;
            }
            let spellings = self.tools.entry(folded).or_default();
            let (known, footprint) = (spellings.get(name), entry.footprint());
            let is_read_only = entry.path("annotations.readOnlyHint").is_true()
                && known.is_none_or(|known| known.is_read_only);
            if known.is_none_or(|known| (known.is_read_only, known.footprint) != (is_read_only, footprint)) {
                let guard =
                    guard(name, entry, is_read_only).map(Rc::new).or(known.and_then(|it| it.guard.clone()));
                spellings.insert(name.into(), ListedTool { is_read_only, guard, footprint });
            }
        }
        let goes_on = !cursor.exists() || self.next_cursors.iter().any(|it| cursor == it.as_str());
        if goes_on && page.get("tools").is_array() && !self.has_reached_the_end {
            match page.get("nextCursor").as_str() {
                Some(next) => self.next_cursors.push_front(next.into()),
                None => self.has_reached_the_end = true,
            }
            self.next_cursors.truncate(MAX_WALKS);
        }
    }

    pub fn learn_prompts(&mut self, page: Json) {
        let names = page.get("prompts").items().filter_map(|prompt| prompt.get("name").as_str());
        let room = MAX_ITEMS.saturating_sub(self.prompts.len());
        self.prompts.extend(names.filter(|name| name.len() <= MAX_NAME_BYTES).take(room).map(Into::into));
    }

    pub fn has_prompt(&self, name: &str) -> bool {
        self.prompts.contains(name)
    }

    /// The tool of this name or, failing that, those that differ from it in letter case.
    pub fn tools_named(&self, name: &str) -> impl Iterator<Item = (&String, &ListedTool)> {
        let spellings = self.tools.get(&name.to_lowercase());
        let is_exact = spellings.is_some_and(|spellings| spellings.contains_key(name));
        spellings.into_iter().flatten().filter(move |(listed, _)| !is_exact || *listed == name)
    }

    pub fn tools(&self) -> impl Iterator<Item = (&String, &ListedTool)> {
        self.tools.values().flatten()
    }

    pub fn knows_every_tool(&self) -> bool {
        !self.has_left_out_tools && (self.has_reached_the_end || self.declares_tools == Some(false))
    }
}
