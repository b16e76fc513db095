//! Messages that mean something together: order, state and timing.

use protocol::model::generate::{self, Style};
use protocol::model::hard;
use protocol::wire::meta_key;
use protocol::{Method, Role};
use serde_json::{Value, json};

use super::Generator;
use crate::ids::Ids;
use crate::server::inventory::Offer;
use crate::step::Step;

/// What a server may ask of a client.
const QUESTIONS: [Method; 3] = [Method::ListRoots, Method::CreateMessage, Method::Elicit];
const NULL_RESULT: &str = r#""result":null"#;

pub fn cancel(request: &Value) -> Step {
    Step::send(
        &json!({"jsonrpc": "2.0", "method": Method::Cancelled.as_str(), "params": {"requestId": request["id"]}}),
    )
}

impl Generator<'_, '_> {
    pub fn plain_call(&mut self, tool: &Offer) -> Value {
        let mut call = self.message_in(Style::Minimal, Method::CallTool);
        self.address(tool, Style::Minimal, &mut call["params"]);
        call
    }

    /// A request with its cancellation after it, before it, or twice.
    pub fn cancellation(&mut self) -> Vec<Step> {
        let request = self.request();
        let mut cancellation = self.message(Method::Cancelled);
        cancellation["params"]["requestId"] = request["id"].clone();
        let (request, cancellation) = (Step::send(&request), Step::send(&cancellation));
        match self.choices.below(6) {
            0..=2 => vec![request, cancellation],
            3 => vec![request, Step::send(&self.request()), cancellation],
            4 => vec![request, cancellation.clone(), cancellation],
            _ => vec![cancellation, request],
        }
    }

    /// A cancellation that may land just as its request finishes.
    pub fn race(&mut self) -> Vec<Step> {
        let request = match self.quick_tool().filter(|_| !self.choices.one_in(5)) {
            Some(tool) => self.plain_call(tool),
            None => self.request(),
        };
        vec![Step::send(&request), Step::Pause { ms: self.choices.of(&[0, 1, 0, 1, 2, 3]) }, cancel(&request)]
    }

    pub fn slow_call(&mut self) -> Vec<Step> {
        let slow: Vec<_> = self.inventory.tools.iter().filter(|tool| tool.slow).collect();
        let Some(tool) = self.choices.pick(&slow) else { return self.race() };
        let mut call = self.plain_call(tool);
        call["params"]["_meta"]["progressToken"] = call["id"].clone();
        let meanwhile = self.cancellation();
        [vec![Step::send(&call), Step::Pause { ms: 2 }], meanwhile, vec![cancel(&call)]].concat()
    }

    pub fn reused_id(&mut self) -> Vec<Step> {
        let (first, mut second) = (self.request(), self.request());
        second["id"] = first["id"].clone();
        vec![Step::send(&first), Step::send(&second)]
    }

    /// The same request several times over.
    pub fn burst(&mut self) -> Vec<Step> {
        let method = self.request_method();
        let request = Step::send(&self.message_in(Style::Plain, method));
        let mut steps = vec![request; self.choices.of(&[2, 3, 5, 20])];
        steps.chunks_mut(1).for_each(|step| self.ids.renew(step));
        steps
    }

    /// Subscribing to one thing and letting go of it, in any order.
    pub fn subscriptions(&mut self) -> Vec<Step> {
        if self.revision.is_stateless() {
            let listens: Vec<_> = (0..=self.choices.below(2)).map(|_| self.message(Method::Listen)).collect();
            let meanwhile = Step::send(&self.request());
            return listens
                .iter()
                .map(Step::send)
                .chain([meanwhile])
                .chain(listens.iter().map(cancel))
                .collect();
        }
        let uri = self.uri().unwrap_or(json!("caliper://a.invalid/a"));
        let mut methods = vec![];
        for _ in 0..=self.choices.below(3) {
            methods.push(self.choices.of(&[Method::Subscribe, Method::Unsubscribe, Method::ReadResource]));
        }
        let about_uri = |method| {
            let mut request = self.message_in(Style::Minimal, method);
            request["params"]["uri"] = uri.clone();
            Step::send(&request)
        };
        methods.into_iter().chain([Method::Unsubscribe]).map(about_uri).collect()
    }

    /// Related messages, each sent once the one before has been dealt with.
    pub fn stepwise(&mut self) -> Vec<Step> {
        let steps = match self.choices.below(4) {
            0 => self.subscriptions(),
            1 => self.cancellation(),
            2 => self.reused_id(),
            _ => [self.near_miss(), self.request(), self.request()].iter().map(Step::send).collect(),
        };
        steps.into_iter().flat_map(|step| [step, Step::Wait]).collect()
    }

    pub fn comparison(&mut self) -> Vec<Step> {
        use Method::*;
        let method = self.choices.of(&[CallTool, GetPrompt, CallTool, ReadResource, Complete, ListTools]);
        let mut request = self.message_in(Style::Minimal, method);
        let takes_text = |tool: &&Offer| {
            let plain = tool.fitting.first().and_then(Value::as_object);
            !tool.slow && plain.is_some_and(|plain| plain.values().any(Value::is_string))
        };
        let tools: Vec<_> = self.inventory.tools.iter().filter(takes_text).collect();
        if let Some(tool) = self.choices.pick(&tools).filter(|_| method == CallTool) {
            request = self.plain_call(tool);
        }
        let text = |value: &&mut Value| value.as_str().is_some_and(|text| !text.contains(".invalid"));
        let arguments = request.pointer_mut("/params/arguments").and_then(Value::as_object_mut);
        if let Some(argument) = arguments.and_then(|arguments| arguments.values_mut().find(text)) {
            *argument = format!("日本 😀{}", hard::text(self.choices)).into();
        }
        vec![Step::Compare(self.cut_up(request))]
    }

    /// A call during which the server's own request gets an unusual answer, or a broken one.
    pub fn odd_answer(&mut self) -> Vec<Step> {
        let method = self.choices.of(&QUESTIONS);
        let mut result = generate::result(method, self.revision, Style::Hard, self.choices);
        if self.choices.one_in(2) {
            generate::mutate(&mut result, self.choices);
        }
        // We could not be sure that it is a tool that asks, and one that the gate allows.
        if result["action"].as_str().is_some_and(|action| action.eq_ignore_ascii_case("accept")) {
            result["action"] = "decline".into();
        }
        let with = match self.choices.below(6) {
            0..=2 => format!(r#""result":{result}"#),
            3 => format!(r#""error":{}"#, json!({"code": hard::integer(self.choices), "message": "a"})),
            _ => NULL_RESULT.into(),
        };
        let provocation =
            match self.quick_tool().filter(|_| method != Method::ListRoots || self.choices.one_in(2)) {
                Some(tool) => self.plain_call(tool),
                None => self.message(Method::RootsChanged),
            };
        vec![Step::Answer { to: method.as_str().into(), with }, Step::send(&provocation), Step::Wait]
    }

    /// The server's first question of each kind gets null for an answer.
    pub fn null_answers(&mut self) -> Vec<Step> {
        let null = |method: Method| Step::Answer { to: method.as_str().into(), with: NULL_RESULT.into() };
        [QUESTIONS.map(null).into(), vec![Step::send(&self.message(Method::RootsChanged)), Step::Wait]]
            .concat()
    }

    /// A call with the input that its tool asked for before.
    pub fn retry(&mut self) -> Vec<Step> {
        let asking: Vec<_> =
            self.inventory.tools.iter().filter_map(|tool| Some((tool, tool.asked.as_ref()?))).collect();
        let Some((tool, asked)) = self.choices.pick(&asking) else { return Vec::new() };
        let mut call = self.plain_call(tool);
        let params = &mut call["params"];
        params["_meta"][meta_key::CLIENT_CAPABILITIES] =
            json!({"sampling": {}, "roots": {}, "elicitation": {}});
        if let Some(state) = &asked.state {
            params["requestState"] = state.as_str().into();
        }
        for (key, method) in &asked.requests {
            params["inputResponses"][key] =
                generate::result(*method, self.revision, Style::Hard, self.choices);
        }
        vec![Step::send(&call)]
    }

    /// The start of a connection, out of order. It ends in order, so that the connection stays of use.
    pub fn opening(&mut self) -> Vec<Step> {
        let mut steps = vec![Step::Reconnect { handshake: false }];
        if !Method::Initialize.sent_by(Role::Client, self.revision) {
            // The second one settles the era, should the first be `server/discover`.
            let [first, second] = [self.request(), self.message(Method::ListTools)];
            steps.extend([Step::send(&first), Step::send(&second), Step::Wait]);
            return steps;
        }
        // Servers differ on whether a second `initialize` counts, so all declare the same.
        let first = self.message(Method::Initialize);
        let initialize = |ids: &mut Ids| {
            let mut initialize = first.clone();
            initialize["id"] = ids.fresh().into();
            initialize
        };
        for _ in 0..self.choices.below(7) {
            steps.extend(match self.choices.below(8) {
                0 | 1 => vec![Step::send(&self.request())],
                2 => vec![Step::send(&self.message(Method::Initialized))],
                3 => vec![Step::send(&self.notification())],
                4 => {
                    let mut broken = initialize(self.ids);
                    broken["params"][self.choices.of(&["clientInfo", "protocolVersion"])] =
                        hard::number(self.choices);
                    vec![Step::send(&broken), Step::Wait]
                }
                5 => vec![Step::send(&initialize(self.ids)), Step::Wait],
                6 => {
                    let initialize = initialize(self.ids);
                    vec![Step::send(&initialize), cancel(&initialize), Step::Wait]
                }
                _ => vec![Step::Send(self.not_json())],
            });
        }
        let (last, initialized) =
            (Step::send(&initialize(self.ids)), Step::send(&self.message(Method::Initialized)));
        [steps, vec![last, Step::Wait, initialized, Step::Wait]].concat()
    }

    /// A session that ends at once, or with work in flight, and is then used all the same.
    pub fn ended_session(&mut self) -> Vec<Step> {
        let mut steps = vec![Step::Reconnect { handshake: true }];
        match self.choices.below(4) {
            0 => {}
            1 => steps.push(Step::OpenStream),
            2 => steps.extend(self.subscriptions().into_iter().take(1)),
            _ => steps.push(Step::send(&self.request())),
        }
        steps.push(Step::EndSession);
        match self.choices.below(4) {
            0 => {}
            1 => steps.push(Step::EndSession),
            2 => steps.push(Step::OpenStream),
            _ => steps.push(Step::send(&self.request())),
        }
        steps.push(Step::Reconnect { handshake: true });
        steps
    }

    pub fn streams(&mut self) -> Vec<Step> {
        let step = |_| match self.choices.below(5) {
            0 => Step::OpenStream,
            1 => Step::Disconnect,
            2 => Step::Resume,
            _ => Step::send(&self.request()),
        };
        (0..4).map(step).chain([Step::Disconnect]).collect()
    }

    /// A client that goes away while its request is being served.
    pub fn disconnect(&mut self) -> Vec<Step> {
        let mut steps = if self.choices.one_in(2) { self.race() } else { self.slow_call() };
        steps.truncate(2);
        steps.push(Step::Disconnect);
        steps
    }
}
