//! The order of a run: open, run all scenarios at once, then take a second look at whatever was in doubt.

use std::cell::Cell;
use std::rc::Rc;

use futures_util::future::join_all;
use tokio::sync::OnceCell;

use super::server::Attempt;
use super::{Isolation, Progress, Run, Scenario, Server};
use crate::judge::{Loss, LossKind, Reqs, Stop, Verdict, Violation, ensure};
use crate::{Method, Req};

/// After this many confirmed time-outs, further ones are not waited for.
const MAX_TIME_OUTS: usize = 4;

/// Why a scenario has to be run again before its verdicts count.
pub(super) enum Doubt {
    Lost(Box<Loss>),
    Tentative,
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    Together,
    /// One at a time on the shared connection, to find which scenario broke it.
    InTurn,
    /// Alone, on a new connection, with full patience. The outcome is final.
    Confirming,
}

pub(super) async fn execute(run: &Rc<Run>, progress: &dyn Fn(Progress)) {
    if let Err(reason) = open(run).await {
        run.abandoned.replace(Some(reason));
        return close_shared(run).await;
    }
    let (setting, selection) = (run.setting, &run.options.selection);
    let feeds_rules =
        run.suite.selected(setting, selection).any(|requirement| run.suite.is_passive(requirement));
    let wanted = |scenario: &&Scenario<Server>| scenario.is_wanted(setting, selection, feeds_rules);
    let scenarios: Vec<_> = run.suite.server_scenarios.iter().filter(wanted).collect();
    if let Err(reason) = meet_prerequisites(run, &scenarios).await {
        run.abandoned.replace(Some(reason));
        return close_shared(run).await;
    }
    let (done, total) = (Cell::new(0), scenarios.len());
    let show = |scenario: &Scenario<Server>| {
        progress(Progress { setting, done: done.get(), total, scenario: &scenario.name })
    };

    let mut doubted = together(run, &scenarios, &|scenario, is_settled| {
        done.update(|done| done + usize::from(is_settled));
        show(scenario);
    })
    .await;
    if let Some(subject) = run.subject.http() {
        doubted = super::outage::settle(run, subject, doubted).await;
    }
    let shared_broke = !shared_still_serves(run).await;
    close_shared(run).await;

    let is_shared = |scenario: &Scenario<Server>| scenario.isolation == Isolation::Shared;
    // If none of those that noticed the break is its cause, it may be one that had its answer just before.
    doubted.sort_by_key(|(_, doubt)| doubt.is_none());
    let (mut time_outs, mut break_is_explained) = (0, false);
    for (scenario, doubt) in doubted {
        show(scenario);
        let noticed = doubt.is_some();
        let in_turn = is_shared(scenario) && shared_broke && (noticed || !break_is_explained);
        let doubt = if in_turn && time_outs < MAX_TIME_OUTS {
            attempt(run, scenario, Round::InTurn).await
        } else {
            doubt
        };
        match doubt {
            None => continue,
            Some(Doubt::Lost(loss)) if loss.kind == LossKind::Silent && time_outs >= MAX_TIME_OUTS => {
                skip_all(
                    run,
                    scenario,
                    &format!("it timed out, and {MAX_TIME_OUTS} time-outs are reported already"),
                );
            }
            Some(doubt) => {
                let loss = confirm(run, scenario, doubt).await;
                time_outs += usize::from(loss == Some(LossKind::Silent));
                break_is_explained |= noticed && is_shared(scenario) && loss.is_some();
            }
        }
        done.update(|done| total.min(done + 1));
    }
    close_shared(run).await;
}

/// One that is left in doubt gets its second look with the others.
async fn meet_prerequisites(run: &Rc<Run>, scenarios: &[&Scenario<Server>]) -> Result<(), String> {
    for scenario in scenarios.iter().filter(|scenario| scenario.is_prerequisite) {
        let doubt = attempt(run, scenario, Round::Together).await;
        let is_broken = |r: &Req| run.findings.borrow().get(r).is_some_and(|finding| finding.breaches > 0);
        if let Some(broken) = scenario.judges.pick(run.setting).filter(is_broken) {
            return Err(blocked_by(broken));
        }
        if doubt.is_some() {
            close_shared(run).await;
            open(run).await?;
        }
    }
    Ok(())
}

/// Runs scenarios at the same time. `ended` is told of each, and whether its verdicts count.
pub(super) async fn together<'a>(
    run: &Rc<Run>,
    scenarios: &[&'a Scenario<Server>],
    ended: &dyn Fn(&Scenario<Server>, bool),
) -> Vec<(&'a Scenario<Server>, Option<Doubt>)> {
    if let Some(subject) = run.subject.http() {
        subject.forget_outage();
    }
    let first_look = async |scenario| {
        let doubt = attempt(run, scenario, Round::Together).await;
        ended(scenario, doubt.is_none());
        (scenario, doubt)
    };
    join_all(scenarios.iter().copied().map(first_look)).await
}

/// Opens the shared connection and makes one plain exchange, or says why nothing else can run.
pub(super) async fn open(run: &Rc<Run>) -> Result<(), String> {
    let basics = &run.suite.basics;
    let opens = basics.opens.pick(run.setting).unwrap_or(basics.exchanges);
    let mut confirming = false;
    loop {
        let attempt = Attempt::new(run, None, confirming).outside_the_jobs();
        let mut failing = opens;
        let opening = async {
            let server = attempt.connect(run.setting.revision).await?;
            attempt.share(&server);
            let opened = server.open().await;
            let talk = || server.connection.talk();
            if talk().negotiated && talk().revision.is_some_and(|agreed| agreed != run.setting.revision) {
                failing = basics.echoes;
            }
            opened?;
            server.record(opens, Ok(()))?;
            failing = basics.exchanges;
            choose_barrier(&server).await.map_err(|stop| match stop {
                Stop::Lost(mut loss) if loss.violation.message.contains("HTTP 404") => {
                    loss.violation = name_a_forgotten_session(&server, loss.violation);
                    Stop::Lost(loss)
                }
                stop => stop,
            })?;
            server.record([basics.exchanges], Ok(()))?;
            [basics.stays_up, basics.within_limits]
                .into_iter()
                .try_for_each(|passed| server.record(passed, Ok(())))
        };
        let outcome = opening.await;
        if outcome.is_err() {
            close_shared(run).await;
        }
        let violation = match outcome {
            Err(Stop::Lost(_)) if !confirming => {
                confirming = true;
                continue;
            }
            Ok(()) => None,
            Err(Stop::Skip(reason)) => return Err(reason),
            Err(Stop::Violation(violation)) => Some(*violation),
            Err(Stop::Lost(loss)) => {
                // An answer that never came may be one that a rule has found to be misframed or misaddressed.
                let findings = run.findings.borrow();
                let is_cause = |r: &Req| {
                    r.level == crate::Level::Must && loss.kind == LossKind::Silent && failing == opens
                };
                if let Some(cause) = findings.violations().map(|(requirement, _)| requirement).find(is_cause)
                {
                    return Err(blocked_by(cause));
                }
                failing = if loss.kind == LossKind::Limit { basics.within_limits } else { failing };
                Some(loss.violation)
            }
        };
        let mut findings = run.findings.borrow_mut();
        findings.merge(attempt.findings.take());
        let Some(violation) = violation else { return Ok(()) };
        // Where a rule has already said what is wrong with the answer, that says it better.
        if findings.get(failing).is_none_or(|finding| finding.breaches == 0) {
            findings.breach(failing, violation, |_| ());
        }
        return Err(blocked_by(failing));
    }
}

/// Settles on the cheap request that serves as a barrier. A server that refuses pings still gets judged.
async fn choose_barrier(server: &Server) -> Verdict {
    let lists = [
        ("tools", Method::ListTools),
        ("prompts", Method::ListPrompts),
        ("resources", Method::ListResources),
    ];
    let Some((_, list)) = lists.into_iter().find(|(capability, _)| server.declares(capability)) else {
        return server.barrier().await.map(drop);
    };
    let mut cheap = server.cheap_request().start()?;
    if cheap.within(server.patience.timeout / 5).await?.is_some_and(|reply| reply.is_result()) {
        return Ok(());
    }
    let listed = server.request(list).send().await?;
    if !cheap.within(server.grace()).await?.is_some_and(|reply| reply.is_result()) {
        let refusal = || {
            let violation =
                listed.violation(format!("nothing is served after the opening: {list} got {listed}"));
            name_a_forgotten_session(server, violation)
        };
        ensure(listed.is_result(), refusal)?;
        server.use_as_barrier(list);
        server.run().barrier.set(Some(list));
    }
    Ok(())
}

/// Adds the usual cause where a server issues a session id, and turns down the first request that has it.
fn name_a_forgotten_session(server: &Server, violation: Violation) -> Violation {
    if server.connection.http().is_none_or(|link| link.session_id().is_none()) {
        return violation;
    }
    let message = format!(
        "{}; it seems that the server does not know the session that it has just issued",
        violation.message
    );
    Violation { message, ..violation }
        .remedy("keep one transport for each session id, not a new one for each POST; or issue no session id")
}

/// Runs a scenario once. Its verdicts count unless they are in doubt.
async fn attempt(run: &Rc<Run>, scenario: &Scenario<Server>, round: Round) -> Option<Doubt> {
    if round != Round::Together {
        run.once.borrow_mut().retain(|_, once| !matches!(once.get(), Some(Err(Stop::Lost(_)))));
    }
    let attempt = Attempt::new(run, Some(scenario.name.clone()), round == Round::Confirming);
    let outcome = async {
        let shared = run.shared.borrow().clone();
        let server = match (scenario.isolation, shared) {
            (Isolation::Shared, Some(shared)) => attempt.borrow(&shared),
            (Isolation::Shared, None) => {
                attempt.connect_and_open().await.inspect(|server| attempt.share(server))?
            }
            (Isolation::Alone, _) => attempt.connect_and_open().await?,
            (Isolation::Unopened, _) => attempt.connect(run.setting.revision).await?,
        };
        server.record(scenario.judges.clone(), (scenario.script)(&server).await)?;
        if scenario.isolation == Isolation::Shared && round != Round::Together {
            let after = format!("the scenario {}", scenario.name);
            server.settle().await.map_err(|stop| stop.after(&after).blaming(run.suite.basics.stays_up))?;
        }
        Ok(())
    };
    let outcome = outcome.await;
    attempt.close().await;
    let findings = attempt.findings.take();
    let doubt = match outcome {
        Err(Stop::Lost(loss)) => Some(Doubt::Lost(loss)),
        Err(Stop::Skip(reason)) => return skip_all(run, scenario, &reason),
        _ if round != Round::Confirming && findings.violations().any(|(_, v)| v.tentative) => {
            Some(Doubt::Tentative)
        }
        _ => None,
    };
    if doubt.is_none() || round == Round::Confirming {
        // What the scenario did not reach is skipped for the same reason as its main requirement.
        let main = scenario.judges.pick(run.setting).and_then(|main| findings.get(main));
        let skipped = main.and_then(|finding| finding.skipped.clone());
        run.findings.borrow_mut().merge(findings);
        skipped.and_then(|reason| skip_all(run, scenario, &reason));
    }
    doubt
}

/// Runs a scenario alone, and reports the loss if it happens again.
pub(super) async fn confirm(run: &Rc<Run>, scenario: &Scenario<Server>, first: Doubt) -> Option<LossKind> {
    close_shared(run).await;
    let second = attempt(run, scenario, Round::Confirming).await;
    close_shared(run).await;
    let Some(Doubt::Lost(loss)) = second else {
        if let Doubt::Lost(loss) = first
            && loss.kind == LossKind::Gone
        {
            run.note(format!(
                "seen once in {}, but not when it ran alone: {}",
                scenario.name, loss.violation.message
            ));
        }
        return None;
    };
    let basics = &run.suite.basics;
    let blamed = if loss.kind == LossKind::Limit {
        basics.within_limits
    } else {
        loss.blame.unwrap_or(basics.answers)
    };
    let reason = blocked_by(blamed);
    run.findings
        .borrow_mut()
        .breach(blamed, loss.violation, |violation| violation.scenario = Some(scenario.name.clone()));
    run.blocked.borrow_mut().extend(loss.request.map(|request| (request, reason.clone())));
    for once in
        run.once.borrow_mut().values_mut().filter(|once| matches!(once.get(), Some(Err(Stop::Lost(_)))))
    {
        *once = Rc::new(OnceCell::from(Err(Stop::Skip(reason.clone()))));
    }
    skip_all(run, scenario, &reason);
    Some(loss.kind)
}

pub(super) fn skip_all(run: &Run, scenario: &Scenario<Server>, reason: &str) -> Option<Doubt> {
    scenario.requirements().for_each(|requirement| run.findings.borrow_mut().skip(requirement, reason));
    None
}

pub(super) fn blocked_by(requirement: Req) -> String {
    format!("blocked by {}", requirement.id)
}

async fn shared_still_serves(run: &Run) -> bool {
    let shared = run.shared.borrow().clone();
    match shared {
        Some(shared) => shared.barrier().await.is_ok(),
        None => true,
    }
}

pub(super) async fn close_shared(run: &Run) {
    if let Some(shared) = run.shared.take() {
        run.close(&shared.connection).await;
    }
}
