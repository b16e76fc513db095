//! Sampling requests, and how a server takes the answers.

use values::{Fit, Schema};

use crate::common::answers::{Question, sampled};
use crate::common::dialogue::{Answer, Script, tools_asking};
use crate::common::questions::{QUESTIONS, offered, questions};
use crate::prelude::*;

/// More rounds of tool use than any limit that is meant as one.
const ENDLESS: usize = 128;

pub fn register(suite: &mut Suite) {
    use sampling::*;
    suite
        .rule([INCLUDE_CONTEXT_AVOIDED, INCLUDE_CONTEXT_NEEDS_CAPABILITY], QUESTIONS, context_is_left_out)
        .needs("a sampling request");
    let tool_use = [
        TOOLS_NEED_CAPABILITY,
        TOOL_RESULTS_UNMIXED,
        TOOL_USE_ANSWERED,
        TOOL_RESULT_ID_KNOWN,
        TOOL_RESULT_CONFORMS,
    ];
    suite.rule(tool_use, QUESTIONS, tool_use_is_in_order).needs("sampling with tools");
    suite.server(SERVER_VALIDATES_CONTENT, answers_to_sampling).also(TOOL_LOOP_BOUNDED).alone();
}

fn requests<'a>(m: &'a Seen) -> impl Iterator<Item = Question<'a>> {
    questions(m).filter(|question| question.method == Method::CreateMessage)
}

fn context_is_left_out(m: &Seen, out: &mut Checks) {
    for request in requests(m) {
        let context = request.params.get("includeContext");
        let is_undeclared = offered(m).is_some_and(|declared| !declared.path("sampling.context").exists());
        match context.as_str() {
            Some("thisServer" | "allServers") if is_undeclared => out.fail(
                sampling::INCLUDE_CONTEXT_NEEDS_CAPABILITY,
                format!("includeContext is {context}, but the client has not declared sampling.context"),
            ),
            Some("thisServer" | "allServers") => out.fail(
                sampling::INCLUDE_CONTEXT_AVOIDED,
                format!("includeContext is {context}, which is deprecated"),
            ),
            _ => [sampling::INCLUDE_CONTEXT_AVOIDED, sampling::INCLUDE_CONTEXT_NEEDS_CAPABILITY]
                .into_iter()
                .for_each(|r| out.pass(r)),
        }
    }
}

fn blocks(message: Json<'_>) -> impl Iterator<Item = Json<'_>> + Clone {
    let content = message.get("content");
    content.items().chain(content.is_object().then_some(content))
}

fn of_type<'a>(message: Json<'a>, kind: &'a str) -> impl Iterator<Item = Json<'a>> + Clone {
    blocks(message).filter(move |block| block.get("type") == kind)
}

fn tool_use_is_in_order(m: &Seen, out: &mut Checks) {
    for request in requests(m) {
        // With no sampling at all, that is the breach.
        if let Some(declared) =
            offered(m).filter(|declared| request.offers_tools() && request.is_declared_in(*declared))
        {
            out.check(sampling::TOOLS_NEED_CAPABILITY, declared.path("sampling.tools").is_object(), || {
                let message = "a sampling request has tools or toolChoice, but the client has not declared sampling.tools";
                // A client has to refuse an empty list too, but that enables no tool.
                let enables = request.params.get("tools").at(0).exists() || request.params.get("toolChoice").is_object();
                Violation::new(message).warn_only_if(!enables)
            });
        }
        let messages: Vec<_> = request.params.get("messages").items().collect();
        let mut used = FxHashMap::default();
        for (index, &message) in messages.iter().enumerate() {
            for result in of_type(message, "tool_result") {
                let id = result.get("toolUseId");
                let tool = id.as_str().and_then(|id| used.get(id));
                out.check(sampling::TOOL_RESULT_ID_KNOWN, tool.is_some(), || {
                    format!("messages[{index}] has a result for {id}, which is no earlier tool use")
                });
                // Those before it were judged when they were new.
                tool.filter(|_| index + 1 == messages.len())
                    .inspect(|tool| result_conforms(request, **tool, result, out));
            }
            if of_type(message, "tool_result").next().is_some() {
                out.check(
                    sampling::TOOL_RESULTS_UNMIXED,
                    blocks(message).all(|block| block.get("type") == "tool_result"),
                    || format!("messages[{index}] mixes tool results with other content"),
                );
            }
            let next = messages.get(index + 1).filter(|next| next.get("role") == "user").copied();
            let results = next.into_iter().flat_map(|next| of_type(next, "tool_result"));
            let answered: FxHashSet<_> =
                results.filter_map(|result| result.get("toolUseId").as_str()).collect();
            let uses =
                of_type(message, "tool_use").filter_map(|it| Some((it.get("id").as_str()?, it.get("name"))));
            used.extend(uses.clone());
            // A result under a wrong id is reported as that.
            let is_misnamed = answered.iter().any(|id| !used.contains_key(id));
            for (id, _) in uses.filter(|_| message.get("role") == "assistant" && !is_misnamed) {
                out.check(sampling::TOOL_USE_ANSWERED, answered.contains(id), || {
                    format!("the tool use {id:.60} in messages[{index}] has no result in the next message")
                });
            }
        }
    }
}

fn result_conforms(request: Question, name: Json, result: Json, out: &mut Checks) {
    let structured = Some(result.get("structuredContent"))
        .filter(|value| value.exists() && !result.get("isError").is_true());
    let tool = request.params.get("tools").items().find(|tool| tool.get("name").as_str() == name.as_str());
    let Some((structured, schema)) =
        structured.zip(tool.map(|tool| tool.get("outputSchema")).filter(|s| s.is_object()))
    else {
        return;
    };
    match Schema::new(&schema.to_value()).map(|schema| schema.check(&structured.to_value())) {
        Ok(Fit::Fits) => out.pass(sampling::TOOL_RESULT_CONFORMS),
        Ok(Fit::Breaks(how)) => out.fail(
            sampling::TOOL_RESULT_CONFORMS,
            format!("the result of {name} breaks its outputSchema: {how}"),
        ),
        _ => {}
    }
}

async fn answers_to_sampling(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tools = tools_asking(&survey, Hint::Sampling)?;
    for tool in tools {
        // The rules judge whatever a well-behaved model draws.
        let blame = |stop: Stop| stop.after("a valid sampling result").blaming(jsonrpc::REQUEST_ANSWERED);
        let plain = Script::new(s, tool).unhurried().answer(|_| None).await.map_err(blame)?;
        Script::new(s, tool).unhurried().answer(two_tools_at_once).await.map_err(blame)?;
        s.record(
            sampling::SERVER_VALIDATES_CONTENT,
            malformed_answers(s, tool, plain.success().is_some()).await,
        )?;
        s.record(sampling::TOOL_LOOP_BOUNDED, endless_tool_use(s, tool).await)?;
    }
    Err(survey.lacks(Hint::Sampling.description()))
}

/// A model may use several tools in one turn, and is owed a result for each.
fn two_tools_at_once(question: Question) -> Option<Answer> {
    let mut answer = question.plain_answer();
    let uses = answer["content"].as_array_mut()?;
    let mut second = uses.first()?.clone();
    second["id"] = format!("{}-too", second["id"].as_str()?).into();
    uses.push(second);
    Some(Answer::Valid(answer))
}

async fn malformed_answers(s: &Server, tool: &Tool, takes_valid_ones: bool) -> Verdict {
    let mut asked = false;
    for (flaw, content) in
        [("a number for its text", json!({"type": "text", "text": 42})), ("no content", Value::Null)]
    {
        let what = format!("a sampling result with {flaw}");
        let answer = move |question: Question| {
            (question.method == Method::CreateMessage)
                .then(|| Answer::Invalid(sampled(content.clone(), "endTurn")))
        };
        let dialogue =
            Script::new(s, tool).rounds(2).answer(answer).await.map_err(|stop| stop.after(&what))?;
        asked |= dialogue.answered > 0;
        if let Some(reply) = dialogue.success().filter(|_| dialogue.answered > 0) {
            return fail(tool.violation(reply, format!("the tool {tool} succeeded on {what}")));
        }
    }
    match (asked, takes_valid_ones) {
        (true, true) => Ok(()),
        (true, false) => skip(format!("{tool} does not succeed on a valid sampling result either")),
        (false, _) => skip(format!("{tool} did not ask for sampling again")),
    }
}

async fn endless_tool_use(s: &Server, tool: &Tool) -> Verdict {
    let dialogue = Script::new(s, tool)
        .rounds(ENDLESS)
        .unhurried()
        .answer(|question| question.tool_use().map(Answer::Valid))
        .await?;
    match dialogue {
        _ if dialogue.answered == ENDLESS => fail(
            Violation::new(format!("the tool {tool} let the model use tools {ENDLESS} times in a row"))
                .key(&*tool.name),
        ),
        _ if dialogue.answered > 0 && dialogue.reply.is_some() => Ok(()),
        _ => skip("it needs a tool that offers tools to the model"),
    }
}
