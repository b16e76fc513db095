//! Finding sources by their words. On a server with very many tools, weighing each source for each slot would take a
//! time that grows with the square of their number.

use values::learned::{Field, nouns};

use crate::app::operation::Operation;
use crate::prelude::*;

const MAX_PER_WORD: usize = 128;
/// A word that every source and every slot has, so that a few unrelated sources are tried too.
const ANY: &str = "";

#[derive(Default)]
pub struct SourceIndex {
    by_word: FxHashMap<String, Vec<usize>>,
    by_operation: FxHashMap<usize, Vec<usize>>,
}

impl SourceIndex {
    pub fn add(&mut self, source: usize, operation: &Operation, field: &Field) {
        self.by_operation.entry(operation.index).or_default().push(source);
        for word in
            [nouns(&field.name), nouns(&field.parent), operation.nouns.clone(), vec![ANY.into()]].concat()
        {
            let sources = self.by_word.entry(word).or_default();
            if sources.len() < MAX_PER_WORD && sources.last() != Some(&source) {
                sources.push(source);
            }
        }
    }

    /// The operation's own sources, and those that share a word with it or with the slot. Ascending.
    pub fn related(&self, operation: &Operation, slot: usize) -> Vec<usize> {
        let purpose = &operation.slots[slot].1;
        let words = [&purpose.nouns, &purpose.described, &operation.nouns].into_iter().flatten();
        let by_word = words.map(String::as_str).chain([ANY]).filter_map(|word| self.by_word.get(word));
        let mut sources: Vec<_> =
            by_word.chain(self.by_operation.get(&operation.index)).flatten().copied().collect();
        sources.sort_unstable();
        sources.dedup();
        sources
    }
}
