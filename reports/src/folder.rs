//! Every rendering of a report, as `--out` writes them.

use std::fs;
use std::path::{Path, PathBuf};

use protocol::report::Report;

use crate::file_error::{FileError, Result};
use crate::files::{ensure_writable, write_json, write_own};
use crate::ownership::ensure_own;
use crate::{badge, html, junit, markdown};

const JSON: &str = "report.json";
const JUNIT: &str = "junit.xml";
const MARKDOWN: &str = "report.md";
const HTML: &str = "index.html";
const BADGES: &str = "badges";

/// Refuses a folder that cannot take `report`, or in which that would replace a file of the user's.
pub fn rehearse_folder(report: &Report, folder: &Path) -> Result<()> {
    let badges = badge::all(report, &|_| Vec::new()).into_iter();
    let badges =
        badges.flat_map(|(name, _)| ["svg", "json"].map(|extension| badge_path(folder, &name, extension)));
    for path in [JSON, JUNIT, MARKDOWN, HTML].map(|name| folder.join(name)).into_iter().chain(badges) {
        ensure_own(&path)?;
        ensure_writable(&path)?;
    }
    Ok(())
}

/// Writes `report.json`, `junit.xml`, `report.md`, `index.html` and `badges/` into `folder`.
pub fn write_folder(report: &Report, folder: &Path) -> Result<()> {
    write_json(report, &folder.join(JSON))?;
    write_rendered(&folder.join(JUNIT), junit::render(report))?;
    write_own(&folder.join(MARKDOWN), &markdown::render(report))?;
    write_rendered(&folder.join(HTML), html::render(report))?;
    for (name, badge) in badge::all(report, &|hosts| earlier_badges(&folder.join(BADGES).join(hosts))) {
        let path = |extension| badge_path(folder, &name, extension);
        // A badge that an earlier run left must not vouch for what this one did not judge.
        if badge.is_tested() || fs::exists(path("svg")).unwrap_or(false) {
            write_own(&path("svg"), &badge.svg())?;
            write_own(&path("json"), &badge.endpoint())?;
        }
    }
    Ok(())
}

/// The names of our badges in `folder`.
fn earlier_badges(folder: &Path) -> Vec<String> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let ours =
        paths.filter(|path| path.extension().is_some_and(|it| it == "svg") && ensure_own(path).is_ok());
    ours.filter_map(|path| Some(path.file_stem()?.to_str()?.into())).collect()
}

fn badge_path(folder: &Path, name: &str, extension: &str) -> PathBuf {
    folder.join(BADGES).join(format!("{name}.{extension}"))
}

fn write_rendered(path: &Path, text: std::result::Result<String, impl ToString>) -> Result<()> {
    write_own(
        path,
        &text.map_err(|cause| FileError::Content { path: path.into(), cause: cause.to_string() })?,
    )
}
