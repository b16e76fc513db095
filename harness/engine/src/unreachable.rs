//! Why there is no verdict.

use std::io;

/// Why no connection could be opened. There is no verdict.
#[derive(Debug, thiserror::Error)]
pub enum Unreachable {
    #[error("cannot start `{program}`: {}", launch_failure(.source))]
    Launch { program: String, source: io::Error },
    /// A whole sentence that names the cause.
    #[error("{0}")]
    Because(String),
}

fn launch_failure(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such program, or no such interpreter in its first line".into(),
        io::ErrorKind::PermissionDenied => "it is not executable".into(),
        _ => error.to_string(),
    }
}
