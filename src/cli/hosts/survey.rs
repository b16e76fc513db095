//! Checking every server of a file, into one report.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;
use std::rc::Rc;

use engine::runner::check_server;
use futures_util::FutureExt;
use protocol::report::{Report, Run, Unjudged};

use super::HostArgs;
use crate::Failure;
use crate::args::RunArgs;
use crate::progress::{ProgressLine, interruption};
use crate::target::TargetArgs;

/// One server that cannot be judged does not stop the rest.
pub async fn check_each(args: &RunArgs, target: &TargetArgs) -> Result<ExitCode, Failure> {
    let file = target.hosts.read()?;
    let chosen = target.hosts.chosen(&file)?;
    if chosen.len() > 1 && target.http.has_headers() {
        return Err("a header would go to every server in the file: choose one with --name".into());
    }
    // A wrong option is no server's fault.
    args.options("server")?;
    let (interrupt, mut report) = (interruption()?.shared(), Report::begin());
    for server in &chosen {
        let mut one = target.clone();
        one.hosts = HostArgs { name: vec![server.name.clone()], ..one.hosts };
        let mut checked = match check_one(args, &one, interrupt.clone()).await {
            Ok(checked) => checked,
            Err(failure) => Report { error: Some(failure.to_string()), ..Report::default() },
        };
        checked.runs.iter_mut().for_each(|run| run.label = Some(server.name.clone()));
        report.runs.extend(checked.runs);
        report.notes.extend(checked.notes);
        report.stand_ins.extend(checked.stand_ins);
        report.unjudged.extend(checked.error.map(|error| Unjudged { label: server.name.clone(), error }));
        if interrupt.peek().is_some() {
            report.error = Some("interrupted".into());
            break;
        }
    }
    let left_out = file.servers.iter().filter(|server| server.is_disabled() && target.hosts.name.is_empty());
    report.notes.extend(left_out.map(|server| format!("{} is disabled, and was not checked", server.name)));
    report.notes.extend(collisions(&report.runs));
    args.output.deliver(report)
}

async fn check_one(
    args: &RunArgs,
    target: &TargetArgs,
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Failure> {
    let hosted = target.hosts.only_server(&target.variables()?)?;
    let mut options = args.options("server")?;
    let suite = Rc::new(checks::suite());
    let mut report = match target.subject(&mut options) {
        Ok(subject) => {
            let line = ProgressLine::start();
            line.say(format!("starting {:?}", hosted.name));
            check_server(subject, suite, options, &|progress| line.show(progress), interrupt).await
        }
        Err(failure) => Report { error: Some(failure.to_string()), ..Report::default() },
    };
    let unset: BTreeSet<_> = hosted.unset.iter().collect();
    report.notes.extend(
        unset.iter().map(|name| format!("{} wants the variable {name}, which is not set", hosted.name)),
    );
    Ok(report)
}

/// A host that offers a model all tools together has to rename or drop those that share a name.
fn collisions(runs: &[Run]) -> Vec<String> {
    let mut servers_by_tool = BTreeMap::<_, BTreeSet<_>>::new();
    for run in runs {
        run.tools
            .iter()
            .for_each(|tool| servers_by_tool.entry(tool.as_str()).or_default().extend(run.label.as_deref()));
    }
    let mut tools_by_servers = BTreeMap::<Vec<_>, Vec<_>>::new();
    for (tool, servers) in servers_by_tool.into_iter().filter(|(_, servers)| servers.len() > 1) {
        tools_by_servers.entry(servers.into_iter().collect()).or_default().push(tool);
    }
    let note = |(servers, tools): (Vec<_>, Vec<_>)| {
        format!("tool names collide in {}: {}", servers.join(" and "), tools.join(", "))
    };
    tools_by_servers.into_iter().map(note).collect()
}
