//! What a server asks of its client: sampling, roots and elicitation, in either era.

mod alterations;
mod askers;
mod dialogue;
mod elicitation;
mod forms;
mod input_required;
mod retries;
mod roots;
mod sampling;
mod state;
pub(super) mod timeouts;

use values::{Undeclared, Unusable, dialect_of};

use crate::answers::{Question, input_requests};
use crate::prelude::*;

/// Where questions turn up: as requests in the handshake era, and inside results after it.
const QUESTIONS: Reads = {
    use Method::*;
    Reads::Methods(&[
        CreateMessage,
        Elicit,
        ListRoots,
        ElicitationComplete,
        CallTool,
        GetPrompt,
        ReadResource,
    ])
};

pub(super) fn register(suite: &mut Suite) {
    input_required::register(suite);
    retries::register(suite);
    state::register(suite);
    sampling::register(suite);
    roots::register(suite);
    elicitation::register(suite);
    forms::register(suite);
    timeouts::register(suite);
    suite
        .rule(meta::SCHEMA_VALID, QUESTIONS, embedded_schemas_are_valid)
        .needs("a form, or sampling with tools");
}

/// The questions in a message from the server.
fn questions<'a>(m: &'a Seen) -> impl Iterator<Item = Question<'a>> {
    let is_stateless = m.revision.is_stateless();
    let own =
        (m.sender() == Role::Server && m.is_request() && !is_stateless).then(|| Question::new(m.json()));
    let result = if m.sender() == Role::Server && is_stateless { m.result() } else { Json::MISSING };
    own.flatten().into_iter().chain(input_requests(result).map(|(_, question)| question))
}

/// What the client had declared when it was asked, if that is known.
fn offered<'a>(m: &Seen<'a>) -> Option<Json<'a>> {
    match m.revision.is_stateless() {
        true => Some(m.request()?.meta().get(meta_key::CLIENT_CAPABILITIES)),
        false => m.talk.capabilities(Role::Client),
    }
}

/// The schemas of listed tools have requirements of their own.
fn embedded_schemas_are_valid(m: &Seen, out: &mut Checks) {
    for question in questions(m) {
        let offered_tools = question
            .params
            .get("tools")
            .items()
            .flat_map(|tool| [tool.get("inputSchema"), tool.get("outputSchema")]);
        for schema in offered_tools
            .chain([question.params.get("requestedSchema")])
            .filter(|schema| schema.is_object() && !schema.has_unread())
        {
            match dialect_of(&schema.to_value(), Undeclared::Draft2020) {
                Ok(_) => out.pass(meta::SCHEMA_VALID),
                Err(invalid @ Unusable::Invalid(_)) => {
                    out.fail(meta::SCHEMA_VALID, format!("a schema in {} {invalid}", question.method))
                }
                Err(_) => {}
            }
        }
    }
}
