//! JSON-RPC batches, which only 2025-03-26 has.

use protocol::wire::Item;

use crate::prelude::*;
use crate::robustness::server::survives;

pub fn register(suite: &mut Suite) {
    use jsonrpc::*;
    suite
        .server(BATCH_RECEIVE, batches)
        .also([BATCH_REPLY_EACH, BATCH_NOTIFICATIONS_ONLY, BATCH_EMPTY])
        .disturbs();
    suite.rule([BATCH_SHAPE, NO_BATCH, BATCH_EMPTY, BATCH_NOTIFICATIONS_ONLY], Reads::Frames, Arrays);
}

async fn batches(s: &Server) -> Verdict {
    const UNKNOWN: &str = "notifications/caliper-no-such-thing";
    // HTTP lets a server refuse a notification that it does not know, and so a batch that holds one.
    let is_refused = s.transport() == Transport::Http
        && s.notification(UNKNOWN).probe().await?.is_some_and(|reply| reply.is_refusal());
    let method = if is_refused { Method::RootsChanged.as_str() } else { UNKNOWN };
    let notification = || s.notification(method).into_json();
    let batch = json!([s.cheap_request().into_json(), notification(), s.cheap_request().into_json()]);
    let reply = survives(s, "a batch", Outgoing::lawful(batch.to_string())).await?;
    let answered =
        reply.as_ref().and_then(|reply| reply.response.as_ref()).map(|m| m.json().get("id").to_value());
    if !answered.is_some_and(|id| id == batch[0]["id"] || id == batch[2]["id"]) {
        let outcome = reply.map_or("no response".into(), |reply| reply.to_string());
        return fail(
            Violation::new(format!("a batch of two requests and a notification got {outcome}")).unconfirmed(),
        );
    }
    s.record(jsonrpc::BATCH_REPLY_EACH, each_request_is_answered(s, notification()).await)?;
    // The rule below sees an empty array if one comes back.
    survives(s, "a batch of notifications", Outgoing::lawful(json!([notification()]).to_string())).await?;
    s.record(jsonrpc::BATCH_NOTIFICATIONS_ONLY, Ok(()))?;
    s.record(jsonrpc::BATCH_EMPTY, empty_batch(s).await)
}

async fn each_request_is_answered(s: &Server, notification: Value) -> Verdict {
    let unknown = || s.request("caliper/no-such-method");
    // Where HTTP turns that away, which is another check's finding, it takes the whole batch with it.
    let is_turned_away = s.transport() == Transport::Http
        && unknown().send().await?.http_status.is_some_and(|status| status >= 400);
    let failing = if is_turned_away { s.cheap_request() } else { unknown() };
    let requests = [s.cheap_request(), failing, s.cheap_request()].map(|r| r.into_json());
    let watch = s.watch();
    survives(
        s,
        "a mixed batch",
        Outgoing::lawful(json!([requests[0], requests[1], notification, requests[2]]).to_string()),
    )
    .await?;
    s.settle().await?;
    let is_answered = |request: &&Value| {
        !watch.received(|m| m.is_response() && m.json().get("id").to_value() == request["id"]).is_empty()
    };
    match requests.iter().find(|request| !is_answered(request)) {
        Some(request) => fail(
            Violation::new(format!("request {} of a batch got no response", request["id"])).unconfirmed(),
        ),
        None => Ok(()),
    }
}

async fn empty_batch(s: &Server) -> Verdict {
    let Some(reply) = survives(s, "an empty batch", Outgoing::unlawful("[]")).await? else {
        // Streamable HTTP asks for 202 where a body has only notifications, of any number.
        let warn_only = s.transport() == Transport::Http;
        let violation = Violation::new("an empty batch got no error, where JSON-RPC asks for -32600");
        return fail(violation.warn_only_if(warn_only).unconfirmed());
    };
    ensure(!reply.response.as_ref().is_some_and(|response| response.batched), || {
        reply.violation("an empty batch got an array, not a single error")
    })?;
    reply.expect_refusal("an empty batch")
}

#[derive(Clone)]
struct Arrays;

impl Rule for Arrays {
    fn see_frame(&mut self, item: &Item, talk: &Conversation, out: &mut Checks) {
        let (stamp, messages, strays) = match item {
            Item::Batch { stamp, messages, strays } => (stamp, messages, *strays),
            Item::Message(message) if !message.batched => return out.pass(jsonrpc::NO_BATCH),
            _ => return,
        };
        let receiver = stamp.from.other();
        let responses = messages.iter().filter(|message| message.kind() == Kind::Response).count();
        // Answering an array in kind is no breach.
        if !(talk.sent_unlawful(receiver) && responses == messages.len()) {
            out.fail(jsonrpc::NO_BATCH, "messages were sent as an array, which this revision does not allow");
        }
        if !messages.is_empty() {
            out.check(
                jsonrpc::BATCH_SHAPE,
                strays == 0 && (responses == 0 || responses == messages.len()),
                || match strays {
                    0 => "a batch mixes responses with requests or notifications",
                    _ => "a batch holds something that is not a message",
                },
            );
        } else if talk.sent_empty_batch(receiver) {
            out.fail(jsonrpc::BATCH_EMPTY, "an empty batch got an empty array, not a single error");
        } else if talk.sent_batched_notification(receiver) {
            out.fail(
                jsonrpc::BATCH_NOTIFICATIONS_ONLY,
                "a batch of notifications was answered with an empty array",
            );
        } else {
            out.fail(jsonrpc::BATCH_SHAPE, "an empty batch was sent");
        }
    }
}
