//! One entry of `skills/list` or `skills/get`.

use crate::common::inventory::Listing;
use crate::prelude::*;

pub const MAIN_FILE: &str = "SKILL.md";
pub const UNLISTED: &str = "skills/list got no result";
/// The most listed skills that are asked for, or read.
const MAX_SKILLS: usize = 25;

#[derive(Clone, Copy)]
pub struct Skill<'a> {
    pub uri: &'a str,
    pub name: &'a str,
    pub entry: Json<'a>,
}

/// A file in an entry.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub uri: &'a str,
    pub digest: Option<&'a str>,
    pub size: Option<f64>,
}

impl<'a> Skill<'a> {
    /// `None` for an entry that the shape rule reports.
    pub fn of(entry: Json<'a>) -> Option<Self> {
        Some(Self { uri: entry.get("uri").as_str()?, name: entry.path("frontmatter.name").as_str()?, entry })
    }

    /// The listed skills to look into, spread over the list.
    pub fn sample(listing: &'a Listing) -> Verdict<Vec<Self>> {
        let sample: Vec<_> =
            listing.sample(MAX_SKILLS).into_iter().filter_map(|(_, entry)| Self::of(entry)).collect();
        skip_if(listing.pages.is_empty(), UNLISTED)?;
        skip_if(sample.is_empty(), "the server lists no skill")?;
        Ok(sample)
    }

    /// The URI of its directory, with no slash at the end.
    pub fn root(self) -> Option<&'a str> {
        self.uri.strip_suffix(MAIN_FILE)?.strip_suffix('/')
    }

    /// Where `uri` is, from its directory.
    pub fn path_of(self, uri: &str) -> Option<&str> {
        uri.strip_prefix(self.root()?)?.strip_prefix('/')
    }

    /// Whether `uri` is below its directory, with no `..` that could lead out of it.
    pub fn contains(self, uri: &str) -> bool {
        self.path_of(uri).is_some_and(|path| path.split('/').all(|it| it != ".."))
    }

    /// Whether it lists its files. Otherwise they are generated.
    pub fn has_manifest(self) -> bool {
        self.entry.get("resources").is_array()
    }

    pub fn files(self) -> impl Iterator<Item = File<'a>> + Clone {
        self.entry.get("resources").items().filter_map(|file| {
            let (digest, size) = (file.get("digest").as_str(), file.get("size").as_f64());
            Some(File { uri: file.get("uri").as_str()?, digest, size })
        })
    }

    /// Names the file at `uri` for a message.
    pub fn quote(self, uri: &str) -> String {
        format!("{:?}", clip(self.path_of(uri).unwrap_or(uri), 100))
    }

    /// A breach that begins with its name, and is filed under it.
    pub fn violation(self, what: impl std::fmt::Display) -> Violation {
        Violation::new(format!("{self} {what}")).key(self.name)
    }

    pub fn get(self, s: &Peer) -> Request<'_> {
        skills::request(s, Method::GetSkill).param("uri", self.uri).whole()
    }

    /// Whether another entry says the same of the skill's files and frontmatter, in whatever order.
    pub fn is_like(self, other: Skill) -> bool {
        let files = |skill: Skill| {
            let file = |it: File| (it.uri.to_owned(), it.digest.map(String::from), it.size.map(f64::to_bits));
            skill.files().map(file).collect::<FxHashSet<_>>()
        };
        files(self) == files(other)
            && self.entry.get("frontmatter").to_value() == other.entry.get("frontmatter").to_value()
    }
}

impl std::fmt::Display for Skill<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the skill {:?}", clip(self.name, 70))
    }
}

/// Verdicts that rest on the entries of skills.
#[derive(Default)]
pub struct Verdicts<'a>(Vec<(Skill<'a>, Req, Verdict)>);

impl<'a> Verdicts<'a> {
    /// A loss is passed on at once.
    pub fn add(&mut self, skill: Skill<'a>, requirement: Req, verdict: Verdict) -> Verdict {
        match verdict {
            Err(lost @ Stop::Lost(_)) => return Err(lost),
            verdict => self.0.push((skill, requirement, verdict)),
        }
        Ok(())
    }

    /// Records them, but no breach by a skill that the server has changed since it listed it.
    pub async fn record(self, s: &Server) -> Verdict {
        let (breaches, others): (Vec<_>, Vec<_>) =
            self.0.into_iter().partition(|(.., it)| matches!(it, Err(Stop::Violation(_))));
        others.into_iter().try_for_each(|(_, requirement, verdict)| s.record(requirement, verdict))?;
        if !breaches.is_empty() {
            let listing = List::Skills.walk(s).await?;
            let now: FxHashMap<_, _> = listing.distinct().collect();
            for (skill, requirement, breach) in breaches {
                let is_stale =
                    now.get(skill.uri).and_then(|it| Skill::of(*it)).is_none_or(|it| !it.is_like(skill));
                s.record(
                    requirement,
                    skip_if(is_stale, format!("{skill} changed while it was being read")).and(breach),
                )?;
            }
        }
        skip("no skill could be read")
    }
}

pub fn is_digest(text: &str) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_digit() || (b'a'..=b'f').contains(&byte);
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && hex.bytes().all(is_digit))
}
