//! Asking a client for something in either era: by a request of our own, or with `input_required`.

use std::collections::VecDeque;
use std::fmt;

use super::base::*;
use super::steps::first_call;

pub trait Asking {
    /// Adds the tool `name`, whose call asks one question under that id or key.
    fn asking(self, name: &'static str, method: impl Into<Value>, params: Value) -> Self;
}

impl Asking for ScriptedServer {
    fn asking(self, name: &'static str, method: impl Into<Value>, params: Value) -> Self {
        let method = method.into();
        self.tool(name, async move |incoming| {
            if !incoming.revision().is_stateless() {
                incoming.ask_as(name, method.clone(), params.clone()).await;
            } else if !is_retry(incoming.params()) {
                let inputs = json!({name: {"method": method, "params": params}});
                return Ok(
                    json!({"resultType": "input_required", "inputRequests": inputs, "requestState": name}),
                );
            }
            done()
        })
    }
}

pub fn is_retry(params: &Value) -> bool {
    params.get("inputResponses").or(params.get("requestState")).is_some()
}

/// What the client made of one question.
pub struct Answer<'v> {
    question: &'v Entry,
    /// The response, or the retry that carries it.
    pub reply: Option<&'v Entry>,
    /// Missing after an error, or where nothing came.
    pub result: Json<'v>,
}

impl<'v> Answer<'v> {
    /// The answer to the question of the tool `name`.
    pub fn to(record: &'v LaunchRecord, name: &str) -> Verdict<Self> {
        let call = first_call(record, name)?;
        if !record.setting.revision.is_stateless() {
            return Self::to_request(record, &name.into());
        }
        let question = record.response_to(call).or_skip("the client left before it was asked")?;
        let input = |retry: &'v Entry| retry.params().get("inputResponses").get(name);
        let reply = record.after(question).find(|retry| input(retry).exists());
        Ok(Self { question, reply, result: reply.map_or(Json::MISSING, input) })
    }

    /// The response to our request with this id.
    pub fn to_request(record: &'v LaunchRecord, id: &Id) -> Verdict<Self> {
        let question = record.by_server().find(|entry| entry.is_request() && entry.id.as_ref() == Some(id));
        let question = question.or_skip("the client left before it was asked")?;
        let reply = record.response_to(question);
        let result = reply.filter(|reply| reply.is_result()).map_or(Json::MISSING, |reply| reply.result());
        Ok(Self { question, reply, result })
    }

    pub fn code(&self) -> Option<i64> {
        self.reply?.error_code()
    }

    /// How long it took.
    pub fn delay(&self) -> Option<Duration> {
        self.reply.map(|reply| reply.stamp.at.saturating_sub(self.question.stamp.at))
    }

    /// For a question that may have been put to a person, whose silence proves nothing.
    pub fn given(self) -> Verdict<Self> {
        match self.reply {
            Some(_) => Ok(self),
            None => skip("the client gave no answer; the driver has to answer by itself, at once"),
        }
    }

    pub fn violation(&self, message: impl Into<String>) -> Violation {
        let evidence: Vec<Evidence> =
            [self.question].into_iter().chain(self.reply).map(|entry| entry.quote()).collect();
        Violation { unconfirmed: self.reply.is_none(), ..Violation::new(message).showing(evidence) }
    }

    /// `what` names the question.
    pub fn expect_error(&self, code: i64, what: &str) -> Verdict {
        ensure(self.code() == Some(code), || {
            self.violation(format!("{what} got {self}, not error {code}")).key(what)
        })
    }
}

impl fmt::Display for Answer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reply {
            Some(reply) if reply.is_error() => write!(f, "error {}", reply.error().get("code")),
            Some(_) => f.write_str("a result"),
            None => f.write_str("no response"),
        }
    }
}

pub fn needs_capability(c: &Client, path: &str) -> Verdict {
    if c.declares(path) { Ok(()) } else { skip(format!("the client does not declare {path}")) }
}

/// A client that serves the question, as `is_served` tells, has to declare `capability`. The tool that asks
/// has that name too.
pub async fn declares_what_it_serves(
    c: &Client,
    capability: &'static str,
    (method, params): (Method, Value),
    is_served: fn(&Answer) -> bool,
) -> Verdict<Rc<LaunchRecord>> {
    let is_declared = c.declares(capability);
    let scripted = if is_declared { ScriptedServer::new() } else { ScriptedServer::new().unlawful() };
    let record = c.launch(scripted.asking(capability, method, params)).await?;
    let answer = Answer::to(&record, capability)?;
    match (is_served(&answer), is_declared) {
        (true, false) => fail(answer.violation(format!(
            "the client served {method}, but does not declare the capability {capability}"
        ))),
        (false, true) if !answer.result.exists() => skip(format!("{method} got {answer}")),
        _ => Ok(record),
    }
}

pub fn sampling(text: &str) -> Value {
    json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}], "maxTokens": 100})
}

pub fn form() -> Value {
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    json!({"message": "What is your name?", "requestedSchema": schema})
}

/// An empty `elicitation` stands for forms.
pub fn takes_forms(c: &Client) -> bool {
    let has_forms = c.declares("elicitation.form") || !c.declares("elicitation.url");
    c.revision() >= Revision::V2025_06_18 && c.declares("elicitation") && has_forms
}

/// One lawful question of each kind that the client has declared.
pub fn declared_questions(c: &Client) -> Vec<(Method, Value)> {
    let all = [
        (c.declares("sampling"), Method::CreateMessage, sampling("Say hello.")),
        (takes_forms(c), Method::Elicit, form()),
        (c.declares("roots"), Method::ListRoots, json!({})),
    ];
    all.into_iter().filter(|(declared, ..)| *declared).map(|(_, method, params)| (method, params)).collect()
}

/// The messages that hold a question for the client, or its answer.
pub const ANSWERS: Reads = {
    use Method::*;
    Reads::BeyondPlain(&[ListRoots, Elicit, CallTool, GetPrompt, ReadResource, GetTask, UpdateTask])
};

/// Makes a rule of a function that judges each result of a client, given the params of its question, in either era.
#[derive(Clone)]
pub struct EachAnswer {
    method: Method,
    judge: fn(Json, Json, &mut Checks),
    /// The latest results that had `inputRequests`.
    asked: VecDeque<Rc<Message>>,
}

impl EachAnswer {
    pub fn to(method: Method, judge: fn(Json, Json, &mut Checks)) -> Self {
        Self { method, judge, asked: VecDeque::new() }
    }
}

impl Rule for EachAnswer {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        if m.sender() == Role::Server {
            self.asked.extend(m.result().get("inputRequests").exists().then(|| m.message.clone()));
            return drop(self.asked.drain(..self.asked.len().saturating_sub(32)));
        }
        if let Some(question) = m.request().filter(|_| m.is_result_of(self.method)) {
            (self.judge)(question.params(), m.result(), out);
        }
        for (key, result) in m.params().get("inputResponses").entries() {
            let mut asked =
                self.asked.iter().rev().map(|earlier| earlier.result().get("inputRequests").get(key));
            if let Some(question) =
                asked.find(|it| it.exists()).filter(|it| it.get("method") == self.method.as_str())
            {
                (self.judge)(question.get("params"), result, out);
            }
        }
    }
}
