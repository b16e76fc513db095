use super::prelude::*;
use super::tools::{SURVEY, on_listed, on_success};

pub fn register(faults: &mut Mutants) {
    use advice::*;
    faults.server(DESCRIBED, || on_listed("echo", |tool| remove(tool, "description")));
    faults.server(DESCRIBED, || on_listed("echo", |tool| tool["description"] = " ".into())).named("blank");
    faults.server(TOOL_LIST_SIZE, || {
        on_listed("echo", |tool| tool["description"] = "long ".repeat(30_000).into())
    });
    faults
        .server(RESULT_SIZE, || {
            on_success("media", |result| result["content"][0]["text"] = "long ".repeat(30_000).into())
        })
        .via(SURVEY);
    faults.server(TOOLS_THAT_WRITE, || ()).allowing(&["echo"]);
    let reads_nothing =
        || on_success("media", |result| result["content"][0]["text"] = "Hello, undefined!".into());
    faults.server(ARGUMENTS_DECLARED, reads_nothing);
    let misplaced = || on_listed("media", |tool| tool["parameters"] = json!({"type": "object"}));
    faults.server(ARGUMENTS_DECLARED, misplaced).named("stray-key");
    faults.server(ARGUMENTS_OPTIONAL, || {
        on_request(Method::CallTool, |_, wire| {
            wire.params()["arguments"].is_null().then(|| wire.reply_error(code::INVALID_PARAMS, "no"))
        })
    });
    faults
        .server(PROMPT_ARGUMENTS_UNIQUE, || {
            on_result(Method::ListPrompts, |result| {
                let prompts = result["prompts"].as_array_mut().into_iter().flatten();
                for arguments in prompts.filter_map(|prompt| prompt["arguments"].as_array_mut()) {
                    arguments.extend(arguments.last().cloned());
                }
            })
        })
        .via("prompts-are-listed");
}
