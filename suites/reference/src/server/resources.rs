//! Resources and their templates. None of them touches a disk.

use iri_string::types::UriStr;

use super::pagination::page;
use super::stop::{INVALID_PARAMS, Members, Outcome, RESOURCE_NOT_FOUND, Stop};
use super::{caching, content, skills, views};
use crate::Wire;
use crate::prelude::*;

pub const README: &str = "reference://readme";
pub const COUNTER: &str = "reference://counter";
const PIXEL: &str = "reference://pixel";
const CALLER: &str = "reference://caller";
const EXTRA: &str = "reference://extra";
/// Not listed, and kept from the user named below.
const PRIVATE: &str = "reference://private";
const GUEST: &str = "guest-user";
const MAIN_FILE: &str = "file:///project/main.txt";

/// Each with its name.
pub const TEMPLATES: [(&str, &str); 4] = [
    ("reference://greeting/{name}", "greeting"),
    ("reference://colour/{colour}", "colour"),
    ("reference://number/{number}", "number"),
    ("file:///project/{path}", "project-file"),
];

pub fn list(wire: &Wire) -> Outcome {
    let extra = wire.server().0.data.extra_resource.get().then_some(EXTRA);
    let own = [README, PIXEL, COUNTER, CALLER, MAIN_FILE].into_iter().chain(extra).map(|uri| {
        json!({
            "uri": uri,
            "name": uri.rsplit('/').next(),
            "mimeType": if uri == PIXEL { "image/png" } else { "text/plain" },
            "annotations": {"audience": ["user"], "priority": 0.5, "lastModified": "2025-01-12T15:00:58Z"},
        })
    });
    let of_extensions = [
        views::are_served(wire).then(views::listed),
        wire.server().config().has_extensions.then(skills::listed),
    ];
    let all: Vec<_> = own.chain(of_extensions.into_iter().flatten()).collect();
    page(wire, "resources", &all, Value::clone)
}

pub fn list_templates(wire: &Wire) -> Outcome {
    page(
        wire,
        "resourceTemplates",
        &TEMPLATES,
        |(template, name)| json!({"uriTemplate": template, "name": name, "mimeType": "text/plain"}),
    )
}

pub fn read(wire: &Wire) -> Outcome {
    let uri = requested_uri(wire)?;
    let mut result = json!({"contents": [contents(wire, uri)?]});
    if wire.revision().is_stateless() && [CALLER, COUNTER, PRIVATE].contains(&uri) {
        caching::keep_private(&mut result);
    }
    Ok(result)
}

pub fn requested_uri(wire: &Wire) -> Outcome<&str> {
    wire.params().required("uri", |uri| uri.as_str().filter(|uri| UriStr::new(uri).is_ok()))
}

pub fn contents(wire: &Wire, uri: &str) -> Outcome {
    let data = &wire.server().0.data;
    match uri {
        README => Ok(readme()),
        PIXEL => Ok(pixel()),
        COUNTER => Ok(text(uri, &data.counter.get().to_string())),
        CALLER => Ok(text(uri, &format!("You are {:?}.", wire.session.0.principal.borrow()))),
        EXTRA if data.extra_resource.get() => Ok(text(uri, "This resource comes and goes.")),
        PRIVATE if *wire.session.0.principal.borrow() != GUEST => Ok(text(uri, "Not for guests.")),
        views::CHART if views::are_served(wire) => Ok(views::contents()),
        _ => {
            let of_a_skill = || wire.server().config().has_extensions.then(|| skills::contents(uri))?;
            from_template(uri).or_else(of_a_skill).ok_or_else(|| not_found(wire, uri))
        }
    }
}

pub fn readme() -> Value {
    text(README, "This server has one of every feature.")
}

pub fn pixel() -> Value {
    json!({"uri": PIXEL, "mimeType": "image/png", "blob": content::PNG})
}

fn from_template(uri: &str) -> Option<Value> {
    TEMPLATES.iter().find_map(|(template, name)| {
        let value = uri.strip_prefix(template.split_once('{')?.0)?;
        let one_plain_segment = !value.is_empty() && !value.contains(['/', '?', '#']) && !climbs(value);
        one_plain_segment.then(|| text(uri, &format!("The {name} {value}.")))
    })
}

fn climbs(segment: &str) -> bool {
    segment.to_ascii_lowercase().replace("%2e", ".").contains("..")
}

fn text(uri: &str, text: &str) -> Value {
    json!({"uri": uri, "mimeType": "text/plain", "text": text})
}

fn not_found(wire: &Wire, uri: &str) -> Stop {
    let code = if wire.revision().is_stateless() { INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
    Stop::with_data(code, "Resource not found", json!({"uri": uri}))
}
