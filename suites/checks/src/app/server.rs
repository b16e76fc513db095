//! A brief exploration, as part of `server`.

use protocol::calls::Outcome;

use super::application::slow_hint;
use super::{Application, Explorer, Patience, Player, Symptom};
use crate::common::survey;
use crate::prelude::*;

/// How many requests follow the tour of the tools.
const PROBES: u64 = 300;

/// Each requirement, with what would exercise it.
fn needs() -> [(Req, &'static str); 11] {
    [
        (app::NO_CRASH, "a tool that works"),
        (app::NO_PROGRAMMING_ERROR, "a tool that works"),
        (app::CALL_ANSWERED, "a tool that answers"),
        (app::NO_BLOCKING, "a tool that answers"),
        (app::TOOL_WORKS, "a tool that works"),
        (app::FAILURE_FLAGGED, "a tool that fails"),
        (app::OUTPUT_FITS, "a tool that works and has an outputSchema"),
        (app::LINKS_READABLE, "a tool that returns a resource link"),
        (app::READ_ONLY_HOLDS, "a read-only tool for the records that another lists"),
        (app::IDEMPOTENT_HOLDS, "an idempotent tool that may be called, and one that lists records"),
        (app::OVERLAP_SAFE, "a read-only tool that works"),
    ]
}

pub fn register(suite: &mut Suite) {
    suite.server(app::NO_CRASH, tools_at_work).also(judged()).last();
}

/// What [`explore`] records.
pub fn judged() -> [Req; 11] {
    needs().map(|(requirement, _)| requirement)
}

async fn tools_at_work(s: &Server) -> Verdict {
    explore(s, application(s).await?).await?;
    skip("it needs a tool that works")
}

pub async fn explore(s: &Server, app: Application) -> Verdict {
    let patience = if s.timing.confirming { Patience::Thorough } else { Patience::Usual };
    let mut player = Player::begin(&app, Peer::clone(s), patience).await?;
    if app.operations.iter().any(|operation| !operation.reads()) {
        s.disturb();
    }
    let mut outcome = Explorer::new(&app).briefly(&mut player, PROBES).await;
    if outcome.is_ok() {
        outcome = player.see_that_it_serves().await;
    }
    player.forget();
    let lost = if let Err(Stop::Lost(loss)) = &outcome { loss.blame } else { None };
    let mut reported: Vec<&Symptom> = Vec::new();
    // What the rules have found is with the run already.
    for symptom in
        player.symptoms.iter().filter(|it| it.requirement.area() == "app" && Some(it.requirement) != lost)
    {
        if !reported.iter().any(|known| known.has_the_cause_of(symptom)) && !is_reported_otherwise(s, symptom)
        {
            s.record(symptom.requirement, fail(symptom.violation.clone()))?;
            reported.push(symptom);
        }
    }
    outcome?;
    for (requirement, needs) in needs() {
        let advice = if s.run().gate.is_shut() {
            "--no-calls is set"
        } else {
            "the table of tools says what each lacks"
        };
        s.record(
            requirement,
            skip_if(!player.passed.contains(&requirement), format!("it needs {needs}; {advice}")),
        )?;
    }
    Ok(())
}

/// The survey has called each tool. One that was slow or ended the server then is not called again.
async fn application(s: &Server) -> Verdict<Application> {
    let survey = match survey::of(s).await {
        Err(Stop::Skip(_)) => None,
        survey => Some(survey?),
    };
    let mut listings = Vec::new();
    for list in List::ALL {
        match list.listing(s).await {
            Err(Stop::Skip(_)) => {}
            listing => listings.push(listing?),
        }
    }
    let surveyed = survey.as_ref().map_or(&[][..], |survey| &survey.tools);
    let app = Application::new(s.run(), s, &listings, surveyed);
    let (findings, mut log) = (s.run().findings.borrow(), s.run().calls.borrow_mut());
    let crashes = findings.get(app::NO_CRASH).map_or(&[][..], |finding| &finding.violations);
    for (operation, tool) in app.operations.iter().filter_map(|it| Some((it, it.tool.as_ref()?))) {
        let calls = log.of(&tool.name);
        let (outcome, error) =
            match (tool.outcome, crashes.iter().find(|it| it.key.as_ref() == Some(&tool.name))) {
                (_, Some(crash)) => (Outcome::Crashed, crash.message.clone()),
                (survey::Outcome::Unfinished, _) => {
                    calls.counts.settings = Some(slow_hint(&tool.name));
                    (Outcome::Unanswered, format!("no answer in {} s", Timing::QUICK_TOOL.as_secs()))
                }
                (survey::Outcome::Result, _) if tool.does(Hint::Slow) => (Outcome::Worked, String::new()),
                _ => continue,
            };
        calls.add(outcome, tool.took, || error);
        operation.record.borrow_mut().setbacks = 1;
    }
    Ok(app)
}

/// Other scenarios judge the same with plain arguments.
fn is_reported_otherwise(s: &Server, Symptom { requirement, violation, .. }: &Symptom) -> bool {
    let has = |other: Req, is_same: &dyn Fn(&Violation) -> bool| {
        s.run().findings.borrow().get(other).is_some_and(|finding| finding.violations.iter().any(is_same))
    };
    let is_of_the_tool = |other: &Violation| other.key == violation.key;
    let is_of_the_list = violation.key.as_deref() == Some(Method::ListResources.as_str());
    ([app::FAILURE_FLAGGED, app::TOOL_WORKS].contains(requirement)
        && has(tools::EXECUTION_ERROR_IN_RESULT, &is_of_the_tool))
        || (*requirement == app::CALL_ANSWERED && has(robustness::BOUNDARY_ARGUMENTS, &is_of_the_tool))
        || (is_of_the_list && has(resources::LISTED_READABLE, &|_| true))
}
