//! What a stream is made of.

use std::borrow::Cow;
use std::collections::BTreeMap;

use engine::runner::ServerRun;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Marks the place in a message where its [`Fill`] goes.
pub const MARK: &str = "@@";
const QUOTED_MARK: &str = "\"@@\"";
/// These strings stand for the latest task that a call of ours created, and the key of the latest question.
pub const LATEST_TASK: &str = "@task";
pub const LATEST_QUESTION: &str = "@question";
/// A string that begins with this names the temporary folder of the run, where a tool may write.
pub const OUR_FOLDER: &str = "@folder";
/// Part of every task id that we make up, which must not be that of somebody's task.
pub const NO_SUCH_TASK: &str = "caliper-no-such-task";
/// In a message to a client, these stand for the id and the progress token of the request in hand.
pub const ITS_ID: &str = "@id";
pub const ITS_TOKEN: &str = "@token";
/// The most bytes that a fill may stand for.
pub const MAX_FILL: usize = 64 << 20;

/// One thing that we do to a subject. Messages that follow each other go out in one write.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Step {
    Send(Send),
    /// Send a request both whole and in its pieces, and expect the same answer.
    Compare(Send),
    /// Answer the subject's next request of the method `to` with these members: `"result":{}`.
    Answer {
        to: String,
        with: String,
    },
    /// Write what is queued, and let this long pass.
    Pause {
        ms: u16,
    },
    /// Let the subject answer what came before.
    Wait,
    /// Begin again, on a new connection or session.
    Reconnect {
        handshake: bool,
    },
    /// HTTP: `DELETE` the session, and go on naming it.
    EndSession,
    /// HTTP: `GET` a stream.
    OpenStream,
    /// HTTP: drop every open stream.
    Disconnect,
    /// HTTP: `GET` with the last event id that we saw.
    Resume,
}

/// A message, or something in place of one, and how it travels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Send {
    /// To a client: it is sent in place of the response to the next request of this method.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers: Option<String>,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fill: Option<Fill>,
    /// Byte offsets at which one write ends and, after a pause, the next begins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cuts: Vec<usize>,
    /// End the line, or each line of an event, with CRLF.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub crlf: bool,
    /// HTTP: how the body is framed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
    /// HTTP, to a client: how its event is written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<Layout>,
    /// HTTP, to a client: it is the whole body of a response with this status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// HTTP: headers to leave out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<String>,
    /// HTTP: headers to set.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
}

/// What cannot be written in a readable message.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fill {
    /// These bytes, in place of the mark.
    Bytes(Vec<u8>),
    /// This many letters, in place of the mark.
    Letters(usize),
    /// Arrays nested this deep, in place of the quoted mark.
    Depth(usize),
    /// This text, in place of the quoted mark.
    Raw(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Body {
    /// A chunk for each piece.
    Chunked,
    /// Only the first piece, though the whole length is announced.
    Unfinished,
}

/// Lawful ways to write a server-sent event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    Unnamed,
    /// No space after a colon.
    Tight,
    /// The data on two lines.
    Multiline,
    /// With a comment and an unknown field among its lines.
    Commented,
    /// Lines end with CR alone.
    Cr,
}

impl Step {
    pub fn send(message: &Value) -> Self {
        Self::Send(Send::of(message))
    }

    pub fn message(&self) -> Option<&Send> {
        match self {
            Self::Send(send) | Self::Compare(send) => Some(send),
            _ => None,
        }
    }

    pub fn message_mut(&mut self) -> Option<&mut Send> {
        match self {
            Self::Send(send) | Self::Compare(send) => Some(send),
            _ => None,
        }
    }

    pub fn needs_http(&self) -> bool {
        match self {
            Self::Send(send) | Self::Compare(send) => {
                send.changes_http() || send.body.is_some() || send.event.is_some() || send.status.is_some()
            }
            Self::Answer { .. } | Self::Pause { .. } | Self::Wait | Self::Reconnect { .. } => false,
            Self::EndSession | Self::OpenStream | Self::Disconnect | Self::Resume => true,
        }
    }
}

impl Send {
    pub fn of(message: &Value) -> Self {
        Self::text(message.to_string())
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The message before it is filled, if it is JSON.
    pub fn value(&self) -> Option<Value> {
        serde_json::from_str(&self.text).ok()
    }

    /// The same delivery for another message.
    pub fn with(&self, message: &Value) -> Self {
        Self { text: message.to_string(), ..self.clone() }
    }

    /// The message with what [`OUR_FOLDER`] and the stand-ins of private values mean in this run.
    pub fn filled_in(&self, run: &ServerRun) -> Cow<'_, Self> {
        if !self.text.contains(OUR_FOLDER) && !self.text.contains("${") {
            return Cow::Borrowed(self);
        }
        let quoted = Value::from(run.gate.folder().to_string_lossy()).to_string();
        let mut text = self.text.replace(&format!("\"{OUR_FOLDER}"), &quoted[..quoted.len() - 1]);
        run.options.secrets.restore(&mut text);
        Cow::Owned(Self { text, ..self.clone() })
    }

    pub fn changes_http(&self) -> bool {
        !self.headers.is_empty()
            || !self.without.is_empty()
            || self.body == Some(Body::Unfinished)
            || self.status.is_some_and(|status| status != 200)
    }

    pub fn is_large(&self) -> bool {
        self.text.len().saturating_add(self.fill.as_ref().map_or(0, Fill::size)) > 100_000
    }

    /// What goes on the wire, without a line ending.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        let Some(fill) = &self.fill else { return self.text.as_bytes().into() };
        let (mark, filling) = match fill {
            Fill::Bytes(bytes) => (MARK, bytes.clone()),
            Fill::Letters(count) => (MARK, vec![b'a'; *count]),
            Fill::Depth(depth) => (QUOTED_MARK, [vec![b'['; *depth], vec![b']'; *depth]].concat()),
            Fill::Raw(text) => (QUOTED_MARK, text.clone().into_bytes()),
        };
        match self.text.split_once(mark) {
            Some((before, after)) => [before.as_bytes(), &filling, after.as_bytes()].concat().into(),
            None => self.text.as_bytes().into(),
        }
    }
}

impl Fill {
    /// How many bytes it stands for.
    pub fn size(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Letters(count) => *count,
            Self::Depth(depth) => depth.saturating_mul(2),
            Self::Raw(text) => text.len(),
        }
    }
}
