//! Streams for a client: responses to its requests, requests and notifications of ours, and their chunking.

use engine::launch::LaunchRecord;
use protocol::model::generate::{self, Style, UNKNOWN_MEMBER};
use protocol::model::{self, Choices, hard};
use protocol::wire::code;
use protocol::{Json, Method, Revision, Role, Transport};
use serde_json::{Value, json};

use crate::ids::Ids;
use crate::malform;
use crate::step::{Body, Fill, ITS_ID, ITS_TOKEN, Layout, MARK, Send, Step};
use crate::target::Cost;

const STYLES: [Style; 4] = [Style::Minimal, Style::Plain, Style::Hard, Style::Hard];
/// None of these asks anything of a client, as a redirect, 401 or 404 does.
const STATUSES: [u16; 8] = [500, 400, 202, 405, 413, 429, 503, 599];
const CONTENT_TYPES: [&str; 6] =
    ["text/html", "text/event-stream", "", ";", "application/json; charset=a", "a/b/c"];

pub struct Generator<'a, 'b> {
    /// What the client declares, and which requests it makes.
    pub plain: &'a LaunchRecord,
    pub revision: Revision,
    pub transport: Transport,
    pub carrier: Method,
    pub persists: bool,
    pub lawful: bool,
    pub ids: &'a mut Ids,
    pub choices: &'a mut Choices<'b>,
}

type Recipe<'a, 'b> = fn(&mut Generator<'a, 'b>) -> Vec<Step>;

impl<'a, 'b> Generator<'a, 'b> {
    pub fn episode(&mut self, cost: Cost) -> Vec<Step> {
        let (unlawful, asks) = (usize::from(!self.lawful), usize::from(!self.revision.is_stateless()));
        let with_bodies = usize::from(self.transport == Transport::Http);
        let recipes: &[(usize, Recipe<'a, 'b>)] = match cost {
            Cost::Cheap => &[
                (40, |g| g.just(|g| Send::of(&g.valid()))),
                (4, |g| g.just(|g| Send::of(&g.unknown()))),
                (4, |g| g.just(|g| malform::respelled(&g.valid(), g.choices))),
                (4, |g| g.just(Self::cut)),
                (3 * asks, |g| g.cancellation(None)),
                (12, Self::call_result),
                (3, Self::other_result),
                (usize::from(self.persists), |g| g.answer(g.carrier, Self::error)),
                (10 * unlawful, |g| g.just(|g| Send::of(&g.near_miss()))),
                (4 * unlawful, |g| g.just(|g| Send::of(&malform::bad_envelope(g.valid(), g.choices)))),
                (2 * unlawful, |g| g.just(|g| Send::of(&malform::stray_response(g.ids.fresh(), g.choices)))),
                (unlawful, |g| g.just(|g| Send::of(&(0..g.choices.below(4)).map(|_| g.valid()).collect()))),
                (3 * unlawful, |g| g.just(|g| malform::not_json(&g.valid(), g.choices))),
                (4 * unlawful, |g| g.just(|g| g.filled(malform::light_fill))),
                (6 * unlawful, |g| g.answer(g.carrier, Self::bad_response)),
                (unlawful * with_bodies, Self::bad_http),
            ],
            Cost::Race if asks == 1 => &[(1, |g| {
                let ms = g.choices.of(&[0, 1, 0, 2]);
                g.cancellation(Some(Step::Pause { ms }))
            })],
            Cost::Race | Cost::Timed => &[
                (3, |g| g.just(Self::cut)),
                (2, |g| g.answer(g.carrier, |g, method| malform::cut(g.result(method), g.choices))),
                (1, |g| vec![Step::send(&g.valid()), Step::Wait]),
            ],
            Cost::Heavy => &[(1, |g| g.just(|g| g.filled(malform::heavy_fill)))],
            Cost::Restart => &[(1, Self::early_answer)],
        };
        self.choices.weighted(recipes)(self)
    }

    /// One message, which on HTTP may be in an unusual event.
    fn just(&mut self, make: impl FnOnce(&mut Self) -> Send) -> Vec<Step> {
        use Layout::*;
        let mut send = make(self);
        if self.transport != Transport::Stdio && self.choices.one_in(6) {
            send.event = Some(self.choices.of(&[Unnamed, Tight, Multiline, Commented, Cr]));
            send.crlf = self.choices.one_in(3);
        }
        vec![Step::Send(send)]
    }

    fn answer(&mut self, method: Method, make: impl FnOnce(&mut Self, Method) -> Send) -> Vec<Step> {
        let mut send = Send { answers: Some(method.as_str().into()), ..make(self, method) };
        // A whole body would bypass the handshake.
        if self.transport == Transport::Http && method != Method::Initialize && self.choices.one_in(5) {
            send.status = Some(200);
            return vec![Step::Send(send)];
        }
        self.just(|_| send)
    }

    /// A request or notification. In a lawful round, one that the client has reason to expect.
    fn valid(&mut self) -> Value {
        let method = self.method();
        self.message(method)
    }

    fn method(&mut self) -> Method {
        use Method::*;
        let expected = [(4, Ping), (2, ListRoots), (4, CreateMessage), (4, Elicit), (3, Progress), (3, Log)];
        let changes = [ToolsChanged, ResourcesChanged, PromptsChanged].map(|method| (1, method));
        let uncalled_for = [
            Cancelled,
            ResourceUpdated,
            ElicitationComplete,
            TaskStatus,
            GetTask,
            TaskChanged,
            ListenAcknowledged,
        ];
        let is_stateless = self.revision.is_stateless();
        let is_expected = |method: Method| {
            let gate =
                method.gate(Role::Server, self.revision).filter(|gate| gate.declared_by == Role::Client);
            // Without sessions, anything but progress has to be asked for.
            gate.is_none_or(|gate| gate.is_open(self.plain.capabilities()))
                && (!is_stateless || method == Progress)
        };
        let mut methods = [&expected[..], &changes].concat();
        match self.lawful {
            true => methods.retain(|(_, method)| is_expected(*method)),
            false => methods.extend(uncalled_for.map(|method| (1, method))),
        }
        methods.retain(|(_, method)| method.sent_by(Role::Server, self.revision));
        self.choices.weighted(&methods)
    }

    fn message(&mut self, method: Method) -> Value {
        let style = self.choices.of(&STYLES);
        let mut params = generate::params(method, self.revision, style, self.choices);
        if method == Method::Progress && (self.lawful || self.choices.one_in(2)) {
            (params["progressToken"], params["progress"]) = (ITS_TOKEN.into(), self.ids.fresh().into());
        }
        let mut message = json!({"jsonrpc": "2.0", "method": method.as_str()});
        if method.is_request() {
            message["id"] = self.ids.styled(style, self.choices);
        }
        if params.as_object().is_some_and(|members| !members.is_empty()) || self.choices.one_in(2) {
            message["params"] = params;
        }
        message
    }

    fn near_miss(&mut self) -> Value {
        let (method, revision) = (self.method(), self.revision);
        let mut message = self.message(method);
        let check = |params: Json<'_>| model::check_params(method, revision, params);
        if let Some((params, _)) = generate::near_miss(&message["params"], check, self.choices) {
            message["params"] = params;
        }
        message
    }

    fn unknown(&mut self) -> Value {
        let name = match self.choices.below(3) {
            0 => "caliper/no-such-method".into(),
            1 if !self.lawful => self.choices.of(&["initialize", "tools/list", "tools/call", "PING"]).into(),
            _ => hard::text(self.choices),
        };
        match self.revision.is_stateless() && self.lawful || self.choices.one_in(2) {
            true => json!({"jsonrpc": "2.0", "method": format!("notifications/{name}")}),
            false => json!({"jsonrpc": "2.0", "method": name, "id": self.ids.fresh()}),
        }
    }

    /// A character that is cut in two shows in the id of the answer.
    fn cut(&mut self) -> Send {
        let mut message = self.valid();
        match message.get_mut("id") {
            Some(id) => *id = format!("é😀#{}", self.ids.fresh()).into(),
            None => message["params"]["_meta"][UNKNOWN_MEMBER] = "é😀".into(),
        }
        malform::cut(Send { crlf: self.choices.one_in(4), ..Send::of(&message) }, self.choices)
    }

    fn filled(&mut self, fill: fn(&mut Choices<'_>) -> Fill) -> Send {
        let mut message = self.valid();
        message["params"]["_meta"][UNKNOWN_MEMBER] = MARK.into();
        Send { fill: Some(fill(self.choices)), ..Send::of(&message) }
    }

    /// A request of ours, and then its cancellation.
    fn cancellation(&mut self, between: Option<Step>) -> Vec<Step> {
        let method = Some(self.method()).filter(|method| method.is_request()).unwrap_or(Method::Ping);
        let (request, mut cancellation) = (self.message(method), self.message(Method::Cancelled));
        cancellation["params"]["requestId"] = request["id"].clone();
        [Step::send(&request)].into_iter().chain(between).chain([Step::send(&cancellation)]).collect()
    }

    fn call_result(&mut self) -> Vec<Step> {
        if self.revision.is_stateless() && self.carrier == Method::CallTool && self.choices.one_in(4) {
            let style = self.choices.of(&STYLES);
            let mut asking = generate::input_required(self.revision, style, self.choices);
            asking["requestState"] = format!("{}#", hard::text(self.choices)).into();
            return self.answer(self.carrier, |_, _| Send::of(&response("result", asking)));
        }
        self.answer(self.carrier, Self::result)
    }

    /// A result for some other request that the client makes in its plain run.
    fn other_result(&mut self) -> Vec<Step> {
        use Method::*;
        let mut methods = vec![
            ListTools,
            ListResources,
            ListResourceTemplates,
            ReadResource,
            ListPrompts,
            GetPrompt,
            Complete,
        ];
        methods.retain(|method| self.plain.of(*method).next().is_some());
        let method = self.choices.pick(&methods).copied().unwrap_or(self.carrier);
        let is_bad = !self.lawful && method != ListTools && self.choices.one_in(3);
        self.answer(method, if is_bad { Self::bad_response } else { Self::result })
    }

    /// An answer that may end the client's tour before it has begun, and so needs a launch of its own.
    fn early_answer(&mut self) -> Vec<Step> {
        let opening = if self.revision.is_stateless() { Method::Discover } else { Method::Initialize };
        let method = self.choices.of(&[opening, opening, Method::ListTools]);
        let makers = [Self::result, Self::bad_response, Self::bad_response, Self::error];
        let make = self.choices.of(&makers);
        self.answer(method, make)
    }

    fn valid_result(&mut self, method: Method) -> Value {
        use Method::*;
        let style = self.choices.of(&STYLES);
        let mut result = generate::result(method, self.revision, style, self.choices);
        if matches!(method, ListTools | ListResources | ListResourceTemplates | ListPrompts) {
            result["nextCursor"] = format!("{}#{}", hard::text(self.choices), self.ids.fresh()).into();
        }
        result
    }

    fn result(&mut self, method: Method) -> Send {
        Send::of(&response("result", self.valid_result(method)))
    }

    fn error(&mut self, _: Method) -> Send {
        let code = self.choices.of(&[code::INTERNAL_ERROR, code::INVALID_PARAMS, 0, 1, -1, 1 << 31]);
        let mut error = json!({"code": code, "message": hard::text(self.choices)});
        if self.choices.one_in(2) {
            error["data"] = hard::value(self.choices, 2);
        }
        Send::of(&response("error", error))
    }

    fn bad_response(&mut self, method: Method) -> Send {
        let (mut result, revision) = (self.valid_result(method), self.revision);
        match self.choices.below(8) {
            0..=3 => {
                let check = |result: Json<'_>| model::check_result(method, revision, result);
                let missed = generate::near_miss(&result, check, self.choices);
                Send::of(&response("result", missed.map(|(result, _)| result).unwrap_or_default()))
            }
            4 => Send::of(&response("error", hard::value(self.choices, 1))),
            5 => Send::of(&malform::bad_envelope(response("result", result), self.choices)),
            6 => malform::not_json(&response("result", result), self.choices),
            _ => {
                result["_meta"][UNKNOWN_MEMBER] = MARK.into();
                Send {
                    fill: Some(malform::light_fill(self.choices)),
                    ..Send::of(&response("result", result))
                }
            }
        }
    }

    fn bad_http(&mut self) -> Vec<Step> {
        let bodies: [fn(&mut Self, Method) -> Send; 4] =
            [Self::result, Self::error, |_, _| Send::text("<html>"), |_, _| Send::text("")];
        let make = self.choices.of(&bodies);
        let answers = Some(self.carrier.as_str().into());
        let mut send = Send { answers, status: Some(200), ..make(self, self.carrier) };
        match self.choices.below(5) {
            0 | 1 => send.status = Some(self.choices.of(&STATUSES)),
            2 => _ = send.headers.insert("Content-Type".into(), self.choices.of(&CONTENT_TYPES).into()),
            3 => send.without.push("Content-Type".into()),
            _ => (send.body, send.cuts) = (Some(Body::Unfinished), vec![send.text.len() / 2]),
        }
        vec![Step::Send(send)]
    }
}

fn response(outcome: &str, value: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": ITS_ID, outcome: value})
}
