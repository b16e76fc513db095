//! Clients that refuse a lawful result, or take one that they cannot know.

use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    use jsonrpc::*;
    faults.client(robustness::READS_LAWFUL_RESULTS, || {
        rejecting(|_, result| result["content"].as_array().is_some_and(Vec::is_empty))
    });
    faults
        .client(robustness::READS_LAWFUL_RESULTS, || {
            rejecting(|_, list| {
                list["tools"].as_array().is_some_and(|all| all.iter().any(|it| it["description"].is_null()))
            })
        })
        .named("no-description");

    let needing_a_type =
        |wanted: Method| rejecting(move |method, result| method == wanted && result["resultType"].is_null());
    faults.client(RESULT_TYPE_ABSENT, move || needing_a_type(Method::ListTools));
    faults.client(RESULT_TYPE_ABSENT, move || needing_a_type(Method::CallTool)).named("calls");
    faults
        .client(RESULT_TYPE_ABSENT, move || {
            habits(|habits| habits.revisions = Revisions::STATELESS).and(needing_a_type(Method::CallTool))
        })
        .only_warns()
        .named("one-era");

    let taking_any_type = |method| {
        receiving_result(method, |result, _| {
            if result["resultType"] != "input_required" {
                remove(result, "resultType");
            }
        })
    };
    faults.client(RESULT_TYPE_UNKNOWN_INVALID, move || taking_any_type(Method::ListTools));
    faults.client(RESULT_TYPE_UNKNOWN_INVALID, move || taking_any_type(Method::CallTool)).named("calls");
}
