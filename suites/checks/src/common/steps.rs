//! Reading from a client's next step whether it understood.

use engine::launch::End;

use super::base::*;

/// Whether the client got as far as it does in its plain run.
pub fn went_on(c: &Client, record: &LaunchRecord) -> bool {
    if c.plain().called(NEXT_STEP) {
        return record.called(NEXT_STEP);
    }
    let steps = c.plain().by_client().filter(|entry| entry.is_request() && !entry.is(Method::Discover));
    steps.filter_map(|step| step.envelope.known).all(|method| record.of(method).next().is_some())
}

/// Passes if the client went on. `input` names what it was sent, as in "after …".
pub fn expect_next_step(c: &Client, record: &LaunchRecord, input: &str) -> Verdict {
    needs_operations(c)?;
    ensure(went_on(c, record), || {
        let message =
            format!("after {input}, the client did not go on as it does otherwise: it {}", record.end);
        record.violation(message).key(input).unconfirmed()
    })
}

/// For a scenario that needs the client to ask for anything at all.
pub fn needs_operations(c: &Client) -> Verdict {
    match c.plain().was_opened() && !c.plain().by_client().any(|entry| is_operation(entry)) {
        true => skip("the driver only connects; it has to list and use what the server offers"),
        false => Ok(()),
    }
}

/// For a scenario that learns what it needs from the client's calls.
pub fn needs_calls(c: &Client) -> Verdict {
    match c.plain().was_opened() && !c.plain().called(NEXT_STEP) {
        true => skip("the driver does not call the tools that it is shown"),
        false => Ok(()),
    }
}

/// For a scenario that needs a request of `method`.
pub fn needs_request(c: &Client, method: Method) -> Verdict {
    c.plain().of(method).next().map_or_else(|| skip(format!("the driver never sends {method}")), |_| Ok(()))
}

pub fn first_call<'v>(record: &'v LaunchRecord, tool: &str) -> Verdict<&'v Entry> {
    record.calls(tool).next().or_skip(format!("the driver did not call the tool {tool}"))
}

/// Passes if the client, which exits by itself in its plain run, did so after `input` too.
pub fn expect_an_end(c: &Client, record: &LaunchRecord, input: &str) -> Verdict {
    if c.plain().exit().is_none() {
        return skip("the driver never exits, so there is no telling whether it still waits");
    }
    let outcome = match record.end {
        End::Quiet => "kept waiting",
        End::Busy | End::Limit(_) => "kept trying",
        End::Exited(_) | End::Dismissed => return Ok(()),
    };
    fail(
        record
            .violation(format!("after {input}, the client {outcome} until we stopped it"))
            .key(input)
            .unconfirmed(),
    )
}

/// Whether a message is of the stateless era, or probes for it.
pub fn is_stateless(message: &Message) -> bool {
    message.is(Method::Discover) || message.meta().get(meta_key::PROTOCOL_VERSION).exists()
}

/// Whether a request is one of the client's operations, rather than its opening or a sign of life.
pub fn is_operation(message: &Message) -> bool {
    let is_upkeep = [Method::Initialize, Method::Discover, Method::Ping].into_iter().any(|m| message.is(m));
    message.is_request() && !is_upkeep
}

/// The method of a request or notification, fit to be quoted.
pub fn method_of(message: &Message) -> String {
    clip(&message.method_name().unwrap_or_default(), 60).into()
}

/// A breach that some messages prove.
pub fn shown<'m>(message: impl Into<String>, proof: impl IntoIterator<Item = &'m Entry>) -> Violation {
    Violation::new(message).showing(proof.into_iter().map(|entry| entry.quote()))
}
