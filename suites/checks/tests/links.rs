//! The ledger's links, held against the text of the specification, which is not part of the project.

use std::path::PathBuf;
use std::{env, fs};

use mcp_caliper_checks::requirements;
use percent_encoding::percent_decode_str;
use protocol::{Level, Req, Revision};

const SITE: &str = "https://modelcontextprotocol.io/";

struct Link {
    requirement: Req,
    revision: Revision,
    /// The path on the site.
    page: String,
    anchor: String,
}

impl Link {
    fn all() -> impl Iterator<Item = Self> {
        let pairs =
            requirements::all().flat_map(|req| req.revisions.iter().map(move |revision| (req, revision)));
        pairs.filter_map(|(requirement, revision)| {
            let url = requirement.link(revision);
            let place = url.strip_prefix(SITE)?;
            let (page, anchor) = place.split_once('#').unwrap_or((place, ""));
            let anchor = percent_decode_str(anchor).decode_utf8_lossy().into();
            Some(Self { requirement, revision, page: page.into(), anchor })
        })
    }

    /// The text under its heading, subsections included. Without an anchor, the text above the first heading.
    fn section(&self) -> Option<String> {
        let checkout = env::var_os("MCP_SPECIFICATION").expect("MCP_SPECIFICATION names a checkout");
        let path = PathBuf::from(checkout).join("docs").join(&self.page);
        let files = [path.with_extension("mdx"), path.join("index.mdx")];
        let text = files.iter().find_map(|file| fs::read_to_string(file).ok())?;
        let headings = headings(&text);
        let (start, depth) = match self.anchor.as_str() {
            "" => (0, usize::MAX),
            anchor => {
                headings.iter().find(|heading| heading.anchor == anchor).map(|h| (h.line + 1, h.depth))?
            }
        };
        let next = headings.iter().find(|heading| heading.line >= start && heading.depth <= depth);
        let end = next.map_or(usize::MAX, |heading| heading.line);
        Some(text.lines().take(end).skip(start).collect::<Vec<_>>().join("\n"))
    }

    /// Types bind without a keyword: every implementation has to support the base protocol.
    fn leads_to_the_schema(&self) -> bool {
        self.page.ends_with("/schema") || self.anchor == "schema"
    }
}

struct Heading {
    line: usize,
    depth: usize,
    anchor: String,
}

/// Anchors are made as Mintlify, which builds the site, makes them.
fn headings(text: &str) -> Vec<Heading> {
    let (mut headings, mut seen, mut is_code) = (Vec::new(), Vec::new(), false);
    for (line, text) in text.lines().enumerate() {
        is_code ^= text.trim_start().starts_with("```");
        let title = text.trim_start_matches('#');
        if is_code || title.len() == text.len() || !title.starts_with(' ') {
            continue;
        }
        let plain = title.to_lowercase().replace(|c| "`?,;:!'\"()[]{}".contains(c), "");
        let anchor = plain.split([' ', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        seen.push(anchor.clone());
        let anchor = match seen.iter().filter(|earlier| **earlier == anchor).count() {
            1 => anchor,
            count => format!("{anchor}-{count}"),
        };
        headings.push(Heading { line, depth: text.len() - title.len(), anchor });
    }
    headings
}

fn expect_none(links: impl Iterator<Item = Link>, problem: &str) {
    let lines: Vec<_> = links
        .map(|link| {
            format!("{} in {}: {}#{} {problem}", link.requirement.id, link.revision, link.page, link.anchor)
        })
        .collect();
    assert!(lines.is_empty(), "\n{}\n", lines.join("\n"));
}

#[test]
#[ignore = "needs a checkout of the specification in MCP_SPECIFICATION"]
fn every_link_leads_to_a_section() {
    expect_none(Link::all().filter(|link| link.section().is_none()), "does not exist");
}

#[test]
#[ignore = "needs a checkout of the specification in MCP_SPECIFICATION"]
fn a_check_that_can_fail_leads_to_a_must() {
    let can_fail = Link::all().filter(|link| {
        link.requirement.unchecked.is_none() && link.requirement.level_in(link.revision) == Level::Must
    });
    let lacks_the_keyword = |text: String| !text.contains("MUST") && !text.contains("REQUIRED");
    let unfounded =
        can_fail.filter(|link| !link.leads_to_the_schema() && link.section().is_some_and(lacks_the_keyword));
    expect_none(unfounded, "has no MUST");
}
