//! What a check concludes.

use std::rc::Rc;

use crate::gate::Refused;
use crate::report::Evidence;
use crate::wire::Exchange;
use crate::{Req, Setting};

/// `Ok` is a pass. With `?`, a scenario stops at the first thing that is not.
pub type Verdict<T = ()> = Result<T, Stop>;

#[derive(Clone, Debug)]
pub enum Stop {
    Skip(Skip),
    Violation(Box<Violation>),
    /// The subject went away or fell silent. The runner confirms that before it blames anyone.
    Lost(Box<Loss>),
}

/// Why a requirement could not be exercised. Any text converts into one.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Skip {
    /// The breach of this requirement is the cause, and is reported once.
    #[error("blocked by {}", .0.id)]
    BlockedBy(Req),
    /// The error has no code to judge.
    #[error("blocked by jsonrpc.error-shape")]
    MalformedError,
    #[error(transparent)]
    NotAllowed(Refused),
    #[error("the server limits how much it is asked, and refused this; run it with the limit lifted")]
    RateLimited,
    /// Why, and what would let it run.
    #[error("{0}")]
    Because(String),
}

impl<T: Into<String>> From<T> for Skip {
    fn from(reason: T) -> Self {
        Self::Because(reason.into())
    }
}

pub fn skip<T>(reason: impl Into<Skip>) -> Verdict<T> {
    Err(Stop::Skip(reason.into()))
}

/// For something that a scenario cannot do without.
pub trait OrSkip<T> {
    fn or_skip(self, reason: impl Into<Skip>) -> Verdict<T>;
}

impl<T> OrSkip<T> for Option<T> {
    fn or_skip(self, reason: impl Into<Skip>) -> Verdict<T> {
        self.map_or_else(|| skip(reason), Ok)
    }
}

pub fn skip_if(condition: bool, reason: impl Into<Skip>) -> Verdict {
    if condition { skip(reason) } else { Ok(()) }
}

pub fn blocked_by<T>(cause: Req) -> Verdict<T> {
    skip(Skip::BlockedBy(cause))
}

pub fn fail<T>(violation: impl Into<Violation>) -> Verdict<T> {
    Err(violation.into().into())
}

pub fn ensure<V: Into<Violation>>(holds: bool, violation: impl FnOnce() -> V) -> Verdict {
    if holds { Ok(()) } else { fail(violation()) }
}

/// One breach of a requirement. Any text converts into one.
#[derive(Clone, Debug, Default)]
pub struct Violation {
    /// What happened, in words for the subject's author.
    pub message: String,
    pub key: Option<String>,
    /// Left empty, it becomes the exchange at hand.
    pub evidence: Vec<Evidence>,
    pub warn_only: bool,
    pub unconfirmed: bool,
    pub remedy: Option<String>,
    pub stderr: Option<String>,
    pub scenario: Option<Rc<str>>,
}

impl Violation {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Names the tool, path or cause. Breaches under one key are merged, and a baseline can name it.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(crate::text::clip(&key.into(), 200).into()), ..self }
    }

    pub fn showing(mut self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    /// Only warns, even under a MUST: the evidence falls short of proof.
    pub fn warn_only(self) -> Self {
        Self { warn_only: true, ..self }
    }

    pub fn warn_only_if(self, is_weak: bool) -> Self {
        Self { warn_only: self.warn_only || is_weak, ..self }
    }

    /// Rests on silence or timing, so it counts only if the scenario finds it again, alone and with more patience.
    pub fn unconfirmed(self) -> Self {
        Self { unconfirmed: true, ..self }
    }

    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }
}

impl Exchange {
    /// A breach that shows in the request.
    pub fn violation(&self, message: impl Into<String>) -> Violation {
        Violation::new(message).showing(self.request_evidence())
    }
}

impl From<String> for Violation {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl From<&str> for Violation {
    fn from(message: &str) -> Self {
        Self::new(message)
    }
}

impl From<Violation> for Stop {
    fn from(violation: Violation) -> Self {
        Self::Violation(Box::new(violation))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LossKind {
    /// The subject exited or closed the connection.
    Gone,
    /// An answer did not come in time.
    Silent,
    /// The subject still answers, but now refuses what it served before.
    Refusing,
    /// The subject ran into one of our limits.
    Limit,
}

/// A crash, hang or time-out.
#[derive(Clone, Debug)]
pub struct Loss {
    pub kind: LossKind,
    pub violation: Violation,
    /// The lawful request that went unanswered, as its method and params. Once the loss is confirmed,
    /// other scenarios that would send it are skipped.
    pub request: Option<String>,
    /// Where it is filed, if not under the requirement of the scenario that met it.
    pub blame: Option<Req>,
}

impl Stop {
    /// What happened, as a breach would say it.
    pub fn into_violation(self) -> Violation {
        match self {
            Self::Skip(reason) => Violation::new(reason.to_string()),
            Self::Violation(violation) => *violation,
            Self::Lost(loss) => loss.violation,
        }
    }

    /// Says what provoked a loss: "after a line that is not UTF-8, the server exited".
    pub fn after(mut self, input: &str) -> Self {
        if let Self::Lost(loss) = &mut self {
            loss.violation.message = format!("after {input}, {}", loss.violation.message);
            loss.violation.key = Some(input.into());
            loss.request = None;
        }
        self
    }

    /// Files a loss under `requirement`, unless it is filed already.
    pub fn blaming(mut self, requirement: Req) -> Self {
        if let Self::Lost(loss) = &mut self {
            loss.blame.get_or_insert(requirement);
        }
        self
    }
}

/// A requirement, or several that say one thing for different revisions or transports.
pub trait Reqs {
    fn as_slice(&self) -> &[Req];

    /// The first that applies.
    fn pick(&self, setting: Setting) -> Option<Req> {
        self.as_slice().iter().copied().find(|requirement| requirement.applies(setting))
    }
}

impl Reqs for Req {
    fn as_slice(&self) -> &[Req] {
        std::slice::from_ref(self)
    }
}

impl<const N: usize> Reqs for [Req; N] {
    fn as_slice(&self) -> &[Req] {
        self
    }
}

impl Reqs for Vec<Req> {
    fn as_slice(&self) -> &[Req] {
        self
    }
}

impl Reqs for &[Req] {
    fn as_slice(&self) -> &[Req] {
        self
    }
}
