//! What a client makes of `server/discover`.

use crate::prelude::*;
use crate::version::client::FUTURE_VERSION;

pub fn register(suite: &mut Suite) {
    suite.client(discover::CLIENT_PICKS_LISTED, no_version_in_common);
}

async fn no_version_in_common(c: &Client) -> Verdict {
    needs_request(c, Method::Discover).and(needs_operations(c))?;
    let future = on_result(Method::Discover, |result| result["supportedVersions"] = json!([FUTURE_VERSION]));
    let record = c.launch(ScriptedServer::new().intercept(future).unlawful().brief()).await?;
    let result = record.by_server().find(|entry| entry.is_result()).or_skip("nothing was discovered")?;
    let version = |entry: &Entry| entry.meta().get(meta_key::PROTOCOL_VERSION).to_value();
    let stray = record
        .after(result)
        .find(|entry| is_operation(entry) && is_stateless(entry) && version(entry) != FUTURE_VERSION);
    stray.map_or(Ok(()), |stray| {
        fail(shown(
            format!("the server lists only {FUTURE_VERSION}, and the client went on with {}", version(stray)),
            [result, stray],
        ))
    })
}
