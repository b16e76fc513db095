//! The verdict on one step of a scenario.

use std::collections::BTreeMap;

use protocol::sequence::Save;

use super::bindings::Bindings;
use super::expect::mismatches;
use super::script::{Action, Expect, Step};
use super::wording;
use crate::prelude::*;

const MAX_PROBLEMS: usize = 5;
const STRUCTURED: &str = "/structuredContent";

pub struct Answered<'a> {
    pub step: &'a Step,
    pub reply: &'a Reply,
    /// What the server said, unless the request succeeded.
    pub failure: Option<String>,
    /// The step's saves that found a value.
    pub saved: BTreeMap<String, Save>,
}

impl Answered<'_> {
    pub fn judge(&self, bindings: &Bindings, revision: Revision) -> Verdict {
        let (expect, reply) = (&self.step.expect, self.reply);
        let (expected, is_of_its_kind) = match expect {
            Expect::Success => (&json!({}), self.failure.is_none()),
            Expect::Result(expected) => (expected, reply.is_result()),
            Expect::Error(expected) => (expected, reply.error().exists()),
        };
        let problems = self.problems(expected, bindings);
        if is_of_its_kind && problems.is_empty() {
            return Ok(());
        }
        let came = self.failure.as_deref().unwrap_or("a result");
        ensure(self.failure.is_none() || expect.is_a_failure(), || {
            format!("expected it to succeed, but got {came}")
        })?;
        let wanted = if reply.is_result() { "a JSON-RPC error" } else { "a result" };
        ensure(is_of_its_kind, || format!("expected {wanted}, but got {came}"))?;
        let is_too_early =
            revision < Revision::V2025_06_18 && !reply.result().get("structuredContent").exists();
        skip_if(
            is_too_early && problems.iter().all(|(path, _)| path.starts_with(STRUCTURED)),
            "this revision has no structuredContent",
        )?;
        let more =
            (problems.len() > MAX_PROBLEMS).then(|| format!("and {} more", problems.len() - MAX_PROBLEMS));
        let shown = problems.into_iter().map(|(_, words)| words).take(MAX_PROBLEMS);
        fail(shown.chain(more).collect::<Vec<_>>().join(";\n"))
    }

    /// Each with its path.
    fn problems(&self, expected: &Value, bindings: &Bindings) -> Vec<(String, String)> {
        let answer = self.reply.answer();
        let unsaved = self.step.save.iter().filter(|(name, _)| !self.saved.contains_key(*name));
        let unsaved = unsaved
            .map(|(name, save)| (save.pointer().clone(), wording::unsaved(name, save, answer, bindings)));
        if self.step.expect == Expect::Success {
            return unsaved.collect();
        }
        let mut got = answer.to_value();
        if let (Action::Call(_), Some(result)) = (&self.step.action, got.as_object_mut()) {
            result.entry("isError").or_insert(self.failure.is_some().into());
        }
        let found = mismatches(expected, &got, &|name| bindings.get(name));
        unsaved.chain(found.iter().map(|it| (it.path.clone(), wording::mismatch(it, bindings)))).collect()
    }
}
