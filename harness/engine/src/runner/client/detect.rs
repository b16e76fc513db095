//! Finding out which transports and revisions a client speaks, by letting it visit a plain server of each.

use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::try_join_all;
use protocol::wire::meta_key;
use protocol::{Era, Method, Revision, Revisions, Role, Setting, Transport};
use tokio::sync::Semaphore;

use super::ClientRun;
use crate::peer::Patience;
use crate::runner::detect::choose;
use crate::runner::{Options, RevisionChoice, Suite};
use crate::subject::Unreachable;
use crate::venue::{Driver, Launch, Visit};

pub struct Detected {
    /// One for each transport and revision to check.
    pub runs: Vec<Rc<ClientRun>>,
    /// Which transports are left out, and why.
    pub notes: Vec<String>,
}

struct Detector<'a> {
    driver: &'a Rc<dyn Driver>,
    suite: &'a Rc<Suite>,
    options: &'a Rc<Options>,
    jobs: Arc<Semaphore>,
}

pub async fn detect_client(
    driver: &Rc<dyn Driver>,
    transports: &[Transport],
    suite: &Rc<Suite>,
    options: &Rc<Options>,
) -> Result<Detected, Unreachable> {
    crate::subject::allow_open_files(protocol::limits::LEAST_OPEN_FILES_ON_HTTP)?;
    let detector = Detector { driver, suite, options, jobs: Arc::new(Semaphore::new(options.sessions())) };
    let mut detected = Detected { runs: Vec::new(), notes: Vec::new() };
    let mut causes = Vec::new();
    for (transport, found) in
        transports.iter().zip(try_join_all(transports.iter().map(|t| detector.on(*t))).await?)
    {
        match found {
            Ok(runs) => detected.runs.extend(runs),
            Err(cause) => {
                let reason = cause.lines().next().unwrap_or_default();
                detected.notes.push(format!("{transport} is skipped: {reason}"));
                causes.push(format!("on {transport}, {cause}"));
            }
        }
    }
    if detected.runs.is_empty() { Err(Unreachable::Because(causes.join("\n"))) } else { Ok(detected) }
}

impl Detector<'_> {
    /// The runs on one transport, or why there are none.
    async fn on(&self, transport: Transport) -> Result<Result<Vec<Rc<ClientRun>>, String>, Unreachable> {
        let eras = if transport == Transport::Sse {
            &[Era::Handshake][..]
        } else {
            &[Era::Handshake, Era::Stateless]
        };
        let mut visits = try_join_all(eras.iter().map(|era| self.visit(transport, era.newest()))).await?;
        if let Some(cause) = why_unreached(&visits) {
            let opens_with_get =
                visits[0].mcp_exchanges().any(|e| e.request.method == protocol::http::Method::GET);
            let old_transport = transport == Transport::Http && opens_with_get;
            return if old_transport { Box::pin(self.on(Transport::Sse)).await } else { Ok(Err(cause)) };
        }
        let offers = visits[0].of(Method::Initialize).map(|opening| opening.params().get("protocolVersion"));
        let offered = offers.filter_map(|offer| offer.as_str()?.parse().ok()).next();
        let offered = offered.filter(|offered: &Revision| !offered.is_stateless());
        let older =
            Revisions::HANDSHAKE.iter().rev().skip(1).filter(|revision| match &self.options.revisions {
                _ if offered == Some(*revision) => true,
                RevisionChoice::NewestOfEachEra => false,
                RevisionChoice::All => true,
                RevisionChoice::These(chosen) => chosen.contains(revision),
            });
        visits.extend(try_join_all(older.map(|revision| self.visit(transport, revision))).await?);

        // A client that goes along with a newer version than it offered may not know that version.
        let newest_offer = offered.unwrap_or(Era::Handshake.newest());
        let is_candidate = |visit: &Visit| match visit.setting.revision {
            revision if revision.is_stateless() => speaks_statelessly(visit),
            revision if revision == newest_offer => visit.by_client().any(|said| !is_stateless(said)),
            revision => revision < newest_offer && visit.was_opened(),
        };
        let speaks: Vec<_> = visits.iter().filter(|v| v.was_opened()).map(|v| v.setting.revision).collect();
        let mut candidates: Vec<_> = visits.into_iter().filter(is_candidate).collect();
        candidates.sort_by_key(|visit| visit.setting.revision);
        let revisions: Vec<_> = candidates.iter().map(|visit| visit.setting.revision).collect();
        let chosen = match choose(&revisions, &self.options.revisions, Role::Client) {
            Ok(chosen) => chosen,
            Err(cause) => return Ok(Err(cause.to_string())),
        };
        let run = |plain| {
            ClientRun::new(
                self.driver.clone(),
                self.suite.clone(),
                self.options.clone(),
                plain,
                speaks.clone(),
            )
        };
        Ok(Ok(candidates
            .into_iter()
            .filter(|visit| chosen.contains(&visit.setting.revision))
            .map(run)
            .collect()))
    }

    async fn visit(&self, transport: Transport, revision: Revision) -> Result<Visit, Unreachable> {
        let setting = Setting { role: Role::Client, revision, transport };
        let host = self.suite.plain_host.ok_or(Unreachable::Because("the suite plays no server".into()))?;
        let launch = Launch {
            driver: &**self.driver,
            rules: &self.suite.rules,
            setting,
            patience: Patience { timeout: self.options.timeout, confirming: false },
            quiet: self.options.timeout,
            scenario: None,
            job: self.jobs.clone().acquire_owned().await.ok(),
        };
        launch.run(host()).await
    }
}

fn is_stateless(said: &crate::venue::Said) -> bool {
    said.is(Method::Discover) || said.meta().get(meta_key::PROTOCOL_VERSION).exists() || !said.is_request()
}

fn speaks_statelessly(visit: &Visit) -> bool {
    visit.by_client().any(|said| said.is_request() && is_stateless(said))
}

fn why_unreached(visits: &[Visit]) -> Option<String> {
    let first = &visits[0];
    let is_stream =
        |visit: &Visit| visit.exchanges.iter().any(|e| e.response.as_ref().is_some_and(|r| r.is_stream()));
    let reached = |visit: &Visit| {
        visit.was_reached() && (visit.setting.transport != Transport::Sse || is_stream(visit))
    };
    if visits.iter().any(reached) {
        return None;
    }
    let what = match (first.setting.transport, first.processes.len() + first.exchanges.len()) {
        (Transport::Stdio, 0) => "without starting the server in its last argument",
        (_, 0) => "without connecting to the URL in its last argument",
        (Transport::Sse, _) => "without sending a message over HTTP+SSE",
        _ => "without sending a message",
    };
    let stderr = first
        .stderr
        .as_ref()
        .map(|text| format!("\nits stderr ends with:\n  {}", text.replace('\n', "\n  ")));
    Some(format!("the client {}, {what}{}", first.end, stderr.unwrap_or_default()))
}
