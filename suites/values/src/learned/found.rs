//! The values in an answer, each with what it is called and where it stands.

use protocol::Json;
use protocol::json::{Document, Type};
use protocol::sequence::Save;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::prose::{self, Span};
use super::save::with_text_at;
use super::{Field, Form, Vocabulary};

/// Of one answer.
const MAX_FOUND: usize = 1000;
const MAX_DEPTH: usize = 12;
/// Longer text names nothing, unless it is one word, as a cursor is.
const MAX_NAME_BYTES: usize = 120;
const MAX_WORD_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub struct Found {
    /// A string or a number.
    pub value: Value,
    pub field: Field,
    at: String,
    /// Where it is in the text at that pointer, unless it is all of it.
    span: Option<Span>,
}

impl Found {
    /// Those in the result of any method.
    pub fn in_result(result: Json, vocabulary: &Vocabulary) -> Vec<Self> {
        let mut walk = Walk { vocabulary, found: Vec::new() };
        walk.json(result.get("structuredContent"), "/structuredContent", ("", ""), 0);
        let is_structured = !walk.found.is_empty();
        for list in ["content", "contents", "resources"] {
            for (index, block) in result.get(list).items().enumerate().take(MAX_FOUND) {
                let (block, at) = match block.get("resource") {
                    embedded if embedded.exists() => (embedded, format!("/{list}/{index}/resource")),
                    _ => (block, format!("/{list}/{index}")),
                };
                if list != "contents" {
                    walk.json(block.get("uri"), &format!("{at}/uri"), ("uri", "resources"), 0);
                    walk.json(block.get("name"), &format!("{at}/name"), ("name", "resources"), 0);
                }
                let Some(text) = block.get("text").as_str() else { continue };
                match Document::parse(text).ok().filter(|it| it.root().is_object() || it.root().is_array()) {
                    Some(_) if is_structured => {}
                    Some(json) => walk.json(json.root(), &format!("{at}/text"), ("", ""), 0),
                    None => walk.prose(text, prose::spans(text), &format!("{at}/text")),
                }
            }
        }
        walk.json(result.path("completion.values"), "/completion/values", ("", ""), 0);
        walk.json(result.get("nextCursor"), "/nextCursor", ("nextCursor", ""), 0);
        walk.join_ids_without_a_digit();
        walk.found
    }

    /// The choices that a refusal offers. `refusal` is a result with `isError`, or an error.
    pub fn in_refusal(refusal: Json, vocabulary: &Vocabulary) -> Vec<Self> {
        let mut walk = Walk { vocabulary, found: Vec::new() };
        for at in ["/content/0/text", "/message"] {
            with_text_at(refusal, at, |text| walk.prose(text, prose::choices(text), at));
        }
        walk.found
    }

    /// How to find it again in an answer like `answer`, which is where it is from. That holds none of the user's data.
    pub fn save(&self, answer: Json, vocabulary: &Vocabulary) -> Save {
        let pattern = |span: &Span| with_text_at(answer, &self.at, |text| span.pattern(text, vocabulary));
        match self.span.as_ref().and_then(pattern) {
            Some(pattern) => Save::Matched { at: self.at.clone(), pattern },
            None => Save::At(self.at.clone()),
        }
    }
}

struct Walk<'a> {
    vocabulary: &'a Vocabulary,
    found: Vec<Found>,
}

impl Walk<'_> {
    fn json(&mut self, json: Json, at: &str, (name, parent): (&str, &str), depth: usize) {
        if self.found.len() >= MAX_FOUND || depth > MAX_DEPTH {
            return;
        }
        match json.type_of() {
            Type::Array => {
                for (index, item) in json.items().enumerate().take(MAX_FOUND) {
                    self.json(item, &format!("{at}/{index}"), (name, parent), depth + 1);
                }
            }
            Type::Object => {
                for (index, (key, member)) in json.entries().enumerate().take(MAX_FOUND) {
                    let is_plain = key.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
                    if is_plain && self.vocabulary.has(key) {
                        self.json(member, &format!("{at}/{key}"), (key, name), depth + 1);
                        continue;
                    }
                    // The object may be a map, whose keys are the user's data.
                    if !is_plain || member.is_object() {
                        self.add(key.into(), ("key", name), format!("{at}/@{index}"), None);
                    }
                    let names = if is_plain { (key, name) } else { (name, parent) };
                    self.json(member, &format!("{at}/*{index}"), names, depth + 1);
                }
            }
            Type::String | Type::Number => self.add(json.to_value(), (name, parent), at.into(), None),
            _ => {}
        }
    }

    fn prose(&mut self, text: &str, spans: Vec<Span>, at: &str) {
        for span in spans {
            let (value, label) = (&text[span.value.clone()], &text[span.label.clone()]);
            self.add(value.into(), (label, ""), at.into(), Some(span));
        }
    }

    fn add(&mut self, value: Value, (name, parent): (&str, &str), at: String, span: Option<Span>) {
        let form = match value.as_str() {
            Some(text) if text.is_empty() || text.len() > MAX_WORD_BYTES || text.contains('\n') => return,
            Some(text) if text.len() > MAX_NAME_BYTES && text.contains(' ') => return,
            Some(text) => Form::of(text),
            None => Form::Number,
        };
        if self.found.len() < MAX_FOUND {
            let prefix = prefix_of(&value).filter(|_| form == Form::Opaque);
            let field = Field {
                name: name.into(),
                parent: parent.into(),
                form,
                prefix: prefix.unwrap_or_default().into(),
            };
            self.found.push(Found { value, field, at, span });
        }
    }

    /// A random id may happen to look like a word, as `cus_qWzkT` does. Others in its place show what it is.
    fn join_ids_without_a_digit(&mut self) {
        let ids = self.found.iter().map(|it| &it.field).filter(|it| !it.prefix.is_empty());
        let ids: FxHashSet<_> = ids.cloned().collect();
        for word in self.found.iter_mut().filter(|it| it.field.form == Form::Word) {
            let Some(prefix) = prefix_of(&word.value) else { continue };
            let as_an_id = Field { form: Form::Opaque, prefix: prefix.into(), ..word.field.clone() };
            if ids.contains(&as_an_id) {
                word.field = as_an_id;
            }
        }
    }
}

fn prefix_of(id: &Value) -> Option<&str> {
    let (prefix, _) = id.as_str()?.split_once(['_', '-'])?;
    (prefix.len() < 9 && prefix.chars().all(char::is_alphabetic)).then_some(prefix)
}
