//! A call that needs a capability which the client did not declare.

use crate::common::answers::{input_requests, needs_input};
use crate::common::questions::MAX_TOOLS;
use crate::common::survey::Outcome;
use crate::mrtr::rules::lost_with;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.server(capability::MISSING_CLIENT_ERROR, call_without_the_capability);
}

async fn call_without_the_capability(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    for tool in survey.asking().take(MAX_TOOLS) {
        let asked = tool.reply.iter().flat_map(|reply| input_requests(reply.result()));
        let needed: Vec<_> =
            asked.filter_map(|(_, question)| question.method.as_str().split('/').next()).collect();
        if !needed.is_empty() {
            let reply = tool.call(s).meta(meta_key::CLIENT_CAPABILITIES, json!({})).send().await;
            let reply = reply.map_err(|stop| lost_with(stop, &json!({})))?;
            s.record(capability::MISSING_CLIENT_ERROR, names_what_is_missing(tool, &reply, &needed))?;
        }
    }
    Err(survey.lacks("asks for input"))
}

fn names_what_is_missing(tool: &Tool, reply: &Reply, needed: &[&str]) -> Verdict {
    let what = format!("a call of {tool} without the {} capability", needed[0]);
    match Outcome::of(reply) {
        _ if needs_input(reply.result()) => blocked_by(mrtr::DECLARED_CAPABILITIES_ONLY),
        Outcome::Result => skip(format!("{tool} does without the {} capability", needed[0])),
        // The tool may have found its own way to do without, and failed at that.
        Outcome::ToolError => fail(
            tool.violation(reply, format!("{what} got a result with isError, not error -32021")).warn_only(),
        ),
        _ => {
            ensure(reply.error_code() == Some(code::MISSING_CAPABILITY), || {
                tool.violation(reply, format!("{what} got {reply}, not error -32021")).unconfirmed()
            })?;
            let named = reply.error().path("data.requiredCapabilities");
            // The shape rule reports data that is malformed.
            ensure(!named.is_object() || needed.iter().any(|name| named.get(name).exists()), || {
                tool.violation(
                    reply,
                    format!("{what} got error -32021, but its data.requiredCapabilities is {named}"),
                )
            })
        }
    }
}
