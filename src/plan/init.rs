//! `init`: writing a first `caliper.toml` from what a server offers.

use std::fs::File;
use std::io::Write;

use checks::app::scenarios::Draft;
use engine::runner::Events;
use engine::runner::Interrupt;
use protocol::report::Report;
use protocol::text::counted;
use reports::{Outcome, ensure_writable_folder};

use super::{Error, Plan, SettingsFile};

/// What came of `init`.
pub enum Init {
    /// With what to tell the user.
    Written(String),
    /// The report says why the server could not be explored.
    NoVerdict(Box<Report>),
}

impl Plan {
    /// Writes the file of the plan's settings, which must not exist yet.
    pub async fn init(&self, events: Events, interrupt: Interrupt<'_>) -> Result<Init, Error> {
        let (path, name) = (self.settings.path(), self.settings.path().display());
        if path.symlink_metadata().is_ok() {
            return Err(format!("{name} exists, and is not replaced; --settings names another file").into());
        }
        let folder = std::path::absolute(path)?.with_file_name("");
        ensure_writable_folder(&folder)?;
        let mut plan = Self { settings: SettingsFile::empty(), ..self.clone() };
        plan.options.selection.only = vec![checks::app::NO_CRASH.id.into()];
        let mut suite = checks::suite();
        let draft = Draft::take_over(&mut suite);
        let report = plan.on_one_subject(&suite, events, interrupt).await?;
        let Some(draft) = draft.take().filter(|draft| draft.is_whole && report.error.is_none()) else {
            return match Outcome::of(&report, false) {
                Outcome::Passed => Err("the server's lists could not be read; `server` says why".into()),
                _ => Ok(Init::NoVerdict(Box::new(report))),
            };
        };
        let written = std::fs::create_dir_all(folder)
            .and_then(|()| File::create_new(path)?.write_all(draft.text().as_bytes()));
        written.map_err(|cause| format!("cannot write {name}: {cause}"))?;
        let (in_force, commented) = draft.scenarios();
        let more = if commented > 0 { format!(", and {commented} more in comments") } else { String::new() };
        let rerun = self.rerun(&protocol::secrets::Secrets::of_environment());
        Ok(Init::Written(format!(
            "Wrote {name}, with {} of calls that worked{more}.\n\
             Say with `expect` what each should return, then run: mcp-caliper server {rerun}\n",
            counted(in_force, "scenario")
        )))
    }
}
