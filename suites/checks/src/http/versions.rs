//! The `MCP-Protocol-Version` header.

use super::mirrored::expect_mismatch;
use crate::common::http::*;

const UNKNOWN: &str = "1900-01-01";

pub fn register(suite: &mut Suite) {
    suite.server(http::VERSION_HEADER_DEFAULT, session_without_version_header).alone();
    suite.server(http::BAD_VERSION_400_LEGACY, bad_version_header).alone();
    suite.server(http::VERSION_HEADER_MISSING, request_without_version_header);
    suite.server(http::VERSION_MISMATCH_REJECTED, version_header_unlike_the_body);
    suite.server(http::BAD_VERSION_400, unsupported_version_is_400);
}

async fn session_without_version_header(s: &Server) -> Verdict {
    let reply = s.cheap_request().without_header(header::VERSION).send().await?;
    if reply.is_result() {
        return Ok(());
    }
    if !takes_clients_without_the_header(s).await? {
        return skip("the server does not speak 2025-03-26, which it would have to assume");
    }
    fail(reply.violation(format!("a request without {} got {reply}", header::VERSION)))
}

async fn takes_clients_without_the_header(s: &Server) -> Verdict<bool> {
    Ok(s.unopened(Revision::V2025_03_26).await?.negotiate().await.is_ok())
}

async fn bad_version_header(s: &Server) -> Verdict {
    for version in [UNKNOWN, "2999-01-01", "latest"] {
        let reply = s.cheap_request().header(header::VERSION, version).send().await?;
        expect_status(&reply, 400, &format!("a request with {}: {version}", header::VERSION))?;
    }
    // The text says "a request", which may mean one of JSON-RPC. A GET or DELETE may be refused on other grounds.
    let expect_refused = async |what: &str, exchange: Rc<Exchange>| {
        let served = prompt_status(s, &exchange).await?.filter(|status| *status < 300);
        served.map_or(Ok(()), |status| {
            let message =
                format!("{what} with {}: {UNKNOWN} got HTTP {status}, not HTTP 400", header::VERSION);
            fail(about(&exchange, message).key(what).warn_only())
        })
    };
    let notification = s.notification(Method::Initialized).header(header::VERSION, UNKNOWN).unlawful();
    expect_refused("a notification", start(notification)?).await?;
    let has_session = s.http()?.session_id().is_some();
    for verb in [Some(Verb::GET), has_session.then_some(Verb::DELETE)].into_iter().flatten() {
        let exchange = start_bare(s, verb.clone(), Overrides::default().header(header::VERSION, UNKNOWN))?;
        expect_refused(&format!("a {verb}"), exchange).await?;
    }
    Ok(())
}

async fn request_without_version_header(s: &Server) -> Verdict {
    let is_dual_era = s.run().profile.is_dual_era();
    if is_dual_era && takes_clients_without_the_header(s).await? {
        return skip("it does not bind a server that speaks 2025-03-26");
    }
    let reply = s.cheap_request().without_header(header::VERSION).unlawful().send().await?;
    // A server of both eras may take this for an older client, and answer it in that era's way.
    warn_only_if(is_dual_era, expect_mismatch(&reply, "a request without the version header"))
}

async fn version_header_unlike_the_body(s: &Server) -> Verdict {
    let current = s.revision().as_str();
    for in_body in [Era::Handshake.newest().as_str(), UNKNOWN] {
        let request =
            s.cheap_request().meta(meta_key::PROTOCOL_VERSION, in_body).header(header::VERSION, current);
        let reply = request.unlawful().send().await?;
        let what = format!("{current} in the header with {in_body} in the body");
        // The body's version is unsupported as well, and no order is given for the two checks.
        match reply.error_code() {
            Some(code::UNSUPPORTED_VERSION) => expect_status(&reply, 400, &what)?,
            _ => expect_mismatch(&reply, &what)?,
        }
    }
    // A server of both eras may take this for an older client, and refuse it in that era's way.
    let reply = s.cheap_request().header(header::VERSION, UNKNOWN).unlawful().send().await?;
    expect_status(&reply, 400, &format!("{UNKNOWN} in the header with {current} in the body"))?;
    // Or it may serve it in that way, and so ignore `_meta`.
    let older = Era::Handshake.newest().as_str();
    let reply = s.cheap_request().header(header::VERSION, older).unlawful().send().await?;
    let is_dual_era = s.run().profile.is_dual_era();
    if is_dual_era && !reply.result().get("resultType").exists() {
        return Ok(());
    }
    warn_only_if(
        is_dual_era,
        expect_status(&reply, 400, &format!("{older} in the header with {current} in the body")),
    )
}

async fn unsupported_version_is_400(s: &Server) -> Verdict {
    let reply = s.cheap_request().meta(meta_key::PROTOCOL_VERSION, "2999-01-01").unlawful().send().await?;
    skip_if(!reply.is_refusal(), "the server does not refuse an unknown version")?;
    expect_status(&reply, 400, "a request for an unknown version")
}
