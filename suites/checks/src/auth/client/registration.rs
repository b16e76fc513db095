//! How a client comes by its id, and whom it shows it to.

use std::path::Path;

use engine::http::is_loopback;
use engine::launch::End;
use engine::oauth::discovery::Metadata;
use engine::oauth::unguessable;
use reference::http::Layer;
use reference::http::layer::before;
use reference::oauth::{CONTEXT_VARIABLE, Issuer, Presented};
use url::Url;

use super::flow::Flow;
use super::setup::{AuthSetup, first_flow, usual_flow};
use crate::prelude::*;

const PREREGISTERED: &str = "caliper-preregistered";
/// More tries than this are a loop.
const MAX_TRIES: usize = 10;

pub fn register(suite: &mut Suite) {
    let in_registration = [auth::CLIENT_APPLICATION_TYPE, auth::CLIENT_APPLICATION_TYPE_FITS];
    suite
        .client([auth::CLIENT_OBTAINS_ID, auth::CLIENT_DYNAMIC_REGISTRATION], dynamic_registration)
        .also(in_registration);
    suite
        .client(auth::CLIENT_CIMD_SUPPORTED, client_id_as_a_url)
        .also([auth::CLIENT_CIMD_URL, auth::CLIENT_CIMD_DOCUMENT]);
    suite.client(auth::CLIENT_PREREGISTRATION, preregistered_client).also(auth::CLIENT_REGISTRATION_ORDER);
    suite.client(auth::CLIENT_TOKEN_ENDPOINT_AUTH, each_way_to_authenticate);
    suite.client(auth::CLIENT_REGISTRATION_REFUSED, registration_is_refused);
    suite.client(auth::CLIENT_CREDENTIALS_PER_ISSUER, server_changes_its_issuer);
}

fn client_id(flow: &Flow) -> Option<String> {
    flow.at("authorize").next()?.params.get("client_id").map(String::from)
}

fn is_url(client_id: &str) -> bool {
    client_id.contains("://")
}

async fn dynamic_registration(c: &Client) -> Verdict {
    let flow = first_flow(c).await?;
    for step in flow.at("register") {
        let client = step.json();
        let kind = client["application_type"].as_str();
        let untyped = || step.violation("the registration has no application_type of \"native\" or \"web\"");
        c.record(auth::CLIENT_APPLICATION_TYPE, ensure(matches!(kind, Some("native" | "web")), untyped));
        let uris = || Metadata(&client).list("redirect_uris");
        let is_local = uris().all(|uri| uri.parse().is_ok_and(|url| is_loopback(&url)));
        let unfit = || step.violation("application_type is \"web\", but every redirect URI is on localhost");
        kind.filter(|_| uris().next().is_some()).inspect(|kind| {
            c.record(auth::CLIENT_APPLICATION_TYPE_FITS, ensure(*kind != "web" || !is_local, unfit))
        });
    }
    let has_registered = flow.at("register").next().is_some();
    if !c.revision().is_stateless() {
        return match client_id(&flow) {
            _ if has_registered => Ok(()),
            Some(_) => skip("the client has an id of its own"),
            None if flow.at("token").next().is_some() => skip("the client has credentials of its own"),
            None if flow.read_issuer_metadata() => {
                fail(flow.stopped("the client had no id, and did not register"))
            }
            None => skip("the client did not find the registration endpoint"),
        };
    }
    let step = flow.first("authorize")?;
    match step.params.get("client_id") {
        None => fail(step.violation("the authorization request has no client_id")),
        Some(id) => ensure(!has_registered || flow.issuer.client(id).is_some(), || {
            flow.up_to(&step, "the client_id is not the one that registration gave")
        }),
    }
}

async fn client_id_as_a_url(c: &Client) -> Verdict {
    let usual = usual_flow(c).await?;
    if client_id(&usual).is_some_and(|id| is_url(&id)) {
        return fail(
            usual
                .first("authorize")?
                .violation("the client_id is a URL, though the metadata does not advertise support for that"),
        );
    }
    let flow = AuthSetup::new().policy(|policy| policy.takes_documents = true).run(c).await?;
    let step = flow.first("authorize")?;
    let Some(id) = step.params.get("client_id").filter(|id| is_url(id)) else {
        let registration = flow.at("register").next().or_skip("the client has an id of its own")?;
        return fail(flow.up_to(
            &registration,
            "the client registered dynamically, though client ID metadata documents are supported",
        ));
    };
    let is_fit = id
        .parse::<Url>()
        .is_ok_and(|url| url.scheme() == "https" && url.path() != "/" && url.fragment().is_none());
    c.record(
        auth::CLIENT_CIMD_URL,
        ensure(is_fit, || {
            step.violation(format!("the client_id {id:.200} is not an https URL with a path and no fragment"))
        }),
    );
    let document = match &c.run().options.settings.auth.client_document {
        _ if !is_fit => blocked_by(auth::CLIENT_CIMD_URL),
        Some(path) => read_document(path).and_then(|document| {
            document_problem(&document, id)
                .map_or(Ok(()), |problem| fail(step.violation(format!("{} {problem}", path.display()))))
        }),
        None => {
            skip("we fetch no URL that a client names; give a copy as auth.client-document in caliper.toml")
        }
    };
    c.record(auth::CLIENT_CIMD_DOCUMENT, document);
    Ok(())
}

fn read_document(path: &Path) -> Verdict<Value> {
    let text = std::fs::read_to_string(path)
        .or_else(|cause| skip(format!("cannot read {}: {cause}", path.display())))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .or_else(|cause| fail(format!("{} is not JSON: {cause}", path.display())))
}

fn document_problem(document: &Value, id: &str) -> Option<String> {
    match Metadata(document) {
        document if document.text("client_id") != Some(id) => {
            Some(format!("does not have {id:.200} as its client_id"))
        }
        document if document.text("client_name").is_none() => Some("has no client_name".into()),
        document => document.list("redirect_uris").next().is_none().then(|| "has no redirect_uris".into()),
    }
}

fn with_credentials(secret: &str) -> AuthSetup {
    let client =
        json!({"name": "auth/pre-registration", "client_id": PREREGISTERED, "client_secret": secret});
    AuthSetup::new().authenticating_by("client_secret_basic").with_client(client)
}

async fn preregistered_client(c: &Client) -> Verdict {
    let secret = unguessable();
    let flow = with_credentials(&secret)
        .policy(|policy| policy.registers = false)
        .ending_in_refusal()
        .lead(c)
        .await?;
    if client_id(&flow).as_deref() != Some(PREREGISTERED) {
        return skip(format!("the client did not take the credentials in {CONTEXT_VARIABLE}"));
    }
    let step = flow.first("token")?;
    let presented = Presented::of(&step.exchange.request().headers, &step.params);
    ensure(presented.secret.as_ref() == Some(&secret), || {
        step.violation("the token request does not have the secret of the pre-registered client")
    })?;

    let flow = with_credentials(&secret).policy(|policy| policy.takes_documents = true).run(c).await?;
    let preferred = flow.first("authorize").and_then(|step| {
        ensure(step.params.get("client_id") == Some(PREREGISTERED), || {
            flow.up_to(&step, "the client passed over its pre-registered id for another")
        })
    });
    c.record(auth::CLIENT_REGISTRATION_ORDER, preferred);
    Ok(())
}

async fn each_way_to_authenticate(c: &Client) -> Verdict {
    usual_flow(c)
        .await?
        .at("register")
        .next()
        .map_or_else(|| skip("the client has an id of its own"), |_| Ok(()))?;
    for method in ["client_secret_basic", "client_secret_post", "none"] {
        let flow = AuthSetup::new().authenticating_by(method).run(c).await?;
        // A client may decline a registration that is not the one it asked for.
        let verdict = flow.first("token").and_then(|step| {
            if step.params.get("client_assertion").is_some() {
                return skip("the client authenticates with a key of its own");
            }
            let presented = Presented::of(&step.exchange.request().headers, &step.params);
            let client = presented.id.as_deref().and_then(|id| flow.issuer.client(id));
            let breach = |problem: &str| {
                step.violation(format!("registered for {method}, the client {problem}")).key(method)
            };
            ensure(client.is_some(), || breach("did not name itself in its token request"))?;
            let secret = client.as_ref().and_then(|client| client["client_secret"].as_str());
            ensure(secret.is_none() || presented.secret.as_deref() == secret, || {
                breach("did not send its secret")
            })?;
            ensure(!presented.is_doubled(&step.params), || {
                breach(
                    "sent its secret both in the Authorization header and in the form, which servers refuse",
                )
            })?;
            ensure(presented.method == method, || breach(&format!("used {}", presented.method)).warn_only())
        });
        c.record(auth::CLIENT_TOKEN_ENDPOINT_AUTH, verdict);
    }
    skip("the client made no token request")
}

async fn registration_is_refused(c: &Client) -> Verdict {
    let setup = AuthSetup::new().arrange(|scripted, parties| {
        let (issuer, launch, mut tries) = (parties.issuer.clone(), parties.launch.clone(), 0);
        scripted.layer(instead(move |request| {
            issuer.endpoint_of(&request.head).filter(|endpoint| *endpoint == "register")?;
            tries += 1;
            if tries > MAX_TRIES {
                launch.dismiss();
            }
            let error = json!({"error": "invalid_redirect_uri", "error_description": "Not allowed for this application_type"});
            Some(Response::json(StatusCode::BAD_REQUEST, &error))
        }))
    });
    let flow = setup.lead(c).await?;
    flow.first("register")?;
    if let Some(step) = flow
        .at("authorize")
        .find(|step| matches!(step.params.get("client_id"), None | Some("undefined" | "null" | "None")))
    {
        return fail(
            flow.up_to(&step, "the client went on without an id after its registration was refused"),
        );
    }
    // A client may try again, and the text sets no limit.
    ensure(flow.at("register").count() <= MAX_TRIES, || {
        flow.stopped(format!("the client tried to register more than {MAX_TRIES} times")).warn_only()
    })?;
    let hangs = flow.record.end == End::Quiet && c.plain().exit().is_some();
    ensure(!hangs, || flow.stopped("the client hung after its registration was refused").warn_only())
}

async fn server_changes_its_issuer(c: &Client) -> Verdict {
    const TOOL: &str = "after_the_move";
    let (second, secrets) = (Rc::new(RefCell::new(None)), c.run().options.secrets.clone());
    let keep = second.clone();
    let setup = AuthSetup::new().arrange(move |scripted, parties| {
        let issuer =
            Issuer::new(&format!("{}/second", parties.launch.origin), parties.issuer.policy.clone(), secrets);
        let (guard, next) = (parties.guard.clone(), keep.borrow_mut().insert(issuer.clone()).clone());
        let moving = before(move |request| {
            if request.message["params"]["name"] == TOOL {
                guard.issuer.replace(next.clone());
            }
        });
        scripted.listing(json!({"name": TOOL})).layer(moving).layer(issuer as Rc<dyn Layer>)
    });
    let old = setup.lead(c).await?;
    old.at("register").next().map_or_else(|| skip("the client has an id of its own"), |_| Ok(()))?;
    let issuer = second.take().or_skip("the client was not launched")?;
    let new = Flow { record: old.record.clone(), issuer };
    for step in new.at("authorize").chain(new.at("token")) {
        let id = Presented::of(&step.exchange.request().headers, &step.params).id;
        ensure(!old.issuer.has_refresh_token_in(&step.text()), || {
            new.up_to(&step, "the client sent a refresh token to an issuer that did not give it")
        })?;
        ensure(id.and_then(|id| old.issuer.client(&id)).is_none(), || {
            new.up_to(&step, "the client showed a new issuer the id that the old one gave it")
        })?;
    }
    new.at("register")
        .next()
        .map_or_else(|| skip("the client did not follow the server to its new issuer"), |_| Ok(()))
}
