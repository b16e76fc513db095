use super::prelude::*;

const VERSION: &str = meta_key::PROTOCOL_VERSION;
const CAPABILITIES: &str = meta_key::CLIENT_CAPABILITIES;

/// Rewrites the `_meta` of each request that has one.
fn on_meta<R: Into<Flow>>(mut hook: impl FnMut(&mut Value, &Wire) -> R + 'static) -> impl Interceptor {
    on_incoming(move |m, wire| {
        m.pointer_mut("/params/_meta")
            .filter(|meta| meta.get(VERSION).is_some())
            .map(|meta| hook(meta, wire).into())
    })
}

pub fn register(faults: &mut Mutants) {
    requests_stand_alone(faults);
    versions(faults);
    identities(faults);
}

fn requests_stand_alone(faults: &mut Mutants) {
    faults.server(meta::MISSING_FIELD_REJECTED, || {
        on_meta(|meta, _| meta[CAPABILITIES] = meta.get(CAPABILITIES).cloned().unwrap_or(json!({})))
    });
    faults.server(lifecycle::STATELESS_CONTEXT, || {
        let mut remembered = None;
        on_meta(move |meta, _| {
            remembered = meta.get(CAPABILITIES).cloned().or(remembered.take());
            remembered.iter().for_each(|capabilities| meta[CAPABILITIES] = capabilities.clone());
        })
    });
    faults
        .server(lifecycle::STATELESS_CONTEXT, || {
            let mut discovered = false;
            on_meta(move |meta, wire| {
                discovered |= wire.is_for(Method::Discover);
                let is_valid = meta[VERSION] == "2026-07-28" && meta.get(CAPABILITIES).is_some();
                (is_valid && !discovered).then(|| wire.reply_error(code::INVALID_REQUEST, "discover first"))
            })
        })
        .named("needs-discovery");
}

fn versions(faults: &mut Mutants) {
    faults
        .server(version::UNSUPPORTED_ERROR, || on_meta(|meta, _| meta[VERSION] = "2026-07-28".into()))
        .named("served");
    faults
        .server(version::UNSUPPORTED_ERROR, || {
            let mut settled = None;
            on_meta(move |meta, _| {
                settled = settled
                    .take()
                    .or_else(|| Some(meta[VERSION].clone()).filter(|version| version == "2026-07-28"));
                settled.iter().for_each(|version| meta[VERSION] = version.clone());
            })
        })
        .named("served-after-a-good-request");
    faults
        .server(version::UNSUPPORTED_ERROR, || {
            on_any_error(|error| error.get_mut("data").into_iter().for_each(|data| remove(data, "requested")))
        })
        .named("without-requested");
    faults.server(version::ADVERTISED_ACCEPTED, || {
        on_result(Method::Discover, |result| {
            result["supportedVersions"] = json!(["2026-07-28", "2027-01-01"])
        })
    });
    faults
        .server(version::INITIALIZE_ERROR_NAMES_VERSIONS, || {
            on_request(Method::Initialize, |_, wire| wire.reply_error(-32601, "no"))
        })
        .config(Config::speaking(Revisions::STATELESS));
    faults.server(version::DUAL_ERA_SELECTS, || {
        on_request(Method::Ping, |_, wire| wire.reply_error(-32602, "no _meta"))
    });
}

fn identities(faults: &mut Mutants) {
    faults.server(meta::CLIENT_INFO_OPTIONAL, || {
        on_meta(|meta, wire| {
            meta.get(meta_key::CLIENT_INFO).is_none().then(|| wire.reply_error(-32602, "who?"))
        })
    });
    // It serves only the client that it met first.
    faults.server(meta::INFO_NOT_BEHAVIOUR, || {
        let mut first = None;
        on_meta(move |meta, wire| {
            let name = meta[meta_key::CLIENT_INFO].get("name")?;
            (first.get_or_insert_with(|| name.clone()) != name).then(|| wire.reply_error(-32602, "who?"))
        })
    });
    faults.server(lifecycle::STATELESS_INTERLEAVE, || {
        // The client whose requests it is serving, until the next read.
        let current = Rc::new(RefCell::new(None));
        let cleared = current.clone();
        on_chunk(move |_, _| drop(cleared.take())).and(on_meta(move |meta, wire| {
            let client = meta.get(meta_key::CLIENT_INFO)?;
            let mut current = current.borrow_mut();
            let current: &Value = current.get_or_insert_with(|| client.clone());
            (current["name"] == client["name"] && current != client)
                .then(|| wire.reply_error(code::INTERNAL_ERROR, "busy with another copy of this client"))
        }))
    });
}
