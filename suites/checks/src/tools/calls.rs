//! Which failures of a call are protocol errors, and which are results with `isError`.

use protocol::gate::NO_SUCH_TOOL;

use crate::common::prose::Prose;
use crate::common::survey::Outcome;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.server(tools::UNKNOWN_TOOL_ERROR, unknown_tool);
    suite.server(tools::MALFORMED_CALL_ERROR, malformed_calls);
    suite.server(tools::NAME_CASE_SENSITIVE, tool_name_in_other_case);
    suite.server(tools::EXECUTION_ERROR_IN_RESULT, failing_tools);
}

async fn unknown_tool(s: &Server) -> Verdict {
    List::Tools.declared(s).await?;
    let call = json!({"name": format!("{NO_SUCH_TOOL}1"), "arguments": {}});
    let reply = s.request(Method::CallTool).params(call).send().await?;
    let (key, got) = match Outcome::of(&reply) {
        Outcome::Refused => return Ok(()),
        Outcome::ToolError => {
            // The words show whether the SDK or the server's own code refused it.
            let text = reply.result().get("content").at(0).get("text");
            let quoted = if text.exists() { format!(" ({text:.60})") } else { String::new() };
            ("isError", format!("a result with isError{quoted}, not a JSON-RPC error"))
        }
        _ if Prose::of(&reply).is_refusal() => {
            ("prose", "a result that refuses in its text, not a JSON-RPC error".into())
        }
        _ => ("success", "a successful result".into()),
    };
    fail(reply.violation(format!("a call of a tool that does not exist got {got}")).key(key))
}

async fn malformed_calls(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    List::Tools.declared(s).await?;
    let mut calls =
        vec![("no name", json!({"arguments": {}})), ("a number for its name", json!({"name": 42}))];
    let text_for_arguments =
        |tool: &Tool| ("a string for its arguments", json!({"name": tool.name, "arguments": "x"}));
    calls.extend(survey.quick().next().map(text_for_arguments));
    for (flaw, params) in calls {
        let what = format!("a tools/call with {flaw}");
        let reply = s.request(Method::CallTool).params(params).unlawful().probe().await;
        let verdict = match reply.map_err(|stop| stop.after(&what))? {
            Some(reply) => ensure(reply.is_refusal(), || {
                reply.violation(format!("{what} got {reply}, not an error")).key(flaw)
            }),
            None => fail(Violation::new(format!("{what} got no response")).key(flaw).unconfirmed()),
        };
        s.record(tools::MALFORMED_CALL_ERROR, verdict)?;
    }
    Ok(())
}

async fn tool_name_in_other_case(s: &Server) -> Verdict {
    let (survey, listing) = (survey::of(s).await?, List::Tools.declared(s).await?);
    let listed = listing.keys();
    let variants = survey
        .quick()
        .flat_map(|tool| [tool.name.to_uppercase(), tool.name.to_lowercase()].map(|name| (tool, name)));
    let mut unlisted = variants.filter(|(_, name)| !listed.contains(&**name) && s.run().gate.allows(name));
    let (tool, name) = unlisted.next().ok_or_else(|| survey.lacks("answers promptly"))?;
    let reply = tool.call(s).param("name", &*name).send().await?;
    if Outcome::of(&reply) != Outcome::Result || Prose::of(&reply).is_refusal() {
        return Ok(());
    }
    let unknown = tool.call(s).param("name", format!("{NO_SUCH_TOOL}1")).send().await?;
    if Outcome::of(&unknown) == Outcome::Result {
        return blocked_by(tools::UNKNOWN_TOOL_ERROR);
    }
    fail(tool.violation(&reply, format!("a call of {name:.60} ran the tool {tool}")))
}

async fn failing_tools(s: &Server) -> Verdict {
    // These say that the request could not be taken, not that the tool's work went wrong.
    const REFUSALS: [i64; 6] = [
        code::INVALID_REQUEST,
        code::METHOD_NOT_FOUND,
        code::INVALID_PARAMS,
        code::HEADER_MISMATCH,
        code::MISSING_CAPABILITY,
        code::URL_ELICITATION_REQUIRED,
    ];
    let survey = survey::of(s).await?;
    for (tool, reply) in survey.tools.iter().filter_map(|tool| Some((tool, tool.reply.as_ref()?))) {
        let has_thrown =
            reply.http_status < Some(400) && reply.error_code().is_some_and(|code| !REFUSALS.contains(&code));
        let verdict = match tool.outcome {
            Outcome::ToolError => Ok(()),
            Outcome::Refused if (has_thrown && !tool.asks()) || tool.is_hinted(Hint::Fails) => {
                let violation = tool.violation(
                    reply,
                    format!("the tool {tool} failed with {reply}, which the model never sees"),
                );
                fail(violation.remedy(
                    "catch the exception in the handler, and return its text in a result with isError: true",
                ))
            }
            Outcome::Result if tool.is_hinted(Hint::Fails) => fail(tool.violation(
                reply,
                format!("the tool {tool} is hinted to fail, but its result has no isError"),
            )),
            Outcome::Result if reports_an_error(tool, reply) => fail(
                tool.violation(
                    reply,
                    format!("the tool {tool} reports an error in its text, but has no isError"),
                )
                .remedy("set isError: true, or hosts take the error for a success"),
            ),
            _ => continue,
        };
        s.cite(reply);
        s.record(tools::EXECUTION_ERROR_IN_RESULT, verdict)?;
    }
    Err(survey.lacks("fails"))
}

/// A tool that our arguments ask for an error may have been right to give one as its result.
fn reports_an_error(tool: &Tool, reply: &Reply) -> bool {
    Prose::of(reply).is_only_an_error() && !tool.arguments.to_string().to_lowercase().contains("error")
}
