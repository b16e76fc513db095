//! Finding out which transports and revisions a client speaks, by launching it against a plain server of each.

use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::try_join_all;
use protocol::wire::meta_key;
use protocol::{Era, Method, Revision, Revisions, Role, Setting, Transport};
use tokio::sync::Semaphore;

use super::ClientRun;
use crate::Unreachable;
use crate::launch::{Driver, LaunchRecord, Setup};
use crate::runner::options::choose;
use crate::runner::{Context, RevisionChoice};

struct Detector<'a> {
    driver: &'a Rc<dyn Driver>,
    context: &'a Rc<Context>,
    jobs: Arc<Semaphore>,
}

/// A run for each transport and revision to check. `notes` is told which transports are left out, and why.
pub async fn runs(
    driver: &Rc<dyn Driver>,
    transports: &[Transport],
    context: &Rc<Context>,
    notes: &mut Vec<String>,
) -> Result<Vec<Rc<ClientRun>>, Unreachable> {
    crate::process::allow_open_files(protocol::limits::LEAST_OPEN_FILES_ON_HTTP)?;
    let detector = Detector { driver, context, jobs: Arc::new(Semaphore::new(context.options.sessions())) };
    let (mut runs, mut causes) = (Vec::new(), Vec::new());
    for (transport, found) in
        transports.iter().zip(try_join_all(transports.iter().map(|it| detector.on(*it))).await?)
    {
        match found {
            Ok(found) => runs.extend(found),
            Err(cause) => causes.push((transport, cause)),
        }
    }
    if runs.is_empty() {
        let causes: Vec<_> =
            causes.iter().map(|(transport, cause)| format!("on {transport}, {cause}")).collect();
        return Err(Unreachable::Because(causes.join("\n")));
    }
    notes.extend(causes.iter().map(|(transport, cause)| {
        format!("{transport} is skipped: {}", cause.lines().next().unwrap_or_default())
    }));
    Ok(runs)
}

impl Detector<'_> {
    /// The runs on one transport, or why there are none.
    async fn on(&self, transport: Transport) -> Result<Result<Vec<Rc<ClientRun>>, String>, Unreachable> {
        let eras = if transport == Transport::Sse {
            &[Era::Handshake][..]
        } else {
            &[Era::Handshake, Era::Stateless]
        };
        let mut records =
            try_join_all(eras.iter().map(|era| self.plain_run(transport, era.newest()))).await?;
        if let Some(cause) = why_unreached(&records) {
            let opens_with_get = records[0].mcp_exchanges().any(|e| e.is(protocol::http::Method::GET));
            let old_transport = transport == Transport::Http && opens_with_get;
            return if old_transport { Box::pin(self.on(Transport::Sse)).await } else { Ok(Err(cause)) };
        }
        let offers = records[0].of(Method::Initialize).map(|opening| opening.params().get("protocolVersion"));
        let offered = offers.filter_map(|offer| offer.as_str()?.parse().ok()).next();
        let offered = offered.filter(|offered: &Revision| !offered.is_stateless());
        let older = Revisions::HANDSHAKE.iter().rev().skip(1).filter(|revision| {
            match &self.context.options.revisions {
                _ if offered == Some(*revision) => true,
                RevisionChoice::NewestOfEachEra => false,
                RevisionChoice::All => true,
                RevisionChoice::These(chosen) => chosen.contains(revision),
            }
        });
        records.extend(try_join_all(older.map(|revision| self.plain_run(transport, revision))).await?);

        // A client that goes along with a newer version than it offered may not know that version.
        let newest_offer = offered.unwrap_or(Era::Handshake.newest());
        let is_candidate = |record: &LaunchRecord| match record.setting.revision {
            revision if revision.is_stateless() => speaks_statelessly(record),
            revision if revision == newest_offer => record.by_client().any(|entry| !is_stateless(entry)),
            revision => revision < newest_offer && record.was_opened(),
        };
        let speaks: Vec<_> = records.iter().filter(|v| v.was_opened()).map(|v| v.setting.revision).collect();
        let mut candidates: Vec<_> = records.into_iter().filter(is_candidate).collect();
        candidates.sort_by_key(|record| record.setting.revision);
        let revisions: Vec<_> = candidates.iter().map(|record| record.setting.revision).collect();
        let chosen = match choose(&revisions, &self.context.options.revisions, Role::Client) {
            Ok(chosen) => chosen,
            Err(cause) => return Ok(Err(cause.to_string())),
        };
        let run = |plain| ClientRun::new(self.driver.clone(), self.context, plain, speaks.clone());
        Ok(Ok(candidates
            .into_iter()
            .filter(|record| chosen.contains(&record.setting.revision))
            .map(run)
            .collect()))
    }

    async fn plain_run(&self, transport: Transport, revision: Revision) -> Result<LaunchRecord, Unreachable> {
        let setting = Setting { role: Role::Client, revision, transport };

        let launch = Setup {
            driver: &**self.driver,
            rules: &self.context.rulebook.rules,
            setting,
            timing: self.context.options.timing(),
            quiet: self.context.options.timeout,
            scenario: None,
            job: self.jobs.clone().acquire_owned().await.ok(),
        };
        launch.run((self.context.rulebook.plain_server)()).await
    }
}

fn is_stateless(entry: &protocol::recorder::Entry) -> bool {
    entry.is(Method::Discover) || entry.meta().get(meta_key::PROTOCOL_VERSION).exists() || !entry.is_request()
}

fn speaks_statelessly(record: &LaunchRecord) -> bool {
    record.by_client().any(|entry| entry.is_request() && is_stateless(entry))
}

fn why_unreached(records: &[LaunchRecord]) -> Option<String> {
    let first = &records[0];
    let is_stream = |record: &LaunchRecord| record.exchanges.iter().any(|e| e.is_stream());
    let reached = |record: &LaunchRecord| {
        record.was_reached() && (record.setting.transport != Transport::Sse || is_stream(record))
    };
    if records.iter().any(reached) {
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
