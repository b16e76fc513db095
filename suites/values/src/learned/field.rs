//! What values look like and are called, and which words are not the user's data.

use std::sync::LazyLock;

use protocol::text::words;
use regex::RegexSet;
use rustc_hash::FxHashSet;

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
