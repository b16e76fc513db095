//! Reading the files of each skill, and verifying them as a host does.

use protocol::text::grouped;
use reference::skills::digest_of;

use super::skill::{File, MAIN_FILE, Skill, Verdicts, is_digest};
use super::{directories, frontmatter, links};
use crate::common::contents;
use crate::common::inventory::Listing;
use crate::prelude::*;
use crate::resources::server::read;

/// How many supporting files are read in a run, and the largest.
const MAX_FILES: usize = 200;
const MAX_FILE_BYTES: f64 = (4 << 20) as f64;

pub fn register(suite: &mut Suite) {
    suite.server(skills::FILES_READABLE, read_skills).also([
        skills::CONTENT_MATCHES,
        skills::FRONTMATTER_PRESENT,
        skills::FRONTMATTER_MATCHES,
        skills::RESOURCE_METADATA,
        skills::LINKS_RESOLVE,
        skills::DIRECTORY_ANSWERED,
        skills::DIRECTORY_CHILDREN,
        skills::MANIFEST_COMPLETE,
    ]);
}

async fn read_skills(s: &Server) -> Verdict {
    let (listing, resources) = (List::Skills.declared(s).await?, List::Resources.listing(s).await?);
    skip_if(!s.declares("resources"), Skip::BlockedBy(skills::DECLARATION))?;
    let sample = Skill::sample(&listing)?;
    let (share, mut is_partial) = (MAX_FILES / sample.len(), listing.keys().len() > sample.len());
    let mut verdicts = Verdicts::default();
    for skill in sample.into_iter().filter(|skill| skill.root().is_some()) {
        let unlisted = File { uri: skill.uri, digest: None, size: None };
        let main = skill.files().find(|file| file.uri == skill.uri).unwrap_or(unlisted);
        // What is outside the skill could be anything, such as a web address that the server would fetch.
        let is_wanted = |file: &File| {
            skill.contains(file.uri)
                && file.uri != skill.uri
                && file.size.is_none_or(|size| size <= MAX_FILE_BYTES)
        };
        let supporting: Vec<_> = skill.files().filter(is_wanted).collect();
        is_partial |= supporting.len() > share || skill.files().any(|it| it.size > Some(MAX_FILE_BYTES));
        let spread = supporting.iter().copied().step_by(supporting.len().div_ceil(share).max(1));
        let mut lacks_a_file = false;
        for file in [main].into_iter().chain(spread) {
            let reply = read(s, file.uri).whole().send().await?;
            for (requirement, verdict) in judge(skill, file, &reply, &resources) {
                lacks_a_file |= requirement == skills::FILES_READABLE && verdict.is_err();
                verdicts.add(skill, requirement, verdict)?;
            }
        }
        // Its directory would only show again that the file is not there.
        if !lacks_a_file {
            directories::judge(s, skill, &mut verdicts).await?;
        }
    }
    if is_partial {
        s.run().note("the server has more skills, or files of skills, than were read");
    }
    verdicts.record(s).await
}

fn judge(skill: Skill, file: File, reply: &Reply, resources: &Listing) -> Vec<(Req, Verdict)> {
    let item = match contents::of(reply, file.uri, &format!("reading {} of {skill}", skill.quote(file.uri))) {
        Ok(item) => item,
        Err(Stop::Violation(violation)) => {
            return vec![(skills::FILES_READABLE, fail(violation.key(skill.name)))];
        }
        Err(other) => return vec![(skills::FILES_READABLE, Err(other))],
    };
    let mut verdicts = vec![(skills::FILES_READABLE, Ok(()))];
    let Some(bytes) = contents::bytes(item) else { return verdicts };
    verdicts.push((skills::CONTENT_MATCHES, is_as_listed(skill, file, &bytes, item.get("text").exists())));
    if file.uri == skill.uri {
        let text = String::from_utf8_lossy(&bytes);
        let listed = resources.distinct().find(|(uri, _)| *uri == skill.uri).map(|(_, listed)| listed);
        verdicts.extend(frontmatter::judge(skill, &text));
        verdicts.push((skills::RESOURCE_METADATA, is_described(skill, item, listed)));
        verdicts.push((skills::LINKS_RESOLVE, links::resolve(skill, &text)));
    }
    for (_, verdict) in &mut verdicts {
        if let Err(Stop::Violation(violation)) = verdict {
            violation.evidence = reply.evidence();
        }
    }
    verdicts
}

fn is_as_listed(skill: Skill, file: File, bytes: &[u8], is_text: bool) -> Verdict {
    let (digest, size) =
        file.digest.zip(file.size).or_skip("no entry gives the digest and size of a file")?;
    let breach = |what: String| {
        let violation =
            skill.violation(format!("gives {} {what}, so hosts refuse the file", skill.quote(file.uri)));
        let text = String::from_utf8_lossy(bytes);
        let lengths = [text.chars().count(), text.encode_utf16().count()].map(|length| length as f64);
        let remedy = match is_text {
            true if text.len() as f64 != size && lengths.contains(&size) => "count bytes, not characters",
            true if text.contains('\n') && digest_of(text.replace('\n', "\r\n").as_bytes()) == digest => {
                "serve the file's own line ends"
            }
            true if text.contains(char::REPLACEMENT_CHARACTER) => "serve a file that is not UTF-8 as a blob",
            _ => "take size and digest from the very bytes that resources/read returns",
        };
        violation.remedy(remedy)
    };
    ensure(bytes.len() as f64 == size, || {
        breach(format!("{} bytes, but it has {}", grouped(size as usize), grouped(bytes.len())))
    })?;
    skip_if(!is_digest(digest), Skip::BlockedBy(skills::DIGEST_FORMAT))?;
    ensure(digest_of(bytes) == digest, || breach("a digest that its content does not have".into()))
}

/// `listed` is the entry of SKILL.md in `resources/list`, which it need not have.
fn is_described(skill: Skill, item: Json, listed: Option<Json>) -> Verdict {
    for given in [Some(item), listed].into_iter().flatten().map(|it| it.get("mimeType")) {
        let is_markdown = given.as_str().is_some_and(|it| it.split(';').next() == Some("text/markdown"));
        let given = given.as_str().unwrap_or("no type");
        ensure(is_markdown, || {
            skill.violation(format!("serves {MAIN_FILE} with {given:.60}, not as text/markdown"))
        })?;
    }
    let Some(listed) = listed else { return Ok(()) };
    let is_copied = |field| {
        let [theirs, own] =
            [listed, skill.entry.get("frontmatter")].map(|it| it.get(field).as_str().map(str::trim));
        theirs == own
    };
    ensure(is_copied("name"), || {
        skill.violation(format!("is named {:.60} in resources/list", listed.get("name")))
    })?;
    ensure(is_copied("description"), || {
        skill.violation("is in resources/list without the description of its frontmatter")
    })
}
