//! The `_meta.ui` of a view.

use protocol::model::{self, Problem, ShapeError};

use crate::prelude::*;

const CSP_LISTS: [&str; 4] = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"];

/// `owner` is a tool or a view. Serializers write null for what is not set, and a host may read it as that.
pub fn mistyped(owner: &str, error: &ShapeError) -> Violation {
    let is_null = matches!(error.problem, Problem::WrongType { found: Type::Null, .. });
    Violation::new(format!("in {owner}, {error}")).warn_only_if(is_null)
}

pub fn are_well_formed(view: &str, ui: Json, revision: Revision) -> Verdict {
    if let Some(error) = model::check_view_ui(revision, ui).first() {
        return fail(mistyped(view, error));
    }
    let doubt = |what: String| fail(Violation::new(format!("in {view}, _meta.ui.csp{what}")).warn_only());
    for (list, origins) in ui.get("csp").entries() {
        let meant =
            CSP_LISTS.into_iter().find(|known| known.eq_ignore_ascii_case(&list.replace(['_', '-'], "")));
        if let Some(meant) = meant.filter(|meant| *meant != list) {
            return doubt(format!(" has {list:?}, which hosts ignore; the name is {meant}"));
        }
        // A host joins them into a header, where these characters begin something else.
        let is_odd =
            |origin: &&str| origin.is_empty() || origin.contains([' ', ',', ';', '\'', '"', '\n', '\r']);
        if let Some(odd) = origins.items().filter_map(Json::as_str).find(is_odd).filter(|_| meant.is_some()) {
            return doubt(format!(".{list} has {:?}, which is not one origin", clip(odd, 80)));
        }
    }
    Ok(())
}
