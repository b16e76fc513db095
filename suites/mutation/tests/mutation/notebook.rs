//! Tools that keep records, to put in front of the reference server. Ids are new at each start, so only a value
//! from an answer reaches a note.

use crate::faults::lists::on_first_page;
use crate::faults::prelude::*;
use crate::faults::tools::say;

/// The titles of the notes that it starts with. No report or case may hold one.
pub const TITLES: [&str; 3] = ["Quince jam", "Zither lessons", "Yurt repairs"];

pub struct Note {
    pub id: String,
    pub title: String,
    pub state: &'static str,
    /// How often it was archived.
    pub archived: u32,
    pub is_deleted: bool,
}

/// A random id may happen to have no digit. The last one never has and the others always do, so that no test leaves
/// that to chance.
fn random_id(title: &str) -> String {
    let random = fastrand::u32(..);
    format!("nt_{:08x}", if title == TITLES[2] { random | 0xcccc_cccc } else { random & !8 })
}

impl Note {
    fn new(title: &str, id: String) -> Self {
        Self { id, title: title.into(), state: "new", archived: 0, is_deleted: false }
    }

    /// Whether it is the last of those that the notebook starts with.
    pub fn is_last(&self) -> bool {
        self.title == TITLES[2]
    }

    pub fn shown(&self) -> Value {
        json!({"id": self.id, "title": self.title, "state": self.state})
    }
}

/// `hook` sees each call that names a note, even a deleted one, and may answer it.
pub fn notebook<R: Into<Flow>>(hook: impl FnMut(&str, &mut Note, &Wire) -> R + 'static) -> impl Interceptor {
    notebook_with(TITLES.map(random_id), hook)
}

/// `ids` are those of the notes that it starts with.
pub fn notebook_with<R: Into<Flow>>(
    ids: [String; 3],
    mut hook: impl FnMut(&str, &mut Note, &Wire) -> R + 'static,
) -> impl Interceptor {
    let notes: Vec<_> = TITLES.into_iter().zip(ids).map(|(title, id)| Note::new(title, id)).collect();
    let notes = Rc::new(RefCell::new(notes));
    let readable = notes.clone();
    // Only what the server has accepted but for its name is ours to answer.
    let calls = on_error(Method::CallTool, move |error, wire| {
        let tool = wire.params()["name"].as_str().filter(|_| error["message"] == "Unknown tool")?;
        let (_, argument, _) = TOOLS.into_iter().find(|(name, ..)| *name == tool)?;
        let mut notes = notes.borrow_mut();
        Some(match argument.map(|name| (name, wire.params()["arguments"][name].as_str())) {
            None => say(
                wire,
                &Value::from_iter(notes.iter().filter(|it| !it.is_deleted).map(Note::shown)).to_string(),
            ),
            Some((name, None)) => refuse(wire, &format!("Invalid arguments: {name} must be a string")),
            Some(("title", Some(title))) => {
                notes.push(Note::new(title, random_id(title)));
                say(wire, &notes.last()?.shown().to_string())
            }
            Some((_, Some(id))) => match notes.iter_mut().find(|note| note.id == id) {
                Some(note) => match hook(tool, note, wire).into() {
                    Flow::Pass => act_on(note, tool, wire),
                    flow => flow,
                },
                None => refuse(wire, "No such note"),
            },
        })
    });
    let reads = on_error(Method::ReadResource, move |_, wire| {
        let (notes, uri) = (readable.borrow(), wire.params()["uri"].as_str()?);
        let note =
            notes.iter().find(|note| !note.is_deleted && uri.strip_prefix("note://") == Some(&note.id))?;
        Some(wire.reply(json!({"contents": [{"uri": uri, "mimeType": "text/plain", "text": note.title}]})))
    });
    on_first_page(Method::ListTools, "tools", |tools| tools.extend(TOOLS.map(listing))).and(calls).and(reads)
}

/// Each with its argument and its annotation.
const TOOLS: [(&str, Option<&str>, &str); 5] = [
    ("list_notes", None, "readOnlyHint"),
    ("get_note", Some("note_id"), "readOnlyHint"),
    ("add_note", Some("title"), ""),
    ("archive_note", Some("note_id"), "idempotentHint"),
    ("delete_note", Some("note_id"), "destructiveHint"),
];

fn listing((name, argument, hint): (&str, Option<&str>, &str)) -> Value {
    let properties =
        Value::from_iter(argument.map(|name| (name, json!({"type": "string", "description": name}))));
    let hints = ["readOnlyHint", "idempotentHint", "destructiveHint"].map(|it| (it, it == hint));
    json!({
        "name": name,
        "description": name.replace('_', " "),
        "inputSchema": {"type": "object", "properties": properties, "required": Vec::from_iter(argument)},
        "annotations": Value::from_iter(hints),
    })
}

fn act_on(note: &mut Note, tool: &str, wire: &Wire) -> Flow {
    match tool {
        _ if note.is_deleted => return refuse(wire, "No such note"),
        "archive_note" => (note.state, note.archived) = ("archived", note.archived + 1),
        "delete_note" => note.is_deleted = true,
        _ => return linking(wire, note, &note.id),
    }
    say(wire, "Done.")
}

/// Answers with a note, and a link to the one that has this id.
pub fn linking(wire: &Wire, note: &Note, id: &str) -> Flow {
    let link = json!({"type": "resource_link", "uri": format!("note://{id}"), "name": "note"});
    wire.reply(json!({"content": [{"type": "text", "text": note.shown().to_string()}, link]}))
}

pub fn refuse(wire: &Wire, text: &str) -> Flow {
    wire.reply(json!({"content": [{"type": "text", "text": text}], "isError": true}))
}

/// A notebook that does `what` when it is asked for its last note.
pub fn getting_the_last(mut what: impl FnMut(&mut Note, &Wire) -> Flow + 'static) -> impl Interceptor {
    notebook(move |tool, note, wire| (tool == "get_note" && note.is_last()).then(|| what(note, wire)))
}

/// A notebook whose `get_note` takes a moment, and does `what` if another is under way.
pub fn when_gets_overlap(what: fn(&Wire) -> Flow) -> impl Interceptor {
    let running = Rc::new(());
    notebook(move |tool, note, wire| match tool {
        "get_note" if Rc::strong_count(&running) > 1 => what(wire),
        "get_note" if !note.is_deleted => {
            let (held, shown) = (running.clone(), note.shown().to_string());
            wire.after(Duration::from_millis(2), move |wire| _ = (say(wire, &shown), held));
            Flow::Drop
        }
        _ => Flow::Pass,
    })
}
