use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    let forgetting_on_delete = |name| {
        move || {
            requesting(move |request, _| {
                if request.head.method == Verb::DELETE {
                    request.head.headers.remove(name);
                }
            })
        }
    };
    faults.client(session::ID_SENT_BACK, forgetting_on_delete(header::SESSION_ID));
    faults.client(http::VERSION_HEADER_LEGACY, forgetting_on_delete(header::VERSION));
    faults.client(http::VERSION_HEADER_NEGOTIATED, || {
        requesting(|request, agent| {
            if !agent.is_stateless() && request.head.headers.has(header::VERSION) {
                request.head.headers.set(header::VERSION, "2025-06-18");
            }
        })
    });
    faults
        .client(http::VERSION_HEADER_NEGOTIATED, || {
            requesting(|request, agent| {
                if !agent.is_stateless() && request.head.headers.has(header::VERSION) {
                    request.head.headers.set(header::VERSION, LEGACY.as_str());
                }
            })
        })
        .named("repeats-its-offer");
    faults.client(session::DELETE_WHEN_DONE, || {
        requesting(|request, _| Flow::drop_if(request.head.method == Verb::DELETE))
    });
    faults.client(session::REINITIALIZE_ON_404, || {
        on_ended_session(|status, _| *status = StatusCode::INTERNAL_SERVER_ERROR)
    });
    let quitting = || on_ended_session(|_, agent| _ = agent.exit());
    faults.client(session::REINITIALIZE_ON_404, quitting).named("quitting");
    faults
        .client(session::REINITIALIZE_ON_404, move || {
            habits(|habits| habits.stops_at_failure = true).and(quitting())
        })
        .only_warns()
        .named("quitting-at-any-failure");
}

/// Sees each status 404 once the client has a session.
fn on_ended_session(hook: fn(&mut StatusCode, &Rc<Agent>)) -> ClientInterceptor {
    let mut has_session = false;
    responded(move |head, agent| {
        has_session |= head.headers.has(header::SESSION_ID);
        if has_session && head.status == StatusCode::NOT_FOUND {
            hook(&mut head.status, agent);
        }
    })
}
