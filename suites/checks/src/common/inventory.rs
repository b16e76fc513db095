//! What a server lists. Each list is walked once per run, when a scenario first asks for it.

use std::collections::BTreeSet;
use std::rc::Rc;

use engine::peer::{Peer, Reply, Request};
use engine::runner::{Server, ServerRun};
use protocol::judge::{Verdict, skip};
use protocol::{Json, Method};
use rustc_hash::FxHashSet;

/// A walk stops after this many pages, or bytes of text and parsed form together.
pub const MAX_PAGES: usize = 1000;
pub const MAX_BYTES: usize = 16 << 20;
/// This many pages in a row that only repeat earlier items make a loop, whatever their cursors.
const MAX_STALE_PAGES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Tools,
    Resources,
    Templates,
    Prompts,
    Skills,
}

/// One value per list, so that a list that hangs blocks only its own checks.
struct Once<const LIST: usize>(Rc<Listing>);

impl List {
    /// Those of the core protocol.
    pub const ALL: [Self; 4] = [Self::Tools, Self::Resources, Self::Templates, Self::Prompts];
    pub const WITH_EXTENSIONS: [Self; 5] =
        [Self::Tools, Self::Resources, Self::Templates, Self::Prompts, Self::Skills];

    pub const fn method(self) -> Method {
        match self {
            Self::Tools => Method::ListTools,
            Self::Resources => Method::ListResources,
            Self::Templates => Method::ListResourceTemplates,
            Self::Prompts => Method::ListPrompts,
            Self::Skills => Method::ListSkills,
        }
    }

    pub const fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources | Self::Templates => "resources",
            Self::Prompts => "prompts",
            Self::Skills => "skills",
        }
    }

    /// The member of a page that holds the items.
    pub const fn member(self) -> &'static str {
        match self {
            Self::Templates => "resourceTemplates",
            _ => self.capability(),
        }
    }

    /// What identifies an item: its name, URI or template.
    pub fn key_of(self, item: Json<'_>) -> Option<&str> {
        let key = match self {
            Self::Tools | Self::Prompts => "name",
            Self::Resources | Self::Skills => "uri",
            Self::Templates => "uriTemplate",
        };
        item.get(key).as_str()
    }

    pub fn page<'a>(self, peer: &'a Peer, cursor: Option<&str>) -> Request<'a> {
        let request = match self {
            Self::Skills => crate::skills::request(peer, self.method()),
            _ => peer.request(self.method()),
        };
        match cursor {
            Some(cursor) => request.param("cursor", cursor),
            None => request,
        }
    }

    /// The run's listing. It is empty if the server does not declare the capability.
    pub async fn listing(self, s: &Server) -> Verdict<Rc<Listing>> {
        async fn once<const LIST: usize>(s: &Server) -> Verdict<Rc<Listing>> {
            let walked =
                s.once(async |s| Ok(Once::<LIST>(List::WITH_EXTENSIONS[LIST].first_walk(s).await?.into())));
            Ok(walked.await?.0.clone())
        }
        match self {
            Self::Tools => once::<0>(s).await,
            Self::Resources => once::<1>(s).await,
            Self::Templates => once::<2>(s).await,
            Self::Prompts => once::<3>(s).await,
            Self::Skills => once::<4>(s).await,
        }
    }

    /// The run's listing, if a scenario has asked for it.
    pub fn walked(self, run: &ServerRun) -> Option<Rc<Listing>> {
        fn once<const LIST: usize>(run: &ServerRun) -> Option<Rc<Listing>> {
            Some(run.worked_out::<Once<LIST>>()?.0.clone())
        }
        [once::<0>, once::<1>, once::<2>, once::<3>, once::<4>][self as usize](run)
    }

    /// As [`Self::listing`], but skips the scenario if the capability is not declared.
    pub async fn declared(self, s: &Server) -> Verdict<Rc<Listing>> {
        if !s.serves(self.method()) {
            return skip(format!("the server does not declare {}", self.capability()));
        }
        self.listing(s).await
    }

    /// Follows the cursors from the first page, on any connection.
    pub async fn walk(self, peer: &Peer) -> Verdict<Listing> {
        let mut listing = Listing { list: self, pages: Vec::new(), end: End::Complete };
        let mut trail = Trail::default();
        let mut cursor = None;
        loop {
            let page = self.page(peer, cursor.as_deref()).send().await?;
            if !page.is_result() {
                listing.end = End::Refused(page);
                return Ok(listing);
            }
            cursor = page.result().get("nextCursor").as_str().map(String::from);
            let end = trail.step(self, &page, cursor.as_deref());
            listing.pages.push(page);
            if let Some(end) = end {
                listing.end = end;
                return Ok(listing);
            }
        }
    }

    async fn first_walk(self, s: &Server) -> Verdict<Listing> {
        if !s.serves(self.method()) {
            return Ok(Listing { list: self, pages: Vec::new(), end: End::Complete });
        }
        let listing = self.walk(s).await?;
        if let End::Limit = listing.end {
            let (method, mebibytes) = (self.method(), MAX_BYTES >> 20);
            s.run().note(format!("{method} was read only as far as {MAX_PAGES} pages or {mebibytes} MiB"));
        }
        Ok(listing)
    }
}

/// Why a walk stopped.
#[derive(Debug)]
pub enum End {
    /// The last page had no cursor.
    Complete,
    /// The first request, or one with the server's own cursor, got no result.
    Refused(Reply),
    /// The cursors lead back to items that were already listed.
    Loop,
    Limit,
}

#[derive(Debug)]
pub struct Listing {
    pub list: List,
    /// Each is a result.
    pub pages: Vec<Reply>,
    pub end: End,
}

impl Listing {
    pub fn items_on<'a>(&self, page: &'a Reply) -> impl Iterator<Item = Json<'a>> + use<'a> {
        page.result().get(self.list.member()).items()
    }

    /// Every item as it was listed, repeats and malformed ones included.
    pub fn items(&self) -> impl Iterator<Item = Json<'_>> {
        self.pages.iter().flat_map(|page| self.items_on(page))
    }

    /// The first item under each name, URI or template, in the order listed.
    pub fn distinct(&self) -> impl Iterator<Item = (&str, Json<'_>)> {
        let mut seen = FxHashSet::default();
        let keyed = self.items().filter_map(|item| Some((self.list.key_of(item)?, item)));
        keyed.filter(move |(key, _)| seen.insert(*key))
    }

    pub fn page_with(&self, key: &str) -> Option<&Reply> {
        self.pages.iter().find(|page| self.items_on(page).any(|item| self.list.key_of(item) == Some(key)))
    }

    pub fn keys(&self) -> BTreeSet<&str> {
        self.items().filter_map(|item| self.list.key_of(item)).collect()
    }

    /// At most `limit` of the distinct items, spread evenly over the list.
    pub fn sample(&self, limit: usize) -> Vec<(&str, Json<'_>)> {
        let all: Vec<_> = self.distinct().collect();
        let taken = limit.min(all.len());
        (0..taken).map(|nth| all[nth * all.len() / taken]).collect()
    }

    pub fn is_complete(&self) -> bool {
        matches!(self.end, End::Complete)
    }
}

/// Where a walk has been.
#[derive(Default)]
struct Trail {
    cursors: FxHashSet<String>,
    keys: FxHashSet<String>,
    pages: usize,
    stale_pages: usize,
    bytes: usize,
}

impl Trail {
    /// Takes in a page, and says why the walk ends there if it does.
    fn step(&mut self, list: List, page: &Reply, next: Option<&str>) -> Option<End> {
        let Some(next) = next else { return Some(End::Complete) };
        let known = self.keys.len();
        let items = page.result().get(list.member()).items();
        self.keys.extend(items.clone().filter_map(|item| list.key_of(item)).map(String::from));
        let advanced = self.keys.len() > known;
        self.stale_pages = if advanced { 0 } else { self.stale_pages + items.take(1).count() };
        self.pages += 1;
        self.bytes += page.response.as_ref().map_or(0, |response| response.text().len());
        self.bytes += page.result().footprint() + next.len();
        // A server that keeps the position itself may give one cursor again and again.
        let circled = !self.cursors.insert(next.into()) && !advanced;
        if circled || self.stale_pages >= MAX_STALE_PAGES {
            return Some(End::Loop);
        }
        (self.pages >= MAX_PAGES || self.bytes >= MAX_BYTES).then_some(End::Limit)
    }
}
