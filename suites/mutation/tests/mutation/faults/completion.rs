use super::prelude::*;

const COMPLETE: Method = Method::Complete;

pub fn register(faults: &mut Mutants) {
    let refuse_all = |code| move || on_request(COMPLETE, move |_, wire| wire.reply_error(code, "no"));
    faults.server(completion::DECLARED_ANSWERED, refuse_all(-32601));
    faults.server(completion::INTERNAL_ERROR_CODE, refuse_all(0));
    faults
        .server(completion::UNSUPPORTED_CODE, refuse_all(-32603))
        .config(Config::offering(Features { completions: false, ..Features::ALL }));
    faults.server(completion::CAPABILITY_DECLARED, || {
        on_capabilities(|declared| remove(declared, "completions"))
    });
    faults
        .server(completion::MAX_VALUES, || {
            on_result(COMPLETE, |result| result["completion"]["values"] = json!(vec!["x"; 101]))
        })
        .via("complete-each-argument");
    faults.server(completion::UNKNOWN_PROMPT_CODE, || answer_despite("Unknown prompt", &[]));
    faults.server(completion::MISSING_ARGUMENT_CODE, || answer_despite("argument is missing", &[]));
    faults
        .server(completion::VALIDATE_INPUTS, || {
            on_error(COMPLETE, |_, wire| wire.reply(json!({"completion": {"values": ["red"]}})))
        })
        .causes([completion::UNKNOWN_PROMPT_CODE, completion::MISSING_ARGUMENT_CODE]);
    faults
        .server(completion::VALIDATE_INPUTS, || {
            answer_despite("Nothing of that type can be completed", &["red"])
        })
        .named("type-ignored")
        .only_warns();
    faults
        .server(completion::VALIDATE_INPUTS, || exit_on(|request| request["params"]["argument"].is_string()))
        .named("crash");
}

fn answer_despite(refusal: &'static str, values: &'static [&str]) -> impl Interceptor {
    on_error(COMPLETE, move |error, wire| {
        (error["message"] == refusal).then(|| wire.reply(json!({"completion": {"values": values}})))
    })
}
