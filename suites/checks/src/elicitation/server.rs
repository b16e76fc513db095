//! Elicitation by form: what a form may hold, and how a server takes each answer to it.

use values::Miss;

use crate::common::answers::Question;
use crate::common::dialogue::{Answer, Dialogue, Script, tools_asking};
use crate::common::questions::{QUESTIONS, questions};
use crate::common::words;
use crate::prelude::*;

const NO_SECRETS: [Req; 2] = [elicitation::NO_SECRETS_IN_FORM, elicitation::NO_SECRETS_IN_FORM_LEGACY];
const HANDLES_REFUSAL: [Req; 2] = [elicitation::HANDLES_REFUSAL, elicitation::HANDLES_REFUSAL_LEGACY];

pub fn register(suite: &mut Suite) {
    let judges = [&[elicitation::SCHEMA_FLAT, elicitation::FORM_NO_LINKS][..], &NO_SECRETS].concat();
    suite.rule(judges, QUESTIONS, forms_are_simple).needs("an elicitation by form");
    suite.server(HANDLES_REFUSAL, answers_to_elicitation).also(elicitation::SERVER_VALIDATES_CONTENT).alone();
}

fn forms_are_simple(m: &Seen, out: &mut Checks) {
    for form in questions(m).filter(|question| question.is_form()) {
        // The shape rule files the breaches of this one.
        out.pass(elicitation::SCHEMA_FLAT);
        let fields = || form.params.path("requestedSchema.properties").entries();
        let is_secret = |(name, field): &(&str, Json)| {
            field.get("type") != "boolean"
                && field.get("title").as_str().into_iter().chain([*name]).any(words::name_a_secret)
        };
        match fields().find(is_secret) {
            Some((name, _)) => out.fail(
                NO_SECRETS,
                Violation::new(format!("a form asks for {name:.60}, which looks like a secret")).key(name),
            ),
            None => out.pass(NO_SECRETS),
        }
        // The description of a field for a URL may well show one.
        let labels = fields()
            .filter(|(_, field)| field.get("format") != "uri")
            .flat_map(|(_, field)| [field.get("title"), field.get("description")]);
        let mut texts = labels.chain([form.params.get("message")]).filter_map(Json::as_str);
        out.check(
            elicitation::FORM_NO_LINKS,
            !texts.any(|text| text.contains("https://") || text.contains("http://")),
            || "the text of a form holds a link; URL mode is the way to send the user to a page",
        );
    }
}

async fn answers_to_elicitation(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tools = tools_asking(&survey, Hint::Elicitation)?;
    for tool in tools {
        // The rules judge what follows consent, such as word that a page was completed.
        let consent = |question: Question| Some(Answer::Valid(question.consent()));
        let accepted = Script::new(s, tool).unhurried().answer(consent).await;
        let accepted = accepted
            .map_err(|stop| stop.after("an accepted elicitation").blaming(jsonrpc::REQUEST_ANSWERED))?;
        s.record(HANDLES_REFUSAL, refusals(s, tool, &accepted).await)?;
        s.record(elicitation::SERVER_VALIDATES_CONTENT, content_that_misses(s, tool, &accepted).await)?;
    }
    s.settle().await?;
    Err(survey.lacks(Hint::Elicitation.description()))
}

async fn refusals(s: &Server, tool: &Tool, accepted: &Dialogue) -> Verdict {
    let trips = |dialogue: &Dialogue| {
        dialogue.complaint().is_some_and(|text| crate::common::defects::tell_of_a_mistake(&text))
    };
    let action = |action| Answer::Valid(json!({"action": action}));
    for (what, answer) in
        [("declined", action("decline")), ("cancelled", action("cancel")), ("failed", Answer::Failure)]
    {
        let what = format!("an elicitation that was {what}");
        let script = Script::new(s, tool)
            .rounds(3)
            .answer(move |q| (q.method == Method::Elicit).then(|| answer.clone()));
        let dialogue = script.await.map_err(|stop| stop.after(&what))?;
        skip_if(dialogue.answered == 0, format!("{tool} did not ask for elicitation again"))?;
        s.still_serves(&what).await?;
        if let Some(reply) = dialogue.reply.as_ref().filter(|_| trips(&dialogue) && !trips(accepted)) {
            let message =
                format!("after {what}, the tool {tool} failed with what reads like a programming error");
            let remedy = "look at the action first: only an accepted form has content";
            return fail(tool.violation(reply, message).remedy(remedy).warn_only());
        }
    }
    Ok(())
}

async fn content_that_misses(s: &Server, tool: &Tool, accepted: &Dialogue) -> Verdict {
    let mut verdict =
        skip("it needs a form with a required or numeric field, and a tool that takes valid content");
    for (kind, flaw) in
        [(Miss::Uncoercible, "text in a numeric field"), (Miss::MissingRequired, "a required field left out")]
    {
        let what = format!("a form accepted with {flaw}");
        let answer = move |question: Question| {
            let miss = question.form_values()?.near_misses().into_iter().find(|miss| miss.kind == kind)?;
            Some(Answer::Invalid(json!({"action": "accept", "content": miss.value})))
        };
        let dialogue = Script::new(s, tool)
            .rounds(1)
            .unhurried()
            .answer(answer)
            .await
            .map_err(|stop| stop.after(&what))?;
        match dialogue.success() {
            _ if dialogue.answered == 0 => {}
            Some(reply) => {
                return fail(tool.violation(reply, format!("the tool {tool} succeeded on {what}")));
            }
            None if dialogue.reply.is_some() && accepted.success().is_some() => verdict = Ok(()),
            None => {}
        }
    }
    verdict
}
