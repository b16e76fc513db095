//! How a process ended.

use strum::Display;

/// It displays as the end of "the server …".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Exit {
    #[strum(to_string = "exited with status {0}")]
    Status(i32),
    #[strum(to_string = "died of signal {0}")]
    Signal(i32),
    /// Windows: such as an access violation or a stack overflow.
    #[strum(to_string = "died of exception {0:#010X}")]
    Exception(u32),
    #[strum(to_string = "exited")]
    Unknown,
}
