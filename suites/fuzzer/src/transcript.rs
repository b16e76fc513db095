//! What a host sent through `watch`, as cases to replay.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use engine::peer::FIRST_ID;
use engine::proxy::transcript::{FORMAT, Line};
use protocol::text::clip;
use protocol::{Method, Revision, Role};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::case::{Case, at};
use crate::case_format::{CaseError, Problem};
use crate::step::{Send, Step};

/// Added to a host's id that one of our own requests could have.
const ID_SHIFT: i64 = 1_000_000_000;

/// `None` if the file is something else. A transcript begins with `{`, as no TOML does.
fn load(path: &Path) -> Result<Option<Vec<Case>>, Problem> {
    let mut file = BufReader::new(File::open(path)?);
    let head = String::from_utf8_lossy(file.fill_buf()?).into_owned();
    let is_transcript = head.trim_start_matches('\u{feff}').trim_start().starts_with('{')
        || path.extension().is_some_and(|extension| extension == "jsonl");
    is_transcript.then(|| cases(file)).transpose()
}

/// A case for each session. Those that the server never took up, such as a try at the wrong revision, count only
/// if there is nothing else.
fn cases(transcript: impl BufRead) -> Result<Vec<Case>, Problem> {
    let (mut sessions, mut places) = (Vec::<Recorded>::new(), FxHashMap::default());
    for (index, text) in transcript.lines().enumerate() {
        let text = text?;
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            continue;
        }
        let line = parse(text).map_err(|cause| Problem::Transcript { line: index + 1, cause })?;
        let place = *places.entry(line.session.clone()).or_insert_with(|| {
            sessions.push(Recorded::default());
            sessions.len() - 1
        });
        sessions[place].add(line);
    }
    if sessions.iter().any(|session| session.agreed.is_some()) {
        sessions.retain(|session| session.agreed.is_some());
    }
    let cases: Vec<_> = sessions.into_iter().filter_map(Recorded::into_case).collect();
    if cases.is_empty() { Err(Problem::NoSession) } else { Ok(cases) }
}

fn parse(text: &str) -> Result<Line, String> {
    let json: Value = serde_json::from_str(text)
        .map_err(|error| if error.is_eof() { "it is cut short" } else { "it is not JSON" })?;
    match json["format"].as_u64() {
        Some(format) if format > FORMAT.into() => {
            Err(format!("it has format {format}, and this release reads only {FORMAT}; update mcp-caliper"))
        }
        _ => serde_json::from_value(json)
            .map_err(|error| clip(&error.to_string(), 200).escape_debug().to_string()),
    }
}

#[derive(Default)]
struct Recorded {
    /// One for each request or notification of the host.
    turns: Vec<Turn>,
    /// The server's open requests by id, each with its method and the turn that provoked it.
    asked: FxHashMap<String, (String, usize)>,
    /// The revision of the server's latest result.
    agreed: Option<Revision>,
    attempted: Option<Revision>,
}

struct Turn {
    /// What the host answered to the requests that this turn provoked.
    answers: Vec<Step>,
    send: Send,
    opens: bool,
    /// Whether a response came before the next turn, which may then depend on it.
    waits: bool,
}

impl Recorded {
    fn add(&mut self, line: Line) {
        let mut message: Value = serde_json::from_str(&line.text).unwrap_or_default();
        let (method, id) =
            (message["method"].as_str().map(String::from), message.get("id").map(Value::to_string));
        let outcome = ["result", "error"].into_iter().find_map(|name| Some((name, message.get(name)?)));
        match (line.from, method, outcome) {
            (Role::Server, Some(method), _) => {
                self.asked.extend(id.zip(self.turns.len().checked_sub(1).map(|turn| (method, turn))));
            }
            (Role::Server, None, outcome) => {
                self.turns.last_mut().into_iter().for_each(|turn| turn.waits = true);
                if matches!(outcome, Some(("result", _))) {
                    self.agreed = line.revision.or(self.agreed);
                }
            }
            (Role::Client, None, Some((name, value))) => {
                if let Some((to, turn)) = id.and_then(|id| self.asked.remove(&id)) {
                    self.turns[turn].answers.push(Step::Answer { to, with: format!("\"{name}\":{value}") });
                }
            }
            (Role::Client, method, _) => {
                self.attempted = line.revision.or(self.attempted);
                let send = if shift_ids(&mut message) { Send::of(&message) } else { one_line(&line.text) };
                let opens = method.as_deref() == Some(Method::Initialize.as_str());
                self.turns.push(Turn { answers: Vec::new(), send, opens, waits: false });
            }
        }
    }

    /// The host's own handshake is played, as a server may act on what it declares.
    fn into_case(self) -> Option<Case> {
        let revision = self.agreed.or(self.attempted)?;
        let opening = self.turns.iter().position(|turn| turn.opens).filter(|_| !revision.is_stateless());
        let mut steps = Vec::from_iter(opening.map(|_| Step::Reconnect { handshake: false }));
        // A host may try the other era first.
        let turns = self.turns.into_iter().skip(opening.unwrap_or(0));
        for turn in turns.filter(|turn| !(turn.opens && revision.is_stateless())) {
            steps.extend(turn.answers);
            steps.push(Step::Send(turn.send));
            steps.extend(turn.waits.then_some(Step::Wait));
        }
        Some(Case::new(Role::Server, revision, steps))
    }
}

/// Returns whether any was changed.
fn shift_ids(message: &mut Value) -> bool {
    let mut shifted = false;
    for pointer in ["/id", "/params/requestId"] {
        if let Some(id) = message.pointer_mut(pointer)
            && let Some(number @ FIRST_ID..ID_SHIFT) = id.as_i64()
        {
            (*id, shifted) = ((number + ID_SHIFT).into(), true);
        }
    }
    shifted
}

/// An HTTP body may have line breaks between its tokens, and may be replayed on stdio.
fn one_line(text: &str) -> Send {
    Send::text(text.replace(['\r', '\n'], " "))
}

impl Case {
    /// The cases in a file or a transcript, or those in a folder and below it, in the order of their paths.
    pub fn load_all(path: &Path) -> Result<Vec<(PathBuf, Self)>, CaseError> {
        if path.is_file()
            && let Some(cases) = at(path, || load(path))?
        {
            return Ok(cases.into_iter().map(|case| (path.into(), case)).collect());
        }
        let mut files = Vec::new();
        list(path, MAX_FOLDER_DEPTH, &mut files)?;
        files.sort();
        files.into_iter().map(|file| Self::load(&file).map(|case| (file, case))).collect()
    }
}

pub const MAX_FOLDER_DEPTH: usize = 8;

pub fn list(path: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<(), CaseError> {
    if !path.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let entries: Vec<_> = at(path, || Ok(fs::read_dir(path)?.collect::<Result<_, _>>()?))?;
    for entry in entries.iter().map(fs::DirEntry::path) {
        let is_case = entry.extension().is_some_and(|extension| extension == "toml");
        if if entry.is_dir() { depth > 0 } else { is_case } {
            list(&entry, depth.saturating_sub(1), files)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every later release must read this file as it is.
    const FIRST_FORMAT: &str = include_str!("../samples/transcript-1.jsonl");

    #[test]
    fn the_first_format_is_read_however_it_is_saved() {
        let send = |text| Step::Send(Send::text(text));
        let steps = vec![
            Step::Reconnect { handshake: false },
            send(r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}"#),
            Step::Wait,
            Step::Answer { to: "roots/list".into(), with: r#""result":{"roots":[]}"#.into() },
            send(r#"{"jsonrpc":"2.0", "method":"notifications/initialized"}"#),
            send(r#"{"id":1000001000,"jsonrpc":"2.0","method":"ping"}"#),
        ];
        let expected = [Case::new(Role::Server, "2025-06-18".parse().unwrap(), steps)];
        for saved in [FIRST_FORMAT.into(), format!("\u{feff}{}", FIRST_FORMAT.replace('\n', "\r\n\r\n"))] {
            assert_eq!(cases(saved.as_bytes()).unwrap(), expected);
        }
    }

    #[test]
    fn a_wrong_line_is_named() {
        for (text, error) in [
            ("\n{\"format\":1,\"sess", "line 2 of the transcript: it is cut short"),
            ("{\"format\":2}", "it has format 2"),
            ("{\"format\":1}", "missing field `session`"),
        ] {
            let problem = cases(text.as_bytes()).unwrap_err().to_string();
            assert!(problem.contains(error), "{problem}");
        }
    }
}
