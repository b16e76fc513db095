//! `resources/directory/read`, held against the files that entries list.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use protocol::model::DIRECTORY_TYPE;

use super::methods::{MISSING, is_refused};
use super::skill::{Skill, UNLISTED, Verdicts};
use crate::common::contents::is_out_of_reach;
use crate::common::inventory::MAX_BYTES;
use crate::prelude::*;

/// The most directories of one skill that are read, and the most pages of each.
const MAX_DIRECTORIES: usize = 4;
const MAX_PAGES: usize = 200;
const NOT_DECLARED: &str = "the server does not declare directoryRead";

pub fn register(suite: &mut Suite) {
    suite.server(skills::DIRECTORY_UNKNOWN_CODE, read_missing_directories);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Child {
    File,
    Directory,
}

fn read<'a>(s: &'a Peer, uri: &str) -> Request<'a> {
    skills::request(s, Method::ReadDirectory).param("uri", uri)
}

pub async fn judge<'a>(s: &Server, skill: Skill<'a>, verdicts: &mut Verdicts<'a>) -> Verdict {
    if !s.serves(Method::ReadDirectory) {
        let both = [skills::DIRECTORY_ANSWERED, skills::DIRECTORY_CHILDREN];
        return both.into_iter().try_for_each(|requirement| s.record(requirement, skip(NOT_DECLARED)));
    }
    let mut directories = Vec::from_iter(skill.root().map(String::from));
    for nth in 0..MAX_DIRECTORIES {
        let Some(uri) = directories.get(nth).cloned() else { break };
        let expected = children_in(skill, &uri);
        let below = expected.iter().filter(|(_, child)| **child == Child::Directory);
        directories.extend(below.map(|(name, _)| format!("{uri}/{name}")));
        let place = if nth == 0 { "its root".into() } else { skill.quote(&uri) };
        let pages = read_directory(s, skill, &uri, &place).await;
        if let Ok(pages) = &pages {
            let (requirement, verdict) = compare(skill, &place, &uri, pages, &expected);
            verdicts.add(skill, requirement, verdict)?;
        }
        verdicts.add(skill, skills::DIRECTORY_ANSWERED, pages.map(drop))?;
    }
    Ok(())
}

/// The children of `directory` by their names, as the skill's entry has them.
fn children_in<'a>(skill: Skill<'a>, directory: &str) -> BTreeMap<&'a str, Child> {
    let uris = skill.files().map(|file| file.uri).chain([skill.uri]);
    let paths = uris.filter_map(|uri| uri.strip_prefix(directory)?.strip_prefix('/'));
    let child = |path: &'a str| {
        path.split_once('/').map_or((path, Child::File), |(name, _)| (name, Child::Directory))
    };
    paths.map(child).filter(|(name, _)| *name != "..").collect()
}

async fn read_directory(s: &Server, skill: Skill<'_>, uri: &str, place: &str) -> Verdict<Vec<Reply>> {
    let (mut request, mut pages) = (read(s, uri), Vec::new());
    loop {
        let page = request.send().await?;
        ensure(page.is_result(), || {
            let violation = skill.violation(format!("got {page} for resources/directory/read of {place}"));
            violation.showing(page.evidence()).warn_only_if(is_out_of_reach(&page))
        })?;
        skip_if(!page.result().get("resources").is_array(), Skip::BlockedBy(skills::SHAPE))?;
        let cursor = page.result().get("nextCursor").as_str().map(String::from);
        pages.push(page);
        let Some(cursor) = cursor else { return Ok(pages) };
        let is_loop = pages.iter().rev().skip(1).any(|it| it.result().get("nextCursor") == cursor.as_str());
        ensure(!is_loop, || {
            skill.violation(format!("gets one page after another for {place}, with no end")).warn_only()
        })?;
        let bytes: usize = pages.iter().filter_map(|it| it.response.as_ref()).map(|it| it.text().len()).sum();
        skip_if(pages.len() == MAX_PAGES || bytes > MAX_BYTES, "a directory is longer than we read")?;
        request = read(s, uri).param("cursor", cursor);
    }
}

fn compare(
    skill: Skill,
    place: &str,
    uri: &str,
    pages: &[Reply],
    expected: &BTreeMap<&str, Child>,
) -> (Req, Verdict) {
    let shown =
        |what: String| fail(skill.violation(what).showing(pages.iter().take(1).flat_map(Reply::evidence)));
    let breach = |what: String| (skills::DIRECTORY_CHILDREN, shown(format!("lists {place} {what}")));
    let listed = pages.iter().flat_map(|page| page.result().get("resources").items());
    let decoded = |name: &str| percent_decode_str(name).decode_utf8_lossy().into_owned();
    let mut found = BTreeMap::new();
    for (child, item) in listed.filter_map(|item| Some((item.get("uri").as_str()?, item))) {
        let name = child.strip_prefix(uri).and_then(|rest| rest.strip_prefix('/')).unwrap_or_default();
        if name.is_empty() || name.contains('/') {
            let what =
                if child.ends_with('/') { "which ends in a slash" } else { "which is not a direct child" };
            return breach(format!("with {}, {what}", skill.quote(child)));
        }
        found.insert(
            decoded(name),
            if item.get("mimeType") == DIRECTORY_TYPE { Child::Directory } else { Child::File },
        );
    }
    for (name, child) in expected {
        match found.remove(&decoded(name)) {
            None => return breach(format!("without {:?}, which its entry has", clip(name, 80))),
            Some(kind) if kind != *child => {
                let what = if kind == Child::File { "a directory, but not of" } else { "a file, but of" };
                return breach(format!(
                    "with {:?}, which is {what} the type {DIRECTORY_TYPE}",
                    clip(name, 80)
                ));
            }
            Some(_) => {}
        }
    }
    // An entry has no place for an empty directory.
    match found.into_iter().find(|(_, child)| *child == Child::File).filter(|_| skill.has_manifest()) {
        Some((name, _)) => {
            let what = format!(
                "has the file {:?} in {place}, but not in its entry, so hosts do not read it",
                clip(&name, 80)
            );
            (skills::MANIFEST_COMPLETE, shown(what))
        }
        None => (skills::DIRECTORY_CHILDREN, Ok(())),
    }
}

async fn read_missing_directories(s: &Server) -> Verdict {
    skip_if(!s.serves(Method::ReadDirectory), NOT_DECLARED)?;
    let (listing, made_up) = (List::Skills.listing(s).await?, format!("skill://{MISSING}"));
    skip_if(listing.pages.is_empty(), UNLISTED)?;
    let listed = Skill::sample(&listing).unwrap_or_default().into_iter().find(|it| it.root().is_some());
    let probes = [(made_up.as_str(), "a directory that does not exist")]
        .into_iter()
        .chain(listed.map(|it| (it.uri, "a file")));
    for (uri, what) in probes {
        let reply = read(s, uri).unlawful().send().await?;
        let is_unknown = reply.error_code() == Some(code::METHOD_NOT_FOUND);
        skip_if(is_unknown && listed.is_some(), Skip::BlockedBy(skills::DIRECTORY_ANSWERED))?;
        is_refused(s, &reply, &format!("resources/directory/read of {what}"))?;
    }
    Ok(())
}
