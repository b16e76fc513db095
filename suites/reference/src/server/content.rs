//! One content block of each type.

use super::resources;
use crate::Wire;
use crate::prelude::*;

/// One transparent pixel.
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=";
/// Two samples of silence.
const WAV: &str = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==";

pub fn text(text: impl Into<String>) -> Value {
    json!({"type": "text", "text": text.into()})
}

/// Every type of content that the revision has and the server's features allow.
pub fn samples(wire: &Wire) -> Vec<Value> {
    let mut blocks = vec![
        text("One of each type follows."),
        json!({"type": "image", "data": PNG, "mimeType": "image/png"}),
    ];
    if wire.revision() >= Revision::V2025_03_26 {
        blocks.push(json!({"type": "audio", "data": WAV, "mimeType": "audio/wav"}));
    }
    if wire.server().config().features.resources {
        blocks.push(json!({"type": "resource", "resource": resources::readme()}));
        blocks.push(json!({"type": "resource", "resource": resources::pixel()}));
        if wire.revision() >= Revision::V2025_06_18 {
            blocks.push(json!({"type": "resource_link", "uri": resources::README, "name": "readme"}));
        }
    }
    blocks
}
