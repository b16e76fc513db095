//! Single messages: valid ones, and ones with a single fault.

use protocol::gate::NO_SUCH_TOOL;
use protocol::model::generate::{self, Style};
use protocol::model::{self, TASKS_EXTENSION, hard};
use protocol::wire::meta_key;
use protocol::{Method, Role};
use serde_json::{Value, json};

use super::Generator;
use crate::malform;
use crate::mutate::harden;
use crate::server::inventory::Offer;
use crate::step::{LATEST_TASK, NO_SUCH_TASK, OUR_FOLDER};

impl<'a> Generator<'a, '_> {
    /// A request that needs no other to go with it.
    pub fn request(&mut self) -> Value {
        let method = self.request_method();
        self.message(method)
    }

    pub fn request_method(&mut self) -> Method {
        use Method::*;
        let inventory = self.inventory;
        let by_count = |count: usize, most: usize| 1 + (count * 4).min(most);
        let weights = [
            (4, Ping),
            (4, Discover),
            (2, ListTools),
            (by_count(inventory.tools.len(), 10), CallTool),
            (2, ListResources),
            (2, ListResourceTemplates),
            (by_count(inventory.uris.len() + inventory.templates.len(), 6), ReadResource),
            (2, ListPrompts),
            (by_count(inventory.prompts.len(), 6), GetPrompt),
            (by_count(inventory.prompts.len() + inventory.templates.len(), 4), Complete),
            (2, SetLevel),
            (1, Subscribe),
            (1, Unsubscribe),
            (by_count(self.has_task_tools().into(), 2), GetTask),
            (1, CancelTask),
            (1, UpdateTask),
            (1, ListTasks),
            (2, ListSkills),
            (4, GetSkill),
            (4, ReadDirectory),
        ];
        let available = |(weight, method): (usize, Method)| {
            let is_declared = !method.is_of_skills() || inventory.extension_methods.contains(&method);
            (if is_declared && method.sent_by(Role::Client, self.revision) { weight } else { 0 }, method)
        };
        self.choices.weighted(&weights.map(available))
    }

    pub fn notification(&mut self) -> Value {
        use Method::*;
        let method = self.choices.of(&[Cancelled, Progress, RootsChanged, Initialized, TaskStatus]);
        self.message(if method.sent_by(Role::Client, self.revision) { method } else { Cancelled })
    }

    /// A valid message of `method`, about something that the server has listed where possible.
    pub fn message(&mut self, method: Method) -> Value {
        let style = self.choices.of(&[Style::Minimal, Style::Plain, Style::Hard, Style::Hard]);
        self.message_in(style, method)
    }

    pub fn message_in(&mut self, style: Style, method: Method) -> Value {
        let mut params = generate::params(method, self.revision, style, self.choices);
        if method == Method::CallTool || style != Style::Hard || !self.choices.one_in(6) {
            self.aim(method, style, &mut params);
        }
        let mut message = json!({"jsonrpc": "2.0", "method": method.as_str()});
        if method.is_request() {
            message["id"] = self.ids.styled(style, self.choices);
            self.tidy(method, &mut params, &message["id"]);
        }
        if params.as_object().is_some_and(|members| !members.is_empty()) || self.choices.one_in(2) {
            message["params"] = params;
        }
        message
    }

    fn tidy(&mut self, method: Method, params: &mut Value, id: &Value) {
        if let Some(token) = params.pointer_mut("/_meta/progressToken") {
            *token = id.clone();
        }
        if let Some(declared) =
            params.get_mut("_meta").and_then(|meta| meta.get_mut(meta_key::CLIENT_CAPABILITIES))
            && self.choices.one_in(2)
        {
            declared["extensions"] = json!({TASKS_EXTENSION: {}});
        }
        // Only a tool that the gate allows may be told that the user accepted something.
        if let Some(members) = params.as_object_mut().filter(|_| method != Method::UpdateTask) {
            let unasked = method != Method::CallTool || !self.choices.one_in(4);
            members.retain(|name, _| {
                !(unasked && matches!(name.as_str(), "inputResponses" | "requestState" | "task"))
            });
        }
    }

    /// Replaces made-up names with real ones.
    fn aim(&mut self, method: Method, style: Style, params: &mut Value) {
        use Method::*;
        let inventory = self.inventory;
        match method {
            CallTool => match self.quick_tool().filter(|_| !self.choices.one_in(16)) {
                Some(tool) => self.address(tool, style, params),
                None => {
                    params["name"] = format!("{NO_SUCH_TOOL}{}", params["name"].as_str().unwrap_or("")).into()
                }
            },
            GetPrompt => {
                if let Some(prompt) = self.choices.pick(&inventory.prompts) {
                    self.address(prompt, style, params);
                }
            }
            ReadResource | Subscribe | Unsubscribe => {
                if let Some(uri) = self.uri() {
                    params["uri"] = uri;
                }
            }
            GetSkill | ReadDirectory => {
                let own = if method == GetSkill { &inventory.skills } else { &inventory.directories };
                let uris = self.choices.of(&[own, own, own, &inventory.uris]);
                if let Some(uri) = self.choices.pick(uris) {
                    params["uri"] = uri.as_str().into();
                }
            }
            Listen => {
                if let Some(uri) = self.uri() {
                    params["notifications"]["resourceSubscriptions"] = json!([uri]);
                }
            }
            Complete => {
                let of_prompt = params["ref"]["type"] == "ref/prompt";
                let (offers, key) =
                    if of_prompt { (&inventory.prompts, "name") } else { (&inventory.templates, "uri") };
                let Some(offer) = self.choices.pick(offers) else { return };
                params["ref"][key] = offer.name.as_str().into();
                if let Some(variable) = self.choices.pick(&offer.variables) {
                    params["argument"]["name"] = variable.as_str().into();
                }
            }
            _ => {
                if let (Some(made_up), Some(real)) =
                    (params.get_mut("cursor"), self.choices.pick(&inventory.cursors))
                {
                    *made_up = real.as_str().into();
                }
                if let Some(Value::String(id)) = params.get_mut("taskId") {
                    *id = if self.choices.one_in(3) {
                        format!("{NO_SUCH_TASK}{id}")
                    } else {
                        LATEST_TASK.into()
                    };
                }
            }
        }
    }

    pub fn quick_tool(&mut self) -> Option<&'a Offer> {
        let mut quick = self.inventory.tools.iter().filter(|tool| !tool.slow);
        quick.nth(self.choices.below(quick.clone().count()))
    }

    pub fn address(&mut self, offer: &Offer, style: Style, params: &mut Value) {
        let pool = match style {
            Style::Minimal => offer.fitting.get(..1).unwrap_or_default(),
            Style::Hard if !offer.near_misses.is_empty() && self.choices.one_in(4) => &offer.near_misses,
            _ => &offer.fitting,
        };
        let mut arguments =
            self.choices.pick(pool).filter(|value| value.is_object()).cloned().unwrap_or(json!({}));
        if style == Style::Hard && self.choices.one_in(2) {
            harden(&mut arguments, self.choices);
        }
        offer.guard.iter().for_each(|guard| guard.make_safe(&mut arguments, OUR_FOLDER.as_ref()));
        params["name"] = offer.name.as_str().into();
        params["arguments"] = arguments;
    }

    pub fn uri(&mut self) -> Option<Value> {
        let inventory = self.inventory;
        let template = self
            .choices
            .pick(&inventory.templates)
            .filter(|_| inventory.uris.is_empty() || self.choices.one_in(2));
        match template {
            Some(template) => self.choices.pick(&template.fitting).cloned(),
            None => self.choices.pick(&inventory.uris).map(|uri| uri.as_str().into()),
        }
    }

    /// A message whose params have one fault.
    pub fn near_miss(&mut self) -> Value {
        let method = match self.choices.one_in(8) {
            true => self.choices.of(&[Method::Cancelled, Method::Progress]),
            false => self.request_method(),
        };
        let (mut message, revision) = (self.message_in(Style::Plain, method), self.revision);
        let check = |params: protocol::Json<'_>| model::check_params(method, revision, params);
        if let Some((params, _)) = generate::near_miss(&message["params"], check, self.choices) {
            message["params"] = params;
        }
        message
    }

    /// A method that no server has, that only servers send, or that is nearly a real one.
    pub fn unknown(&mut self) -> Value {
        let mut message =
            self.message(if self.revision.is_stateless() { Method::Discover } else { Method::Ping });
        // An opening of the other era could lawfully switch the server to that era.
        let foreign = |method: &&Method| {
            !method.sent_by(Role::Client, self.revision)
                && !matches!(
                    method,
                    Method::Initialize | Method::Initialized | Method::Discover | Method::Listen
                )
        };
        let foreign: Vec<_> = Method::ALL.iter().filter(foreign).map(|method| method.as_str()).collect();
        let name = match self.choices.below(5) {
            0 => "caliper/no-such-method".into(),
            1 => "notifications/caliper/unknown".into(),
            2 => self.choices.of(&foreign).into(),
            3 => self
                .choices
                .of(&["PING", "ping ", "tools", "tools/", "/tools/list", "Tools/List", "rpc.a"])
                .into(),
            _ => hard::text(self.choices),
        };
        if name.starts_with("notifications/") != self.choices.one_in(8) {
            message.as_object_mut().map(|members| members.remove("id"));
        }
        message["method"] = name.into();
        message
    }

    pub fn bad_envelope(&mut self) -> Value {
        let message = if self.choices.one_in(6) { self.notification() } else { self.request() };
        malform::bad_envelope(message, self.choices)
    }

    pub fn stray_response(&mut self) -> Value {
        malform::stray_response(self.ids.fresh(), self.choices)
    }

    pub fn batch(&mut self) -> Value {
        let member = |g: &mut Self| match g.choices.below(8) {
            0..=4 => g.request(),
            5 => g.notification(),
            6 => g.bad_envelope(),
            _ => g.stray_response(),
        };
        (0..self.choices.of(&[1, 2, 3, 0, 8])).map(|_| member(self)).collect()
    }
}
