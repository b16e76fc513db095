//! Who can reach the server: other sites, other machines, and anyone without credentials.

use engine::http::is_loopback;

use crate::common::http::*;

const FOREIGN: &str = "http://caliper.invalid";
const VALIDATED: [Req; 2] = [http::ORIGIN_VALIDATED, sse::ORIGIN_VALIDATED];

pub fn register(suite: &mut Suite) {
    suite.server(VALIDATED, foreign_origin).also(http::ORIGIN_403).unopened();
    suite.server([http::BIND_LOOPBACK, sse::BIND_LOOPBACK], listens_on_loopback);
    suite.server([http::AUTHENTICATES, sse::AUTHENTICATES], without_credentials).unopened();
}

async fn foreign_origin(s: &Server) -> Verdict {
    let url = s.http_link()?.url().clone();
    let (host, port) = (
        url.host_str().unwrap_or_default().trim_matches(['[', ']']).replace(':', "-"),
        url.port_or_known_default().unwrap_or(80),
    );
    let with_origin = |origin: &str| Overrides::default().header(header::ORIGIN, origin.to_owned());
    let post = |request: Request, overrides: Overrides| start(request.over_http(|http| *http = overrides));

    // An accepted opening would use up the connection, so it has one of its own.
    let other = s.unopened(s.revision()).await?;
    let first = post(opening(&other), with_origin(FOREIGN))?;
    s.record(http::ORIGIN_403, skip("the server refuses no foreign Origin"))?;
    expect_refused(&other, &first, "a request").await?;
    s.record(http::ORIGIN_403, expect_403(&first))?;

    // Without `notifications/initialized`, we open no GET stream that a second one could conflict with.
    if !s.revision().is_stateless() {
        s.negotiate().await.or_else(|_| skip("a second session could not be opened"))?;
    }
    let scheme = url.scheme();
    let mut origins = vec![FOREIGN.into(), format!("{scheme}://{host}.caliper.invalid:{port}")];
    origins
        .extend(["localhost.caliper", "caliper-localhost"].map(|name| format!("{scheme}://{name}.invalid")));
    for origin in origins {
        let later = post(s.cheap_request(), with_origin(&origin))?;
        expect_refused(s, &later, "a later request").await?;
        s.record(http::ORIGIN_403, expect_403(&later))?;
    }
    if is_loopback(&url) {
        let rebound =
            with_origin(&format!("{FOREIGN}:{port}")).header(header::HOST, format!("caliper.invalid:{port}"));
        expect_refused(s, &*post(s.cheap_request(), rebound)?, "a request under a rebound host name").await?;
    }
    let has_session = s.http()?.session_id().is_some();
    let has_get = !s.revision().is_stateless();
    for verb in [has_get.then_some(Verb::GET), has_session.then_some(Verb::DELETE)].into_iter().flatten() {
        let exchange = start_bare(s, verb.clone(), with_origin(FOREIGN))?;
        if prompt_status(s, &exchange).await?.is_some() {
            expect_refused(s, &exchange, &format!("a {verb}")).await?;
        }
    }
    Ok(())
}

async fn expect_refused(s: &Peer, exchange: &Exchange, what: &str) -> Verdict {
    let status = status_of(s, exchange).await?;
    let origin = exchange.request().headers.text(header::ORIGIN).unwrap_or_default().to_owned();
    let is_local = is_loopback(s.http_link()?.url());
    ensure(status >= 300, || {
        let violation = about(exchange, format!("{what} with the foreign Origin {origin} was served with HTTP {status}"))
            .remedy("refuse with 403 each Origin that is not on your list, or any web page can reach the server by DNS rebinding");
        // A public server may mean to allow every origin.
        violation.warn_only_if(!is_local)
    })
}

fn expect_403(refused: &Exchange) -> Verdict {
    let status = refused.status().map_or(0, u16::from);
    // No order is given for the checks of a request, so these may have come before that of Origin.
    let may_be_unrelated = matches!(status, 401 | 404 | 502..=504);
    // An opening may also have met a cap on sessions, which the other scenarios had filled.
    let complaint =
        || about(refused, format!("a foreign Origin was refused with HTTP {status}, not 403")).unconfirmed();
    warn_only_if(may_be_unrelated, ensure(status == 403, complaint))
}

async fn listens_on_loopback(s: &Server) -> Verdict {
    let addresses = s.http_link()?.listening_addresses();
    skip_if(addresses.is_empty(), "it needs a local server that we start ourselves, on Linux")?;
    addresses.into_iter().try_for_each(|address| {
        ensure(address.to_canonical().is_loopback(), || {
            Violation::new(format!("the server listens on {address}, so other machines can reach it"))
                .remedy("bind to 127.0.0.1, unless it runs in a container")
        })
    })
}

async fn without_credentials(s: &Server) -> Verdict {
    let exchange = start(opening(s).over_http(|http| http.anonymous = true))?;
    match status_of(s, &exchange).await? {
        401 | 403 => Ok(()),
        _ if is_loopback(s.http_link()?.url()) => {
            skip("the server asks for no credentials, as is usual on loopback")
        }
        200..300 => fail(about(&exchange, "the server serves anyone who can reach it, without credentials")),
        status => skip(format!("a request without credentials got HTTP {status}, which does not say why")),
    }
}
