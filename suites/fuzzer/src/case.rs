//! A stream as a file: a seed, a kept input, or the reproducer of a finding.
//!
//! Saved cases must open in every later release: add fields with a default, and never rename one.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use protocol::secrets::Secrets;
use protocol::sequence::{self, map_text};
use protocol::{Revision, Role, Setting, Transport};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::case_format::{CaseError, FORMAT, MAX_FILE_BYTES, MESSAGES, Noted, Problem};
use crate::sequence_file::SequenceFile;
use crate::step::{MAX_FILL, Step};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    format: u32,
    /// What the subject is.
    #[serde(default = "server", skip_serializing_if = "is_server")]
    pub subject: Role,
    pub revision: Revision,
    /// How many times the steps are played, with new ids each time. A race needs many.
    #[serde(default = "once", skip_serializing_if = "is_once")]
    pub repeat: u16,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Noted>,
    #[serde(default, rename = "step")]
    pub steps: Vec<Step>,
    /// In place of `steps`: calls that take their values from earlier answers.
    #[serde(skip)]
    pub sequence: Vec<sequence::Step>,
}

impl Case {
    pub fn new(subject: Role, revision: Revision, steps: Vec<Step>) -> Self {
        Self { format: MESSAGES, subject, revision, repeat: 1, finding: None, steps, sequence: Vec::new() }
    }

    pub fn of_sequence(revision: Revision, sequence: Vec<sequence::Step>) -> Self {
        Self { format: FORMAT, sequence, ..Self::new(Role::Server, revision, Vec::new()) }
    }

    /// The same case with other steps.
    pub fn with(&self, steps: Vec<Step>) -> Self {
        Self { repeat: self.repeat, ..Self::new(self.subject, self.revision, steps) }
    }

    /// A step may hold a secret that the server has handed out, as in a URI.
    pub fn redacted(mut self, secrets: &Secrets) -> Self {
        self.steps
            .iter_mut()
            .filter_map(Step::message_mut)
            .for_each(|send| secrets.redact_message(&mut send.text));
        for step in &mut self.sequence {
            step.arguments = map_text(&step.arguments, &|text| secrets.without_secrets(text));
        }
        if let Some(noted) = &mut self.finding {
            secrets.redact_sentence(&mut noted.message);
            noted.stderr.iter_mut().for_each(|text| secrets.redact(text));
        }
        self
    }

    pub fn applies_to(&self, transport: Transport) -> bool {
        transport != Transport::Stdio
            || !(self.steps.iter().any(Step::needs_http) || self.sequence.iter().any(|step| step.new_session))
    }

    pub fn is_for(&self, setting: Setting) -> bool {
        (self.subject, self.revision) == (setting.role, setting.revision)
            && self.applies_to(setting.transport)
    }

    pub fn messages(&self) -> usize {
        self.steps.iter().filter_map(Step::message).count() + self.sequence.len()
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
            #[serde(default)]
            step: Vec<toml::Table>,
        }
        // The parser would keep a CR in a string of several lines. Those that we send are written as escapes.
        let text = &text.replace("\r\n", "\n");
        let Versioned { format, step } = toml::from_str(text)?;
        if format > FORMAT {
            return Err(Problem::Newer(format));
        }
        if format == FORMAT && step.first().is_some_and(|step| !step.contains_key("do")) {
            let SequenceFile { revision, finding, step, .. } = SequenceFile::parse(text)?;
            return Ok(Self { finding, ..Self::of_sequence(revision, step) });
        }
        let case: Self = toml::from_str(text)?;
        let fill = |step: &Step| Some(step.message()?.fill.as_ref()?.size());
        match case.steps.iter().position(|step| fill(step) > Some(MAX_FILL)) {
            Some(index) => Err(Problem::FillTooLarge(index + 1)),
            None => Ok(case),
        }
    }

    pub fn load(path: &Path) -> Result<Self, CaseError> {
        at(path, || match fs::metadata(path)?.len() {
            ..=MAX_FILE_BYTES => Self::parse(&fs::read_to_string(path)?),
            _ => Err(Problem::TooLarge),
        })
    }

    fn text(&self) -> Result<String, Problem> {
        let Self { format, revision, finding, sequence, .. } = self.clone();
        match sequence.is_empty() {
            true => Ok(toml::to_string(self)?),
            false => SequenceFile { format, revision, finding, step: sequence }.text(),
        }
    }

    /// Writes it into `folder`, under a name that its steps decide, so that folders can be merged.
    pub fn save(&self, folder: &Path, label: &str) -> Result<PathBuf, CaseError> {
        at(folder, || {
            let digest = Sha256::digest(Self { finding: None, ..self.clone() }.text()?);
            let digest = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]);
            let path = folder.join(format!("{label}-{digest:08x}.toml"));
            fs::create_dir_all(folder)?;
            // A run that is killed must not leave half a file for the next one to trip over.
            let partial = path.with_extension(format!("{}.partial", std::process::id()));
            fs::write(&partial, self.text()?)?;
            fs::rename(partial, &path)?;
            Ok(path)
        })
    }
}

/// The text of its file.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text().map_err(|_| fmt::Error)?)
    }
}

pub fn at<T>(path: &Path, work: impl FnOnce() -> Result<T, Problem>) -> Result<T, CaseError> {
    work().map_err(|problem| CaseError { path: path.into(), problem })
}

fn server() -> Role {
    Role::Server
}

fn is_server(role: &Role) -> bool {
    *role == Role::Server
}

fn once() -> u16 {
    1
}

fn is_once(repeat: &u16) -> bool {
    *repeat == 1
}
