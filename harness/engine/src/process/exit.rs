//! How a process ended.

use derive_more::Display;

/// It displays as the end of "the server …".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Exit {
    #[display("exited with status {_0}")]
    Status(i32),
    #[display("died of signal {_0}")]
    Signal(i32),
    /// Windows: such as an access violation or a stack overflow.
    #[display("died of exception {_0:#010X}")]
    Exception(u32),
    #[display("exited")]
    Unknown,
}
