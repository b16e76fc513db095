//! What to do, to which subject, and where the report goes, as plain data. The library and the command line both
//! build a [`Plan`], and neither does anything else with a subject.
//!
//! It is public only for the command line's sake, and has no stable API.

#[cfg(feature = "host-config")]
mod config;
#[cfg(feature = "host-config")]
mod each_server;
mod http;
#[cfg(feature = "http")]
mod http_target;
mod init;
mod login;
mod rerun;
mod run;
mod settings_file;
mod subject;
#[cfg(feature = "http")]
mod watch;

use std::path::PathBuf;
use std::time::Duration;

use checks::host::Hosts;
use engine::process::Command;
use engine::runner::Options;
use fuzzer::Bounds;
use protocol::Transport;
use protocol::secrets::Origin;
use reports::Output;

pub use http::{Header, Http};
pub use init::Init;
pub use login::Login;
pub use settings_file::SettingsFile;

pub use crate::in_process::ClientSource;
use crate::in_process::Serve;
use crate::scenario::OwnScenario;

/// Why a plan could not be carried out.
pub type Error = Box<dyn std::error::Error>;

#[derive(Clone, Default)]
pub struct Plan {
    pub job: Job,
    pub target: Target,
    /// What starts the subject, where its target has a program. Its variables go to the server of a `Config` too.
    pub command: Command,
    /// Who wrote the command, which decides what in it is taken for a secret.
    pub origin: Origin,
    pub http: Http,
    /// Those on which to check a client. With none, they are stdio and Streamable HTTP.
    pub transports: Vec<Transport>,
    pub options: Options,
    pub settings: SettingsFile,
    /// Those that are written in Rust.
    pub scenarios: Vec<OwnScenario>,
    pub fuzz: Fuzz,
    #[cfg(feature = "bench")]
    pub bench: checks::bench::Bench,
    pub hosts: Hosts,
    pub output: Output,
    /// Whether a `rerun` is a command line, rather than calls of the library.
    pub is_command_line: bool,
    /// Whether other servers of a configuration file are checked too. The file's scenarios are then for none of them.
    pub is_one_of_several: bool,
    /// Whether a stdio server in this process runs on the engine's runtime, and so on its clock.
    pub shares_our_runtime: bool,
    /// What was wrong with an option.
    pub mistake: Option<String>,
}

#[derive(Clone, Default)]
pub enum Job {
    #[default]
    Check,
    #[cfg(feature = "bench")]
    Bench,
    Fuzz,
    /// A case, a folder of them, or a transcript.
    Replay(PathBuf),
    #[cfg(feature = "http")]
    Watch {
        listen: Option<std::net::SocketAddr>,
        transcript: Option<PathBuf>,
    },
}

#[derive(Clone, Default)]
pub enum Target {
    /// The command is a stdio server.
    #[default]
    Command,
    /// An HTTP server, which the command starts if it has a program.
    #[cfg(feature = "http")]
    Url(String),
    Config(HostConfig),
    Reference,
    Stdio(Serve),
    #[cfg(feature = "http")]
    Service {
        url: String,
        make: crate::in_process::MakeService,
    },
    Client(ClientSource),
}

/// The servers in a host's configuration file.
#[derive(Clone)]
pub struct HostConfig {
    pub path: PathBuf,
    /// With none, all that are not disabled.
    pub names: Vec<String>,
    /// The values of `${input:ID}`.
    pub inputs: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct Fuzz {
    pub bounds: Bounds,
    pub corpus: Option<PathBuf>,
    pub findings: Option<PathBuf>,
}

impl Default for Fuzz {
    fn default() -> Self {
        // A search from a test is bounded by its messages. This time only ends one whose subject is very slow.
        let (time, shrink_time) = (Duration::from_secs(300), Duration::from_secs(60));
        Self {
            bounds: Bounds { time, messages: u64::MAX, shrink_time, findings: 10 },
            corpus: None,
            findings: None,
        }
    }
}

impl Plan {
    pub fn has_program(&self) -> bool {
        !self.command.program.is_empty()
    }

    /// Those in Rust, and then those of `caliper.toml`.
    fn own_scenarios(&self) -> impl Iterator<Item = &OwnScenario> {
        self.scenarios.iter().chain(self.settings.scenarios())
    }

    pub fn is_in_process(&self) -> bool {
        match self.target {
            Target::Stdio(_) | Target::Client(ClientSource::Stdio(_) | ClientSource::Http(_)) => true,
            #[cfg(feature = "http")]
            Target::Service { .. } => true,
            _ => false,
        }
    }
}
