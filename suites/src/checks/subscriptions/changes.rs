//! Calling the tools that may change something, and expecting to hear of each change that follows.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use mcp_caliper_harness::connection::Watch;

use super::rules::UNSUBSCRIBE_RACE;
use super::{Listening, NEVER_ENDED};
use crate::catalog::List;
use crate::checks::resources::{MAX_READ, read};
use crate::prelude::*;
use crate::survey::{self, Hint, Tool};

/// The most tools that are tried.
const MAX_WRITERS: usize = 8;
/// Longer than a tick of any clock that a resource is likely to show.
const TICK: Duration = Duration::from_millis(1100);

pub(super) fn register(suite: &mut Suite) {
    let others = [
        tools::LIST_CHANGED,
        resources::LIST_CHANGED,
        prompts::LIST_CHANGED,
        subscribe::GRACEFUL_RESULT,
        subscribe::TEARDOWN_CANCELLED,
    ];
    suite.server(resources::UPDATED_DELIVERED, make_changes).also(others).disturbs();
}

async fn make_changes(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let mut writers: Vec<_> = survey
        .tools
        .iter()
        .filter(|tool| tool.changes_something() || (!tool.read_only && tool.is_undemanding()))
        .collect();
    writers.sort_by_key(|tool| !tool.changes_something());
    writers.truncate(MAX_WRITERS);
    for (requirement, what) in [
        (tools::LIST_CHANGED, "the list of tools"),
        (resources::LIST_CHANGED, "the list of resources"),
        (prompts::LIST_CHANGED, "the list of prompts"),
    ] {
        s.record(
            requirement,
            Err(survey.lacks(&format!("changes {what}, on a server that declares listChanged"))),
        )?;
    }
    s.record(subscribe::GRACEFUL_RESULT, skip(NEVER_ENDED))?;
    s.record(subscribe::TEARDOWN_CANCELLED, skip(NEVER_ENDED))?;
    if !writers.is_empty()
        && ["tools.listChanged", "resources.listChanged", "resources.subscribe", "prompts.listChanged"]
            .iter()
            .any(|path| s.declares(path))
    {
        if !has_a_channel(s) {
            return skip("the server opens no GET stream on which to tell of changes");
        }
        for tool in writers {
            call_and_compare(s, tool).await?;
        }
    }
    Err(survey.lacks("changes a resource, on a server that declares resources.subscribe"))
}

fn has_a_channel(s: &Server) -> bool {
    let stream = s.connection.link().and_then(|link| link.http()?.listening());
    stream.is_none_or(|stream| stream.response().is_none() || stream.is_stream())
}

async fn call_and_compare(s: &Server, tool: &Tool) -> Verdict {
    let listed = List::Resources.listing(s).await?;
    let uris =
        listed.sample(MAX_READ).into_iter().map(|(uri, _)| uri).filter(|_| s.declares("resources.subscribe"));
    let mut subscribed = Subscribed::to(s, uris.collect()).await?;
    let before = Snapshot::take(s, &subscribed.uris).await?;
    let watch = s.watch();
    let call = tool.call(s).send().await?;
    let after = Snapshot::take(s, &subscribed.uris).await?;
    if subscribed.has_ended(s).await? {
        return Ok(());
    }
    let mut updated = false;
    for (subject, _) in
        before.0.iter().filter(|(subject, state)| after.0.get(subject).is_some_and(|now| now != *state))
    {
        if subscribed.covers(subject) {
            updated |= matches!(subject, Subject::Resource(_));
            let verdict = is_announced(s, subject, &after, &watch).await;
            let cause = |violation: Violation| Violation {
                message: format!("calling {tool} {}", violation.message),
                ..violation
            };
            let verdict =
                verdict?.map_or(Ok(()), |violation| fail(cause(violation).showing(call.evidence())));
            s.record(subject.requirement(), verdict)?;
        }
    }
    subscribed.end(s).await?;
    if updated && !tool.does(Hint::OneTime) {
        // The rules judge whatever is still sent.
        tokio::time::sleep(UNSUBSCRIBE_RACE).await;
        s.settle().await?;
        tool.call(s).send().await?;
        s.settle().await?;
    }
    Ok(())
}

/// `None` if the change was announced, or happens without our doing.
async fn is_announced(
    s: &Server,
    subject: &Subject,
    after: &Snapshot,
    watch: &Watch,
) -> Verdict<Option<Violation>> {
    if watch.first(TICK.max(s.grace()), |m| m.is(subject.notification())).await.is_some() {
        return Ok(None);
    }
    if subject.state(s).await?.as_ref() != after.0.get(subject) {
        return Ok(None);
    }
    let (what, notification) = (subject.describe(), subject.notification());
    Ok(Some(Violation::new(format!("changed {what}, but no {notification} followed")).tentative()))
}

/// Something whose changes a server may have promised to announce.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Tools,
    Resources,
    Prompts,
    Resource(String),
}

impl Subject {
    fn notification(&self) -> Method {
        match self {
            Self::Tools => Method::ToolsChanged,
            Self::Resources => Method::ResourcesChanged,
            Self::Prompts => Method::PromptsChanged,
            Self::Resource(_) => Method::ResourceUpdated,
        }
    }

    fn requirement(&self) -> Req {
        match self {
            Self::Tools => tools::LIST_CHANGED,
            Self::Resources => resources::LIST_CHANGED,
            Self::Prompts => prompts::LIST_CHANGED,
            Self::Resource(_) => resources::UPDATED_DELIVERED,
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Tools => "the list of tools".into(),
            Self::Resources => "the list of resources".into(),
            Self::Prompts => "the list of prompts".into(),
            Self::Resource(uri) => format!("{uri:.80}, to which we had subscribed"),
        }
    }

    /// A digest of it, if it can be read and the server has declared that it tells of its changes.
    async fn state(&self, s: &Server) -> Verdict<Option<u64>> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let list = match self {
            Self::Tools => List::Tools,
            Self::Resources => List::Resources,
            Self::Prompts => List::Prompts,
            Self::Resource(uri) => {
                let reply = read(s, &**uri).whole().send().await?;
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

struct Snapshot(BTreeMap<Subject, u64>);

impl Snapshot {
    async fn take(s: &Server, uris: &[&str]) -> Verdict<Self> {
        let resources = uris.iter().map(|uri| Subject::Resource(uri.to_string()));
        let mut states = BTreeMap::new();
        for subject in [Subject::Tools, Subject::Resources, Subject::Prompts].into_iter().chain(resources) {
            states.extend(subject.state(s).await?.map(|state| (subject, state)));
        }
        Ok(Self(states))
    }
}

/// What we have asked to hear of, in the way of the revision.
struct Subscribed<'a> {
    uris: Vec<&'a str>,
    /// One for each kind of change, so that each is seen to get only its own.
    listens: Vec<Listening<'a>>,
    stateless: bool,
}

impl<'a> Subscribed<'a> {
    async fn to(s: &'a Server, wanted: Vec<&'a str>) -> Verdict<Self> {
        let mut subscribed =
            Self { uris: Vec::new(), listens: Vec::new(), stateless: s.revision().is_stateless() };
        if subscribed.stateless {
            let lists = ["toolsListChanged", "resourcesListChanged", "promptsListChanged"]
                .map(|key| json!({key: true}));
            for filter in lists.into_iter().chain([json!({"resourceSubscriptions": wanted})]) {
                subscribed.listens.extend(Listening::if_accepted(s, filter).await?);
            }
            subscribed.uris = wanted;
            return Ok(subscribed);
        }
        for uri in wanted {
            if s.request(Method::Subscribe).param("uri", uri).send().await?.is_result() {
                subscribed.uris.push(uri);
            }
        }
        Ok(subscribed)
    }

    fn covers(&self, subject: &Subject) -> bool {
        let mut granted =
            self.listens.iter().map(|listen| listen.acknowledgement.params().get("notifications"));
        !self.stateless
            || granted.any(|filter| match subject {
                Subject::Resources => filter.get("resourcesListChanged").is_true(),
                Subject::Tools => filter.get("toolsListChanged").is_true(),
                Subject::Prompts => filter.get("promptsListChanged").is_true(),
                Subject::Resource(uri) => {
                    filter.get("resourceSubscriptions").items().any(|item| item == uri.as_str())
                }
            })
    }

    /// Whether the server has ended a listen, which is then judged.
    async fn has_ended(&mut self, s: &Server) -> Verdict<bool> {
        for listen in &mut self.listens {
            if listen.has_ended().await {
                s.settle().await?;
                s.record(subscribe::GRACEFUL_RESULT, listen.judge_ending(s).await)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn end(self, s: &Server) -> Verdict {
        for uri in self.uris.iter().filter(|_| !self.stateless) {
            s.request(Method::Unsubscribe).param("uri", *uri).send().await?;
        }
        Ok(())
    }
}
