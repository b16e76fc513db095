//! The values in an answer, each with what it is called and where it stands.

use std::sync::LazyLock;

use protocol::Json;
use protocol::json::{Document, Type};
use protocol::sequence::Save;
use protocol::text::words;
use regex::RegexSet;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::prose::{self, Span};
use super::save::with_text_at;

/// Of one answer.
const MAX_FOUND: usize = 1000;
const MAX_DEPTH: usize = 12;
/// Longer text names nothing, unless it is one word, as a cursor is.
const MAX_NAME_BYTES: usize = 120;
const MAX_WORD_BYTES: usize = 4096;

/// Words that any server may use for its fields, and in its errors.
const COMMON: &str = "id ids uuid key name title path uri url type data result results item items record records \
    entry entries list rows values value next cursor token page content contents structured text resource resources \
    completion message messages children slug code number total count error executing tool not found invalid \
    unknown such must one with this that file directory exists already required failed true false null";

/// What a value looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Uuid,
    Date,
    Number,
    Uri,
    Email,
    Path,
    /// One word with a digit in it, as most ids are.
    Opaque,
    Word,
    Text,
}

impl Form {
    pub fn of(text: &str) -> Self {
        const FORMS: [(Form, &str); 8] = [
            (Form::Uuid, r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"),
            (Form::Date, r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9:.]+\S*)?$"),
            (Form::Number, r"^-?[0-9]{1,18}(\.[0-9]+)?$"),
            (Form::Uri, r"^[a-zA-Z][a-zA-Z0-9+.-]*://\S*$"),
            (Form::Email, r"^[^@\s]+@[^@\s]+\.[a-zA-Z]+$"),
            (Form::Path, r"^(\.{0,2}/|[A-Z]:\\)|^[^\s=+]+/[^\s=+]*$|^[^/:]+\.[a-zA-Z][a-zA-Z0-9]{0,3}$"),
            (Form::Opaque, r"^\S*[0-9]\S*$|^\S{24,}$"),
            (Form::Word, r"^\S+$"),
        ];
        static ALL: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(FORMS.map(|(_, it)| it)).expect("our own patterns are valid"));
        ALL.matches(text).iter().next().map_or(Self::Text, |index| FORMS[index].0)
    }
}

/// Values of one field are taken to be of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its key in JSON, or the label before it in prose.
    pub name: String,
    /// The key of what holds it.
    pub parent: String,
    pub form: Form,
    /// How an id such as `cus_8f3a` begins, which says what it is the id of.
    pub prefix: String,
}

/// The words that are the server's own and not the user's data: those of its lists, and common ones.
#[derive(Debug)]
pub struct Vocabulary(FxHashSet<String>);

impl Vocabulary {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self(texts.into_iter().flat_map(words).chain(words(COMMON)).collect())
    }

    pub fn has(&self, text: &str) -> bool {
        let knows = |word: &String| {
            self.0.contains(word) || word.strip_suffix('s').is_some_and(|singular| self.0.contains(singular))
        };
        Some(words(text)).is_some_and(|words| !words.is_empty() && words.iter().all(knows))
    }
}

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
            let prefix =
                value.as_str().filter(|_| form == Form::Opaque).and_then(|id| id.split_once(['_', '-']));
            let prefix =
                prefix.map(|(it, _)| it).filter(|it| it.len() < 9 && it.chars().all(char::is_alphabetic));
            let field = Field {
                name: name.into(),
                parent: parent.into(),
                form,
                prefix: prefix.unwrap_or_default().into(),
            };
            self.found.push(Found { value, field, at, span });
        }
    }
}
