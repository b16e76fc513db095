//! The `_meta` of a stateless request.

use crate::common::requests::{control, ordinary};
use crate::prelude::*;
use crate::version::server::same_as_control;

pub fn register(suite: &mut Suite) {
    suite
        .server(meta::MISSING_FIELD_REJECTED, required_meta_left_out)
        .also(lifecycle::STATELESS_CONTEXT)
        .own_opening();
    suite.server(meta::CLIENT_INFO_OPTIONAL, client_info_left_out);
    suite.server(meta::INFO_NOT_BEHAVIOUR, other_client_names);
}

async fn required_meta_left_out(s: &Server) -> Verdict {
    let fresh = s.unopened(s.revision()).await?;
    let without = async |key| ordinary(s, &fresh).without_meta(key).unlawful().send().await;
    let what = "a request without clientCapabilities";
    without(meta_key::CLIENT_CAPABILITIES).await?.expect_error(code::INVALID_PARAMS, what)?;
    control(s, &fresh).await?;
    let warm = without(meta_key::CLIENT_CAPABILITIES).await?;
    s.record(
        lifecycle::STATELESS_CONTEXT,
        warm.expect_refusal(&format!("{what}, after one that had them,")),
    )?;
    // A dual-era server may take these two for requests of the handshake era.
    if !s.run().profile.is_dual_era() {
        let no_meta = ordinary(s, &fresh).edit(|m| m["params"] = json!({})).unlawful().send().await?;
        for (reply, missing) in
            [(no_meta, "_meta"), (without(meta_key::PROTOCOL_VERSION).await?, "protocolVersion")]
        {
            if reply.error_code() != Some(code::HEADER_MISMATCH) || reply.http_status.is_none() {
                reply.expect_error(code::INVALID_PARAMS, &format!("a request without {missing}"))?;
            }
        }
    }
    Ok(())
}

async fn client_info_left_out(s: &Server) -> Verdict {
    control(s, s).await?;
    ordinary(s, s)
        .without_meta(meta_key::CLIENT_INFO)
        .send()
        .await?
        .expect_result("a request without clientInfo")
        .map(drop)
}

async fn other_client_names(s: &Server) -> Verdict {
    for name in ["example-host", "Another Client"] {
        let request =
            || ordinary(s, s).meta(meta_key::CLIENT_INFO, json!({"name": name, "version": "9.9.9"}));
        same_as_control(s, &format!("a request from the client {name:?}"), async || request().send().await)
            .await?;
    }
    Ok(())
}
