//! Capability negotiation: what may be used, and what must be tolerated.

use protocol::model::is_known_extension;

use crate::common::requests::{control, ordinary};
use crate::meta::keys::Key;
use crate::prelude::*;

static NEGOTIATED_ONLY: [Req; 2] = [capability::NEGOTIATED_ONLY, capability::NEGOTIATED_ONLY_LEGACY];
pub static RESPECT_VERSION: [Req; 2] = [version::RESPECT_NEGOTIATED, version::RESPECT_NEGOTIATED_LEGACY];

pub fn register(suite: &mut Suite) {
    suite.server(lifecycle::HANDSHAKE_FAILURES, no_client_capabilities).also(NEGOTIATED_ONLY).unopened();
    suite.server(capability::OPEN_SET, unknown_client_capabilities).only_in(Era::Handshake).unopened();
    suite.server(capability::OPEN_SET, unknown_capabilities_in_a_request).only_in(Era::Stateless);
    suite.server(capability::UNADVERTISED_METHOD_CODE, lists_that_are_not_declared);
    let negotiated = [NEGOTIATED_ONLY, RESPECT_VERSION].concat();
    suite
        .rule(negotiated, Reads::Messages, only_what_was_negotiated)
        .only(&[Form::Call])
        .needs("a request or notification from the subject");
    suite
        .rule(capability::EXTENSION_ID_FORMAT, Reads::Messages, extension_ids_have_a_prefix)
        .needs("a declared extension");
    suite
        .rule(capability::EXTENSION_FALLBACK, Reads::Messages, extensions_need_both_sides)
        .only(&[Form::Result])
        .needs("an extension that only the server declares");
}

/// It also shows the rules what the server asks of a client that offers nothing.
async fn no_client_capabilities(s: &Server) -> Verdict {
    s.offer(json!({}));
    let reply = s.initialize(s.revision().as_str()).send().await?;
    // A server that needs a capability may say so and stop there.
    if reply.is_result() {
        s.confirm_initialized().await?;
        s.settle().await.map_err(|stop| stop.after("a handshake with no client capabilities"))?;
    }
    Ok(())
}

const WITH_UNKNOWN: &str = "a client that declares capabilities unknown to the server";

fn with_unknown(mut capabilities: Value) -> Value {
    capabilities["caliperNoSuchCapability"] = json!({"setting": true});
    capabilities["experimental"] = json!({"dev.caliper/trial": {"setting": [1]}});
    capabilities
}

async fn unknown_client_capabilities(s: &Server) -> Verdict {
    s.offer(with_unknown(s.offered()));
    s.initialize(s.revision().as_str()).send().await?.expect_result(WITH_UNKNOWN)?;
    s.confirm_initialized().await
}

async fn unknown_capabilities_in_a_request(s: &Server) -> Verdict {
    control(s, s).await?;
    let mut capabilities = with_unknown(s.offered());
    capabilities["extensions"]["dev.caliper/no-such-extension"] = json!({});
    let reply = ordinary(s, s).meta(meta_key::CLIENT_CAPABILITIES, capabilities).send().await?;
    reply.expect_result(WITH_UNKNOWN).map(drop)
}

async fn lists_that_are_not_declared(s: &Server) -> Verdict {
    for list in List::ALL.into_iter().filter(|list| !s.declares(list.capability())) {
        let (capability, method) = (list.capability(), list.method());
        let reply = s.request(method).unlawful().send().await?;
        let what = format!("{method}, with {capability} not declared,");
        s.record(capability::UNADVERTISED_METHOD_CODE, reply.expect_error(code::METHOD_NOT_FOUND, &what))?;
    }
    skip("the server declares tools, prompts and resources")
}

fn only_what_was_negotiated(m: &Seen, out: &mut Checks) {
    let Some(method) = m.envelope.known.filter(|_| m.talk.negotiated && !m.is_response()) else { return };
    let in_revision = method.revisions().contains(m.revision);
    out.check(RESPECT_VERSION, in_revision, || {
        Violation::new(format!(
            "{method} exists only in {}, but {} was negotiated",
            method.revisions(),
            m.revision
        ))
        .key(method.as_str())
    });
    // Logging without the capability has a requirement of its own.
    let gate = method.gate(m.sender(), m.revision).filter(|_| in_revision && method != Method::Log);
    let Some((gate, declared)) = gate.and_then(|gate| Some((gate, m.talk.capabilities(gate.declared_by)?)))
    else {
        return;
    };
    out.check(NEGOTIATED_ONLY, gate.is_open(declared) || m.talk.invited(method), || {
        let (role, path) = (gate.declared_by, gate.path);
        Violation::new(format!("{method} was sent, but the {role} did not declare the capability {path}"))
            .key(method.as_str())
    });
}

fn extension_ids_have_a_prefix(m: &Seen, out: &mut Checks) {
    let declared = match m.is_result_of(Method::Discover) {
        true => m.result().get("capabilities"),
        false if m.is_request() => m.meta().get(meta_key::CLIENT_CAPABILITIES),
        false => return,
    };
    for (id, _) in declared.get("extensions").entries() {
        let key = Key::parse(id).filter(|key| key.prefix.is_some());
        out.check(capability::EXTENSION_ID_FORMAT, key.as_ref().is_some_and(|key| key.is_plain), || {
            let message = format!("the extension id {:?} is not of the form com.example/name", clip(id, 80));
            Violation::new(message).key(id).warn_only_if(key.is_some())
        });
    }
}

/// The checks of the tasks extension judge where this type of result may come.
pub fn is_left_to_tasks(m: &Seen) -> bool {
    m.result().get("resultType") == "task"
}

/// Whether `capabilities` has an extension whose types of result we do not know.
pub fn has_unknown_extension(capabilities: Json) -> bool {
    capabilities.get("extensions").entries().any(|(id, _)| !is_known_extension(id))
}

fn extensions_need_both_sides(m: &Seen, out: &mut Checks) {
    let Some(request) = m.request().filter(|_| m.is_result()) else { return };
    let Some(theirs) = m.talk.capabilities(Role::Server) else { return };
    let ours = request.meta().get(meta_key::CLIENT_CAPABILITIES).get("extensions");
    let mut offered = theirs.get("extensions").entries().map(|(id, _)| id);
    let result_type = m.result().get("resultType");
    if matches!(result_type.as_str(), None | Some("complete" | "input_required")) {
        if offered.any(|id| !ours.get(id).exists()) {
            out.pass(capability::EXTENSION_FALLBACK);
        }
    } else if has_unknown_extension(theirs)
        && !is_left_to_tasks(m)
        && !offered.any(|id| !is_known_extension(id) && ours.get(id).exists())
    {
        out.fail(
            capability::EXTENSION_FALLBACK,
            format!(
                "result.resultType is {result_type}, which no extension that the client declared defines"
            ),
        );
    }
}
