//! JSON-RPC: which errors are sent, and under which codes.

use protocol::gate::NO_SUCH_TOOL;

use crate::prelude::*;
use crate::robustness::server::{NOT_JSON, survives};

const TELLING_SILENCES: usize = 3;

pub fn register(suite: &mut Suite) {
    use jsonrpc::*;
    suite.server(PARSE_ERROR, text_that_is_not_json).also(robustness::INVALID_INPUT).disturbs();
    suite.server(INVALID_REQUEST, invalid_requests).also(robustness::INVALID_INPUT).disturbs();
    suite.server(INVALID_PARAMS, ill_typed_params).also(robustness::INVALID_INPUT).disturbs();
    suite.server(INVALID_PARAMS, mistakes_of_the_client).also(robustness::INVALID_INPUT).disturbs();
    let ranges = [CODE_OUTSIDE_RESERVED, CODE_OLD_SUBRANGE, CODE_SPEC_SUBRANGE, CODE_RETIRED];
    suite
        .rule(ranges, Reads::Messages, code_is_in_a_lawful_range)
        .only(&[Form::Error])
        .needs("an error response");
    suite
        .rule(CODE_DEFINED_MEANING, Reads::Messages, code_keeps_its_meaning)
        .only(&[Form::Error])
        .needs("an error response");
    suite
        .rule(ERROR_MESSAGE_CONCISE, Reads::Messages, message_is_concise)
        .only(&[Form::Error])
        .needs("an error response");
}

async fn text_that_is_not_json(s: &Server) -> Verdict {
    let inputs = [
        NOT_JSON,
        ("JSON with a syntax error", r#"{"jsonrpc":"2.0","method":"ping",}"#),
        ("truncated JSON", r#"{"jsonrpc":"2.0","method":"pi"#),
    ];
    let inputs = inputs.map(|(what, text)| (what.to_owned(), Outgoing::unlawful(text)));
    each_is_refused(s, jsonrpc::PARSE_ERROR, &[code::PARSE_ERROR], inputs).await
}

async fn invalid_requests(s: &Server) -> Verdict {
    let broken = |what: &str, change: fn(&mut Value)| {
        (format!("an invalid request {what}"), s.cheap_request().edit(change).unlawful().into_outgoing())
    };
    let inputs = [
        broken("with no method", |m| drop(m.as_object_mut().map(|members| members.remove("method")))),
        broken("whose method is a number", |m| m["method"] = 1.into()),
        broken("whose jsonrpc is \"1.0\"", |m| m["jsonrpc"] = "1.0".into()),
        broken("with no jsonrpc", |m| drop(m.as_object_mut().map(|members| members.remove("jsonrpc")))),
    ];
    each_is_refused(s, jsonrpc::INVALID_REQUEST, &[code::INVALID_REQUEST], inputs).await
}

async fn ill_typed_params(s: &Server) -> Verdict {
    let unknown_tool = format!("{NO_SUCH_TOOL}1");
    let candidates = [
        ("tools", Method::CallTool, "a number as its name", json!({"name": 7})),
        (
            "tools",
            Method::CallTool,
            "a string as its arguments",
            json!({"name": unknown_tool, "arguments": "x"}),
        ),
        ("prompts", Method::GetPrompt, "no name", json!({})),
        ("resources", Method::ReadResource, "an object as its uri", json!({"uri": {}})),
    ];
    // The gate lets a prompt with no name through only once it knows every tool.
    List::Tools.listing(s).await.map_err(|stop| stop.blaming(jsonrpc::REQUEST_ANSWERED))?;
    let offered = candidates.into_iter().filter(|(capability, ..)| s.declares(capability));
    let mut inputs: Vec<_> = offered
        .map(|(_, method, flaw, params)| {
            (format!("{method} with {flaw}"), s.request(method).params(params).unlawful().into_outgoing())
        })
        .collect();
    let mut reason = "the server declares no tools, prompts or resources".into();
    inputs.retain(|(_, input)| {
        s.run().gate.admit(&input.bytes, input.author).map_err(|refused| reason = refused.to_string()).is_ok()
    });
    skip_if(inputs.is_empty(), reason)?;
    each_is_refused(s, jsonrpc::INVALID_PARAMS, &[code::INVALID_PARAMS, code::INVALID_REQUEST], inputs).await
}

/// Serving these, or refusing them under any other code, passes. -32603 tells a client that the server has failed.
async fn mistakes_of_the_client(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let mut mistakes: Vec<(String, Request)> = vec![
        ("a request whose params is an array".into(), s.cheap_request().edit(|m| m["params"] = json!([1]))),
        ("a request whose _meta is a string".into(), s.cheap_request().param("_meta", "x")),
    ];
    // A crash on one of these belongs to the check of tools that sends the same call.
    let mut calls: Vec<(Req, String, Request)> = Vec::new();
    if s.declares("tools") {
        let call = json!({"name": format!("{NO_SUCH_TOOL}1"), "arguments": {}});
        let what = "a call of a tool that does not exist".to_owned();
        calls.push((tools::UNKNOWN_TOOL_ERROR, what, s.request(Method::CallTool).params(call)));
    }
    calls.extend(survey.quick().filter(|tool| tool.read_only).find_map(|tool| {
        let name = tool.listing["inputSchema"]["required"][0].as_str()?;
        let mut arguments = tool.arguments.clone();
        arguments.as_object_mut()?.remove(name)?;
        let what = format!("a call of {tool} without its required argument {name:.60}");
        Some((tools::VALIDATE_INPUTS, what, tool.call_with(s, arguments)))
    }));
    if let Some(list) = List::ALL.into_iter().find(|list| s.declares(list.capability())) {
        let method = list.method();
        mistakes.push((
            format!("{method} with an object as its cursor"),
            s.request(method).param("cursor", json!({})),
        ));
    }
    if s.declares("resources.subscribe") && !s.revision().is_stateless() {
        mistakes
            .push(("resources/subscribe with no uri".into(), s.request(Method::Subscribe).params(json!({}))));
    }
    let watch = s.watch();
    let mut sent: Vec<(String, Pending)> = Vec::new();
    for (requirement, what, call) in calls {
        let Ok(mut call) = call.unlawful().start() else { continue };
        call.or_silence().await.map_err(|stop| stop.after(&what).blaming(requirement))?;
        sent.push((what, call));
    }
    // All at once, so that those which are dropped cost one wait.
    sent.extend(
        mistakes.into_iter().filter_map(|(what, request)| Some((what, request.unlawful().start().ok()?))),
    );
    let replies = try_join_all(sent.iter_mut().map(async |(_, request)| request.or_silence().await)).await;
    replies.map_err(|stop| stop.after("requests with wrong params").blaming(robustness::INVALID_INPUT))?;
    for (what, request) in sent {
        let id = Some(request.id());
        let Some(response) = watch.received(|m| m.is_response() && m.id == id).pop() else { continue };
        let verdict = ensure(response.error_code() != Some(code::INTERNAL_ERROR), || {
            Violation::new(format!("{what} got error -32603, as if the server had failed"))
                .key(&what)
                .showing([request.quote(), response.quote()])
                .remedy("check params before you use them, and refuse wrong ones with -32602")
        });
        s.record(jsonrpc::INVALID_PARAMS, verdict)?;
    }
    skip("the server answers no request whose params are wrong")
}

/// Each input must get one of `codes` or, on HTTP, a 4xx status; and the server must go on serving.
async fn each_is_refused(
    s: &Server,
    requirement: Req,
    codes: &[i64],
    inputs: impl IntoIterator<Item = (String, Outgoing)>,
) -> Verdict {
    // Whatever it has to say about the opening must not be taken for an answer to these.
    s.barrier().await.map_err(|stop| stop.blaming(robustness::STAYS_UP))?;
    let (watch, mut probes) = (s.watch(), Vec::new());
    let survived = async {
        for (what, input) in inputs {
            let reply = survives(s, &what, input).await?;
            s.record(robustness::INVALID_INPUT, Ok(()))?;
            probes.push(Probe { what, reply, evidence: s.evidence(false) });
        }
        Ok(())
    };
    let survived: Verdict = survived.await;
    // Several silences with no late refusal among them confirm each other, which saves most SDKs a launch.
    let refusals = watch.received(|m| m.is_error() && m.error_code() != Some(code::METHOD_NOT_FOUND));
    let drops_all =
        probes.len() >= TELLING_SILENCES && refusals.is_empty() && probes.iter().all(|it| it.reply.is_none());
    for probe in probes {
        probe.reply.iter().for_each(|reply| s.cite(reply));
        s.record(requirement, probe.verdict(codes, drops_all))?;
    }
    survived.map_err(|stop| stop.blaming(robustness::INVALID_INPUT))?;
    skip("no answer had an error code to judge")
}

/// An invalid input, and what came of it.
struct Probe {
    what: String,
    reply: Option<Reply>,
    evidence: Vec<Evidence>,
}

impl Probe {
    fn verdict(self, codes: &[i64], silence_is_proven: bool) -> Verdict {
        let Self { what, reply, evidence } = self;
        let (outcome, unconfirmed) = match reply {
            None => ("no response".into(), !silence_is_proven),
            Some(reply) => match reply.error_code() {
                None if reply.error().is_object() => {
                    return blocked_by(jsonrpc::ERROR_SHAPE);
                }
                Some(code) if codes.contains(&code) => return Ok(()),
                code if code != Some(code::INTERNAL_ERROR) && matches!(reply.http_status, Some(400..500)) => {
                    return Ok(());
                }
                _ => (reply.to_string(), may_answer_another(&reply)),
            },
        };
        let violation = Violation::new(format!("{what} got {outcome}, not error {}", codes[0]));
        fail(Violation { unconfirmed, ..violation.key(what).showing(evidence) })
    }
}

/// A response that has neither an id nor an HTTP exchange of its own may be the late one to an earlier input.
fn may_answer_another(reply: &Reply) -> bool {
    let id = reply.response.as_ref().and_then(|response| response.id.as_ref());
    reply.http_status.is_none() && !id.is_some_and(Id::is_lawful)
}

fn code_is_in_a_lawful_range(m: &Seen, out: &mut Checks) {
    let Some(code) = m.error_code() else { return };
    let violation =
        |complaint: &str| Violation::new(format!("error code {code} {complaint}")).key(code.to_string());
    let is_standard = matches!(code, code::PARSE_ERROR | code::INTERNAL_ERROR..=code::INVALID_REQUEST);
    out.check(jsonrpc::CODE_OUTSIDE_RESERVED, is_standard || !(-32768..=-32100).contains(&code), || {
        violation("lies in the range that JSON-RPC reserves")
    });
    // A request that we broke may not have told a dual-era server which era it is in.
    if m.request().is_some() {
        let is_retired = matches!(code, code::RESOURCE_NOT_FOUND | code::URL_ELICITATION_REQUIRED);
        out.check(jsonrpc::CODE_RETIRED, !is_retired, || violation("was retired in 2026-07-28"));
        out.check(jsonrpc::CODE_SPEC_SUBRANGE, is_retired || !(-32099..=-32023).contains(&code), || {
            violation("is reserved for the specification, which does not define it")
        });
        out.check(jsonrpc::CODE_OLD_SUBRANGE, is_retired || !(-32019..=-32000).contains(&code), || {
            violation("lies in the range that is kept only for older implementations")
        });
    }
}

fn code_keeps_its_meaning(m: &Seen, out: &mut Checks) {
    let (Some(request), Some(code)) = (m.request(), m.error_code()) else { return };
    let (meta, data) = (request.meta(), m.error().get("data"));
    let misuse = match code {
        code::HEADER_MISMATCH => {
            (m.talk.transport == Transport::Stdio).then_some("a header mismatch, but stdio has no headers")
        }
        code::MISSING_CAPABILITY => {
            are_all_declared(data.get("requiredCapabilities"), meta.get(meta_key::CLIENT_CAPABILITIES))
                .then_some("a missing capability, but the request declares all that it names")
        }
        code::UNSUPPORTED_VERSION => (data.get("supported").items())
            .any(|version| version.as_str() == meta.get(meta_key::PROTOCOL_VERSION).as_str())
            .then_some("an unsupported version, but it lists the requested one as supported"),
        _ => None,
    };
    out.check(jsonrpc::CODE_DEFINED_MEANING, misuse.is_none(), || {
        Violation::new(format!("error code {code} means {}", misuse.unwrap_or_default()))
            .key(code.to_string())
    });
}

fn are_all_declared(required: Json, declared: Json) -> bool {
    required.is_object()
        && declared.is_object()
        && required.entries().all(|(name, inner)| match (name, inner.entries().next()) {
            // An empty `elicitation` stands for form mode, which a client with only `url` lacks.
            ("elicitation", None) => {
                declared.get(name).get("form").exists() || declared.get(name).to_value() == json!({})
            }
            _ => are_all_declared(inner, declared.get(name)),
        })
}

fn message_is_concise(m: &Seen, out: &mut Checks) {
    let Some(message) = m.error().get("message").as_str() else { return };
    // An error may fairly quote a long input, so only the signs of a stack trace or a dump count.
    let is_frame = |line: &&str| {
        ["at ", "File \"", "Traceback ("].iter().any(|start| line.trim_start().starts_with(start))
    };
    let (lines, frames) = (message.lines().count(), message.lines().skip(1).filter(is_frame).count());
    let may_be_quoted = |sent: &str| sent.len() > 2000 || sent.contains("\\n");
    let quotes_input = m.pairing.request().is_none_or(|request| may_be_quoted(request.text()));
    out.check(
        jsonrpc::ERROR_MESSAGE_CONCISE,
        frames == 0 && (lines <= 40 || quotes_input),
        || match frames {
            0 => format!("an error's message runs to {lines} lines"),
            _ => "an error's message holds a stack trace".into(),
        },
    );
}
