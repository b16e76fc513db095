//! What may travel on a `subscriptions/listen`.

use protocol::Method::*;

use super::cancelled::{ENDS, REMEDY, outlived};
use super::filters::{IN_FLIGHT, MAX_SUBSCRIPTIONS, are_related, filter_key, tag_of};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    const READS: &[Method] = &[
        Listen,
        ListenAcknowledged,
        ToolsChanged,
        PromptsChanged,
        ResourcesChanged,
        ResourceUpdated,
        TaskChanged,
        Progress,
        Log,
        Cancelled,
        Discover,
    ];
    let judges = [
        subscribe::ACK_FIRST,
        subscribe::ACK_SUBSET,
        subscribe::ONLY_REQUESTED,
        subscribe::ID_ON_NOTIFICATIONS,
        subscribe::NO_REQUEST_SCOPED,
        subscribe::RESULT_HAS_ID,
        subscribe::GRACEFUL_RESULT,
        subscribe::ENDS_WHEN_CANCELLED,
        subscribe::ENDS_ON_DISCONNECT,
        logging::REQUEST_STREAM_ONLY,
        tasks::EXT_NO_PROGRESS_OR_LOGS,
    ];
    suite
        .rule(judges, Reads::Methods(READS), Listens::default())
        .needs("such a message while a subscription is open");
}

fn is_on(member: Json) -> bool {
    member.is_true() || member.at(0).exists()
}

#[derive(Clone, Copy, PartialEq)]
enum Acknowledged {
    No,
    /// One came with a wrong id or none, and may have been meant for it.
    Perhaps,
    Yes,
}

#[derive(Clone)]
struct Subscription {
    request: Rc<Message>,
    acknowledged: Acknowledged,
    response: Option<Rc<Message>>,
    cancellation: Option<Rc<Message>>,
    /// When the server showed, by answering a later request, that it had read the cancellation.
    cancelled_at: Option<Duration>,
}

impl Subscription {
    fn filter(&self) -> Json<'_> {
        self.request.params().get("notifications")
    }

    fn wants(&self, method: Method) -> bool {
        match filter_key(method) {
            Some(key) => is_on(self.filter().get(key)),
            None => self.acknowledged != Acknowledged::Yes && self.response.is_none(),
        }
    }

    fn is_open(&self, m: &Seen) -> bool {
        self.response.is_none()
            && !self.request.id.as_ref().is_some_and(|id| m.talk.is_cancelled(Role::Client, id))
    }

    fn violation(&self, m: &Seen, message: String) -> Violation {
        self.with_story(m, Violation::new(message))
    }

    fn with_story(&self, m: &Seen, violation: Violation) -> Violation {
        let story = [&self.request].into_iter().chain(&self.cancellation).chain(&self.response);
        violation.showing(story.chain([m.message]).map(|m| m.quote()))
    }

    /// Whether `m` has been reported for coming after the end.
    fn is_outlived_by(&self, m: &Seen, out: &mut Checks) -> bool {
        if self.cancelled_at.is_some_and(|at| m.stamp.at > at + IN_FLIGHT) {
            out.fail(ENDS, self.with_story(m, outlived(m.message)));
        } else if self.response.as_ref().is_some_and(|response| response.is_result()) && !m.is_response() {
            let what = m.method_name().unwrap_or_default();
            let message = format!("{what} was sent for a listen after the result that ended it");
            out.fail(subscribe::GRACEFUL_RESULT, self.violation(m, message));
        } else {
            return false;
        }
        true
    }

    fn acknowledge(&mut self, m: &Seen, out: &mut Checks) {
        self.acknowledged = Acknowledged::Yes;
        let excess = unrequested(m.params().get("notifications"), self.filter());
        out.check(subscribe::ACK_SUBSET, excess.is_none(), || {
            let excess = excess.unwrap_or_default();
            self.violation(m, format!("the acknowledgement has {excess}, which was not asked for"))
        });
    }

    fn deliver(&self, m: &Seen, method: Method, out: &mut Checks) {
        if self.acknowledged != Acknowledged::Perhaps {
            out.check(subscribe::ACK_FIRST, self.acknowledged == Acknowledged::Yes, || {
                self.violation(m, format!("{method} came before the acknowledgement of its listen"))
            });
        }
        if self.is_outlived_by(m, out) {
            return;
        }
        if !self.wants(method) {
            let message = format!("{method} was sent on a subscription that did not ask for it");
            let remedy =
                "send each notification only to the listens whose filter has it, each under its own id";
            return out.fail(
                subscribe::ONLY_REQUESTED,
                self.violation(m, message).key(method.as_str()).remedy(remedy),
            );
        }
        let updated = m.params().get("uri").as_str().filter(|_| method == ResourceUpdated);
        let mut watched = self.filter().get("resourceSubscriptions").items().filter_map(Json::as_str);
        out.check(
            subscribe::ONLY_REQUESTED,
            updated.is_none_or(|uri| watched.any(|it| are_related(it, uri))),
            || {
                let uri = updated.unwrap_or_default();
                let message =
                    format!("an update for {uri:.80} was sent on a subscription to other resources");
                // It may be for a part of one of those, and a part can have any URI.
                self.violation(m, message).key(method.as_str()).warn_only()
            },
        );
    }
}

/// Every listen so far. Ended ones are kept, since messages in flight are innocent.
#[derive(Clone, Default)]
struct Listens {
    by_id: FxHashMap<Id, Subscription>,
    /// Whether there are listens that we cannot account for.
    lost_track: bool,
}

impl Rule for Listens {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        match (m.sender(), m.method()) {
            (Role::Client, Some(Listen)) => self.open(m.message),
            (Role::Client, Some(Cancelled)) => self.cancel(m),
            (Role::Server, Some(Listen)) => self.close(m, out),
            (Role::Client, _) | (_, None | Some(Cancelled)) => {}
            _ if self.lost_track => {}
            (_, Some(Discover)) => self.confirm_cancellations(m),
            (_, Some(method @ (Progress | Log))) => self.request_scoped(m, method, out),
            (_, Some(method)) => self.delivery(m, method, out),
        }
    }
}

impl Listens {
    fn open(&mut self, request: &Rc<Message>) {
        let is_new = |id: &Id| matches!(id, Id::Integer(_) | Id::Text(_)) && !self.by_id.contains_key(id);
        let id = request.id.clone().filter(|id| is_new(id) && self.by_id.len() < MAX_SUBSCRIPTIONS);
        self.lost_track |= id.is_none();
        let Some(id) = id.filter(|_| !self.lost_track) else { return };
        let (request, acknowledged) = (request.clone(), Acknowledged::No);
        self.by_id.insert(
            id,
            Subscription { request, acknowledged, response: None, cancellation: None, cancelled_at: None },
        );
    }

    /// Only what surely reached an open listen counts, and on HTTP a notification cancels nothing.
    fn cancel(&mut self, m: &Seen) {
        let is_sound = m.stamp.lawful && !m.batched && m.talk.transport == Transport::Stdio;
        let id = Id::of(m.params().get("requestId"))
            .filter(|id| is_sound && !m.talk.is_in_doubt(Role::Client, id));
        if let Some(listen) = id.and_then(|id| self.by_id.get_mut(&id))
            && listen.acknowledged == Acknowledged::Yes
            && listen.response.is_none()
        {
            listen.cancellation.get_or_insert_with(|| m.message.clone());
        }
    }

    fn confirm_cancellations(&mut self, m: &Seen) {
        let Some(asked) = m.request().map(|request| request.stamp.at) else { return };
        for listen in self.by_id.values_mut().filter(|listen| listen.cancelled_at.is_none()) {
            let is_earlier = listen.cancellation.as_ref().is_some_and(|it| it.stamp.at <= asked);
            listen.cancelled_at = is_earlier.then_some(m.stamp.at);
        }
    }

    fn close(&mut self, m: &Seen, out: &mut Checks) {
        let asked = m.request().and_then(|request| request.id.as_ref());
        let Some(id) = asked.filter(|id| !m.talk.is_in_doubt(Role::Client, id)) else { return };
        if let Some(listen) = self.by_id.get_mut(id).filter(|_| !self.lost_track) {
            listen.is_outlived_by(m, out);
            listen.response = Some(m.message.clone());
        }
        // Either will do, as a response with a changed id has a requirement of its own.
        let names_it = tag_of(m).is_some_and(|tag| tag == *id || Some(tag) == m.id);
        if m.is_result() {
            out.check(subscribe::RESULT_HAS_ID, names_it, || {
                format!("the result that ends the listen {id} has {}", describe(tag_of(m).as_ref()))
            });
        }
    }

    /// On HTTP, the listen whose stream carried `m`.
    fn carrier(&self, m: &Message) -> Option<&Id> {
        let ticket = Some(m.stamp.ticket?);
        self.by_id.iter().find(|(_, listen)| listen.request.stamp.ticket == ticket).map(|(id, _)| id)
    }

    fn delivery(&mut self, m: &Seen, method: Method, out: &mut Checks) {
        let (tag, carrier) = (tag_of(m), self.carrier(m).cloned());
        let is_unsound = |id: &Id| {
            m.talk.is_in_doubt(Role::Client, id)
                || self.by_id.get(id).is_some_and(|it| !it.request.stamp.lawful)
        };
        let is_rounded = |tag: &Id| self.by_id.keys().any(|id| id != tag && tag.may_be_coerced_from(id));
        if tag.iter().chain(&carrier).any(is_unsound) || tag.as_ref().is_some_and(is_rounded) {
            return self.excuse(tag.as_ref().or(carrier.as_ref()), method);
        }
        // A second acknowledgement is that of a listen that still waits for one.
        let is_anothers = |listen: &Subscription| {
            method == ListenAcknowledged
                && listen.acknowledged == Acknowledged::Yes
                && self.by_id.values().any(|it| it.acknowledged == Acknowledged::No && it.is_open(m))
        };
        let fits = |tag: &&Id| {
            carrier.as_ref().is_none_or(|id| id == *tag)
                && self.by_id.get(*tag).is_some_and(|it| !is_anothers(it))
        };
        let Some(listen) = tag.as_ref().filter(fits).and_then(|id| self.by_id.get_mut(id)) else {
            self.stray(m, method, tag.as_ref(), carrier.as_ref(), out);
            return self.excuse(carrier.as_ref(), method);
        };
        out.pass(subscribe::ID_ON_NOTIFICATIONS);
        if method == ListenAcknowledged { listen.acknowledge(m, out) } else { listen.deliver(m, method, out) }
    }

    /// After an acknowledgement that cannot be judged, the listen `id`, or else any, may have had its own.
    fn excuse(&mut self, id: Option<&Id>, method: Method) {
        let id = id.filter(|id| self.by_id.contains_key(*id));
        for (own, listen) in self.by_id.iter_mut().filter(|_| method == ListenAcknowledged) {
            if listen.acknowledged == Acknowledged::No && id.is_none_or(|id| id == own) {
                listen.acknowledged = Acknowledged::Perhaps;
            }
        }
    }

    /// A notification that names no listen, or not the one that it is for.
    fn stray(&self, m: &Seen, method: Method, tag: Option<&Id>, carrier: Option<&Id>, out: &mut Checks) {
        let [named, carrier] = [tag, carrier].map(|id| self.by_id.get(id?));
        let wanting = self.by_id.values().filter(|listen| listen.wants(method));
        let meant = match carrier {
            Some(carrier) => Some(carrier).filter(|listen| listen.wants(method)),
            None => wanting.max_by_key(|listen| (listen.is_open(m), listen.request.stamp.ticket)),
        };
        let (requirement, violation) = match (meant, named.filter(|listen| !listen.is_open(m))) {
            (None, Some(closed)) => {
                let message =
                    format!("a listen's stream was closed, yet {method} was sent for it on another");
                (subscribe::ENDS_ON_DISCONNECT, closed.violation(m, message).remedy(REMEDY))
            }
            (Some(listen), _) if listen.request.stamp.lawful => {
                let message = format!(
                    "{method} has {}, where the id of its listen belongs, so a client cannot tell whose it is",
                    describe(tag)
                );
                (subscribe::ID_ON_NOTIFICATIONS, listen.violation(m, message))
            }
            (None, None) if carrier.is_some() || !self.has_unsound_listen(m, tag) => {
                let message = match carrier {
                    Some(_) => format!("{method} was sent on a subscription that did not ask for it"),
                    None => format!("{method} was sent although no listen had asked for it"),
                };
                (subscribe::ONLY_REQUESTED, Violation::new(message))
            }
            _ => return,
        };
        out.fail(requirement, violation.key(method.as_str()));
    }

    /// Whether a lenient server may have read a listen into something that we broke on purpose.
    fn has_unsound_listen(&self, m: &Seen, tag: Option<&Id>) -> bool {
        (tag.is_some() && m.talk.sent_unlawful(Role::Client))
            || self
                .by_id
                .values()
                .any(|listen| !listen.request.stamp.lawful && listen.acknowledged != Acknowledged::No)
    }

    fn request_scoped(&self, m: &Seen, method: Method, out: &mut Checks) {
        let on = self.carrier(m).cloned().or_else(|| tag_of(m)).and_then(|id| self.by_id.get(&id));
        let Some(listen) = on else {
            if self.by_id.values().any(|it| it.acknowledged == Acknowledged::Yes && it.is_open(m)) {
                out.pass(subscribe::NO_REQUEST_SCOPED);
            }
            return;
        };
        let token = |holder: Json| Id::of(holder.get(meta_key::PROGRESS_TOKEN));
        let requirement = match method {
            _ if !listen.request.stamp.lawful => return,
            _ if listen.wants(TaskChanged) => tasks::EXT_NO_PROGRESS_OR_LOGS,
            Log => logging::REQUEST_STREAM_ONLY,
            _ if token(m.params()) == token(listen.request.meta()) => return,
            _ => subscribe::NO_REQUEST_SCOPED,
        };
        let message = format!("{method} was sent on a subscription, not with the request that it belongs to");
        out.fail(requirement, listen.violation(m, message));
    }
}

fn describe(tag: Option<&Id>) -> String {
    tag.map_or("no subscriptionId".into(), |tag| format!("subscriptionId {tag}"))
}

/// The first thing in an acknowledged filter that is not in the requested one.
fn unrequested(granted: Json, asked: Json) -> Option<String> {
    granted.entries().filter(|(_, value)| is_on(*value)).find_map(|(key, value)| {
        let is_asked = |item: &Json| {
            let wanted = || asked.get(key).items();
            wanted().any(|it| it.as_bytes() == item.as_bytes())
                || wanted()
                    .any(|it| it.as_str().zip(item.as_str()).is_some_and(|(it, item)| are_related(it, item)))
        };
        match value.items().take(MAX_SUBSCRIPTIONS).find(|item| !is_asked(item)) {
            Some(item) => Some(format!("{item} in {key:.40}")),
            None => (!is_on(asked.get(key))).then(|| format!("{key:.40}")),
        }
    })
}
