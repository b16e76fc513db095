//! The order in which a client makes the handshake.

use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    let judges =
        [lifecycle::INITIALIZE_FIRST, lifecycle::INITIALIZE_NOT_BATCHED, lifecycle::INITIALIZED_SENT];
    suite.rule(judges, Reads::Messages, HandshakeOrder::default());
}

#[derive(Clone, Default)]
struct HandshakeOrder {
    has_begun: bool,
    result: Option<Evidence>,
    /// The client's first `notifications/initialized`, and whether it came before the result.
    confirmation: Option<(Evidence, bool)>,
    /// Its first operation after the result, if that came before the confirmation.
    operation: Option<(Evidence, String)>,
}

impl Rule for HandshakeOrder {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        if self.confirmation.is_some() && self.result.is_some() {
            return;
        }
        if m.is_result() && m.talk.negotiated {
            self.result.get_or_insert_with(|| m.quote());
        }
        if m.sender() == Role::Server
            || m.is_response()
            || m.is(Method::Ping)
            || m.is(Method::Cancelled)
            || is_stateless(m)
        {
            return;
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            out.check(lifecycle::INITIALIZE_FIRST, m.is(Method::Initialize), || {
                format!("the client sent {} before initialize", method_of(m))
            });
        }
        if m.is(Method::Initialize) {
            out.check(lifecycle::INITIALIZE_NOT_BATCHED, !m.batched, || "initialize was sent inside a batch");
        } else if m.is(Method::Initialized) {
            self.confirmation.get_or_insert_with(|| (m.quote(), self.result.is_none()));
        } else if is_operation(m) && self.result.is_some() {
            self.operation.get_or_insert_with(|| (m.quote(), method_of(m)));
        }
    }

    fn end(&mut self, side: Role, talk: &Conversation, out: &mut Checks) {
        let Some(result) = self.result.clone().filter(|_| side == Role::Client && !talk.sent_unlawful(side))
        else {
            return;
        };
        let violation = match (self.confirmation.clone(), self.operation.clone()) {
            (Some((early, true)), _) => {
                Violation::new("notifications/initialized was sent before initialize had been answered")
                    .showing([early, result])
            }
            // POSTs may overtake each other.
            (Some((late, _)), Some((first, method))) if talk.transport == Transport::Stdio => {
                Violation::new(format!("{method} was sent before notifications/initialized"))
                    .showing([first, late])
                    .warn_only()
            }
            (Some(_), _) => return out.pass(lifecycle::INITIALIZED_SENT),
            (None, Some((first, method))) => Violation::new(format!(
                "the client went on to {method} and never sent notifications/initialized"
            ))
            .showing([result, first]),
            (None, None) => return,
        };
        out.fail(lifecycle::INITIALIZED_SENT, violation);
    }
}
