//! Calls with arguments at the edges of a tool's schema.

use values::is_extreme;

use crate::common::survey::{Outcome, Survey};
use crate::prelude::*;

/// The most tools whose edges are explored. Each of the others still gets the misses that it cannot use.
pub const MAX_EXPLORED: usize = 12;
const AT_ONCE: usize = 40;
const MAX_BOUNDARIES: usize = 10;
const MAX_EXTREMES: usize = 3;

pub fn register(suite: &mut Suite) {
    suite.server(robustness::BOUNDARY_ARGUMENTS, arguments_at_the_edges);
    suite.server(robustness::BOUNDARY_ARGUMENTS, extreme_numbers).disturbs();
}

/// The tools that can take many calls, first those whose output we can hold to a schema.
pub fn candidates(survey: &Survey) -> Vec<&Tool> {
    let is_candidate = |tool: &&Tool| tool.reply.is_some() && !tool.changes_something();
    let mut tools: Vec<_> = survey.tools.iter().filter(is_candidate).collect();
    tools.sort_by_key(|tool| (tool.listing.get("outputSchema").is_none(), tool.outcome != Outcome::Result));
    tools
}

/// Many tools at once, but in turn when a crash has to be put down to one of them.
pub async fn for_each<T>(
    s: &Server,
    items: impl Iterator<Item = T>,
    probe: impl AsyncFn(T) -> Verdict,
) -> Verdict {
    let (mut items, at_once) = (items.peekable(), if s.timing.confirming { 1 } else { AT_ONCE });
    while items.peek().is_some() {
        try_join_all(items.by_ref().take(at_once).map(|item| probe(item))).await?;
    }
    Ok(())
}

/// What comes back is for the rules to judge.
async fn arguments_at_the_edges(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tools = candidates(&survey).into_iter().filter(|tool| tool.is_undemanding()).take(MAX_EXPLORED);
    for_each(s, tools, async |tool| {
        call_with_each(s, tool, boundaries(tool, false).take(MAX_BOUNDARIES)).await
    })
    .await?;
    Err(survey.lacks("takes arguments and answers promptly"))
}

/// A huge number may keep a tool busy for good, so these calls come late and alone, and go only
/// to tools whose result has a schema to break.
async fn extreme_numbers(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let is_worth_it =
        |tool: &&Tool| tool.listing.get("outputSchema").is_some() && boundaries(tool, true).next().is_some();
    let tools: Vec<_> = survey.quick().filter(is_worth_it).take(MAX_EXPLORED).collect();
    if !tools.is_empty() {
        // So that the rules on this connection know the schemas.
        List::Tools.walk(s).await?;
        for tool in tools {
            for arguments in boundaries(tool, true).take(MAX_EXTREMES) {
                let what = describe(tool, &arguments);
                if survey::briefly(tool.call_with(s, arguments))
                    .await
                    .map_err(|stop| stop.after(&what))?
                    .is_none()
                {
                    s.close().await;
                    return skip(format!("{what} takes too long"));
                }
            }
        }
    }
    Err(survey.lacks("takes arguments and answers promptly"))
}

fn boundaries(tool: &Tool, extreme: bool) -> impl Iterator<Item = Value> {
    let all = tool.values.iter().flat_map(|values| values.boundaries());
    all.filter(move |arguments| extreme == (is_extreme(arguments) && !is_extreme(&tool.arguments)))
}

async fn call_with_each(s: &Server, tool: &Tool, each: impl Iterator<Item = Value>) -> Verdict {
    for arguments in each {
        let what = describe(tool, &arguments);
        let mut call = tool.call_with(s, arguments).start()?;
        if call.within(s.timing.timeout).await.map_err(|stop| stop.after(&what))?.is_none() {
            call.cancel()?;
            s.still_serves(&what).await?;
            let silence = format!("{what} got no response in {:.0} s", s.timing.timeout.as_secs_f64());
            return s.record(
                robustness::BOUNDARY_ARGUMENTS,
                fail(Violation::new(silence).key(&*tool.name).showing([call.quote()])),
            );
        }
        s.record(robustness::BOUNDARY_ARGUMENTS, Ok(()))?;
    }
    Ok(())
}

fn describe(tool: &Tool, arguments: &Value) -> String {
    format!("a call of {tool} with {}", clip(&arguments.to_string(), 100))
}
