use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    opening(faults);
    staying_up(faults);
}

fn opening(faults: &mut Mutants) {
    let legacy = Config::speaking(Revisions::HANDSHAKE);
    faults
        .server(lifecycle::INITIALIZE_RESULT, || {
            on_result(Method::Initialize, |r| r["protocolVersion"] = "1.4.0".into())
        })
        .named("sdk-version");
    faults
        .server(lifecycle::INITIALIZE_RESULT, || {
            on_request(Method::Initialize, |_, w| w.reply_error(-32603, "oops"))
        })
        .config(legacy)
        .named("refused");
    faults
        .server(version::DISCOVER_IMPLEMENTED, || {
            on_request(Method::Discover, |_, w| w.reply_error(-32601, "no"))
        })
        .config(Config::speaking(Revisions::STATELESS));
    faults
        .server(lifecycle::BASE_SUPPORT, || {
            stall_on(|message| message["method"] == "notifications/initialized")
        })
        .on(LEGACY)
        .config(Config::offering(Features::NONE));
}

fn staying_up(faults: &mut Mutants) {
    let flood = |wire: &Wire| wire.send_raw("{\"jsonrpc\":\"2.0\",\"method\":\"x\"}\n".repeat(55_000));
    faults
        .server(robustness::WITHIN_LIMITS, move || {
            on_request(Method::Initialized, move |_, wire| flood(wire))
        })
        .on(LEGACY);
    // It dies only after the answer that the scenario was waiting for.
    let answer_then_exit = |request: &mut Value, wire: &Wire| {
        request.pointer("/params/_meta/unprefixed").map(|_| {
            wire.reply(json!({"tools": []}));
            wire.exit()
        })
    };
    faults
        .server(robustness::STAYS_UP, move || on_incoming(answer_then_exit))
        .on(LEGACY)
        .via("unknown-meta-keys");
}
