//! How a client listens for changes, from 2026-07-28.

use reference::intercept::on_sent;

use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.client(subscribe::CLIENT_CHECKS_ACK, nothing_acknowledged);
}

async fn nothing_acknowledged(c: &Client) -> Verdict {
    const WHAT: &str = "an acknowledgement that grants none of its filter";
    needs_request(c, Method::Listen)?;
    let nothing = on_sent(Method::ListenAcknowledged, |ack, _| ack["params"]["notifications"] = json!({}));
    let scripted = ScriptedServer::new().intercept(nothing).tool("pauses", async |incoming| {
        incoming.settle().await;
        done()
    });
    let record = c.launch(scripted).await?;
    if !record.by_server().any(|entry| entry.is(Method::ListenAcknowledged)) {
        return skip("the client left before its subscription was acknowledged");
    }
    let listens = record.of(Method::Listen).count();
    ensure(listens <= c.plain().of(Method::Listen).count() + 5, || {
        shown(
            format!("after {WHAT}, the client sent subscriptions/listen {listens} times"),
            record.of(Method::Listen).take(3),
        )
    })?;
    expect_next_step(c, &record, WHAT)
}
