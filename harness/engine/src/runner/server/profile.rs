//! What detection has found out about a server.

use std::time::Duration;

use protocol::{Era, Revision};

/// What detection found.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The revisions that the server was seen to speak, oldest first. Older ones may not have been tried.
    pub speaks: Vec<Revision>,
    /// Those that it was seen not to speak.
    pub refuses: Vec<Revision>,
    /// The revisions to run: the chosen ones that it speaks, or one whose opening it breaks.
    pub to_check: Vec<Revision>,
    /// From launch to the first answer.
    pub start_up: Duration,
    /// Whether the server does not let us in, so that its revisions are assumed.
    pub is_locked: bool,
}

impl Profile {
    pub fn newest_of(&self, era: Era) -> Option<Revision> {
        self.speaks.iter().copied().rfind(|revision| revision.era() == era)
    }

    pub fn is_dual_era(&self) -> bool {
        self.newest_of(Era::Handshake).is_some() && self.newest_of(Era::Stateless).is_some()
    }
}
