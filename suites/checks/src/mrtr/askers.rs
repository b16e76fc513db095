//! The requests that a server answers with `input_required`, and how a proper retry of each ends.

use std::fmt;

use values::is_extreme;

use crate::common::answers::{self, Question, input_requests, needs_input};
use crate::common::survey::Outcome;
use crate::prelude::*;

/// The most tools that are put through each scenario. One prompt and one resource join them.
const MAX_TOOLS: usize = 4;

/// A call, or the getting of a prompt or a resource, that asks for input.
pub struct Asker {
    method: Method,
    name: String,
    params: Value,
    /// The same with other arguments.
    varied: Option<Value>,
    /// The answer that showed that it asks, which nobody has followed up.
    pub first: Reply,
    /// Whether the user says that its state decides about access or business logic.
    pub is_sensitive: bool,
    /// Whether we may accept its forms again and again.
    pub is_harmless: bool,
}

/// The run's askers, the sensitive ones first. There is at least one.
pub async fn all(s: &Server) -> Verdict<Rc<Vec<Asker>>> {
    s.once(async |s| {
        let survey = survey::of(s).await?;
        let mut askers: Vec<_> = survey.tools.iter().filter_map(|tool| Asker::calling(s, tool)).collect();
        askers.sort_by_key(|asker| (!asker.is_sensitive, state_of(&asker.first).is_none()));
        askers.truncate(MAX_TOOLS);
        // Whatever goes wrong here is for the scenarios on prompts and resources to report.
        for replies in [prompts::server::get_each(s).await, resources::server::read_each(s).await] {
            askers.extend(replies.iter().flatten().find_map(Asker::of));
        }
        if askers.is_empty() { Err(survey.lacks("answers with input_required")) } else { Ok(askers) }
    })
    .await
}

/// Records what `judge` makes of each asker.
pub async fn judge_each(
    s: &Server,
    requirement: Req,
    judge: impl AsyncFn(&Server, &Asker) -> Verdict,
) -> Verdict {
    for asker in all(s).await?.iter() {
        s.record(requirement, judge(s, asker).await)?;
    }
    skip("no request asked for input again")
}

pub fn state_of(asked: &Reply) -> Option<&str> {
    asked.result().get("requestState").as_str()
}

pub fn questions_of(asked: &Reply) -> impl Iterator<Item = Question<'_>> {
    input_requests(asked.result()).map(|(_, question)| question)
}

/// Sends what any client might, so that a crash is not put down to a scenario's provocation.
pub async fn send_plainly(request: Request<'_>) -> Verdict<Reply> {
    request.send().await.map_err(|stop| stop.blaming(jsonrpc::REQUEST_ANSWERED))
}

impl Asker {
    fn of(reply: &Reply) -> Option<Self> {
        let request = reply.request().filter(|_| needs_input(reply.result()))?;
        let name = ["name", "uri"].into_iter().find_map(|key| request.params().get(key).as_str())?;
        let params = request.params().entries().filter(|(key, _)| *key != "_meta");
        Some(Self {
            method: request.envelope.known?,
            name: name.into(),
            params: params.map(|(key, value)| (key, value.to_value())).collect(),
            varied: None,
            first: reply.clone(),
            is_sensitive: false,
            is_harmless: true,
        })
    }

    fn calling(s: &Server, tool: &Tool) -> Option<Self> {
        let mut boundaries = tool.values.iter().flat_map(|values| values.boundaries());
        let asker = Self::of(tool.reply.as_ref()?)?;
        let arguments = boundaries.find(|arguments| !is_extreme(arguments) && *arguments != tool.arguments);
        Some(Self {
            varied: arguments.map(|arguments| json!({"name": tool.name, "arguments": arguments})),
            is_sensitive: tool.is_hinted(Hint::Sensitive),
            is_harmless: tool.read_only || s.run().options.calls.disposable,
            ..asker
        })
    }

    pub fn request<'a>(&self, s: &'a Server) -> Request<'a> {
        s.request(self.method).params(self.params.clone())
    }

    /// The request with other arguments, if it has any to vary.
    pub fn varied<'a>(&self, s: &'a Server) -> Option<Request<'a>> {
        Some(s.request(self.method).params(self.varied.clone()?))
    }

    /// Makes the request anew, as its state may be good for one retry only.
    pub async fn ask(&self, s: &Server) -> Verdict<Reply> {
        let reply = send_plainly(self.request(s)).await?;
        if needs_input(reply.result()) {
            Ok(reply)
        } else {
            skip(format!("{self} did not ask for input again"))
        }
    }

    /// A proper retry. It declines, unless that gets nowhere and accepting does no harm.
    pub async fn try_properly(&self, s: &Server) -> Verdict<Proper> {
        let declined = Proper::of(s, self.ask(s).await?, false).await?;
        match declined.ending.step != Step::Advanced && self.elicits() && self.is_harmless {
            true => Proper::of(s, self.ask(s).await?, true).await,
            false => Ok(declined),
        }
    }

    /// The same, to compare other retries with.
    pub async fn control(&self, s: &Server) -> Verdict<Proper> {
        let proper = self.try_properly(s).await?;
        if proper.ending.step == Step::Refused {
            skip(format!("{self} refuses even a proper retry"))
        } else {
            Ok(proper)
        }
    }

    pub fn elicits(&self) -> bool {
        questions_of(&self.first).any(|question| question.method == Method::Elicit)
    }

    pub fn violation(&self, reply: &Reply, message: String) -> Violation {
        reply.violation(message).key(&*self.name)
    }
}

impl fmt::Display for Asker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.method {
            Method::GetPrompt => "prompt",
            Method::ReadResource => "resource",
            _ => "tool",
        };
        write!(f, "the {kind} {:?}", clip(&self.name, 60))
    }
}

/// How far a retry got.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// It completed, or moved on to other questions.
    Advanced,
    AskedAgain,
    ToolError,
    Refused,
}

#[derive(PartialEq)]
pub struct Ending {
    pub step: Step,
    /// What the user would see of it.
    said: [Value; 5],
}

impl Ending {
    pub fn of(asked: &Reply, reply: &Reply) -> Self {
        let keys =
            |reply: &Reply| input_requests(reply.result()).map(|(key, _)| key.to_owned()).collect::<Vec<_>>();
        let step = match Outcome::of(reply) {
            Outcome::Result if needs_input(reply.result()) && keys(reply) == keys(asked) => Step::AskedAgain,
            Outcome::Result => Step::Advanced,
            Outcome::ToolError => Step::ToolError,
            _ => Step::Refused,
        };
        let members = ["content", "structuredContent", "contents", "messages", "inputRequests"];
        Self { step, said: members.map(|member| reply.result().get(member).to_value()) }
    }
}

/// A request that asked for input, and its retry as a client would make it.
pub struct Proper {
    pub asked: Reply,
    pub reply: Reply,
    pub ending: Ending,
    pub consents: bool,
}

impl Proper {
    async fn of(s: &Server, asked: Reply, consents: bool) -> Verdict<Self> {
        let reply = send_plainly(retry(s, &asked, consents)).await?;
        Ok(Self { ending: Ending::of(&asked, &reply), asked, reply, consents })
    }

    /// A retry of `asked` with answers like its own.
    pub fn retry<'a>(&self, s: &'a Server, asked: &Reply) -> Request<'a> {
        retry(s, asked, self.consents)
    }

    /// Whether a retry that should not get through was turned away. `None` if its ending does not tell.
    pub fn turned_away(&self, asked: &Reply, reply: &Reply) -> Option<bool> {
        let ending = Ending::of(asked, reply);
        match ending.step {
            Step::Advanced => Some(false),
            Step::AskedAgain if self.ending.step == Step::AskedAgain => None,
            _ => (ending != self.ending).then_some(true),
        }
    }

    /// Whether a proper retry ends in the very same words each time.
    pub async fn is_repeatable(&self, s: &Server, asker: &Asker) -> Verdict<bool> {
        Ok(Self::of(s, asker.ask(s).await?, self.consents).await?.ending == self.ending)
    }
}

fn retry<'a>(s: &'a Server, asked: &Reply, consents: bool) -> Request<'a> {
    answers::retry(s, asked, |question| if consents { question.consent() } else { question.plain_answer() })
}
