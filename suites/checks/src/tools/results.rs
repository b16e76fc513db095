//! The content of tool results. Members that are missing or mistyped are left to the shape rule.

use protocol::json::Document;
use values::formats;

use super::messages::{about, completed};
use crate::apps::tool::AppTools;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    let calls = Reads::Methods(&[Method::CallTool]);
    suite
        .rule(
            [tools::CONTENT_BASE64, tools::CONTENT_MIME_TYPE, tools::CONTENT_URI],
            calls,
            content_is_what_it_says,
        )
        .only(&[Form::Result])
        .needs("a tool that returns an image, audio or a resource");
    suite
        .rule(tools::EMBEDDED_NEEDS_RESOURCES, calls, embedding_is_declared)
        .only(&[Form::Result])
        .needs("a tool that embeds a resource");
    suite
        .rule(
            tools::STRUCTURED_TEXT_FALLBACK,
            Reads::Methods(&[Method::ListTools, Method::CallTool]),
            StructureAsText::default(),
        )
        .only(&[Form::Result])
        .needs("a tool that returns structuredContent");
}

fn content_is_what_it_says(m: &Seen, out: &mut Checks) {
    let Some(tool) = completed(m) else { return };
    for block in m.result().get("content").items() {
        let (kind, holder, payload) = match block.get("type").as_str() {
            Some(kind @ ("image" | "audio")) => (kind, block, block.get("data")),
            Some(kind @ "resource") => (kind, block.get("resource"), block.path("resource.blob")),
            Some(kind @ "resource_link") => (kind, block, Json::MISSING),
            _ => continue,
        };
        let mut judge = |requirement: Req, member: &str, flaw: Option<String>| match flaw {
            Some(flaw) => {
                out.fail(requirement, about(tool, format!("returned {kind} content whose {member} {flaw}")))
            }
            None => out.pass(requirement),
        };
        if let Some(data) = payload.as_str() {
            judge(tools::CONTENT_BASE64, "payload", formats::base64_flaw(data).map(String::from));
        }
        if let Some(mime) = holder.get("mimeType").as_str() {
            judge(tools::CONTENT_MIME_TYPE, "mimeType", mime_flaw(kind, mime, payload.as_str()));
        }
        if let Some(uri) = holder.get("uri").as_str().filter(|_| kind.starts_with("resource")) {
            judge(tools::CONTENT_URI, "URI", formats::uri_flaw(uri).map(String::from));
        }
    }
}

fn mime_flaw(kind: &str, mime: &str, base64: Option<&str>) -> Option<String> {
    // How the commonest image formats begin, in Base64.
    const SIGNATURES: [(&str, &str); 3] =
        [("iVBORw0KGg", "image/png"), ("/9j/", "image/jpeg"), ("R0lGOD", "image/gif")];
    let (shown, mime) = (clip(mime, 60), mime.to_ascii_lowercase());
    let actual = SIGNATURES.iter().find(|(start, _)| base64.is_some_and(|data| data.starts_with(start)));
    let is_other_image = |actual| SIGNATURES.iter().any(|(_, known)| *known == mime && *known != actual);
    if !formats::is_mime_type(&mime) {
        Some(format!("is {shown:?}, not of the form type/subtype"))
    } else if !kind.starts_with("resource") && !mime.starts_with(kind) && !mime.starts_with("application/") {
        Some(format!("is {shown:?}"))
    } else {
        actual
            .filter(|(_, actual)| is_other_image(*actual))
            .map(|(_, actual)| format!("is {shown:?}, though the data is {actual}"))
    }
}

fn embedding_is_declared(m: &Seen, out: &mut Checks) {
    if let Some((tool, declared)) = completed(m).zip(m.talk.capabilities(Role::Server))
        && m.result().get("content").items().any(|block| block.get("type") == "resource")
    {
        out.check(tools::EMBEDDED_NEEDS_RESOURCES, declared.get("resources").exists(), || {
            about(tool, "embeds a resource, but the resources capability is not declared")
        });
    }
}

/// MCP Apps has `structuredContent` for the view and `content` for the model, so its tools are left to that.
#[derive(Clone, Default)]
struct StructureAsText(AppTools);

impl Rule for StructureAsText {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        if self.0.see(m).is_none() {
            structure_is_also_text(m, out);
        }
    }
}

fn structure_is_also_text(m: &Seen, out: &mut Checks) {
    let (result, structured) = (m.result(), m.result().get("structuredContent"));
    let is_given = structured.exists() && (m.revision.is_stateless() || structured.is_object());
    let Some(tool) = completed(m).filter(|_| is_given && result.get("content").is_array()) else { return };
    if result.get("isError").is_true() || structured.has_unread() {
        return;
    }
    let texts: Vec<_> =
        result.get("content").items().filter_map(|block| block.get("text").as_str()).collect();
    let mut parsed = texts.iter().filter_map(|text| Document::parse(text).ok()).peekable();
    // SDKs wrap a bare value as `{"result": …}`, and give the value itself as text.
    let mut keys = structured.entries().map(|(key, _)| key);
    let only_member = keys.next().filter(|first| keys.all(|key| key == *first));
    let is_wrapped =
        only_member.is_some_and(|key| parsed.peek().is_none_or(|text| !text.root().get(key).exists()));
    if texts.is_empty() {
        out.fail(
            tools::STRUCTURED_TEXT_FALLBACK,
            about(tool, "returned structuredContent and no text block"),
        );
    } else {
        out.check(
            tools::STRUCTURED_TEXT_FALLBACK,
            is_wrapped
                || parsed.any(|text| {
                    text.root().is_written_like(structured)
                        || same(&text.root().to_value(), &structured.to_value())
                }),
            || about(tool, "returned structuredContent that no text block repeats as JSON"),
        );
    }
}

/// Equal but for what serializers differ in: `2` or `2.0`, and a null member or none.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(ours), Value::Object(theirs)) => {
            let only_theirs = theirs.keys().filter(|key| !ours.contains_key(*key));
            ours.keys().chain(only_theirs).all(|key| same(&a[key], &b[key]))
        }
        _ => a == b,
    }
}
