//! Results that are lawful, but that few servers send.

use super::{READS_LAWFUL_RESULTS, STAYS_UP};
use crate::common::quirks::{Quirk, quirk, understands};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.client(READS_LAWFUL_RESULTS, uncommon_results).also(STAYS_UP);
}

/// A PNG of one pixel.
const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
/// A WAV with no samples.
const SILENCE: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=";

fn returning(tool: &'static str, what: &'static str, result: Value) -> Quirk {
    let change = move |scripted: ScriptedServer| {
        let result = result.clone();
        scripted.tool(tool, async move |_| Ok(result.clone()))
    };
    quirk(READS_LAWFUL_RESULTS, what, change).by_status()
}

fn call_results(revision: Revision) -> Vec<Quirk> {
    use Revision::*;
    let of = |block: Value| json!({"content": [block]});
    let structured = |value: Value| json!({"content": [{"type": "text", "text": value.to_string()}], "structuredContent": value});
    let annotated = |priority: Value| json!({"type": "text", "text": "", "annotations": {"audience": ["user"], "priority": priority}});
    let embedded = [
        json!({"type": "resource", "resource": {"uri": "test://embedded/text", "text": "Hello."}}),
        json!({"type": "resource", "resource": {"uri": "test://embedded/blob", "blob": PIXEL}}),
    ];
    let image = json!({"type": "image", "data": PIXEL, "mimeType": "image/png"});
    let audio = json!({"type": "audio", "data": SILENCE, "mimeType": "audio/wav"});
    let link = json!({"type": "resource_link", "uri": "test://linked/item", "name": "item"});
    let all = [
        (
            V2024_11_05,
            "nothing",
            "a tool result whose content is empty",
            json!({"content": [], "isError": false}),
        ),
        (
            V2024_11_05,
            "annotated",
            "a tool result with annotations on empty text",
            json!({"content": [annotated(json!(1)), annotated(json!(0.5))]}),
        ),
        (V2024_11_05, "image", "a tool result with an image", of(image)),
        (V2024_11_05, "embedded", "a tool result with embedded resources", json!({"content": embedded})),
        (V2025_03_26, "audio", "a tool result with audio", of(audio)),
        (V2025_06_18, "link", "a tool result with a resource_link", of(link)),
        (V2025_06_18, "object", "structuredContent with no outputSchema", structured(json!({"a": null}))),
        (V2026_07_28, "array", "structuredContent that is an array", structured(json!([1, 2]))),
    ];
    let known = all.into_iter().filter(|(since, ..)| *since <= revision);
    known.map(|(_, tool, what, result)| returning(tool, what, result)).collect()
}

async fn uncommon_results(c: &Client) -> Verdict {
    let mut quirks = call_results(c.revision());
    quirks.push(quirk(READS_LAWFUL_RESULTS, "tools with no description and no properties", |scripted| {
        scripted.intercept(on_result(Method::ListTools, |list| {
            for tool in list["tools"].as_array_mut().into_iter().flatten() {
                remove(tool, "description");
                remove(&mut tool["inputSchema"], "properties");
            }
        }))
    }));
    quirks.push(quirk(STAYS_UP, "progress in fractions, with no total", with_progress).by_status());
    if !c.revision().is_stateless() {
        quirks
            .push(quirk(STAYS_UP, "notifications/tools/list_changed during a call", with_change).by_status());
    }
    understands(c, ScriptedServer::new, quirks).await
}

fn with_progress(scripted: ScriptedServer) -> ScriptedServer {
    scripted.tool("progresses", async |incoming| {
        let token = incoming.request().meta(meta_key::PROGRESS_TOKEN);
        for progress in [0.0, 0.5].into_iter().filter(|_| !token.is_null()) {
            incoming.notify(Method::Progress, json!({"progressToken": token, "progress": progress}));
        }
        done()
    })
}

fn with_change(scripted: ScriptedServer) -> ScriptedServer {
    let has_changed = Cell::new(false);
    scripted.tool("changes_the_list", async move |incoming| {
        if !has_changed.replace(true) {
            incoming.notify(Method::ToolsChanged, Value::Null);
        }
        done()
    })
}
