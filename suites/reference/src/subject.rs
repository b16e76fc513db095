//! The reference server as the subject of a run.

use engine::runner::Options;
use engine::transport::{InMemory, ServerSubject};
use protocol::gate::Policy;

use crate::{Config, Interceptor, Server, serve_stdio};

/// A stdio subject in this process. Each connection gets a new server, as it would get a new process.
pub fn stdio_subject<I: Interceptor>(config: Config, fault: impl Fn() -> I + 'static) -> impl ServerSubject {
    InMemory(move |stream| {
        let (reader, writer) = tokio::io::split(stream);
        let (server, fault) = (Server::new(config), fault());
        tokio::task::spawn_local(serve_stdio(server, fault, reader, writer));
    })
}

/// Adds what lets every check run against the reference server: all its tools with any values, and hints.
pub fn open_up(options: Options) -> Options {
    let settings = include_str!("caliper.toml").parse().expect("the reference server's settings are valid");
    Options {
        calls: Policy { allow: vec!["*".into()], disposable: true, ..options.calls },
        settings,
        ..options
    }
}
