//! When a server may log, and what.

use protocol::Method::{Discover, Initialize, Log, SetLevel};

use crate::prelude::*;

/// From the least severe up.
pub const LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
pub const NEEDS: &str = "a tool that logs; allow one with --call";

pub fn register(suite: &mut Suite) {
    let reads = Reads::Methods(&[Log, Initialize, Discover]);
    suite.rule(logging::CAPABILITY_DECLARED, reads, Declared::default()).needs(NEEDS);
    suite
        .rule(logging::LEVEL_RESPECTED_LEGACY, Reads::Methods(&[Log, SetLevel]), SessionLevel::default())
        .needs(NEEDS);
    suite.rule(logging::NO_SENSITIVE_DATA, Reads::Methods(&[Log]), holds_no_credential).needs(NEEDS);
}

pub fn severity(level: Json) -> Option<usize> {
    LEVELS.iter().position(|name| level == *name)
}

/// Holds a message that came before the capabilities did.
#[derive(Clone, Default)]
struct Declared(Option<Rc<Message>>);

impl Rule for Declared {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        if m.is(Log) {
            self.0 = Some(m.message.clone());
        }
        let Some(capabilities) = m.talk.capabilities(Role::Server).filter(|_| m.sender() == Role::Server)
        else {
            return;
        };
        let Some(log) = self.0.take() else { return };
        // The shape rule reports `true` in place of an object.
        let declared = capabilities.get("logging");
        out.check(logging::CAPABILITY_DECLARED, declared.is_object() || declared.is_true(), || {
            let declaration = m.talk.declaration(Role::Server).map(|result| result.quote());
            Violation::new(
                "the server sent notifications/message, but does not declare the logging capability",
            )
            .showing(declaration.into_iter().chain([log.quote()]))
            .remedy("add \"logging\": {} to the server's capabilities")
        });
    }
}

/// The `logging/setLevel` in force, and when it was confirmed.
#[derive(Clone, Default)]
struct SessionLevel {
    confirmed: Option<(Rc<Message>, Duration)>,
    latest: Option<Rc<Message>>,
    /// Whether the latest was sent while another was unanswered, so that either may have won.
    raced: bool,
}

impl SessionLevel {
    /// Messages under way take this long at least, and at most.
    const IN_FLIGHT: [Duration; 2] = [Duration::from_millis(25), Duration::from_secs(1)];
}

impl Rule for SessionLevel {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        if m.is(SetLevel) {
            self.raced = m.talk.all_pending(Role::Client).filter(|request| request.is(SetLevel)).count() > 1;
            (self.confirmed, self.latest) = (None, Some(m.message.clone()));
        } else if m.is_result_of(SetLevel) && !self.raced {
            let is_latest =
                |latest: &Rc<Message>| m.request().is_some_and(|request| Rc::ptr_eq(request, latest));
            self.confirmed = self.latest.clone().filter(is_latest).map(|request| (request, m.stamp.at));
        }
        let Some((request, since)) = self.confirmed.as_ref().filter(|_| m.is(Log)) else { return };
        let (Some(level), Some(least)) =
            (severity(m.params().get("level")), severity(request.params().get("level")))
        else {
            return;
        };
        // Every message is at or above the lowest level.
        if least == 0 {
            return;
        }
        // Work that began under the old level may still finish under it. Broken and cancelled requests stay pending.
        let is_work = |it: &&Rc<Message>| {
            it.stamp.lawful && !it.id.as_ref().is_some_and(|id| m.talk.is_cancelled(Role::Client, id))
        };
        let oldest_work = m.talk.all_pending(Role::Client).filter(is_work).map(|work| work.stamp.at).min();
        let [soonest, latest] = Self::IN_FLIGHT.map(|delay| *since + delay);
        if level >= least || oldest_work.is_some_and(|began| began >= soonest) || m.stamp.at > latest {
            out.check(logging::LEVEL_RESPECTED_LEGACY, level >= least, || {
                Violation::new(format!(
                    "a log message at level {} was sent after the level was set to {}",
                    LEVELS[level], LEVELS[least]
                ))
                .showing([request.quote(), m.quote()])
            });
        }
    }
}

/// How well-known credentials begin, and how many characters follow at least.
const CREDENTIALS: [(&str, usize, &str); 7] = [
    ("Bearer ", 20, "a bearer token"),
    ("PRIVATE KEY-----", 0, "a private key"),
    ("AKIA", 16, "an AWS access key"),
    ("ghp_", 36, "a GitHub token"),
    ("xoxb-", 20, "a Slack token"),
    ("sk-", 32, "an API key"),
    ("eyJhbGci", 40, "a JSON Web Token"),
];

fn holds_no_credential(m: &Seen, out: &mut Checks) {
    let text = m.text();
    let is_token_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    let found = CREDENTIALS.into_iter().find(|(start, length, _)| {
        // The first search is the quicker, and nearly always the last.
        text.contains(start)
            && text.match_indices(start).any(|(at, _)| {
                let rest = text.as_bytes()[at + start.len()..].iter().take(*length);
                !text.as_bytes()[..at].last().is_some_and(is_token_byte)
                    && rest.take_while(|byte| is_token_byte(byte)).count() == *length
            })
    });
    match found {
        Some((.., what)) => out.fail(
            logging::NO_SENSITIVE_DATA,
            Violation::new(format!("a log message holds what looks like {what}"))
                .showing([m.brief()])
                .key(what)
                .warn_only(),
        ),
        None => out.pass(logging::NO_SENSITIVE_DATA),
    }
}
