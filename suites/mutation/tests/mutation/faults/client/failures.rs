//! Clients that make too little of a failed call, or too much.

use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    use robustness::*;
    faults.client(NOTICES_FAILED_EXCHANGE, || habits(|habits| habits.timeout = NEVER).and(overlooking_5xx()));
    faults.client(NOTICES_FAILED_EXCHANGE, overlooking_5xx).named("until-its-time-out");
    faults.client(sse::CLIENT_NOTICES_FAILURE, overlooking_5xx);
    faults.client(SURVIVES_FAILED_CALL, || dying_on(|message| message["error"]["data"].is_string()));
    faults
        .client(SURVIVES_FAILED_CALL, || dying_on(|message| message["result"]["isError"] == true))
        .named("is-error");
}

fn overlooking_5xx() -> ClientInterceptor {
    responded(|head, _| {
        if head.status.is_server_error() {
            head.status = StatusCode::ACCEPTED;
        }
    })
}
