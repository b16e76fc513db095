//! Changing a baseline, so that its comments, order and line endings stay as the user left them.

use std::error::Error;
use std::mem::take;

use toml_edit::{ArrayOfTables, Decor, DocumentMut, RawString, Table};

use super::entry::Entry;

pub const NEW_FILE: &str = "\
# Known failures, for `mcp-caliper --baseline`. An entry that passes fails the run until it is removed.
format = 1
";

/// `text` without the entries at the positions `stale`, and with `added` at its end.
pub fn rewrite(text: &str, stale: &[usize], added: &[Entry]) -> Result<String, Box<dyn Error>> {
    if stale.is_empty() && added.is_empty() {
        return Ok(text.into());
    }
    let mut document: DocumentMut = text.parse()?;
    let mut trailing = written(Some(document.trailing())).to_owned();
    let known = document.entry("known").or_insert(ArrayOfTables::new().into()).as_array_of_tables_mut();
    let known = known.ok_or("to have the file updated, write each entry as a [[known]] table")?;
    // The comments of a removed entry go to whatever follows it.
    let mut comments = String::new();
    for (position, mut entry) in take(known).into_iter().enumerate() {
        if stale.contains(&position) {
            comments += &comments_in(&entry);
        } else {
            let prefix = take(&mut comments) + written(entry.decor().prefix());
            entry.decor_mut().set_prefix(prefix);
            known.push(entry);
        }
    }
    trailing.insert_str(0, &comments);
    for entry in added {
        let mut entry = toml_edit::ser::to_document(entry)?.into_table();
        entry.set_position(Some(isize::MAX));
        entry.decor_mut().set_prefix(take(&mut trailing) + "\n");
        known.push(entry);
    }
    document.set_trailing(trailing);
    // toml_edit writes no BOM, and only LF.
    let bom = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(bom.to_owned() + &document.to_string().replace("\r\n", "\n").replace('\n', newline))
}

fn comments_in(entry: &Table) -> String {
    let values = entry.get_values();
    let inside = values.iter().flat_map(|(keys, value)| [keys[0].leaf_decor(), value.decor()]);
    let around = |decor: &Decor| format!("{}\n{}\n", written(decor.prefix()), written(decor.suffix()));
    let all: String = [entry.decor()].into_iter().chain(inside).map(around).collect();
    let comments = all.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>();
    if comments.is_empty() { String::new() } else { format!("\n{}\n", comments.join("\n")) }
}

fn written(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}
