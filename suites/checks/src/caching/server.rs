//! What one user may see of another's. These need a second identity, which the user supplies.

use protocol::http::Headers;

use crate::common::prose::Prose;
use crate::prelude::*;
use crate::resources::server::{MAX_READ, payload, read};

pub fn register(suite: &mut Suite) {
    suite.server(caching::PUBLIC_IS_SHAREABLE, compare_public_results);
    suite.server(caching::SCOPE_NOT_ACCESS_CONTROL, read_as_a_stranger);
}

/// A second user, who shares the connection but not the credentials.
pub struct Stranger(Headers);

impl Stranger {
    pub fn of(s: &Server) -> Verdict<Self> {
        let given = &s.run().options.settings.stranger.headers;
        match s.transport() {
            Transport::Stdio => return skip("on stdio there is only one identity"),
            Transport::Sse => return skip("on HTTP+SSE we open every stream under our own identity"),
            _ => {}
        }
        if given.is_empty() {
            return skip("it needs a second identity; give its headers under [stranger] in caliper.toml");
        }
        let mut headers = Headers::default();
        for (name, value) in given {
            s.run().options.secrets.add(value);
            headers
                .set_line(&format!("{name}: {value}"))
                .or_else(|why| skip(format!("a header under [stranger] is invalid: {why}")))?;
        }
        Ok(Self(headers))
    }

    pub fn sends<'a>(&self, request: Request<'a>) -> Request<'a> {
        request.over_http(|http| (http.set, http.anonymous) = (self.0.clone(), true)).unlawful()
    }

    /// A session of the stranger's own, where the revision has sessions.
    pub async fn connect(&self, s: &Server) -> Verdict<Server> {
        let own = s.unopened(s.revision()).await?;
        let opening = if s.revision().is_stateless() {
            own.cheap_request()
        } else {
            own.initialize(s.revision().as_str())
        };
        let opening = opening.over_http(|http| (http.set, http.anonymous) = (self.0.clone(), true));
        let reply = opening.send().await?;
        skip_if(!reply.is_result(), format!("the identity under [stranger] in caliper.toml got {reply}"))?;
        if !s.revision().is_stateless() {
            self.sends(own.notification(Method::Initialized)).send().await?;
        }
        Ok(own)
    }
}

async fn compare_public_results(s: &Server) -> Verdict {
    let stranger = Stranger::of(s)?;
    let theirs = stranger.connect(s).await?;
    let mut verdict = skip("no result that both users get is marked public");
    let lists = List::ALL.into_iter().filter(|list| s.declares(list.capability()));
    let listed = List::Resources.listing(s).await?;
    let reads = listed
        .sample(MAX_READ)
        .into_iter()
        .map(|(uri, _)| (Method::ReadResource, "contents", json!({"uri": uri})));
    for (method, member, params) in lists.map(|list| (list.method(), list.member(), json!({}))).chain(reads) {
        let ours = async || s.request(method).params(params.clone()).whole().send().await;
        let other =
            async || stranger.sends(theirs.request(method).params(params.clone())).whole().send().await;
        let payload = |reply: &Reply| reply.result().get(member).to_value();
        let first = ours().await?;
        if first.result().get("cacheScope") != "public" {
            continue;
        }
        let seen = other().await?;
        if !seen.is_result() {
            continue;
        }
        verdict = Ok(());
        // Taking turns tells what depends on the user from what changes with time.
        if payload(&seen) != payload(&first)
            && payload(&ours().await?) == payload(&first)
            && payload(&other().await?) == payload(&seen)
        {
            return fail(first.violation(format!(
                "a result of {method} is marked public, but another user gets a different one"
            )));
        }
    }
    verdict
}

async fn read_as_a_stranger(s: &Server) -> Verdict {
    let stranger = Stranger::of(s)?;
    let forbidden = &s.run().options.settings.stranger.may_not_read;
    skip_if(forbidden.is_empty(), "name a resource as may-not-read under [stranger] in caliper.toml")?;
    let theirs = stranger.connect(s).await?;
    let mut verdict = skip("the run's own identity cannot read what is named as may-not-read");
    for uri in forbidden {
        // A cache on the way would now hold it.
        let ours = read(s, &**uri).whole().send().await?;
        let reply = stranger.sends(read(&theirs, &**uri)).whole().send().await?;
        let given = |what| reply.violation(format!("the stranger was given {what} {uri}")).key(uri);
        match (payload(&ours), payload(&reply)) {
            (Some(own), Some(seen)) if own == seen => return fail(given("our contents of")),
            // They may be a refusal in prose, or the stranger's own.
            (_, Some(_)) if !Prose::of(&reply).is_refusal() => {
                s.record(caching::SCOPE_NOT_ACCESS_CONTROL, fail(given("some contents for").warn_only()))?;
            }
            (Some(_), _) => verdict = Ok(()),
            (None, _) => {}
        }
    }
    verdict
}
