//! Results of another revision, or of an unknown type.

use reference::intercept::on_outgoing;

use crate::common::outcome::{needs_telling_status, succeeded};
use crate::common::quirks::{quirk, understands};
use crate::prelude::*;

const UNKNOWN_TYPE: &str = "com.example/unheard-of";

pub fn register(suite: &mut Suite) {
    suite.client(jsonrpc::RESULT_TYPE_ABSENT, results_without_a_type);
    suite.client(jsonrpc::RESULT_TYPE_UNKNOWN_INVALID, unknown_result_type);
}

/// The text asks this for servers of earlier revisions, and ours claims the newest, so it only warns. It is
/// all that a client of one era can be shown; one of both also meets a server that is truly older.
async fn results_without_a_type(c: &Client) -> Verdict {
    let untyped =
        quirk(jsonrpc::RESULT_TYPE_ABSENT, "results with no resultType after server/discover", |scripted| {
            scripted.intercept(on_outgoing(|message, wire| {
                let is_exempt = wire.is_for(Method::Discover) || wire.is_for(Method::Listen);
                if let Some(result) = message.get_mut("result").filter(|_| !is_exempt) {
                    remove(result, "resultType");
                }
            }))
        });
    understands(c, || ScriptedServer::plain().unlawful(), vec![untyped.by_status().warn_only()]).await
}

async fn unknown_result_type(c: &Client) -> Verdict {
    needs_calls(c)?;
    let with_unknown = |method| {
        ScriptedServer::new()
            .intercept(on_result(method, |it| it["resultType"] = UNKNOWN_TYPE.into()))
            .unlawful()
    };
    let record = c.launch(with_unknown(Method::ListTools).brief()).await?;
    let list = record
        .of(Method::ListTools)
        .find_map(|list| record.response_to(list))
        .or_skip("the client did not list the tools")?;
    if let Some(call) = record.calls(NEXT_STEP).next() {
        return fail(shown(
            "the client called a tool from a list whose resultType it cannot know",
            [list, call],
        ));
    }
    c.record(jsonrpc::RESULT_TYPE_UNKNOWN_INVALID, Ok(()));
    needs_telling_status(c).await?;
    let record = c.launch(with_unknown(Method::CallTool)).await?;
    let result = record.response_to(first_call(&record, NEXT_STEP)?);
    ensure(!succeeded(&record), || {
        shown("the client took for a success a tool result whose resultType it cannot know", result)
            .showing([record.quote_end()])
    })
}
