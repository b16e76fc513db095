//! What a tool's definition says of its view.

use crate::prelude::*;
use crate::tools::messages::{completed, listed};

/// The deprecated key of `_meta` that names a view.
pub const FLAT_KEY: &str = "ui/resourceUri";
/// The most tools with a view that a rule remembers, and the longest name.
const MAX_TOOLS: usize = 4096;
const MAX_NAME_BYTES: usize = 256;

/// A tool that uses the extension.
#[derive(Clone, Copy)]
pub struct AppTool<'a> {
    /// The URI of its view. A tool that only a view calls may have none.
    pub view: Option<&'a str>,
    pub is_for_model: bool,
}

impl<'a> AppTool<'a> {
    /// `_meta.ui` has no reserved prefix, so only the extension's own members show that a tool means it.
    pub fn of(definition: Json<'a>) -> Option<Self> {
        let (meta, ui) = (definition.get("_meta"), definition.path("_meta.ui"));
        let (uri, flat, visibility) = (ui.get("resourceUri"), meta.get(FLAT_KEY), ui.get("visibility"));
        let is_misplaced_uri = ui.parts().chain([ui]).any(names_a_view);
        (uri.exists() || flat.exists() || visibility.is_array() || is_misplaced_uri).then(|| Self {
            view: uri.as_str().or(flat.as_str()),
            is_for_model: !visibility.is_array() || visibility.items().any(|who| who == "model"),
        })
    }
}

pub fn names_a_view(value: Json) -> bool {
    value.as_str().is_some_and(|text| text.starts_with("ui://"))
}

/// For a rule: the tools that have a view, or are for views alone. A rule's copies share them, as a connection may call
/// a tool that only another has listed.
#[derive(Clone, Default)]
pub struct AppTools(Rc<RefCell<FxHashMap<String, Audience>>>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    ModelAndView,
    ViewOnly,
}

impl AppTools {
    /// Takes in a list of tools. For the result of a call of such a tool, gives its name and whom it is for.
    pub fn see<'a>(&self, m: &Seen<'a>) -> Option<(&'a str, Audience)> {
        let mut known = self.0.borrow_mut();
        for (name, definition) in listed(m) {
            let audience = match AppTool::of(definition) {
                Some(AppTool { is_for_model: false, .. }) => Audience::ViewOnly,
                Some(AppTool { view: Some(_), .. }) => Audience::ModelAndView,
                _ if known.contains_key(name) && apps::are_shown_by_the_asker(m) => {
                    known.remove(name);
                    continue;
                }
                _ => continue,
            };
            if known.len() < MAX_TOOLS && name.len() <= MAX_NAME_BYTES {
                known.insert(name.into(), audience);
            }
        }
        let name = Some(m).filter(|_| !known.is_empty()).and_then(completed)?;
        Some((name, *known.get(name)?))
    }
}
