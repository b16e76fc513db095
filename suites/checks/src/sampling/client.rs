//! Sampling, as a client serves it.

use crate::common::asking::{Answer, Asking, declares_what_it_serves, needs_capability, sampling as request};
use crate::prelude::*;

/// The code that the specification gives to a refusal by the user.
const REJECTED: i64 = -1;
const ENDLESS_ROUNDS: usize = 60;

pub fn register(suite: &mut Suite) {
    use sampling::*;
    suite.client(CAPABILITY_DECLARED, undeclared_sampling).shared();
    suite.client([REJECTION_CODE, REJECTION_CODE_LEGACY, MAX_TOKENS_RESPECTED], short_sample).shared();
    suite.client(CLIENT_VALIDATES_CONTENT, invalid_sampling_content).shared();
    suite.client(UNDECLARED_TOOLS_REJECTED, undeclared_sampling_tools).shared();
    suite.client(TOOL_CHOICE_REQUIRED, tool_choices).also(TOOL_CHOICE_NONE).shared();
    suite.client(MISSING_TOOL_RESULT_CODE, broken_tool_histories).also(MIXED_TOOL_RESULT_CODE).shared();
    suite.client(TOOL_LOOP_BOUNDED, endless_tool_loop);
}

fn with_tools(choice: &str) -> Value {
    let mut params = request("What time is it? Use the clock.");
    params["tools"] =
        json!([{"name": "clock", "description": "Tells the time.", "inputSchema": {"type": "object"}}]);
    params["toolChoice"] = json!({"mode": choice});
    params["maxTokens"] = 1000.into();
    params
}

fn blocks<'v>(answer: &Answer<'v>) -> impl Iterator<Item = Json<'v>> {
    let content = answer.result.get("content");
    content.items().chain(content.is_object().then_some(content))
}

fn is_generated(answer: &Answer) -> bool {
    blocks(answer).next().is_some()
}

async fn undeclared_sampling(c: &Client) -> Verdict {
    let question = (Method::CreateMessage, request("Say hello."));
    declares_what_it_serves(c, "sampling", question, is_generated).await.map(drop)
}

/// Adds a lawful request, since a client that samples for nobody has not refused a bad one for its flaw.
fn with_control(name: &'static str) -> ScriptedServer {
    ScriptedServer::new().unlawful().asking(name, Method::CreateMessage, request("Say hello."))
}

fn needs_a_sample(answer: &Answer) -> Verdict {
    if is_generated(answer) { Ok(()) } else { skip("the client did not sample for a lawful request") }
}

async fn short_sample(c: &Client) -> Verdict {
    const LIMIT: usize = 5;
    needs_capability(c, "sampling")?;
    let mut params = request("Tell a story of five hundred words.");
    params["maxTokens"] = LIMIT.into();
    let record =
        c.launch(ScriptedServer::new().asking("short_sample", Method::CreateMessage, params)).await?;
    let answer = Answer::to(&record, "short_sample")?.given()?;
    if !c.revision().is_stateless() {
        return judge_refusal(c, &answer);
    }
    needs_a_sample(&answer)?;
    // The tokenizer is unknown, so only a gross overrun counts.
    let words = blocks(&answer)
        .filter_map(|block| block.get("text").as_str())
        .flat_map(str::split_whitespace)
        .count();
    ensure(words <= LIMIT * 10, || {
        answer.violation(format!("with maxTokens {LIMIT}, the client returned {words} words"))
    })
}

fn judge_refusal(c: &Client, answer: &Answer) -> Verdict {
    match answer.code() {
        None if is_generated(answer) => skip("the client does not refuse; it needs a driver that does"),
        None => fail(answer.violation("sampling that produced no message got a result, not an error")),
        Some(code::INTERNAL_ERROR) => skip("sampling failed inside the client"),
        Some(_) if c.revision() < Revision::V2025_11_25 => Ok(()),
        Some(_) => answer.expect_error(REJECTED, "a lawful sampling request that was turned down"),
    }
}

async fn invalid_sampling_content(c: &Client) -> Verdict {
    needs_capability(c, "sampling")?;
    let cases = [
        (
            "bad_role",
            "a message whose role is \"wizard\"",
            json!({"role": "wizard", "content": {"type": "text", "text": "Hi"}}),
        ),
        ("no_text", "a text block with no text", json!({"role": "user", "content": {"type": "text"}})),
    ];
    let scripted = cases.iter().fold(with_control("valid_content"), |scripted, (name, _, message)| {
        scripted.asking(name, Method::CreateMessage, json!({"messages": [message], "maxTokens": 10}))
    });
    let record = c.launch(scripted).await?;
    cases.iter().try_for_each(|(name, what, _)| {
        let answer = Answer::to(&record, name)?;
        ensure(!is_generated(&answer), || {
            answer.violation(format!("the client sampled from {what}")).key(*name)
        })
    })?;
    needs_a_sample(&Answer::to(&record, "valid_content")?)
}

async fn undeclared_sampling_tools(c: &Client) -> Verdict {
    needs_capability(c, "sampling")?;
    skip_if(c.declares("sampling.tools"), "the client declares sampling.tools")?;
    let (mut tools_alone, mut choice_alone) = (with_tools("auto"), with_tools("none"));
    remove(&mut tools_alone, "toolChoice");
    remove(&mut choice_alone, "tools");
    let cases =
        [("undeclared_tools", "tools", tools_alone), ("undeclared_choice", "toolChoice", choice_alone)];
    let scripted = cases.iter().fold(with_control("no_tools"), |scripted, (name, _, params)| {
        scripted.asking(name, Method::CreateMessage, params.clone())
    });
    let record = c.launch(scripted).await?;
    for (name, member, _) in cases {
        let answer = Answer::to(&record, name)?;
        ensure(!is_generated(&answer), || {
            answer.violation(format!(
                "sampling with {member} got a result, not an error, though the client does not declare sampling.tools"
            ))
        })?;
        c.record(sampling::UNDECLARED_TOOLS_REJECTED, refusal_counts(&record, answer));
    }
    skip("the client gave no answer")
}

/// From 2026-07-28 a client refuses by not retrying, which counts only if it does retry for a lawful request.
fn refusal_counts(record: &LaunchRecord, answer: Answer) -> Verdict {
    match record.setting.revision.is_stateless() {
        true => needs_a_sample(&Answer::to(record, "no_tools")?),
        false => answer.given().map(drop),
    }
}

/// Both only warn: the text binds the model, and that of a driver is commonly a stub.
async fn tool_choices(c: &Client) -> Verdict {
    needs_capability(c, "sampling.tools")?;
    let scripted =
        ScriptedServer::new().asking("tool_required", Method::CreateMessage, with_tools("required"));
    let record =
        c.launch(scripted.asking("tool_forbidden", Method::CreateMessage, with_tools("none"))).await?;
    let (required, forbidden) =
        (Answer::to(&record, "tool_required")?, Answer::to(&record, "tool_forbidden")?);
    let uses_a_tool = |answer: &Answer| blocks(answer).any(|block| block.get("type") == "tool_use");
    skip_if(!is_generated(&required) || !is_generated(&forbidden), "the client did not sample")?;
    let violation = || forbidden.violation("with the toolChoice none, the result uses a tool").warn_only();
    c.record(sampling::TOOL_CHOICE_NONE, ensure(!uses_a_tool(&forbidden), violation));
    skip_if(required.result.get("stopReason") == "maxTokens", "the model ran out of tokens")?;
    ensure(uses_a_tool(&required), || {
        required.violation("with the toolChoice required, the result uses no tool").warn_only()
    })
}

async fn broken_tool_histories(c: &Client) -> Verdict {
    needs_capability(c, "sampling.tools")?;
    let (text, result) = (
        json!({"type": "text", "text": "Well?"}),
        json!({"type": "tool_result", "toolUseId": "use-1", "content": []}),
    );
    let history = |last: Value| {
        let mut params = with_tools("auto");
        let used = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "use-1", "name": "clock", "input": {}}]});
        params["messages"] = json!([params["messages"][0], used, {"role": "user", "content": last}]);
        params
    };
    let scripted = ScriptedServer::new().unlawful().asking(
        "missing_result",
        Method::CreateMessage,
        history(json!([text])),
    );
    let record = c
        .launch(scripted.asking("mixed_result", Method::CreateMessage, history(json!([result, text]))))
        .await?;
    let judge = |name, what| match Answer::to(&record, name)?.given()? {
        answer if answer.code() == Some(REJECTED) => skip("the client's user turned it down"),
        answer => answer.expect_error(code::INVALID_PARAMS, what),
    };
    c.record(
        sampling::MIXED_TOOL_RESULT_CODE,
        judge("mixed_result", "a message that mixes a tool result with text"),
    );
    judge("missing_result", "a history in which a tool use has no result")
}

async fn endless_tool_loop(c: &Client) -> Verdict {
    needs_capability(c, "sampling.tools")?;
    skip_if(!c.revision().is_stateless(), "in this revision it is the server that runs the loop")?;
    let rounds = Cell::new(0);
    let scripted = ScriptedServer::new().brief().tool("endless", async move |_| {
        let inputs =
            json!({"more": {"method": Method::CreateMessage.as_str(), "params": with_tools("required")}});
        match rounds.replace(rounds.get() + 1) {
            ENDLESS_ROUNDS.. => done(),
            _ => Ok(json!({"resultType": "input_required", "inputRequests": inputs})),
        }
    });
    let record = c.launch(scripted).await?;
    first_call(&record, "endless")?;
    skip_if(record.calls("endless").count() < 2, "the client did not sample")?;
    ensure(record.calls("endless").count() <= ENDLESS_ROUNDS, || {
        format!(
            "the client went through {ENDLESS_ROUNDS} rounds of tool use for one call, and would have gone on"
        )
    })
}
