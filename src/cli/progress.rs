//! The progress line. It is drawn on stderr, and only on a terminal.

use std::cell::Cell;
use std::io::IsTerminal;
use std::rc::Rc;
use std::time::Duration;

use engine::runner::{Event, Events, Searched};
use indicatif::ProgressBar;
use protocol::text::counted;

use crate::output::print_aside;

const TICK: Duration = Duration::from_millis(120);

/// Cleared when it is dropped.
pub struct ProgressLine(ProgressBar);

impl ProgressLine {
    pub fn start(is_shown: bool) -> Self {
        let bar = if is_shown { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
        Self(bar.with_message("starting the subject"))
    }

    pub fn events(&self) -> Events {
        let (bar, setting, count) = (self.0.clone(), Cell::new(None), Cell::new((0, 0)));
        Rc::new(move |event| {
            let (done, total) = count.get();
            let doing = match event {
                Event::Notice(line) => return bar.suspend(|| print_aside(&format!("{line}\n"))),
                Event::Started(started) => return setting.set(Some(started)),
                Event::Finished(_) => return,
                Event::Planned(total) => return count.set((0, total)),
                Event::Ran(scenario) => {
                    count.set(((done + 1).min(total), total));
                    format!("{}/{total} · {scenario}", count.get().0)
                }
                Event::Confirming(scenario) => format!("{done}/{total} · confirming {scenario}"),
                Event::Searching(searched) => describe(searched),
                Event::Replaying(path) => path.display().to_string(),
                Event::Measuring { load, in_flight } => format!("{load} · {in_flight} in flight"),
            };
            setting
                .get()
                .inspect(|it| bar.set_message(format!("{} · {} · {doing}", it.revision, it.transport)));
        })
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

fn describe(Searched { time, of, sent, kept, findings, examining }: Searched) -> String {
    let (rate, findings) = (sent as f64 / time.as_secs_f64().max(0.001), counted(findings, "finding"));
    let examining =
        examining.map(|requirement| format!(" · shrinking {}", requirement.id)).unwrap_or_default();
    format!(
        "{}/{} s · {sent} sent, {rate:.0}/s · {kept} kept · {findings}{examining}",
        time.as_secs(),
        of.as_secs()
    )
}

/// Completes on Ctrl-C. With `explains`, it tells someone at a terminal why we do not exit at once.
pub fn interruption(explains: bool) -> std::io::Result<impl Future<Output = ()>> {
    let first = engine::process::interruption()?;
    Ok(async move {
        first.await;
        if explains && std::io::stderr().is_terminal() {
            print_aside("\nstopping the subject; Ctrl-C again kills it\n");
        }
    })
}
