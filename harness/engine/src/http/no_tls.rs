//! Stands in for TLS in a build without it.

use std::path::Path;

use super::{Error, Socket};

pub(super) enum Tls {}

impl Tls {
    pub fn new(_ca_file: Option<&Path>) -> Result<Self, Error> {
        Err(Error::Setup("an https URL needs the `tls` feature of mcp-caliper".into()))
    }

    pub async fn secure(&self, _host: &str, _socket: Box<dyn Socket>) -> Result<Box<dyn Socket>, Error> {
        match *self {}
    }
}
