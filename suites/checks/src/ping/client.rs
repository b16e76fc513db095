//! A client answers pings.

use crate::common::asking::{Answer, Asking};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.client(ping::EMPTY_RESULT, ping_during_a_call).shared();
}

async fn ping_during_a_call(c: &Client) -> Verdict {
    let traced = json!({"_meta": {"progressToken": "ping-token"}});
    let scripted = ScriptedServer::new().asking("ping", Method::Ping, Value::Null).asking(
        "ping_with_meta",
        Method::Ping,
        traced,
    );
    let record = c.launch(scripted).await?;
    for (name, what) in [("ping", "a ping during a tool call"), ("ping_with_meta", "a ping with _meta")] {
        let answer = Answer::to(&record, name)?;
        ensure(answer.result.exists(), || {
            answer.violation(format!("{what} got {answer}, not an empty result"))
        })?;
    }
    Ok(())
}
