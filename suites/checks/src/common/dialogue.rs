//! Calling a tool and answering its questions as a scenario wishes, in either era.

use engine::peer::{plain_answer, response_to};

use super::answers::{self, Question, input_requests, needs_input};
use super::base::*;
use super::survey::{self, Hint, Outcome, Survey, Tool};

/// The most tools of one kind that a scenario goes through.
const MAX_TOOLS: usize = 4;

#[derive(Clone)]
pub enum Answer {
    Valid(Value),
    /// A result that breaks the protocol, or the schema that was asked for.
    Invalid(Value),
    /// An error response. In 2026-07-28 there is none, so the call is not retried.
    Failure,
}

pub struct Dialogue {
    /// The last reply to the call; `None` if it was still running when we stopped waiting.
    pub reply: Option<Reply>,
    /// How many questions got the scenario's own answer.
    pub answered: usize,
}

impl Dialogue {
    /// What the call ended with, if that is an error of either kind.
    pub fn complaint(&self) -> Option<String> {
        let reply = self.reply.as_ref().filter(|reply| Outcome::of(reply) != Outcome::Result)?;
        Some(format!("{:.2000} {:.2000}", reply.error(), reply.result().get("content")))
    }

    /// The reply, if the tool took our answers and carried on to a successful end.
    pub fn success(&self) -> Option<&Reply> {
        self.reply.as_ref().filter(|reply| is_success(reply))
    }
}

pub fn is_success(reply: &Reply) -> bool {
    Outcome::of(reply) == Outcome::Result && !needs_input(reply.result())
}

/// The tools that ask for `what` and then come to an end.
pub fn tools_asking(survey: &Survey, what: Hint) -> Verdict<Vec<&Tool>> {
    let tools: Vec<_> = survey.all(what).filter(|tool| tool.reply.is_some()).take(MAX_TOOLS).collect();
    if tools.is_empty() { Err(survey.lacks(what.description())) } else { Ok(tools) }
}

/// One call. The scenario runs alone, so that all questions come from its own calls.
pub struct Script<'a> {
    s: &'a Server,
    tool: &'a Tool,
    arguments: Value,
    rounds: usize,
    is_owed: bool,
}

impl<'a> Script<'a> {
    pub fn new(s: &'a Server, tool: &'a Tool) -> Self {
        Self { s, tool, arguments: tool.arguments.clone(), rounds: answers::MAX_ROUNDS, is_owed: true }
    }

    pub fn argument(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.arguments[name] = value.into();
        self
    }

    /// After this many answers of the scenario's own, we fail each further question.
    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    /// For answers after which the tool may rightly take long, such as consent to visit a page.
    pub fn unhurried(self) -> Self {
        Self { is_owed: false, ..self }
    }

    /// Makes the call. A question for which `answer` has `None` gets the plain answer.
    pub async fn answer(self, answer: impl Fn(Question) -> Option<Answer> + 'static) -> Verdict<Dialogue> {
        let (answer, answered) = counted(self.rounds, answer);
        let reply = match self.s.revision().is_stateless() {
            true => self.by_retries(answer).await?,
            false => {
                respond(self.s, answer);
                self.send(self.tool.call_with(self.s, self.arguments.clone())).await?
            }
        };
        Ok(Dialogue { reply, answered: answered.get() })
    }

    async fn by_retries(&self, answer: impl Fn(Question) -> Answer) -> Verdict<Option<Reply>> {
        let mut reply = self.send(self.tool.call_with(self.s, self.arguments.clone())).await?;
        for _ in 0..self.rounds + answers::MAX_ROUNDS {
            let Some(asked) = reply.as_ref().filter(|reply| needs_input(reply.result())) else { break };
            let given: Vec<_> =
                input_requests(asked.result()).map(|(_, question)| answer(question)).collect();
            if given.iter().any(|answer| matches!(answer, Answer::Failure)) {
                break;
            }
            let is_lawful = given.iter().all(|answer| matches!(answer, Answer::Valid(_)));
            let mut given = given.into_iter();
            let retry = answers::retry(self.s, asked, |_| match given.next() {
                Some(Answer::Valid(result) | Answer::Invalid(result)) => result,
                _ => Value::Null,
            });
            reply = self.send(if is_lawful { retry } else { retry.unlawful() }).await?;
        }
        Ok(reply)
    }

    async fn send(&self, request: Request<'_>) -> Verdict<Option<Reply>> {
        if self.is_owed { request.send().await.map(Some) } else { survey::briefly(request).await }
    }
}

/// Answers what the server asks without being called, and gives the running count of own answers.
pub fn stand_by(s: &Server, answer: impl Fn(Question) -> Option<Answer> + 'static) -> Rc<Cell<usize>> {
    let (answer, answered) = counted(answers::MAX_ROUNDS, answer);
    respond(s, answer);
    answered
}

fn counted<F: Fn(Question) -> Option<Answer>>(
    rounds: usize,
    answer: F,
) -> (impl Fn(Question) -> Answer + use<F>, Rc<Cell<usize>>) {
    let answered = Rc::new(Cell::new(0));
    let count = answered.clone();
    let answer = move |question: Question| match answer(question) {
        Some(_) if count.get() == rounds => Answer::Failure,
        Some(own) => {
            count.update(|count| count + 1);
            own
        }
        None => Answer::Valid(question.plain_answer()),
    };
    (answer, answered)
}

fn respond(s: &Server, answer: impl Fn(Question) -> Answer + 'static) {
    s.connection.respond_with(Rc::new(move |request| match Question::new(request.json()).map(&answer) {
        Some(Answer::Valid(result)) => Some(response_to(request, Ok(result))),
        Some(Answer::Invalid(result)) => Some(Outgoing { lawful: false, ..response_to(request, Ok(result)) }),
        Some(Answer::Failure) => Some(response_to(
            request,
            Err(json!({"code": code::INTERNAL_ERROR, "message": "The client failed"})),
        )),
        None => plain_answer(request),
    }));
}
