//! How a client listens for changes, from 2026-07-28.

use std::cell::RefCell;
use std::rc::Rc;

use reference::intercept::{on_request, on_sent};
use reference::stage::done;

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
    let stage = Stage::new().intercept(nothing).tool("pauses", async |cue| {
        cue.settle().await;
        done()
    });
    let visit = c.visit(stage).await?;
    if !visit.by_server().any(|said| said.is(Method::ListenAcknowledged)) {
        return skip("the client left before its subscription was acknowledged");
    }
    let listens = visit.of(Method::Listen).count();
    ensure(listens <= c.plain().of(Method::Listen).count() + 5, || {
        shown(
            format!("after {WHAT}, the client sent subscriptions/listen {listens} times"),
            visit.of(Method::Listen).take(3),
        )
    })?;
    expect_next_step(c, &visit, WHAT)
}

async fn subscription_that_ends(c: &Client) -> Verdict {
    needs_request(c, Method::Listen)?;
    let open = Rc::new(RefCell::new(Vec::new()));
    let opened = open.clone();
    let keep = on_request(Method::Listen, move |_, wire| opened.borrow_mut().push(wire.clone()));
    let stage = Stage::new().intercept(keep).unlawful().brief().tool("unsubscribes", async move |cue| {
        cue.settle().await;
        for listen in open.take() {
            let id = &listen.request().id;
            listen.reply(json!({"_meta": {meta_key::SUBSCRIPTION_ID: id}}));
            listen.notify(Method::Cancelled, json!({"requestId": id}));
        }
        cue.settle().await;
        done()
    });
    let visit = c.visit(stage).await?;
    if !visit.by_server().any(|said| said.is(Method::Cancelled)) {
        return skip("the driver had no subscription open during its calls");
    }
    expect_next_step(c, &visit, "the server had ended its subscription")
}
