//! A client sends its messages to the URL that it was given.

use reference::http::STREAMABLE_PATH;
use reference::http::layer::before;

use crate::prelude::*;

/// It does not survive being decoded, or encoded again.
pub const QUERY: &str = "?sig=a%2Fb+c%3D";

pub fn register(suite: &mut Suite) {
    suite.client(http::POST_EACH_MESSAGE, unusual_url);
}

async fn unusual_url(c: &Client) -> Verdict {
    const PATH: &str = "/tenant/a.b/mcp/";
    let given = format!("{PATH}{QUERY}");
    let route = before(|request| {
        if request.head.path().contains(STREAMABLE_PATH) {
            request.head.target = STREAMABLE_PATH.into();
        }
    });
    let record = c.launch(ScriptedServer::new().at(&given).layer(route).brief()).await?;
    let mut posts = record.mcp_exchanges().filter(|exchange| !exchange.messages.is_empty());
    skip_if(posts.clone().next().is_none(), "the client sent no message to a URL with a path and query")?;
    posts.find(|post| post.request().target != given).map_or(Ok(()), |astray| {
        let message = format!("{} went to {}, not to {given}", astray.describe(), astray.request().target);
        // The text calls the endpoint a path, and is silent on its query.
        fail(astray.violation(message).warn_only_if(astray.request().path() == PATH))
    })
}
