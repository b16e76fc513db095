//! A client that reuses the id of a running request, as some hosts do against the rules.

use crate::common::http::*;

const ID: &str = "used-twice";

pub fn register(suite: &mut Suite) {
    suite.server(http::REUSED_ID_CONTAINED, id_reused_during_a_call).alone();
}

/// The server may serve or refuse either request, or end its stream. Only a swap or a hang is held against it.
async fn id_reused_during_a_call(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = survey.all(Hint::Slow).find(|tool| tool.is_self_contained());
    let tool = tool.ok_or_else(|| survey.lacks("is slow and ends soon"))?;
    // The rules pair responses by id, so they cannot follow these two.
    let send = |request: Request| start(request.id(ID).unlawful().over_http(|http| http.unjudged = true));
    let is_over = |exchange: &Exchange| exchange.end().is_some() || has_response(exchange);

    let call = send(tool.call(s))?;
    s.awaits_head(&call, tool.took / 2).await?;
    skip_if(is_over(&call), format!("the call of {tool} ended before its id could be reused"))?;
    let second = send(s.cheap_request())?;
    // A later call of the same tool shows how long the first may take, on a loaded machine too.
    tool.call(s).send().await.map_err(|stop| stop.after("a request id was reused"))?;
    s.awaits(&call, tool.took, is_over).await?;
    s.settle().await?;

    let has_content = |message: Value| message["result"].get("content").is_some();
    let is_swapped = second.events().iter().any(|arrival| has_content(message_in(&arrival.event)));
    let is_stranded = !is_over(&call);
    [&call, &second].into_iter().for_each(|exchange| exchange.abandon());
    ensure(!is_swapped, || about(&second, "a request got the result of an earlier call with the same id"))?;
    ensure(!is_stranded, || {
        about(
            &call,
            format!("once another request had its id, a call of {tool} was left open with no response"),
        )
        .remedy("refuse a request whose id is still in use")
        .unconfirmed()
    })
}
