//! What a host would do that no other scenario does.

use super::conditions::Condition;
use super::observations::Observations;
use super::spot::{Found, Spot, found};
use crate::common::survey::Outcome;
use crate::prelude::*;

/// How a server takes unknown arguments is most often the same for all its tools.
const TRIED: usize = 2;

pub fn register(suite: &mut Suite, observations: &Rc<Observations>) {
    let tried = [
        host::ENVIRONMENT,
        host::WORKING_FOLDER,
        host::ADDED_ARGUMENT,
        host::OAUTH_RESOURCE,
        host::OAUTH_REGISTRATION,
    ];
    let seen_in_traffic: Vec<_> = host::AREA.iter().copied().filter(|it| !tried.contains(it)).collect();
    let seen = observations.clone();
    suite
        .server(host::SAMPLING, async move |s: &Server| tools(s, &seen).await)
        .named("tools-for-hosts")
        .also(seen_in_traffic);
    let seen = observations.clone();
    suite
        .server(host::ADDED_ARGUMENT, async move |s: &Server| added_argument(s, &seen).await)
        .named("argument-of-a-host");
    #[cfg(feature = "http")]
    super::login::register(suite, observations);
    let seen = observations.clone();
    let script = async move |s: &Server| older_offer(s, &seen).await;
    suite.server(host::REVISION, script).named("offer-of-a-host").only_in(Era::Handshake).own_opening();
}

impl Observations {
    pub(super) fn record(&self, s: &Server, judge: impl Fn(&Condition) -> Found) {
        self.add(self.hosts.of_run(s.run()), s.revision(), |it, _| judge(it), || s.evidence(true));
    }

    fn conditions<'a>(&'a self, s: &'a Server) -> impl Iterator<Item = &'a Condition> {
        self.hosts.of_run(s.run()).flat_map(|host| &host.rules).map(|rule| &rule.condition)
    }
}

/// Lists and calls the tools. The verdicts come at the end of the run, and its skip stays where none does.
async fn tools(s: &Server, observations: &Observations) -> Verdict {
    observations.under(s.revision()).offers_no_tools = !s.declares("tools");
    let survey = survey::of(s).await?;
    let spots = || survey.all(Hint::Sampling).map(|tool| Spot::of_tool(&tool.name, "asks for sampling"));
    observations.record(s, |condition| match condition {
        Condition::Sampling {} if !survey.tools.is_empty() => found(spots()),
        _ => None,
    });
    skip("not exercised: the server lists or returns nothing that a host's rule on it applies to")
}

async fn added_argument(s: &Server, observations: &Observations) -> Verdict {
    let survey = survey::of(s).await?;
    let names = observations.conditions(s).filter_map(|it| match it {
        Condition::AddedArgument { name } => Some(name),
        _ => None,
    });
    for name in names {
        for tool in survey.quick().filter(|tool| tool.read_only).take(TRIED) {
            let mut arguments = tool.arguments.clone();
            arguments[name] = true.into();
            let reply = tool.call_with(s, arguments).unlawful().send().await?;
            let is_refused = Outcome::of(&reply) != Outcome::Result
                && Outcome::of(&tool.call(s).send().await?) == Outcome::Result;
            let spot = Spot::of_tool(&tool.name, format!("refuses a call that also has the argument {name}"));
            let spot = is_refused.then(|| Spot { evidence: reply.evidence(), ..spot });
            observations.record(s, |condition| match condition {
                Condition::AddedArgument { name: added } if added == name => found(spot.clone()),
                _ => None,
            });
        }
    }
    Err(survey.lacks("is read-only and works"))
}

/// It costs a launch, so only a chosen host makes its own offer.
async fn older_offer(s: &Server, observations: &Observations) -> Verdict {
    let chosen = observations.hosts.of_run(s.run()).filter(|host| observations.hosts.is_chosen(host));
    for rule in chosen.flat_map(|host| &host.rules) {
        if let Condition::Revision { newest } = rule.condition
            && newest < s.revision()
            && !observations.answers_to_offers.borrow().contains_key(&newest)
        {
            s.unopened(newest).await?.initialize(newest.as_str()).send().await?;
        }
    }
    skip("no host that is judged has a rule on it")
}
