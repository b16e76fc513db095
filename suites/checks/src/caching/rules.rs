//! The hints that say how long, and by whom, a result may be kept. The shape rule sees that they are there.

use std::collections::VecDeque;

use protocol::Method::{
    CallTool, GetPrompt, ListPrompts, ListResourceTemplates, ListResources, ListSkills, ListTools,
    ReadResource,
};

use crate::prelude::*;

const LISTS: &[Method] = &[ListTools, ListResources, ListResourceTemplates, ListPrompts, ListSkills];
const HINTS: [&str; 2] = ["ttlMs", "cacheScope"];
const MAX_CURSORS: usize = 64;

pub fn register(suite: &mut Suite) {
    suite
        .rule(
            caching::INTERIM_NO_HINTS,
            Reads::Methods(&[CallTool, GetPrompt, ReadResource]),
            interim_has_none,
        )
        .needs("a request that is answered with input_required");
    suite
        .rule(caching::SCOPE_SAME_ACROSS_PAGES, Reads::Methods(LISTS), ScopeAcrossPages::default())
        .needs("a list with more than one page");
}

fn interim_has_none(m: &Seen, out: &mut Checks) {
    if m.result().get("resultType") == "input_required" {
        match HINTS.into_iter().find(|hint| m.result().get(hint).exists()) {
            Some(hint) => out.fail(caching::INTERIM_NO_HINTS, format!("an input_required result has {hint}")),
            None => out.pass(caching::INTERIM_NO_HINTS),
        }
    }
}

/// The latest cursors, each with its list and the scope of the page that gave it.
#[derive(Clone, Default)]
struct ScopeAcrossPages(VecDeque<(Method, String, String)>);

impl Rule for ScopeAcrossPages {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        let (Some(request), Some(method)) = (m.request(), m.method()) else { return };
        let Some(scope) = m.result().get("cacheScope").as_str() else { return };
        let cursor = request.params().get("cursor");
        if let Some((.., before)) =
            self.0.iter().rfind(|(list, given, _)| *list == method && cursor == given.as_str())
        {
            out.check(caching::SCOPE_SAME_ACROSS_PAGES, before == scope, || {
                let message =
                    format!("a page of {method} is {scope:.20}, but the page before it was {before:.20}");
                Violation::new(message).key(method.as_str())
            });
        }
        if let Some(next) =
            m.result().get("nextCursor").as_str().filter(|next| next.len() + scope.len() < 4096)
        {
            if self.0.len() == MAX_CURSORS {
                self.0.pop_front();
            }
            self.0.push_back((method, next.into(), scope.into()));
        }
    }
}
