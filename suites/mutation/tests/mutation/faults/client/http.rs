use futures_util::{StreamExt, stream};
use protocol::http::JSON;
use reference::http::Body;
use reference::http::layer::around;

use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    requests(faults);
    fallback(faults);
    resumption(faults);
}

fn requests(faults: &mut Mutants) {
    use crate::faults::client::prelude::http::*;
    faults.client(POST_ACCEPT, || setting_on(Verb::POST, header::ACCEPT, JSON));
    faults.client(GET_ACCEPT, || setting_on(Verb::GET, header::ACCEPT, JSON));
    faults.client(advice::POST_CONTENT_TYPE, || setting_on(Verb::POST, header::CONTENT_TYPE, "text/plain"));
    faults.client(POST_EACH_MESSAGE, || {
        requesting(|request, _| {
            if holds(&request.body, "prompts/list") {
                request.head.method = Verb::PUT;
            }
        })
    });
    for requirement in [POST_BODY, POST_BODY_LEGACY] {
        let batch = || injecting(json!([notification("notifications/x", json!({}))]));
        faults.client(requirement, batch).causes(jsonrpc::NO_BATCH);
    }
    faults
        .client(robustness::NEEDS_NO_EXTRAS, || {
            responded(|head, agent| (head.status == StatusCode::METHOD_NOT_ALLOWED).then(|| agent.exit()))
        })
        .causes(resume::CLIENT_POLLS);
    let changing_the_url = |change: fn(&str) -> String| {
        move || requesting(move |request, _| request.head.target = change(&request.head.target))
    };
    faults
        .client(POST_EACH_MESSAGE, changing_the_url(|target| target.replace("/?", "?")))
        .named("no-final-slash");
    faults
        .client(POST_EACH_MESSAGE, changing_the_url(|target| target.replace("%2F", "/")))
        .only_warns()
        .named("decoded-query");
}

fn setting_on(verb: Verb, name: &'static str, value: &'static str) -> ClientInterceptor {
    requesting(move |request, _| {
        if request.head.method == verb {
            request.head.headers.set(name, value);
        }
    })
}

fn fallback(faults: &mut Mutants) {
    faults.client(http::SSE_FALLBACK, || {
        responded(|head, _| Flow::drop_if(head.status == StatusCode::NOT_FOUND))
    });
    faults.client(sse::CLIENT_POSTS_TO_ENDPOINT, || {
        requesting(|request, _| request.head.target = request.head.target.replace("%2F", "/"))
    });
}

fn resumption(faults: &mut Mutants) {
    use resume::*;
    faults.client(CLIENT_POLLS, || event(|event, _| event.id = None));
    faults.client(CLIENT_HONOURS_RETRY, || event(|event, _| event.retry = None));
    faults.client(CLIENT_LAST_EVENT_ID, || {
        let mut first = None;
        requesting(move |request, _| {
            if let Some(id) = request.head.headers.get(header::LAST_EVENT_ID).cloned() {
                request.head.headers.set(header::LAST_EVENT_ID, first.get_or_insert(id).clone());
            }
        })
    });
    faults.client(REISSUE_NEW_ID, || {
        let mut last = Value::Null;
        sending(move |message, _| {
            let asks = |message: &Value| {
                ["name", "requestState", "inputResponses"].map(|key| message["params"][key].clone())
            };
            if message["method"] == "tools/call"
                && last["method"] == "tools/call"
                && asks(message) == asks(&last)
            {
                message["id"] = last["id"].clone();
            }
            last = message.clone();
        })
    });
    faults.client(CLIENT_HONOURS_RETRY, || reopening(Duration::from_millis(200))).named("get-stream");
}

/// Opens its GET stream again `delay` after it has ended, whatever the server asks.
pub fn reopening(delay: Duration) -> ClientInterceptor {
    through(around(async move |request, next| {
        let mut response = next.run(request.clone()).await;
        if request.head.method == Verb::GET && !request.head.headers.has(header::LAST_EVENT_ID) {
            let again = stream::unfold((), move |()| {
                let (request, next) = (request.clone(), next.clone());
                async move {
                    sleep(delay).await;
                    let response = next.run(request).await;
                    let Body::Streamed(pieces) = response.body else { return None };
                    response.head.is_stream().then_some((pieces, ()))
                }
            });
            if response.head.is_stream() {
                response.map_stream(|pieces| pieces.chain(again.flatten()));
            }
        }
        response
    }))
}
