//! `fuzz` and `replay`, from a test.

use std::future::pending;
use std::path::PathBuf;
use std::time::Duration;

use fuzzer::{self, Bounds, Case};
use protocol::report;
use reports::ensure_writable_folder;

use crate::plan::{Plan, Target};
use crate::{Client, Report, Server};

/// A search from a test is bounded by its messages. This only ends one whose subject is very slow.
const MAX_TIME: Duration = Duration::from_secs(300);
const SHRINK_TIME: Duration = Duration::from_secs(60);
const MAX_FINDINGS: usize = 10;

impl Server {
    /// Sends about this many generated messages, as `mcp-caliper fuzz` does, from the [`seed`](Self::seed). Each
    /// finding is shrunk, and saved in `findings` in the [`out`](Self::out) folder, or else in `caliper-findings`.
    pub fn fuzz(self, messages: u64) -> Report {
        Report::from_thread(move || self.plan.fuzz(messages))
    }

    /// Plays a saved case, or each in a folder.
    pub fn replay(self, cases: impl Into<PathBuf>) -> Report {
        let cases = cases.into();
        Report::from_thread(move || self.plan.replay(cases))
    }
}

impl Client {
    /// As [`Server::fuzz`].
    pub fn fuzz(self, messages: u64) -> Report {
        Report::from_thread(move || self.plan.fuzz(messages))
    }

    /// Plays a saved case, or each in a folder.
    pub fn replay(self, cases: impl Into<PathBuf>) -> Report {
        let cases = cases.into();
        Report::from_thread(move || self.plan.replay(cases))
    }
}

impl Plan {
    fn fuzz(&self, messages: u64) -> report::Report {
        let findings = self.filing.out.as_ref().map_or("caliper-findings".into(), |out| out.join("findings"));
        let bounds = Bounds { time: MAX_TIME, messages, shrink_time: SHRINK_TIME, findings: MAX_FINDINGS };
        let plan = fuzzer::Plan { bounds, seeds: Vec::new(), inputs: None, findings: Some(findings.clone()) };
        self.conduct(self.suite(), async |suite, mut options| {
            ensure_writable_folder(&findings)
                .map_err(|error| format!("findings could not be saved: {error}"))?;
            Ok(if let Target::Client(tour) = &self.target {
                let client = (self.driver(tour, &mut options, &self.panics()), tour.transports());
                fuzzer::fuzz_client(client, suite, options, &plan, &drop, pending()).await
            } else {
                let server = self.subject(&mut options, &self.panics()).await?;
                fuzzer::fuzz_server(server, suite, options, &plan, &drop, pending()).await
            })
        })
    }

    fn replay(&self, cases: PathBuf) -> report::Report {
        self.conduct(self.suite(), async |suite, mut options| {
            let cases = Case::load_all(&cases)?;
            Ok(if let Target::Client(tour) = &self.target {
                let client = (self.driver(tour, &mut options, &self.panics()), tour.transports());
                fuzzer::replay_client(client, suite, options, &cases, &|_| (), pending()).await
            } else {
                let server = self.subject(&mut options, &self.panics()).await?;
                fuzzer::replay_server(server, suite, options, &cases, &|_| (), pending()).await
            })
        })
    }
}
