use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    order(faults);
    versions(faults);
}

fn order(faults: &mut Mutants) {
    use lifecycle::*;
    faults.client(BASE_SUPPORT, || dying_on(|message| message["result"].is_object())).on(LEGACY);
    let listing = |agent: &Rc<Agent>| {
        agent.send(agent.request(Method::ListTools, json!({})));
    };
    faults.client(INITIALIZE_FIRST, move || {
        sending_of(Method::Initialize, move |_, agent| {
            listing(agent);
            Flow::Delay(Duration::from_millis(10))
        })
    });
    faults.client(CLIENT_WAITS, move || {
        sending_of(Method::Initialize, move |opening, agent| {
            let (id, impatient) = (opening["id"].clone(), agent.clone());
            agent.spawn(async move {
                sleep(Duration::from_millis(50)).await;
                if impatient.awaits(&id) {
                    listing(&impatient);
                }
            });
        })
    });
    faults.client(INITIALIZED_SENT, || sending_of(Method::Initialized, |_, _| Flow::Drop));
    faults
        .client(INITIALIZE_NOT_BATCHED, || {
            habits(|habits| habits.revisions = Revisions::only(Revision::V2025_03_26)).and(sending_frame(
                |frame, _| {
                    if holds(frame, "\"initialize\"") {
                        *frame = [b"[", &frame[..], b"]"].concat();
                    }
                },
            ))
        })
        .causes(BASE_SUPPORT);
    faults.client(HANDSHAKE_FAILURES, || {
        mistaking(code::INVALID_PARAMS, json!({"protocolVersion": LEGACY, "capabilities": {}}))
    });
    faults.client(prompts::RESPECT_CAPABILITIES, || {
        receiving_result(Method::Discover, |result, _| result["capabilities"]["prompts"] = json!({}))
    });
}

fn hearing_version(change: fn(&mut Value)) -> ClientInterceptor {
    receiving_result(Method::Initialize, move |result, _| change(&mut result["protocolVersion"]))
}

fn offering(version: &'static str) -> ClientInterceptor {
    with_params(Method::Initialize, move |params| params["protocolVersion"] = version.into())
}

fn versions(faults: &mut Mutants) {
    use version::*;
    faults.client(CLIENT_DISCONNECTS, || hearing_version(|version| *version = json!(LEGACY)));
    faults.client(CLIENT_OFFERS_SUPPORTED, || offering("2025-12-31"));
    faults.client(CLIENT_OFFERS_LATEST, || offering("2025-06-18")).on(Revision::V2025_06_18);
}
