//! The reference server's tools, in the order listed.

use std::sync::LazyLock;

use protocol::Revision::{V2025_06_18, V2025_11_25};

use super::stop::{INTERNAL_ERROR, Outcome, Stop};
use super::subscriptions::Change;
use super::tasks::{self, Support, job};
use super::tools::Run::{Later, Now};
use super::tools::{Call, Tool, text_result};
use super::{content, elicitation, logging, progress, resources, roots, sampling, views};
use crate::prelude::*;

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let extra = Tool::new("extra", "Comes and goes.", Now(|_| Ok(text_result("Here for now."))))
        .only_if(|wire| wire.server().0.data.extra_tool.get());
    [plain(), asking(), jobs(), writing(), views::tools(), vec![extra]].into_iter().flatten().collect()
});

fn plain() -> Vec<Tool> {
    let addend = json!({"type": "number", "minimum": -1e9, "maximum": 1e9});
    let steps = json!({"type": "integer", "minimum": 1, "maximum": 20, "default": progress::DEFAULT_STEPS});
    let routing = json!({
        "region": {"type": "string", "x-mcp-header": "Region"},
        "shard": {"type": "integer", "minimum": 0, "maximum": 999, "x-mcp-header": "Shard"},
        "urgent": {"type": "boolean", "x-mcp-header": "Urgent"},
    });
    vec![
        Tool::new("echo", "Returns its text.", Now(echo))
            .taking(json!({"text": {"type": "string"}}), &["text"]),
        Tool::new("add", "Adds two numbers.", Now(add))
            .taking(json!({"a": addend, "b": addend}), &["a", "b"])
            .returning(
                json!({"type": "object", "properties": {"sum": {"type": "number"}}, "required": ["sum"]}),
            ),
        Tool::new(
            "count",
            "Counts slowly, with progress.",
            Later(|call| Box::pin(progress::count_slowly(call))),
        )
        .taking(json!({"steps": steps}), &[]),
        Tool::new("media", "Returns each type of content.", Now(media)),
        Tool::new("log", "Logs at each level.", Now(logging::log_at_each_level)),
        Tool::new("fail", "Always fails.", Now(|_| Err(Stop::failed("This tool always fails.")))),
        Tool::new("route", "Takes arguments that HTTP repeats in headers.", Now(route))
            .taking(routing, &["region"]),
        Tool::new(
            "pair",
            "Takes a tuple, as JSON Schema 2020-12 spells it.",
            Now(|_| Ok(text_result("Paired."))),
        )
        .taking(
            json!({"pair": {"type": "array", "prefixItems": [{"type": "string"}, {"type": "integer"}]}}),
            &["pair"],
        ),
    ]
}

fn asking() -> Vec<Tool> {
    let since = Revisions::since;
    vec![
        Tool::new("sample", "Asks the client's model.", Later(|call| Box::pin(sampling::sample(call)))),
        Tool::new(
            "sample_with_tools",
            "Offers the model a tool.",
            Later(|call| Box::pin(sampling::tool_loop(call))),
        )
        .only_in(since(V2025_11_25)),
        Tool::new("roots", "Lists the client's roots.", Later(|call| Box::pin(roots::list(call)))),
        Tool::new(
            "elicit_form",
            "Asks the user to fill in a form.",
            Later(|call| Box::pin(elicitation::form(call))),
        )
        .only_in(since(V2025_06_18)),
        Tool::new(
            "elicit_url",
            "Asks the user to visit a page.",
            Later(|call| Box::pin(elicitation::url(call))),
        )
        .only_in(since(V2025_11_25)),
        Tool::new("require_url", "Refuses until the user has visited a page.", Now(elicitation::require_url))
            .only_in(Revisions::only(V2025_11_25)),
    ]
}

fn jobs() -> Vec<Tool> {
    let failing = Later(|_| Box::pin(job(Err(Stop::failed("This job always fails.")))));
    let breaking = Later(|_| Box::pin(job(Err(Stop::error(INTERNAL_ERROR, "This job always breaks")))));
    vec![
        Tool::new("job", "Works for a while.", Later(|_| Box::pin(job(Ok("Done.")))))
            .with_tasks(Support::Optional),
        Tool::new("job_asking", "Needs a form filled in.", Later(|call| Box::pin(tasks::asking_job(call))))
            .with_tasks(Support::Required),
        Tool::new("job_failing", "Ends in a tool error.", failing).with_tasks(Support::Required),
        Tool::new("job_breaking", "Ends in a protocol error.", breaking).with_tasks(Support::Required),
    ]
}

fn writing() -> Vec<Tool> {
    let tools = [
        Tool::new("toggle_tool", "Adds or removes a tool.", Now(toggle_tool)),
        Tool::new("toggle_resource", "Adds or removes a resource.", Now(toggle_resource))
            .only_if(|wire| wire.server().config().features.resources),
        Tool::new("toggle_prompt", "Adds or removes a prompt.", Now(toggle_prompt))
            .only_if(|wire| wire.server().config().features.prompts),
        Tool::new("increment", "Updates reference://counter.", Now(increment))
            .only_if(|wire| wire.server().config().features.resources),
        Tool::new("end_subscriptions", "Ends every subscription gracefully.", Now(end_subscriptions))
            .only_in(Revisions::STATELESS),
    ];
    tools.map(Tool::writing).into()
}

fn echo(call: &Call) -> Outcome {
    Ok(text_result(call.argument("text").as_str().unwrap_or_default()))
}

fn add(call: &Call) -> Outcome {
    let sum: f64 = ["a", "b"].iter().filter_map(|name| call.argument(name).as_f64()).sum();
    Ok(call.structured(json!({"sum": sum})))
}

fn media(call: &Call) -> Outcome {
    Ok(json!({"content": content::samples(&call.wire)}))
}

fn route(call: &Call) -> Outcome {
    Ok(text_result(format!("Routed to {}.", call.argument("region"))))
}

fn toggle_tool(call: &Call) -> Outcome {
    toggle(call, &call.wire.server().0.data.extra_tool, Change::Tools)
}

fn toggle_resource(call: &Call) -> Outcome {
    toggle(call, &call.wire.server().0.data.extra_resource, Change::Resources)
}

fn toggle_prompt(call: &Call) -> Outcome {
    toggle(call, &call.wire.server().0.data.extra_prompt, Change::Prompts)
}

fn toggle(call: &Call, listed: &Cell<bool>, change: Change<'_>) -> Outcome {
    listed.set(!listed.get());
    call.wire.server().0.subscribers.announce(change);
    Ok(text_result(if listed.get() { "Added." } else { "Removed." }))
}

fn increment(call: &Call) -> Outcome {
    let shared = &call.wire.server().0;
    shared.data.counter.update(|count| count + 1);
    shared.subscribers.announce(Change::Updated(resources::COUNTER));
    Ok(text_result(format!("The counter is at {}.", shared.data.counter.get())))
}

fn end_subscriptions(call: &Call) -> Outcome {
    call.wire.server().0.subscribers.end_listens();
    Ok(text_result("Ended."))
}
