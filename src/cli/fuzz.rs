//! The commands `fuzz` and `replay`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use clap::Args;
use engine::runner::Options;
use fuzzer::{Bounds, Case, Plan, Status, fuzz_client, fuzz_server, replay_client, replay_server};
use protocol::text::counted;
use protocol::{Role, Transport};
use reports::ensure_writable_folder;

use crate::Failure;
use crate::args::{RunArgs, parse_duration};
use crate::client::TransportArgs;
use crate::progress::{ProgressLine, interruption};
use crate::target::TargetArgs;

#[derive(Args, Clone)]
pub struct FuzzArgs {
    /// How long to search, over all revisions and transports
    #[arg(long, default_value = "30s", value_parser = parse_duration)]
    time: Duration,
    /// How long to spend on confirming and shrinking in each revision, on top of --time
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_duration)]
    shrink_time: Duration,
    /// Stop after about this many messages
    #[arg(long, value_name = "N")]
    messages: Option<u64>,
    /// Stop a revision's search after this many findings
    #[arg(long, value_name = "N", default_value_t = 50)]
    max_findings: usize,
    /// Start from the cases in this folder, and add the inputs that draw a new kind of answer
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Where the case of each finding goes [default: `findings` in the corpus, or else caliper-findings]
    #[arg(long, value_name = "DIR")]
    findings: Option<PathBuf>,
}

impl FuzzArgs {
    fn plan(&self) -> Result<Plan, Failure> {
        let saved =
            self.corpus.as_deref().filter(|folder| folder.exists()).map(Case::load_all).transpose()?;
        let in_corpus = |name| self.corpus.as_ref().map(|folder| folder.join(name));
        let inputs = in_corpus("inputs");
        let findings = self.findings.clone().or(in_corpus("findings")).unwrap_or("caliper-findings".into());
        inputs.iter().try_for_each(|folder| ensure_writable_folder(folder))?;
        ensure_writable_folder(&findings).map_err(|error| {
            format!("findings could not be saved: {error}; --findings chooses another folder")
        })?;
        Ok(Plan {
            bounds: Bounds {
                time: self.time,
                messages: self.messages.unwrap_or(u64::MAX),
                shrink_time: self.shrink_time,
                findings: self.max_findings,
            },
            seeds: saved.into_iter().flatten().map(|(_, case)| case).collect(),
            inputs,
            findings: Some(findings),
        })
    }
}

/// Which side the subject is on.
#[derive(Args, Clone)]
pub struct SideArgs {
    /// The subject is a client, as for the command `client`
    #[arg(long)]
    client: bool,
    #[command(flatten)]
    transports: TransportArgs,
}

impl SideArgs {
    /// The transports of a client, or `None` for a server.
    fn transports(&self, is_implied: bool) -> Result<Option<Vec<Transport>>, Failure> {
        match self.client || is_implied {
            false if self.transports.is_given() => Err("--transport is for a client: add --client".into()),
            is_client => Ok(is_client.then(|| self.transports.chosen())),
        }
    }
}

pub async fn fuzz(
    fuzz: &FuzzArgs,
    side: &SideArgs,
    args: &RunArgs,
    target: &TargetArgs,
) -> Result<ExitCode, Failure> {
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let mut options = Options { seed, ..args.options("fuzz")? };
    let (suite, line) = (Rc::new(checks::suite()), ProgressLine::start());
    let show = |status| line.say(describe(status));
    let report = match side.transports(false)? {
        Some(transports) => {
            let driver = Rc::new(target.driver(&mut options)?);
            fuzz_client((driver, &transports), suite, options, &fuzz.plan()?, &show, interruption()?).await
        }
        None => {
            let subject = target.subject(&mut options)?;
            fuzz_server(subject, suite, options, &fuzz.plan()?, &show, interruption()?).await
        }
    };
    drop(line);
    args.output.deliver(report)
}

pub async fn replay(
    path: &Path,
    side: &SideArgs,
    args: &RunArgs,
    target: &TargetArgs,
) -> Result<ExitCode, Failure> {
    let cases = Case::load_all(path)?;
    if cases.is_empty() {
        return Err(format!("{} holds no .toml file", path.display()).into());
    }
    let mut options = args.options("replay")?;
    let (suite, line) = (Rc::new(checks::suite()), ProgressLine::start());
    let show = |path: &Path| line.say(path.display().to_string());
    let report = match side.transports(cases.iter().all(|(_, case)| case.subject == Role::Client))? {
        Some(transports) => {
            let driver = Rc::new(target.driver(&mut options)?);
            replay_client((driver, &transports), suite, options, &cases, &show, interruption()?).await
        }
        None => {
            let subject = target.subject(&mut options)?;
            replay_server(subject, suite, options, &cases, &show, interruption()?).await
        }
    };
    drop(line);
    args.output.deliver(report)
}

fn describe(Status { setting, searched, of, sent, kept, findings, examining }: Status) -> String {
    let rate = sent as f64 / searched.as_secs_f64().max(0.001);
    let examining = examining.map(|id| format!(" · shrinking {id}")).unwrap_or_default();
    format!(
        "{} · {} · {}/{} s · {sent} sent, {rate:.0}/s · {kept} kept · {}{examining}",
        setting.revision,
        setting.transport,
        searched.as_secs(),
        of.as_secs(),
        counted(findings, "finding"),
    )
}
