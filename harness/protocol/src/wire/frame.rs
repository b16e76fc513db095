//! From frames to messages.
//!
//! A flawed frame is reported, and any message in it is then salvaged. So a server that glues a banner to
//! its first response gets one failure for that, and all its other checks still run.

use serde_json::value::RawValue;

use super::{Envelope, Message, Stamp, Unpacked};

/// The most lines that one pretty-printed message is pieced together from.
const MAX_HELD_LINES: usize = 20_000;
/// How much of a flawed frame is kept as evidence, at each end.
const KEPT: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flaw {
    NotUtf8,
    Blank,
    /// With the parser's complaint.
    NotJson(String),
    /// JSON, but not JSON-RPC.
    NotMessage,
    /// Other text shares the frame with a message.
    Prefixed,
    /// Several messages share the frame.
    Crowded,
    /// A message runs over several lines.
    SpansLines,
    /// The stream ended inside a line.
    Unterminated,
    /// The stream ended inside a message.
    CutShort,
}

/// A frame that is not exactly one message or batch.
#[derive(Clone, Debug)]
pub struct Flawed {
    pub flaw: Flaw,
    pub stamp: Stamp,
    /// Its head and tail, with its length if anything is left out.
    pub excerpt: String,
}

/// Something found in a frame.
#[derive(Debug)]
pub enum Item {
    Message(Message),
    /// An array. Its messages follow; `strays` counts the items that are not messages.
    Batch {
        stamp: Stamp,
        messages: Vec<Envelope>,
        strays: usize,
    },
    Flawed(Flawed),
}

/// Decodes the frames of one sender.
#[derive(Debug, Default)]
pub struct Decoder {
    /// Lines that may be the start of a pretty-printed message.
    held: String,
    held_lines: usize,
}

impl Decoder {
    /// Decodes a frame that stands alone, such as an HTTP body or the data of an event.
    pub fn frame(&mut self, bytes: &[u8], stamp: &Stamp, out: &mut impl FnMut(Item)) {
        self.line(bytes, stamp, out);
        self.release(stamp, out);
    }

    /// Decodes one line of a stream.
    pub fn line(&mut self, bytes: &[u8], stamp: &Stamp, out: &mut impl FnMut(Item)) {
        let Ok(text) = simdutf8::basic::from_utf8(bytes) else {
            let start = std::str::from_utf8(bytes).map_or_else(|error| error.valid_up_to(), |_| 0);
            out(flawed(Flaw::NotUtf8, &bytes[start.saturating_sub(20)..bytes.len().min(start + 20)], stamp));
            if let Ok(unpacked) = Unpacked::parse(&String::from_utf8_lossy(bytes)) {
                emit(&String::from_utf8_lossy(bytes), unpacked, stamp, out);
            }
            return;
        };
        match Unpacked::parse(text) {
            Ok(Unpacked::Object(envelope, document)) if envelope.jsonrpc.is_some() => {
                self.release(stamp, out);
                out(Item::Message(Message::new(document, envelope, stamp.clone(), false)));
            }
            _ if !self.held.is_empty() => self.continue_held(text, stamp, out),
            Ok(unpacked) => emit(text, unpacked, stamp, out),
            Err(_) if text.trim_ascii().is_empty() => out(flawed(Flaw::Blank, bytes, stamp)),
            Err(error) if error.is_eof() && text.starts_with('{') && stamp.lawful => self.hold(text),
            Err(error) => salvage(text, &error, stamp, out),
        }
    }

    /// Decodes what was left when the stream ended.
    pub fn finish(&mut self, rest: &[u8], stamp: &Stamp, out: &mut impl FnMut(Item)) {
        if !rest.trim_ascii().is_empty() {
            match Unpacked::parse(&String::from_utf8_lossy(rest)) {
                Err(error) if error.is_eof() => out(flawed(Flaw::CutShort, rest, stamp)),
                Ok(Unpacked::Object(envelope, _)) if envelope.is_message() => {
                    out(flawed(Flaw::Unterminated, rest, stamp));
                }
                _ => self.line(rest, stamp, out),
            }
        }
        self.release(stamp, out);
    }

    fn hold(&mut self, line: &str) {
        self.held.push_str(line);
        self.held.push('\n');
        self.held_lines += 1;
    }

    fn continue_held(&mut self, line: &str, stamp: &Stamp, out: &mut impl FnMut(Item)) {
        self.hold(line);
        // Trying only where a message can end keeps the cost linear for indented text.
        let may_end =
            line.starts_with('}') || (self.held_lines <= 50 && line.trim_ascii_end().ends_with('}'));
        if may_end || self.held_lines >= MAX_HELD_LINES || self.held.len() >= crate::limits::FRAME_BYTES {
            let text = self.held.trim_ascii_end();
            match Unpacked::parse(text) {
                Ok(Unpacked::Object(envelope, document)) if envelope.is_message() => {
                    out(flawed(Flaw::SpansLines, text.as_bytes(), stamp));
                    out(Item::Message(Message::new(document, envelope, stamp.clone(), false)));
                    *self = Self::default();
                }
                Err(error) if error.is_eof() && may_end && self.held_lines < 1000 => {}
                _ => self.release(stamp, out),
            }
        }
    }

    /// Gives up on the held lines.
    fn release(&mut self, stamp: &Stamp, out: &mut impl FnMut(Item)) {
        if !self.held.is_empty() {
            let text = std::mem::take(self).held;
            let text = text.trim_ascii_end();
            let flaw =
                Unpacked::parse(text).map_or_else(|e| Flaw::NotJson(e.to_string()), |_| Flaw::NotMessage);
            out(flawed(flaw, text.as_bytes(), stamp));
        }
    }
}

fn emit(text: &str, unpacked: Unpacked, stamp: &Stamp, out: &mut impl FnMut(Item)) {
    match unpacked {
        // An object that we broke on purpose may still be answered, so its id has to be known.
        Unpacked::Object(envelope, document) if envelope.is_message() || !stamp.lawful => {
            out(Item::Message(Message::new(document, envelope, stamp.clone(), false)));
        }
        Unpacked::Array(items) => {
            let message = |item: &&RawValue| match Unpacked::parse(item.get()) {
                Ok(Unpacked::Object(envelope, document)) if envelope.is_message() || !stamp.lawful => {
                    Some(Message::new(document, envelope, stamp.clone(), true))
                }
                _ => None,
            };
            let messages: Vec<_> = items.iter().filter_map(message).collect();
            if messages.is_empty() && !items.is_empty() {
                return out(flawed(Flaw::NotMessage, text.as_bytes(), stamp));
            }
            let envelopes = messages.iter().map(|message| message.envelope.clone()).collect();
            out(Item::Batch {
                stamp: stamp.clone(),
                messages: envelopes,
                strays: items.len() - messages.len(),
            });
            messages.into_iter().for_each(|message| out(Item::Message(message)));
        }
        _ => out(flawed(Flaw::NotMessage, text.as_bytes(), stamp)),
    }
}

/// Finds the messages in a line that is not JSON as a whole.
fn salvage(text: &str, error: &serde_json::Error, stamp: &Stamp, out: &mut impl FnMut(Item)) {
    let start = text.find('{').unwrap_or(text.len());
    let values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<&RawValue>();
    let messages: Vec<_> = values
        .map_while(|value| match Unpacked::parse(value.ok()?.get()) {
            Ok(Unpacked::Object(envelope, document)) if envelope.jsonrpc.is_some() => {
                Some(Message::new(document, envelope, stamp.clone(), false))
            }
            _ => None,
        })
        .take(crate::limits::UNPROMPTED_FRAMES as usize)
        .collect();
    let (flaw, shown) = match messages.len() {
        0 => (Flaw::NotJson(error.to_string()), text),
        _ if start > 0 => (Flaw::Prefixed, &text[..start]),
        1 => (Flaw::Prefixed, text.get(messages[0].text().len()..).unwrap_or(text)),
        _ => (Flaw::Crowded, text),
    };
    out(flawed(flaw, shown.as_bytes(), stamp));
    messages.into_iter().for_each(|message| out(Item::Message(message)));
}

fn flawed(flaw: Flaw, bytes: &[u8], stamp: &Stamp) -> Item {
    // A frame with a message in it may hold a private result, so only its envelope is kept.
    let holds_message = memchr::memmem::find(&bytes[..bytes.len().min(KEPT)], b"\"jsonrpc\"").is_some();
    let (head, tail) = if holds_message && stamp.lawful { (48, 8) } else { (KEPT, KEPT) };
    let show = crate::text::escape_invalid;
    let excerpt = match bytes.len() {
        length if length <= head + tail => show(bytes),
        length => format!("{}…{} ({length} bytes)", show(&bytes[..head]), show(&bytes[length - tail..])),
    };
    Item::Flawed(Flawed { flaw, stamp: stamp.clone(), excerpt })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Role;

    const PONG: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

    fn decoded(stream: impl AsRef<[u8]>) -> String {
        let (mut decoder, mut found) = (Decoder::default(), Vec::new());
        let stamp = Stamp::new(Role::Server, Duration::ZERO);
        let mut out = |item| match item {
            Item::Message(_) => found.push("Message".into()),
            Item::Batch { strays, .. } => found.push(format!("Batch({strays})")),
            Item::Flawed(Flawed { flaw: Flaw::NotJson(_), .. }) => found.push("NotJson".into()),
            Item::Flawed(Flawed { flaw, .. }) => found.push(format!("{flaw:?}")),
        };
        let mut lines: Vec<_> = stream.as_ref().split(|byte| *byte == b'\n').collect();
        let rest = lines.pop().unwrap();
        lines.iter().for_each(|line| decoder.line(line, &stamp, &mut out));
        decoder.finish(rest, &stamp, &mut out);
        found.join(" ")
    }

    #[test]
    fn lawful_frames_have_no_flaw() {
        assert_eq!(decoded(format!("{PONG}\r\n[{PONG},{PONG}]\n")), "Message Batch(0) Message Message");
    }

    #[test]
    fn messages_are_salvaged_from_flawed_frames() {
        assert_eq!(decoded(format!("ready> {PONG}\n")), "Prefixed Message");
        assert_eq!(decoded(format!("\u{feff}{PONG}\n")), "Prefixed Message");
        assert_eq!(decoded(format!("{PONG}{PONG}\n")), "Crowded Message Message");
        assert_eq!(decoded("{\n \"jsonrpc\": \"2.0\",\n \"result\": {\n }\n}\n"), "SpansLines Message");
        assert_eq!(decoded(b"{\"jsonrpc\":\"2.0\",\"result\":\"\xff\"}\n"), "NotUtf8 Message");
    }

    #[test]
    fn stray_output_does_not_swallow_the_next_message() {
        assert_eq!(decoded(format!("{{\"cut\":\n{PONG}\n")), "NotJson Message");
        assert_eq!(decoded(format!("{{\n \"config\": 1\n}}\n{PONG}\n")), "NotMessage Message");
        assert_eq!(
            decoded(format!("\n42\n[1]\nhello\n{PONG}\n")),
            "Blank NotMessage NotMessage NotJson Message"
        );
    }

    #[test]
    fn the_end_of_a_stream_is_told_apart() {
        assert_eq!(decoded(PONG), "Unterminated");
        assert_eq!(decoded(&PONG[..20]), "CutShort");
        assert_eq!(decoded("bye"), "NotJson");
    }
}
