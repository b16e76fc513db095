//! An active check, and what it needs of the connection that it runs on.

use std::panic::Location;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use protocol::judge::{Reqs, Verdict};
use protocol::{Era, Req, Setting};

use super::Selection;

/// What a scenario starts with. On HTTP a connection is a session, and on stdio a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// An open connection, which other scenarios use at the same time.
    Shared,
    /// An open connection that no other scenario uses meanwhile. Others may have used the process before.
    Alone,
    /// It calls `another`, for an open connection on which no scenario has run.
    Fresh,
    /// A connection on which nothing has been said.
    Unopened,
    /// It calls `unopened`, if it comes to that, and makes the opening itself.
    OwnOpening,
}

/// The state in which a scenario may leave a stdio server, the least harmful first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leaves {
    AsItWas,
    /// Dead, confused or changed. A failure that follows on the same process is confirmed on a new one.
    Disturbed,
    Closed,
}

/// When a server scenario runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Any,
    /// On HTTP it waits for the others, which would otherwise run beside it.
    Last,
    /// By itself, once all others have their verdicts.
    Afterwards,
}

type Script<Handle> = Box<dyn for<'a> Fn(&'a Handle) -> LocalBoxFuture<'a, Verdict>>;

pub struct Scenario<Handle> {
    pub name: Rc<str>,
    /// The verdict that it returns is about the first of these that applies.
    pub judges: Vec<Req>,
    /// What else it records verdicts on.
    pub also: Vec<Req>,
    pub needs: Needs,
    pub leaves: Leaves,
    /// The one era in which it runs, if its requirements span both.
    pub era: Option<Era>,
    /// Whether it runs even if the server does not let us in. Its connection is then unopened.
    pub runs_logged_out: bool,
    /// Whether the other scenarios depend on what it judges.
    pub is_prerequisite: bool,
    pub turn: Turn,
    /// Where it is registered.
    pub source: &'static Location<'static>,
    pub script: Script<Handle>,
}

impl<Handle> Scenario<Handle> {
    /// The name is that of the function, with hyphens.
    #[track_caller]
    pub fn new<F: AsyncFn(&Handle) -> Verdict + Clone + 'static>(judges: impl Reqs, script: F) -> Self {
        let function = std::any::type_name::<F>().rsplit("::").find(|part| !part.starts_with('{'));
        Self {
            name: function.unwrap_or_default().replace('_', "-").into(),
            judges: judges.as_slice().into(),
            also: Vec::new(),
            needs: Needs::Shared,
            leaves: Leaves::AsItWas,
            era: None,
            runs_logged_out: false,
            is_prerequisite: false,
            turn: Turn::Any,
            source: Location::caller(),
            script: Box::new(move |handle| {
                let script = script.clone();
                async move { script(handle).await }.boxed_local()
            }),
        }
    }

    /// For a closure, which has no name of its own.
    pub fn named(&mut self, name: impl Into<Rc<str>>) -> &mut Self {
        self.name = name.into();
        self
    }

    pub fn also(&mut self, requirements: impl Reqs) -> &mut Self {
        self.also.extend(requirements.as_slice());
        self
    }

    /// For a scenario that has to know that no traffic is another's.
    pub fn alone(&mut self) -> &mut Self {
        self.needs = Needs::Alone;
        self
    }

    /// For a client scenario that is harmless: its first launch is shared with others.
    pub fn shared(&mut self) -> &mut Self {
        self.needs = Needs::Shared;
        self
    }

    /// For a scenario that calls `another`. It sends nothing on the connection that it is given.
    pub fn fresh(&mut self) -> &mut Self {
        self.needs = Needs::Fresh;
        self
    }

    /// For a scenario about the opening itself.
    pub fn unopened(&mut self) -> &mut Self {
        self.needs = Needs::Unopened;
        self
    }

    /// For a scenario that calls `unopened`. On stdio it sends nothing on the connection that it is given.
    pub fn own_opening(&mut self) -> &mut Self {
        self.needs = Needs::OwnOpening;
        self
    }

    /// For a scenario that may kill, confuse or change the server.
    pub fn disturbs(&mut self) -> &mut Self {
        self.leaving(Leaves::Disturbed)
    }

    /// For a scenario that ends its connection, or whose own opening is of no use to others.
    pub fn closes(&mut self) -> &mut Self {
        self.leaving(Leaves::Closed)
    }

    fn leaving(&mut self, leaves: Leaves) -> &mut Self {
        self.leaves = leaves;
        if self.needs == Needs::Shared { self.alone() } else { self }
    }

    pub fn only_in(&mut self, era: Era) -> &mut Self {
        self.era = Some(era);
        self
    }

    /// For a server scenario that runs by itself, before the others. A breach blocks them all.
    pub fn prerequisite(&mut self) -> &mut Self {
        self.is_prerequisite = true;
        self.alone()
    }

    /// For a server scenario that needs the whole server to itself, on HTTP too.
    pub fn last(&mut self) -> &mut Self {
        self.turn = Turn::Last;
        self.alone()
    }

    /// For a server scenario, such as one of the user's, that may change any data while no other may change what it reads.
    pub fn afterwards(&mut self) -> &mut Self {
        self.turn = Turn::Afterwards;
        self.alone()
    }

    pub fn even_logged_out(&mut self) -> &mut Self {
        self.runs_logged_out = true;
        self
    }

    pub fn requirements(&self) -> impl Iterator<Item = Req> {
        self.judges.iter().chain(&self.also).copied()
    }

    /// Whether on stdio it can run without adding a launch.
    pub fn fits_any_process(&self) -> bool {
        matches!(self.needs, Needs::Shared | Needs::Alone) && self.leaves != Leaves::Closed
    }

    /// Whether it runs. With `feeds_rules`, its traffic is wanted even if its own verdicts are not.
    pub fn is_wanted(&self, setting: Setting, selection: &Selection, feeds_rules: bool) -> bool {
        let is_in_era = self.era.is_none_or(|era| era == setting.revision.era());
        let Some(main) = self.judges.pick(setting).filter(|_| is_in_era) else { return false };
        let is_selected = self.requirements().any(|r| r.applies(setting) && selection.asks_for(r));
        selection.includes_scenario(&self.name) && (is_selected || (feeds_rules && !selection.skips(main)))
    }
}
