//! Where an HTTP server is, and how we start and stop it.

use std::cell::RefCell;
use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use crate::http::is_loopback;
use tokio::task::spawn_local;
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::diagnosis::Account;
use crate::http::{Client, Connector, Credentials, Error, Network};
use crate::oauth::{Access, Web};
use crate::process::{Command, Process};
use crate::{Timing, Unreachable};

/// Where the server comes from.
#[derive(Clone)]
pub enum Source {
    /// Someone else runs it.
    Running,
    /// We start it with `PORT` set, and again whenever it stops serving.
    Command(Command),
    /// Each call starts one in this process.
    InProcess(Rc<dyn Fn() -> Rc<dyn Connector>>),
}

#[derive(Clone)]
pub struct HttpTarget {
    /// With [`Source::Command`], `{port}` stands for a free port.
    pub url: String,
    pub source: Source,
    /// Attached to each request, in this order.
    pub credentials: Vec<Rc<dyn Credentials>>,
    /// Attached before them.
    pub access: Rc<Access>,
    pub ca_file: Option<PathBuf>,
    /// Bounds the wait for a sign of life.
    pub timeout: Duration,
    /// Bounds the wait for its port, and for its first answer.
    pub start_up: Duration,
    /// Whether a server that is not on loopback is treated like one that is.
    pub full_load: bool,
    started: RefCell<Option<Process>>,
}

impl HttpTarget {
    pub fn new(url: impl Into<String>, source: Source, timeout: Duration) -> Self {
        Self {
            url: url.into(),
            source,
            credentials: Vec::new(),
            access: Rc::default(),
            ca_file: None,
            timeout,
            start_up: timeout,
            full_load: false,
            started: RefCell::default(),
        }
    }

    pub fn load(&self) -> Load {
        let is_local = url_with_port(&self.url, 1).is_ok_and(|url| is_loopback(&url));
        if is_local || self.full_load { Load::FULL } else { Load::GENTLE }
    }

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
        let deadline = Instant::now() + self.start_up;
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
                    let waited = self.start_up.as_secs_f64();
                    break format!(
                        "the server did not listen on port {port} within {waited:.0} s; it is given the port in PORT, and in place of {PORT} in its arguments"
                    );
                }
            }
            if let Some(exit) = process.exit_within(Timing::PORT_POLL).await {
                break format!("the server {exit} before it listened on port {port}");
            }
        };
        let stderr = process.stderr.tail();
        let account = Account {
            command: Some(command),
            stderr: stderr.as_deref(),
            is_silent: process.exit().is_none(),
        };
        Err(Unreachable::Because(format!("{failure}{account}")))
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

    pub(super) fn client(&self, url: &Url, web: &Web) -> Result<Client, Unreachable> {
        let client = Client::new(url, web(url)?).with_credentials(self.access.clone());
        Ok(self.credentials.iter().cloned().fold(client, Client::with_credentials))
    }
}

/// How hard we press a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    /// Requests that wait for the head of their response.
    pub in_flight: usize,
    pub message_bytes: usize,
    /// What `--jobs` defaults to, if not to the usual.
    pub jobs: Option<usize>,
}

impl Load {
    pub const FULL: Self = Self { in_flight: 64, message_bytes: usize::MAX, jobs: None };
    pub const GENTLE: Self = Self { in_flight: 4, message_bytes: 64 << 10, jobs: Some(2) };
}

const PORT: &str = "{port}";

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_gets_the_full_load() {
        let target = |url| HttpTarget::new(url, Source::Running, Duration::ZERO);
        for url in ["http://localhost:{port}/", "http://127.0.0.2/", "https://[::1]:8/"] {
            assert_eq!(target(url).load(), Load::FULL, "{url}");
        }
        for url in ["https://mcp.invalid/", "http://localhost.invalid/", "http://localhost@mcp.invalid/"] {
            assert_eq!(target(url).load(), Load::GENTLE, "{url}");
            assert_eq!(HttpTarget { full_load: true, ..target(url) }.load(), Load::FULL);
        }
    }
}
