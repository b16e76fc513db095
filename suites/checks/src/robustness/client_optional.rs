//! A client needs nothing that a server may leave out, and takes all that it may send.

use reference::Flow;
use reference::http::layer::around;

use crate::common::asking::{Answer, Asking, declared_questions};
use crate::common::outcome::after_error;
use crate::common::quirks::{quirk, understands};
use crate::http::client::needs_get_stream;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.client(robustness::NEEDS_NO_EXTRAS, spare_server);
    suite.client(robustness::NEEDS_NO_EXTRAS, silent_get_stream);
    suite.client(robustness::STAYS_UP, each_declared_question).shared();
}

async fn spare_server(c: &Client) -> Verdict {
    use robustness::NEEDS_NO_EXTRAS;
    let quirks = vec![
        quirk(NEEDS_NO_EXTRAS, "status 405 in answer to GET", |scripted| {
            // The client has to meet the refusal before it is done.
            let slow = on_result(Method::ListTools, |_| Flow::Delay(Timing::BRIEF_DELAY));
            scripted.http_with(|http| http.get_stream = false).intercept(slow)
        }),
        quirk(NEEDS_NO_EXTRAS, "no session id", |scripted| {
            scripted.http_with(|http| http.session_ids = false)
        }),
        quirk(NEEDS_NO_EXTRAS, "events with no ids", |scripted| {
            scripted.http_with(|http| http.event_ids = false)
        }),
    ];
    let keeps_sessions =
        c.launch(ScriptedServer::plain().http_with(|http| (http.delete, http.get_stream) = (false, false)));
    let (record, ()) = tokio::try_join!(keeps_sessions, understands(c, ScriptedServer::new, quirks))?;
    let refused: Vec<_> = record.mcp_exchanges().filter(|exchange| exchange.code() == Some(405)).collect();
    ensure(refused.len() <= 10, || {
        refused[10]
            .violation(format!("the client repeated a request {} times after status 405", refused.len()))
            .key("repeats")
    })?;
    if !went_on(c, &record) {
        return Ok(());
    }
    expect_an_end(c, &record, "status 405 in answer to DELETE")
}

/// A server may hold back the head of its GET stream until it has an event to send.
async fn silent_get_stream(c: &Client) -> Verdict {
    needs_get_stream(c)?;
    let silent = quirk(robustness::NEEDS_NO_EXTRAS, "a GET whose response does not begin", |scripted| {
        scripted.layer(around(async |request, next| match request.head.method {
            Verb::GET => std::future::pending().await,
            _ => next.run(request).await,
        }))
    });
    understands(c, ScriptedServer::new, vec![silent]).await
}

/// A client may take its time over a question, or turn it down, but not die of it.
async fn each_declared_question(c: &Client) -> Verdict {
    const TOOLS: [&str; 3] = ["first_question", "second_question", "third_question"];
    let questions = declared_questions(c);
    skip_if(questions.is_empty(), "the client declares nothing that a server could ask for")?;
    let asked = || TOOLS.into_iter().zip(&questions);
    let scripted = asked().fold(ScriptedServer::new(), |scripted, (tool, (method, params))| {
        scripted.asking(tool, *method, params.clone())
    });
    let record = c.launch(scripted).await?;
    for (tool, (method, _)) in asked() {
        if Answer::to(&record, tool)?.reply.is_some() || record.called(NEXT_STEP) {
            continue;
        }
        // From 2026-07-28, a question that is turned down fails its call.
        if record.exit().is_none() || (c.revision().is_stateless() && !after_error(c).await?.goes_on) {
            return skip("the client gave no answer; the driver has to answer by itself, at once");
        }
        return expect_next_step(c, &record, &format!("a lawful {method}"));
    }
    Ok(())
}
