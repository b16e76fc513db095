//! Tools: how they are listed, how they take calls, and what they return.

mod arguments;
mod calls;
mod headers;
mod listing;
mod output;
mod results;
mod validation;

pub(super) use listing::same_order;

use crate::prelude::*;

pub(super) fn register(suite: &mut Suite) {
    listing::register(suite);
    headers::register(suite);
    calls::register(suite);
    validation::register(suite);
    arguments::register(suite);
    results::register(suite);
    output::register(suite);
}

/// The tools on a page of `tools/list`, each with its name.
pub(super) fn listed<'a>(m: &'a Seen) -> impl Iterator<Item = (&'a str, Json<'a>)> {
    let page = if m.is_result_of(Method::ListTools) { m.result().get("tools") } else { Json::MISSING };
    page.items().filter_map(|tool| Some((tool.get("name").as_str()?, tool)))
}

/// The name of the tool, if this is the result that completes a call of it.
pub(super) fn completed<'a>(m: &Seen<'a>) -> Option<&'a str> {
    let request = m.request().filter(|_| m.is_result_of(Method::CallTool))?;
    request.params().get("name").as_str().filter(|_| is_final(m.result()))
}

/// Whether a result ends the call, and neither asks for input nor stands for a task.
fn is_final(result: Json) -> bool {
    let kind = result.get("resultType");
    (!kind.exists() || kind == "complete") && !result.get("task").is_object()
}

/// A breach that begins with the tool's name, and is filed under it.
pub(super) fn about(tool: &str, what: impl std::fmt::Display) -> Violation {
    Violation::new(format!("the tool {:?} {what}", protocol::text::clip(tool, 60))).key(tool)
}
