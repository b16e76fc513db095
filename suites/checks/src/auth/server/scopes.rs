//! A valid token that does not allow enough.

use engine::oauth::{Claims, Scopes, TestIssuer};

use super::{
    Protected, access, bearing, challenge_in, outcome, protection, test_issuer, unless_any_token_gets,
};
use crate::prelude::*;

/// How many tools are tried besides the hinted ones.
const MAX_TOOLS: usize = 8;

pub fn register(suite: &mut Suite) {
    suite.server(auth::INSUFFICIENT_SCOPE_403, token_without_scope).also([
        auth::SCOPE_CHALLENGE,
        auth::SCOPE_CHALLENGE_COMPLETE,
        auth::SCOPE_HIERARCHY,
    ]);
}

/// One request, to be made with tokens of different scopes.
struct Operation<'a> {
    s: &'a Server,
    issuer: &'a dyn TestIssuer,
    valid: &'a Claims,
    protected: Protected,
    tool: Option<&'a Tool>,
}

impl Operation<'_> {
    async fn with(&self, scopes: Scopes) -> Verdict<Reply> {
        let how = bearing(&self.issuer.mint(&Claims { scopes, ..self.valid.clone() }));
        match self.tool {
            Some(tool) => tool.call(self.s).over_http(|http| *http = how).send().await,
            None => self.protected.knock(self.s, how).await,
        }
    }
}

async fn token_without_scope(s: &Server) -> Verdict {
    let (found, access) = (protection(s).await?, access(s)?);
    let (issuer, valid) = test_issuer(s, &access).await?;
    let first = Operation { s, issuer, valid: &valid, protected: found.protected, tool: None };
    let mut is_enforced = needs_scope(&first).await?;
    // The survey may be turned away itself, by the very 403 that is judged here.
    if is_enforced {
        s.record(auth::INSUFFICIENT_SCOPE_403, Ok(()))?;
    }
    let survey = survey::of(s).await?;
    for tool in survey.all(Hint::NeedsScope).chain(survey.quick().take(MAX_TOOLS)) {
        is_enforced |= needs_scope(&Operation { tool: Some(tool), ..first }).await?;
    }
    match found.challenge.scopes() {
        _ if is_enforced => Ok(()),
        asked if asked.is_empty() => Err(survey.lacks(Hint::NeedsScope.description())),
        asked => fail(
            found
                .refusal
                .violation(format!("the 401 asks for the scope {asked}, but a token without it is served"))
                .warn_only(),
        ),
    }
}

/// Whether a token with none of the server's scopes gets 403.
async fn needs_scope(operation: &Operation<'_>) -> Verdict<bool> {
    let reply = operation.with(Scopes::parse("caliper:unrelated")).await?;
    if reply.http_status == Some(403) {
        return follow_challenge(operation, &reply).await.map(|()| true);
    }
    unless_any_token_gets(operation.s, &reply).await?;
    let is_hinted = operation.tool.is_some_and(|tool| tool.is_hinted(Hint::NeedsScope));
    ensure(reply.http_status != Some(401) && !is_hinted, || {
        reply
            .violation(format!("a valid token without the scope got {}, not HTTP 403", outcome(&reply)))
            .remedy("answer 403 and name the scope, which is what makes a client ask for it")
    })?;
    Ok(false)
}

async fn follow_challenge(operation: &Operation<'_>, refusal: &Reply) -> Verdict {
    let (s, challenge) = (operation.s, challenge_in(refusal));
    let problem = match &challenge {
        Err(problem) => Some(problem.as_str()),
        Ok(challenge) if !challenge.is_for_scope() => Some("does not say error=\"insufficient_scope\""),
        Ok(challenge) if challenge.scopes().is_empty() => Some("does not name the scope that is needed"),
        Ok(challenge) => challenge.resource_metadata().is_none().then_some("does not name resource_metadata"),
    };
    s.record(
        auth::SCOPE_CHALLENGE,
        problem.map_or(Ok(()), |problem| fail(refusal.violation(format!("the 403 {problem}")))),
    )?;
    let asked = challenge.unwrap_or_default().scopes();
    if asked.is_empty() {
        let unnamed = || skip("the 403 names no scope");
        return [auth::SCOPE_CHALLENGE_COMPLETE, auth::SCOPE_HIERARCHY]
            .into_iter()
            .try_for_each(|r| s.record(r, unnamed()));
    }
    let retry = operation.with(asked.clone()).await?;
    let more = challenge_in(&retry).unwrap_or_default().scopes().without(&asked);
    let incomplete = || {
        refusal
            .violation(format!("the 403 asked for {asked}, and the retry for {more} as well"))
            .showing(retry.evidence())
    };
    if matches!(retry.http_status, Some(401 | 403)) {
        let unclear =
            || skip(format!("a token for {asked} got {} too, with no further scope", outcome(&retry)));
        return s.record(
            auth::SCOPE_CHALLENGE_COMPLETE,
            if more.is_empty() { unclear() } else { fail(incomplete()) },
        );
    }
    s.record(auth::SCOPE_CHALLENGE_COMPLETE, Ok(()))?;
    s.record(auth::SCOPE_HIERARCHY, broader_scope(operation, &asked).await)
}

async fn broader_scope(operation: &Operation<'_>, enough: &Scopes) -> Verdict {
    let mut known = operation.s.run().options.settings.auth.implies.iter();
    let Some((broad, narrow)) = known.find(|(_, narrow)| narrow.iter().any(|scope| enough.has(scope))) else {
        return skip(
            "it needs to know which scope implies which; say so under [auth.implies] in caliper.toml",
        );
    };
    let scopes = enough.without(&narrow.iter().map(String::as_str).collect()).union(&Scopes::parse(broad));
    let reply = operation.with(scopes.clone()).await?;
    ensure(reply.http_status != Some(403), || {
        reply.violation(format!("a token for {scopes} got HTTP 403, though that implies {enough}"))
    })
}
