//! `skills/list` and `skills/get`.

use std::collections::BTreeMap;

use super::skill::{MAIN_FILE, Skill, UNLISTED, Verdicts};
use crate::common::contents::is_out_of_reach;
use crate::common::inventory::{End, Listing};
use crate::prelude::*;

pub const MISSING: &str = "caliper-no-such-skill";

pub fn register(suite: &mut Suite) {
    suite.server(skills::LIST_ANSWERED, list_skills).also([skills::NAME_UNIQUE, skills::MANIFEST_COMPLETE]);
    suite.server(skills::GET_ANSWERED, get_listed_skills);
    suite.server(skills::GET_UNKNOWN_CODE, get_missing_skills);
}

async fn list_skills(s: &Server) -> Verdict {
    let listing = List::Skills.declared(s).await?;
    if let (End::Refused(reply), []) = (&listing.end, &listing.pages[..]) {
        let keeps_to_its_revision = !s.revision().is_stateless() && s.run().profile.is_dual_era();
        skip_if(
            keeps_to_its_revision && reply.error_code() == Some(code::METHOD_NOT_FOUND),
            "the server has skills only from 2026-07-28, for which the extension is written",
        )?;
        let violation = reply.violation(format!("skills are declared, but skills/list got {reply}"));
        return fail(violation.warn_only_if(is_out_of_reach(reply)));
    }
    listing.pages.first().inspect(|page| s.cite(page));
    let all: Vec<_> = listing.distinct().filter_map(|(_, entry)| Skill::of(entry)).collect();
    s.record(skills::NAME_UNIQUE, names_differ(&listing, &all))?;
    if let Some(violation) = nested_file_left_out(&all) {
        s.record(skills::MANIFEST_COMPLETE, fail(violation))?;
    }
    Ok(())
}

fn names_differ(listing: &Listing, all: &[Skill]) -> Verdict {
    skip_if(all.len() < 2, "the server lists fewer than two skills")?;
    let mut seen = FxHashSet::default();
    all.iter().find(|skill| !seen.insert(skill.name)).map_or(Ok(()), |skill| {
        let evidence = listing.page_with(skill.uri).map(Reply::evidence).unwrap_or_default();
        fail(
            skill
                .violation("has the name of another, so a host has to tell them apart by their paths")
                .showing(evidence),
        )
    })
}

/// The files of a skill inside another are files of that one too.
fn nested_file_left_out(all: &[Skill]) -> Option<Violation> {
    let by_uri: BTreeMap<_, _> = all.iter().map(|skill| (skill.uri, skill)).collect();
    all.iter().filter(|outer| outer.has_manifest()).find_map(|outer| {
        let (start, own) =
            (format!("{}/", outer.root()?), outer.files().map(|it| it.uri).collect::<FxHashSet<_>>());
        let inside = by_uri.range(start.as_str()..).take_while(|(uri, _)| uri.starts_with(&start));
        let mut files = inside.filter(|(uri, _)| **uri != outer.uri).flat_map(|(_, inner)| inner.files());
        let file = files.find(|file| file.uri.starts_with(&start) && !own.contains(file.uri))?;
        Some(outer.violation(format!("does not list {}, a file of a skill inside it", outer.quote(file.uri))))
    })
}

async fn get_listed_skills(s: &Server) -> Verdict {
    let listing = List::Skills.declared(s).await?;
    let mut verdicts = Verdicts::default();
    for skill in Skill::sample(&listing)? {
        verdicts.add(skill, skills::GET_ANSWERED, is_its_entry(skill, &skill.get(s).send().await?))?;
    }
    verdicts.record(s).await
}

fn is_its_entry(skill: Skill, reply: &Reply) -> Verdict {
    let breach =
        |what: String| skill.violation(format!("is listed, but skills/get {what}")).showing(reply.evidence());
    ensure(reply.is_result(), || breach(format!("got {reply}")).warn_only_if(is_out_of_reach(reply)))?;
    let got = Skill::of(reply.result().get("skill")).or_skip(Skip::BlockedBy(skills::SHAPE))?;
    ensure(got.uri == skill.uri, || breach("returned the entry for another uri".into()))?;
    // A list may come from a cache.
    ensure(got.is_like(skill), || breach("gives it other files or frontmatter".into()).warn_only())
}

async fn get_missing_skills(s: &Server) -> Verdict {
    let listing = List::Skills.declared(s).await?;
    skip_if(listing.pages.is_empty(), UNLISTED)?;
    let all = Skill::sample(&listing).unwrap_or_default();
    let supporting = all.iter().flat_map(|skill| skill.files()).find(|file| !file.uri.ends_with(MAIN_FILE));
    let made_up = format!("skill://{MISSING}/{MAIN_FILE}");
    let probes = [(made_up.as_str(), "a skill that does not exist")]
        .into_iter()
        .chain(supporting.map(|file| (file.uri, "a supporting file")));
    for (uri, what) in probes {
        let reply = skills::request(s, Method::GetSkill).param("uri", uri).unlawful().send().await?;
        if reply.error_code() == Some(code::METHOD_NOT_FOUND) {
            let violation = reply.violation(format!("skills are declared, but skills/get got {reply}"));
            return if all.is_empty() { fail(violation) } else { blocked_by(skills::GET_ANSWERED) };
        }
        is_refused(s, &reply, &format!("skills/get for {what}"))?;
    }
    Ok(())
}

/// For a request that names nothing of the kind that it asks for.
pub fn is_refused(s: &Server, reply: &Reply, what: &str) -> Verdict {
    // The code is meant to be that of resources/read, which was another before 2026-07-28.
    let is_older_code = !s.revision().is_stateless() && reply.error_code() == Some(code::RESOURCE_NOT_FOUND);
    skip_if(is_out_of_reach(reply), format!("{what} got {reply}"))?;
    ensure(is_older_code || reply.error_code() == Some(code::INVALID_PARAMS), || {
        // A server may generate a skill for any name.
        let is_generated = reply.request().is_some_and(|asked| {
            asked.params().get("uri").as_str().is_some_and(|uri| reply.result().path("skill.uri") == uri)
        });
        reply.violation(format!("{what} got {reply}, not error -32602")).warn_only_if(is_generated)
    })
}
