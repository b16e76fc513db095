//! From a plan's target to a subject that the engine can drive.

use std::path::Path;
use std::rc::Rc;

use engine::process::Command;
use engine::runner::{Context, Subject};
use protocol::Transport;

use super::{Error, Header, Plan, Target};
use crate::in_process::{self, ClientSource, Panics};

impl Plan {
    /// Also tells `context` what to call the subject and what to redact.
    pub(crate) async fn subject(&self, context: &mut Context, panics: &Panics) -> Result<Subject, Error> {
        let has_headers = self.http.headers.iter().any(|header| matches!(header, Header::Line(_)));
        Ok(Subject::Server(match &self.target {
            Target::Command | Target::Stdio(_)
                if !self.is_command_line && (has_headers || self.http.login.token.is_some()) =>
            {
                return Err("`header` and `token` are only for `Server::url` and `Server::service`".into());
            }
            Target::Client(source) => {
                let (driver, usual) = match source {
                    #[cfg(feature = "http")]
                    ClientSource::Command => (
                        Rc::new(engine::launch::Program::new(self.introduce(context)?)) as _,
                        vec![Transport::Stdio, Transport::Http],
                    ),
                    ClientSource::Stdio(_) => (source.in_process(panics), vec![Transport::Stdio]),
                    ClientSource::Http(_) => (source.in_process(panics), vec![Transport::Http]),
                };
                let chosen = [Transport::Stdio, Transport::Http, Transport::Sse]
                    .into_iter()
                    .filter(|it| self.transports.contains(it));
                return Ok(Subject::Client(
                    driver,
                    if self.transports.is_empty() { usual } else { chosen.collect() },
                ));
            }
            Target::Command | Target::Config(_) => Rc::new(self.introduce(context)?),
            #[cfg(feature = "http")]
            Target::Url(url) => {
                Rc::new(engine::transport::http::HttpSubject::new(self.http_target(url, context)?))
            }
            Target::Reference => {
                context.options = reference::open_up(std::mem::take(&mut context.options));
                Rc::new(reference::stdio_subject(reference::Config::with_extensions(), || ()))
            }
            Target::Stdio(serve) => Rc::new(in_process::Stdio {
                serve: serve.clone(),
                panics: panics.clone(),
                shares_our_runtime: self.shares_our_runtime,
            }),
            #[cfg(feature = "http")]
            Target::Service { url, make } => Rc::new(
                in_process::http(make, panics, |source| self.http.target(url, source, context)).await?,
            ),
        }))
    }

    /// The command, once `context` knows its name and its secrets.
    pub(super) fn introduce(&self, context: &mut Context) -> Result<Command, Error> {
        let (Command { program, env, .. }, options) = (&self.command, &mut context.options);
        if !self.has_program() {
            return Err(
                "name the subject: a command after `--`, a server's --url, or a host's --config".into()
            );
        }
        options.label = Path::new(program).file_name().unwrap_or(program).to_string_lossy().into();
        options.secrets.add_command(&self.command.words(), self.origin);
        for (name, value) in env {
            options.secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        // Even where we do not send them, the subject may have been given the same credentials.
        let headers = self.http.read_headers().unwrap_or_default();
        headers.iter().for_each(|(_, value)| options.secrets.add(&String::from_utf8_lossy(value)));
        self.http.login.secrets().for_each(|(_, secret)| options.secrets.add(secret));
        Ok(self.command.clone())
    }
}
