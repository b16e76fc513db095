//! What a subject may cost us. Each limit is far above what real implementations need.
//!
//! `docs/limits.md` states them.

/// The longest message that we read.
pub const FRAME_BYTES: usize = 32 << 20;
/// About the most values and keys that are read of one message. Each costs more than its text does.
pub const FRAME_VALUES: usize = 1_000_000;
/// The most frames that a subject may send between two answers to our requests.
pub const UNPROMPTED_FRAMES: u64 = 50_000;
/// The most bytes that a subject may send between two answers to our requests.
pub const UNPROMPTED_BYTES: usize = 256 << 20;
/// The most bytes that may wait for a subject to read them.
pub const UNREAD_BYTES: usize = 32 << 20;
/// How much of the end of a subject's stderr is kept.
pub const STDERR_BYTES: usize = 4 << 10;
/// The most messages, and bytes, that one scenario's watch keeps.
pub const WATCHED_MESSAGES: usize = 10_000;
pub const WATCHED_BYTES: usize = 32 << 20;
/// A message longer than this is large.
pub const LARGE_BYTES: usize = 256 << 10;
/// The most that an empty buffer of a connection keeps for its next use.
pub const KEPT_BYTES: usize = 2 << 20;
/// The most bytes of large answers that are held whole at once, over all connections.
pub const HELD_BYTES: usize = 32 << 20;
/// The most large HTTP bodies and events that are read at once.
pub const LARGE_READS: usize = 2;
/// The limit on open files that we ask for, and the least that a run works with on stdio and on HTTP.
pub const OPEN_FILES: u64 = 1024;
pub const LEAST_OPEN_FILES_ON_STDIO: u64 = 32;
pub const LEAST_OPEN_FILES_ON_HTTP: u64 = 256;
