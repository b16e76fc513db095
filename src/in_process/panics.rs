//! Hearing a subject's panics, which tokio would swallow, and turning them into a check.

use std::cell::OnceCell;
use std::panic::{self, PanicHookInfo};
use std::sync::{Arc, Mutex, Once, PoisonError};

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
    static LISTENER: OnceCell<(Panics, watch::Sender<String>)> = const { OnceCell::new() };
}

/// The panics of one subject, one for each place in its code. The key is the file, which outlasts a line number.
#[derive(Clone)]
pub struct Panics(Arc<Mutex<Vec<Breach>>>, Role);

impl Panics {
    pub fn of(subject: Role) -> Self {
        Self(Arc::default(), subject)
    }

    pub fn listen_to_this_thread(&self, announce: watch::Sender<String>) {
        static HOOKED: Once = Once::new();
        HOOKED.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                _ = LISTENER.try_with(|listener| {
                    listener.get().map(|(panics, announce)| announce.send_replace(panics.record(panic)))
                });
                earlier(panic);
            }));
        });
        LISTENER.with(|listener| _ = listener.set((self.clone(), announce)));
    }

    /// Those since the last call.
    pub fn take(&self) -> Vec<Breach> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Returns what completes "the server …".
    fn record(&self, panic: &PanicHookInfo) -> String {
        let (key, place) =
            panic.location().map(|at| (at.file().to_owned(), format!(" at {at}"))).unwrap_or_default();
        let deed = format!("panicked{place}: {}", clip(message(panic.payload()), MESSAGE_CHARS));
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.iter().any(|breach| breach.message.contains(&format!("{place}: "))) {
            known.push(Breach { key, message: format!("the {} {deed}", self.1) });
        }
        deed
    }
}

/// What a panic said.
pub fn message(payload: &(dyn std::any::Any + Send)) -> &str {
    let formatted = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref::<&str>().copied().or_else(formatted).unwrap_or("(no message)")
}

/// Adds a verdict on [`NO_PANIC`] to each run. Panics after the last scenario belong to the last run.
pub fn judge(report: &mut Report, mut panics: Vec<(Revision, Breach)>, late: Vec<Breach>) {
    if let Some(last) = report.runs.last() {
        panics.extend(late.into_iter().map(|panic| (last.revision, panic)));
    }
    for run in &mut report.runs {
        let mut own: Vec<_> =
            panics.iter().filter(|(at, _)| *at == run.revision).map(|(_, it)| it.clone()).collect();
        own.sort_by(|a, b| a.message.cmp(&b.message));
        own.dedup();
        let mut check = Check { spec: String::new(), ..Check::new(&NO_PANIC, run.revision) };
        (check.status, check.message) = (Status::Pass, NO_PANIC.text.into());
        if let Some((first, others)) = own.split_first() {
            (check.status, check.message) = (Status::Fail, first.message.clone());
            (check.key, check.others) = (Some(first.key.clone()), others.into());
            // The check that lost its connection to the panic shows what provoked it.
            let provoked = run.checks.iter().find(|other| other.message.contains(&first.message));
            check.evidence = provoked.map(|other| other.evidence.clone()).unwrap_or_default();
        }
        run.checks.push(check);
    }
}
