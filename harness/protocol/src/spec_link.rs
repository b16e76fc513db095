//! Links into the specification, whose pages move between revisions.

use crate::{Requirement, Revision, Transport};

const SITE: &str = "https://modelcontextprotocol.io/specification";

/// Where the handshake era has what 2026-07-28 moved. A target with an anchor replaces the old anchor.
const MOVED: &[(&str, &str)] = &[
    ("basic/authorization/", "basic/authorization"),
    ("basic/patterns/cancellation", "basic/utilities/cancellation"),
    ("basic/patterns/progress", "basic/utilities/progress"),
    ("basic/transports/index", "basic/transports#"),
    ("basic/transports/stdio#shutdown", "basic/lifecycle#shutdown"),
    ("basic/transports/stdio", "basic/transports#stdio"),
    ("basic/transports/streamable-http#security", "basic/transports#security-warning"),
    ("basic/transports/streamable-http#sending", "basic/transports#sending-messages-to-the-server"),
    ("basic/transports/streamable-http", "basic/transports#streamable-http"),
    ("basic/versioning", "basic/lifecycle#version-negotiation"),
];

impl Requirement {
    /// Where `revision` states this requirement.
    pub fn link(&self, revision: Revision) -> String {
        let revision = match self.transport {
            // Only the first revision describes HTTP+SSE, whichever is negotiated over it.
            Some(Transport::Sse) if self.revisions.first == Revision::V2024_11_05 => Revision::V2024_11_05,
            _ => revision.clamp(self.revisions.first, self.revisions.last),
        };
        let place = self.earlier_text(revision).map_or(self.page, |text| text.page);
        if place.starts_with("https://") {
            return place.into();
        }
        let (mut page, mut anchor) = split(place);
        if !revision.is_stateless()
            && let Some(&(_, moved)) = MOVED.iter().find(|(from, _)| place.starts_with(from))
        {
            (page, anchor) = if moved.contains('#') { split(moved) } else { (moved, anchor) };
        }
        if page == "schema" && revision < Revision::V2025_06_18 {
            // These revisions have no page for the schema; their overview points to its source.
            (page, anchor) = ("basic", "schema");
        }
        let is_about_messages = matches!(anchor, "messages" | "requests" | "responses" | "notifications");
        if page == "basic/index" && is_about_messages && revision == Revision::V2024_11_05 {
            (page, anchor) = ("basic/messages", anchor.trim_start_matches("messages"));
        }
        let page = page.strip_suffix("/index").unwrap_or(page);
        match anchor {
            "" => format!("{SITE}/{revision}/{page}"),
            _ => format!("{SITE}/{revision}/{page}#{anchor}"),
        }
    }
}

fn split(page: &str) -> (&str, &str) {
    page.split_once('#').unwrap_or((page, ""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Binds, EarlierText, Level, Revisions};

    fn linked(page: &'static str, revision: Revision) -> String {
        let (level, binds, revisions) = (Level::Must, Binds::Both, Revisions::ALL);
        let requirement = Requirement {
            id: "a.b",
            level,
            binds,
            transport: None,
            revisions,
            page,
            earlier: &[EarlierText {
                until: Revision::V2024_11_05,
                level: None,
                page: "basic/messages#requests",
            }],
            text: "",
            unchecked: None,
        };
        requirement.link(revision).replace(SITE, "")
    }

    #[test]
    fn links_follow_pages_that_moved() {
        let (old, new) = (Revision::V2025_11_25, Revision::V2026_07_28);
        assert_eq!(linked("basic/index#responses", old), "/2025-11-25/basic#responses");
        assert_eq!(linked("basic/patterns/progress#flow", old), "/2025-11-25/basic/utilities/progress#flow");
        assert_eq!(linked("basic/patterns/progress#flow", new), "/2026-07-28/basic/patterns/progress#flow");
        assert_eq!(linked("basic/transports/stdio#sending", old), "/2025-11-25/basic/transports#stdio");
        assert_eq!(
            linked("basic/index#requests", Revision::V2024_11_05),
            "/2024-11-05/basic/messages#requests"
        );
    }
}
