//! How we log in to a protected server.

use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Login {
    pub token: Option<String>,
    /// Whether a user logs in, by the authorization-code flow.
    pub as_user: bool,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// The file of its private key.
    pub client_key: Option<PathBuf>,
    pub client_key_id: Option<String>,
    pub issuer: Option<String>,
    pub scope: Option<String>,
    pub redirect_port: Option<u16>,
    /// Its port, or 0 for a free one.
    pub test_issuer: Option<u16>,
    pub probe_issuer: bool,
    pub expired_token: Option<String>,
    pub foreign_token: Option<String>,
}

impl Login {
    /// Those that are given, each with its flag.
    pub(super) fn secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = [
            ("token", &self.token),
            ("client-secret", &self.client_secret),
            ("expired-token", &self.expired_token),
            ("foreign-token", &self.foreign_token),
        ];
        all.into_iter().filter_map(|(flag, value)| Some((flag, value.as_deref()?)))
    }
}
