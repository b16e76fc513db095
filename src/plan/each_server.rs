//! The servers of a host's configuration file, as plans of their own.

use std::collections::{BTreeMap, BTreeSet};

use engine::process::Command;
use engine::runner::{ConfigEntry, Context, Event, Events, Interrupt, Suite};
use futures_util::FutureExt;
use protocol::report::{Report, Run, Unjudged};
use protocol::secrets::{Origin, ShellLine};
use reports::loggable;

use super::config::Hosted;
use super::{Error, Header, HostConfig, Plan, Target};

impl Plan {
    /// With a configuration file, the chosen server as if the plan had spelled it out.
    pub(crate) fn resolved(&self, context: &mut Context) -> Result<Self, Error> {
        let Target::Config(config) = &self.target else { return Ok(self.clone()) };
        let (hosted, secrets) = (config.only_server(&self.variables())?, &context.options.secrets);
        hosted
            .filled_in
            .iter()
            .chain(&hosted.env)
            .for_each(|(name, value)| secrets.add_variable(name, value));
        hosted.secrets.iter().for_each(|secret| secrets.add(secret));
        if !hosted.command.is_empty() {
            secrets.add_command(&hosted.command, Origin::Configuration);
            let line =
                ShellLine::new(secrets.clone()).command(&hosted.command, Origin::Configuration).join(" ");
            context.emit(Event::Notice(&loggable(&format!("starting {}: {line}", hosted.name))));
        }
        let owner = self.hosts.owner_of(&std::path::absolute(&config.path)?).map(|host| host.name.as_str());
        context.options.entry = Some(ConfigEntry {
            name: hosted.name,
            host: owner.or(hosted.host).map(String::from),
            start_up: hosted.start_up,
            has_folder: hosted.has_folder,
        });
        let (mut plan, mut words) = (self.clone(), hosted.command.into_iter().map(Into::into));
        let env = hosted
            .env
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .chain(plan.command.env)
            .collect();
        plan.command = Command {
            program: words.next().unwrap_or_default(),
            args: words.collect(),
            env,
            cwd: hosted.cwd,
            withheld: hosted.withheld.into_iter().map(Into::into).collect(),
        };
        (plan.target, plan.origin) = (hosted.url.map_or(Target::Command, Target::Url), Origin::Configuration);
        // The file's headers win over those of the environment, and lose to those that are given.
        let at = plan.http.headers.iter().take_while(|header| matches!(header, Header::Lines(_))).count();
        let headers = hosted.headers.iter().map(|(name, value)| Header::Line(format!("{name}: {value}")));
        plan.http.headers.splice(at..at, headers);
        Ok(plan)
    }

    /// Checks every chosen server, into one report. One that cannot be judged does not stop the rest.
    pub(super) async fn check_each(
        &self,
        config: &HostConfig,
        suite: &Suite,
        events: Events,
        interrupt: Interrupt<'_>,
    ) -> Result<Report, Error> {
        let file = config.read()?;
        let chosen = config.chosen(&file)?;
        if chosen.len() > 1 && !self.http.headers.is_empty() {
            return Err("a header would go to every server in the file: choose one with --name".into());
        }
        // A wrong option is no server's fault.
        self.context(suite, events.clone())?;
        let (interrupt, mut report) = (interrupt.shared(), Report::begin());
        let is_one_of_several = chosen.len() > 1;
        if is_one_of_several && !self.settings.scenarios().is_empty() {
            let file = self.settings.path().display();
            report
                .notes
                .push(format!("the scenarios of {file} did not run: choose their server with --name"));
        }
        for server in chosen {
            let name = &server.name;
            let config = HostConfig { names: vec![name.clone()], ..config.clone() };
            let Hosted { unset, remark, .. } =
                config.fill_in(&file, server, &self.variables()).unwrap_or_default();
            report.notes.extend(remark.map(|remark| format!("{name} {remark}")));
            let one = Self { target: Target::Config(config), is_one_of_several, ..self.clone() };
            let checked = one.on_one_subject(&one.suite(), events.clone(), Box::pin(interrupt.clone())).await;
            let mut checked = checked
                .unwrap_or_else(|error| Report { error: Some(error.to_string()), ..Report::default() });
            checked.runs.iter_mut().for_each(|run| run.label = Some(name.clone()));
            report.runs.extend(checked.runs);
            report.notes.extend(checked.notes);
            let unset = BTreeSet::from_iter(unset).into_iter();
            report.notes.extend(
                unset.map(|variable| format!("{name} wants the variable {variable}, which is not set")),
            );
            report.stand_ins.extend(checked.stand_ins);
            report.unjudged.extend(checked.error.map(|error| Unjudged { label: name.clone(), error }));
            if interrupt.peek().is_some() {
                report.error = Some("interrupted".into());
                break;
            }
        }
        for server in file.servers.iter().filter(|_| config.names.is_empty()) {
            report
                .notes
                .extend(server.left_out.map(|why| format!("{} {why}, and was not checked", server.name)));
        }
        report.notes.extend(collisions(&report.runs));
        Ok(report)
    }

    fn variables(&self) -> Vec<(String, String)> {
        self.command
            .env
            .iter()
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
            .collect()
    }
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
