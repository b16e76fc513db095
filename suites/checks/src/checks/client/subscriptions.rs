//! How a client listens for changes, from 2026-07-28.

use std::cell::RefCell;
use std::rc::Rc;

use reference::intercept::{on_request, on_sent};
use reference::scripted::done;

use super::steps::{expect_next_step, needs_request, shown};
use crate::prelude::*;

pub(super) fn register(suite: &mut Suite) {
    suite.client(subscribe::CLIENT_CHECKS_ACK, nothing_acknowledged);
    suite.client(robustness::STAYS_UP, subscription_that_ends);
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

async fn subscription_that_ends(c: &Client) -> Verdict {
    needs_request(c, Method::Listen)?;
    let open = Rc::new(RefCell::new(Vec::new()));
    let opened = open.clone();
    let keep = on_request(Method::Listen, move |_, wire| opened.borrow_mut().push(wire.clone()));
    let scripted = ScriptedServer::new().intercept(keep).unlawful().brief().tool(
        "unsubscribes",
        async move |incoming| {
            incoming.settle().await;
            for listen in open.take() {
                let id = &listen.request().id;
                listen.reply(json!({"_meta": {meta_key::SUBSCRIPTION_ID: id}}));
                listen.notify(Method::Cancelled, json!({"requestId": id}));
            }
            incoming.settle().await;
            done()
        },
    );
    let record = c.launch(scripted).await?;
    if !record.by_server().any(|entry| entry.is(Method::Cancelled)) {
        return skip("the driver had no subscription open during its calls");
    }
    expect_next_step(c, &record, "the server had ended its subscription")
}
