//! A run leaves data, files and secrets as they were.

mod calls;
mod files;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(unix)]
mod secrets;
