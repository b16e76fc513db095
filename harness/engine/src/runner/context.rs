//! What every part of a command shares, and the events that it emits.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use protocol::{Req, Role, Setting};
use rustc_hash::FxHashSet;

use super::{Options, Rulebook};

/// Something that has happened, for the progress line or a test runner.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// The work on one revision and transport begins.
    Started(Setting),
    /// So many scenarios are to run.
    Planned(usize),
    /// The scenario of this name has had its first run.
    Ran(&'a str),
    /// It runs again, to confirm what it saw.
    Confirming(&'a str),
    Searching(Searched),
    Replaying(&'a Path),
    Measuring {
        load: &'a str,
        in_flight: usize,
    },
    Finished(Setting),
    /// A line for the user, such as the page on which to log in.
    Notice(&'a str),
}

/// How far a fuzzer's search has come.
#[derive(Clone, Copy, Debug)]
pub struct Searched {
    pub time: Duration,
    pub of: Duration,
    pub sent: u64,
    pub kept: usize,
    pub findings: usize,
    /// What is being confirmed and shrunk.
    pub examining: Option<Req>,
}

pub type Events = Rc<dyn Fn(Event)>;

pub struct Context {
    pub rulebook: Rulebook,
    /// Each requirement that a rule or a scenario judges, with the role.
    pub checked: FxHashSet<(Req, Role)>,
    pub options: Options,
    pub events: Events,
}

impl Context {
    /// The requirements that a run reports on.
    pub fn selected(&self, setting: Setting) -> impl Iterator<Item = Req> {
        let is_checked = move |it: &Req| it.applies(setting) && self.checked.contains(&(*it, setting.role));
        self.rulebook
            .requirements
            .iter()
            .copied()
            .filter(is_checked)
            .filter(|it| self.options.selection.includes(it))
    }

    pub fn emit(&self, event: Event) {
        (self.events)(event);
    }
}
