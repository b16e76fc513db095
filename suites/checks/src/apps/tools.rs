//! The definitions and the results of tools that have a view.

use protocol::model;

use super::settings::mistyped;
use super::tool::{AppTool, AppTools, Audience, FLAT_KEY, names_a_view};
use crate::prelude::*;
use crate::tools::messages::{about, listed};

pub fn register(suite: &mut Suite) {
    let of_definitions = [apps::TOOL_META, apps::VIEW_KEY, apps::VIEW_SCHEME, apps::SETTINGS_ON_VIEW];
    suite
        .rule(of_definitions, Reads::Methods(&[Method::ListTools]), definitions)
        .only(&[Form::Result])
        .needs("a tool with a view");
    suite
        .rule(
            apps::RESULT_HAS_CONTENT,
            Reads::Methods(&[Method::ListTools, Method::CallTool]),
            Results::default(),
        )
        .only(&[Form::Result])
        .needs("a result from a tool with a view");
}

fn definitions(m: &Seen, out: &mut Checks) {
    for (name, definition) in listed(m) {
        let Some(tool) = AppTool::of(definition) else { continue };
        let (ui, flat) = (definition.path("_meta.ui"), definition.get("_meta").get(FLAT_KEY));
        match meta_flaw(name, ui, flat, m.revision) {
            Some(violation) => out.fail(apps::TOOL_META, violation),
            None => out.pass(apps::TOOL_META),
        }
        let Some(view) = tool.view else { continue };
        out.check(apps::VIEW_SCHEME, view.starts_with("ui://"), || {
            about(name, format!("names the view {:?}, which does not begin with ui://", clip(view, 80)))
        });
        let current = ui.get("resourceUri").as_str();
        out.check(apps::VIEW_KEY, current.is_some() && flat.as_str().is_none_or(|flat| flat == view), || {
            let what = match current {
                Some(_) => "names one view in _meta.ui.resourceUri, and another under the older key",
                None => "names its view only under the deprecated key",
            };
            about(name, format!("{what} {FLAT_KEY}")).remedy("name it in _meta.ui.resourceUri")
        });
        match ["csp", "permissions"].into_iter().find(|setting| ui.get(setting).is_object()) {
            Some(setting) => out.fail(
                apps::SETTINGS_ON_VIEW,
                about(name, format!("has _meta.ui.{setting}, which hosts ignore on a tool"))
                    .remedy("move it to contents[0]._meta.ui in the view's resources/read result"),
            ),
            None => out.pass(apps::SETTINGS_ON_VIEW),
        }
    }
}

fn meta_flaw(name: &str, ui: Json, flat: Json, revision: Revision) -> Option<Violation> {
    if let Some(error) = model::check_tool_ui(revision, ui).first() {
        return Some(mistyped(&format!("the tool {:?}", clip(name, 60)), error).key(name));
    }
    let flaw = match ui.entries().find(|(_, value)| names_a_view(*value)) {
        _ if ui.get("resourceUri").exists() || flat.as_str().is_some() => return None,
        Some((member, _)) => {
            format!("names its view in _meta.ui.{}, where hosts look for resourceUri", clip(member, 40))
        }
        None if flat.exists() && !flat.is_null() => {
            format!("has {} under {FLAT_KEY}, not a URI", flat.type_of())
        }
        None => return None,
    };
    Some(about(name, flaw).warn_only())
}

#[derive(Clone, Default)]
struct Results(AppTools);

impl Rule for Results {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        let Some((tool, Audience::ModelAndView)) = self.0.see(m) else { return };
        let (content, data) = (m.result().get("content"), m.result().get("structuredContent"));
        if !content.is_array() || content.has_unread() || m.result().get("isError").is_true() {
            return;
        }
        let is_blank = |block: Json| block.get("text").as_str().is_some_and(|text| text.trim().is_empty());
        out.check(apps::RESULT_HAS_CONTENT, !content.items().all(is_blank), || {
            // Without data for the view, there may have been nothing to say.
            let has_data =
                data.parts().any(|part| if part.is_array() { part.at(0).exists() } else { !part.is_null() });
            about(
                tool,
                "has a view and returned no content, so the model and a host without views get nothing",
            )
            .remedy("say in a text block what the view shows")
            .warn_only_if(!has_data)
        });
    }
}
