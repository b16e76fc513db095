//! Asking a client for something in either era: by a request of our own, or with `input_required`.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use protocol::report::Exhibit;
use reference::stage::done;

use super::steps::first_call;
use crate::prelude::*;

pub trait Asking {
    /// Adds the tool `name`, whose call asks one question under that id or key.
    fn asking(self, name: &'static str, method: impl Into<Value>, params: Value) -> Self;
}

impl Asking for Stage {
    fn asking(self, name: &'static str, method: impl Into<Value>, params: Value) -> Self {
        let method = method.into();
        self.tool(name, async move |cue| {
            if !cue.revision().is_stateless() {
                cue.ask_as(name, method.clone(), params.clone()).await;
            } else if !is_retry(cue.params()) {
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
    question: &'v Said,
    /// The response, or the retry that carries it.
    pub reply: Option<&'v Said>,
    /// Missing after an error, or where nothing came.
    pub result: Json<'v>,
}

impl<'v> Answer<'v> {
    /// The answer to the question of the tool `name`.
    pub fn to(visit: &'v Visit, name: &str) -> Verdict<Self> {
        let call = first_call(visit, name)?;
        if !visit.setting.revision.is_stateless() {
            return Self::to_request(visit, &name.into());
        }
        let Some(question) = visit.response_to(call) else {
            return skip("the client left before it was asked");
        };
        let input = |retry: &'v Said| retry.params().get("inputResponses").get(name);
        let reply = visit.after(question).find(|retry| input(retry).exists());
        Ok(Self { question, reply, result: reply.map_or(Json::MISSING, input) })
    }

    /// The response to our request with this id.
    pub fn to_request(visit: &'v Visit, id: &Id) -> Verdict<Self> {
        let question = visit.by_server().find(|said| said.is_request() && said.id.as_ref() == Some(id));
        let Some(question) = question else { return skip("the client left before it was asked") };
        let reply = visit.response_to(question);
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
        let evidence: Vec<Exhibit> =
            [self.question].into_iter().chain(self.reply).map(|said| said.exhibit()).collect();
        Violation { tentative: self.reply.is_none(), ..Violation::new(message).showing(evidence) }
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

/// Each answer in a visit to a question of `method`: the question's params, the result, and what carried it.
pub fn results_of(visit: &Visit, method: Method) -> Vec<(Json<'_>, Json<'_>, &Said)> {
    let mut found = Vec::new();
    for said in visit.by_client() {
        if let Some(question) =
            said.answers.as_ref().filter(|question| question.is(method) && said.is_result())
        {
            found.push((question.params(), said.result(), said));
        }
        for (key, result) in said.params().get("inputResponses").entries() {
            let asked = visit.said[..said.index]
                .iter()
                .rev()
                .map(|earlier| earlier.result().get("inputRequests").get(key));
            let question = asked.into_iter().find(|question| question.exists());
            found.extend(
                question
                    .filter(|q| q.get("method") == method.as_str())
                    .map(|q| (q.get("params"), result, said)),
            );
        }
    }
    found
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
) -> Verdict<Rc<Visit>> {
    let is_declared = c.declares(capability);
    let stage = if is_declared { Stage::new() } else { Stage::new().unlawful() };
    let visit = c.visit(stage.asking(capability, method, params)).await?;
    let answer = Answer::to(&visit, capability)?;
    match (is_served(&answer), is_declared) {
        (true, false) => fail(answer.violation(format!(
            "the client served {method}, but does not declare the capability {capability}"
        ))),
        (false, true) if !answer.result.exists() => skip(format!("{method} got {answer}")),
        _ => Ok(visit),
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
