//! A client that meets a protected server. Each launch leads it along one [`AuthSetup`].

pub(crate) mod credentials;
pub(crate) mod discovery;
pub(crate) mod enterprise;
mod extensions;
pub(crate) mod flow;
pub(crate) mod registration;
pub(crate) mod requests;
pub(crate) mod responses;
pub(crate) mod scopes;
pub(crate) mod setup;
pub(crate) mod tokens;
