//! The subject that the command line names.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use clap::Args;
use engine::runner::Options;
use engine::subject::http::{HttpSubject, HttpTarget};
use engine::subject::{Command, Subject};
use protocol::secrets::{Origin, Secrets, ShellLine};
use reports::loggable;

use crate::Failure;
use crate::hosts::HostArgs;
use crate::output::print_aside;
use crate::url::UrlArgs;

#[derive(Args, Clone)]
pub struct TargetArgs {
    #[command(flatten)]
    pub http: UrlArgs,
    #[command(flatten)]
    pub hosts: HostArgs,
    /// Set a variable for the subject; its value is redacted unless it is plainly a word, number or path
    #[arg(long, value_name = "K=V")]
    env: Vec<String>,
    /// The command that starts the subject
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
    #[arg(skip)]
    cwd: Option<PathBuf>,
    #[arg(skip)]
    origin: Origin,
}

impl TargetArgs {
    /// Also tells `options` what to call the subject, what to redact, and how a rerun line ends.
    pub fn subject(&self, options: &mut Options) -> Result<Rc<dyn Subject>, Failure> {
        let target = self.resolved(options)?;
        let subject: Rc<dyn Subject> = match target.http_target(options)? {
            Some(http) => Rc::new(HttpSubject::new(http)),
            None => Rc::new(target.command(options)?),
        };
        options.rerun.target += &self.repeated(&options.secrets);
        Ok(subject)
    }

    /// With `--config`, the chosen server as if the command line had spelled it out.
    pub fn resolved(&self, options: &mut Options) -> Result<Self, Failure> {
        if !self.hosts.is_given() {
            return Ok(self.clone());
        }
        let hosted = self.hosts.only_server(&self.variables()?)?;
        hosted.filled_in.iter().for_each(|(name, value)| options.secrets.add_variable(name, value));
        hosted.env.iter().for_each(|(name, value)| options.secrets.add_variable(name, value));
        if !hosted.command.is_empty() {
            options.secrets.add_command(&hosted.command, Origin::Configuration);
            let line = ShellLine::new(options.secrets.clone())
                .command(&hosted.command, Origin::Configuration)
                .join(" ");
            print_aside(&format!("{}\n", loggable(&format!("starting {}: {line}", hosted.name))));
        }
        let env = hosted.env.iter().map(|(name, value)| format!("{name}={value}"));
        Ok(Self {
            http: self.http.clone().at(hosted.url, &hosted.headers),
            hosts: HostArgs::default(),
            env: env.chain(self.env.clone()).collect(),
            command: hosted.command.into_iter().map(OsString::from).collect(),
            cwd: hosted.cwd,
            origin: Origin::Configuration,
        })
    }

    /// `None` for a stdio server.
    pub fn http_target(&self, options: &mut Options) -> Result<Option<HttpTarget>, Failure> {
        if !self.http.is_given() {
            return Ok(None);
        }
        let command = (!self.command.is_empty()).then(|| self.command(options)).transpose()?;
        self.http.target(command, options).map(Some)
    }

    /// The command of a client.
    pub fn driver(&self, options: &mut Options) -> Result<Command, Failure> {
        if self.http.is_given() || self.command.is_empty() {
            return Err(
                "name the client by a command after `--`; it is given its URL as one more argument".into()
            );
        }
        let command = self.command(options)?;
        options.rerun.target += &self.repeated(&options.secrets);
        Ok(command)
    }

    pub fn command(&self, options: &mut Options) -> Result<Command, Failure> {
        let (program, args) = self
            .command
            .split_first()
            .ok_or("name the subject: a command after `--`, a server's --url, or a host's --config")?;
        let env = self.variables()?.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let command = Command { program: program.clone(), args: args.into(), env, cwd: self.cwd.clone() };
        command.introduce(self.origin, options);
        self.http.hide_unused_credentials(&options.secrets);
        Ok(command)
    }

    /// What `--env` sets.
    pub fn variables(&self) -> Result<Vec<(String, String)>, Failure> {
        let split = |assignment: &String| {
            // The error must not echo the text, which may be a secret with its name left off.
            let split = assignment.split_once('=').filter(|(name, _)| !name.is_empty());
            let (name, value) = split.ok_or("--env takes NAME=VALUE")?;
            Ok((name.into(), value.into()))
        };
        self.env.iter().map(split).collect()
    }

    /// The target as a rerun line has it. Each secret is left for the shell to fill in.
    fn repeated(&self, known: &Secrets) -> String {
        let command: Vec<_> = self.command.iter().map(|word| word.to_string_lossy().into()).collect();
        let variables = self.env.iter().filter_map(|assignment| assignment.split_once('='));
        let mut line = ShellLine::new(known.clone());
        let mut words: Vec<_> =
            variables.map(|(name, value)| format!("--env {}", line.variable(name, value))).collect();
        words.extend(self.http.repeated(&mut line));
        words.extend(self.hosts.repeated(&mut line));
        words.extend((!self.command.is_empty()).then(|| "--".into()));
        words.extend(line.command(&command, self.origin));
        words.join(" ")
    }
}
