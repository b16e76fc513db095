//! Server-sent events, read as the HTML standard reads them, but with nothing repaired or dropped.

use bytes::{Buf, BufMut, Bytes, BytesMut};

pub use super::TooLong;

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// The fields between two blank lines. Each is `None` unless this very block had it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    pub name: Option<Bytes>,
    /// The `data` lines, joined with line feeds.
    pub data: Option<Bytes>,
    pub id: Option<Bytes>,
    /// Milliseconds.
    pub retry: Option<u64>,
}

impl Event {
    pub fn message(data: impl Into<Bytes>) -> Self {
        Self { name: Some("message".into()), data: Some(data.into()), ..Self::default() }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(b"message") == name.as_bytes()
    }

    /// The data, unless there is none or it is blank, as in an event that only carries an id.
    pub fn payload(&self) -> Option<&Bytes> {
        self.data.as_ref().filter(|data| !data.trim_ascii().is_empty())
    }

    pub fn to_bytes(&self) -> Bytes {
        let mut out = BytesMut::with_capacity(self.data.as_ref().map_or(0, Bytes::len) + 64);
        let retry = self.retry.map(|milliseconds| milliseconds.to_string());
        let single = [
            ("event", self.name.as_deref()),
            ("id", self.id.as_deref()),
            ("retry", retry.as_ref().map(String::as_bytes)),
        ];
        let single = single.into_iter().filter_map(|(field, value)| Some((field, value?)));
        let data = self.data.iter().flat_map(|data| data.split(|&byte| byte == b'\n'));
        for (field, value) in single.chain(data.map(|line| ("data", line))) {
            for part in [field.as_bytes(), b": ", value, b"\n"] {
                out.put_slice(part);
            }
        }
        out.put_u8(b'\n');
        out.freeze()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Event(Event),
    /// What follows the colon.
    Comment(Bytes),
    /// A line that clients discard: an unknown field, a `retry` that is no number, an `id` with a NUL.
    Ignored(Bytes),
}

/// Takes a stream in pieces of any size. Each byte is scanned once, and a line that arrives whole is not copied.
#[derive(Debug)]
pub struct Parser {
    unread: Bytes,
    /// The start of a line whose end has not arrived.
    partial: BytesMut,
    event: Event,
    /// The data so far, once it has a second line.
    joined: BytesMut,
    at_start: bool,
    after_cr: bool,
    limit: usize,
}

impl Parser {
    /// `limit` bounds a line together with the data before it in the same event.
    pub fn new(limit: usize) -> Self {
        Self {
            unread: Bytes::new(),
            partial: BytesMut::new(),
            event: Event::default(),
            joined: BytesMut::new(),
            at_start: true,
            after_cr: false,
            limit,
        }
    }

    pub fn push(&mut self, bytes: Bytes) {
        self.unread = if self.unread.is_empty() { bytes } else { [&self.unread[..], &bytes].concat().into() };
    }

    /// The next item, or `None` until more is pushed. After an error the stream cannot be read on.
    pub fn next_item(&mut self) -> Result<Option<Item>, TooLong> {
        while let Some(line) = self.next_line()? {
            if let Some(item) = self.take_line(line) {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    /// About how much it holds of an event that has not ended.
    pub fn unfinished_bytes(&self) -> usize {
        self.partial.len() + self.joined.len() + self.event.data.as_ref().map_or(0, Bytes::len)
    }

    /// At the end of the stream: the event that no blank line closed, which clients discard.
    pub fn unfinished(&mut self) -> Option<Event> {
        let line = self.partial.split().freeze();
        if !line.is_empty() {
            self.take_line(line);
        }
        self.take_event()
    }

    fn next_line(&mut self) -> Result<Option<Bytes>, TooLong> {
        if !self.unread.is_empty() && std::mem::take(&mut self.after_cr) && self.unread[0] == b'\n' {
            self.unread.advance(1);
        }
        let end = memchr::memchr2(b'\n', b'\r', &self.unread);
        let piece = self.unread.split_to(end.unwrap_or(self.unread.len()));
        let held = self.joined.len().max(self.event.data.as_ref().map_or(0, Bytes::len));
        if held + self.partial.len() + piece.len() > self.limit {
            return Err(TooLong { limit: self.limit });
        }
        if end.is_none() {
            self.partial.extend_from_slice(&piece);
            return Ok(None);
        }
        self.after_cr = self.unread.get_u8() == b'\r';
        if self.partial.is_empty() {
            return Ok(Some(piece));
        }
        self.partial.extend_from_slice(&piece);
        Ok(Some(std::mem::take(&mut self.partial).freeze()))
    }

    fn take_line(&mut self, mut line: Bytes) -> Option<Item> {
        if std::mem::take(&mut self.at_start) && line.starts_with(BOM) {
            line.advance(BOM.len());
        }
        if line.is_empty() {
            return self.take_event().map(Item::Event);
        }
        let colon = memchr::memchr(b':', &line).unwrap_or(line.len());
        let space = usize::from(line.get(colon + 1) == Some(&b' '));
        let value = line.slice((colon + 1 + space).min(line.len())..);
        match &line[..colon] {
            b"" => return Some(Item::Comment(line.slice(1..))),
            b"data" => self.add_data(value),
            b"event" => self.event.name = Some(value),
            b"id" if !value.contains(&0) => self.event.id = Some(value),
            b"retry" if !value.is_empty() && value.iter().all(u8::is_ascii_digit) => {
                self.event.retry = Some(String::from_utf8_lossy(&value).parse().unwrap_or(u64::MAX));
            }
            _ => return Some(Item::Ignored(line)),
        }
        None
    }

    fn add_data(&mut self, line: Bytes) {
        let Some(first) = &self.event.data else {
            self.event.data = Some(line);
            return;
        };
        if self.joined.is_empty() {
            self.joined.extend_from_slice(first);
        }
        self.joined.put_u8(b'\n');
        self.joined.extend_from_slice(&line);
    }

    fn take_event(&mut self) -> Option<Event> {
        if !self.joined.is_empty() {
            self.event.data = Some(std::mem::take(&mut self.joined).freeze());
        }
        Some(std::mem::take(&mut self.event)).filter(|event| *event != Event::default())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(stream: &[u8], piece: usize) -> Vec<Item> {
        let (mut parser, mut items) = (Parser::new(usize::MAX), Vec::new());
        for piece in stream.chunks(piece) {
            parser.push(Bytes::copy_from_slice(piece));
            items.extend(std::iter::from_fn(|| parser.next_item().unwrap()));
        }
        items
    }

    /// What a browser would dispatch: type, data and last event id.
    type Dispatched = (String, String, String);

    fn dispatched(items: Vec<Item>) -> Vec<Dispatched> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut last_id = String::new();
        let mut dispatch = |item| {
            let Item::Event(event) = item else { return None };
            last_id = event.id.as_deref().map_or(last_id.clone(), text);
            let name = event.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(b"message");
            Some((text(name), text(event.data.as_deref()?), last_id.clone()))
        };
        items.into_iter().filter_map(&mut dispatch).collect()
    }

    fn dispatched_by_oracle(mut stream: &[u8]) -> Vec<Dispatched> {
        let mut decoder = sse_core::SseDecoder::new();
        let dispatch = |event: Result<_, _>| match event.unwrap() {
            sse_core::SseEvent::Message(message) => Some((
                message.event.into(),
                message.data,
                message.last_event_id.as_deref().unwrap_or("").into(),
            )),
            sse_core::SseEvent::Retry(_) => None,
        };
        std::iter::from_fn(|| decoder.next(&mut stream)).filter_map(dispatch).collect()
    }

    fn streams() -> impl Strategy<Value = Vec<u8>> {
        const TOKENS: &[&[u8]] = &[
            b"data",
            b"data:",
            b"data: ",
            b"\ndata: ",
            b"event:",
            b"\nevent: ",
            b"id",
            b"\nid: ",
            b"retry:",
            b":",
            b" ",
            b"\n",
            b"\n\n",
            b"\r",
            b"\r\n",
            b"\r\n\r\n",
            b"7",
            b"{}",
            b"\0",
            b"\xFF",
            b"\xC3\xA9",
            BOM,
        ];
        prop::collection::vec(prop::sample::select(TOKENS), 0..40).prop_map(|tokens| tokens.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn agrees_with_an_independent_parser_in_any_chunking(stream in streams(), piece in 1..20usize) {
            let items = parse(&stream, piece);
            prop_assert_eq!(&items, &parse(&stream, usize::MAX));
            prop_assert_eq!(dispatched(items), dispatched_by_oracle(&stream));
        }

        #[test]
        fn what_is_written_reads_back(stream in streams()) {
            for item in parse(&stream, usize::MAX) {
                if let Item::Event(event) = &item {
                    prop_assert_eq!(parse(&event.to_bytes(), usize::MAX), [item.clone()]);
                }
            }
        }
    }

    #[test]
    fn keeps_what_clients_discard() {
        let event = Event { id: Some("7".into()), retry: Some(50), ..Event::default() };
        assert_eq!(
            parse(b": hi\r{\"a\":1}\nretry: soon\nretry: 50\nid: 7\n\n", 3),
            [
                Item::Comment(" hi".into()),
                Item::Ignored("{\"a\":1}".into()),
                Item::Ignored("retry: soon".into()),
                Item::Event(event)
            ]
        );

        let mut parser = Parser::new(100);
        parser.push("data: a\ndata: b".into());
        assert_eq!(parser.next_item(), Ok(None));
        assert_eq!(parser.unfinished().unwrap().data.unwrap(), "a\nb");
    }

    #[test]
    fn refuses_an_event_past_the_limit_before_it_ends() {
        for stream in ["x".repeat(101), "data: 0123456789\n".repeat(10)] {
            let mut parser = Parser::new(100);
            parser.push(stream.into());
            assert_eq!(parser.next_item(), Err(TooLong { limit: 100 }));
        }
    }
}
