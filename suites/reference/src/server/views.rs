//! MCP Apps: a tool with a view, and one that only the view calls.

use protocol::Revision::V2025_06_18;
use protocol::model::{APPS_EXTENSION, VIEW_TYPE};

use super::lifecycle::client_capabilities;
use super::tools::Run::Now;
use super::tools::{Tool, text_result};
use crate::Wire;
use crate::prelude::*;

pub const CHART: &str = "ui://reference/chart.html";
const PAGE: &str =
    r#"<!doctype html><title>Chart</title><script src="https://cdn.caliper.invalid/chart.js"></script>"#;

pub fn are_served(wire: &Wire) -> bool {
    wire.server().config().has_extensions && wire.revision() >= V2025_06_18
}

pub fn are_shown(wire: &Wire) -> bool {
    are_served(wire) && client_capabilities(wire)["extensions"][APPS_EXTENSION].is_object()
}

pub fn tools() -> Vec<Tool> {
    let chart = Now(|_| {
        Ok(json!({"content": text_result("Two points.")["content"], "structuredContent": {"y": [1, 2]}}))
    });
    vec![
        Tool::new("chart", "Draws a chart.", chart)
            .with_ui(json!({"resourceUri": CHART}))
            .only_if(are_served),
        Tool::new("redraw", "Is called by the chart.", Now(|_| Ok(json!({"content": []}))))
            .with_ui(json!({"visibility": ["app"]}))
            .only_if(are_shown),
    ]
}

pub fn listed() -> Value {
    json!({"uri": CHART, "name": "chart", "mimeType": VIEW_TYPE})
}

pub fn contents() -> Value {
    let ui = json!({"csp": {"resourceDomains": ["https://cdn.caliper.invalid"]}, "prefersBorder": true});
    json!({"uri": CHART, "mimeType": VIEW_TYPE, "text": PAGE, "_meta": {"ui": ui}})
}
