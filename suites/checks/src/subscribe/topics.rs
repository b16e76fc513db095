//! What a server may have promised to announce changes of, and how to tell that it has changed.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::filters::{are_related, filter_key};
use crate::common::inventory::Listing;
use crate::prelude::*;
use crate::resources::server::{MAX_READ, read};

/// The listed resources that we subscribe to.
pub fn watchable<'a>(s: &Server, listing: &'a Listing) -> Vec<&'a str> {
    let most = if s.declares("resources.subscribe") { MAX_READ } else { 0 };
    listing.sample(most).into_iter().map(|(uri, _)| uri).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic<'a> {
    Tools,
    Resources,
    Prompts,
    Resource(&'a str),
}

impl Topic<'_> {
    pub const LISTS: [Self; 3] = [Self::Tools, Self::Resources, Self::Prompts];

    pub fn notification(self) -> Method {
        match self {
            Self::Tools => Method::ToolsChanged,
            Self::Resources => Method::ResourcesChanged,
            Self::Prompts => Method::PromptsChanged,
            Self::Resource(_) => Method::ResourceUpdated,
        }
    }

    pub fn requirement(self) -> Req {
        match self {
            Self::Tools => tools::LIST_CHANGED,
            Self::Resources => resources::LIST_CHANGED,
            Self::Prompts => prompts::LIST_CHANGED,
            Self::Resource(_) => resources::UPDATED_DELIVERED,
        }
    }

    pub fn is_in(self, filter: Json) -> bool {
        let member = filter_key(self.notification()).map_or(Json::MISSING, |key| filter.get(key));
        match self {
            Self::Resource(uri) => member.items().any(|item| item == uri),
            _ => member.is_true(),
        }
    }

    /// Whether `m` may tell of its change. An update for none of the `watched` may be for a part of any.
    pub fn is_told_by(self, m: &Message, watched: &[&str]) -> bool {
        let Self::Resource(uri) = self else { return m.is(self.notification()) };
        let updated = m.is(self.notification()).then(|| m.params().get("uri").as_str().unwrap_or_default());
        updated.is_some_and(|it| are_related(it, uri) || !watched.iter().any(|other| are_related(it, other)))
    }

    /// A digest of it, if it can be read and the server has declared that it tells of its changes.
    pub async fn state(self, s: &Server) -> Verdict<Option<u64>> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let list = match self {
            Self::Tools => List::Tools,
            Self::Resources => List::Resources,
            Self::Prompts => List::Prompts,
            Self::Resource(uri) => {
                let reply = read(s, uri).whole().send().await?;
                let contents = reply.result().get("contents");
                return Ok(contents.exists().then(|| hasher.hash_one(contents.to_value())));
            }
        };
        if !s.declares(&format!("{}.listChanged", list.capability())) {
            return Ok(None);
        }
        let listing = list.walk(s).await?;
        Ok(listing.is_complete().then(|| hasher.hash_one(listing.keys())))
    }
}

impl fmt::Display for Topic<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tools => f.write_str("the list of tools"),
            Self::Resources => f.write_str("the list of resources"),
            Self::Prompts => f.write_str("the list of prompts"),
            Self::Resource(uri) => write!(f, "the resource {uri:.80}"),
        }
    }
}

/// The topics that are followed, each as it was last seen.
pub struct States<'a>(BTreeMap<Topic<'a>, u64>);

impl<'a> States<'a> {
    pub async fn of(s: &Server, uris: &[&'a str]) -> Verdict<Self> {
        let mut states = BTreeMap::new();
        for topic in Topic::LISTS.into_iter().chain(uris.iter().copied().map(Topic::Resource)) {
            states.extend(topic.state(s).await?.map(|state| (topic, state)));
        }
        Ok(Self(states))
    }

    /// Looks at each again, and gives those that have changed.
    pub async fn changed(&mut self, s: &Server) -> Verdict<Vec<Topic<'a>>> {
        let mut changed = Vec::new();
        for (topic, known) in &mut self.0 {
            if let Some(now) = topic.state(s).await?.filter(|now| now != known) {
                *known = now;
                changed.push(*topic);
            }
        }
        Ok(changed)
    }

    /// Stops following `topic`, and gives its last state.
    pub fn forget(&mut self, topic: Topic<'a>) -> Option<u64> {
        self.0.remove(&topic)
    }
}
