//! What the messages so far add up to: the revision, the capabilities, and who is waiting for what.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::value::RawValue;

use super::{Id, Kind, Message, meta_key};
use crate::json::Place;
use crate::report::Identity;
use crate::text::clip;
use crate::{Era, Json, Method, Revision, Role, Transport};

/// Unanswered requests that are remembered per side. Cancelled ones pile up, as none is owed an answer.
const MAX_PENDING: usize = 8192;
const MAX_RECENT: usize = 256;
/// How far an id is read in a broken frame: past the longest that we generate.
const MAX_ID_BYTES: usize = 8192;

/// How a message relates to the requests before it.
#[derive(Clone, Debug)]
pub enum Pairing {
    /// A notification, or a request with an id of its own.
    Fresh,
    /// A request whose id is that of this unanswered one.
    Clashes(Rc<Message>),
    /// The response to this request.
    Answers(Rc<Message>),
    /// The response to this request, but with its id changed.
    Mangles(Rc<Message>),
    /// A second response to one request.
    Repeats,
    /// A response whose id is null or missing.
    Anonymous,
    /// A response to a request that cannot be told from others, or that we no longer remember.
    Uncertain,
    /// A response with an id that was never sent.
    Unsolicited,
}

impl Pairing {
    /// The request that a response answers.
    pub fn request(&self) -> Option<&Rc<Message>> {
        match self {
            Self::Answers(request) | Self::Mangles(request) => Some(request),
            _ => None,
        }
    }
}

#[derive(Debug)]
struct Pending {
    request: Rc<Message>,
    cancelled: bool,
}

/// A bounded set. It forgets only its older half, since the latest ids may still be in flight.
#[derive(Debug, Default)]
struct RecentIds {
    newer: FxHashSet<Id>,
    older: FxHashSet<Id>,
}

impl RecentIds {
    /// Returns whether any were forgotten to make room.
    fn insert(&mut self, id: Id) -> bool {
        self.newer.insert(id);
        self.newer.len() >= MAX_PENDING / 2
            && !std::mem::replace(&mut self.older, std::mem::take(&mut self.newer)).is_empty()
    }

    fn contains(&self, id: &Id) -> bool {
        self.newer.contains(id) || self.older.contains(id)
    }

    fn iter(&self) -> impl Iterator<Item = &Id> {
        self.newer.iter().chain(&self.older)
    }
}

#[derive(Debug, Default)]
struct Side {
    pending: FxHashMap<Id, Pending>,
    /// The ids of its latest answered requests.
    answered: VecDeque<Id>,
    /// Ids that it sent twice at once, or inside a broken frame. Nothing is concluded from their answers.
    uncertain: RecentIds,
    /// The ids of requests that the transport turned away, and that may be sent again.
    refused: FxHashSet<Id>,
    forgot_requests: bool,
    /// The message that holds its capabilities, and where.
    declaration: Option<(Rc<Message>, Place)>,
    sent_unlawful: bool,
    sent_unlawful_token: bool,
    sent_empty_batch: bool,
    sent_notification: bool,
    sent_batched_notification: bool,
}

/// The state of one connection, as both sides should see it.
#[derive(Debug)]
pub struct Conversation {
    /// The revision in force, as the wire shows it. `None` after a handshake on one that we do not know.
    pub revision: Option<Revision>,
    pub transport: Transport,
    /// Whether `initialize` has been answered with a result.
    pub negotiated: bool,
    /// Whether the client has sent `notifications/initialized`.
    pub initialized: bool,
    /// Whether we have signalled the subject's process to end. No host reads what it writes from then on.
    pub signalled: bool,
    /// Whether the client has sent a DELETE that was not refused. It may overtake what was sent before it.
    pub deleted: bool,
    roots_changed: bool,
    /// What held at first. A client whose try at 2026-07-28 has had no result goes back to it.
    assumed: Option<Revision>,
    sides: [Side; 2],
}

impl Conversation {
    /// `revision` holds until a message says otherwise.
    pub fn new(revision: Revision, transport: Transport) -> Self {
        Self {
            revision: Some(revision),
            transport,
            negotiated: false,
            initialized: false,
            signalled: false,
            deleted: false,
            roots_changed: false,
            assumed: Some(revision),
            sides: Default::default(),
        }
    }

    /// What `role` has declared, if it has. In 2026-07-28 a client's are those of its latest request.
    pub fn capabilities(&self, role: Role) -> Option<Json<'_>> {
        let (message, place) = self.sides[role as usize].declaration.as_ref()?;
        Some(message.document.at(place)).filter(|declared| declared.is_object())
    }

    fn declare(&mut self, role: Role, message: &Rc<Message>) {
        let declared = match (role, message.is(Method::Initialize)) {
            (Role::Server, _) => message.result().get("capabilities"),
            (Role::Client, true) => message.params().get("capabilities"),
            (Role::Client, false) => message.meta().get(meta_key::CLIENT_CAPABILITIES),
        };
        self.sides[role as usize].declaration = Some((message.clone(), message.document.place_of(declared)));
    }

    /// The `initialize` or `server/discover` result for a server, the opening request for a client.
    pub fn declaration(&self, role: Role) -> Option<&Rc<Message>> {
        self.sides[role as usize].declaration.as_ref().map(|(message, _)| message)
    }

    /// What `role` calls itself, if it has said.
    pub fn identity(&self, role: Role) -> Option<Identity> {
        let opening = self.declaration(role)?;
        let info = match role {
            Role::Server => [opening.result().get("serverInfo"), opening.meta().get(meta_key::SERVER_INFO)],
            Role::Client => [opening.params().get("clientInfo"), opening.meta().get(meta_key::CLIENT_INFO)],
        };
        let text =
            |name| info.iter().find_map(|info| info.get(name).as_str()).map(|text| clip(text, 100).into());
        Some(Identity { role, name: text("name")?, version: text("version").unwrap_or_default() })
    }

    /// Whether the receiver of `method` has asked for it. If it lacks the capability, the breach is its own.
    pub fn invited(&self, method: Method) -> bool {
        method == Method::ListRoots && self.roots_changed
    }

    /// The unanswered request that `sender` sent under `id`.
    pub fn pending(&self, sender: Role, id: &Id) -> Option<&Rc<Message>> {
        self.sides[sender as usize].pending.get(id).map(|pending| &pending.request)
    }

    /// Every unanswered request of `sender`, cancelled ones included, in no order.
    pub fn all_pending(&self, sender: Role) -> impl Iterator<Item = &Rc<Message>> {
        self.sides[sender as usize].pending.values().map(|pending| &pending.request)
    }

    pub fn is_cancelled(&self, sender: Role, id: &Id) -> bool {
        self.sides[sender as usize].pending.get(id).is_some_and(|pending| pending.cancelled)
    }

    /// Whether `sender` may have used `id` for a request that is no longer pending.
    pub fn may_have_sent(&self, sender: Role, id: &Id) -> bool {
        let side = &self.sides[sender as usize];
        let window_is_full = side.answered.len() == MAX_RECENT;
        window_is_full || side.forgot_requests || side.answered.contains(id) || side.uncertain.contains(id)
    }

    /// Whether `sender` used `id` twice at once, or inside a broken frame.
    pub fn is_in_doubt(&self, sender: Role, id: &Id) -> bool {
        self.sides[sender as usize].uncertain.contains(id)
    }

    /// Whether `sender` has broken or strained the protocol on purpose.
    pub fn sent_unlawful(&self, sender: Role) -> bool {
        self.sides[sender as usize].sent_unlawful
    }

    /// Whether such bytes held a progress token, which a lenient peer may have read although we cannot.
    pub fn sent_unlawful_token(&self, sender: Role) -> bool {
        self.sides[sender as usize].sent_unlawful_token
    }

    pub fn sent_notification(&self, sender: Role) -> bool {
        self.sides[sender as usize].sent_notification
    }

    pub fn sent_batched_notification(&self, sender: Role) -> bool {
        self.sides[sender as usize].sent_batched_notification
    }

    pub fn sent_empty_batch(&self, sender: Role) -> bool {
        self.sides[sender as usize].sent_empty_batch
    }

    /// Marks a request as cancelled. A transport calls this where closing a stream is the way to cancel.
    pub fn cancel(&mut self, sender: Role, id: &Id) {
        if let Some(pending) = self.sides[sender as usize].pending.get_mut(id) {
            pending.cancelled = true;
        }
    }

    /// Stops waiting for the response to a request that the transport has refused.
    pub fn refuse(&mut self, sender: Role, id: &Id) {
        let side = &mut self.sides[sender as usize];
        if side.settle(id).is_some() && side.refused.len() < MAX_PENDING {
            side.refused.insert(id.clone());
        }
    }

    /// Waits again for the response to a request that was turned away, and that has been sent once more.
    pub fn resend(&mut self, request: &Rc<Message>) {
        let pending = Pending { request: request.clone(), cancelled: false };
        self.sides[request.sender() as usize].pending.extend(request.id.clone().map(|id| (id, pending)));
    }

    pub fn was_refused(&self, sender: Role, id: &Id) -> bool {
        self.sides[sender as usize].refused.contains(id)
    }

    /// Notes bytes that `sender` broke on purpose. A lenient peer may find an id in them and answer it.
    pub fn observe_unlawful(&mut self, sender: Role, bytes: &[u8]) {
        let side = &mut self.sides[sender as usize];
        side.sent_unlawful = true;
        side.sent_empty_batch |= bytes.iter().filter(|byte| !byte.is_ascii_whitespace()).eq(b"[]");
        side.sent_unlawful_token |=
            memchr::memmem::find(bytes, meta_key::PROGRESS_TOKEN.as_bytes()).is_some();
        for at in memchr::memmem::find_iter(bytes, b"\"id\"").take(64) {
            let Some(value) = bytes[at + 4..].trim_ascii_start().strip_prefix(b":") else { continue };
            let value = String::from_utf8_lossy(&value[..value.len().min(MAX_ID_BYTES)]);
            if let Some(Ok(id)) = serde_json::Deserializer::from_str(&value).into_iter::<&RawValue>().next() {
                side.doubt(Id::parse(id.get()));
            }
        }
    }

    pub fn observe(&mut self, message: &Rc<Message>) -> Pairing {
        let sender = message.sender();
        let awaits_answer = |id| self.sides[sender.other() as usize].pending.contains_key(id);
        let is_response = match message.kind() {
            Kind::Response => true,
            Kind::Unclear => message.stamp.lawful && message.id.as_ref().is_some_and(awaits_answer),
            Kind::Request | Kind::Notification => false,
        };
        if is_response {
            let pairing = self.sides[sender.other() as usize].pair(message);
            if let Some(request) = pairing.request() {
                message.answers.set(request.envelope.known);
                self.observe_answer(request, message);
            }
            return pairing;
        }
        self.observe_call(message);
        match &message.id {
            Some(id) => self.sides[sender as usize].await_answer(id, message),
            None => Pairing::Fresh,
        }
    }

    fn observe_call(&mut self, message: &Rc<Message>) {
        let sender = message.sender();
        if message.kind() == Kind::Notification {
            self.sides[sender as usize].sent_notification = true;
            self.sides[sender as usize].sent_batched_notification |= message.batched;
        }
        match message.envelope.known {
            Some(Method::Cancelled) => {
                if let Some(id) = Id::of(message.params().get("requestId")) {
                    self.cancel(sender, &id);
                }
            }
            Some(Method::Initialized) => self.initialized = true,
            Some(Method::RootsChanged) => self.roots_changed |= sender == Role::Client,
            Some(Method::Initialize) if sender == Role::Client && !self.negotiated => {
                let offered = revision_of(message.params().get("protocolVersion"), Era::Handshake);
                let assumed = self.revision.filter(|revision| !revision.is_stateless());
                self.revision = offered.or(assumed).or(Some(Era::Handshake.newest()));
                self.declare(sender, message);
            }
            _ if sender == Role::Client && message.is_request() && !self.negotiated => {
                let asked = revision_of(message.meta().get(meta_key::PROTOCOL_VERSION), Era::Stateless);
                if asked.is_some() {
                    self.revision = asked;
                    self.declare(sender, message);
                } else if message.stamp.lawful && !message.is(Method::Discover) {
                    self.revision = self.assumed.or(self.revision);
                }
            }
            _ => {}
        }
    }

    fn observe_answer(&mut self, request: &Rc<Message>, response: &Rc<Message>) {
        if !response.is_result() || response.sender() != Role::Server {
            return;
        }
        self.assumed = None;
        if request.is(Method::Initialize) {
            self.negotiated = true;
            self.revision = revision_of(response.result().get("protocolVersion"), Era::Handshake);
            self.declare(Role::Client, request);
        } else if !request.is(Method::Discover) || self.negotiated {
            return;
        }
        self.declare(Role::Server, response);
    }
}

fn revision_of(version: Json, era: Era) -> Option<Revision> {
    Revision::ALL.iter().copied().find(|revision| version == revision.as_str() && revision.era() == era)
}

impl Side {
    fn await_answer(&mut self, id: &Id, request: &Rc<Message>) -> Pairing {
        if self.pending.len() >= MAX_PENDING {
            self.forget_old_requests();
        }
        let Some(earlier) =
            self.pending.insert(id.clone(), Pending { request: request.clone(), cancelled: false })
        else {
            return Pairing::Fresh;
        };
        // Either request's response may come first, so neither can be judged by its method.
        self.pending.remove(id);
        self.doubt(id.clone());
        if earlier.cancelled { Pairing::Fresh } else { Pairing::Clashes(earlier.request) }
    }

    /// Forgets the older ones that are owed no answer. The latest may still get one, even if cancelled.
    fn forget_old_requests(&mut self) {
        self.note_forgetting();
        let mut times: Vec<_> = self.pending.values().map(|pending| pending.request.stamp.at).collect();
        let (_, &mut median, _) = times.select_nth_unstable(MAX_PENDING / 2);
        self.pending.retain(|_, Pending { request, cancelled }| {
            request.stamp.at > median || (request.stamp.lawful && !*cancelled)
        });
        if self.pending.len() >= MAX_PENDING * 3 / 4 {
            self.pending.clear();
        }
    }

    fn doubt(&mut self, id: Id) {
        if self.uncertain.insert(id) {
            self.note_forgetting();
        }
    }

    /// A forgotten request may have reused an answered id, so its response would look like a repeat.
    fn note_forgetting(&mut self) {
        self.forgot_requests = true;
        self.answered.clear();
    }

    fn pair(&mut self, response: &Message) -> Pairing {
        let Some(id) = response.id.as_ref().filter(|id| **id != Id::Null) else {
            return if response.stamp.in_refusal { Pairing::Uncertain } else { Pairing::Anonymous };
        };
        if let Some(request) = self.settle(id) {
            return Pairing::Answers(request);
        }
        if self.uncertain.contains(id) {
            return Pairing::Uncertain;
        }
        // Checked before a repeat, since `"7"` may come back as `7` just after a real `7` was answered.
        let source = self.pending.iter().find(|(sent, pending)| !pending.cancelled && id.is_mangled(sent));
        match source.map(|(sent, _)| sent.clone()).and_then(|sent| self.settle(&sent)) {
            Some(request) => Pairing::Mangles(request),
            None if self.uncertain.iter().any(|sent| id.may_be_coerced_from(sent)) => Pairing::Uncertain,
            None if self.answered.contains(id) => Pairing::Repeats,
            // There is no telling what else a peer makes of an id such as 1.5 or `{}`.
            None if self.uncertain.iter().any(|sent| matches!(sent, Id::Other(_))) => Pairing::Uncertain,
            None if self.forgot_requests => Pairing::Uncertain,
            None => Pairing::Unsolicited,
        }
    }

    fn settle(&mut self, id: &Id) -> Option<Rc<Message>> {
        let (id, pending) = self.pending.remove_entry(id)?;
        if self.answered.len() == MAX_RECENT {
            self.answered.pop_front();
        }
        self.answered.push_back(id);
        Some(pending.request)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::wire::Unpacked;

    fn message(text: &str, stamp: Stamp) -> Rc<Message> {
        let Ok(Unpacked::Object(envelope, document)) = Unpacked::parse(text) else { panic!("{text}") };
        Rc::new(Message::new(document, envelope, stamp, false))
    }
    use crate::wire::Stamp;

    fn observe(conversation: &mut Conversation, from: Role, members: &str) -> Pairing {
        let text = format!(r#"{{"jsonrpc":"2.0",{members}}}"#);
        conversation.observe(&message(&text, Stamp::new(from, Duration::ZERO)))
    }

    fn ask(conversation: &mut Conversation, id: usize) {
        observe(conversation, Role::Client, &format!(r#""id":{id},"method":"ping""#));
    }

    fn answer(conversation: &mut Conversation, id: usize) -> Pairing {
        observe(conversation, Role::Server, &format!(r#""id":{id},"result":{{}}"#))
    }

    fn after_one_exchange() -> Conversation {
        let mut conversation = Conversation::new(Era::Handshake.newest(), Transport::Stdio);
        ask(&mut conversation, 1);
        assert!(matches!(answer(&mut conversation, 1), Pairing::Answers(_)));
        conversation
    }

    #[test]
    fn a_second_response_is_a_repeat() {
        assert!(matches!(answer(&mut after_one_exchange(), 1), Pairing::Repeats));
    }

    #[test]
    fn the_response_to_a_forgotten_request_is_no_repeat() {
        let mut conversation = after_one_exchange();
        (1..=MAX_PENDING + 1).for_each(|id| ask(&mut conversation, id));
        assert!(matches!(answer(&mut conversation, 1), Pairing::Uncertain));
    }

    #[test]
    fn a_request_that_was_just_cancelled_is_not_forgotten() {
        let mut conversation = after_one_exchange();
        for id in 0..=MAX_PENDING {
            let stamp = Stamp::new(Role::Client, Duration::from_micros(id as u64));
            let ping = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#);
            conversation.observe(&message(&ping, stamp));
            conversation.cancel(Role::Client, &Id::from(id as i64));
        }
        assert!(matches!(answer(&mut conversation, MAX_PENDING - 1), Pairing::Answers(_)));
        assert!(matches!(answer(&mut conversation, 0), Pairing::Uncertain));
    }

    #[test]
    fn a_huge_id_that_is_in_doubt_may_come_back_rounded() {
        let mut conversation = after_one_exchange();
        conversation.observe_unlawful(Role::Client, br#"{"id":9007199254740993,"method":"ping"}"#);
        assert!(matches!(answer(&mut conversation, 9007199254740992), Pairing::Uncertain));
        assert!(matches!(answer(&mut conversation, 9007199254740990), Pairing::Unsolicited));
    }

    #[test]
    fn a_long_id_in_a_broken_frame_is_in_doubt() {
        let (mut conversation, id) = (after_one_exchange(), "😀".repeat(300));
        conversation.observe_unlawful(Role::Client, format!(r#"{{"id":"{id}","method":"#).as_bytes());
        let pairing = observe(&mut conversation, Role::Server, &format!(r#""id":"{id}","result":{{}}"#));
        assert!(matches!(pairing, Pairing::Uncertain));
    }

    #[test]
    fn an_id_in_flight_stays_in_doubt_while_older_ones_are_forgotten() {
        let mut conversation = after_one_exchange();
        let mut doubt = |id| conversation.observe_unlawful(Role::Client, format!(r#""id":{id}"#).as_bytes());
        (100..100 + MAX_PENDING - 10).for_each(&mut doubt);
        doubt(7);
        (100_000..100_020).for_each(doubt);
        ask(&mut conversation, 7);
        answer(&mut conversation, 7);
        assert!(matches!(answer(&mut conversation, 7), Pairing::Uncertain));
    }

    #[test]
    fn the_response_to_an_id_that_a_peer_may_round_is_no_repeat() {
        let mut conversation = after_one_exchange();
        conversation.observe_unlawful(Role::Client, br#"{"id":1.5,"method":"ping"}"#);
        assert!(matches!(answer(&mut conversation, 1), Pairing::Uncertain));
    }

    #[test]
    fn an_odd_id_excuses_no_repeat_of_an_unrelated_one() {
        for odd in ["1.5", "true", "{}", "[7]", "1e30"] {
            let mut conversation = after_one_exchange();
            ask(&mut conversation, 40);
            answer(&mut conversation, 40);
            conversation
                .observe_unlawful(Role::Client, format!(r#"{{"id":{odd},"method":"ping"}}"#).as_bytes());
            assert!(matches!(answer(&mut conversation, 40), Pairing::Repeats), "{odd}");
        }
    }
}
