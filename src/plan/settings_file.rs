//! `caliper.toml`, read once for a plan and its copies.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use checks::app::scenarios::Script;
use protocol::settings::Settings;

use crate::scenario::OwnScenario;

#[derive(Clone, Default)]
pub struct SettingsFile {
    /// In place of the working folder's `caliper.toml`, which need not exist.
    pub(super) chosen: Option<PathBuf>,
    contents: Arc<OnceLock<Result<Contents, String>>>,
}

#[derive(Default)]
struct Contents {
    settings: Settings,
    scenarios: Vec<OwnScenario>,
}

impl SettingsFile {
    pub fn at(chosen: Option<PathBuf>) -> Self {
        Self { chosen, contents: Arc::default() }
    }

    /// As if there were no file.
    pub(super) fn empty() -> Self {
        Self { chosen: None, contents: Arc::new(OnceLock::from(Ok(Contents::default()))) }
    }

    pub(super) fn path(&self) -> &Path {
        self.chosen.as_deref().unwrap_or(Path::new("caliper.toml"))
    }

    pub(super) fn settings(&self) -> Result<Settings, String> {
        self.contents().as_ref().map(|contents| contents.settings.clone()).map_err(Clone::clone)
    }

    /// A file with a mistake has none, and [`Self::settings`] names that.
    pub(super) fn scenarios(&self) -> &[OwnScenario] {
        self.contents().as_ref().map_or(&[], |contents| &contents.scenarios)
    }

    fn contents(&self) -> &Result<Contents, String> {
        self.contents.get_or_init(|| self.read())
    }

    fn read(&self) -> Result<Contents, String> {
        let name = self.path().display().to_string();
        let text = match std::fs::read_to_string(self.path()) {
            Err(cause) if self.chosen.is_none() && cause.kind() == ErrorKind::NotFound => {
                return Ok(Contents::default());
            }
            read => read.map_err(|cause| format!("cannot read {name}: {cause}"))?,
        };
        // The parser would keep a CR in a string of several lines.
        let text = text.replace("\r\n", "\n");
        let settings: Settings = text.parse().map_err(|cause| format!("{name}: {cause}"))?;
        let scripts = Script::read_all(&settings.scenarios, &name, &text)?;
        Ok(Contents { settings, scenarios: scripts.into_iter().map(OwnScenario::from_file).collect() })
    }
}
