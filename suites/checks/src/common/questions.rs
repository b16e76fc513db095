//! What a server asks of its client: sampling, roots and elicitation, in either era.

use super::answers::{Question, input_requests};
use super::base::*;

/// Where questions turn up: as requests in the handshake era, and inside results after it.
pub const QUESTIONS: Reads = {
    use Method::*;
    Reads::BeyondPlain(&[
        CreateMessage,
        Elicit,
        ListRoots,
        ElicitationComplete,
        CallTool,
        GetPrompt,
        ReadResource,
    ])
};

/// The questions in a message from the server.
pub fn questions<'a>(m: &'a Seen) -> impl Iterator<Item = Question<'a>> {
    let is_stateless = m.revision.is_stateless();
    let own =
        (m.sender() == Role::Server && m.is_request() && !is_stateless).then(|| Question::new(m.json()));
    let result = if m.sender() == Role::Server && is_stateless { m.result() } else { Json::MISSING };
    own.flatten().into_iter().chain(input_requests(result).map(|(_, question)| question))
}

/// What the client had declared when it was asked, if that is known.
pub fn offered<'a>(m: &Seen<'a>) -> Option<Json<'a>> {
    match m.revision.is_stateless() {
        true => Some(m.request()?.meta().get(meta_key::CLIENT_CAPABILITIES)),
        false => m.talk.capabilities(Role::Client),
    }
}

pub const MAX_TOOLS: usize = 8;
