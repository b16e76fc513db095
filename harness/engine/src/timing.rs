//! Every wait of ours.

use std::time::Duration;

const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// How long we wait: the user's time-out, and the fixed waits below.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// For start-up and for any answer.
    pub timeout: Duration,
    /// Whether this is the second look at a time-out or a silence, which has to be conclusive.
    pub confirming: bool,
}
