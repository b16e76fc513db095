//! The outcome of a command, as `--json` writes it.
//!
//! Saved reports must open in every later release: add fields with a default, and never rename one.
//! `reports/report.schema.json` describes each field to users.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::habits::Habits;
use crate::hosts::{HostVerdict, ToolTokens};
use crate::inventory::Inventory;
use crate::layer::Layer;
use crate::{Level, Req, Revision, Role, Transport};

/// The version of the JSON format.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    /// The version of mcp-caliper that wrote it.
    #[serde(default)]
    pub caliper: String,
    /// When the command began, in RFC 3339 form.
    #[serde(default)]
    pub started: String,
    pub runs: Vec<Run>,
    /// Why there is no verdict, or only part of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether warnings other than advice fail the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// Entries of the baseline that now pass. They fail the run until they are removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<StaleEntry>,
    /// Where there are several subjects, those with no verdict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<Unjudged>,
    /// Lines for the summary that concern no single run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What differs from an earlier report, if it was compared with one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<Change>>,
    /// The user's data behind each stand-in. It is for the terminal, and is never saved.
    #[serde(skip)]
    pub stand_ins: BTreeMap<String, String>,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            format: FORMAT,
            caliper: env!("CARGO_PKG_VERSION").into(),
            started: String::new(),
            runs: Vec::new(),
            error: None,
            strict: false,
            stale: Vec::new(),
            unjudged: Vec::new(),
            notes: Vec::new(),
            changes: None,
            stand_ins: BTreeMap::new(),
        }
    }
}

/// One of several subjects, and why it has no verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unjudged {
    pub label: String,
    pub error: String,
}

/// An entry of the baseline that no longer names a failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StaleEntry {
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Where it stands, as `file:line`.
    pub place: String,
}

/// One subject, on one revision and transport.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub subject: Identity,
    /// What the user calls the subject, such as its name in a host's configuration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub revision: Revision,
    pub transport: Transport,
    pub seconds: f64,
    /// How many messages we sent.
    pub sent: u64,
    #[serde(default)]
    pub seed: u64,
    /// Whether `--only`, `--skip`, `--scenario`, `--no-calls` or an interruption left checks out.
    #[serde(default)]
    pub partial: bool,
    /// Under `fuzz`, how long the search went on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fuzzed_seconds: Option<f64>,
    /// Lines for the summary, such as which tools were not called.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The names of the tools that the subject listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    /// For each listed tool, what came of the calls with valid arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCalls>,
    /// The hosts that would speak this revision with the subject, each with its verdict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<HostVerdict>,
    /// For each listed tool, what it costs in a model's context.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tokens: Vec<ToolTokens>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inventory: Option<Inventory>,
    #[serde(default, skip_serializing_if = "Habits::is_empty")]
    pub habits: Habits,
    /// What `bench` measured, with ping first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loads: Vec<Load>,
    /// Under `bench`, the time from the subject's launch to its first answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_up_ms: Option<f64>,
    /// Under `bench`, the most that the subject's processes had resident at the end of a load.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    pub checks: Vec<Check>,
}

/// The calls of one tool. Those that are sent and in no other count were not answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCalls {
    pub name: String,
    pub sent: u64,
    pub succeeded: u64,
    pub refused: u64,
    pub crashed: u64,
    pub p50_ms: f64,
    /// If it never worked: its commonest error, or why it was not called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why_not: Option<String>,
    /// If it never worked: the lines of `caliper.toml` that could make it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<String>,
}

/// One kind of request, sent again and again. Rate and latencies are of the answers that count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub name: String,
    pub in_flight: usize,
    pub per_second: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    /// How many answers count.
    #[serde(default)]
    pub served: u64,
    /// How many do not: errors, and results that break a rule.
    #[serde(default)]
    pub discounted: u64,
}

/// What a subject calls itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub role: Role,
    pub name: String,
    pub version: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Fail,
    Warn,
    Pass,
    Skip,
}

/// The verdict on one requirement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub id: String,
    pub level: Level,
    /// [`Report::assign_layers`] sets it.
    #[serde(default)]
    pub layer: Layer,
    pub status: Status,
    /// What went wrong, why it was skipped, or for a pass what was required.
    pub message: String,
    pub spec: String,
    pub evidence: Vec<Evidence>,
    /// A command that runs this check again.
    pub rerun: String,
    /// The tool, path or cause that `message` is about. Stable, so that a baseline can name it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Breaches of the same requirement under other keys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Breach>,
    /// How many times the requirement was breached or, for a pass, met.
    #[serde(default)]
    pub count: u64,
    /// The scenario that drew the verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// One line on how to mend it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// The end of the subject's stderr, where it crashed or hung.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    /// The saved case of a fuzz finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproducer: Option<PathBuf>,
    /// Set where the baseline names every breach. The status stays as it is, but the run does not fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baselined: Option<Excuse>,
    /// The SDKs whose bare server or client has the same finding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inherited: Vec<String>,
    /// If it is inherited: the first release that was measured to be free of it, with all later ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_in: Option<String>,
    /// If it is inherited: the setting of the SDK that mends it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sdk_setting: Option<String>,
    /// Set on an inherited finding under `--allow-inherited`. The status stays as it is, but the run does not fail.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allowed: bool,
}

/// What a baseline says of a known failure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excuse {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// A further breach of a check's requirement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breach {
    pub key: String,
    pub message: String,
}

/// One line of evidence: a message cut down to what matters, or something that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// Milliseconds since the connection was opened.
    pub ms: f64,
    /// Who sent it. An event such as an exit has no sender.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Role>,
    /// The message or event, with secrets masked.
    pub text: String,
}

/// A time is never NaN.
impl Eq for Evidence {}

impl Report {
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.runs.iter().flat_map(|run| &run.checks)
    }

    pub fn checks_mut(&mut self) -> impl Iterator<Item = &mut Check> {
        self.runs.iter_mut().flat_map(|run| &mut run.checks)
    }

    pub fn assign_layers(&mut self) {
        for run in &mut self.runs {
            for check in &mut run.checks {
                check.layer = match Layer::of(&check.id, run.subject.role) {
                    // Only a scenario of the user's has no link.
                    Layer::Protocol if check.spec.is_empty() => Layer::Application,
                    layer => layer,
                };
            }
        }
    }

    /// A report of a command that begins now.
    pub fn begin() -> Self {
        let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Self { started, ..Self::default() }
    }
}

impl Check {
    /// A skip that says nothing yet.
    pub fn new(requirement: Req, revision: Revision) -> Self {
        Self {
            id: requirement.id.into(),
            level: requirement.level_in(revision),
            layer: Layer::default(),
            status: Status::Skip,
            message: String::new(),
            spec: requirement.link(revision),
            evidence: Vec::new(),
            rerun: String::new(),
            key: None,
            others: Vec::new(),
            count: 0,
            scenario: None,
            remedy: None,
            stderr: None,
            reproducer: None,
            baselined: None,
            inherited: Vec::new(),
            fixed_in: None,
            sdk_setting: None,
            allowed: false,
        }
    }

    /// Whether it fails or warns.
    pub fn is_breach(&self) -> bool {
        matches!(self.status, Status::Fail | Status::Warn)
    }

    /// The part of the id before the dot.
    pub fn area(&self) -> &str {
        self.id.split_once('.').map_or(&self.id, |(area, _)| area)
    }
}

impl Run {
    pub fn count(&self, status: Status) -> usize {
        self.checks.iter().filter(|check| check.status == status).count()
    }
}
