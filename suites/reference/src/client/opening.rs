//! How the reference client finds out what a server speaks.

use protocol::Method;
use protocol::wire::code;

use super::http::Http;
use super::rpc::{Answer, Link};
use super::{Agent, Failure, Reach};
use crate::prelude::*;

pub(super) fn client_info() -> Value {
    json!({"name": "caliper-reference-client", "version": env!("CARGO_PKG_VERSION")})
}

impl Agent {
    /// Starts the server if need be, and opens a conversation in the era that it is known to speak.
    pub(super) async fn open(self: &Rc<Self>) -> Answer<()> {
        if let Link::Stdio(stdio) = &self.link {
            stdio.start(self);
        }
        let is_old = self.revision.get().is_some_and(|revision| !revision.is_stateless());
        if !is_old && self.discover().await? {
            self.listen()
        } else {
            self.initialize().await?
        }
        Ok(())
    }

    /// Whether the server is of the stateless era.
    async fn discover(self: &Rc<Self>) -> Answer<bool> {
        let Some(ours) = self.newest(Era::Stateless) else { return Ok(false) };
        self.revision.set(Some(ours));
        let mut outcome = self.exchange(Method::Discover, json!({})).await;
        if matches!(&outcome, Err(Failure::Error(error)) if lists(&error["data"]["supported"], ours)) {
            outcome = self.exchange(Method::Discover, json!({})).await;
        }
        let has_older =
            |versions: &Value| self.habits.revisions.iter().any(|r| r != ours && lists(versions, r));
        match outcome {
            Ok(mut result) if lists(&result["supportedVersions"], ours) => {
                self.offered.replace(result["capabilities"].take());
                Ok(true)
            }
            Ok(result) if !has_older(&result["supportedVersions"]) => Err(Failure::Invalid),
            Err(Failure::Error(error)) if is_modern(&error) && !has_older(&error["data"]["supported"]) => {
                Err(Failure::Error(error))
            }
            _ => Ok(false),
        }
    }

    pub(super) async fn initialize(self: &Rc<Self>) -> Answer<()> {
        let ours = self.newest(Era::Handshake).ok_or(Failure::Invalid)?;
        self.revision.set(None);
        let params = json!({"protocolVersion": ours, "capabilities": self.habits.capabilities, "clientInfo": client_info()});
        let mut outcome = self.exchange(Method::Initialize, params.clone()).await;
        if let (Link::Http(http), Err(Failure::Status(400 | 404 | 405))) = (&self.link, &outcome) {
            http.fall_back(self).await?;
            outcome = self.exchange(Method::Initialize, params).await;
        }
        let mut result = outcome?;
        let is_answered =
            |revision: &Revision| result["protocolVersion"] == revision.as_str() && *revision <= ours;
        self.revision.set(Some(self.habits.revisions.iter().find(is_answered).ok_or(Failure::Invalid)?));
        self.offered.replace(result["capabilities"].take());
        self.notify(Method::Initialized, Value::Null).await?;
        Http::listen(self);
        Ok(())
    }

    /// Asks for the notifications that keep the cache fresh.
    fn listen(self: &Rc<Self>) {
        let offers = |path| self.offered.borrow().pointer(path) == Some(&json!(true));
        let wanted =
            [("toolsListChanged", "/tools/listChanged"), ("resourcesListChanged", "/resources/listChanged")];
        let filter: Value =
            wanted.into_iter().filter(|(_, path)| offers(path)).map(|(name, _)| (name, true)).collect();
        self.listen_to(filter);
    }

    pub(super) fn listen_to(self: &Rc<Self>, filter: Value) {
        let agent = self.clone();
        if self.habits.reach == Reach::Uses && filter.as_object().is_some_and(|wishes| !wishes.is_empty()) {
            self.spawn(async move {
                drop(agent.exchange(Method::Listen, json!({"notifications": filter})).await)
            });
        }
    }

    fn newest(&self, era: Era) -> Option<Revision> {
        self.habits.revisions.iter().rfind(|revision| revision.era() == era)
    }
}

fn lists(versions: &Value, revision: Revision) -> bool {
    versions.as_array().is_some_and(|versions| versions.contains(&json!(revision)))
}

fn is_modern(error: &Value) -> bool {
    [code::HEADER_MISMATCH, code::MISSING_CAPABILITY, code::UNSUPPORTED_VERSION]
        .iter()
        .any(|code| error["code"] == *code)
}
