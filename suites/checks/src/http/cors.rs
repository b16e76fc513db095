//! CORS, which a server need not offer. One that does has to cover MCP's headers, or no client in a browser works.

use protocol::http::Headers;

use crate::common::http::*;

/// Where the MCP Inspector serves its page.
const PAGE: &str = "http://localhost:6274";
const ALLOW_ORIGIN: &str = "Access-Control-Allow-Origin";
const ALLOW_HEADERS: &str = "Access-Control-Allow-Headers";
const EXPOSE_HEADERS: &str = "Access-Control-Expose-Headers";

pub fn register(suite: &mut Suite) {
    suite.server(http::CORS_COVERS_HEADERS, client_in_a_web_page).alone();
}

async fn client_in_a_web_page(s: &Server) -> Verdict {
    let has_session = s.http()?.session_id().is_some();
    let needed: Vec<_> = [
        (header::CONTENT_TYPE, true),
        (header::METHOD, s.revision().is_stateless()),
        (header::NAME, s.revision().is_stateless()),
        (header::VERSION, s.revision() >= Revision::V2025_06_18),
        (header::SESSION_ID, has_session),
    ]
    .into_iter()
    .filter_map(|(name, is_needed)| is_needed.then_some(name))
    .collect();
    let remove = [header::SESSION_ID, header::VERSION].map(String::from).into();
    let asking = Overrides { remove, anonymous: true, ..Overrides::default() }
        .header(header::ORIGIN, PAGE)
        .header("Access-Control-Request-Method", "POST")
        .header("Access-Control-Request-Headers", needed.join(",").to_ascii_lowercase());
    let preflight = start_bare(s, Verb::OPTIONS, asking)?;
    prompt_status(s, &preflight).await?;
    let invitation = preflight
        .response()
        .filter(|head| head.status.is_success() && covers(&head.headers, ALLOW_ORIGIN, PAGE));
    let invitation = invitation.or_skip(format!("the server offers no CORS to {PAGE}"))?;
    let missing: Vec<_> =
        needed.into_iter().filter(|name| !covers(&invitation.headers, ALLOW_HEADERS, name)).collect();
    ensure(missing.is_empty(), || {
        let message = format!("the CORS preflight lets a web page in, but not its {}", missing.join(" and "));
        about(&preflight, message).remedy(format!("add them to {ALLOW_HEADERS}"))
    })?;
    if !has_session {
        return Ok(());
    }
    let page = s.unopened(s.revision()).await?;
    let opened = start(opening(&page).header(header::ORIGIN, PAGE))?;
    let headers = &page.head_of(&opened).await?.headers;
    page.awaits(&opened, a_moment(s), has_response).await?;
    ensure(!headers.has(header::SESSION_ID) || covers(headers, EXPOSE_HEADERS, header::SESSION_ID), || {
        about(&opened, format!("CORS lets a web page in, but hides {} from it", header::SESSION_ID))
            .remedy(format!("add it to {EXPOSE_HEADERS}"))
    })
}

fn covers(headers: &Headers, list: &str, item: &str) -> bool {
    headers.lists(list, item) || headers.lists(list, "*")
}
