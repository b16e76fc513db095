//! In 2026-07-28 a log message belongs to a running request that has asked for it.

use protocol::wire::Ticket;

use super::rules::{LEVELS, NEEDS, severity};
use crate::prelude::*;
use crate::subscribe::filters::tag_of;

/// Past this many requests of uncertain fate, the rule stops judging a connection.
const MAX_KEPT: usize = 1024;
const REMEDY: &str = "log only while a request runs, and only if its own _meta has a logLevel";

pub fn register(suite: &mut Suite) {
    let judges = [logging::LEVEL_RESPECTED, logging::ONLY_WHEN_REQUESTED, logging::REQUEST_STREAM_ONLY];
    suite.rule(judges, Reads::Messages, RequestLevels::default()).needs(NEEDS);
}

/// The least severity that `request` may be taken to ask for.
pub fn asked_level(request: &Message) -> Option<usize> {
    if !request.stamp.lawful {
        return request.text().contains("logLevel").then_some(0);
    }
    let level = request.meta().get(meta_key::LOG_LEVEL);
    level.exists().then(|| severity(level).unwrap_or(0))
}

/// It keeps its own list of running requests, as the conversation forgets two that share an id.
#[derive(Clone, Default)]
struct RequestLevels {
    /// The requests that asked for log messages and may still be running, each with its least severity.
    asking: Vec<(Rc<Message>, usize)>,
    /// The latest of them that was answered, and its response.
    answered: Option<[Rc<Message>; 2]>,
    /// Ids that were in flight twice. On stdio there is no telling which request a response has ended.
    shared_ids: FxHashSet<Id>,
    last_ticket: Option<Ticket>,
    /// Whether we sent something that we could not read, in which a lenient server may have found a level.
    lost_track: bool,
    has_answered: bool,
    logs_unasked: bool,
}

impl Rule for RequestLevels {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        if self.asking.len() + self.shared_ids.len() >= MAX_KEPT {
            return;
        }
        if m.sender() == Role::Client {
            self.note_request(m);
        } else if m.is_response() {
            self.note_response(m);
        } else if m.is(Method::Log) && tag_of(m).is_none() {
            self.judge(m, out);
        }
    }
}

impl RequestLevels {
    fn note_request(&mut self, m: &Seen) {
        let last = std::mem::replace(&mut self.last_ticket, m.stamp.ticket);
        self.lost_track |= last.zip(m.stamp.ticket).is_some_and(|(last, own)| own.0 > last.0 + 1);
        if m.is_response() {
            return;
        }
        if let Some(id) = m.id.as_ref().filter(|id| m.talk.pending(Role::Client, id).is_none()) {
            self.shared_ids.insert(id.clone());
        }
        self.asking.extend(asked_level(m).map(|least| (m.message.clone(), least)));
    }

    fn note_response(&mut self, m: &Seen) {
        self.has_answered = true;
        let is_answered = |request: &Message| match m.stamp.ticket {
            Some(_) => request.stamp.ticket == m.stamp.ticket,
            None => {
                m.id.as_ref()
                    .is_some_and(|id| request.id.as_ref() == Some(id) && !self.shared_ids.contains(id))
            }
        };
        if let Some(index) = self.asking.iter().position(|(request, _)| is_answered(request)) {
            self.answered = Some([self.asking.remove(index).0, m.message.clone()]);
        }
    }

    fn judge(&mut self, m: &Seen, out: &mut Checks) {
        // On HTTP the stream says whose message it is. On stdio it may be that of any unanswered request.
        let may_own = |request: &Message| m.stamp.ticket.is_none_or(|it| request.stamp.ticket == Some(it));
        let owner =
            self.asking.iter().filter(|(request, _)| may_own(request)).min_by_key(|(_, least)| *least);
        match owner {
            // The rule on listens reports it.
            Some((request, _)) if request.is(Method::Listen) && m.stamp.ticket.is_some() => {}
            Some((request, least)) => judge_level(m, request, *least, out),
            None if m.stamp.ticket.is_some() => self.judge_stream(m, out),
            None if self.lost_track => {}
            None => self.judge_pipe(m, out),
        }
    }

    fn judge_stream(&self, m: &Seen, out: &mut Checks) {
        let is_carrier = |request: &&Rc<Message>| request.stamp.ticket == m.stamp.ticket;
        if let Some(request) = m.talk.all_pending(Role::Client).find(is_carrier) {
            if request.stamp.lawful && !request.is(Method::Listen) {
                out.fail(logging::ONLY_WHEN_REQUESTED, unasked(Some(request), m));
            }
        } else if let Some(answered) = self.answered.as_ref().filter(|[request, _]| is_carrier(&request)) {
            out.fail(logging::REQUEST_STREAM_ONLY, too_late(answered, m));
        }
    }

    fn judge_pipe(&mut self, m: &Seen, out: &mut Checks) {
        let is_running =
            |it: &&Rc<Message>| it.id.as_ref().is_some_and(|id| !m.talk.is_cancelled(Role::Client, id));
        let running =
            || m.talk.all_pending(Role::Client).filter(is_running).filter(|it| !it.is(Method::Listen));
        match &self.answered {
            None => {
                self.logs_unasked |= self.has_answered;
                let violation = unasked(running().max_by_key(|request| request.stamp.ticket), m);
                // A server that speaks both eras cannot know ours as it starts.
                out.fail(logging::ONLY_WHEN_REQUESTED, violation.warn_only_if(!self.has_answered));
            }
            // Beside other work it may be late or unasked. The scenario, which makes one call at a time, tells which.
            Some(_) if self.logs_unasked || running().any(|request| !request.is(Method::Discover)) => {}
            Some(answered) => out.fail(logging::REQUEST_STREAM_ONLY, too_late(answered, m)),
        }
    }
}

fn judge_level(m: &Seen, request: &Message, least: usize, out: &mut Checks) {
    out.pass(logging::REQUEST_STREAM_ONLY);
    // Every message is at or above the lowest level.
    let Some(level) = severity(m.params().get("level")).filter(|_| least > 0) else { return };
    out.check(logging::LEVEL_RESPECTED, level >= least, || {
        let (level, least) = (LEVELS[level], LEVELS[least]);
        Violation::new(format!(
            "a log message at level {level} was sent for a request that asked for {least} and above"
        ))
        .showing([request.quote(), m.quote()])
    });
}

pub fn unasked(request: Option<&Rc<Message>>, log: &Message) -> Violation {
    Violation::new("a log message was sent although no running request has a logLevel")
        .showing(request.map(|request| request.quote()).into_iter().chain([log.quote()]))
        .remedy(REMEDY)
}

/// Messages may come "before the final response", but no MUST forbids a later one on the same stream.
pub fn too_late(exchange: &[Rc<Message>], log: &Message) -> Violation {
    Violation::new(
        "a log message was sent after its request had been answered, when a client no longer expects one",
    )
    .showing(exchange.iter().map(|message| message.brief()).chain([log.quote()]))
    .remedy(REMEDY)
    .warn_only()
}
