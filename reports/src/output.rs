//! What becomes of a report once a subject has run: the baseline, the comparison, and the files. The command line
//! and the library both go through here.

use std::path::{Path, PathBuf};

use protocol::report::Report;

use crate::file_error::Result;
use crate::files::{ensure_writable, read_json, write_json};
use crate::ownership::ensure_own;
use crate::{Baseline, Outcome, Update, changes, inherited};

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub strict: bool,
    pub allow_inherited: bool,
    pub baseline: Option<PathBuf>,
    pub update_baseline: bool,
    /// An earlier report.
    pub compare: Option<PathBuf>,
    /// Whether this run replaces that report.
    pub update_compared: bool,
    pub json: Option<PathBuf>,
    pub out: Option<PathBuf>,
}

impl Output {
    /// Finds a wrong baseline, an unwritable place or a file of the user's before the run rather than after it. `ids`
    /// are those that a baseline may name.
    pub fn rehearse(&self, ids: &[&str]) -> Result<()> {
        self.read_baseline(ids)?;
        let updated = self.baseline.clone().filter(|_| self.update_baseline);
        let replaced = self.compare.iter().filter(|_| self.update_compared).chain(&self.json);
        self.compare
            .iter()
            .filter(|_| !self.update_compared)
            .try_for_each(|path| read_json(path).map(drop))?;
        replaced.clone().try_for_each(|path| ensure_own(path))?;
        updated.iter().chain(replaced).try_for_each(|path| ensure_writable(path))?;
        #[cfg(feature = "formats")]
        self.out.iter().try_for_each(|folder| crate::rehearse_folder(&Report::default(), folder))?;
        Ok(())
    }

    /// Applies the baseline and writes the files. A step that fails does not keep the others from being done.
    pub fn file(&self, report: &mut Report, ids: &[&str]) -> Result<()> {
        report.strict = self.strict;
        if self.allow_inherited {
            inherited::allow(report);
        }
        let baseline = self.settle_baseline(report, ids);
        let compared = self.compare.iter().try_for_each(|path| self.settle_comparison(report, path));
        let json = self.json.iter().try_for_each(|path| write_json(report, path));
        #[cfg(feature = "formats")]
        let json = json.and(self.out.iter().try_for_each(|folder| crate::write_folder(report, folder)));
        baseline.and(compared).and(json)
    }

    fn settle_comparison(&self, report: &mut Report, path: &Path) -> Result<()> {
        if Outcome::of(report, false) == Outcome::NoVerdict {
            report
                .notes
                .push(format!("{} is neither compared nor changed, as there is no verdict", path.display()));
        } else if self.update_compared {
            write_json(report, path)?;
            report.notes.push(format!("{} is updated", path.display()));
        } else {
            report.changes = Some(changes::between(&read_json(path)?, report));
        }
        Ok(())
    }

    fn read_baseline(&self, ids: &[&str]) -> Result<Option<Baseline>> {
        let read = if self.update_baseline { Baseline::read_or_new } else { Baseline::read };
        self.baseline.as_deref().map(|path| read(path, ids)).transpose()
    }

    fn settle_baseline(&self, report: &mut Report, ids: &[&str]) -> Result<()> {
        let Some(mut baseline) = self.read_baseline(ids)? else { return Ok(()) };
        if self.update_baseline {
            let note = if Outcome::of(report, false) == Outcome::NoVerdict {
                "the baseline is unchanged, as there is no verdict".into()
            } else {
                let Update { added, removed } = baseline.update(report)?;
                format!("the baseline is updated: {added} added, {removed} removed")
            };
            report.notes.push(note);
        }
        baseline.apply(report);
        Ok(())
    }
}
