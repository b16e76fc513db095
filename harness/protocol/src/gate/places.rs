//! Telling the arguments that name a place to write, as the `filename` of a read-only screenshot tool does.

use crate::Json;
use crate::text::{any_word_in, words};

const FILE: &str = "file filename filepath path pathname";
const FOLDER: &str = "dir directory folder dirname dirpath outdir";
/// In an argument's name.
const OUTPUT: &str =
    "out output outfile outdir outpath dest destination save savepath export download dump write";
/// In a description, or in a tool's name.
const WRITING: &str = "save saves saving write writes writing written export exports store stores dump dumps \
    download downloads destination output persist screenshot";
/// With these, `out` is part of a verb, as in `checkOut`.
const BEFORE_OUT: &str = "check checked opt log sign time clock sold";
/// A name that ends in one of these says how to write, not where.
const MANNER: &str = "format type mode encoding language style fields schema";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    File,
    Folder,
}

/// Whether the tool's name, or the first sentence of its description, says that it writes.
pub fn tool_writes_files(tool: Json) -> bool {
    let description = tool.get("description").as_str().unwrap_or_default();
    let summary = description.split(['.', '\n']).next().unwrap_or_default();
    [tool.get("name").as_str().unwrap_or_default(), summary]
        .iter()
        .any(|text| any_word_in(&words(text), WRITING))
}

/// Leaving out an optional argument costs little, so it takes less evidence than a required one.
pub fn place(name: &str, schema: Json, is_required: bool, tool_writes: bool) -> Option<Place> {
    let name = words(name);
    let is_no_path = schema.get("enum").exists()
        || ["date", "date-time", "time"].iter().any(|format| schema.get("format") == *format)
        || matches!(&name[..], [.., _, out] if out == "out" && any_word_in(&name, BEFORE_OUT))
        || ["integer", "number"].iter().any(|kind| schema.get("type") == *kind)
        || (is_required && schema.get("type") == "boolean")
        || any_word_in(&name[name.len().saturating_sub(1)..], MANNER);
    if is_no_path {
        return None;
    }
    let said = words(schema.get("description").as_str().unwrap_or_default());
    let is_path = |words| any_word_in(words, FILE) || any_word_in(words, FOLDER);
    let will_be_written = said.windows(2).any(|pair| {
        any_word_in(&pair[..1], "be is are")
            && any_word_in(&pair[1..], "saved stored exported created placed")
    });
    let is_said_to_write = will_be_written || any_word_in(&said, WRITING);
    let is_output = any_word_in(&name, OUTPUT);
    let is_place = (is_path(&name) && (is_output || is_said_to_write || tool_writes))
        || (is_path(&said) && (is_output || is_said_to_write))
        || (is_output && (!is_required || !any_word_in(&name, "dest destination")))
        || (!is_required && said.is_empty() && name.concat() == "filename");
    let is_folder =
        any_word_in(if is_path(&name) { &name } else { &said }, FOLDER) && !any_word_in(&name, "file");
    is_place.then_some(if is_folder { Place::Folder } else { Place::File })
}
