//! Playing a scenario of `caliper.toml`.

use std::collections::BTreeMap;

use protocol::calls::Outcome;
use protocol::sequence::Save;
use protocol::text::{counted, nearest};
use values::Template;

use super::bindings::Bindings;
use super::expect::{Got, Mismatch, mismatches, text_of};
use super::script::{Action, Expect, Script, Step};
use crate::app::player::text_of as said_in;
use crate::app::privacy::origins;
use crate::common::answers::{self, MAX_ROUNDS};
use crate::common::inventory::Listing;
use crate::prelude::*;

const MAX_MISMATCHES: usize = 5;
const MAX_EVIDENCE_LINES: usize = 16;
const MAX_VALUE_CHARS: usize = 160;

/// `s` is open, and nobody else uses it. It is closed unless the server is still as it was.
pub async fn play(script: &Script, s: &Server) -> Verdict {
    skip_if(s.run().gate.is_shut(), "--no-calls is set")?;
    let revision = s.revision();
    let is_chosen = script.revisions.is_empty() || script.revisions.contains(&revision);
    skip_if(!is_chosen, "its `revisions` leave this one out")?;
    let is_foreign = |method: &Method| !method.sent_by(Role::Client, revision);
    let known = script.steps.iter().filter_map(|step| Method::parse(step.action.method()));
    if let Some(method) = known.into_iter().find(is_foreign) {
        return skip(format!("a client cannot send {method} in this revision"));
    }
    let mut play =
        Play { s, bindings: Bindings::new(s.run()), tools: None, evidence: Vec::new(), has_written: false };
    let mut verdict = Ok(());
    for (number, step) in (1..).zip(&script.steps) {
        if let Err(stop) = play.step(step).await {
            play.bindings.reveal(&script.id);
            verdict = Err(play.locate(stop, number, step));
            break;
        }
    }
    s.connection.recorder().transcript().forget();
    if play.has_written || verdict.is_err() {
        s.close().await;
    }
    verdict
}

struct Play<'a> {
    s: &'a Server,
    bindings: Bindings<'a>,
    tools: Option<Listing>,
    /// The steps as they are written, and the kind of each answer. The user's data stays out.
    evidence: Vec<Evidence>,
    has_written: bool,
}

impl Play<'_> {
    async fn step(&mut self, step: &Step) -> Verdict {
        sleep(step.pause).await;
        if let Action::Call(name) = &step.action
            && !self.tool(name).exists()
            && self.s.declares(List::Tools.capability())
        {
            // The rules need its schemas, and HTTP its headers. An earlier step may have added it.
            self.tools = Some(List::Tools.walk(self.s).await?);
        }
        self.has_written |= match &step.action {
            Action::Call(name) => !self.tool(name).path("annotations.readOnlyHint").is_true(),
            Action::Request(method) => !method.ends_with("/list"),
            Action::Read(_) | Action::Prompt(_) => false,
        };
        let params = self.params(step).or_skip("its temporary folder could not be made")?;
        let sent_at = self.s.connection.elapsed();
        self.add_evidence(Role::Client, request_line(step));
        let reply = self.ask(step, params).await?;
        let said = self.bindings.hide(&said(&reply)).split_whitespace().collect::<Vec<_>>().join(" ");
        let failure = match reply.error_code() {
            _ if reply.result().get("isError").is_true() => Some("isError".into()),
            _ if reply.is_result() => None,
            Some(code) => Some(format!("error {code}")),
            None => Some(self.bindings.hide(&reply.to_string())),
        };
        let failure =
            failure.map(|kind| if said.is_empty() { kind } else { format!("{kind}: {}", clip(&said, 300)) });
        let took = self.s.connection.elapsed() - sent_at;
        let line = failure.clone().unwrap_or_else(|| format!("a result{}", origins(&step.save)));
        self.add_evidence(Role::Server, line);
        self.count(step, failure.as_deref(), took);
        self.judge(step, &reply, failure)
    }

    fn tool(&self, name: &str) -> Json<'_> {
        let listed = self.tools.iter().flat_map(Listing::items).find(|tool| tool.get("name") == name);
        listed.unwrap_or(Json::MISSING)
    }

    fn params(&self, Step { action, arguments, .. }: &Step) -> Option<Value> {
        let fill = |template| self.bindings.fill(template, Json::MISSING);
        // Prompts and templates take nothing but text.
        let texts = || -> Option<BTreeMap<_, _>> {
            Some(fill(arguments)?.as_object()?.iter().map(|(name, it)| (name.clone(), text_of(it))).collect())
        };
        Some(match action {
            Action::Call(name) => {
                json!({"name": name, "arguments": self.bindings.fill(arguments, self.tool(name).get("inputSchema"))?})
            }
            Action::Prompt(name) => json!({"name": name, "arguments": texts()?}),
            Action::Read(uri) if *arguments == json!({}) => json!({"uri": text_of(&fill(&json!(uri))?)}),
            Action::Read(template) => {
                json!({"uri": Template::new(template, &texts()?)?.expand(&json!(texts()?))?})
            }
            Action::Request(_) => fill(arguments)?,
        })
    }

    async fn ask(&self, step: &Step, params: Value) -> Verdict<Reply> {
        let mut request = self.s.request(step.action.method()).params(params);
        if matches!(step.expect, Expect::Error(_)) {
            request = request.unlawful();
        }
        let mut reply = request.by_user().whole().send().await?;
        for _ in 0..MAX_ROUNDS {
            if !answers::needs_input(reply.result()) {
                return Ok(reply);
            }
            let retry = answers::retry(self.s, &reply, |question| question.plain_answer());
            reply = retry.by_user().whole().send().await?;
        }
        fail(format!("it still asks for input after {MAX_ROUNDS} rounds"))
    }

    fn add_evidence(&mut self, from: Role, text: String) {
        let line = Evidence::event(self.s.connection.elapsed(), clip(&text, 400));
        self.evidence.push(Evidence { from: Some(from), ..line });
    }

    /// Adds a call that is meant to work to the table of tools, if the run has one.
    fn count(&self, step: &Step, failure: Option<&str>, took: Duration) {
        let mut log = self.s.run().calls.borrow_mut();
        if let Action::Call(name) = &step.action
            && !log.is_empty()
            && (failure.is_none() || !step.expect.is_a_failure())
        {
            let outcome = if failure.is_some() { Outcome::Refused } else { Outcome::Worked };
            log.of(name).add(outcome, took, || failure.unwrap_or_default().into());
        }
    }

    fn judge(&mut self, step: &Step, reply: &Reply, failure: Option<String>) -> Verdict {
        let answer = if reply.is_result() { reply.result() } else { reply.error() };
        let (expected, is_of_its_kind) = match &step.expect {
            Expect::Success => (&json!({}), failure.is_none()),
            Expect::Result(expected) => (expected, reply.is_result()),
            Expect::Error(expected) => (expected, reply.error().exists()),
        };
        let mut unsaved = Vec::new();
        for (name, save) in &step.save {
            match values::learned::take(save, answer) {
                Some(value) => self.bindings.save(name, value),
                None => unsaved.push(self.unsaved(name, save, answer)),
            }
        }
        let mut got = answer.to_value();
        if let (Action::Call(_), Some(result)) =
            (&step.action, got.as_object_mut().filter(|_| reply.is_result()))
        {
            result.entry("isError").or_insert(false.into());
        }
        let found = mismatches(expected, &got, &|name| self.bindings.get(name));
        if is_of_its_kind && found.is_empty() && unsaved.is_empty() {
            return Ok(());
        }
        match failure {
            Some(failure) if !step.expect.is_a_failure() => {
                return fail(format!(
                    "expected it to succeed, but got {failure}{}",
                    self.misnamed(&step.action)
                ));
            }
            failure if !is_of_its_kind => {
                let wanted = if reply.is_result() { "a JSON-RPC error" } else { "a result" };
                return fail(format!(
                    "expected {wanted}, but got {}",
                    failure.as_deref().unwrap_or("a result")
                ));
            }
            _ => {}
        }
        const STRUCTURED: &str = "/structuredContent";
        let mut paths = found.iter().map(|it| &it.path).chain(step.save.values().map(Save::pointer));
        let is_too_early = self.s.revision() < Revision::V2025_06_18 && got.pointer(STRUCTURED).is_none();
        skip_if(
            is_too_early && paths.any(|it| it.starts_with(STRUCTURED)),
            "this revision has no structuredContent",
        )?;
        let all: Vec<_> = unsaved.into_iter().chain(found.iter().map(|it| self.describe(it))).collect();
        let more = all
            .len()
            .checked_sub(MAX_MISMATCHES)
            .filter(|more| *more > 0)
            .map(|more| format!("and {more} more"));
        fail(all.into_iter().take(MAX_MISMATCHES).chain(more).collect::<Vec<_>>().join("; "))
    }

    fn misnamed(&self, action: &Action) -> String {
        let Action::Call(name) = action else { return String::new() };
        let listed: Vec<_> = self.tools.iter().flat_map(Listing::keys).collect();
        match nearest(name, &listed) {
            Some(same) if same == name => String::new(),
            Some(other) => {
                format!("; the server lists no such tool, and the nearest is {:?}", clip(other, 60))
            }
            None => "; the server lists no tools".into(),
        }
    }

    fn unsaved(&self, name: &str, save: &Save, answer: Json) -> String {
        let at = save.pointer();
        match (save, values::learned::take(&Save::At(at.clone()), answer)) {
            (Save::Matched { pattern, .. }, Some(got)) => {
                let got = clip(&self.bindings.hide(&got.to_string()), MAX_VALUE_CHARS).into_owned();
                format!("at {at}, expected a match of /{pattern}/ for ${{{name}}} but got {got}")
            }
            _ => format!("at {at}, expected a value for ${{{name}}} but got nothing"),
        }
    }

    fn describe(&self, Mismatch { path, expected, got }: &Mismatch) -> String {
        let names = |names: &[String]| match names {
            [] => "no members".into(),
            _ => names.join(", "),
        };
        let (mut expected, mut got) = match got {
            Got::Scalar(value) => (expected.to_string(), value.to_string()),
            Got::Object(members) => (expected.to_string(), format!("an object with {}", names(members))),
            Got::List(length) => (expected.to_string(), format!("a list of {}", counted(*length, "item"))),
            Got::NoMember(others) => {
                (expected.to_string(), format!("nothing (its object has {})", names(others)))
            }
            Got::NoItem(0) => (format!("an item {expected}"), "an empty list".into()),
            Got::NoItem(length) => {
                (format!("one more item {expected}"), format!("only {}", counted(*length, "item")))
            }
        };
        (expected, got) = (self.s.run().options.secrets.without_secrets(&expected), self.bindings.hide(&got));
        // Long texts are shown from shortly before they part.
        let alike = expected.chars().zip(got.chars()).take_while(|(one, other)| one == other).count();
        let skipped = if alike > MAX_VALUE_CHARS / 2 { alike - MAX_VALUE_CHARS / 4 } else { 0 };
        let [expected, got] = [expected, got].map(|text| {
            let rest: String = text.chars().skip(skipped).take(MAX_VALUE_CHARS + 1).collect();
            format!("{}{}", if skipped > 0 { "…" } else { "" }, clip(&rest, MAX_VALUE_CHARS))
        });
        format!("at {path}, expected {expected} but got {got}")
    }

    /// Says which step it was, and shows the steps in the place of the messages that hold their values.
    fn locate(&self, mut stop: Stop, number: usize, step: &Step) -> Stop {
        let (violation, is_ours) = match &mut stop {
            Stop::Skip(_) => return stop,
            Stop::Violation(violation) => (&mut **violation, true),
            Stop::Lost(loss) => (&mut loss.violation, false),
        };
        let cause = if is_ours { violation.message.clone() } else { self.bindings.hide(&violation.message) };
        violation.message = format!("step {number} ({}), {}: {cause}", step.place, step.action);
        violation.key = Some(format!("step {number}"));
        violation.evidence = self.evidence[self.evidence.len().saturating_sub(MAX_EVIDENCE_LINES)..].into();
        violation.stderr = violation.stderr.as_deref().map(|stderr| self.bindings.hide(stderr));
        stop
    }
}

impl Expect {
    fn is_a_failure(&self) -> bool {
        match self {
            Self::Success => false,
            Self::Result(expected) => expected["isError"] == true,
            Self::Error(_) => true,
        }
    }
}

fn request_line(Step { action, arguments, .. }: &Step) -> String {
    let name = match action {
        Action::Call(name) | Action::Read(name) | Action::Prompt(name) => Some(name.clone()),
        Action::Request(_) => None,
    };
    let arguments = (*arguments != json!({})).then(|| arguments.to_string());
    [action.method().into()].into_iter().chain(name).chain(arguments).collect::<Vec<_>>().join(" ")
}

/// The words of an error, or of a result with `isError`.
fn said(reply: &Reply) -> String {
    match reply.error().get("message").as_str() {
        Some(message) => clip(message, 16_000).into(),
        None if reply.result().get("isError").is_true() => said_in(reply.result()),
        None => String::new(),
    }
}
