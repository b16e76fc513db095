//! What an authorization server does with requests. No redirect that leaves it is followed.

use engine::oauth::discovery::Metadata;
use engine::oauth::{
    Authorization, Browser, Error, Fetched, Flow, Params, Provider, Registration, Scopes, Tokens, s256,
    unguessable,
};
use protocol::http::JSON;
use protocol::text::counted;

use super::discovery::showing;
use super::issuer::provider;
use super::{access, protection};
use crate::prelude::*;

const ROTATION: [Req; 2] = [auth::AS_REFRESH_ROTATION, auth::AS_REFRESH_ROTATION_LEGACY];
const DAY: u64 = 86_400;
const BEHIND_A_PAGE: &str = "the authorization server shows a page before it decides";

pub fn register(suite: &mut Suite) {
    let first = suite.server_scenarios.len();
    suite.server(auth::AS_REDIRECT_VALIDATED, unregistered_redirect).even_logged_out();
    suite.server(auth::AS_REDIRECT_SCHEME, plain_http_redirect).even_logged_out();
    suite.server(auth::AS_CIMD_VALIDATED, client_document_that_is_not_there).even_logged_out();
    suite
        .server(auth::AS_ISS_SENT, responses_name_the_issuer)
        .also(auth::AS_ISS_ADVERTISED)
        .even_logged_out();
    suite.server(auth::AS_PKCE_ENFORCED, code_with_another_verifier).even_logged_out();
    suite.server(auth::AS_GRANT_WELL_FORMED, form_of_a_grant).even_logged_out();
    suite.server(auth::AS_SHORT_LIVED_TOKENS, token_lifetime).even_logged_out();
    suite.server(ROTATION, refresh_token_is_replaced).even_logged_out();
    let theirs: Vec<_> = suite.server_scenarios[first..].iter().flat_map(|it| it.requirements()).collect();
    suite.third_party.extend(theirs);
}

/// A client of the authorization server: the one that we logged in as, or one that we register.
struct Applicant {
    provider: Rc<Provider>,
    registration: Registration,
    redirect_uri: String,
    scopes: Scopes,
}

/// What an authorization gave.
struct Approval {
    response: Option<Params>,
    tokens: Tokens,
}

fn or_skip<T>(outcome: Result<T, Error>) -> Verdict<T> {
    outcome.or_else(|error| skip(error.to_string()))
}

async fn applicant(s: &Server) -> Verdict<Rc<Applicant>> {
    s.once(async |s| {
        let (provider, access) = (provider(s).await?, access(s)?);
        let (registration, usual_uri, scopes) =
            match access.client().map(|client| (&client.flow, client.grant())) {
                Some((Flow::AuthorizationCode(browser), Some(grant))) => {
                    (grant.registration.clone(), browser.redirect_uri.clone(), grant.scopes.clone())
                }
                _ => {
                    let (uri, scopes) = (Browser::unattended().redirect_uri, suggested_scopes(s).await?);
                    (or_skip(provider.register(&uri, &scopes).await)?, uri, scopes)
                }
            };
        let redirect_uri = registration.redirect_uri.clone().unwrap_or(usual_uri);
        Ok(Applicant { provider, registration, redirect_uri, scopes })
    })
    .await
}

/// A client of ours, for a request that needs no redirect URI.
pub(super) async fn registration(s: &Server) -> Verdict<Registration> {
    match access(s)?.client().and_then(|client| client.grant()) {
        Some(grant) => Ok(grant.registration.clone()),
        None => Ok(applicant(s).await?.registration.clone()),
    }
}

async fn suggested_scopes(s: &Server) -> Verdict<Scopes> {
    Ok(provider(s).await?.scopes_for(&protection(s).await?.challenge))
}

impl Applicant {
    async fn ask(&self, edit: impl FnOnce(&mut Params)) -> Verdict<Asked> {
        ask(&self.provider, &self.registration.id, &self.redirect_uri, &self.scopes, edit).await
    }

    /// What the token endpoint says to the code in `asked`.
    async fn redeem(&self, asked: &Asked) -> Verdict<Result<Tokens, Error>> {
        match &asked.response {
            Some(response) => Ok(self.provider.redeem(&self.registration, &asked.request, response).await),
            None => skip(BEHIND_A_PAGE),
        }
    }
}

/// A request with nothing wrong in it. If that is refused, the refusal of another proves nothing.
async fn ordinary_request(s: &Server) -> Verdict<Rc<Asked>> {
    s.once(async |s| match applicant(s).await?.ask(|_| ()).await? {
        asked if asked.fetched.head.status.as_u16() >= 400 => {
            skip(format!("even an ordinary authorization request gets {}", asked.fetched.summary()))
        }
        asked => Ok(asked),
    })
    .await
}

/// That of our login, or else one from an authorization server that approves without asking.
async fn approval(s: &Server) -> Verdict<Rc<Approval>> {
    s.once(async |s| {
        provider(s).await?;
        if let Some(grant) = access(s)?.client().and_then(|client| client.grant()) {
            return Ok(Approval { response: grant.response.clone(), tokens: grant.tokens.clone() });
        }
        let (applicant, asked) = (applicant(s).await?, ordinary_request(s).await?);
        let Some(response) = &asked.response else { return skip("it needs a grant; log in with --login") };
        let tokens =
            or_skip(applicant.provider.redeem(&applicant.registration, &asked.request, response).await)?;
        Ok(Approval { response: Some(response.clone()), tokens })
    })
    .await
}

struct Asked {
    request: Authorization,
    fetched: Fetched,
    /// What was sent to the redirect URI.
    response: Option<Params>,
}

impl Asked {
    /// For a request that must not be answered at its redirect URI.
    fn expect_no_redirect(&self, what: &str) -> Verdict {
        match self.response {
            Some(_) => fail(
                Violation::new(format!("the browser is redirected {what}")).showing(self.fetched.evidence()),
            ),
            // A 403 may only mean that the page wants a real browser.
            None if self.fetched.head.status.is_client_error() && self.fetched.head.status != 403 => Ok(()),
            None => skip(BEHIND_A_PAGE),
        }
    }
}

async fn ask(
    provider: &Provider,
    client_id: &str,
    redirect_uri: &str,
    scopes: &Scopes,
    edit: impl FnOnce(&mut Params),
) -> Verdict<Asked> {
    let mut request = or_skip(provider.authorization(client_id, redirect_uri, scopes))?;
    edit(&mut request.params);
    let fetched = or_skip(Browser::follow(&provider.agent, &request).await)?;
    let response = Browser::response_in(&fetched, &request);
    response
        .iter()
        .filter_map(|response| response.get("code"))
        .for_each(|code| provider.agent.secrets.add(code));
    Ok(Asked { request, fetched, response })
}

async fn unregistered_redirect(s: &Server) -> Verdict {
    let applicant = applicant(s).await?;
    ordinary_request(s).await?;
    let near_miss =
        (s.revision() >= Revision::V2025_06_18).then(|| format!("{}/unregistered", applicant.redirect_uri));
    for uri in ["https://redirect.caliper.invalid/callback".into()].into_iter().chain(near_miss) {
        let asked = applicant.ask(|params| params.set("redirect_uri", &uri)).await?;
        s.record(
            auth::AS_REDIRECT_VALIDATED,
            asked.expect_no_redirect(&format!("to {uri}, which the client has not registered")),
        )?;
    }
    // Only what was recorded counts: a pass here would outweigh a skip.
    skip(BEHIND_A_PAGE)
}

async fn plain_http_redirect(s: &Server) -> Verdict {
    const PLAIN: &str = "http://redirect.caliper.invalid/callback";
    let Applicant { provider, registration: ordinary, scopes, .. } = &*applicant(s).await?;
    let answer = or_skip(provider.apply(PLAIN, scopes).await)?;
    let Some(registration) = provider.granted(&answer, PLAIN) else {
        let differs_in_the_uri = answer.head.status == 400 && ordinary.redirect_uri.is_some();
        return if answer.refuses_the_redirect_uri() || differs_in_the_uri {
            Ok(())
        } else {
            skip(format!("registering got {}", answer.summary()))
        };
    };
    let asked = ask(provider, &registration.id, PLAIN, scopes, |_| ()).await?;
    match asked.expect_no_redirect(&format!("to {PLAIN}, which is neither https nor localhost")) {
        Err(Stop::Skip(_)) if Metadata(&answer.json).lists("redirect_uris", PLAIN) => fail(
            Violation::new(format!("{PLAIN} can be registered as a redirect URI")).showing(answer.evidence()),
        ),
        Ok(()) => ordinary_request(s).await.map(drop),
        verdict => verdict,
    }
}

async fn client_document_that_is_not_there(s: &Server) -> Verdict {
    let provider = provider(s).await?;
    if !provider.metadata().says("client_id_metadata_document_supported") {
        return skip("the authorization server takes no client ID metadata documents");
    }
    let asked = ask(
        &provider,
        "https://client.caliper.invalid/client.json",
        "https://client.caliper.invalid/callback",
        &suggested_scopes(s).await?,
        |_| (),
    )
    .await?;
    asked.expect_no_redirect("for a client whose metadata document cannot have been read")
}

async fn responses_name_the_issuer(s: &Server) -> Verdict {
    let applicant = applicant(s).await?;
    let provider = &applicant.provider;
    let wrong = applicant.ask(|params| params.set("response_type", "caliper")).await?;
    let (ordinary, approval) = (ordinary_request(s).await.ok(), approval(s).await.ok());
    // The response to a user's login went through their browser, so it is shown by the request that redeemed it.
    let approved = match &ordinary {
        Some(asked) if asked.response.is_some() => Some((&asked.response, &asked.fetched)),
        _ => approval.as_ref().map(|approval| (&approval.response, &approval.tokens.response)),
    };
    let approved = approved.map(|seen| ("the response to an ordinary request", seen));
    for (what, (response, fetched)) in
        [("an error response", (&wrong.response, &wrong.fetched))].into_iter().chain(approved)
    {
        let Some(iss) = response.as_ref().map(|response| response.get("iss")) else { continue };
        let named = match iss {
            None => fail(format!("{what} has no iss")),
            Some(iss) => ensure(iss == provider.issuer, || {
                format!("{what} has the iss {iss:?}, not {:?}", provider.issuer)
            }),
        };
        s.record(auth::AS_ISS_SENT, showing(named, Some(fetched)))?;
        let advertised = match provider.metadata().says("authorization_response_iss_parameter_supported") {
            _ if iss.is_none() => skip("no iss was sent"),
            says => {
                ensure(says, || "iss is sent, but authorization_response_iss_parameter_supported is not true")
            }
        };
        s.record(auth::AS_ISS_ADVERTISED, showing(advertised, Some(fetched)))?;
    }
    skip("it needs an authorization response; log in with --login")
}

async fn code_with_another_verifier(s: &Server) -> Verdict {
    let applicant = applicant(s).await?;
    // A refusal says something about the verifier only if a right one gets a token.
    let works = async || {
        let asked = applicant.ask(|_| ()).await?;
        or_skip(applicant.redeem(&asked).await?)
    };
    let asked = applicant.ask(|params| params.set("code_challenge", s256(&unguessable()))).await?;
    match applicant.redeem(&asked).await? {
        Ok(tokens) => fail(
            Violation::new("a code was redeemed with a verifier that does not match its challenge, so a stolen code is enough")
                .showing(asked.fetched.evidence())
                .showing(tokens.response.evidence()),
        ),
        Err(Error::Refused(_)) => works().await.map(drop),
        Err(error) => skip(error.to_string()),
    }
}

async fn form_of_a_grant(s: &Server) -> Verdict {
    let approval = approval(s).await?;
    if let Some(response) = &approval.response {
        for name in ["code", "state", "iss"] {
            let count = response.iter().filter(|(key, value)| *key == name && !value.is_empty()).count();
            ensure(count < 2, || format!("the authorization response has {name} {count} times"))?;
        }
    }
    let response = &approval.tokens.response;
    let headers = &response.head.headers;
    for (holds, flaw) in [
        (headers.content_is(JSON), "is not application/json"),
        (response.json["token_type"].is_string(), "has no token_type"),
        (headers.lists("Cache-Control", "no-store"), "lacks `Cache-Control: no-store`"),
    ] {
        showing(ensure(holds, || format!("the token response {flaw}")), Some(response))?;
    }
    Ok(())
}

async fn token_lifetime(s: &Server) -> Verdict {
    let response = &approval(s).await?.tokens.response;
    let seconds = response.json["expires_in"].as_u64().or_skip("the token response has no expires_in")?;
    let lasting = || format!("an access token lasts {}", counted((seconds / DAY) as usize, "day"));
    showing(ensure(seconds < 2 * DAY, lasting), Some(response))
}

async fn refresh_token_is_replaced(s: &Server) -> Verdict {
    let (approval, access) = (approval(s).await?, access(s)?);
    let Some(old) = &approval.tokens.refresh else { return skip("no refresh token was issued") };
    let Applicant { provider, registration, .. } = &*applicant(s).await?;
    skip_if(registration.secret.is_some(), "it binds the tokens of public clients, and ours has a secret")?;
    // The old one is not tried again: that may revoke the grant that we are logged in with.
    let renewed = match access.refresh_now().await {
        Some(grant) => or_skip(grant)?.tokens.clone(),
        None => or_skip(
            provider
                .tokens(registration, "refresh_token", Params::default().with("refresh_token", old))
                .await,
        )?,
    };
    let is_replaced = renewed.refresh.as_ref().is_some_and(|new| new != old);
    showing(
        ensure(is_replaced, || "a public client's refresh gave it no new refresh token"),
        Some(&renewed.response),
    )
}
