//! How long a subject gets to leave, and the user's ways to cut that short.

use std::cell::Cell;
use std::time::Duration;

use tokio::sync::{oneshot, watch};

use super::platform::Signals;
use crate::Timing;

/// What a stdio server has shown of how it takes the end of its input.
#[derive(Debug, Default)]
pub struct ExitHistory {
    has_stayed: Cell<bool>,
    slowest_exit: Cell<Duration>,
}

impl ExitHistory {
    /// How long to wait after the end of input. A process that hung once does not cost a slow save its time.
    pub fn wait(&self) -> Duration {
        match self.has_stayed.get() {
            true => (self.slowest_exit.get() * 2).clamp(Timing::LEAST_TIME_TO_SAVE, Timing::TIME_TO_SAVE),
            false => Timing::TIME_TO_SAVE,
        }
    }

    /// Takes how long a process took to leave, or `None` if it stayed.
    pub fn record(&self, exit: Option<Duration>) {
        match exit {
            Some(took) => self.slowest_exit.update(|slowest| slowest.max(took)),
            None => self.has_stayed.set(true),
        }
    }
}

thread_local! {
    static INTERRUPTED_TWICE: watch::Sender<bool> = watch::Sender::new(false);
}

/// Completes on Ctrl-C, SIGTERM or SIGHUP, which from this call on no longer end our process. A second one ends
/// every wait for a subject to leave.
pub fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    let (mut signals, (announce, first)) = (Signals::listen()?, oneshot::channel());
    tokio::task::spawn_local(async move {
        signals.next().await;
        let _ = announce.send(());
        let echoes = async {
            loop {
                signals.next().await;
            }
        };
        let _ = tokio::time::timeout(Timing::SIGNAL_ECHO, echoes).await;
        signals.next().await;
        INTERRUPTED_TWICE.with(|twice| twice.send_replace(true));
    });
    Ok(async { drop(first.await) })
}

/// Whether `leaving` completes within `limit`, and before the user's second interruption.
pub async fn in_time<T>(limit: Duration, leaving: impl Future<Output = T>) -> bool {
    let mut twice = INTERRUPTED_TWICE.with(watch::Sender::subscribe);
    tokio::select! {
        biased;
        left = tokio::time::timeout(limit, leaving) => left.is_ok(),
        _ = twice.wait_for(|twice| *twice) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_that_has_stayed_is_waited_for_less() {
        let history = ExitHistory::default();
        history.record(Some(Duration::from_millis(10)));
        assert_eq!(history.wait(), Timing::TIME_TO_SAVE);
        history.record(None);
        assert_eq!(history.wait(), Timing::LEAST_TIME_TO_SAVE);
        history.record(Some(Duration::from_millis(1800)));
        assert_eq!(history.wait(), Duration::from_millis(3600));
    }
}
