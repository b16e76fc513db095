//! The changes in one run, as they are found.

use protocol::change::Kind;

/// Each with its kind, name and message.
#[derive(Default)]
pub struct Differences(pub Vec<(Kind, String, String)>);

impl Differences {
    pub fn add(&mut self, kind: Kind, name: &str, message: impl Into<String>) {
        self.0.push((kind, name.into(), message.into()));
    }
}
