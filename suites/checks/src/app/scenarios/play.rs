//! Playing a scenario of `caliper.toml`.

use std::collections::BTreeMap;

use protocol::calls::Outcome;
use protocol::judge::LossKind;
use protocol::sequence::Save;
use values::Template;

use super::bindings::Bindings;
use super::expect::text_of;
use super::judge::Answered;
use super::script::{Action, Expect, Script, Step};
use super::wording;
use crate::app::privacy::origins;
use crate::common::answers::{self, MAX_ROUNDS};
use crate::common::inventory::Listing;
use crate::prelude::*;

const MAX_EVIDENCE_LINES: usize = 16;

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
        let outcome = play.step(step).await;
        play.gather(step);
        if let Err(stop) = outcome {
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
        let params = self.params(step).ok_or_else(|| Violation::new("its values could not be filled in"))?;
        let sent_at = self.s.connection.elapsed();
        self.add_evidence(Role::Client, wording::request_line(step));
        let reply = self.ask(step, params).await;
        let took = self.s.connection.elapsed() - sent_at;
        if let Err(Stop::Lost(loss)) = &reply {
            let outcome = if loss.kind == LossKind::Gone { Outcome::Crashed } else { Outcome::Unanswered };
            self.count(step, outcome, took, &self.bindings.hide(&loss.violation.message));
        }
        let reply = reply?;
        let failure = wording::failure(&reply, &self.bindings);
        match &failure {
            None => self.count(step, Outcome::Worked, took, ""),
            Some(_) if step.expect.is_a_failure() => {}
            Some(failure) => self.count(step, Outcome::Refused, took, failure),
        }
        let saved = self.save(step, reply.answer());
        self.add_evidence(
            Role::Server,
            failure.clone().unwrap_or_else(|| format!("a result{}", origins(&saved))),
        );
        let failure = failure.map(|failure| failure + &wording::misnamed(&step.action, self.tools.as_ref()));
        Answered { step, reply: &reply, failure, saved }.judge(&self.bindings, self.s.revision())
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

    /// Adds a call to the table of tools, if the run has one.
    fn count(&self, step: &Step, outcome: Outcome, took: Duration, error: &str) {
        let mut log = self.s.run().calls.borrow_mut();
        if let Action::Call(name) = &step.action
            && !log.is_empty()
        {
            log.of(name).add(outcome, took, || error.into());
        }
    }

    /// Takes over what the rules have found, with the step in the place of the message that holds its values.
    fn gather(&self, step: &Step) {
        let take = |role| self.s.connection.recorder().take_findings(role, self.s.revision());
        // What is wrong with the user's own request is no bug of ours, and the server's answer shows it.
        take(Role::Client);
        let mut findings = take(Role::Server);
        for (_, violation) in findings.violations_mut() {
            violation.message = self.bindings.hide(&violation.message);
            for line in &mut violation.evidence {
                let is_the_step = line.from == Some(Role::Client) && line.text.contains(step.action.method());
                line.text =
                    if is_the_step { wording::request_line(step) } else { self.bindings.hide(&line.text) };
            }
        }
        self.s.run().findings.borrow_mut().merge(findings);
    }

    /// Returns the saves that found a value.
    fn save(&mut self, step: &Step, answer: Json) -> BTreeMap<String, Save> {
        let mut saved = step.save.clone();
        saved.retain(|name, save| {
            let value = values::learned::take(save, answer);
            value.map(|value| self.bindings.save(name, value, self.tools.as_ref())).is_some()
        });
        saved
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
