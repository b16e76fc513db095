//! How a client calls tools and reads their results.

use crate::meta::client::validates;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.client(tools::NAME_CASE_SENSITIVE, names_that_differ_in_case).shared();
    suite.client(tools::CLIENT_VALIDATES_OUTPUT, result_against_its_schema);
}

async fn names_that_differ_in_case(c: &Client) -> Verdict {
    needs_calls(c)?;
    let record = c
        .launch(ScriptedServer::new().listing(json!({"name": "lookUp"})).listing(json!({"name": "lookup"})))
        .await?;
    first_call(&record, NEXT_STEP)?;
    let lost = ["lookUp", "lookup"].into_iter().find(|name| !record.called(name));
    lost.map_or(Ok(()), |name| {
        fail(format!("of the tools lookUp and lookup, the client never called {name}"))
    })
}

async fn result_against_its_schema(c: &Client) -> Verdict {
    validates(c).await
}
