//! What a client keeps, and for how long. A driver reads each resource that it is shown, so a URI that is
//! listed twice is read twice, unless a cache answers.

use reference::Wire;
use reference::scripted::Outcome;

use crate::common::asking::is_retry;
use crate::pagination::client::{even, paged};
use crate::prelude::*;

const SHORT_TTL: Duration = Duration::from_millis(100);
/// In the order of the list. The failing one is the control, since an error is never kept.
const SHELF: &str = "lasting lasting other zero zero bare bare asks asks brief slow brief watched changes watched fails fails negative negative";

pub fn register(suite: &mut Suite) {
    use caching::*;
    let others =
        [RETRY_NOT_CACHED, ZERO_TTL_STALE, FRESH_WITHIN_TTL, REFETCH_WHEN_STALE, NOTIFICATION_INVALIDATES];
    suite.client(KEY_INCLUDES_PARAMS, resources_read_twice).also(others);
    suite.client(NO_TTL_POLLING, idle_with_a_short_ttl).also(POLLING_JITTER_BACKOFF);
    suite.client(BAD_CURSOR_RESTARTS, cursor_that_stops_working);
}

pub fn uri(name: &str) -> String {
    format!("test://shelf/item?name={name}")
}

pub fn reads<'v>(record: &'v LaunchRecord, name: &str) -> Vec<&'v Entry> {
    let is_first_round = |read: &&Entry| !read.params().get("requestState").exists();
    record
        .of(Method::ReadResource)
        .filter(|read| read.params().get("uri") == uri(name).as_str())
        .filter(is_first_round)
        .collect()
}

/// Lists a resource for each word of `names`, and hands each read to `read` with its name.
pub fn shelving(
    names: &'static str,
    read: impl AsyncFn(&str, &Incoming) -> Outcome + 'static,
) -> ScriptedServer {
    let list = async move |_| {
        let items = names
            .split(' ')
            .enumerate()
            .map(|(nth, name)| json!({"name": format!("{name}-{nth}"), "uri": uri(name)}));
        Ok(json!({"resources": items.collect::<Vec<_>>()}))
    };
    ScriptedServer::new().answering(Method::ListResources, list).answering(
        Method::ReadResource,
        async move |incoming| {
            let name = incoming.params()["uri"].as_str().and_then(|uri| uri.rsplit('=').next());
            read(name.unwrap_or_default(), &incoming).await
        },
    )
}

pub fn contents(name: &str) -> Value {
    json!({"contents": [{"uri": uri(name), "text": name}]})
}

async fn read(name: &str, incoming: &Incoming, listens: &RefCell<Vec<Wire>>) -> Outcome {
    let mut result = contents(name);
    match name {
        "fails" => return Err(Refusal::error(code::INTERNAL_ERROR, "Try again")),
        "asks" if !is_retry(incoming.params()) => {
            return Ok(json!({"resultType": "input_required", "requestState": "asked"}));
        }
        "zero" => result["ttlMs"] = 0.into(),
        "negative" => result["ttlMs"] = (-60_000).into(),
        "brief" => result["ttlMs"] = json!(SHORT_TTL.as_millis()),
        "slow" => sleep(SHORT_TTL * 4).await,
        "changes" => {
            for listen in listens.borrow().iter() {
                let tag = json!({meta_key::SUBSCRIPTION_ID: listen.request().id});
                listen.notify(Method::ResourceUpdated, json!({"uri": uri("watched"), "_meta": tag}));
            }
            listens.take();
            sleep(SHORT_TTL * if incoming.launch.timing.confirming { 10 } else { 2 }).await;
        }
        _ => {}
    }
    Ok(result)
}

async fn resources_read_twice(c: &Client) -> Verdict {
    needs_request(c, Method::ReadResource)?;
    let listens = Rc::new(RefCell::new(Vec::new()));
    let watching = listens.clone();
    let watch = on_request(Method::Listen, move |listen, wire| {
        let uris = listen["params"]["notifications"]["resourceSubscriptions"].as_array();
        uris.filter(|uris| uris.contains(&uri("watched").into()))
            .inspect(|_| watching.borrow_mut().push(wire.clone()));
    });
    let acknowledge = reference::intercept::on_sent(Method::ListenAcknowledged, |ack, wire| {
        ack["params"]["notifications"] = wire.params()["notifications"].clone();
    });
    let no_hints = on_result(Method::ReadResource, |result| {
        if result["contents"][0]["uri"] == uri("bare") {
            ["ttlMs", "cacheScope"].into_iter().for_each(|hint| remove(result, hint));
        }
    });
    let scripted = shelving(SHELF, async move |name, incoming| read(name, incoming, &listens).await);
    let record =
        c.launch(scripted.intercept(watch).intercept(acknowledge).intercept(no_hints).unlawful()).await?;
    let count = |name| reads(&record, name).len();
    if count("lasting") > 0 && count("other") == 0 {
        return blames_the_cache(c, &record).await;
    }
    if count("lasting") == 0 || count("fails") == 0 {
        return skip("the driver does not read every resource that it is shown");
    }
    judge_repeats(c, &record);
    Ok(())
}

/// The driver may not have asked for the second URI. It shows that it does once nothing can be kept.
async fn blames_the_cache(c: &Client, record: &LaunchRecord) -> Verdict {
    let stale = on_result(Method::ReadResource, |result| result["ttlMs"] = 0.into());
    let control = c.launch(shelving(SHELF, async |name, _| Ok(contents(name))).intercept(stale)).await?;
    skip_if(reads(&control, "other").is_empty(), "the driver does not read every resource that it is shown")?;
    let message =
        "while one resource was fresh, the client never asked for another whose URI differs in its query";
    fail(shown(message, reads(record, "lasting")).remedy("key the cache on the method and all params"))
}

fn judge_repeats(c: &Client, record: &LaunchRecord) {
    use caching::*;
    let repeats = ["fails", "zero"].into_iter().any(|name| reads(record, name).len() > 1);
    let again = |requirement: Req, name: &str, what: &str| {
        let verdict = match reads(record, name)[..] {
            [only] if repeats => {
                let proof = [only].into_iter().chain(record.response_to(only));
                fail(
                    shown(format!("a second read was answered from the cache, {what}"), proof)
                        .key(name)
                        .unconfirmed(),
                )
            }
            [] | [_] => skip("the driver does not read a resource twice when it is listed twice"),
            _ => Ok(()),
        };
        c.record(requirement, verdict);
    };
    again(ZERO_TTL_STALE, "zero", "though ttlMs was 0");
    again(ZERO_TTL_STALE, "negative", "though ttlMs was negative");
    again(ZERO_TTL_STALE, "bare", "though it had no ttlMs, as results of older servers have none");
    again(RETRY_NOT_CACHED, "asks", "though the result came from a retry after input_required");
    let waited = reads(record, "slow")
        .first()
        .and_then(|slow| record.response_to(slow))
        .zip(reads(record, "fails").first().copied());
    // A driver that reads side by side asked for the second copy before the first had expired.
    if waited.is_some_and(|(slow, later)| slow.index < later.index) {
        again(REFETCH_WHEN_STALE, "brief", "after ttlMs had run out");
        match record.by_server().any(|entry| entry.is(Method::ResourceUpdated)) {
            true => again(NOTIFICATION_INVALIDATES, "watched", "after notifications/resources/updated"),
            false => c.record(
                NOTIFICATION_INVALIDATES,
                skip("the driver does not subscribe to the resources that it reads"),
            ),
        }
    }
    let lasting = reads(record, "lasting");
    let fresh =
        ensure(lasting.len() < 2, || shown("a resource was read again well within its ttlMs", lasting));
    c.record(
        FRESH_WITHIN_TTL,
        if repeats { fresh } else { skip("the driver does not read a resource twice") },
    );
}

/// The requests for the list of tools while the client had nothing to do.
fn polls<'v>(record: &'v LaunchRecord, call: &Entry) -> Vec<&'v Entry> {
    let end = record.response_to(call).map_or(usize::MAX, |response| response.index);
    record.after(call).filter(|entry| entry.index < end && entry.is(Method::ListTools)).collect()
}

async fn idle_with_a_short_ttl(c: &Client) -> Verdict {
    const POLLING: usize = 4;
    needs_calls(c)?;
    let lists = Cell::new(0);
    let brief = on_result(Method::ListTools, |list| list["ttlMs"] = json!(SHORT_TTL.as_millis()));
    let failing = reference::intercept::on_response(Method::ListTools, move |response, _| {
        if lists.replace(lists.get() + 1) > POLLING * 2 {
            remove(response, "result");
            response["error"] = json!({"code": code::INTERNAL_ERROR, "message": "Overloaded"});
        }
    });
    let scripted =
        ScriptedServer::new().intercept(brief).intercept(failing).brief().tool("idles", async |incoming| {
            if incoming
                .launch
                .until(SHORT_TTL * 12, |record| record.of(Method::ListTools).count() > POLLING)
                .await
            {
                sleep(SHORT_TTL * 25).await;
            }
            done()
        });
    let record = c.launch(scripted).await?;
    let polls = polls(&record, first_call(&record, "idles")?);
    let is_polling = polls.len() >= POLLING;
    c.record(
        caching::POLLING_JITTER_BACKOFF,
        if is_polling { backs_off(&record, &polls) } else { skip("the client does not poll") },
    );
    ensure(!is_polling, || {
        shown(
            format!(
                "with nothing to do, the client listed the tools {} times as their ttlMs ran out",
                polls.len()
            ),
            polls.iter().copied().take(3),
        )
    })
}

/// Jitter cannot be told from the noise of a busy machine, so only the backoff is judged.
fn backs_off(record: &LaunchRecord, polls: &[&Entry]) -> Verdict {
    let failed: Vec<_> =
        polls.iter().copied().filter(|poll| record.response_to(poll).is_some_and(|r| r.is_error())).collect();
    let gaps: Vec<_> = failed.windows(2).map(|pair| pair[1].stamp.at - pair[0].stamp.at).collect();
    skip_if(failed.is_empty(), "the client had stopped polling before a poll was refused")?;
    let is_steady = gaps.len() >= 8 && gaps.iter().rev().take(4).min() < Some(&(SHORT_TTL * 3 / 2));
    ensure(!is_steady, || {
        shown(
            format!("the client polled on at the same pace through {} errors", failed.len()),
            failed.iter().copied().take(3),
        )
    })
}

async fn cursor_that_stops_working(c: &Client) -> Verdict {
    needs_request(c, Method::ListTools)?;
    let (pages, first_pages) = (even(2), Cell::new(0));
    let (_, doomed) = pages[1].clone();
    let refused = doomed.clone();
    let expire = on_request(Method::ListTools, move |request, wire| {
        first_pages.update(|count| count + usize::from(request["params"]["cursor"].is_null()));
        (request["params"]["cursor"] == refused && first_pages.get() < 2)
            .then(|| wire.reply_error(code::INVALID_PARAMS, "The cursor has expired"))
    });
    let record = c.launch(paged(ScriptedServer::new(), List::Tools, pages).intercept(expire)).await?;
    let has_expired = |request: &Message| request.params().get("cursor") == doomed.as_str();
    let Some(refusal) = record
        .by_server()
        .find(|entry| entry.is_error() && entry.answers.as_deref().is_some_and(has_expired))
    else {
        return skip("the driver never asks for a third page");
    };
    match record.after(refusal).find(|entry| entry.is(Method::ListTools)) {
        Some(next) => ensure(next.params().get("cursor").as_str().is_none(), || {
            shown(
                "after a cursor was refused, the client went on from a cursor, not from the first page",
                [refusal, next],
            )
        }),
        None => skip("the driver does not list again after an error"),
    }
}
