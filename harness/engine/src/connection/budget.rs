//! One budget for the large answers that scenarios hold at once.
//!
//! The rules judge every message whole as it arrives. Past the budget, those who wait for it get an abridged copy.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::{Rc, Weak};

use protocol::json::Type;
use protocol::text::clip;
use protocol::wire::Message;
use protocol::{Json, limits};
use rustc_hash::FxBuildHasher;
use serde_json::Value;

/// What is kept of a long string, in characters, and of a long array or object, in items.
const KEPT_CHARACTERS: usize = 512;
const KEPT_ITEMS: usize = 1000;
/// After this many values, arrays and objects are left empty.
const KEPT_VALUES: usize = 10_000;

#[derive(Debug, Default)]
pub struct AnswerBudget {
    held: RefCell<Vec<(Weak<Message>, usize)>>,
}

impl AnswerBudget {
    /// The response itself, or an abridged copy if too much is held already.
    pub fn admit(&self, response: Rc<Message>) -> Rc<Message> {
        if response.text().len() <= limits::LARGE_BYTES {
            return response;
        }
        let (mut held, bytes) = (self.held.borrow_mut(), response.text().len() + response.json().footprint());
        held.retain(|(message, _)| message.strong_count() > 0);
        if held.is_empty() || held.iter().map(|(_, bytes)| bytes).sum::<usize>() + bytes <= limits::HELD_BYTES
        {
            held.push((Rc::downgrade(&response), bytes));
            return response;
        }
        let mut values_left = KEPT_VALUES;
        let mut member = |(name, value)| (name, abridge(value, &mut values_left));
        // The id and the version are taken first, so that they are never left out.
        let envelope = ["jsonrpc", "id", "error", "result"].map(|name| (name, response.json().get(name)));
        let copy: Value = envelope.into_iter().filter(|(_, value)| value.exists()).map(&mut member).collect();
        response.with_text(&copy.to_string()).map_or(response, Rc::new)
    }
}

fn abridge(json: Json, values_left: &mut usize) -> Value {
    let kept = if *values_left == 0 { 0 } else { KEPT_ITEMS };
    *values_left = values_left.saturating_sub(1);
    match (json.type_of(), json.as_str()) {
        // With its digest, two long strings still compare as they did.
        (_, Some(text)) if text.len() > 4 * KEPT_CHARACTERS => {
            format!("{}{:x}", clip(text, KEPT_CHARACTERS), FxBuildHasher.hash_one(text)).into()
        }
        (Type::Array, _) => json.items().take(kept).map(|item| abridge(item, values_left)).collect(),
        (Type::Object, _) => (json.entries().take(kept))
            .map(|(name, member)| (clip(name, KEPT_CHARACTERS), abridge(member, values_left)))
            .collect(),
        _ => json.to_value(),
    }
}
