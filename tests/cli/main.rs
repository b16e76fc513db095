//! Tests of the `mcp-caliper` command, as one binary.

#![allow(clippy::unwrap_used)]

mod bench;
mod catalogue;
#[cfg(unix)]
mod changes;
mod config;
mod harm;
#[cfg(target_os = "linux")]
mod hostile;
#[cfg(unix)]
mod hosts;
#[cfg(unix)]
mod launch;
mod library;
mod login;
mod player;
#[cfg(unix)]
mod relay;
mod reports;
mod sandbox;
mod scenarios;
mod url;
mod watch;
