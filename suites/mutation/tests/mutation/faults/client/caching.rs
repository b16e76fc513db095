use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    use crate::faults::client::prelude::caching::*;
    faults.client(ZERO_TTL_STALE, || with_ttl(|ttl| if ttl == 0 { 60_000 } else { ttl }));
    faults.client(REFETCH_WHEN_STALE, || with_ttl(|ttl| ttl * 1000));
    faults.client(FRESH_WITHIN_TTL, || with_ttl(|_| 0));
    faults.client(NOTIFICATION_INVALIDATES, || receiving_of(Method::ResourceUpdated, |_, _| Flow::Drop));
    faults.client(KEY_INCLUDES_PARAMS, || {
        from_memory(|read| Some(read["uri"].as_str()?.split('?').next()?.into()), false)
    });
    faults.client(RETRY_NOT_CACHED, || from_memory(|read| read["uri"].as_str().map(String::from), true));
    faults
        .client(ZERO_TTL_STALE, || {
            receiving_result(Method::ReadResource, |result, _| {
                result["ttlMs"] = result.get("ttlMs").cloned().unwrap_or(60_000.into());
            })
        })
        .named("no-hints");
    faults.client(NO_TTL_POLLING, || polling(2));
    faults.client(POLLING_JITTER_BACKOFF, || polling(1)).causes(NO_TTL_POLLING);
}

fn with_ttl(change: fn(i64) -> i64) -> ClientInterceptor {
    receiving_result(Method::ReadResource, move |result, _| {
        result["ttlMs"] = result["ttlMs"].as_i64().map(change).into();
    })
}

/// A second cache, by `key`, of the lasting results of reads. With `retries`, it takes only those of retries.
fn from_memory(key: fn(&Value) -> Option<String>, retries: bool) -> ClientInterceptor {
    let (asked, kept) = (Rc::new(RefCell::new(Value::Null)), Rc::new(RefCell::new(Vec::new())));
    let (latest, known) = (asked.clone(), kept.clone());
    let serves = sending_of(Method::ReadResource, move |read, agent| {
        latest.replace(read["params"].clone());
        let is_kept = |own: &String| known.borrow().contains(own);
        key(&read["params"]).filter(is_kept).map(|_| {
            agent.hear(json!({"jsonrpc": "2.0", "id": read["id"], "result": {"contents": []}}));
            Flow::Drop
        })
    });
    serves.and(receiving_result(Method::ReadResource, move |result, _| {
        let asked = asked.borrow();
        if result["ttlMs"].as_i64() > Some(0) && asked.get("requestState").is_some() == retries {
            kept.borrow_mut().extend(key(&asked));
        }
    }))
}

/// Lists the tools again each time that their `ttlMs` runs out, and waits `backoff` times longer after an error.
fn polling(backoff: u64) -> ClientInterceptor {
    let mut has_begun = false;
    receiving_result(Method::ListTools, move |list, agent| {
        let (Some(mut wait), poller) = (list["ttlMs"].as_u64(), agent.clone()) else { return };
        if std::mem::replace(&mut has_begun, true) {
            return;
        }
        agent.spawn(async move {
            loop {
                sleep(Duration::from_millis(wait)).await;
                if poller.exchange(Method::ListTools, json!({})).await.is_err() {
                    wait *= backoff;
                }
            }
        });
    })
}
