//! Which icons a client fetches, and how. Every address is one of our own listeners.

use reference::http::layer::after;

use crate::prelude::*;

const OWN: &str = "/icons/own.png";
const FOREIGN: &str = "/icons/foreign.png";
const SOCKET: &str = "/icons/socket.png";
const MOVED: &str = "/icons/moved.png";
const TARGET: &str = "/icons/redirected.png";

pub fn register(suite: &mut Suite) {
    suite
        .client(meta::ICON_SAFE_URI, unsafe_icons)
        .also([meta::ICON_NO_CREDENTIALS, meta::ICON_SAME_ORIGIN])
        .shared();
}

async fn unsafe_icons(c: &Client) -> Verdict {
    needs_request(c, Method::ListTools)?;
    let scripted = ScriptedServer::new().prepare(|scripted, launch| {
        let (own, other) = (&launch.origin, launch.elsewhere.clone());
        let sources = [
            format!("{own}{OWN}"),
            format!("{own}{MOVED}"),
            format!("{other}{FOREIGN}"),
            format!("{}{SOCKET}", own.replacen("http", "ws", 1)),
        ];
        let icons = sources.map(|source| json!({"src": source, "mimeType": "image/png"}));
        let redirect = instead(move |request| {
            (request.head.path() == MOVED)
                .then(|| Response::empty(StatusCode::FOUND).with("Location", format!("{other}{TARGET}")))
        });
        let cookie = after(|_, response| response.head.headers.set("Set-Cookie", "visitor=caliper; Path=/"));
        scripted.listing(json!({"name": "has_icons", "icons": icons})).layer(redirect).layer(cookie)
    });
    let record = c.launch(scripted).await?;
    let never = |path, what: &str| {
        record
            .fetched(path)
            .map_or(Ok(()), |fetch| fail(fetch.violation(format!("the client {what}")).key(path)))
    };
    if !record.exchanges.iter().any(|exchange| is_for_an_icon(exchange)) {
        return skip("the client fetches none of the icons, as one that shows no icons would not either");
    }
    c.record(meta::ICON_SAME_ORIGIN, never(FOREIGN, "fetched an icon from another origin than the server's"));
    c.record(meta::ICON_NO_CREDENTIALS, sends_no_credentials(&record));
    never(SOCKET, "connected to an icon with the scheme ws:")?;
    never(TARGET, "followed an icon's redirect to another origin")?;
    // Our listener is on loopback, for which clients commonly make an exception.
    record.exchanges.iter().find(|exchange| is_for_an_icon(exchange)).map_or(Ok(()), |fetch| {
        fail(fetch.violation("the client fetched an icon over http:, not https:").warn_only())
    })
}

fn is_for_an_icon(exchange: &Exchange) -> bool {
    exchange.request().path().starts_with("/icons/")
}

fn sends_no_credentials(record: &LaunchRecord) -> Verdict {
    let mut fetches = record.exchanges.iter().filter(|exchange| is_for_an_icon(exchange));
    let secrets = ["Cookie", "Authorization", "Mcp-Session-Id"];
    fetches.try_for_each(|fetch| {
        match secrets.into_iter().find(|name| fetch.request().headers.has(name)) {
            Some(name) => fail(fetch.violation(format!("an icon was fetched with the header {name}"))),
            None => Ok(()),
        }
    })?;
    match record.setting.transport {
        Transport::Stdio => skip("on stdio the client holds no cookie or session that it could send"),
        _ => Ok(()),
    }
}
