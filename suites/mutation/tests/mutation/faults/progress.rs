use super::prelude::*;
use super::tools::SURVEY;

const TOKENS: &str = "progress-with-each-kind-of-token";

fn on_progress(change: impl Fn(&mut Value) + 'static) -> impl Interceptor {
    on_sent(Method::Progress, move |notification, _| change(&mut notification["params"]))
}

pub fn register(faults: &mut Mutants) {
    use progress::*;
    faults
        .server(KNOWN_TOKEN, || on_progress(|params| params["progressToken"] = "made-up".into()))
        .via(SURVEY);
    let stringify = |params: &mut Value| {
        params["progressToken"] =
            params["progressToken"].as_i64().map_or(params["progressToken"].clone(), |n| n.to_string().into())
    };
    faults.server(KNOWN_TOKEN, move || on_progress(stringify)).named("stringified").via(TOKENS);
    let unasked = |call: &mut Value, _: &Wire| {
        if call["params"]["_meta"]["progressToken"].is_null() {
            call["params"]["_meta"]["progressToken"] = call["id"].clone();
        }
    };
    faults
        .server(KNOWN_TOKEN, move || crate::faults::tools::on_call("count", unasked))
        .named("unasked")
        .via(TOKENS);
    faults.server(INCREASES, || on_progress(|params| params["progress"] = 1.into())).via(SURVEY);
    faults
        .server(INCREASES, || {
            on_progress(|params| params["progress"] = (100 - params["progress"].as_i64().unwrap_or(0)).into())
        })
        .named("falling")
        .via(SURVEY);
    let last_is_late = |notification: &mut Value, _: &Wire| {
        (notification["params"]["progress"] == notification["params"]["total"])
            .then_some(Flow::Delay(Duration::from_millis(5)))
    };
    faults.server(STOPS_AT_COMPLETION, move || on_sent(Method::Progress, last_is_late)).via(TOKENS);
    let flood = |notification: &mut Value, wire: &Wire| {
        for step in (0..600).filter(|_| notification["params"]["progress"] == 1) {
            let token = &notification["params"]["progressToken"];
            wire.notify(
                Method::Progress,
                json!({"progressToken": token, "progress": f64::from(step) / 600.0}),
            );
        }
    };
    faults.server(RATE_LIMITED, move || on_sent(Method::Progress, flood)).via(SURVEY);
    let twice = || {
        let ping = |id| json!({"jsonrpc": "2.0", "id": id, "method": "ping", "params": {"_meta": {"progressToken": 1}}});
        injecting(ping("first")).and(injecting(ping("second")))
    };
    faults.server(TOKEN_UNIQUE, twice).on(LEGACY);
    faults.server(TOKEN_TYPE, || on_progress(|params| params["progressToken"] = Value::Null)).via(SURVEY);
}
