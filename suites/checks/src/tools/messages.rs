//! Finding tools and their results in messages.

use crate::prelude::*;

/// The tools on a page of `tools/list`, each with its name.
pub fn listed<'a>(m: &'a Seen) -> impl Iterator<Item = (&'a str, Json<'a>)> {
    let page = if m.is_result_of(Method::ListTools) { m.result().get("tools") } else { Json::MISSING };
    page.items().filter_map(|tool| Some((tool.get("name").as_str()?, tool)))
}

/// The name of the tool, if this is the result that completes a call of it.
pub fn completed<'a>(m: &Seen<'a>) -> Option<&'a str> {
    let request = m.request().filter(|_| m.is_result_of(Method::CallTool))?;
    request.params().get("name").as_str().filter(|_| m.is_plain || is_final(m.result()))
}

/// Whether a result ends the call, and neither asks for input nor stands for a task.
pub fn is_final(result: Json) -> bool {
    let kind = result.get("resultType");
    (!kind.exists() || kind == "complete") && !result.get("task").is_object()
}

/// A breach that begins with the tool's name, and is filed under it.
pub fn about(tool: &str, what: impl std::fmt::Display) -> Violation {
    Violation::new(format!("the tool {:?} {what}", clip(tool, 60))).key(tool)
}
