//! Request ids that can be renewed in the text of a message, whatever else is wrong with it.

use std::ops::Range;

use protocol::model::generate::Style;
use protocol::model::{Choices, hard};
use protocol::wire::Id;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::step::Step;

/// All are of one width, so that renewing them moves no cut.
const IDS: Range<u32> = 7_000_001..8_000_000;
const WIDTH: usize = 7;

#[derive(Debug, Default)]
pub struct Ids {
    used: u32,
}

impl Ids {
    pub fn fresh(&mut self) -> u32 {
        self.used += 1;
        IDS.start + (self.used - 1) % IDS.len() as u32
    }

    /// The id of a request. A hard one may be text, negative, or not ours at all.
    pub fn styled(&mut self, style: Style, choices: &mut Choices<'_>) -> Value {
        let id = self.fresh();
        match if style == Style::Hard { choices.below(16) } else { 0 } {
            0..=9 => id.into(),
            10 => id.to_string().into(),
            11 => (-i64::from(id)).into(),
            12..=14 => format!("{}#{id}", hard::text(choices)).into(),
            _ if choices.one_in(3) => hard::text(choices).into(),
            _ => hard::integer(choices).into(),
        }
    }

    /// Whether `id` is, or ends in, one of ours.
    pub fn gave(id: &Id) -> bool {
        let number = match id {
            Id::Integer(number) => u32::try_from(number.unsigned_abs()).ok(),
            Id::Text(text) => text.rsplit('#').next().and_then(|number| number.parse().ok()),
            _ => None,
        };
        number.is_some_and(|number| IDS.contains(&number))
    }

    /// Whether they will soon repeat, which calls for a new connection.
    pub fn are_running_out(&self) -> bool {
        self.used as usize > IDS.len() / 10 * 9
    }

    /// Replaces every id of ours in `steps`. Those that were equal stay equal.
    pub fn renew(&mut self, steps: &mut [Step]) {
        let mut renewed = FxHashMap::default();
        for send in steps.iter_mut().filter_map(Step::message_mut) {
            let mut at = 0;
            while at < send.text.len() {
                let digits =
                    send.text.as_bytes()[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                let number = (digits == WIDTH).then(|| send.text[at..at + WIDTH].parse().ok()).flatten();
                if let Some(old) = number.filter(|number| IDS.contains(number)) {
                    let new = renewed.entry(old).or_insert_with(|| self.fresh());
                    send.text.replace_range(at..at + WIDTH, &new.to_string());
                }
                at += digits + 1;
            }
        }
    }
}
