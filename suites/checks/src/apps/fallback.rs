//! What a server with views gives a host that has none.

use super::tool::AppTool;
use crate::common::answers;
use crate::common::inventory::{End, Listing};
use crate::common::survey::{Outcome, Survey};
use crate::prelude::*;
use crate::tools::messages::{about, is_final};

/// The most tools that are called again.
const MAX_CALLS: usize = 10;
const CLIENT: &str = "a client without MCP Apps";

pub fn register(suite: &mut Suite) {
    suite
        .server(apps::LISTED_WITHOUT_VIEWS, host_without_views)
        .also([apps::WORKS_WITHOUT_VIEWS, apps::APP_TOOLS_WITHHELD])
        .also(app::server::judged())
        .afterwards()
        .own_opening();
}

fn app_tools(listing: &Listing) -> impl Iterator<Item = (&str, AppTool<'_>)> {
    listing.distinct().filter_map(|(name, definition)| Some((name, AppTool::of(definition)?)))
}

async fn host_without_views(s: &Server) -> Verdict {
    let with_views = List::Tools.listing(s).await?;
    skip_if(app_tools(&with_views).next().is_none(), "no tool has a view")?;
    let survey = survey::of(s).await?;
    let plain = s.unopened(s.revision()).await?;
    plain.offer(answers::for_questions(s.revision()));
    plain.open().await.map_err(|stop| match stop {
        Stop::Violation(refusal) => {
            Violation { message: format!("for {CLIENT}, {}", refusal.message), ..*refusal }.into()
        }
        other => other,
    })?;
    // A server that chooses its tools by the client may take a moment to do so.
    plain.settle().await?;
    let without = match plain.declares("tools") {
        true => List::Tools.walk(&plain).await?,
        false => Listing { list: List::Tools, pages: Vec::new(), end: End::Complete },
    };
    if let End::Refused(reply) = &without.end {
        return fail(reply.violation(format!("for {CLIENT}, tools/list got {reply}")));
    }
    skip_if(
        !without.is_complete() || !with_views.is_complete(),
        "the list of tools could not be read to its end",
    )?;
    compare_lists(s, &with_views, &without)?;
    if has_other_tools(&with_views, &without) {
        app::server::explore(&plain, app::Application::read(s.run(), &plain).await?).await?;
    }
    s.record(apps::WORKS_WITHOUT_VIEWS, call_again(s, &plain, &survey, &with_views, &without).await)?;
    skip("every tool is for views alone")
}

/// Whether a host without views gets a tool that the rest of the run has not seen.
fn has_other_tools(with_views: &Listing, without: &Listing) -> bool {
    let seen: FxHashMap<_, _> = with_views.distinct().collect();
    without.distinct().any(|(name, tool)| seen.get(name).is_none_or(|it| it.to_value() != tool.to_value()))
}

fn compare_lists(s: &Server, with_views: &Listing, without: &Listing) -> Verdict {
    let (names, plain): (_, FxHashMap<_, _>) = (with_views.keys(), without.distinct().collect());
    let has_variants = plain.keys().any(|name| !names.contains(name));
    without.pages.last().inspect(|page| s.cite(page));
    s.record(apps::APP_TOOLS_WITHHELD, skip("no tool is for views alone"))?;
    for (name, tool) in app_tools(with_views) {
        if tool.is_for_model {
            let lost = || {
                about(name, format!("is not listed to {CLIENT}, and no other takes its place")).unconfirmed()
            };
            s.record(apps::LISTED_WITHOUT_VIEWS, ensure(plain.contains_key(name) || has_variants, lost))?;
        } else {
            // Without its visibility it is a variant that is meant for the model.
            let is_exposed =
                plain.get(name).and_then(|it| AppTool::of(*it)).is_some_and(|it| !it.is_for_model);
            let exposed = || {
                about(
                    name,
                    format!("is only for a view, but is listed to {CLIENT}, which shows it to the model"),
                )
                .remedy("register it only if the client's capabilities have io.modelcontextprotocol/ui")
            };
            s.record(apps::APP_TOOLS_WITHHELD, ensure(!is_exposed, exposed))?;
        }
    }
    Ok(())
}

/// Repeats the calls that worked in the survey.
async fn call_again(
    s: &Server,
    plain: &Server,
    survey: &Survey,
    with_views: &Listing,
    without: &Listing,
) -> Verdict {
    let viewed: FxHashSet<_> =
        app_tools(with_views).filter(|(_, it)| it.is_for_model).map(|(name, _)| name).collect();
    let definitions: FxHashMap<_, _> = without.distinct().collect();
    let worked = survey.tools.iter().filter(|it| it.outcome == Outcome::Result && it.is_undemanding());
    let mut refused = Vec::new();
    for tool in worked.filter(|tool| viewed.contains(&*tool.name)).take(MAX_CALLS) {
        let variant = definitions.get(&*tool.name).and_then(|it| Tool::new(s.run(), &tool.name, *it).ok());
        let Some(variant) = variant else { continue };
        // Arguments for another schema have not been seen to work.
        let is_same_call = variant.listing["inputSchema"] == tool.listing["inputSchema"];
        let answer = survey::briefly(if is_same_call { tool } else { &variant }.call(plain)).await;
        match answer.map_err(|stop| tool.charge(stop.after(&format!("a call of {tool} by {CLIENT}"))))? {
            Some(reply) if has_worked(&reply) => s.record(apps::WORKS_WITHOUT_VIEWS, Ok(()))?,
            Some(reply) if is_same_call && is_final(reply.result()) => refused.push((tool, reply)),
            _ => {}
        }
    }
    if !refused.is_empty() {
        // A call may fail just because it is the second one.
        let viewing = s.another().await?;
        for (tool, reply) in refused {
            if survey::briefly(tool.call(&viewing)).await?.is_some_and(|again| has_worked(&again)) {
                let got = if reply.is_result() { "an error result".into() } else { reply.to_string() };
                let message =
                    format!("the tool {tool} works only for a client that shows views: another gets {got}");
                s.record(
                    apps::WORKS_WITHOUT_VIEWS,
                    fail(tool.violation(&reply, message).remedy("return its result as text")),
                )?;
            }
        }
    }
    Err(survey.lacks("has a view, and works"))
}

fn has_worked(reply: &Reply) -> bool {
    reply.is_result() && is_final(reply.result()) && !reply.result().get("isError").is_true()
}
