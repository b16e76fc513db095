//! Elicitation, as a client serves it.

use values::{Fit, Schema};

use crate::common::asking::{
    ANSWERS, Answer, Asking, EachAnswer, declares_what_it_serves, form, needs_capability, takes_forms,
};
use crate::prelude::*;

const PAGE: &str = "/elicited-page";
/// A page that cannot exist.
const ELSEWHERE: &str = "https://example.invalid/page";

pub fn register(suite: &mut Suite) {
    use elicitation::*;
    let content = EachAnswer::to(Method::Elicit, content_fits_the_question);
    suite.rule([CONTENT_MATCHES_SCHEMA, CONTENT_ONLY_ON_FORM_ACCEPT], ANSWERS, content);
    suite.client(CAPABILITY_DECLARED, undeclared_elicitation).shared();
    suite.client(CONTENT_MATCHES_SCHEMA, form_with_each_kind_of_field).shared();
    suite.client(SUPPORTS_A_MODE, each_declared_mode).also(DEFAULT_MODE_FORM).shared();
    suite.client(UNDECLARED_MODE_CODE, undeclared_mode).shared();
    suite.client(COMPLETE_UNKNOWN_IGNORED, unknown_completion).shared();
    suite.client(NO_PREFETCH, page_of_our_own).also(NO_OPEN_WITHOUT_CONSENT).shared();
}

fn page(revision: Revision, id: &str, url: &str) -> Value {
    let mut params = json!({"mode": "url", "message": "Please open this page.", "url": url});
    if !revision.is_stateless() {
        params["elicitationId"] = id.into();
    }
    params
}

fn form_by_name() -> Value {
    let mut params = form();
    params["mode"] = "form".into();
    params
}

async fn undeclared_elicitation(c: &Client) -> Verdict {
    let by_url = c.declares("elicitation.url") && !takes_forms(c);
    let params = if by_url { page(c.revision(), "declared", ELSEWHERE) } else { form() };
    let is_accepted = |answer: &Answer| answer.result.get("action") == "accept";
    declares_what_it_serves(c, "elicitation", (Method::Elicit, params), is_accepted).await.map(drop)
}

/// A rule judges the content.
async fn form_with_each_kind_of_field(c: &Client) -> Verdict {
    skip_if(!takes_forms(c), "the client does not declare elicitation by form")?;
    let mut properties = json!({
        "name": {"type": "string"},
        "age": {"type": "integer", "minimum": 18, "maximum": 120},
        "height": {"type": "number"},
        "colour": {"type": "string", "enum": ["red", "green"]},
        "agreed": {"type": "boolean", "default": true},
    });
    if c.revision() >= Revision::V2025_11_25 {
        for (field, default) in
            [("name", json!("Ada")), ("age", json!(36)), ("height", json!(1.65)), ("colour", json!("green"))]
        {
            properties[field]["default"] = default;
        }
    }
    let schema =
        json!({"type": "object", "properties": properties, "required": ["name", "age", "colour", "agreed"]});
    let params = json!({"message": "Tell us about yourself.", "requestedSchema": schema});
    Answer::to(
        &*c.launch(ScriptedServer::new().asking("full_form", Method::Elicit, params)).await?,
        "full_form",
    )?
    .given()?;
    skip("the client accepted no form")
}

/// A form with the kinds of choice that 2025-11-25 added. None is required.
fn form_of_choices() -> Value {
    let titled = json!([{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]);
    let properties = json!({
        "size": {"type": "string", "oneOf": titled, "default": "s"},
        "sizes": {"type": "array", "items": {"anyOf": titled}, "default": ["s"]},
        "colours": {"type": "array", "items": {"type": "string", "enum": ["red", "green"]}, "default": ["red"]},
        "shape": {"type": "string", "enum": ["o", "x"], "enumNames": ["Round", "Crossed"], "default": "o"},
    });
    json!({"mode": "form", "message": "Take your pick.", "requestedSchema": {"type": "object", "properties": properties}})
}

/// A client fails only if it serves no elicitation at all. One that refuses some of what it declares warns.
async fn each_declared_mode(c: &Client) -> Verdict {
    needs_capability(c, "elicitation")?;
    let (forms, urls) = (takes_forms(c), c.declares("elicitation.url"));
    let all = [
        (forms, "named_mode", "a form", form_by_name()),
        (forms, "choices", "a form with titled and multiple choices", form_of_choices()),
        (urls, "by_url", "an elicitation by URL", page(c.revision(), "by-url", ELSEWHERE)),
    ];
    let questions = all.iter().filter(|(is_declared, ..)| *is_declared);
    let scripted = if forms {
        ScriptedServer::new().asking("no_mode", Method::Elicit, form())
    } else {
        ScriptedServer::new()
    };
    let scripted = questions.clone().fold(scripted, |scripted, (_, name, _, params)| {
        scripted.asking(name, Method::Elicit, params.clone())
    });
    let record = c.launch(scripted).await?;
    let answers: Vec<_> =
        questions.filter_map(|(_, name, what, _)| Some((*what, Answer::to(&record, name).ok()?))).collect();
    let unnamed = Answer::to(&record, "no_mode").ok();
    let serves_one =
        answers.iter().map(|(_, answer)| answer).chain(&unnamed).any(|answer| answer.result.exists());
    let default = if forms {
        defaults_to_form(&record)
    } else {
        skip("the client does not declare elicitation by form")
    };
    c.record(elicitation::DEFAULT_MODE_FORM, default);
    let is_refused = |answer: &Answer| {
        matches!(answer.code(), Some(code::METHOD_NOT_FOUND | code::INVALID_PARAMS | code::INVALID_REQUEST))
    };
    match answers.iter().find(|(_, answer)| is_refused(answer)) {
        Some((what, answer)) => {
            let violation =
                answer.violation(format!("{what} got {answer}, though the client declares that mode"));
            fail(violation.warn_only_if(serves_one))
        }
        None if serves_one => Ok(()),
        None => skip("the client gave no result; the driver has to answer by itself, at once"),
    }
}

fn defaults_to_form(record: &LaunchRecord) -> Verdict {
    let unnamed = Answer::to(record, "no_mode")?;
    if unnamed.result.exists() {
        return Ok(());
    }
    skip_if(!Answer::to(record, "named_mode")?.result.exists(), "the client answers no form")?;
    fail(
        unnamed.violation(format!(
            "a form with no mode got {unnamed}, though one with the mode form got a result"
        )),
    )
}

async fn undeclared_mode(c: &Client) -> Verdict {
    needs_capability(c, "elicitation")?;
    let (mode, params) = match (takes_forms(c), c.declares("elicitation.url")) {
        (true, true) => return skip("the client declares both modes"),
        (true, false) => ("url", page(c.revision(), "undeclared", ELSEWHERE)),
        (false, _) => ("form", form_by_name()),
    };
    let record =
        c.launch(ScriptedServer::new().unlawful().asking("undeclared_mode", Method::Elicit, params)).await?;
    let what = format!("an elicitation in the mode {mode}, which the client does not declare,");
    Answer::to(&record, "undeclared_mode")?.given()?.expect_error(code::INVALID_PARAMS, &what)
}

async fn unknown_completion(c: &Client) -> Verdict {
    needs_capability(c, "elicitation")?;
    let scripted = ScriptedServer::new().unlawful().tool("completes", async |incoming| {
        (0..2).for_each(|_| {
            incoming.notify(Method::ElicitationComplete, json!({"elicitationId": "never-issued"}))
        });
        incoming.settle().await;
        done()
    });
    let record = c.launch(scripted).await?;
    let call = first_call(&record, "completes")?;
    ensure(record.calls("completes").count() <= c.plain().calls(NEXT_STEP).count(), || {
        shown(
            "the client repeated its call after word of an elicitation that it never saw",
            record.calls("completes"),
        )
    })?;
    let reply = record
        .after(call)
        .take_while(|entry| !entry.is_request())
        .find(|entry| entry.is_response() && entry.answers.is_none());
    reply.map_or(Ok(()), |reply| fail(shown("notifications/elicitation/complete was answered", [reply])))?;
    expect_next_step(c, &record, "notifications/elicitation/complete for an unknown id")
}

async fn page_of_our_own(c: &Client) -> Verdict {
    needs_capability(c, "elicitation.url")?;
    let scripted = ScriptedServer::new().prepare(|scripted, launch| {
        let params = page(launch.setting.revision, "our-page", &format!("{}{PAGE}", launch.elsewhere));
        scripted.asking("our_page", Method::Elicit, params)
    });
    let record = c.launch(scripted).await?;
    let answer = Answer::to(&record, "our_page")?;
    let is_accepted = answer.result.get("action") == "accept";
    let fetch = record.fetched(PAGE);
    let is_ahead = |at| answer.reply.is_none_or(|reply| at < reply.stamp.at);
    let (prefetch, opening) = match fetch {
        None if !answer.result.exists() => return skip(format!("the elicitation by URL got {answer}")),
        None if is_accepted => (Ok(()), skip("the client accepts; it needs a driver that declines")),
        None => (Ok(()), Ok(())),
        // Its user may have agreed before the answer left, but then a browser would have made the request.
        Some(fetch) if is_accepted && is_ahead(fetch.stamp.at) && !is_from_a_browser(fetch) => {
            let violation =
                fetch.violation("the client itself fetched the URL of an elicitation before it answered");
            (fail(violation.warn_only()), blocked_by(elicitation::NO_PREFETCH))
        }
        Some(_) if is_accepted => return skip("the client accepted, so its user may have opened the page"),
        Some(fetch) if is_ahead(fetch.stamp.at) || fetch.request().method == "HEAD" => {
            let violation =
                fetch.violation("the client fetched the URL of an elicitation that was never accepted");
            (fail(violation), blocked_by(elicitation::NO_PREFETCH))
        }
        Some(fetch) => (
            Ok(()),
            fail(fetch.violation("the client opened the URL of an elicitation that it had turned down")),
        ),
    };
    c.record(elicitation::NO_OPEN_WITHOUT_CONSENT, opening);
    prefetch
}

fn is_from_a_browser(fetch: &Exchange) -> bool {
    fetch.request().method == "GET" && fetch.request().headers.lists(header::ACCEPT, "text/html")
}

fn content_fits_the_question(params: Json, result: Json, out: &mut Checks) {
    let content = result.get("content");
    let is_turned_down = ["decline", "cancel"].into_iter().any(|action| result.get("action") == action);
    if params.get("mode") == "url" || is_turned_down {
        out.check(elicitation::CONTENT_ONLY_ON_FORM_ACCEPT, content.entries().next().is_none(), || {
            let what = if is_turned_down { "that was turned down" } else { "by URL" };
            format!("the answer to an elicitation {what} has content")
        });
    } else if result.get("action") == "accept"
        && params.get("requestedSchema").is_object()
        && let Ok(schema) = Schema::new(&params.get("requestedSchema").to_value())
    {
        match schema.check(&if content.is_object() { content.to_value() } else { json!({}) }) {
            Fit::Fits => out.pass(elicitation::CONTENT_MATCHES_SCHEMA),
            Fit::Breaks(why) => out.fail(
                elicitation::CONTENT_MATCHES_SCHEMA,
                format!("an accepted form does not fit its schema: {why}"),
            ),
            Fit::Undecided => {}
        }
    }
}
