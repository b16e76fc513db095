//! Telling a new kind of answer from one more of a known kind.

use std::hash::{Hash, Hasher};

use protocol::Json;
use protocol::wire::Message;
use rustc_hash::FxHasher;

use crate::target::Signature;
use crate::trigger::Class;

/// How many words of a text are taken to be the subject's own, before it quotes ours.
const WORDS: usize = 6;

/// `class` is that of the step that drew the answer.
pub fn of(class: &Class, response: Option<&Message>, http_status: Option<u16>) -> Signature {
    let (mut family, mut outline) = (FxHasher::default(), FxHasher::default());
    (class.kind, class.method, http_status).hash(&mut family);
    class.tool.as_ref().filter(|tool| !tool.starts_with(protocol::gate::NO_SUCH_TOOL)).hash(&mut family);
    if let Some(response) = response {
        let (result, failed) = (response.result(), response.result().get("isError").is_true());
        (response.error_code(), failed).hash(&mut family);
        words(
            if failed { result.get("content").at(0).get("text") } else { response.error().get("message") },
            &mut outline,
        );
        structure(result, 3, &mut outline);
    }
    Signature { family: family.finish(), outline: outline.finish() }
}

fn words(text: Json<'_>, hasher: &mut FxHasher) {
    let words = text.as_bytes().unwrap_or_default().split(|byte| !byte.is_ascii_alphabetic());
    words.filter(|word| word.len() > 2).take(WORDS).for_each(|word| word.hash(hasher));
}

fn structure(value: Json<'_>, depth: usize, hasher: &mut FxHasher) {
    (value.type_of() as u8).hash(hasher);
    if depth > 0 {
        value.items().take(1).for_each(|item| structure(item, depth - 1, hasher));
        for (key, member) in value.raw_entries().take(8) {
            key.as_bytes().hash(hasher);
            structure(member, depth - 1, hasher);
        }
    }
}
