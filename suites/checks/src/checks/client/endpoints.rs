//! Where a client sends its messages: to the URL that it was given, or to the one that HTTP+SSE announces.

use engine::venue::Exchange;
use futures_util::future::try_join_all;
use protocol::http::Method as Verb;
use reference::http::layer::{before, on_event};
use reference::http::{MESSAGES_PATH, SSE_PATH, STREAMABLE_PATH};

use super::http::streamable;
use super::steps::{is_stateless, went_on};
use crate::prelude::*;

/// It does not survive being decoded, or encoded again.
const QUERY: &str = "?sig=a%2Fb+c%3D";
const STREAM: &str = "/tenant/a.b/sse";

pub(super) fn register(suite: &mut Suite) {
    suite.client(http::POST_EACH_MESSAGE, unusual_url);
    suite.client(sse::CLIENT_POSTS_TO_ENDPOINT, unusual_endpoint);
}

async fn unusual_url(c: &Client) -> Verdict {
    const PATH: &str = "/tenant/a.b/mcp/";
    let given = format!("{PATH}{QUERY}");
    let route = before(|request| {
        if request.head.path().contains(STREAMABLE_PATH) {
            request.head.target = STREAMABLE_PATH.into();
        }
    });
    let visit = c.visit(Stage::new().at(&given).layer(route).brief()).await?;
    let mut posts = streamable(&visit).filter(|exchange| !exchange.messages.is_empty());
    if posts.clone().next().is_none() {
        return skip("the client sent no message to a URL with a path and query");
    }
    posts.find(|post| post.request.target != given).map_or(Ok(()), |astray| {
        let message = format!("{} went to {}, not to {given}", astray.describe(), astray.request.target);
        // The text calls the endpoint a path, and is silent on its query.
        fail(Violation { mild: astray.request.path() == PATH, ..astray.violation(message) })
    })
}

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

fn announcing(spelling: Spelling) -> Stage {
    Stage::new().at(STREAM).brief().prepare(move |stage, venue| {
        let ((announced, path), usual) = (spelling.of(&venue.origin), format!("{MESSAGES_PATH}?"));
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
        stage.layer(announce).layer(route)
    })
}

/// A client that alters every endpoint gets one finding, for the first spelling.
async fn unusual_endpoint(c: &Client) -> Verdict {
    let spellings = [Spelling::Path, Spelling::Url, Spelling::Relative];
    let visits = try_join_all(spellings.map(|spelling| c.visit(announcing(spelling)))).await?;
    spellings
        .into_iter()
        .zip(&visits)
        .try_for_each(|(spelling, visit)| posts_to_the_endpoint(c, visit, spelling))
}

fn posts_to_the_endpoint(c: &Client, visit: &Visit, spelling: Spelling) -> Verdict {
    let Some(stream) = visit.exchanges.iter().position(|exchange| !exchange.events.is_empty()) else {
        return skip("the client opened no stream");
    };
    let (announced, path) = spelling.of(&visit.origin);
    let endpoints = visit.exchanges.iter().filter_map(|exchange| exchange.events.first()?.1.data.as_ref());
    let targets: Vec<_> =
        endpoints.map(|uri| String::from_utf8_lossy(uri).replacen(&announced, path, 1)).collect();
    let is_astray = |exchange: &&Exchange| {
        exchange.message().is_some_and(|message| !is_stateless(message))
            && (exchange.request.method != Verb::POST || !targets.contains(&exchange.request.target))
    };
    let what = spelling.describe();
    let violation = match visit.exchanges[stream..].iter().find(is_astray) {
        Some(astray) => {
            let (found, wanted) = (&astray.request.target, targets.first().map_or(path, String::as_str));
            astray.violation(format!("given {what}, {} went to {found}, not to {wanted}", astray.describe()))
        }
        None if visit.was_opened() && went_on(c, visit) => return Ok(()),
        None => {
            visit.violation(format!("given {what}, the client did not go on: it {}", visit.end)).tentative()
        }
    };
    // The text speaks of a URI, which a relative reference is only in a wide sense.
    fail(Violation { mild: spelling == Spelling::Relative, ..violation })
}
