//! The progress line. It is drawn on stderr, and only on a terminal.

use std::io::IsTerminal;
use std::time::Duration;

use engine::runner::Progress;
use engine::subject;
use indicatif::ProgressBar;

use crate::output::print_aside;

/// Cleared when it is dropped.
pub struct ProgressLine(ProgressBar);

impl ProgressLine {
    pub fn start() -> Self {
        let bar = ProgressBar::new_spinner().with_message("starting the subject");
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self(bar)
    }

    pub fn show(&self, Progress { setting, done, total, scenario }: Progress) {
        self.say(format!("{} · {} · {done}/{total} · {scenario}", setting.revision, setting.transport));
    }

    pub fn say(&self, text: String) {
        self.0.set_message(text);
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Completes on Ctrl-C, and tells someone at a terminal why we do not exit at once.
pub fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    let first = subject::interruption()?;
    Ok(async {
        first.await;
        if std::io::stderr().is_terminal() {
            print_aside("\nstopping the subject; Ctrl-C again kills it\n");
        }
    })
}
