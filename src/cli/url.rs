//! The options for a server behind a URL.

use std::path::PathBuf;

use clap::Args;
use engine::runner::Options;
use engine::subject::Command;
use engine::subject::http::{HttpTarget, Source};
use protocol::http::Headers;
use protocol::secrets::{Secrets, ShellLine, quote};

use crate::Failure;
use crate::login::LoginArgs;

/// Where a rerun line expects the headers, so that it need not show their values.
const HEADERS_VARIABLE: &str = "MCP_CALIPER_HEADERS";

#[derive(Args, Clone)]
pub struct UrlArgs {
    /// An HTTP server. With CMD we start it, and {port} stands for a free port
    #[arg(long)]
    url: Option<String>,
    /// Send a header with each request; its value is redacted in all output. @FILE reads one from each line,
    /// and so is MCP_CALIPER_HEADERS read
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

impl UrlArgs {
    pub fn is_given(&self) -> bool {
        self.url.is_some()
    }

    pub fn has_headers(&self) -> bool {
        !self.header.is_empty() || !self.header_env.is_empty() || std::env::var_os(HEADERS_VARIABLE).is_some()
    }

    /// These options for a server in a host's configuration. The command line's headers win over the file's.
    pub fn at(self, url: Option<String>, headers: &[(String, String)]) -> Self {
        let headers = headers.iter().map(|(name, value)| format!("{name}: {value}"));
        Self { url, header: headers.chain(self.header).collect(), ..self }
    }

    /// Also tells `options` what to call the subject, what to redact, and how many jobs it can take.
    pub fn target(&self, command: Option<Command>, options: &mut Options) -> Result<HttpTarget, Failure> {
        let url = self.url.as_deref().ok_or("name the server with --url")?;
        let source = command.map_or(Source::Running, Source::Command);
        let mut target = HttpTarget::for_run(url, source, self.headers()?, options)?;
        target.ca_file.clone_from(&self.ca_file);
        target.full_load = self.full_load;
        self.login.apply(&mut target, &options.secrets)?;
        options.jobs = options.jobs.or(target.load().jobs);
        Ok(target)
    }

    fn headers(&self) -> Result<Headers, Failure> {
        let mut headers = Headers::default();
        add_lines(&mut headers, &std::env::var(HEADERS_VARIABLE).unwrap_or_default(), HEADERS_VARIABLE)?;
        for given in &self.header {
            let Some(path) = given.strip_prefix('@') else {
                headers.set_line(given).map_err(|cause| format!("--header: {cause}"))?;
                continue;
            };
            add_lines(
                &mut headers,
                &std::fs::read_to_string(path).map_err(|cause| format!("{path}: {cause}"))?,
                path,
            )?;
        }
        for given in &self.header_env {
            let (name, variable) = given.split_once('=').ok_or("--header-env takes NAME=VARIABLE")?;
            // The error must not echo what follows the name, which may be the secret itself.
            let value = std::env::var(variable)
                .map_err(|_| format!("--header-env: the variable for {name} is not set"))?;
            headers
                .set_line(&format!("{name}: {value}"))
                .map_err(|cause| format!("--header-env: {cause}"))?;
        }
        Ok(headers)
    }

    /// Without a URL no [`Self::target`] is made, yet the subject may have been given the same credentials.
    pub fn hide_unused_credentials(&self, secrets: &Secrets) {
        if !self.is_given() {
            let headers = self.headers().unwrap_or_default();
            headers.iter().for_each(|(_, value)| secrets.add(&String::from_utf8_lossy(value)));
            self.login.add_secrets_to(secrets);
        }
    }

    /// These options as a rerun line has them. A header's value is left for the shell to fill in.
    pub fn repeated(&self, line: &mut ShellLine) -> Vec<String> {
        let header = |given: &String| match given.split_once(':') {
            Some((name, _)) if !given.starts_with('@') => {
                let variable =
                    name.trim().to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                format!("--header-env {}", quote(format!("{}={variable}", name.trim())))
            }
            _ => format!("--header {}", quote(given)),
        };
        let mut words: Vec<_> = self.header.iter().map(header).collect();
        words.extend(self.header_env.iter().map(|given| format!("--header-env {}", quote(given))));
        words.extend(self.ca_file.iter().map(|path| format!("--ca-file {}", quote(path))));
        words.extend(self.full_load.then(|| "--full-load".into()));
        words.extend(self.url.iter().flat_map(|_| self.login.repeated()));
        words.extend(self.url.iter().map(|url| format!("--url {}", line.url(url))));
        words
    }
}

fn add_lines(headers: &mut Headers, text: &str, source: &str) -> Result<(), Failure> {
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        headers.set_line(line).map_err(|cause| format!("{source}, line {number}: {cause}"))?;
    }
    Ok(())
}
