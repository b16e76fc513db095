//! The subjects and options of a server on HTTP.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use crate::plan::{Header, Job, Plan, Target};
use crate::{Report, Server, in_process};

impl Server {
    /// An HTTP server, which is running or is [`started_by`](Self::started_by) us. Streamable HTTP or HTTP+SSE is detected.
    pub fn url(url: impl Into<String>) -> Self {
        Self { plan: Plan::of(Target::Url(url.into()), OsString::new()) }
    }

    /// An HTTP server in this process, such as an axum router, with its MCP endpoint at `path`. `make` is called
    /// once, on a new runtime. No port is opened.
    pub fn service<S, B>(path: &str, make: impl Fn() -> S + Send + Sync + 'static) -> Self
    where
        S: tower_service::Service<hyper::Request<hyper::body::Incoming>, Response = hyper::Response<B>>,
        S: Clone + Send + Sync + 'static,
        S::Future: Send,
        S::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
        B: hyper::body::Body<Data: Send> + Send + 'static,
        B::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let url = format!("http://localhost/{}", path.trim_start_matches('/'));
        Self { plan: Plan::of(Target::Service { url, make: in_process::serve_http(make) }, OsString::new()) }
    }

    setters! { plan:
        /// Starts the server of a [`url`](Self::url) with this program, to which [`args`](Self::args) and
        /// [`env`](Self::env) then apply. `{port}` in any of them stands for a free port, which is in `PORT` too.
        started_by(program: impl Into<OsString>) => match plan.target {
            Target::Url(_) => plan.command.program = program.into(),
            _ => plan.mistake = Some("`started_by` is only for `Server::url`".into()),
        };
        /// Adds a header to each HTTP request. Its value is redacted in the report.
        header(name: impl Into<String>, value: impl Into<String>) =>
            plan.http.headers.push(Header::Line(format!("{}: {}", name.into(), value.into())));
        /// Trusts the certificate authorities in this PEM file, besides the system's.
        ca_file(path: impl Into<PathBuf>) => plan.http.ca_file = Some(path.into());
        /// Sends a server that is not on loopback as many requests at once, and as long ones, as one that is.
        full_load() => plan.http.full_load = true;
        /// Sends this bearer token.
        token(token: impl Into<String>) => plan.http.login.token = Some(token.into());
        /// Logs in as a user, by the authorization-code flow. A page that needs a person is named on stderr.
        login() => plan.http.login.as_user = true;
        /// A registered client, or the URL of its metadata document. Without [`login`](Self::login), client credentials
        /// are used.
        client_id(id: impl Into<String>) => plan.http.login.client_id = Some(id.into());
        /// The secret of that client.
        client_secret(secret: impl Into<String>) => plan.http.login.client_secret = Some(secret.into());
        /// The file of that client's private key in PEM, to log in with a signed JWT in place of a secret.
        client_key(path: impl Into<PathBuf>) => plan.http.login.client_key = Some(path.into());
        /// The `kid` under which the authorization server knows that key.
        client_key_id(id: impl Into<String>) => plan.http.login.client_key_id = Some(id.into());
        /// Logs in only at this authorization server.
        issuer(url: impl Into<String>) => plan.http.login.issuer = Some(url.into());
        /// The scopes to ask for, with spaces between them.
        scope(scopes: impl Into<String>) => plan.http.login.scope = Some(scopes.into());
        /// The port in the redirect URI.
        redirect_port(port: u16) => plan.http.login.redirect_port = Some(port);
        /// Runs an authorization server on this port of loopback, for the server to trust. A server that we start finds
        /// it in `MCP_CALIPER_ISSUER`, and then 0 picks a free port.
        test_issuer(port: u16) => plan.http.login.test_issuer = Some(port);
        /// Checks the server's authorization server too. This registers clients there.
        probe_issuer() => plan.http.login.probe_issuer = true;
        /// A token that has expired, for the server to refuse.
        expired_token(token: impl Into<String>) => plan.http.login.expired_token = Some(token.into());
        /// A valid token for another resource, for the server to refuse.
        foreign_token(token: impl Into<String>) => plan.http.login.foreign_token = Some(token.into());
    }

    /// Stands between the hosts that connect to `listen` and the server of a [`url`](Self::url), as `mcp-caliper watch`
    /// does, until `stop` completes. Each message is added to `transcript`, if there is one.
    pub async fn watch(
        mut self,
        listen: SocketAddr,
        transcript: Option<PathBuf>,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Report {
        self.plan.job = Job::Watch { listen: Some(listen), transcript };
        Report::from_task(move || self.plan.run_until(&self.plan.suite(), stop)).await
    }
}
