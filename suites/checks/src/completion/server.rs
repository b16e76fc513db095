//! Completing the arguments of listed prompts and the variables of listed templates.

use protocol::Method::Complete;
use protocol::Revision::{V2025_03_26, V2025_06_18};

use crate::common::internal_errors::internal_failures_have_their_code;
use crate::prelude::*;
use crate::prompts::server::{MISSING_PROMPT, listed_prompts};
use crate::resources::server::templates;

/// The most arguments and variables that are completed.
pub const MAX_TARGETS: usize = 20;
const NONE_SERVED: &str = "no well-formed completion/complete got a result";

pub fn register(suite: &mut Suite) {
    suite.server(completion::DECLARED_ANSWERED, complete_each_argument).also(completion::INTERNAL_ERROR_CODE);
    suite.server(completion::CAPABILITY_DECLARED, complete_undeclared).also(completion::UNSUPPORTED_CODE);
    suite.server(completion::UNKNOWN_PROMPT_CODE, complete_unknown_prompt);
    suite.server(completion::MISSING_ARGUMENT_CODE, complete_without_argument);
    suite.server(completion::VALIDATE_INPUTS, complete_malformed);
}

/// Something that can be completed.
struct Target {
    reference: Value,
    argument: String,
}

impl Target {
    fn missing() -> Self {
        Self { reference: json!({"type": "ref/prompt", "name": MISSING_PROMPT}), argument: "name".into() }
    }

    fn complete<'a>(&self, s: &'a Server, typed: &str) -> Request<'a> {
        let argument = json!({"name": self.argument, "value": typed});
        s.request(Complete).param("ref", self.reference.clone()).param("argument", argument)
    }
}

async fn targets(s: &Server) -> Verdict<Vec<Target>> {
    let (prompts, templates) = (listed_prompts(s).await?, templates(s).await?);
    let arguments = prompts.iter().flat_map(|prompt| {
        let reference = json!({"type": "ref/prompt", "name": prompt.name});
        prompt
            .argument_names
            .iter()
            .map(move |name| Target { reference: reference.clone(), argument: name.clone() })
    });
    let variables = templates.iter().flat_map(|(text, template)| {
        let reference = json!({"type": "ref/resource", "uri": text});
        template.variables().map(move |name| Target { reference: reference.clone(), argument: name.into() })
    });
    Ok(arguments.take(MAX_TARGETS / 2).chain(variables.take(MAX_TARGETS / 2)).collect())
}

/// The targets of a server that completes. There is at least one.
async fn offered(s: &Server) -> Verdict<Vec<Target>> {
    let has_capability = s.revision() >= V2025_03_26;
    skip_if(has_capability && !s.declares("completions"), "the server does not declare completions")?;
    let targets = targets(s).await?;
    let first = targets.first().or_skip("no listed prompt or template has an argument")?;
    if !has_capability && !first.complete(s, "").send().await?.is_result() {
        return skip("the server does not complete arguments");
    }
    Ok(targets)
}

fn suggests(reply: &Reply) -> bool {
    reply.result().path("completion.values").at(0).exists()
}

async fn complete_each_argument(s: &Server) -> Verdict {
    let mut replies = Vec::new();
    for target in offered(s).await? {
        // Nothing typed draws the most values.
        let mut probes = vec![target.complete(s, ""), target.complete(s, "a"), target.complete(s, "(é*\\")];
        if s.revision() >= V2025_06_18 {
            probes.push(target.complete(s, "1").param("context", json!({"arguments": {}})));
        }
        replies.extend(try_join_all(probes.into_iter().map(Request::send)).await?);
    }
    s.record(
        completion::INTERNAL_ERROR_CODE,
        internal_failures_have_their_code("a completion", replies.iter()),
    )?;
    if replies.iter().all(|reply| reply.error_code() == Some(code::METHOD_NOT_FOUND)) {
        return fail("completions is declared, but completion/complete got error -32601");
    }
    if replies.iter().any(Reply::is_result) { Ok(()) } else { skip(NONE_SERVED) }
}

async fn complete_undeclared(s: &Server) -> Verdict {
    if s.declares("completions") {
        s.record(completion::UNSUPPORTED_CODE, skip("the server declares completions"))?;
        return offered(s).await?[0].complete(s, "").send().await.map(drop);
    }
    let mut targets = targets(s).await?;
    if targets.is_empty() {
        targets.push(Target::missing());
    }
    let replies = try_join_all(targets.iter().map(|target| target.complete(s, "").unlawful().send())).await?;
    if let Some(reply) = replies.iter().find(|reply| suggests(reply)) {
        s.record(completion::UNSUPPORTED_CODE, blocked_by(completion::CAPABILITY_DECLARED))?;
        return fail(reply.violation(
            "completion/complete gave suggestions, but the completions capability is not declared",
        ));
    }
    let what = "completion/complete, on a server that does not declare completions,";
    s.record(completion::UNSUPPORTED_CODE, replies[0].expect_error(code::METHOD_NOT_FOUND, what))?;
    skip("the server offers no completions")
}

async fn complete_unknown_prompt(s: &Server) -> Verdict {
    served(s).await?;
    let reply = Target::missing().complete(s, "").send().await?;
    reply.expect_error(code::INVALID_PARAMS, "completing for a prompt that does not exist")
}

async fn complete_without_argument(s: &Server) -> Verdict {
    let reply = s.request(Complete).param("ref", served(s).await?.reference).unlawful().send().await?;
    reply.expect_error(code::INVALID_PARAMS, "completion/complete without params.argument")
}

async fn complete_malformed(s: &Server) -> Verdict {
    const INPUT: &str = "a malformed completion/complete";
    let target = served(s).await?;
    let mut unknown_type = target.reference.clone();
    unknown_type["type"] = "ref/caliper-none".into();
    let cases = [
        ("ref", unknown_type, "a ref of an unknown type"),
        ("ref", json!(7), "a number for ref"),
        ("argument", json!("x"), "a string for argument"),
        ("argument", json!({"name": target.argument, "value": {}}), "an object for argument.value"),
    ];
    let send = async |probe: Request<'_>| probe.unlawful().send().await.map_err(|stop| stop.after(INPUT));
    let nonsense = send(s.request(Complete).param("ref", 7).param("argument", "x")).await?;
    ensure(
        !suggests(&nonsense),
        || "completion/complete gave suggestions, with a number for ref and a string for argument",
    )?;
    let mut is_exercised = nonsense.is_refusal() || suggests(&target.complete(s, "").send().await?);
    for (member, value, wrong) in cases {
        let reply = send(target.complete(s, "").param(member, value)).await?;
        // The server may have no use for that member, or a default for it.
        ensure(!suggests(&reply), || {
            reply.violation(format!("completion/complete with {wrong} gave suggestions")).warn_only()
        })?;
        is_exercised |= reply.is_refusal();
    }
    s.still_serves(INPUT).await?;
    if is_exercised { Ok(()) } else { skip("the server has no suggestions, for valid input either") }
}

/// A target that is answered, and if possible one with suggestions.
async fn served(s: &Server) -> Verdict<Target> {
    let mut answered = None;
    for target in offered(s).await? {
        let reply = target.complete(s, "").send().await?;
        if suggests(&reply) {
            return Ok(target);
        }
        answered = answered.or(reply.is_result().then_some(target));
    }
    answered.or_skip(NONE_SERVED)
}
