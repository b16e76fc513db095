//! How long an answer is waited for, and how that went.

use crate::prelude::*;

/// How long a silence lasts before it is taken for a hang.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// In a search, which confirms what it finds.
    Quick,
    /// In the first try of a scenario.
    Usual,
    /// The whole time-out. Only this makes a silence conclusive.
    Thorough,
    /// The same, for a saved case. That was found where the tool's other calls were answered promptly.
    Replaying,
}

impl Patience {
    pub fn is_thorough(self) -> bool {
        matches!(self, Self::Thorough | Self::Replaying)
    }
}

#[derive(Debug, Default)]
pub struct Waited {
    pub reply: Option<Reply>,
    /// Whether a barrier was sent meanwhile, and if so whether its answer came first.
    pub was_overtaken: Option<bool>,
}
