//! Keeping what a server lists in the report, so that a later run can be compared with it.

use engine::runner::ServerRun;
use protocol::inventory::{Inventory, Resources};
use protocol::report;

use super::inventory::{End, List, Listing};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.conclusions.push(Rc::new(|run, report: &mut report::Run| report.inventory = inventory(run)));
}

fn inventory(run: &ServerRun) -> Option<Inventory> {
    let declaration = run.declaration()?;
    let (declared, capabilities) = (declaration.result(), declaration.result().get("capabilities"));
    let read = |list: List| match capabilities.get(list.capability()).exists() {
        true => list.walked(run).filter(|listing| is_whole(listing)).map(Some),
        false => Some(None),
    };
    let items = |list| {
        Some(read(list)?.iter().flat_map(|it| it.distinct()).map(|(_, item)| item.to_value()).collect())
    };
    Some(Inventory {
        tools: items(List::Tools),
        prompts: items(List::Prompts),
        templates: items(List::Templates),
        resources: read(List::Resources).map(|listing| listing.as_deref().map(resources).unwrap_or_default()),
        capabilities: capabilities.to_value(),
        instructions: declared.get("instructions").as_str().map(String::from),
        refused_revisions: run.profile.refuses.clone(),
    })
}

/// Many servers that have resources do not know the method for templates.
fn is_whole(listing: &Listing) -> bool {
    match &listing.end {
        End::Refused(reply) => listing.pages.is_empty() && reply.error_code() == Some(code::METHOD_NOT_FOUND),
        end => matches!(end, End::Complete) && listing.pages.iter().all(|page| !page.result().has_unread()),
    }
}

fn resources(listing: &Listing) -> Resources {
    let uris = listing.keys();
    let scheme = |uri: &&str| Some(uri.split_once(':')?.0.to_ascii_lowercase());
    // What stands before the colon of a malformed URI could be anything.
    let is_scheme =
        |it: &String| it.len() <= 32 && it.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    Resources { count: uris.len(), schemes: uris.iter().filter_map(scheme).filter(is_scheme).collect() }
}
