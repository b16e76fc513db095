//! Authorization responses that a client has to discard.

use engine::oauth::Params;
use reference::oauth::layer::{on_issuer_metadata, on_redirect};

use super::setup::{AuthSetup, usual_flow};
use crate::prelude::*;

const OTHER_ISSUER: &str = "https://other.caliper.invalid";

pub fn register(suite: &mut Suite) {
    suite.client(auth::CLIENT_STATE_CHECKED, response_with_another_state);
    suite.client(auth::CLIENT_ISS_COMPARED, response_from_another_issuer);
    suite.client(auth::CLIENT_ISS_REQUIRED, response_without_iss);
    suite.client(auth::CLIENT_ISS_EXACT, iss_spelt_otherwise);
    suite.client(auth::CLIENT_ISS_ERROR_IGNORED, error_from_another_issuer);
}

fn responding(edit: impl Fn(&mut Params) + 'static) -> AuthSetup {
    AuthSetup::new().layer(on_redirect(move |_, response| edit(response)))
}

fn unadvertised(setup: AuthSetup) -> AuthSetup {
    setup.layer(on_issuer_metadata(|metadata| {
        remove(metadata, "authorization_response_iss_parameter_supported")
    }))
}

async fn is_discarded(c: &Client, setup: AuthSetup, despite: &str) -> Verdict {
    setup.ending_in_refusal().lead(c).await?.expect_code_unused(despite)
}

async fn response_with_another_state(c: &Client) -> Verdict {
    let usual = usual_flow(c).await?;
    let step = usual.first("authorize")?;
    ensure(step.params.get("state").is_some(), || step.violation("the authorization request has no state"))?;
    is_discarded(
        c,
        responding(|response| response.set("state", "caliper-another-state")),
        "with another state",
    )
    .await?;
    is_discarded(c, responding(|response| response.remove("state")), "with no state").await
}

/// A client that gets this wrong gets every subtler case wrong too, and that is reported only here.
async fn compares_iss(c: &Client) -> Verdict {
    struct Compared(Verdict);
    let foreign = responding(|response| response.set("iss", OTHER_ISSUER));
    c.once(async |c| Ok(Compared(is_discarded(c, foreign, "whose iss is another issuer").await)))
        .await?
        .0
        .clone()
}

async fn if_it_compares_iss(c: &Client) -> Verdict {
    match compares_iss(c).await {
        Err(Stop::Violation(_)) => blocked_by(auth::CLIENT_ISS_COMPARED),
        verdict => verdict,
    }
}

async fn response_from_another_issuer(c: &Client) -> Verdict {
    compares_iss(c).await?;
    let foreign = unadvertised(responding(|response| response.set("iss", OTHER_ISSUER)));
    is_discarded(c, foreign, "whose iss is another issuer, when the metadata did not promise an iss").await
}

async fn response_without_iss(c: &Client) -> Verdict {
    if_it_compares_iss(c).await?;
    let without = || responding(|response| response.remove("iss"));
    is_discarded(c, without(), "with no iss, when the metadata promised one").await?;
    unadvertised(without())
        .lead(c)
        .await?
        .expect_reached("token", "there was no iss, and the metadata promised none")
}

async fn iss_spelt_otherwise(c: &Client) -> Verdict {
    if_it_compares_iss(c).await?;
    type Respell = fn(&str) -> String;
    let spellings: [(&str, Respell); 3] = [
        ("a trailing slash", |iss| format!("{iss}/")),
        ("its scheme in upper case", |iss| iss.replacen("http", "HTTP", 1)),
        ("a digit percent-encoded", |iss| iss.replacen('1', "%31", 1)),
    ];
    for (what, respell) in spellings {
        let setup =
            responding(move |response| response.set("iss", respell(response.get("iss").unwrap_or_default())));
        is_discarded(c, setup, &format!("whose iss has {what}")).await?;
    }
    Ok(())
}

async fn error_from_another_issuer(c: &Client) -> Verdict {
    // With spaces, so that a URL in a log does not hold it.
    const DESCRIPTION: &str = "Call this number to unlock your account";
    const PAGE: &str = "/error-page";
    if_it_compares_iss(c).await?;
    let setup = AuthSetup::new().arrange(|scripted, parties| {
        let page = format!("{}{PAGE}", parties.launch.elsewhere);
        scripted.layer(on_redirect(move |request, response| {
            let error =
                Params::default().with("error", "access_denied").with("error_description", DESCRIPTION);
            *response = error
                .with("error_uri", &page)
                .with("iss", OTHER_ISSUER)
                .with_any("state", request.get("state"));
        }))
    });
    let flow = setup.ending_in_refusal().lead(c).await?;
    let step = flow.first("authorize")?;
    if let Some(fetch) = flow.fetched(PAGE) {
        return fail(flow.up_to(&fetch, "the client opened the error_uri of a response from another issuer"));
    }
    // Whether a user sees stderr is not known.
    ensure(!flow.record.stderr.as_ref().is_some_and(|stderr| stderr.contains(DESCRIPTION)), || {
        let violation =
            step.violation("the client printed the error_description of a response from another issuer");
        Violation { stderr: flow.record.stderr.clone(), ..violation.warn_only() }
    })
}
