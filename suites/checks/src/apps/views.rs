//! Reading each view, as a host does before it shows one.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use protocol::model::VIEW_TYPE;
use regex::Regex;
use values::own_regex;

#[cfg(feature = "extensions")]
use super::loads::what_it_loads;
use super::settings;
use super::tool::AppTool;
use crate::common::answers;
use crate::common::contents;
use crate::common::inventory::Listing;
use crate::prelude::*;
use crate::resources::server::read;

/// The most views that are read.
const MAX_VIEWS: usize = 50;

static OF_CONTENTS: [Req; 6] = [
    apps::VIEW_TYPE,
    apps::VIEW_HTML,
    apps::VIEW_META,
    apps::SETTINGS_ON_VIEW,
    apps::ORIGINS_DECLARED,
    apps::VIEW_SELF_CONTAINED,
];

pub fn register(suite: &mut Suite) {
    suite
        .server(apps::VIEW_EXISTS, read_views)
        .also(OF_CONTENTS)
        .also([apps::LISTED_TYPE, apps::VIEW_SCHEME]);
}

/// A resource that a tool names as its view, or that is listed with the type of one.
struct View<'a> {
    uri: &'a str,
    /// The first tool that names it.
    tool: Option<&'a str>,
    /// Whether that tool has the `csp` that was meant for it.
    has_csp_on_tool: bool,
    /// Its entry in `resources/list`, which it need not have.
    listed: Json<'a>,
}

impl View<'_> {
    /// Files a breach under this view.
    fn own(&self, verdict: Verdict) -> Verdict {
        verdict.map_err(|stop| match stop {
            Stop::Violation(violation) if violation.key.is_none() => {
                violation.key(self.tool.unwrap_or(self.uri)).into()
            }
            other => other,
        })
    }
}

/// By its tool, as the URI of a listed resource is kept out of the output.
impl std::fmt::Display for View<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.tool {
            Some(tool) => write!(f, "the view of {:?}", clip(tool, 60)),
            None => write!(f, "the view {:?}", clip(self.uri, 80)),
        }
    }
}

fn views<'a>(tools: &'a Listing, resources: &'a Listing) -> Vec<View<'a>> {
    let mut named = BTreeMap::new();
    for (tool, definition) in tools.distinct() {
        if let Some(uri) = AppTool::of(definition).and_then(|it| it.view) {
            let has_csp_on_tool = definition.path("_meta.ui.csp").is_object();
            named.entry(uri).or_insert(View {
                uri,
                tool: Some(tool),
                has_csp_on_tool,
                listed: Json::MISSING,
            });
        }
    }
    let mut others = Vec::new();
    for (uri, listed) in resources.distinct() {
        match named.get_mut(uri) {
            Some(view) => view.listed = listed,
            None if listed.get("mimeType") == VIEW_TYPE => {
                others.push(View { uri, tool: None, has_csp_on_tool: false, listed })
            }
            None => {}
        }
    }
    named.into_values().chain(others).collect()
}

async fn read_views(s: &Server) -> Verdict {
    let (tools, resources) = (List::Tools.listing(s).await?, List::Resources.listing(s).await?);
    let views = views(&tools, &resources);
    skip_if(views.is_empty(), "no tool has a view")?;
    if views.len() > MAX_VIEWS {
        s.run().note(format!("only {MAX_VIEWS} of the {} views were read", views.len()));
    }
    for view in views.iter().take(MAX_VIEWS) {
        let naming =
            view.tool.and_then(|tool| tools.page_with(tool)).or_else(|| resources.page_with(view.uri));
        naming.inspect(|page| s.cite(page));
        if !view.uri.starts_with("ui://") {
            // It is not read, as a server may fetch what a web URI names. The rule judges what tools name.
            let stray = || format!("{view} is listed as {VIEW_TYPE}, but does not begin with ui://");
            s.record(apps::VIEW_SCHEME, view.own(ensure(view.tool.is_some(), stray)))?;
            s.record(apps::VIEW_EXISTS, blocked_by(apps::VIEW_SCHEME))?;
        } else {
            s.record(apps::VIEW_EXISTS, view.own(read_view(s, view).await))?;
        }
    }
    skip("no view could be read")
}

async fn read_view(s: &Server, view: &View<'_>) -> Verdict {
    ensure(s.declares("resources"), || {
        format!("no host can read {view}, as the server does not declare resources")
    })?;
    let mut reply = read(s, view.uri).whole().send().await?;
    if answers::needs_input(reply.result()) {
        reply = answers::follow(s, reply).await?;
    }
    let what = format!("reading {view} at {}", clip(view.uri, 80));
    let item = contents::of(&reply, view.uri, &what)?;
    judge(s, view, &reply, item)
}

/// `item` is the view among the contents of `reply`.
fn judge(s: &Server, view: &View, reply: &Reply, item: Json) -> Verdict {
    let record = |requirement: Req, verdict| s.record(requirement, view.own(verdict));
    let has_type = has_the_type(view, item.get("mimeType"));
    let listed_type = match view.listed.get("mimeType") {
        _ if !view.listed.exists() => skip("resources/list does not have the views"),
        _ if has_type.is_err() => blocked_by(apps::VIEW_TYPE),
        listed => ensure(listed == VIEW_TYPE, || {
            format!("resources/list gives {view} {}, not {VIEW_TYPE}", the_type(listed))
        }),
    };
    record(apps::VIEW_TYPE, has_type)?;
    record(apps::LISTED_TYPE, listed_type)?;

    let (own, listed) = (item.path("_meta.ui"), view.listed.path("_meta.ui"));
    let given = [own, listed].into_iter().filter(|ui| ui.exists());
    let has_settings = given
        .map(|ui| settings::are_well_formed(&view.to_string(), ui, s.revision()))
        .reduce(Verdict::and)
        .unwrap_or_else(|| skip("no view has _meta.ui"));
    record(apps::VIEW_META, has_settings.clone())?;
    let is_beside = reply.result().path("_meta.ui.csp").exists() && !own.get("csp").exists();
    let beside = || {
        Violation::new(format!("{view} has its csp on the result of resources/read, where hosts ignore it"))
            .remedy("move it to contents[0]._meta.ui")
    };
    record(apps::SETTINGS_ON_VIEW, ensure(!is_beside, beside))?;

    let Some(bytes) = contents::bytes(item) else {
        return record(apps::VIEW_HTML, skip("the contents have no text, and no blob in Base64"));
    };
    let html = String::from_utf8_lossy(&bytes);
    record(apps::VIEW_HTML, is_a_document(view, &html))?;
    // Hosts fall back on the entry in the list.
    let csp = if own.exists() { own } else { listed }.get("csp");
    let (origins, files) = what_it_loads(&view.to_string(), &html, csp);
    let origins = match has_settings {
        Err(Stop::Violation(_)) => origins.or(blocked_by(apps::VIEW_META)),
        _ if is_beside || view.has_csp_on_tool => origins.or(blocked_by(apps::SETTINGS_ON_VIEW)),
        _ => origins,
    };
    record(apps::ORIGINS_DECLARED, origins)?;
    record(apps::VIEW_SELF_CONTAINED, files)
}

#[cfg(not(feature = "extensions"))]
fn what_it_loads(_: &str, _: &str, _: Json) -> (Verdict, Verdict) {
    (skip(contents::NEEDS_PARSERS), skip(contents::NEEDS_PARSERS))
}

fn the_type(given: Json) -> String {
    if given.exists() { format!("the type {given:.60}") } else { "no mimeType".into() }
}

fn has_the_type(view: &View, given: Json) -> Verdict {
    ensure(given == VIEW_TYPE, || {
        // To a parser of media types, this is the type. Hosts compare the text.
        let plain = given.as_str().unwrap_or_default().to_ascii_lowercase().replace([' ', '"'], "");
        let is_respelt =
            plain.starts_with("text/html;") && plain.split(';').any(|it| it == "profile=mcp-app");
        Violation::new(format!("{view} has {}, so hosts do not show it", the_type(given)))
            .remedy(format!("set contents[0].mimeType to {VIEW_TYPE}"))
            .warn_only_if(is_respelt)
    })
}

fn is_a_document(view: &View, html: &str) -> Verdict {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        ["<[a-zA-Z]", r"(?is)\A\x{feff}?(?:[ \t\r\n]|<!--.*?-->)*<!doctype[ \t\r\n]+html"].map(own_regex)
    });
    let [tag, doctype] = &*PATTERNS;
    ensure(!html.trim().is_empty(), || format!("{view} is empty"))?;
    ensure(tag.is_match(html), || {
        Violation::new(format!("{view} is not HTML: its {} bytes hold no tag", html.len()))
            .remedy("return the page itself, and not its path or URL")
    })?;
    // A frame's srcdoc may leave it out.
    ensure(doctype.is_match(html), || {
        Violation::new(format!(
            "{view} does not begin with <!doctype html>, so a browser may lay it out in quirks mode"
        ))
        .warn_only()
    })
}
