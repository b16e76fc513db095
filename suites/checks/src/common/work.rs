//! A request that keeps the server busy, for probes that need one in flight.

use super::base::*;
use super::survey::{self, Hint, Tool};

/// A call of a tool, or else the cheap request.
pub struct Work(Option<Tool>);

impl Work {
    pub const CHEAP: Self = Self(None);

    /// The work that stays in flight the longest, and still ends by itself.
    pub async fn longest(s: &Server) -> Verdict<Self> {
        let survey = survey::of(s).await?;
        let slow = survey.all(Hint::Slow).find(|tool| tool.is_self_contained() && !tool.is_open_world());
        match slow {
            Some(tool) => Ok(Self(Some(tool.clone()))),
            None => Self::quick(s).await,
        }
    }

    /// Work that can be asked for again and again at no cost.
    pub async fn quick(s: &Server) -> Verdict<Self> {
        Ok(Self(survey::of(s).await?.quick().find(|tool| tool.read_only && !tool.is_open_world()).cloned()))
    }

    pub fn is_a_call(&self) -> bool {
        self.0.is_some()
    }

    pub fn request<'s>(&self, s: &'s Server) -> Request<'s> {
        self.0.as_ref().map_or_else(|| s.cheap_request(), |tool| tool.call(s))
    }

    /// The answer to `request`, or `None` if it is overdue. Ask once a later request for this work has its own.
    pub async fn outcome(&self, request: &mut Pending<'_>) -> Verdict<Option<Reply>> {
        if let Some(tool) = &self.0
            && let Some(reply) = request.within(tool.took + Timing::QUICK_TOOL).await?
        {
            return Ok(Some(reply));
        }
        request.or_silence().await
    }
}
