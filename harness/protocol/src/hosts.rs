//! What a report says about hosts: how each would take the server, and what the tools cost in context.

use serde::{Deserialize, Serialize};
use strum::Display;

/// How one host, model API or client library would take the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostVerdict {
    /// As `--host` takes it.
    pub name: String,
    #[serde(default)]
    pub title: String,
    pub verdict: Support,
    /// The month of its newest source.
    pub as_of: String,
    /// The ids of the checks behind the verdict.
    pub checks: Vec<String>,
    /// The most tools that it takes, if it has a limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tools: Option<usize>,
    /// About the most tokens of a result that it passes on whole, if it has a limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_result_tokens: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub impacts: Vec<Impact>,
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Support {
    /// It loses the server, a tool or a call.
    #[strum(to_string = "rejected")]
    Rejected,
    /// It alters or cuts one, or may lose one.
    #[strum(to_string = "degraded")]
    Degraded,
    #[strum(to_string = "works")]
    Works,
}

/// One rule of a host that the server runs into.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Impact {
    pub check: String,
    pub effect: Effect,
    /// What the host's user sees.
    pub sees: String,
    /// Why it may not happen. Such an impact never fails a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    pub source: String,
    /// The date or version of the source.
    pub as_of: String,
    /// How many places there are, of which `places` has the first.
    pub count: usize,
    pub places: Vec<Place>,
}

/// Where the server runs into a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// As the `key` of a check.
    pub key: String,
    /// It names the tool, and the place in its schema.
    pub message: String,
    /// What to write instead.
    pub rewrite: String,
}

/// What a host does. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// The model's API refuses each request while the server is enabled.
    LosesRequests,
    LosesServer,
    LosesTool,
    LosesCall,
    /// An argument or a result changes its meaning, and nobody is told.
    Corrupts,
    /// Something is renamed, cut or left out, and calls still work.
    Alters,
}

impl Effect {
    /// Such as "the tool may be dropped".
    pub const fn phrase(self, is_sure: bool) -> &'static str {
        let (sure, doubtful) = match self {
            Self::LosesRequests => ("every request fails", "every request may fail"),
            Self::LosesServer => ("the server is lost", "the server may be lost"),
            Self::LosesTool => ("the tool is dropped", "the tool may be dropped"),
            Self::LosesCall => ("the call fails", "the call may fail"),
            Self::Corrupts => ("data is lost or garbled", "data may be lost or garbled"),
            Self::Alters => ("it is altered or cut", "it may be altered or cut"),
        };
        if is_sure { sure } else { doubtful }
    }

    pub fn support(self, is_sure: bool) -> Support {
        if is_sure && self < Self::Corrupts { Support::Rejected } else { Support::Degraded }
    }
}

impl Impact {
    pub fn phrase(&self) -> &'static str {
        self.effect.phrase(self.doubt.is_none())
    }

    pub fn support(&self) -> Support {
        self.effect.support(self.doubt.is_none())
    }
}

/// What one tool takes of a model's context. Each figure is an estimate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolTokens {
    pub name: String,
    /// Its name, description and input schema, which every request carries.
    pub definition: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub largest_result: Option<usize>,
}

/// Each model has its own tokenizer, so this is the usual rule of thumb.
pub const fn estimate_tokens(bytes: usize) -> usize {
    bytes.div_ceil(4)
}
