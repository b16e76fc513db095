use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    faults.server(ping::EMPTY_RESULT, || on_result(Method::Ping, |result| result["pong"] = true.into()));
    faults
        .server(ping::EMPTY_RESULT, || on_request(Method::Ping, |_, wire| wire.reply_error(-32601, "no")))
        .named("refused");
    faults.server(ping::EMPTY_RESULT, || on_request(Method::Ping, |_, _| Flow::Drop)).named("ignored");
    faults
        .server(ping::EMPTY_RESULT, || {
            on_request(Method::Ping, |_, wire| {
                wire.params()["_meta"]
                    .get("progressToken")
                    .map(|_| wire.reply_error(code::INVALID_PARAMS, "No params"))
            })
        })
        .named("refused-with-a-token");
    let refuse = |wire: &Wire| wire.reply_error(code::INVALID_REQUEST, "Not initialized");
    for (name, transport) in [
        ("refused-before-initialize", Transport::Stdio),
        ("refused-before-initialize-on-sse", Transport::Sse),
    ] {
        let refusing = move || {
            on_request(Method::Ping, move |_, wire| {
                wire.session().negotiated().is_none().then(|| refuse(wire))
            })
        };
        faults
            .server(ping::EMPTY_RESULT, refusing)
            .on(Revision::V2024_11_05)
            .over(transport)
            .named(name)
            .only_warns();
    }
    faults
        .server(ping::EMPTY_RESULT, move || {
            let mut is_between = false;
            on_incoming(move |_, wire| {
                is_between |= wire.is_for(Method::Initialize) && wire.session().negotiated().is_none();
                is_between &= !wire.is_for(Method::Initialized);
                (is_between && wire.is_for(Method::Ping)).then(|| refuse(wire))
            })
        })
        .named("refused-before-initialized")
        .only_warns();
    faults.server(ping::NOT_EXCESSIVE, || {
        let mut ids = 0..;
        on_request(Method::Initialized, move |_, wire| {
            for id in ids.by_ref().take(20) {
                wire.send(json!({"jsonrpc": "2.0", "id": id, "method": "ping"}));
            }
        })
    });
}
