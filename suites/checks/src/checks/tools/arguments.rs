//! Calls with arguments at the edges of a tool's schema.

use futures_util::future::try_join_all;
use protocol::text::clip;
use values::is_extreme;

use crate::inventory::List;
use crate::prelude::*;
use crate::survey::{self, Outcome, Survey, Tool};

/// The most tools whose edges are explored. Each of the others still gets the misses that it cannot use.
pub(super) const MAX_EXPLORED: usize = 12;
const MAX_BOUNDARIES: usize = 10;
const MAX_EXTREMES: usize = 3;

pub(super) fn register(suite: &mut Suite) {
    suite.server(robustness::BOUNDARY_ARGUMENTS, arguments_at_the_edges);
    suite.server(robustness::BOUNDARY_ARGUMENTS, extreme_numbers).disturbs();
    suite.server(meta::SCHEMA_DEFAULT_DIALECT, keywords_of_the_default_dialect);
    suite.server(meta::SCHEMA_DECLARED_DIALECT, keywords_of_a_declared_dialect);
}

/// The tools that can take many calls, first those whose output we can hold to a schema.
pub(super) fn candidates(survey: &Survey) -> Vec<&Tool> {
    let is_candidate = |tool: &&Tool| tool.reply.is_some() && !tool.changes_something();
    let mut tools: Vec<_> = survey.tools.iter().filter(is_candidate).collect();
    tools.sort_by_key(|tool| (tool.listing.get("outputSchema").is_none(), tool.outcome != Outcome::Result));
    tools
}

/// All tools at once, but in turn when a crash has to be put down to one of them.
pub(super) async fn for_each<T>(
    s: &Server,
    items: impl Iterator<Item = T>,
    probe: impl AsyncFn(T) -> Verdict,
) -> Verdict {
    if !s.timing.confirming {
        return try_join_all(items.map(|item| probe(item))).await.map(drop);
    }
    for item in items {
        probe(item).await?;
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

async fn keywords_of_the_default_dialect(s: &Server) -> Verdict {
    let uses_one =
        |schema: &Value| schema.get("$schema").is_none() && schema.to_string().contains("\"prefixItems\":[");
    accepts_a_tuple(s, uses_one, "has no $schema and uses prefixItems").await
}

async fn keywords_of_a_declared_dialect(s: &Server) -> Verdict {
    let is_older = |schema: &Value| schema["$schema"].as_str().is_some_and(|uri| uri.contains("draft-0"));
    let uses_one = |schema: &Value| is_older(schema) && schema.to_string().contains("\"items\":[");
    accepts_a_tuple(s, uses_one, "declares draft-07 and uses an array for items").await
}

/// Tuples are where the dialects part: each one's spelling means something else, or nothing, in the other.
async fn accepts_a_tuple(s: &Server, has_tuple: impl Fn(&Value) -> bool, that: &str) -> Verdict {
    let survey = survey::of(s).await?;
    let mut tools = candidates(&survey).into_iter().filter(|tool| tool.is_undemanding());
    let tool =
        tools.find(|tool| has_tuple(&tool.listing["inputSchema"])).ok_or_else(|| survey.lacks(that))?;
    let reply = tool.call(s).send().await?;
    let said = format!("{:.400} {:.400}", reply.error().get("message"), reply.result().get("content"))
        .to_lowercase();
    match Outcome::of(&reply) {
        Outcome::Result => Ok(()),
        _ if said.contains("dialect") && tool.listing["inputSchema"].get("$schema").is_some() => Ok(()),
        // The tool may have reasons of its own, so this is no proof.
        _ if said.contains("schema") => fail(
            tool.violation(&reply, format!("{tool} {that}, yet arguments that fit are said not to"))
                .warn_only(),
        ),
        _ => skip(format!(
            "{tool} fails with the arguments that we made up; caliper.toml can give better ones"
        )),
    }
}
