//! What we answer when a server asks for sampling, roots or elicitation, in either era.
//!
//! Unless a scenario says otherwise we decline every elicitation and have no roots, as accepting could
//! confirm a destructive step and a root could widen what the server reaches.

use engine::connection::Responder;
use engine::peer::{plain_answer, response_to};
use engine::runner::ClientSide;
use protocol::model::{APPS_EXTENSION, VIEW_TYPE};
use values::Values;

use super::base::*;

/// The most times that one request is retried with input.
pub const MAX_ROUNDS: usize = 10;
/// The most questions that one `input_required` result may hold for us to answer them.
const MAX_QUESTIONS: usize = 32;

pub const CLIENT_SIDE: ClientSide = ClientSide { capabilities, responder };

/// What we declare. A server may list its views only to a client that offers to show them.
pub fn capabilities(revision: Revision) -> Value {
    let mut capabilities = for_questions(revision);
    if apps::VIEW_EXISTS.revisions.contains(revision) {
        capabilities["extensions"] = json!({APPS_EXTENSION: {"mimeTypes": [VIEW_TYPE]}});
    }
    capabilities
}

/// Every client capability of `revision` that lets a server ask us something.
pub fn for_questions(revision: Revision) -> Value {
    let roots = if revision.is_stateless() { json!({}) } else { json!({"listChanged": true}) };
    match revision {
        _ if revision >= Revision::V2025_11_25 => {
            json!({"roots": roots, "sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}})
        }
        Revision::V2025_06_18 => json!({"roots": roots, "sampling": {}, "elicitation": {}}),
        _ => json!({"roots": roots, "sampling": {}}),
    }
}

/// Something that a server asks of us: a request of its own, or an entry of `inputRequests`.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub method: Method,
    pub params: Json<'a>,
}

impl<'a> Question<'a> {
    /// `request` is a JSON-RPC request or an entry of `inputRequests`.
    pub fn new(request: Json<'a>) -> Option<Self> {
        let method = Method::parse(request.get("method").as_str()?)?;
        let is_question = matches!(method, Method::CreateMessage | Method::Elicit | Method::ListRoots);
        is_question.then(|| Self { method, params: request.get("params") })
    }

    pub fn is_form(self) -> bool {
        self.method == Method::Elicit && !self.is_url()
    }

    pub fn is_url(self) -> bool {
        self.method == Method::Elicit && self.params.get("mode") == "url"
    }

    pub fn offers_tools(self) -> bool {
        self.method == Method::CreateMessage
            && (self.params.get("tools").exists() || self.params.get("toolChoice").exists())
    }

    /// Whether a client with these `capabilities` has declared this kind of question, whatever its details.
    pub fn is_declared_in(self, capabilities: Json) -> bool {
        let gate = self.method.gate(Role::Server, Era::Handshake.newest());
        gate.is_none_or(|gate| gate.is_open(capabilities))
    }

    /// A valid answer that commits us to nothing. A model that is offered tools uses one, once.
    pub fn plain_answer(self) -> Value {
        match self.method {
            Method::Elicit => json!({"action": "decline"}),
            Method::ListRoots => json!({"roots": []}),
            _ => {
                let is_first_turn = self.params.get("messages").items().all(|m| m.get("role") != "assistant");
                let used = self
                    .tool_use()
                    .filter(|_| is_first_turn || self.params.path("toolChoice.mode") == "required");
                used.unwrap_or_else(|| sampled(json!({"type": "text", "text": "Hello."}), "endTurn"))
            }
        }
    }

    /// As [`Self::plain_answer`], but an elicitation is accepted. Only for a call that the gate has allowed.
    pub fn consent(self) -> Value {
        match self.form_values() {
            Some(values) => json!({"action": "accept", "content": values.plain()}),
            None if self.is_url() => json!({"action": "accept"}),
            None => self.plain_answer(),
        }
    }

    pub fn form_values(self) -> Option<Values> {
        let schema =
            Some(self.params.get("requestedSchema")).filter(|schema| self.is_form() && schema.is_object())?;
        Values::new(&schema.to_value()).ok().filter(|values| values.plain().is_object())
    }

    /// An answer in which the model uses the first tool that it is offered, if it may.
    pub fn tool_use(self) -> Option<Value> {
        let tool =
            Some(self.params.get("tools").at(0)).filter(|_| self.params.path("toolChoice.mode") != "none")?;
        let name = tool.get("name").as_str()?;
        let input = Values::new(&tool.get("inputSchema").to_value()).ok()?.plain().as_object()?.clone();
        let id = format!("use-{}", self.params.get("messages").items().count());
        Some(sampled(json!([{"type": "tool_use", "id": id, "name": name, "input": input}]), "toolUse"))
    }
}

pub fn sampled(content: Value, stop_reason: &str) -> Value {
    json!({"role": "assistant", "content": content, "model": "mcp-caliper", "stopReason": stop_reason})
}

pub fn needs_input(result: Json) -> bool {
    result.get("resultType") == "input_required"
}

/// The questions of an `input_required` result, by key.
pub fn input_requests(result: Json<'_>) -> impl Iterator<Item = (&str, Question<'_>)> {
    let entries = result.get("inputRequests").entries().filter(move |_| needs_input(result));
    entries.filter_map(|(key, request)| Some((key, Question::new(request)?))).take(MAX_QUESTIONS)
}

/// The request that `asked` answers, made again with its state and with what `answer` says to each question.
pub fn retry<'a>(s: &'a Peer, asked: &Reply, mut answer: impl FnMut(Question) -> Value) -> Request<'a> {
    let method = asked.request().and_then(|request| request.method_name()).unwrap_or_default();
    let mut params = asked.request().map_or(json!({}), |request| request.params().to_value());
    let responses: Value =
        input_requests(asked.result()).map(|(key, question)| (key, answer(question))).collect();
    if let Some(params) = params.as_object_mut() {
        params.retain(|name, _| name != "requestState" && name != "inputResponses");
        params.extend(
            asked.result().get("requestState").as_str().map(|state| ("requestState".into(), state.into())),
        );
        params.extend(
            asked.result().get("inputRequests").exists().then(|| ("inputResponses".into(), responses)),
        );
    }
    s.request(method).params(params)
}

/// Follows `reply` to its end, giving plain answers for as long as the server asks for input.
pub async fn follow(s: &Peer, mut reply: Reply) -> Verdict<Reply> {
    for _ in 0..MAX_ROUNDS {
        if !needs_input(reply.result()) {
            break;
        }
        reply = retry(s, &reply, |question| question.plain_answer()).send().await?;
    }
    Ok(reply)
}

/// Follows each of `replies`, so that the rules see what comes after input. Any ending is lawful.
pub async fn follow_each(s: &Peer, replies: &[Reply]) -> Verdict {
    for reply in replies.iter().filter(|reply| s.revision().is_stateless() && needs_input(reply.result())) {
        follow(s, reply.clone()).await?;
    }
    Ok(())
}

fn responder(s: &Peer) -> Responder {
    // Weak, as the connection owns its responder.
    let connection = Rc::downgrade(&s.connection);
    Rc::new(move |request| {
        let connection = connection.upgrade()?;
        let talk = connection.talk();
        let is_welcome = |question: &Question| {
            !connection.setting().revision.is_stateless()
                && talk.capabilities(Role::Client).is_some_and(|declared| question.is_declared_in(declared))
        };
        match Question::new(request.json()).filter(is_welcome) {
            Some(question) => {
                let mut answer = question.plain_answer();
                let task = request.meta().get(meta_key::RELATED_TASK);
                if task.exists() {
                    answer["_meta"] = json!({meta_key::RELATED_TASK: task});
                }
                Some(response_to(request, Ok(answer)))
            }
            None => plain_answer(request),
        }
    })
}
