//! Messages cut down to evidence.
//!
//! What a tool, resource or prompt returns may be private, so evidence shows only the outline of such a
//! payload. The check's own message quotes the offending part.

use std::fmt::Write;
use std::time::Duration;

use super::{Flawed, Message, Stamp};
use crate::json::Type;
use crate::report::Evidence;
use crate::text::clip;
use crate::{Json, Method, Role};

const WIDTH: usize = 240;
/// Members whose text is protocol vocabulary, never content.
const PUBLIC: &[&str] = &["resultType", "level", "mode", "status", "action", "cacheScope", "progressToken"];

impl Evidence {
    /// Something that happened, such as an exit.
    pub fn event(at: Duration, text: impl Into<String>) -> Self {
        Self { ms: (at.as_secs_f64() * 1e4).round() / 10.0, from: None, text: text.into() }
    }

    pub fn sent(stamp: &Stamp, text: impl Into<String>) -> Self {
        Self { from: Some(stamp.from), ..Self::event(stamp.at, text) }
    }
}

impl Flawed {
    pub fn quote(&self) -> Evidence {
        Evidence::sent(&self.stamp, &self.excerpt)
    }
}

impl Message {
    pub fn quote(&self) -> Evidence {
        let text = self.text().trim_ascii();
        let mut shown = if self.may_be_private() { outline(self.json(), 2) } else { text.into() };
        if shown.chars().nth(WIDTH).is_some() {
            shown = format!("{} ({} bytes)", clip(&shown, WIDTH), text.len());
        }
        Evidence::sent(&self.stamp, shown)
    }

    /// The envelope alone, which is evidence enough for a pass.
    pub fn brief(&self) -> Evidence {
        let mut text = String::with_capacity(48) + "{";
        _ = self.id.iter().try_for_each(|id| write!(text, "\"id\":{id},"));
        _ = match self.method_name() {
            _ if self.is_error() => write!(text, "\"error\":{{\"code\":{},…}}", self.error().get("code")),
            Some(name) if !self.is_response() => write!(text, "\"method\":{:?},…", clip(&name, 60)),
            _ if self.is_response() => text.write_str("\"result\":…"),
            _ => text.write_str("…"),
        };
        Evidence::sent(&self.stamp, text + "}")
    }

    fn may_be_private(&self) -> bool {
        use Method::*;
        if self.is_response() {
            let public =
                [Initialize, Discover, Ping, ListTools, ListPrompts, ListResourceTemplates, SetLevel];
            !self.is_error() && !self.answers.get().is_some_and(|method| public.contains(&method))
        } else {
            let carries_content = [Log, CreateMessage, Elicit, TaskChanged].into_iter().any(|m| self.is(m));
            self.sender() == Role::Server && carries_content
        }
    }
}

/// An object's keys to `depth` levels, with its numbers and flags but none of its payload's text.
fn outline(object: Json, depth: usize) -> String {
    let mut text = String::new();
    for (key, value) in object.entries().take(12) {
        let shown = match value.type_of() {
            Type::Object if depth > 1 => outline(value, depth - 1),
            Type::Object if value.entries().next().is_some() => "{…}".into(),
            Type::Array if value.items().next().is_some() => "[…]".into(),
            Type::String if !PUBLIC.contains(&key) && (depth == 1 || key == "result") => "\"…\"".into(),
            _ => value.to_string(),
        };
        let _ = write!(text, "{}{:?}:{shown}", if text.is_empty() { "" } else { "," }, clip(key, 60));
    }
    format!("{{{text}}}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{Decoder, Item};

    fn shown(text: &str, answers: Option<Method>) -> String {
        let mut shown = String::new();
        Decoder::default().frame(text.as_bytes(), &Stamp::new(Role::Server, Duration::ZERO), &mut |item| {
            let Item::Message(message) = item else { panic!("{item:?}") };
            message.answers.set(answers);
            shown = message.quote().text;
        });
        shown
    }

    #[test]
    fn what_a_tool_returns_stays_out_of_evidence() {
        let result =
            r#"{"jsonrpc":"2.0","id":7,"result":{"content":[{"text":"KEY"}],"x":"KEY","isError":true}}"#;
        let outline = r#"{"jsonrpc":"2.0","id":7,"result":{"content":[…],"x":"…","isError":true}}"#;
        assert_eq!(shown(result, Some(Method::CallTool)), outline);
        assert_eq!(shown(result, None), outline);
        assert_eq!(shown(result, Some(Method::ListTools)), result);
    }
}
