use reference::client::Shutdown;

use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    let shutting = |way| move || habits(move |habits| habits.shutdown = way);
    faults.client(stdio::SHUTDOWN_CLOSES_STDIN, shutting(Shutdown::SignalFirst));
    faults.client(stdio::SHUTDOWN_ESCALATES, shutting(Shutdown::InputOnly));
    faults.client(stdio::SHUTDOWN_ESCALATES, shutting(Shutdown::KillWithoutTerm)).on(LEGACY).named("no-term");
    faults.client(stdio::RESTART_AFTER_CRASH, || habits(|habits| habits.restarts = false));
    faults.client(stdio::STDERR_NOT_FAILURE, || {
        reading_stderr(|bytes, agent| holds(bytes, "ERROR").then(|| agent.exit()))
    });
    faults.client(robustness::DRAINS_STDERR, || habits(|habits| habits.reads_stderr = false));
    faults.client(robustness::NOTICES_EXIT, || {
        habits(|habits| (habits.notices_exit, habits.timeout) = (false, NEVER))
    });
}
