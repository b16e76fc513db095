//! What an entry shows by itself. Members that are missing or mistyped are left to the shape rule.

use percent_encoding::percent_decode_str;
use protocol::Method::{Discover, GetSkill, Initialize, ListSkills};
use protocol::model::SKILLS_EXTENSION;
use protocol::text::grouped;
use values::formats;

use super::skill::{MAIN_FILE, Skill, is_digest};
use crate::prelude::*;

const MAX_FILES: usize = 512;
const MAX_BYTES: usize = 16 << 20;

/// What is wrong with an entry, in words that follow the skill's name.
type Flaw = fn(Skill) -> Option<Violation>;

static OF_ANY_ENTRY: [(&Req, Flaw); 4] = [
    (&skills::URI_NAMES_SKILL, uri_flaw),
    (&skills::URI_SYNTAX, syntax_flaw),
    (&skills::NAME_FORMAT, name_flaw),
    (&skills::FRONTMATTER_FIELDS, field_flaw),
];
static OF_A_MANIFEST: [(&Req, Flaw); 3] = [
    (&skills::MANIFEST_COMPLETE, manifest_flaw),
    (&skills::DIGEST_FORMAT, digest_flaw),
    (&skills::WITHIN_LIMITS, size_flaw),
];

pub fn register(suite: &mut Suite) {
    suite
        .rule(skills::DECLARATION, Reads::Methods(&[Initialize, Discover]), declaration)
        .only(&[Form::Result])
        .needs("a server that declares skills");
    let judged: Vec<Req> =
        OF_ANY_ENTRY.iter().chain(&OF_A_MANIFEST).map(|(requirement, _)| **requirement).collect();
    suite
        .rule(judged, Reads::Methods(&[ListSkills, GetSkill]), entries)
        .only(&[Form::Result])
        .needs("a skill");
}

fn declaration(m: &Seen, out: &mut Checks) {
    let capabilities = m.result().get("capabilities");
    let settings = capabilities.get("extensions").get(SKILLS_EXTENSION);
    let flaw = match settings.get("directoryRead") {
        _ if !settings.exists() || settings.is_null() => return,
        // On 2026-07-28 the shape rule reports that.
        _ if !settings.is_object() && m.revision.is_stateless() => return,
        _ if !settings.is_object() => format!("with {settings:.60}, not an object"),
        flag if flag.exists() && flag.as_bool().is_none() => {
            format!("with directoryRead {flag:.60}, not a boolean")
        }
        _ if !capabilities.get("resources").exists() => {
            "without resources, by which their files are read".into()
        }
        _ => return out.pass(skills::DECLARATION),
    };
    out.fail(skills::DECLARATION, format!("the server declares skills {flaw}"));
}

fn entries(m: &Seen, out: &mut Checks) {
    if !m.talk.capabilities(Role::Server).is_some_and(skills::are_declared) {
        return;
    }
    let entries = m.result().get("skills").items().chain([m.result().get("skill")]);
    for skill in entries.filter(|entry| !entry.has_unread()).filter_map(Skill::of) {
        let of_manifest = OF_A_MANIFEST.iter().filter(|_| skill.has_manifest());
        for (requirement, flaw) in OF_ANY_ENTRY.iter().chain(of_manifest) {
            match flaw(skill) {
                Some(violation) => out.fail(**requirement, violation),
                None => out.pass(**requirement),
            }
        }
    }
}

fn uri_flaw(skill: Skill) -> Option<Violation> {
    let Some(root) = skill.root() else {
        return Some(skill.violation(format!("has a uri that does not end in /{MAIN_FILE}")));
    };
    let directory = percent_decode_str(root.rsplit('/').next()?).decode_utf8_lossy();
    (directory != skill.name).then(|| {
        skill
            .violation(format!("is in the directory {:?}, so hosts do not load it", clip(&directory, 70)))
            .remedy("give the directory and the name in the frontmatter the same spelling")
    })
}

fn syntax_flaw(skill: Skill) -> Option<Violation> {
    let authority = skill.uri.strip_prefix("skill://").and_then(|rest| rest.split('/').next());
    let flaw = match authority {
        Some(name) if name.is_empty() || name.contains([':', '@', '[']) => "does not begin with a plain name",
        _ => formats::uri_flaw(skill.uri)?,
    };
    Some(skill.violation(format!("has a uri that {flaw}")))
}

/// Agent Skills speaks of Unicode letters and then gives a to z, so any letter that is not a capital passes.
fn name_flaw(skill: Skill) -> Option<Violation> {
    let is_allowed = |c: char| c == '-' || (c.is_alphanumeric() && !c.is_uppercase());
    let flaw = match skill.name.chars().find(|c| !is_allowed(*c)) {
        Some(stray) => format!("has {stray:?} in its name"),
        None if !(1..=64).contains(&skill.name.chars().count()) => {
            "has a name that is not 1 to 64 characters".into()
        }
        None if skill.name.split('-').any(str::is_empty) => {
            "has a name with a hyphen at an end, or two in a row".into()
        }
        None => return None,
    };
    Some(skill.violation(flaw).remedy("use lower-case letters, digits and single hyphens"))
}

fn field_flaw(skill: Skill) -> Option<Violation> {
    let frontmatter = skill.entry.get("frontmatter");
    for (field, most) in [("description", 1024), ("compatibility", 500)] {
        let Some(text) = frontmatter.get(field).as_str() else { continue };
        let length = text.trim().chars().count();
        if !(1..=most).contains(&length) {
            let (length, most) = (grouped(length), grouped(most));
            return Some(skill.violation(format!("has a {field} of {length} characters, not 1 to {most}")));
        }
    }
    frontmatter.get("metadata").entries().find_map(|(key, value)| {
        let flaw = match value.as_str() {
            _ if key.starts_with("io.modelcontextprotocol/") => "is reserved for extensions".into(),
            None => format!("is {}, not a string", value.type_of()),
            Some(_) => return None,
        };
        Some(skill.violation(format!("has the metadata {:?}, which {flaw}", clip(key, 60))).warn_only())
    })
}

fn manifest_flaw(skill: Skill) -> Option<Violation> {
    let mut seen = FxHashSet::default();
    for uri in skill.files().map(|file| file.uri) {
        if !skill.contains(uri) && skill.root().is_some() {
            return Some(
                skill.violation(format!("lists {}, which is outside its directory", skill.quote(uri))),
            );
        }
        if !seen.insert(uri) {
            return Some(skill.violation(format!("lists {} twice", skill.quote(uri))));
        }
    }
    (!seen.contains(skill.uri) && skill.root().is_some())
        .then(|| skill.violation(format!("does not list its own {MAIN_FILE} in resources")))
}

fn digest_flaw(skill: Skill) -> Option<Violation> {
    let (uri, digest) =
        skill.files().find_map(|it| Some((it.uri, it.digest.filter(|digest| !is_digest(digest))?)))?;
    let (file, digest) = (skill.quote(uri), clip(digest, 24));
    Some(skill.violation(format!(
        "gives {file} the digest {digest:?}, not sha256: and 64 lower-case hexadecimal digits"
    )))
}

fn size_flaw(skill: Skill) -> Option<Violation> {
    let (files, bytes) =
        (skill.files().count(), skill.files().filter_map(|it| it.size).sum::<f64>() as usize);
    (files > MAX_FILES || bytes > MAX_BYTES).then(|| {
        let (files, bytes) = (grouped(files), grouped(bytes));
        skill.violation(format!(
            "has {files} files and {bytes} bytes; hosts need take only {MAX_FILES} and 16 MiB"
        ))
    })
}
