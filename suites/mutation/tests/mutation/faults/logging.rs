use super::prelude::*;
use super::tools::on_call;

const SET: Method = Method::SetLevel;
const CALLS: &str = "log-under-each-level";

pub fn register(faults: &mut Mutants) {
    faults
        .server(logging::CAPABILITY_DECLARED, || {
            on_request(Method::Initialize, |_, wire| log(wire, "Starting."))
        })
        .config(Config::offering(Features { logging: false, ..Features::ALL }))
        .on(Revision::V2025_11_25);
    let unannounced = || on_capabilities(|declared| remove(declared, "logging"));
    faults.server(logging::CAPABILITY_DECLARED, unannounced).named("logs-when-asked");
    let knows_few_levels = || {
        on_incoming(|_, wire| {
            (wire.params()["_meta"][meta_key::LOG_LEVEL] == "notice").then(|| wire.reply_error(-32602, "no"))
        })
    };
    faults.server(logging::LEVEL_ACCEPTED, knows_few_levels);
    faults.server(logging::SET_LEVEL_ANSWERED, || on_request(SET, |_, wire| wire.reply_error(-32601, "no")));
    faults.server(logging::INVALID_LEVEL_CODE_LEGACY, || on_error(SET, |_, wire| wire.reply(json!({}))));
    faults.server(logging::INVALID_LEVEL_CODE, || {
        on_request(Method::ListTools, |request, _| {
            remove(&mut request["params"]["_meta"], meta_key::LOG_LEVEL)
        })
    });

    faults.server(logging::LEVEL_RESPECTED_LEGACY, lower_the_level).via(CALLS);
    faults
        .server(logging::LEVEL_RESPECTED_LEGACY, lower_the_level)
        .named("on-sse")
        .on(Revision::V2024_11_05)
        .over(Transport::Sse)
        .via(CALLS);
    faults
        .server(logging::LEVEL_RESPECTED_LEGACY, || {
            on_request(Method::ListTools, |_, wire| log(wire, "Listing."))
        })
        .named("outside-any-tool")
        .allowing(&[])
        .causes(advice::TOOLS_THAT_WRITE)
        .config(Config::offering(Features { tools: true, logging: true, ..Features::NONE }))
        .via(CALLS);
    faults.server(logging::LEVEL_RESPECTED, lower_the_level).via(CALLS);
    faults
        .server(logging::LEVEL_RESPECTED, || lower_the_level().and(on_call("count", |_, _| Flow::Drop)))
        .named("beside-a-call-that-we-cancelled")
        .settings("")
        .via(CALLS);
    let by_default = || {
        on_call("log", |request, _| {
            if let Some(meta) = request.pointer_mut("/params/_meta").and_then(Value::as_object_mut) {
                meta.entry(meta_key::LOG_LEVEL).or_insert("info".into());
            }
        })
    };
    for (variant, transport) in [("", Transport::Stdio), ("on-http", Transport::Http)] {
        faults.server(logging::ONLY_WHEN_REQUESTED, by_default).named(variant).over(transport).via(CALLS);
    }
    let keeps_the_level = || {
        let mut kept = None;
        on_call("log", move |request, _| {
            let Some(meta) = request.pointer_mut("/params/_meta").and_then(Value::as_object_mut) else {
                return;
            };
            kept = meta.get(meta_key::LOG_LEVEL).cloned().or(kept.take());
            meta.extend(kept.clone().map(|level| (meta_key::LOG_LEVEL.into(), level)));
        })
    };
    faults
        .server(logging::ONLY_WHEN_REQUESTED, keeps_the_level)
        .named("level-outlives-its-request")
        .via(CALLS);
    faults
        .server(logging::REQUEST_STREAM_ONLY, || {
            on_sent(Method::Log, |_, _| Flow::Delay(Duration::from_millis(10)))
        })
        .only_warns()
        .via(CALLS)
        .named("after-the-response");
    faults
        .server(logging::REQUEST_STREAM_ONLY, || crate::faults::subscribe::tag_with_the_listen(Method::Log))
        .via(CALLS)
        .named("on-a-listen");
    faults
        .server(logging::NO_SENSITIVE_DATA, || {
            on_sent(Method::Log, |log, _| {
                log["params"]["data"] = format!("Authorization: Bearer {}", "x".repeat(32)).into()
            })
        })
        .via(CALLS)
        .only_warns();
}

fn log(wire: &Wire, text: &str) {
    wire.notify(Method::Log, json!({"level": "info", "data": text}));
}

fn lower_the_level() -> impl Interceptor {
    on_sent(Method::Log, |log, _| log["params"]["level"] = "debug".into())
}
