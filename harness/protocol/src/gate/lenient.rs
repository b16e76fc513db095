//! Finds the requests that run a handler, reading bytes as the most forgiving subject would.
//!
//! A strict parser will not do: what it rejects, some subject accepts. This one never fails. It takes any
//! case of a key, every one of repeated keys, comments, single quotes, stray commas, bad UTF-8 and UTF-16,
//! and it reads the bytes both line by line and as one stream.

use std::iter::Peekable;
use std::str::Chars;

/// What stands where a call names its tool.
#[derive(Debug)]
pub enum Name {
    Text(String),
    /// A number, a literal or an unquoted word.
    Bare(String),
}

/// The kinds of the user's code that a request may run. One with two methods may run two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handlers {
    pub tool: bool,
    pub prompt: bool,
    /// A resource, a skill or a completion.
    pub other: bool,
}

impl Handlers {
    pub fn add_method(&mut self, method: &str) {
        self.tool |= spells(method, "TOOLSCALL");
        self.prompt |= spells(method, "PROMPTSGET");
        let others = [
            "RESOURCESREAD",
            "RESOURCESSUBSCRIBE",
            "RESOURCESUNSUBSCRIBE",
            "RESOURCESDIRECTORYREAD",
            "SKILLSGET",
            "COMPLETIONCOMPLETE",
        ];
        self.other |= others.iter().any(|word| spells(method, word));
    }

    pub fn any(self) -> bool {
        self != Self::default()
    }
}

#[derive(Default)]
pub struct Called {
    pub handlers: Handlers,
    pub tools: Vec<Name>,
}

/// What `bytes` could run. `routed` is what a header has already said of them.
pub fn called(bytes: &[u8], routed: Handlers) -> Called {
    let mut called = Called { handlers: routed, tools: Vec::new() };
    if !routed.any() && !has_trace_of_handler(bytes) {
        return called;
    }
    let text: String = bytes.utf8_chunks().flat_map(|chunk| chunk.valid().split('\0')).collect();
    read(&text, routed, &mut called);
    if text.trim().contains(['\n', '\r']) {
        text.split(['\n', '\r']).for_each(|line| read(line, routed, &mut called));
    }
    called
}

/// Whether `next` begins a new message however the subject frames: `sent` ended a line, and no JSON text
/// could go on from there with `next`.
pub fn starts_afresh(sent: &[u8], next: &[u8]) -> bool {
    sent.ends_with(b"\n")
        && matches!(next.first(), Some(b'{' | b'['))
        && !matches!(sent.trim_ascii_end().last(), Some(b'[' | b',' | b':'))
}

pub fn last_message_start(bytes: &[u8]) -> usize {
    let mut line_starts = memchr::memrchr_iter(b'\n', bytes).map(|newline| newline + 1);
    line_starts.find(|&start| starts_afresh(&bytes[..start], &bytes[start..])).unwrap_or(0)
}

/// Whether a part of such a method is there, or something that could hide one.
fn has_trace_of_handler(bytes: &[u8]) -> bool {
    const PARTS: [&[u8]; 5] = [b"call", b"prompt", b"ces/", b"completion", b"kills"];
    let suspect = |at: usize| match &bytes[at..] {
        [b'\\', escape, ..] => matches!(escape, b'u' | b'/'),
        [_, next, ..] if *next == 0 => true,
        rest => {
            PARTS.iter().any(|part| rest.get(..part.len()).is_some_and(|it| it.eq_ignore_ascii_case(part)))
        }
    };
    memchr::memchr3_iter(b'c', b'p', b'k', bytes)
        .chain(memchr::memchr3_iter(b'C', b'P', b'K', bytes))
        .chain(memchr::memchr_iter(b'\\', bytes))
        .any(suspect)
        || simdutf8::basic::from_utf8(bytes).is_err()
}

/// Whether the letters of `text`, up to any NUL, are those of the upper-case `word`.
fn spells(text: &str, word: &str) -> bool {
    let upper = text.chars().take_while(|c| *c != '\0').flat_map(char::to_uppercase);
    upper.filter(char::is_ascii_alphanumeric).eq(word.chars())
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Key {
    Method,
    Params,
    Name,
    #[default]
    Other,
}

/// An object that is being read. Arrays are looked through, as JavaScript makes `["x"]` into `"x"`.
#[derive(Default)]
struct Object {
    key: Key,
    handlers: Handlers,
    names: Vec<Name>,
}

impl Object {
    fn close(self, called: &mut Called) {
        let Handlers { tool, prompt, other } = self.handlers;
        called.handlers.tool |= tool;
        called.handlers.prompt |= prompt;
        called.handlers.other |= other;
        if tool {
            called.tools.extend(self.names);
        }
    }
}

fn read(text: &str, routed: Handlers, called: &mut Called) {
    let Some(start) = text.find('{') else { return };
    let mut tokens = Tokens(text[start..].chars().peekable()).peekable();
    let mut open: Vec<Object> = Vec::new();
    while let Some(token) = tokens.next() {
        match token {
            Token::Open => {
                let handlers = if open.is_empty() { routed } else { Handlers::default() };
                open.push(Object { handlers, ..Object::default() })
            }
            Token::Close => open.pop().unwrap_or_default().close(called),
            Token::Colon => {}
            Token::Scalar(scalar) => {
                let is_key = matches!(tokens.peek(), Some(Token::Colon));
                place(scalar, is_key, &mut open);
            }
        }
    }
    open.into_iter().for_each(|object| object.close(called));
}

fn place(scalar: Name, is_key: bool, open: &mut [Object]) {
    let (Name::Text(text) | Name::Bare(text)) = &scalar;
    match open {
        [.., object] if is_key => {
            let keys = [("METHOD", Key::Method), ("PARAMS", Key::Params), ("NAME", Key::Name)];
            object.key =
                keys.into_iter().find(|(word, _)| spells(text, word)).map_or(Key::Other, |(_, key)| key);
        }
        [.., object] if object.key == Key::Method => object.handlers.add_method(text),
        [.., message, params] if (message.key, params.key) == (Key::Params, Key::Name) => {
            message.names.push(scalar);
        }
        // Parameters by position.
        [.., message] if message.key == Key::Params => message.names.push(Name::Bare(text.clone())),
        _ => {}
    }
}

enum Token {
    Open,
    Close,
    Colon,
    Scalar(Name),
}

struct Tokens<'a>(Peekable<Chars<'a>>);

impl Iterator for Tokens<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        loop {
            match self.0.next()? {
                '{' => return Some(Token::Open),
                '}' => return Some(Token::Close),
                ':' => return Some(Token::Colon),
                quote @ ('"' | '\'') => return Some(Token::Scalar(Name::Text(self.string(quote)?))),
                '/' if self.0.next_if_eq(&'/').is_some() => while self.0.next()? != '\n' {},
                '/' if self.0.next_if_eq(&'*').is_some() => {
                    while self.0.next()? != '*' || self.0.next_if_eq(&'/').is_none() {}
                }
                first if is_in_word(first) => {
                    let rest = std::iter::from_fn(|| self.0.next_if(|c| is_in_word(*c)));
                    return Some(Token::Scalar(Name::Bare(std::iter::once(first).chain(rest).collect())));
                }
                _ => {}
            }
        }
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '+' | '.' | '$')
}

impl Tokens<'_> {
    /// The rest of a string, or `None` if it never ends.
    fn string(&mut self, quote: char) -> Option<String> {
        // Escapes in a row may be the halves of one character.
        let (mut text, mut units) = (String::new(), Vec::new());
        loop {
            let c = match self.0.next()? {
                c if c == quote => return Some(text + &String::from_utf16_lossy(&units)),
                '\\' => match self.0.next()? {
                    'u' => {
                        let digits =
                            (0..4).map_while(|_| self.0.next_if(char::is_ascii_hexdigit)?.to_digit(16));
                        units.push(digits.fold(0, |unit, digit| unit * 16 + digit as u16));
                        continue;
                    }
                    'b' => '\u{8}',
                    'f' => '\u{c}',
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    other => other,
                },
                c => c,
            };
            if !units.is_empty() {
                text += &String::from_utf16_lossy(&std::mem::take(&mut units));
            }
            text.push(c);
        }
    }
}
