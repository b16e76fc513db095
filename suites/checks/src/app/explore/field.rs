//! The bytes of a fuzzer's input that make one argument.
//!
//! Every field is equally long, so that a change to one moves no other and a mutation can aim at one. Its value is taken
//! as it is, so that a fuzzer which watches the handler's comparisons finds their operands in its input.

use protocol::model::{Choices, hard};
use values::{Holds, Slot};

use crate::prelude::*;

/// The first byte says in which way the others are read.
pub struct Field {
    way: u8,
    value: [u8; Self::BYTES - 1],
}

impl Field {
    pub const BYTES: usize = 16;
    /// The ways that read a whole number, each with its length.
    pub const NUMBERS: [(u8, usize); 4] = [(2, 1), (5, 2), (7, 4), (12, 8)];
    /// A way that reads text, up to the first zero.
    pub const TEXT: u8 = 3;

    pub(super) fn read(choices: &mut Choices<'_>) -> Self {
        Self { way: choices.below(16) as u8, value: choices.bytes() }
    }

    /// Now and then, one of the slot's boundary values.
    pub(super) fn edge(&self, slot: &Slot) -> Option<Value> {
        Choices::Bytes(&self.value).pick(&slot.edges).filter(|_| self.way >= 14).cloned()
    }

    /// `None` leaves the argument as it was.
    pub(super) fn value(&self, slot: &Slot, allows_any_text: bool) -> Option<Value> {
        let mut choices = Choices::Bytes(&self.value);
        match (&slot.holds, self.way) {
            (_, 0) | (Holds::Text, 1) => None,
            (Holds::Choice(values), _) => choices.pick(values).cloned(),
            (_, 14..) => self.edge(slot),
            (Holds::Number, way) => {
                let whole = i64::from_le_bytes(choices.bytes());
                Some(match way {
                    1..=4 => json!(whole as u8),
                    5 | 6 => json!(whole as u16),
                    7..=10 => json!(whole as u32),
                    11 => json!(whole as i32),
                    12 => json!(whole),
                    _ => json!(f64::from(whole as i16) / 8.0),
                })
            }
            (Holds::Text, 12 | 13) => Some(hard::text(&mut choices).into()),
            (Holds::Text, _) => {
                let text = self.value.split(|byte| *byte == 0).next().filter(|_| allows_any_text)?;
                Some(String::from_utf8_lossy(text).into())
            }
        }
    }
}
