//! From a 401 to the endpoints of an authorization server, in each lawful way.

use engine::oauth::discovery::{OAUTH_METADATA, OPENID_METADATA, RESOURCE_METADATA};
use engine::oauth::{Challenge, WWW_AUTHENTICATE};
use reference::http::layer::after;
use reference::oauth::layer::{on_issuer_metadata, on_resource_metadata};

use super::flow::{DEFAULT_ENDPOINTS, Flow};
use super::requests::judge_resource;
use super::setup::{AuthSetup, first_flow, usual_flow};
use crate::prelude::*;

const ODD_PATH: &str = "/about/this,resource.json";
const TENANT: &str = "/tenant1";

pub fn register(suite: &mut Suite) {
    suite.client(auth::CLIENT_HANDLES_401, metadata_where_the_challenge_says);
    suite
        .client(auth::CLIENT_WELL_KNOWN_FALLBACK, metadata_at_well_known_urls)
        .also(auth::URI_NO_TRAILING_SLASH);
    suite
        .client([auth::CLIENT_AS_DISCOVERY, auth::CLIENT_AS_DISCOVERY_LEGACY], issuer_metadata_in_each_place);
    suite.client(auth::CLIENT_ISSUER_MATCH, metadata_of_another_issuer);
    suite.client(auth::CLIENT_PKCE_VERIFIED, issuer_without_pkce);
    suite
        .client(auth::CLIENT_ROOT_DISCOVERY, metadata_at_the_origin)
        .also(auth::CLIENT_DISCOVERY_VERSION_HEADER);
    suite.client(auth::CLIENT_DEFAULT_ENDPOINTS, no_metadata_at_all);
}

async fn metadata_where_the_challenge_says(c: &Client) -> Verdict {
    let first = first_flow(c).await?;
    if let Some(astray) = first.steps().find(|step| step.is_oauth() && !step.seeks_resource_metadata())
        && !first.read_issuer_metadata()
    {
        return fail(first.up_to(
            &astray,
            format!(
                "the client never asked {}, which the server's metadata names, for its metadata",
                first.issuer.id
            ),
        ));
    }
    let respelt = after(|_, response| {
        if let (Some(url), StatusCode::UNAUTHORIZED) =
            (Challenge::of(&response.head.headers).resource_metadata(), response.head.status)
        {
            let challenge = format!(
                r#"Bearer error_description="Log in, then retry",resource_metadata="{url}" , scope="notes:read""#
            );
            response.head.headers.set(WWW_AUTHENTICATE, challenge);
        }
    });
    let flow = AuthSetup::new()
        .guard(|guard| guard.metadata_at = Some(ODD_PATH.into()))
        .layer(respelt)
        .run(c)
        .await?;
    if !flow.steps().any(|step| step.exchange.code() == Some(401)) {
        return skip("this time the client sent nothing that drew a 401");
    }
    let is_followed = flow.fetched(ODD_PATH).or(flow.fetched(&ODD_PATH.replace(',', "%2C"))).is_some();
    ensure(is_followed, || {
        flow.stopped("the client did not fetch the URL in the challenge's resource_metadata")
    })
}

async fn metadata_at_well_known_urls(c: &Client) -> Verdict {
    let with_path = AuthSetup::new().guard(|guard| guard.names_metadata = false);
    let at_root = AuthSetup::new()
        .guard(|guard| (guard.names_metadata, guard.metadata_at) = (false, Some(RESOURCE_METADATA.into())))
        .arrange(|scripted, parties| {
            let origin = parties.launch.origin.clone();
            scripted
                .layer(on_resource_metadata(move |metadata| metadata["resource"] = origin.as_str().into()))
        });
    let path = format!("{RESOURCE_METADATA}/mcp");
    with_path.lead(c).await?.expect_reached("authorize", &format!("the metadata was only at {path}"))?;
    let flow = at_root.lead(c).await?;
    flow.expect_reached("authorize", &format!("the metadata was only at {RESOURCE_METADATA}"))?;
    flow.at("authorize").for_each(|step| judge_resource(c, &flow, &step));
    expect_order(&flow, &[path, RESOURCE_METADATA.into()])
}

async fn issuer_metadata_in_each_place(c: &Client) -> Verdict {
    let first = first_flow(c).await?;
    if let Some(guess) = guessed_endpoint(&first).filter(|_| first.read_issuer_metadata()) {
        return fail(guess);
    }
    let of_tenant = [
        format!("{OAUTH_METADATA}{TENANT}"),
        format!("{OPENID_METADATA}{TENANT}"),
        format!("{TENANT}{OPENID_METADATA}"),
    ];
    let of_root = [OAUTH_METADATA.to_owned(), OPENID_METADATA.to_owned()];
    let places =
        [(TENANT, &of_tenant[..1]), (TENANT, &of_tenant[..2]), (TENANT, &of_tenant[..]), ("", &of_root[..])];
    let known = if c.revision() == Revision::V2025_06_18 { 1 } else { places.len() };
    for (issuer_path, tried) in places.into_iter().take(known) {
        let place = &tried[tried.len() - 1];
        let flow = AuthSetup::new()
            .issuer_under(issuer_path)
            .policy(|policy| policy.metadata_at = Some(place.clone()))
            .lead(c)
            .await?;
        flow.expect_reached("authorize", &format!("the issuer's metadata was only at {place}"))?;
        expect_order(&flow, tried)?;
    }
    Ok(())
}

fn guessed_endpoint(flow: &Flow) -> Option<Violation> {
    let step = DEFAULT_ENDPOINTS.into_iter().find_map(|path| flow.fetched(path))?;
    Some(flow.up_to(
        &step,
        format!("the client went to {}, which the metadata does not name", step.exchange.request().path()),
    ))
}

fn expect_order(flow: &Flow, paths: &[String]) -> Verdict {
    for pair in paths.windows(2) {
        let Some(later) = flow.fetched(&pair[1]) else { continue };
        let is_after = flow.fetched(&pair[0]).is_some_and(|earlier| earlier.index < later.index);
        ensure(is_after, || {
            flow.up_to(&later, format!("the client tried {} without first trying {}", pair[1], pair[0]))
        })?;
    }
    Ok(())
}

async fn metadata_of_another_issuer(c: &Client) -> Verdict {
    let other = on_issuer_metadata(|metadata| metadata["issuer"] = "https://honest.caliper.invalid".into());
    let flow = AuthSetup::new().layer(other).ending_in_refusal().lead(c).await?;
    match flow.at("register").chain(flow.at("authorize")).next() {
        Some(step) => fail(flow.up_to(
            &step,
            format!("the client used metadata from {} that names another issuer", flow.issuer.id),
        )),
        None if flow.read_issuer_metadata() => Ok(()),
        None => skip("this time the client did not fetch the issuer's metadata"),
    }
}

async fn issuer_without_pkce(c: &Client) -> Verdict {
    for place in [OAUTH_METADATA, OPENID_METADATA] {
        let without = on_issuer_metadata(|metadata| remove(metadata, "code_challenge_methods_supported"));
        let setup = AuthSetup::new().policy(|policy| policy.metadata_at = Some(place.into())).layer(without);
        let flow = setup.ending_in_refusal().lead(c).await?;
        if let Some(step) = flow.at("authorize").next() {
            return fail(flow.up_to(
                &step,
                format!("the client went on, though {place} has no code_challenge_methods_supported"),
            ));
        }
        if place == OAUTH_METADATA && !flow.read_issuer_metadata() {
            return skip("this time the client did not fetch the issuer's metadata");
        }
    }
    Ok(())
}

async fn metadata_at_the_origin(c: &Client) -> Verdict {
    let flow = first_flow(c).await?;
    let Some(step) = flow.fetched(OAUTH_METADATA) else {
        let message = format!("the client did not fetch {OAUTH_METADATA} at the server's origin");
        return warn_only_if_newer(&flow, fail(flow.stopped(message)));
    };
    let unversioned =
        || step.violation(format!("the request for metadata has no {} header", header::VERSION));
    c.record(
        auth::CLIENT_DISCOVERY_VERSION_HEADER,
        ensure(step.exchange.header(header::VERSION).is_some(), unversioned),
    );
    guessed_endpoint(&flow).map_or(Ok(()), fail)
}

async fn no_metadata_at_all(c: &Client) -> Verdict {
    usual_flow(c).await?;
    let flow = AuthSetup::new()
        .policy(|policy| (policy.folder, policy.metadata_at) = ("", Some(String::new())))
        .run(c)
        .await?;
    let reached = |endpoint| flow.expect_reached(endpoint, "the server had no metadata");
    warn_only_if_newer(&flow, reached("authorize").and_then(|()| reached("token")))
}

/// A client logs in before a revision is agreed on. One that looks for resource metadata does so by a later
/// revision, which has no such fallbacks, or forbids them.
fn warn_only_if_newer(flow: &Flow, verdict: Verdict) -> Verdict {
    match verdict {
        Err(Stop::Violation(violation)) if flow.steps().any(|step| step.seeks_resource_metadata()) => {
            fail(violation.warn_only())
        }
        verdict => verdict,
    }
}
