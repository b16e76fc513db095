//! The options that name the subject.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use engine::process::Command;
use mcp_caliper::plan::{Error, Header, HostConfig, Http, Login, Plan, Target};

const HEADERS_VARIABLE: &str = "MCP_CALIPER_HEADERS";

#[derive(Args)]
pub struct TargetArgs {
    #[command(flatten)]
    http: UrlArgs,
    #[command(flatten)]
    hosts: HostArgs,
    /// Set a variable for the subject; its value is redacted unless it is plainly a word, number or path
    #[arg(long, value_name = "K=V")]
    env: Vec<String>,
    /// The command that starts the subject
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

#[derive(Args)]
struct UrlArgs {
    /// An HTTP server. With CMD, that command starts it, and {port} stands for a free port
    #[arg(long)]
    url: Option<String>,
    /// Send a header with each request; its value is redacted in all output. @FILE reads one from each line,
    /// as does the variable MCP_CALIPER_HEADERS
    #[arg(long, value_name = "'K: V'|@FILE")]
    header: Vec<String>,
    /// Send the header K with the value of an environment variable
    #[arg(long, value_name = "K=VARIABLE")]
    header_env: Vec<String>,
    /// Trust the certificate authorities in this PEM file, besides the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Send a server that is not on loopback as many requests at once, and as long ones, as one that is
    #[arg(long)]
    full_load: bool,
    #[command(flatten)]
    login: LoginArgs,
}

#[derive(Args)]
struct LoginArgs {
    /// Send this bearer token
    #[arg(long, env = "MCP_CALIPER_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Log in as a user, by the authorization-code flow
    #[arg(long, requires = "url")]
    login: bool,
    /// A registered client, or the URL of its metadata document. Without --login, client credentials are used
    #[arg(long, value_name = "ID", requires = "url")]
    client_id: Option<String>,
    /// The secret of that client
    #[arg(long, value_name = "SECRET", env = "MCP_CALIPER_CLIENT_SECRET", hide_env_values = true)]
    client_secret: Option<String>,
    /// That client's private key in PEM, to log in with a signed JWT in place of a secret
    #[arg(long, value_name = "FILE", requires = "client_id")]
    client_key: Option<PathBuf>,
    /// The `kid` under which the authorization server knows that key
    #[arg(long, value_name = "KID", requires = "client_key")]
    client_key_id: Option<String>,
    /// Log in only at this authorization server [default: the first that the server lists]
    #[arg(long, value_name = "URL", requires = "url")]
    issuer: Option<String>,
    /// The scopes to ask for, with spaces between them [default: those that the server names]
    #[arg(long, value_name = "SCOPES", requires = "url")]
    scope: Option<String>,
    /// The port in the redirect URI, http://127.0.0.1:PORT/callback [default: a free one]
    #[arg(long, value_name = "PORT", requires = "login")]
    redirect_port: Option<u16>,
    /// Run an authorization server on loopback for the server to trust. CMD finds it in MCP_CALIPER_ISSUER
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "0", requires = "url")]
    #[arg(conflicts_with_all = ["login", "client_id"])]
    test_issuer: Option<u16>,
    /// Check the server's authorization server too. This registers clients there
    #[arg(long, requires = "url")]
    probe_issuer: bool,
    /// A token that has expired, for the server to refuse
    #[arg(long, value_name = "TOKEN", env = "MCP_CALIPER_EXPIRED_TOKEN", hide_env_values = true)]
    expired_token: Option<String>,
    /// A valid token for another resource, for the server to refuse
    #[arg(long, value_name = "TOKEN", env = "MCP_CALIPER_FOREIGN_TOKEN", hide_env_values = true)]
    foreign_token: Option<String>,
}

#[derive(Args)]
struct HostArgs {
    /// The servers in a host's configuration file, an MCP bundle's manifest.json or a server.json
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "command"])]
    config: Option<PathBuf>,
    /// Only this one of its servers, even if it is disabled
    #[arg(long, value_name = "N", requires = "config")]
    name: Vec<String>,
    /// A value that the host would ask for, as for ${input:ID}; it is redacted as one of --env is
    #[arg(long, value_name = "ID=VALUE", requires = "config")]
    input: Vec<String>,
}

impl TargetArgs {
    pub fn add_to(self, plan: Plan) -> Result<Plan, Error> {
        let Self {
            http: UrlArgs { url, header, header_env, ca_file, full_load, login },
            hosts,
            env,
            command,
        } = self;
        let env = pairs(env, "--env takes NAME=VALUE")?
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()));
        let mut words = command.into_iter();
        let command = Command {
            program: words.next().unwrap_or_default(),
            args: words.collect(),
            env: env.collect(),
            ..Command::default()
        };
        let mut headers =
            Vec::from_iter(std::env::var_os(HEADERS_VARIABLE).map(|_| Header::Lines(HEADERS_VARIABLE)));
        headers.extend(header.iter().map(|it| {
            it.strip_prefix('@').map_or(Header::Line(it.clone()), |path| Header::File(path.into()))
        }));
        let variables = pairs(header_env, "--header-env takes NAME=VARIABLE")?;
        headers.extend(variables.into_iter().map(|(name, variable)| Header::Variable { name, variable }));
        let target = match (url, hosts.config) {
            (_, Some(path)) => Target::Config(HostConfig {
                path,
                names: hosts.name,
                inputs: pairs(hosts.input, "--input takes ID=VALUE")?,
            }),
            (Some(url), None) => Target::Url(url),
            (None, None) => Target::Command,
        };
        let login = Login {
            token: login.token,
            as_user: login.login,
            client_id: login.client_id,
            client_secret: login.client_secret,
            client_key: login.client_key,
            client_key_id: login.client_key_id,
            issuer: login.issuer,
            scope: login.scope,
            redirect_port: login.redirect_port,
            test_issuer: login.test_issuer,
            probe_issuer: login.probe_issuer,
            expired_token: login.expired_token,
            foreign_token: login.foreign_token,
        };
        Ok(Plan { target, command, http: Http { headers, ca_file, full_load, login }, ..plan })
    }
}

/// The error must not echo the text, which may be a secret with its name left off.
fn pairs(assignments: Vec<String>, error: &'static str) -> Result<Vec<(String, String)>, &'static str> {
    let split = |text: &String| {
        text.split_once('=').filter(|(name, _)| !name.is_empty()).map(|(a, b)| (a.into(), b.into()))
    };
    assignments.iter().map(|text| split(text).ok_or(error)).collect()
}
