//! How a host loads a skill. The sign that it has used a SKILL.md is that it reads a file which that links to.

use protocol::model::SKILLS_EXTENSION;
use reference::intercept::{Interceptor, on_capabilities, on_incoming};
use reference::skills::{digest_of, file_entry};

use crate::prelude::*;

const MAIN: &str = "skill://brewing/SKILL.md";
const LINKED: &str = "skill://brewing/references/steps.md";
/// In the entry, but nothing mentions it.
const UNMENTIONED: &str = "skill://brewing/assets/spare.md";
/// Linked to, but not in the entry.
const UNLISTED: &str = "skill://brewing/references/late.md";

const MAIN_TEXT: &str = "---\nname: brewing\ndescription: Brews tea.\n---\n\n\
    Follow [the steps](references/steps.md), and then [the rest](references/late.md).\n";
const OTHER_TEXT: &str = "Boil the water.\n";

pub fn register(suite: &mut Suite) {
    let verifying =
        [skills::CLIENT_VERIFIES_DIGEST, skills::CLIENT_VERIFIES_SIZE, skills::CLIENT_VERIFIES_FRONTMATTER];
    suite
        .client(skills::CLIENT_NO_PREFETCH, load_a_skill)
        .also(skills::CLIENT_LISTED_ONLY)
        .also(verifying)
        .shared();
}

fn entry() -> Value {
    let files = [(MAIN, MAIN_TEXT), (LINKED, OTHER_TEXT), (UNMENTIONED, OTHER_TEXT)];
    json!({
        "uri": MAIN,
        "frontmatter": {"name": "brewing", "description": "Brews tea."},
        "resources": files.map(|(uri, text)| file_entry(uri, text.as_bytes())),
    })
}

/// As an interceptor, which leaves other resources to the scenarios that share the launch.
fn serving(entry: Value) -> ScriptedServer {
    let declaring = on_capabilities(|declared| declared["extensions"][SKILLS_EXTENSION] = json!({}));
    let answering = on_incoming(move |_, wire| {
        let mut result = match (wire.request().method?, wire.params()["uri"].as_str()) {
            (Method::ListSkills, _) => json!({"skills": [entry]}),
            (Method::GetSkill, Some(MAIN)) => json!({"skill": entry}),
            (Method::ReadResource, Some(uri @ (MAIN | LINKED | UNMENTIONED | UNLISTED))) => {
                let text = if uri == MAIN { MAIN_TEXT } else { OTHER_TEXT };
                json!({"contents": [{"uri": uri, "mimeType": "text/markdown", "text": text}]})
            }
            _ => return None,
        };
        if wire.revision().is_stateless() {
            (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
        }
        Some(wire.reply(result))
    });
    ScriptedServer::new().intercept(declaring.and(answering))
}

fn read_of<'r>(record: &'r LaunchRecord, uri: &str) -> Option<&'r Entry> {
    record.of(Method::ReadResource).find(|read| read.params().get("uri") == uri)
}

async fn load_a_skill(c: &Client) -> Verdict {
    let record = c.launch(serving(entry())).await?;
    let listing = record.of(Method::ListSkills).next().or_skip("the driver does not list skills")?;
    let (main, spare) = (read_of(&record, MAIN), read_of(&record, UNMENTIONED));
    let prefetched =
        |read| shown("the client read a file of a skill that nothing refers to", [listing, read]).warn_only();
    c.record(skills::CLIENT_NO_PREFETCH, spare.map_or(Ok(()), |read| fail(prefetched(read))));
    let Some(main) = main.filter(|_| read_of(&record, LINKED).is_some()) else {
        return skip("the driver has to load each skill, and read the files that its SKILL.md links to");
    };
    let unlisted = read_of(&record, UNLISTED);
    let strayed =
        |read| shown("the client read a file of a skill that the skill's entry does not list", [main, read]);
    c.record(skills::CLIENT_LISTED_ONLY, unlisted.map_or(Ok(()), |read| fail(strayed(read))));

    let lies: [(Req, &str, &str, Value); 3] = [
        (skills::CLIENT_VERIFIES_DIGEST, "digest", "/resources/0/digest", digest_of(b"another").into()),
        (skills::CLIENT_VERIFIES_SIZE, "size", "/resources/0/size", (MAIN_TEXT.len() - 1).into()),
        (
            skills::CLIENT_VERIFIES_FRONTMATTER,
            "description",
            "/frontmatter/description",
            "Brews coffee.".into(),
        ),
    ];
    for (requirement, what, pointer, value) in lies {
        let mut entry = entry();
        entry.pointer_mut(pointer).into_iter().for_each(|member| *member = value.clone());
        let record = c.launch(serving(entry).unlawful()).await?;
        c.record(requirement, goes_no_further(&record, what, spare.is_some()));
    }
    Ok(())
}

fn goes_no_further(record: &LaunchRecord, what: &str, reads_everything: bool) -> Verdict {
    let main = read_of(record, MAIN).or_skip("this time the client did not read SKILL.md")?;
    read_of(record, LINKED).map_or(Ok(()), |linked| {
        // Then it may not have used SKILL.md.
        skip_if(reads_everything, Skip::BlockedBy(skills::CLIENT_NO_PREFETCH))?;
        let message =
            format!("the client followed a link in a SKILL.md whose {what} is not that of its entry");
        fail(shown(message, [main, linked]))
    })
}
