//! The skills extension: folders of instructions for a model, served as resources.

pub(crate) mod client;
pub(crate) mod directories;
pub(crate) mod entries;
pub(crate) mod files;
mod frontmatter;
mod links;
pub(crate) mod methods;
mod requirements;
mod skill;

use protocol::model::SKILLS_EXTENSION;

pub use requirements::*;

use crate::common::base::*;

pub fn are_declared(capabilities: Json) -> bool {
    capabilities.get("extensions").get(SKILLS_EXTENSION).exists()
}

/// A request of the extension. Only that declares it, as some servers demand, while others then hide their tools.
pub fn request(peer: &Peer, method: Method) -> Request<'_> {
    let (request, mut capabilities) = (peer.request(method), peer.offered());
    capabilities["extensions"][SKILLS_EXTENSION] = json!({});
    match peer.revision().is_stateless() {
        true => request.meta(meta_key::CLIENT_CAPABILITIES, capabilities),
        false => request,
    }
}
