use super::prelude::*;

const LIMITS: &str = "[timeouts]\nrequest = \"5s\"\nmaximum = \"5s\"";

pub fn register(faults: &mut Mutants) {
    faults
        .client(lifecycle::REQUEST_TIMEOUT, || habits(|habits| habits.timeout = NEVER))
        .settings(LIMITS)
        .causes(lifecycle::TIMEOUT_MAXIMUM);
    faults
        .client(lifecycle::TIMEOUT_MAXIMUM, || habits(|habits| habits.progress_extends_timeout = true))
        .settings(LIMITS);

    let silent = || sending_of(Method::Cancelled, |_, _| Flow::Drop);
    faults.client(lifecycle::TIMEOUT_CANCELS, silent);
    faults.client(http::EXPLICIT_CANCEL, silent);
    faults
        .client(cancel::STDIO_NOTIFIES, || {
            with_params(Method::Cancelled, |params| {
                params["requestId"] = params["requestId"].to_string().into()
            })
        })
        .causes(cancel::OWN_LIVE_REQUEST);
    faults.client(cancel::HTTP_CLOSES_STREAM, || habits(|habits| habits.closes_streams = false));
    faults.client(cancel::LATE_RESPONSE_IGNORED, || {
        receiving(|message, agent| {
            (message["result"]["content"].is_array() && agent.method_answered_by(message).is_none())
                .then(|| agent.exit())
        })
    });
    faults.client(cancel::NOT_INITIALIZE, || {
        sending_of(Method::Initialize, |request, agent| {
            let (id, waiting) = (request["id"].clone(), agent.clone());
            agent.spawn(async move {
                sleep(Duration::from_secs(4)).await;
                if waiting.awaits(&id) {
                    waiting.send(notification(Method::Cancelled, json!({"requestId": id})));
                }
            });
        })
    });

    for (name, method) in [("", Method::CreateMessage), ("elicitation", Method::Elicit)] {
        let heedless =
            move || pondering(method, Duration::from_millis(400), |request, agent| agent.hear(request));
        faults.client(cancel::RECEIVER_STOPS, heedless).on(LEGACY).named(name);
    }
    faults.client(cancel::NO_RESPONSE_LEGACY, || {
        pondering(Method::CreateMessage, Duration::from_millis(20), |request, agent| {
            agent.send(error(request["id"].clone(), 0));
        })
    });
}
