//! The `rerun` of each check: a command line, or calls of the library.

use std::collections::BTreeSet;

use engine::runner::Options;
use protocol::Role;
use protocol::report::Run;
use protocol::secrets::{Secrets, ShellLine, quote};

use super::{Header, Job, Plan, Target};

impl Plan {
    /// Fills in what only the plan knows. `arguments` are those of [`Self::rerun`].
    pub(super) fn complete(&self, run: &mut Run, arguments: &str) {
        let own: BTreeSet<_> = self.own_scenarios().map(|own| own.id()).collect();
        let is_own = |name: &str| own.contains(name);
        let transport = (run.subject.role == Role::Client).then(|| format!(" --transport {}", run.transport));
        let (revision, transport, verb) = (run.revision, transport.unwrap_or_default(), self.verb());
        for check in &mut run.checks {
            let (id, scenario) = (check.id.as_str(), check.scenario.as_deref());
            check.rerun = match (&check.reproducer, self.is_command_line) {
                (Some(case), false) => format!(".replay({case:?})"),
                (None, false) => format!(
                    ".revision(\"{revision}\").only({:?})",
                    scenario.filter(|it| is_own(it)).unwrap_or(id)
                ),
                (Some(case), true) => format!("mcp-caliper replay {}{transport} {arguments}", quote(case)),
                (None, true) if matches!(self.job, Job::Fuzz | Job::Replay(_)) => String::new(),
                (None, true) => {
                    // A rule goes on watching a scenario of the user's, which `--only` would leave out.
                    let (id, scenario) =
                        scenario.filter(|it| is_own(it)).map_or((id, scenario), |own| (own, None));
                    let scenario = scenario.map(|name| format!(" --scenario {name}")).unwrap_or_default();
                    let line = format!(
                        "mcp-caliper {verb}{transport} --revision {revision} --only {id}{scenario} {arguments}"
                    );
                    line.trim_end().into()
                }
            };
            if is_own(&check.id) {
                check.spec.clear();
            }
        }
    }

    /// With the options of its own.
    fn verb(&self) -> String {
        match (&self.job, &self.target) {
            #[cfg(feature = "bench")]
            (Job::Bench, _) => {
                let checks::bench::Bench { choice, min_rate, max_p99, .. } = &self.bench;
                let mut words =
                    vec![format!("bench --time {} --in-flight {}", time(self.bench.time), choice.in_flight)];
                words.extend(choice.loads.iter().map(|glob| format!("--load {}", quote(glob))));
                words.extend(min_rate.map(|rate| format!("--min-rate {rate}")));
                words.extend(max_p99.map(|p99| format!("--max-p99 {}", time(p99))));
                words.join(" ")
            }
            (_, Target::Reference) => "demo".into(),
            (_, Target::Client(_)) => "client".into(),
            _ => "server".into(),
        }
    }

    /// The arguments that a rerun needs in order to meet the same behaviour. Each secret is left for the shell to fill in.
    pub(super) fn rerun(&self, known: &Secrets) -> String {
        let (Options { calls, timeout, start_up, seed, .. }, usual) = (&self.options, Options::default());
        let mut line = ShellLine::new(known.clone());
        let mut words: Vec<_> = calls.allow.iter().map(|glob| format!("--call {}", quote(glob))).collect();
        words.extend(calls.no_calls.then(|| "--no-calls".into()));
        words.extend(calls.disposable.then(|| "--disposable".into()));
        words.extend((timeout == start_up).then(|| format!("--timeout {}ms", timeout.as_millis())));
        words.extend(
            (*seed != usual.seed && !matches!(self.job, Job::Fuzz)).then(|| format!("--seed {seed}")),
        );
        words.extend(self.hosts.choices.iter().map(|host| format!("--host {}", quote(host))));
        words.extend(self.settings.chosen.iter().map(|path| format!("--settings {}", quote(path))));
        for (name, value) in &self.command.env {
            words.push(format!("--env {}", line.variable(&name.to_string_lossy(), &value.to_string_lossy())));
        }
        words.extend(self.http.headers.iter().filter_map(header));
        words.extend(self.http.ca_file.iter().map(|path| format!("--ca-file {}", quote(path))));
        words.extend(self.http.full_load.then(|| "--full-load".into()));
        #[cfg(feature = "http")]
        if let Target::Url(url) = &self.target {
            words.extend(self.login_flags());
            words.push(format!("--url {}", line.url(url)));
        }
        if let Target::Config(config) = &self.target {
            words.push(format!("--config {}", quote(&config.path)));
            words.extend(config.names.iter().map(|name| format!("--name {}", quote(name))));
            words.extend(
                config.inputs.iter().map(|(id, value)| format!("--input {}", line.variable(id, value))),
            );
        }
        if self.has_program() {
            words.push(quote("--"));
            words.extend(line.command(&self.command.words(), self.origin));
        }
        words.join(" ")
    }

    #[cfg(feature = "http")]
    fn login_flags(&self) -> Vec<String> {
        let login = &self.http.login;
        let key = login.client_key.as_ref().map(|path| path.to_string_lossy().into_owned());
        let named = [
            ("--client-id", &login.client_id),
            ("--client-key", &key),
            ("--client-key-id", &login.client_key_id),
            ("--issuer", &login.issuer),
            ("--scope", &login.scope),
        ];
        let named =
            named.into_iter().filter_map(|(flag, value)| Some(format!("{flag} {}", quote(value.as_ref()?))));
        let secret = |(flag, _): (&str, _)| {
            format!(
                "--{flag} {}",
                protocol::secrets::from_variable(&format!("MCP_CALIPER_{}", variable(flag)))
            )
        };
        let mut words: Vec<_> = named.chain(login.secrets().map(secret)).collect();
        words.extend(login.as_user.then(|| "--login".into()));
        words.extend(login.redirect_port.map(|port| format!("--redirect-port {port}")));
        words.extend(login.test_issuer.map(|port| format!("--test-issuer {port}")));
        words.extend(login.probe_issuer.then(|| "--probe-issuer".into()));
        words
    }
}

fn header(header: &Header) -> Option<String> {
    let by_name =
        |name: &str, variable: &str| format!("--header-env {}", quote(format!("{name}={variable}")));
    Some(match header {
        Header::Line(line) => {
            line.split_once(':').map(|(name, _)| by_name(name.trim(), &variable(name.trim())))?
        }
        Header::File(path) => format!("--header {}", quote(format!("@{}", path.display()))),
        Header::Lines(_) => return None,
        Header::Variable { name, variable } => by_name(name, variable),
    })
}

fn variable(name: &str) -> String {
    name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

#[cfg(feature = "bench")]
fn time(duration: std::time::Duration) -> String {
    quote(humantime::format_duration(duration).to_string())
}
