//! A client on the deprecated HTTP+SSE transport.

use reference::http::layer::{before, on_event};
use reference::http::{MESSAGES_PATH, SSE_PATH};

use crate::http::client_endpoints::QUERY;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.client(sse::CLIENT_POSTS_TO_ENDPOINT, unusual_endpoint);
}

const STREAM: &str = "/tenant/a.b/sse";

/// The ways to write an endpoint, for a stream at [`STREAM`].
#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Path,
    Url,
    Relative,
}

impl Spelling {
    fn describe(self) -> &'static str {
        match self {
            Self::Path => "an endpoint with a path and query of its own",
            Self::Url => "an endpoint that is a whole URL",
            Self::Relative => "an endpoint that is relative to the URL of the stream",
        }
    }

    /// What is announced, and the path that it stands for.
    fn of(self, origin: &str) -> (String, &'static str) {
        match self {
            Self::Path => ("/other/inbox".into(), "/other/inbox"),
            Self::Url => (format!("{origin}/other/inbox"), "/other/inbox"),
            Self::Relative => ("inbox".into(), "/tenant/a.b/inbox"),
        }
    }
}

fn announcing(spelling: Spelling) -> ScriptedServer {
    ScriptedServer::new().at(STREAM).brief().prepare(move |scripted, launch| {
        let ((announced, path), usual) = (spelling.of(&launch.origin), format!("{MESSAGES_PATH}?"));
        let route = before({
            let usual = usual.clone();
            move |request| {
                let target = &mut request.head.target;
                *target = target.replace(STREAM, SSE_PATH).replace(&format!("{path}{QUERY}&"), &usual);
            }
        });
        let announce = on_event(move |_, event| {
            if event.is_named("endpoint") {
                let data = String::from_utf8_lossy(&event.data.take().unwrap_or_default()).into_owned();
                event.data = Some(data.replace(&usual, &format!("{announced}{QUERY}&")).into());
            }
        });
        scripted.layer(announce).layer(route)
    })
}

/// A client that alters every endpoint gets one finding, for the first spelling.
async fn unusual_endpoint(c: &Client) -> Verdict {
    let spellings = [Spelling::Path, Spelling::Url, Spelling::Relative];
    let records = try_join_all(spellings.map(|spelling| c.launch(announcing(spelling)))).await?;
    spellings
        .into_iter()
        .zip(&records)
        .try_for_each(|(spelling, record)| posts_to_the_endpoint(c, record, spelling))
}

fn posts_to_the_endpoint(c: &Client, record: &LaunchRecord, spelling: Spelling) -> Verdict {
    let stream = record
        .exchanges
        .iter()
        .position(|exchange| !exchange.events().is_empty())
        .or_skip("the client opened no stream")?;
    let (announced, path) = spelling.of(&record.origin);
    let endpoints =
        record.exchanges.iter().filter_map(|exchange| exchange.events().first()?.event.data.clone());
    let targets: Vec<_> =
        endpoints.map(|uri| String::from_utf8_lossy(&uri).replacen(&announced, path, 1)).collect();
    let is_astray = |exchange: &Exchange| {
        exchange.message().is_some_and(|message| !is_stateless(message))
            && (exchange.request().method != Verb::POST || !targets.contains(&exchange.request().target))
    };
    let what = spelling.describe();
    let violation = match record.exchanges[stream..].iter().find(|it| is_astray(it)) {
        Some(astray) => {
            let (found, wanted) = (&astray.request().target, targets.first().map_or(path, String::as_str));
            astray.violation(format!("given {what}, {} went to {found}, not to {wanted}", astray.describe()))
        }
        None if record.was_opened() && went_on(c, record) => return Ok(()),
        None => record
            .violation(format!("given {what}, the client did not go on: it {}", record.end))
            .unconfirmed(),
    };
    // The text speaks of a URI, which a relative reference is only in a wide sense.
    fail(violation.warn_only_if(spelling == Spelling::Relative))
}
