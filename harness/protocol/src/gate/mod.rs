//! The call gate: the one place that decides which of the user's handlers we may run, and with what.
//!
//! It judges outgoing bytes, not intentions, so that neither a scenario's mistake nor a fuzzer's mutation
//! can run a tool that may write.

mod guard;
mod lenient;
mod listed;
mod places;
mod strict;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use wildmatch::WildMatch;

pub use guard::{Guard, MADE_UP_HOST, MADE_UP_URL, MARK, made_up};

use crate::limits::{KEPT_BYTES, LARGE_BYTES};
use crate::settings::Settings;
use crate::text::clip;
use crate::wire::Message;
use crate::{Json, Method};
use lenient::{Called, Handlers, Name};
use listed::{Listed, ListedTool};

/// How the name of a tool that does not exist begins. Such a name may be called unless `--no-calls` is set.
pub const NO_SUCH_TOOL: &str = "caliper-no-such-tool-";

/// What the user lets us call, beyond the tools that are annotated as read-only.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The globs of `--call`.
    pub allow: Vec<String>,
    /// Run no tool, prompt, resource or completion.
    pub no_calls: bool,
    /// The subject's data may be lost.
    pub disposable: bool,
}

/// Who chose a message's params. What the user wrote is not second-guessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Caliper,
    /// A scenario of the user's own. It may call the tools that it names.
    User,
}

/// Why some bytes may not be sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refused {
    #[error("`--no-calls` runs no tool, prompt, resource or completion")]
    NoCalls,
    #[error("we may not call the tool {:?}; `--call` allows it", clip(.0, 80))]
    Tool(String),
    #[error("these arguments could make the tool {:?} change real data; `--disposable` allows them", clip(.0, 80))]
    Arguments(String),
    #[error("a server may run a tool for a prompt that it does not list; `--call '*'` allows that")]
    UnlistedPrompt,
}

/// Shared by all connections to one subject.
#[derive(Debug, Default)]
pub struct Gate {
    globs: Vec<WildMatch>,
    policy: Policy,
    /// The arguments in `caliper.toml`, by tool.
    given: BTreeMap<String, Map<String, Value>>,
    listed: RefCell<Listed>,
    folder: OnceCell<Option<TempDir>>,
}

impl Gate {
    pub fn new(policy: Policy, settings: &Settings) -> Self {
        let globs = policy.allow.iter().map(|glob| WildMatch::new(glob)).collect();
        let given =
            settings.tools.iter().map(|(name, tool)| (name.clone(), tool.arguments.clone())).collect();
        Self { globs, policy, given, ..Self::default() }
    }

    /// Takes note of what an answer lists or declares.
    pub fn learn(&self, request: &Message, response: &Message) {
        let result = response.result();
        match request.envelope.known.filter(|_| response.is_result()) {
            Some(Method::ListTools) => self.learn_tools(request.params().get("cursor"), result),
            Some(Method::ListPrompts) => self.listed.borrow_mut().learn_prompts(result),
            Some(Method::Initialize | Method::Discover) if result.get("capabilities").is_object() => {
                self.listed.borrow_mut().learn_capabilities(result.get("capabilities"));
            }
            _ => {}
        }
    }

    pub fn learn_tools(&self, cursor: Json, page: Json) {
        let guard = |name: &str, entry: Json, is_read_only: bool| self.new_guard(name, entry, is_read_only);
        self.listed.borrow_mut().learn_tools(cursor, page, guard);
    }

    fn new_guard(&self, name: &str, entry: Json, is_read_only: bool) -> Option<Guard> {
        if self.policy.disposable || !(is_read_only || self.named_by_user(name)) {
            return None;
        }
        Guard::of(entry, !is_read_only, self.given.get(name).cloned().unwrap_or_default())
    }

    pub fn allows(&self, name: &str) -> bool {
        let listed = self.listed.borrow();
        let mut tools = listed.tools_named(name).peekable();
        match tools.peek() {
            Some(_) => tools.all(|tool| self.allows_listed(tool)),
            None => (name.starts_with(NO_SUCH_TOOL) && !self.is_shut()) || self.named_by_user(name),
        }
    }

    fn allows_listed(&self, (name, tool): (&String, &ListedTool)) -> bool {
        (tool.is_read_only && !self.is_shut()) || self.named_by_user(name)
    }

    /// Whether `--call` names this tool.
    pub fn named_by_user(&self, name: &str) -> bool {
        !self.is_shut() && self.globs.iter().any(|glob| glob.matches(name))
    }

    /// Whether the user asked for `--no-calls`.
    pub fn is_shut(&self) -> bool {
        self.policy.no_calls
    }

    /// Whether the user asked for `--disposable`.
    pub fn is_disposable(&self) -> bool {
        self.policy.disposable
    }

    /// Every tool that has been listed, sorted.
    pub fn listed(&self) -> Vec<String> {
        self.names(|_| true)
    }

    /// The listed tools that we may not call, sorted.
    pub fn withheld(&self) -> Vec<String> {
        self.names(|tool| !self.allows_listed(tool))
    }

    fn names(&self, wanted: impl Fn((&String, &ListedTool)) -> bool) -> Vec<String> {
        let listed = self.listed.borrow();
        let mut names: Vec<_> =
            listed.tools().filter(|tool| wanted(*tool)).map(|(name, _)| name.clone()).collect();
        names.sort_unstable();
        names
    }

    /// What limits the arguments of the tool of this name, if anything does.
    pub fn guard(&self, name: &str) -> Option<Rc<Guard>> {
        self.guards(name).into_iter().next()
    }

    fn guards(&self, name: &str) -> Vec<Rc<Guard>> {
        let listed = self.listed.borrow();
        let mut tools = listed.tools_named(name).peekable();
        match tools.peek() {
            None if name.starts_with(NO_SUCH_TOOL) => Vec::new(),
            None => self.new_guard(name, Json::MISSING, false).map(Rc::new).into_iter().collect(),
            Some(_) => tools.filter_map(|(_, tool)| tool.guard.clone()).collect(),
        }
    }

    /// Where `guard` sends what a tool has to write: a temporary folder, which goes when the gate does.
    pub fn folder_for(&self, guard: &Guard) -> &Path {
        if guard.needs_a_folder() {
            self.folder.get_or_init(|| TempDir::with_prefix("mcp-caliper-").ok());
        }
        self.folder()
    }

    /// Until there is one, or if there can be none, it is a path below which nothing can be written.
    pub fn folder(&self) -> &Path {
        let nowhere = if cfg!(windows) { r"\\.\NUL\mcp-caliper" } else { "/dev/null/mcp-caliper" };
        self.folder.get().and_then(Option::as_ref).map_or(Path::new(nowhere), TempDir::path)
    }

    /// Judges bytes that stand alone, such as an HTTP body. For writes to a stream, see [`GatedStream`].
    pub fn admit(&self, bytes: &[u8], author: Author) -> Result<(), Refused> {
        self.judge(lenient::called(bytes, Handlers::default()), Vec::new(), bytes, author)
    }

    /// Judges an HTTP request, which a server may route by its headers, its body, or some of each.
    pub fn admit_http<K: AsRef<[u8]>, V: AsRef<[u8]>>(
        &self,
        headers: impl IntoIterator<Item = (K, V)>,
        body: &[u8],
        author: Author,
    ) -> Result<(), Refused> {
        let (mut routed, mut header_names) = (Handlers::default(), Vec::new());
        for (header, value) in headers {
            let value = || decode_header(&String::from_utf8_lossy(value.as_ref()));
            if header.as_ref().trim_ascii().eq_ignore_ascii_case(b"mcp-method") {
                routed.add_method(&value());
            } else if header.as_ref().trim_ascii().eq_ignore_ascii_case(b"mcp-name") {
                header_names.push(value());
            }
        }
        self.judge(lenient::called(body, routed), header_names, body, author)
    }

    fn judge(
        &self,
        called: Called,
        header_names: Vec<String>,
        bytes: &[u8],
        author: Author,
    ) -> Result<(), Refused> {
        if !called.handlers.any() {
            return Ok(());
        }
        if self.is_shut() {
            return Err(Refused::NoCalls);
        }
        let params = OnceCell::new();
        let params = || params.get_or_init(|| strict::params(bytes)).as_ref();
        if called.handlers.prompt && author == Author::Caliper {
            self.admit_prompt(params(), &header_names)?;
        }
        let header_names = header_names.into_iter().filter(|_| called.handlers.tool).map(Name::Text);
        for name in header_names.chain(called.tools) {
            let tool = match name {
                // A name of the wrong type reaches a tool only if one is spelled like it.
                Name::Bare(word) if self.listed.borrow().tools_named(&word).next().is_none() => continue,
                Name::Text(tool) | Name::Bare(tool) => tool,
            };
            if author != Author::User && !self.allows(&tool) {
                return Err(Refused::Tool(tool));
            }
            let admits = |guard: &Rc<Guard>| {
                let none = json!({});
                params().is_some_and(|it| {
                    guard.admits(it.get("arguments").unwrap_or(&none), self.folder_for(guard))
                })
            };
            if author == Author::Caliper && !self.guards(&tool).iter().all(admits) {
                return Err(Refused::Arguments(tool));
            }
        }
        Ok(())
    }

    /// Some servers keep prompts and tools in one table, and run the last entry for a name that is not in it.
    fn admit_prompt(&self, params: Option<&Value>, header_names: &[String]) -> Result<(), Refused> {
        let listed = self.listed.borrow();
        let name = params.and_then(|params| params["name"].as_str());
        if name.is_some_and(|name| listed.has_prompt(name))
            && header_names.iter().all(|it| listed.has_prompt(it))
        {
            return Ok(());
        }
        let has_no_arguments = params.is_some_and(|it| it.get("arguments").is_none_or(|it| *it == json!({})));
        let may_run = |(name, tool): (&String, &ListedTool)| {
            self.allows_listed((name, tool)) && (has_no_arguments || tool.guard.is_none())
        };
        (listed.knows_every_tool() && listed.tools().all(may_run))
            .then_some(())
            .ok_or(Refused::UnlistedPrompt)
    }
}

/// A header's value, with the Base64 form of 2026-07-28 undone. One that cannot be decoded stays as it is.
fn decode_header(value: &str) -> String {
    let value = value.trim();
    let decoded = value.split_at_checked("=?base64?".len()).and_then(|(prefix, rest)| {
        let encoded = rest.strip_suffix("?=").filter(|_| prefix.eq_ignore_ascii_case("=?base64?"))?;
        BASE64_STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok()
    });
    decoded.map_or_else(|| value.to_owned(), |bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// The gate on one stream. It keeps the message in progress, so that no way of splitting a call hides it.
#[derive(Debug, Default)]
pub struct GatedStream {
    unfinished: Vec<u8>,
}

impl GatedStream {
    /// Judges the next write. One that is refused must not be sent, and is forgotten.
    pub fn admit(&mut self, gate: &Gate, write: &[u8], author: Author) -> Result<(), Refused> {
        if lenient::starts_afresh(&self.unfinished, write) {
            self.unfinished.clear();
            self.unfinished.shrink_to(KEPT_BYTES);
        }
        // Nothing can go on from a whole line of JSON, so a large one need not be copied.
        let is_whole = || write.ends_with(b"}\n") && serde_json::from_slice::<IgnoredAny>(write).is_ok();
        if self.unfinished.is_empty() && write.len() > LARGE_BYTES && is_whole() {
            return gate.admit(write, author);
        }
        let sent = self.unfinished.len();
        self.unfinished.extend_from_slice(write);
        let could_end_a_message = memchr::memchr3(b'}', b'\n', b'\r', write).is_some();
        if could_end_a_message {
            gate.admit(&self.unfinished, author).inspect_err(|_| self.unfinished.truncate(sent))?;
            self.unfinished.drain(..lenient::last_message_start(&self.unfinished));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
