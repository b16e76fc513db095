//! Starting a server and waiting for its port.

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::rc::Rc;
use std::time::Duration;

use tokio::task::spawn_local;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{HttpTarget, Instance, Site, Source};
use crate::http::{Client, Error, Network};
use crate::oauth::{Agent, Web};
use crate::subject::{Command, Process, Unreachable};

const PORT: &str = "{port}";
const POLL_INTERVAL: Duration = Duration::from_millis(10);

impl From<Error> for Unreachable {
    fn from(error: Error) -> Self {
        Self::Because(error.to_string())
    }
}

pub fn url_with_port(template: &str, port: u16) -> Result<Url, Unreachable> {
    let parsed = template.trim().replace(PORT, &port.to_string()).parse();
    let invalid = |cause: &dyn std::fmt::Display| {
        Unreachable::Because(format!(
            "the URL is not valid ({cause}); write it like http://localhost:3000/mcp"
        ))
    };
    let url: Url = parsed.map_err(|cause| invalid(&cause))?;
    if matches!(url.scheme(), "http" | "https") {
        Ok(url)
    } else {
        Err(invalid(&"it is neither http nor https"))
    }
}

pub async fn start(site: &Rc<Site>) -> Result<Rc<Instance>, Unreachable> {
    let target = &site.target;
    let (url, web, process) = target.start().await?;
    let client = target.client(&url, &web)?;
    let mut agent = Agent::new(url.clone(), web, target.timeout, target.access.secrets.clone());
    agent.credentials.clone_from(&target.credentials);
    let instance = Instance::new(site.clone(), url, client, process);
    if target.access.aim(agent) {
        target.access.log_in(&crate::subject::http::detect::challenge(&instance).await?, true).await;
    }
    Ok(instance)
}

impl HttpTarget {
    /// Starts the server if that is for us to do, and sends it no request. The URL has its port filled in.
    pub async fn start(&self) -> Result<(Url, Web, Option<Process>), Unreachable> {
        let port = match (&self.source, self.url.contains(PORT)) {
            (Source::Command(_), true) => free_port()?,
            (_, true) => {
                return Err(Unreachable::Because(format!("{PORT} in the URL needs a command after `--`")));
            }
            (_, false) => 0,
        };
        let url = url_with_port(&self.url, port)?;
        let web = self.web();
        let process = match &self.source {
            Source::Command(command) => Some(self.run(command, &url, &self.client(&url, &web)?).await?),
            _ => None,
        };
        Ok((url, web, process))
    }

    /// Stops the server that we started last, even if it has not begun to listen.
    pub async fn stop(&self) {
        let started = self.started.borrow().clone();
        if let Some(process) = started {
            process.stop(Duration::ZERO).await;
            self.started.take();
        }
    }

    async fn run(&self, command: &Command, url: &Url, client: &Client) -> Result<Process, Unreachable> {
        self.stop().await;
        let port = url.port_or_known_default().unwrap_or_default().to_string();
        let deadline = Instant::now() + self.timeout;
        let reach = async || timeout_at(deadline, client.reach()).await.unwrap_or(Err(Error::NoResponse));
        if reach().await.is_ok() {
            let reason = format!(
                "port {port} is in use before the server has started; write {PORT} in the URL for a free one"
            );
            return Err(Unreachable::Because(reason));
        }
        let process = spawn(command, &port)?;
        self.started.replace(Some(process.clone()));
        let failure = loop {
            match reach().await {
                Ok(()) => return Ok(process),
                Err(error @ (Error::Certificate { .. } | Error::Tls { .. })) => return Err(error.into()),
                Err(_) if Instant::now() < deadline => {}
                Err(_) => {
                    let waited = self.timeout.as_secs_f64();
                    break format!(
                        "the server did not listen on port {port} within {waited:.0} s; it is given the port in PORT, and in place of {PORT} in its arguments"
                    );
                }
            }
            if let Some(exit) = process.exit_within(POLL_INTERVAL).await {
                break format!("the server {exit} before it listened on port {port}");
            }
        };
        Err(Unreachable::Because(failure + &crate::diagnosis::of_stderr(process.stderr().as_deref())))
    }

    /// In this process, one server stands for every origin.
    fn web(&self) -> Web {
        if let Source::InProcess(start) = &self.source {
            let connector = start();
            return Rc::new(move |_| Ok(connector.clone()));
        }
        let ca_file = self.ca_file.clone();
        Rc::new(move |url| Ok(Rc::new(Network::new(url, ca_file.as_deref())?)))
    }

    fn client(&self, url: &Url, web: &Web) -> Result<Client, Unreachable> {
        let client = Client::new(url, web(url)?).with_credentials(self.access.clone());
        Ok(self.credentials.iter().cloned().fold(client, Client::with_credentials))
    }
}

fn free_port() -> Result<u16, Unreachable> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
    address
        .map(|address| address.port())
        .map_err(|cause| Unreachable::Because(format!("no port is free: {cause}")))
}

fn spawn(command: &Command, port: &str) -> Result<Process, Unreachable> {
    let filled =
        |text: &OsString| text.to_str().map_or_else(|| text.clone(), |text| text.replace(PORT, port).into());
    let mut command = command.clone();
    command.args = command.args.iter().map(filled).collect();
    command.env = [("PORT".into(), OsString::from(port))]
        .iter()
        .chain(&command.env)
        .map(|(k, v)| (OsString::clone(k), filled(v)))
        .collect();
    let (process, stdin, mut stdout) = command.spawn_watched(Duration::ZERO)?;
    spawn_local(async move {
        // Some servers take the end of their input as the order to stop.
        let _open = stdin;
        tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await
    });
    Ok(process)
}
