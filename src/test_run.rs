//! Building and running a plan from a test.

use std::ffi::OsString;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use engine::process::Command;
use engine::runner::{Event, Suite, block_on};
use protocol::report::Report;

use crate::plan::{HostConfig, Plan, Target};

impl Plan {
    pub(crate) fn of(target: Target, program: OsString) -> Self {
        Self { target, command: Command { program, ..Default::default() }, ..Self::default() }
    }

    pub(crate) fn command_for(&mut self, option: &str) -> &mut Command {
        let passes_variables = option == "env" && matches!(self.target, Target::Config(_));
        if !self.has_program() && !passes_variables {
            self.mistake = Some(format!("`{option}` is only for `command`, or after `started_by`"));
        }
        &mut self.command
    }

    pub(crate) fn config_for(&mut self, option: &str, change: impl FnOnce(&mut HostConfig)) {
        match &mut self.target {
            Target::Config(config) => change(config),
            _ => self.mistake = Some(format!("`{option}` is only for `Server::config`")),
        }
    }

    pub(crate) fn run(&self) -> Report {
        self.run_until(&self.suite(), std::future::pending())
    }

    /// Carries it out on this thread, and saves the report. Any error is in the report.
    pub(crate) fn run_until(&self, suite: &Suite, stop: impl Future<Output = ()>) -> Report {
        let _turn = self.wait_for_turn();
        let events = Rc::new(|event: Event| {
            if let Event::Notice(line) = event {
                eprintln!("{line}");
            }
        });
        let mut report = match block_on(self.carry_out(suite, events, Box::pin(stop)))
            .unwrap_or_else(|error| Err(error.into()))
        {
            Ok(report) => report,
            Err(error) => return Report { error: Some(error.to_string()), ..Report::begin() },
        };
        if let Err(error) = self.save(suite, &mut report) {
            report.error = Some(error.to_string());
        }
        report
    }

    /// Tests run side by side, under nextest in processes of their own. Those with the same server take turns.
    fn wait_for_turn(&self) -> Option<File> {
        let (command, is_shared) = (&self.command, !matches!(self.target, Target::Command));
        let config = if let Target::Config(config) = &self.target { Some(&config.path) } else { None };
        let is_ours = config.is_some() || (self.has_program() && !matches!(self.target, Target::Client(_)));
        let folder = std::path::absolute(command.cwd.as_deref().unwrap_or(".".as_ref())).ok();
        let server = (&command.program, &command.args, &command.env, config, folder, std::env::home_dir());
        let name =
            format!("mcp-caliper-{:016x}.lock", BuildHasherDefault::<DefaultHasher>::new().hash_one(server));
        let open = || File::options().create(true).append(true).open(std::env::temp_dir().join(name)).ok();
        (is_ours && (is_shared || self.options.copies() == 1)).then(open)?.filter(|file| file.lock().is_ok())
    }
}
