use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    opening(faults);
    staying_up(faults);

    faults.server(lifecycle::SERVER_WAITS, || {
        on_response(Method::Initialize, |response, wire| {
            if response.get("result").is_some() && wire.params()["capabilities"]["roots"].is_object() {
                wire.after(Duration::from_millis(1), |wire| {
                    wire.send(json!({"jsonrpc": "2.0", "id": "early", "method": "roots/list"}))
                });
            }
        })
    });
    faults.server(lifecycle::SURVIVES_MISORDERING, || {
        let mut greeted = false;
        exit_on(move |m| m["method"] == "initialize" && std::mem::replace(&mut greeted, true))
    });
    counter_offers(faults);
    echoes(faults);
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

/// Lets `answer` choose the version in the result of `initialize`, given the one that was offered.
fn answering(answer: impl Fn(&str) -> Option<&str> + 'static) -> impl Interceptor {
    on_response(Method::Initialize, move |m, wire| {
        let version = wire.params()["protocolVersion"].as_str().and_then(&answer);
        if let Some((result, version)) = m.get_mut("result").zip(version) {
            result["protocolVersion"] = version.into();
        }
    })
}

fn is_unknown(version: &str) -> bool {
    version.parse::<Revision>().is_err()
}

fn counter_offers(faults: &mut Mutants) {
    let counter = version::SERVER_COUNTER_OFFERS;
    let countering =
        |with: &'static str| move || answering(move |offered| is_unknown(offered).then_some(with));
    faults.server(counter, || answering(|offered| Some(offered)));
    faults
        .server(counter, || answering(|offered| Some(offered).filter(|offered| *offered >= "2024-11-05")))
        .over(Transport::Http)
        .named("any-later-date");
    faults
        .server(counter, || {
            answering(|offered| is_unknown(offered).then_some(if offered == "1.0" { "2.0" } else { "1.0" }))
        })
        .named("not-accepted-in-turn");
    faults.server(counter, countering("2026-07-28")).named("with-no-handshake").only_warns();
    faults
        .server(counter, || {
            on_request(Method::Initialize, |_, wire| {
                let offered = wire.params()["protocolVersion"].as_str()?;
                is_unknown(offered).then(|| wire.reply_error(code::INTERNAL_ERROR, "KeyError"))
            })
        })
        .named("internal-error")
        .only_warns();
    faults.server(version::SERVER_OFFERS_LATEST, countering("2025-03-26"));
}

fn echoes(faults: &mut Mutants) {
    let swapping = |first: Revision, second: Revision| {
        let (first, second) = (first.as_str(), second.as_str());
        move || {
            answering(move |offered| {
                [(first, second), (second, first)].into_iter().find(|it| it.0 == offered).map(|it| it.1)
            })
        }
    };
    faults.server(version::SERVER_ECHOES, swapping(Revision::V2024_11_05, Revision::V2025_03_26));
    faults
        .server(version::SERVER_ECHOES, swapping(Revision::V2025_06_18, Revision::V2025_11_25))
        .on(Revision::V2025_06_18)
        .named("at-the-opening");
}
