//! `tools/list`: whether it is answered, its names and schemas, and its order.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use values::{Schema, Undeclared, Unusable, dialect_of};

use super::messages::{about, listed};
use crate::common::inventory::Listing;
use crate::common::lists::{is_answered, is_declared};
use crate::prelude::*;

const INPUT_SCHEMA_VALID: [Req; 2] = [tools::INPUT_SCHEMA_VALID, tools::INPUT_SCHEMA_VALID_LEGACY];
const OUTPUT_SCHEMA_VALID: [Req; 2] = [tools::OUTPUT_SCHEMA_VALID, tools::OUTPUT_SCHEMA_VALID_LEGACY];
const NAME_UNIQUE: [Req; 2] = [tools::NAME_UNIQUE, tools::NAME_UNIQUE_LEGACY];
const MAX_REMEMBERED: usize = 20_000;

pub fn register(suite: &mut Suite) {
    let pages = Reads::Methods(&[Method::ListTools]);
    let names = [&[tools::NAME_LENGTH, tools::NAME_CHARSET][..], &NAME_UNIQUE].concat();
    suite.rule(names, pages, names_are_plain).needs("a listed tool");
    let schemas = [&INPUT_SCHEMA_VALID[..], &OUTPUT_SCHEMA_VALID, &[meta::SCHEMA_PREFER_2020_12]].concat();
    suite.rule(schemas, pages, Schemas::default()).needs("a listed tool with such a schema");
    suite.server(NAME_UNIQUE, names_across_pages);
    suite.server(tools::LIST_ORDER, list_tools_again);
    suite.server([tools::LIST_ANSWERED, tools::LIST_ANSWERED_LEGACY], tools_are_listed);
    suite.server(tools::CAPABILITY_DECLARED, tools_are_declared);
}

fn names_are_plain(m: &Seen, out: &mut Checks) {
    let mut seen = FxHashSet::default();
    for (name, _) in listed(m) {
        let length = name.chars().count();
        out.check(tools::NAME_LENGTH, (1..=128).contains(&length), || {
            about(name, format!("has a name of {length} characters, not 1 to 128"))
        });
        match name.chars().find(|c| !c.is_ascii_alphanumeric() && !"_-.".contains(*c)) {
            Some(odd) => out.fail(tools::NAME_CHARSET, about(name, format!("has {odd:?} in its name"))),
            None => out.pass(tools::NAME_CHARSET),
        }
        out.check(NAME_UNIQUE, seen.insert(name), || about(name, "is listed twice"));
    }
}

/// The digests of the schemas that have passed, since lists are asked for again and again.
#[derive(Clone, Default)]
struct Schemas(FxHashSet<u64>);

impl Rule for Schemas {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        for (name, tool) in listed(m) {
            for (member, valid) in
                [("inputSchema", INPUT_SCHEMA_VALID), ("outputSchema", OUTPUT_SCHEMA_VALID)]
            {
                // One that is no object is for the shape rule to report.
                if !tool.get(member).is_object() || tool.get(member).has_unread() || !out.applies(&valid) {
                    continue;
                }
                let digest = FxBuildHasher.hash_one((member, tool.get(member).digest()));
                if !self.0.contains(&digest)
                    && judge_schema(name, member, &tool.get(member).to_value(), valid, m, out)
                    && self.0.len() < MAX_REMEMBERED
                {
                    self.0.insert(digest);
                }
            }
        }
    }
}

/// Whether there is nothing more to say about any tool with this schema.
fn judge_schema(
    name: &str,
    member: &str,
    schema: &Value,
    valid: [Req; 2],
    m: &Seen,
    out: &mut Checks,
) -> bool {
    let has_default = m.revision >= Revision::V2025_11_25;
    let dialect = dialect_of(schema, if has_default { Undeclared::Draft2020 } else { Undeclared::AnyDraft });
    let declared = &schema["$schema"];
    out.check(
        meta::SCHEMA_PREFER_2020_12,
        declared.as_str().is_none_or(|uri| uri.contains("2020-12")),
        || {
            about(
                name,
                format!("has an {member} in {:.80}, where 2020-12 is recommended", declared.to_string()),
            )
            .key("dialect")
        },
    );
    let flawed = |flaw: Unusable| about(name, format!("has an {member} that {flaw}"));
    let violation = match dialect.and_then(|dialect| Schema::follow_refs(schema, dialect)) {
        Err(invalid @ Unusable::Invalid(_)) if dialect_of(schema, Undeclared::AnyDraft).is_ok() => {
            flawed(invalid).remedy("it is valid in an older draft, so name that draft in \"$schema\"")
        }
        Err(invalid @ Unusable::Invalid(_)) => flawed(invalid),
        // The metaschema allows it, but no validator can use it.
        Err(dangling @ Unusable::DanglingRef(_)) => {
            flawed(dangling).warn_only().remedy("put what it names under \"$defs\" in the same schema")
        }
        Err(Unusable::UnknownDialect) => return true,
        _ => {
            out.pass(valid);
            return true;
        }
    };
    out.fail(valid, violation);
    false
}

/// Pages may overlap, so only a name with two meanings counts.
async fn names_across_pages(s: &Server) -> Verdict {
    let listing = List::Tools.declared(s).await?;
    let mut first = FxHashMap::default();
    for page in &listing.pages {
        for tool in listing.items_on(page) {
            let Some(name) = tool.get("name").as_str() else { continue };
            let (earlier, known) = *first.entry(name).or_insert((page, tool));
            ensure(std::ptr::eq(earlier, page) || known.to_value() == tool.to_value(), || {
                about(name, "is listed on two pages, with two definitions")
                    .showing([earlier, page].map(Reply::evidence).concat())
            })?;
        }
    }
    skip("not exercised: it needs a listed tool")
}

async fn list_tools_again(s: &Server) -> Verdict {
    let first = List::Tools.declared(s).await?;
    let mut verdict = skip("it needs a list of two or more tools, which stay the same");
    if first.keys().len() < 2 || !first.is_complete() {
        return verdict;
    }
    // Two tools come back in the same order by chance half the time.
    for _ in 0..if first.keys().len() < 6 { 10 } else { 2 } {
        match same_order(&first, &List::Tools.walk(s).await?) {
            Err(Stop::Skip(_)) => {}
            Ok(()) => verdict = Ok(()),
            breach => return breach,
        }
    }
    verdict
}

pub fn same_order(first: &Listing, again: &Listing) -> Verdict {
    if first.keys().len() < 2 || first.keys() != again.keys() {
        return skip("it needs a list of two or more tools, which stay the same");
    }
    let mut pairs = first.distinct().zip(again.distinct()).map(|((was, _), (is, _))| (was, is));
    let Some((was, is)) = pairs.find(|(was, is)| was != is) else { return Ok(()) };
    let pages = [first, again].into_iter().filter_map(|listing| listing.page_with(was));
    fail(
        Violation::new(format!("the same tools were listed in another order: {is:.60} where {was:.60} was"))
            .showing(pages.flat_map(Reply::evidence))
            .remedy("sort the tools, so that hosts can cache the list and the prompts that hold it"),
    )
}

async fn tools_are_listed(s: &Server) -> Verdict {
    is_answered(s, List::Tools).await
}

async fn tools_are_declared(s: &Server) -> Verdict {
    is_declared(s, List::Tools).await
}
