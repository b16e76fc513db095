use protocol::http::StatusCode;
use reference::http::Response;
use reference::http::layer::instead;

use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    let replying = |to: fn(&[u8]) -> bool, with: &'static str| {
        move || on_frame(move |frame, wire| to(frame).then(|| wire.send_frame(with)).map(|()| Flow::Drop))
    };
    const REFUSAL: &str = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"no"}}"#;
    faults
        .server(jsonrpc::BATCH_RECEIVE, || on_frame(|frame, _| Flow::drop_if(frame.starts_with(b"["))))
        .named("ignored");
    faults
        .server(jsonrpc::BATCH_RECEIVE, replying(|frame| frame.starts_with(b"["), REFUSAL))
        .named("refused");
    faults.server(jsonrpc::BATCH_REPLY_EACH, || {
        on_batch_reply(|reply| reply.as_array_mut().into_iter().for_each(|all| all.truncate(1)))
    });
    faults.server(jsonrpc::BATCH_EMPTY, replying(|frame| frame == b"[]", "[]"));
    faults
        .server(jsonrpc::BATCH_EMPTY, || on_frame(|frame, _| Flow::drop_if(frame == b"[]")))
        .named("ignored");
    faults
        .http(jsonrpc::BATCH_EMPTY, || {
            instead(|request| (request.body == "[]").then(|| Response::empty(StatusCode::ACCEPTED)))
        })
        .named("accepted")
        .only_warns();
    let only_notifications =
        |frame: &[u8]| frame.starts_with(b"[{") && !String::from_utf8_lossy(frame).contains("\"id\"");
    faults.server(jsonrpc::BATCH_NOTIFICATIONS_ONLY, replying(only_notifications, "[]"));
    faults
        .server(jsonrpc::BATCH_SHAPE, || {
            on_batch_reply(|reply| {
                reply
                    .as_array_mut()
                    .into_iter()
                    .for_each(|all| all.push(json!({"jsonrpc": "2.0", "method": "x"})))
            })
        })
        .via("batches");
    faults.server(jsonrpc::NO_BATCH, || injecting(json!([{"jsonrpc": "2.0", "method": "notifications/x"}])));
}
