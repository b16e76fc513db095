//! The shapes that the schema gives params and results. Each mismatch is filed under its most specific id.

use protocol::model::{self, Problem, ShapeError};

use crate::capability::server::RESPECT_VERSION;
use crate::prelude::*;
use crate::tasks::receiver::{is_about_a_task, requirements_for};

pub fn register(suite: &mut Suite) {
    let opening = [lifecycle::INITIALIZE_PARAMS, lifecycle::INITIALIZE_RESULT, discover::SHAPE];
    let offered = [tools::SHAPE, resources::SHAPE, prompts::SHAPE, completion::SHAPE, logging::SHAPE];
    let asked = [roots::SHAPE, sampling::SHAPE, elicitation::SHAPE];
    let general = [
        jsonrpc::MATCHES_SCHEMA,
        pagination::SHAPE,
        caching::SHAPE,
        tasks::SHAPE,
        tasks::EXT_SHAPE,
        skills::SHAPE,
    ];
    let members = [caching::HINTS_PRESENT, caching::TTL_NON_NEGATIVE, completion::MAX_VALUES];
    suite.rule(
        [&opening[..], &offered, &asked, &general, &members].concat(),
        Reads::Messages,
        matches_the_schema,
    );
}

fn matches_the_schema(m: &Seen, out: &mut Checks) {
    let Some(method) = m.method().filter(|method| method.revisions().contains(m.revision)) else { return };
    // Without the extension, a server may have a method of that name for something else.
    if method.is_of_skills() && !m.talk.capabilities(Role::Server).is_some_and(skills::are_declared) {
        return;
    }
    // A payload of the wrong type is the envelope's fault, and is reported as that.
    let errors = match (m.envelope.params, m.envelope.result) {
        _ if m.is_error() => model::check_error(m.revision, m.error()),
        (_, Type::Object) => model::check_result(method, m.revision, m.result()),
        (Type::Object | Type::Missing, _) if !m.is_response() => {
            model::check_params(method, m.revision, m.params())
        }
        _ => return,
    };
    if errors.is_empty() && !m.is_error() {
        credit(m, method, out);
    }
    for error in errors {
        let requirements =
            specific(m, &error).unwrap_or_else(|| vec![area(method, m.sender()), jsonrpc::MATCHES_SCHEMA]);
        let violation =
            Violation::new(format!("in {method}, {error}")).key(format!("{method} {}", error.key()));
        // Every schema forbids a null cursor, but the prose of 2026-07-28 reads it as no cursor.
        let is_null = matches!(error.problem, Problem::WrongType { found: Type::Null, .. });
        out.fail(
            requirements,
            Violation {
                warn_only: is_null && error.path == "result.nextCursor" && m.revision.is_stateless(),
                ..violation
            },
        );
    }
}

/// Passes each requirement that a well-shaped message has exercised.
fn credit(m: &Seen, method: Method, out: &mut Checks) {
    out.pass(jsonrpc::MATCHES_SCHEMA);
    if is_about_a_task(m, method) {
        return out.pass([tasks::SHAPE, tasks::EXT_SHAPE]);
    }
    out.pass(area(method, m.sender()));
    for (name, value) in m.result().raw_entries().chain(m.params().raw_entries()) {
        match name.as_bytes() {
            Some(b"tools" | b"prompts" | b"resources" | b"resourceTemplates" | b"cursor")
                if method != Method::CreateMessage =>
            {
                out.pass(pagination::SHAPE);
            }
            Some(b"ttlMs") => {
                [caching::SHAPE, caching::HINTS_PRESENT, caching::TTL_NON_NEGATIVE]
                    .into_iter()
                    .for_each(|hint| out.pass(hint));
            }
            Some(b"completion") => out.pass(completion::MAX_VALUES),
            Some(b"inputRequests") => {
                value
                    .entries()
                    .filter_map(|(_, input)| method_of(input))
                    .for_each(|asked| out.pass(area(asked, m.sender())));
            }
            _ => {}
        }
    }
}

fn area(method: Method, sender: Role) -> Req {
    use Method::*;
    match method {
        Initialize if sender == Role::Client => lifecycle::INITIALIZE_PARAMS,
        Initialize => lifecycle::INITIALIZE_RESULT,
        Discover => discover::SHAPE,
        ListTools | CallTool | ToolsChanged => tools::SHAPE,
        ListResources | ListResourceTemplates | ReadResource | Subscribe | Unsubscribe => resources::SHAPE,
        ResourceUpdated | ResourcesChanged => resources::SHAPE,
        ListPrompts | GetPrompt | PromptsChanged => prompts::SHAPE,
        Complete => completion::SHAPE,
        SetLevel | Log => logging::SHAPE,
        ListRoots | RootsChanged => roots::SHAPE,
        CreateMessage => sampling::SHAPE,
        Elicit | ElicitationComplete => elicitation::SHAPE,
        ListSkills | GetSkill | ReadDirectory => skills::SHAPE,
        _ => jsonrpc::MATCHES_SCHEMA,
    }
}

/// The requirement that is about this very member, if there is one, with a fallback for revisions that lack it.
fn specific(m: &Seen, error: &ShapeError) -> Option<Vec<Req>> {
    let ShapeError { path, problem } = error;
    if !m.is_error() && is_about_a_task(m, m.method()?) {
        return Some(requirements_for(m, error));
    }
    let requirement = match (path.as_str(), problem) {
        (_, Problem::OtherRevision { .. }) if !m.revision.is_stateless() => {
            return Some(RESPECT_VERSION.into());
        }
        ("result.resultType", _) => jsonrpc::RESULT_TYPE_PRESENT,
        ("result.nextCursor" | "params.cursor", _) => pagination::SHAPE,
        ("result.ttlMs" | "result.cacheScope", _) if m.method()?.is_of_skills() => return None,
        ("result.ttlMs" | "result.cacheScope", _) if m.result().get("taskId").exists() => return None,
        ("result.ttlMs" | "result.cacheScope", Problem::Missing) => caching::HINTS_PRESENT,
        ("result.ttlMs", Problem::OutOfRange { .. }) => caching::TTL_NON_NEGATIVE,
        ("result.ttlMs" | "result.cacheScope", _) => caching::SHAPE,
        ("result.completion.values", Problem::TooMany { .. }) => completion::MAX_VALUES,
        ("result.requestState", _) | ("result", Problem::NeedsOneOf { .. }) => mrtr::HAS_REQUESTS_OR_STATE,
        _ if m.is_result_of(Method::Listen) && is_subscription_id(path) => subscribe::RESULT_HAS_ID,
        _ if path.ends_with("progressToken") => progress::TOKEN_TYPE,
        _ if path.contains("requestedSchema.") => elicitation::SCHEMA_FLAT,
        _ if m.revision.is_stateless() && m.is_request() && is_required_meta(path) => {
            meta::REQUEST_REQUIRED_FIELDS
        }
        _ if path.starts_with("result.inputRequests") => {
            let inputs = m.result().get("inputRequests").entries();
            let culprit = inputs.filter(|(key, _)| path.contains(key)).max_by_key(|(key, _)| key.len());
            let asked =
                culprit.and_then(|(_, input)| method_of(input)).filter(|_| !path.ends_with(".method"));
            asked.map_or(mrtr::REQUEST_KINDS, |asked| area(asked, m.sender()))
        }
        _ if path.starts_with("error.data") => match m.error_code()? {
            code::UNSUPPORTED_VERSION => version::UNSUPPORTED_ERROR,
            code::MISSING_CAPABILITY => capability::MISSING_CLIENT_ERROR,
            code::URL_ELICITATION_REQUIRED => elicitation::URL_REQUIRED_LISTS_ELICITATIONS,
            _ => return None,
        },
        _ => return None,
    };
    Some(vec![requirement, jsonrpc::MATCHES_SCHEMA])
}

fn is_subscription_id(path: &str) -> bool {
    path == "result._meta" || path.ends_with(meta_key::SUBSCRIPTION_ID)
}

fn is_required_meta(path: &str) -> bool {
    let member = path.trim_end_matches(['"', ']']);
    [meta_key::PROTOCOL_VERSION, meta_key::CLIENT_CAPABILITIES, "params._meta"]
        .iter()
        .any(|key| member.ends_with(key))
}

fn method_of(input_request: Json) -> Option<Method> {
    Method::parse(input_request.get("method").as_str()?)
}
