//! Hearing a subject's panics, which tokio would swallow, and turning them into a check.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::RefCell;
use std::panic::{self, PanicHookInfo};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use engine::runner::{Event, Events};
use protocol::report::{Breach, Check, Report, Status};
use protocol::text::clip;
use protocol::{Binds, Level, Requirement, Revision, Revisions, Role};
use tokio::sync::watch;

const MESSAGE_CHARS: usize = 1000;

pub static NO_PANIC: Requirement = Requirement {
    id: "in-process.no-panic",
    level: Level::Must,
    binds: Binds::Both,
    transport: None,
    revisions: Revisions::ALL,
    page: "",
    earlier: &[],
    text: "Neither the subject nor a task that it spawns panics.",
    unchecked: None,
};

thread_local! {
    /// Set on the threads of a subject's runtime.
    static LISTENER: RefCell<Option<(Panics, watch::Sender<String>)>> = const { RefCell::new(None) };
}

struct Panic {
    place: String,
    /// The key is the file, which outlasts a line number.
    breach: Breach,
    /// That of the run in which it happened, once that has finished.
    revision: Option<Revision>,
}

/// The panics of one subject, one for each place in its code and each run.
#[derive(Clone)]
pub struct Panics {
    known: Arc<Mutex<Vec<Panic>>>,
    subject: Role,
    reaches_other_hooks: bool,
}

impl Panics {
    pub fn of(subject: Role) -> Self {
        Self { known: Arc::default(), subject, reaches_other_hooks: true }
    }

    pub fn kept_from_other_hooks(self) -> Self {
        Self { reaches_other_hooks: false, ..self }
    }

    pub fn listen_to_this_thread(&self, announce: watch::Sender<String>) {
        static HOOKED: Once = Once::new();
        HOOKED.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                let listener = LISTENER.try_with(|listener| listener.borrow().clone()).ok().flatten();
                listener
                    .iter()
                    .for_each(|(panics, announce)| drop(announce.send_replace(panics.record(panic))));
                if listener.is_none_or(|(panics, _)| panics.reaches_other_hooks) {
                    earlier(panic);
                } else if let Some(trace) =
                    Some(Backtrace::capture()).filter(|it| it.status() == BacktraceStatus::Captured)
                {
                    eprintln!("{panic}\n{trace}");
                }
            }));
        });
        LISTENER.set(Some((self.clone(), announce)));
    }

    /// Returns what completes "the server …".
    fn record(&self, panic: &PanicHookInfo) -> String {
        let (key, place) =
            panic.location().map(|at| (at.file().to_owned(), format!(" at {at}"))).unwrap_or_default();
        let deed = format!("panicked{place}: {}", clip(message(panic.payload()), MESSAGE_CHARS));
        let mut known = self.known();
        if !known.iter().any(|panic| panic.place == place && panic.revision.is_none()) {
            known.push(Panic {
                place,
                breach: Breach { key, message: format!("the {} {deed}", self.subject) },
                revision: None,
            });
        }
        deed
    }

    fn known(&self) -> MutexGuard<'_, Vec<Panic>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Passes on the events, and learns from them which run a panic belongs to.
    pub fn following(&self, events: Events) -> Events {
        let panics = self.clone();
        Rc::new(move |event| {
            if let Event::Finished(setting) = event {
                panics
                    .known()
                    .iter_mut()
                    .for_each(|panic| _ = panic.revision.get_or_insert(setting.revision));
            }
            events(event);
        })
    }

    /// Adds a verdict on [`NO_PANIC`] to each run. Panics after the last run belong to that.
    pub fn judge(&self, report: &mut Report) {
        let (panics, last) = (self.known(), report.runs.last().map(|run| run.revision));
        for run in &mut report.runs {
            let own = panics.iter().filter(|panic| panic.revision.or(last) == Some(run.revision));
            let mut own: Vec<_> = own.map(|panic| panic.breach.clone()).collect();
            own.sort_by(|a, b| a.message.cmp(&b.message));
            own.dedup();
            let mut check = Check { spec: String::new(), ..Check::new(&NO_PANIC, run.revision) };
            (check.status, check.message) = (Status::Pass, NO_PANIC.text.into());
            if let Some((first, others)) = own.split_first() {
                (check.status, check.message) = (Status::Fail, first.message.clone());
                (check.key, check.others) = (Some(first.key.clone()), others.into());
                // The check that lost its connection to the panic quotes it, and shows what provoked it.
                let provoked = run.checks.iter().find(|other| other.message.contains(&first.message));
                check.evidence = provoked.map(|other| other.evidence.clone()).unwrap_or_default();
            }
            run.checks.push(check);
        }
    }
}

/// What a panic said.
pub fn message(payload: &(dyn std::any::Any + Send)) -> &str {
    let formatted = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref::<&str>().copied().or_else(formatted).unwrap_or("(no message)")
}
