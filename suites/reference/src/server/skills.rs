//! The skills extension: one skill with supporting files, one inside it, and one that is generated.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use protocol::model::DIRECTORY_TYPE;
use sha2::{Digest, Sha256};

use super::pagination::page;
use super::resources::requested_uri;
use super::stop::{Outcome, Stop};
use crate::Wire;
use crate::prelude::*;

pub const TEA: &str = "skill://tea/SKILL.md";
pub const STEPS: &str = "skill://tea/references/steps.md";
pub const WASHING_UP: &str = "skill://kitchen/washing-up/SKILL.md";
const GENERATED: &str = "skill://reports/daily/SKILL.md";

/// Each with its name and description.
const SKILLS: [(&str, &str, &str); 4] = [
    (TEA, "tea", "Brews tea, thé or çay."),
    ("skill://tea/iced/SKILL.md", "iced", "Cools it."),
    (WASHING_UP, "washing-up", "Washes the pot."),
    (GENERATED, "daily", "Sums up the day."),
];

pub fn digest_of(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}

/// A file as an entry lists it.
pub fn file_entry(uri: &str, bytes: &[u8]) -> Value {
    json!({"uri": uri, "digest": digest_of(bytes), "size": bytes.len()})
}

fn files() -> BTreeMap<&'static str, Vec<u8>> {
    let main_file = |(uri, name, description)| {
        let body = if uri == TEA { "Follow [the steps](references/steps.md)." } else { "Take care." };
        (
            uri,
            format!("---\nname: {name}\ndescription: {description}\nlicense: MIT\n---\n\n{body}\n")
                .into_bytes(),
        )
    };
    let supporting = [(STEPS, b"Boil the water.\n".into()), ("skill://tea/leaf.bin", vec![0xff, 0, 0xfe])];
    SKILLS.map(main_file).into_iter().chain(supporting).collect()
}

fn entry(&(uri, name, description): &(&str, &str, &str)) -> Value {
    let own = files().into_iter().filter(|(file, _)| file.starts_with(uri.trim_end_matches("SKILL.md")));
    let resources = if uri == GENERATED {
        json!("dynamic")
    } else {
        own.map(|(it, bytes)| file_entry(it, &bytes)).collect()
    };
    json!({"uri": uri, "frontmatter": {"name": name, "description": description, "license": "MIT"}, "resources": resources})
}

pub fn list(wire: &Wire) -> Outcome {
    page(wire, "skills", &SKILLS, entry)
}

pub fn get(wire: &Wire) -> Outcome {
    let uri = requested_uri(wire)?;
    let skill =
        SKILLS.iter().find(|(own, ..)| *own == uri).ok_or_else(|| Stop::invalid_params("No such skill"))?;
    Ok(json!({"skill": entry(skill)}))
}

/// The one skill that `resources/list` has too.
pub fn listed() -> Value {
    let (uri, name, description) = SKILLS[0];
    json!({"uri": uri, "name": name, "description": description, "mimeType": type_of(uri)})
}

pub fn contents(uri: &str) -> Option<Value> {
    Some(match String::from_utf8(files().remove(uri)?) {
        Ok(text) => json!({"uri": uri, "mimeType": type_of(uri), "text": text}),
        Err(binary) => {
            json!({"uri": uri, "mimeType": type_of(uri), "blob": BASE64_STANDARD.encode(binary.as_bytes())})
        }
    })
}

fn type_of(file: &str) -> &'static str {
    if file.ends_with(".md") { "text/markdown" } else { "application/octet-stream" }
}

pub fn read_directory(wire: &Wire) -> Outcome {
    let directory = requested_uri(wire)?;
    let paths = files().into_keys().filter_map(|file| file.strip_prefix(directory)?.strip_prefix('/'));
    let child = |path: &'static str| {
        path.split_once('/').map_or((path, type_of(path)), |(name, _)| (name, DIRECTORY_TYPE))
    };
    let children = Vec::from_iter(paths.map(child).collect::<BTreeMap<_, _>>());
    if children.is_empty() || !directory.starts_with("skill://") {
        return Err(Stop::invalid_params("No such directory"));
    }
    page(
        wire,
        "resources",
        &children,
        |(name, kind)| json!({"uri": format!("{directory}/{name}"), "name": name, "mimeType": kind}),
    )
}
