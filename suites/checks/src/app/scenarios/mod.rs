//! The scenarios that a user writes in `caliper.toml`, and the first draft of that file.

mod bindings;
mod draft;
mod draft_text;
mod expect;
mod judge;
mod play;
mod script;
mod wording;

pub use draft::Draft;
pub use play::play;
pub use script::Script;
