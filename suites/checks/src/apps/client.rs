//! How a client offers the extension.

use protocol::model::APPS_EXTENSION;

use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    const OPENINGS: &[Method] = &[Method::Initialize, Method::Discover, Method::ListTools];
    suite
        .rule(apps::CLIENT_MIME_TYPES, Reads::Methods(OPENINGS), offer_lists_its_types)
        .only(&[Form::Call])
        .needs("a client that offers to show views");
}

fn offer_lists_its_types(m: &Seen, out: &mut Checks) {
    let declared = match m.is(Method::Initialize) {
        true => m.params().get("capabilities"),
        false => m.meta().get(meta_key::CLIENT_CAPABILITIES),
    };
    if apps::are_offered(declared) {
        let offer = declared.get("extensions").get(APPS_EXTENSION);
        let types = offer.get("mimeTypes");
        out.check(apps::CLIENT_MIME_TYPES, types.is_array() && types.items().all(|it| it.as_str().is_some()), || {
            format!("the client offers {APPS_EXTENSION} without a list of mimeTypes, so servers withhold their views")
        });
    }
}
