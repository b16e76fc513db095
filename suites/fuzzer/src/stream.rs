//! Making streams from the bytes that proptest or libFuzzer choose, and playing them.

use std::collections::BTreeSet;
use std::rc::Rc;

use checks::app::{Budget, Explorer, Patience, Player, Recipes};
use engine::runner::{Context, Runs, Subject, SubjectRun};
use engine::{Timing, Unreachable};
use protocol::model::Choices;
use protocol::report::{Check, Status};
use protocol::sequence::{self, Target};
use protocol::{Method, Revision};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use crate::case::Case;
use crate::replay::{each, play_case};
use crate::server::ServerTarget;
use crate::step::Step;
use crate::target::{FuzzTarget, Mode};

const MAX_STREAM_STEPS: usize = 64;
/// A stream that may be this long also lists the tools, so that the rules know their schemas.
const LONG_STREAM: usize = 16;
/// How often the tour goes on with a fresh server, after a call has ended one.
const TOUR_RESTARTS: usize = 8;

/// A server that is kept ready for streams.
pub struct StreamPlayer {
    /// One for each revision.
    targets: Vec<(ServerTarget, Recipes)>,
    context: Rc<Context>,
}

/// What a server has been seen to do, in each revision.
#[derive(Debug, PartialEq, Eq)]
pub struct Abilities(Vec<(Revision, BTreeSet<String>)>);

impl StreamPlayer {
    /// Reads the server's lists, and tries each handler that may run.
    pub async fn open(server: Subject, context: Context) -> Result<Self, Unreachable> {
        let (context, mut detected, mut targets) = (Rc::new(context), Runs::default(), Vec::new());
        detected.detect(server, &context, false).await?;
        for run in detected.runs {
            let SubjectRun::Server(run) = run else {
                return Err(Unreachable::Because("the subject is a client".into()));
            };
            let mut target = ServerTarget::open(run, true).await?;
            let recipes = tour(&mut target).await?;
            targets.push((target, recipes));
        }
        targets.sort_by_key(|(target, _)| target.setting().revision);
        Ok(Self { targets, context })
    }

    pub fn abilities(&self) -> Abilities {
        Abilities(
            self.targets
                .iter()
                .map(|(it, recipes)| (it.setting().revision, recipes.working().collect()))
                .collect(),
        )
    }

    /// A sequence of calls or a stream of messages. The same bytes give the same one.
    pub fn generate(&mut self, bytes: &[u8]) -> Case {
        let (mut choices, most) = (Choices::Bytes(bytes), length_allowed(bytes));
        let (is_of_calls, index) = (choices.below(2) == 0, choices.below(self.targets.len()));
        let (target, recipes) = &mut self.targets[index];
        let only = &self.context.options.selection.only;
        let wants_only_calls = !only.is_empty() && only.iter().all(|glob| glob.starts_with("app."));
        let app = target.application().filter(|_| is_of_calls || wants_only_calls);
        match app.map(|app| recipes.sequence(&app, bytes, most + 1)).filter(|steps| !steps.is_empty()) {
            Some(mut steps) => {
                if most >= LONG_STREAM && steps.iter().any(|step| matches!(step.target, Target::Tool(_))) {
                    steps.insert(0, sequence::Step::new(Target::Request(Method::ListTools), json!({})));
                }
                Case::of_sequence(target.setting().revision, steps)
            }
            None => target.stream(&mut choices, most),
        }
    }

    /// Plays it on a fresh server, and returns the checks that it fails.
    pub async fn play(&mut self, case: &Case, mode: Mode) -> Result<Vec<Check>, Unreachable> {
        let Some((target, _)) = self.targets.iter_mut().find(|(it, _)| case.is_for(it.setting())) else {
            return Err(Unreachable::Because(format!("the server no longer speaks {}", case.revision)));
        };
        let mut checks = each(&play_case(target, case, &self.context.options, mode).await?.0);
        checks.retain(|check| check.status == Status::Fail);
        checks.iter_mut().for_each(|check| self.context.options.secrets.redact_check(check));
        Ok(checks)
    }

    /// Plays a case that has failed on a paused clock. As that may have been long after its last step, it is tried with
    /// ever longer waits at its end. Returns the one that fails, and how.
    pub async fn confirm(&mut self, case: &Case) -> Result<(Case, Vec<Check>), Unreachable> {
        let mut tried = (case.clone(), self.play(case, Mode::Thorough).await?);
        for wait in [Timing::FUZZ_LINGER / 10, Timing::FUZZ_LINGER] {
            if !tried.1.is_empty() {
                break;
            }
            let (mut case, ms) = (case.clone(), wait.as_millis() as u16);
            let barrier =
                Target::Request(if case.revision.is_stateless() { Method::Discover } else { Method::Ping });
            match case.sequence.is_empty() {
                true => case.steps.push(Step::Pause { ms }),
                false => case
                    .sequence
                    .push(sequence::Step { pause: ms, ..sequence::Step::new(barrier, json!({})) }),
            }
            tried.1 = self.play(&case, Mode::Thorough).await?;
            tried.0 = case;
        }
        Ok(tried)
    }

    /// The case as it may be shown.
    pub fn redact(&self, case: Case) -> Case {
        case.redacted(&self.context.options.secrets)
    }
}

/// Calls each handler, to learn which answers give which calls their values.
async fn tour(target: &mut ServerTarget) -> Result<Recipes, Unreachable> {
    let (mut recipes, Some(app)) = (Recipes::default(), target.application()) else {
        return Ok(Recipes::default());
    };
    let (mut explorer, until) = (Explorer::new(&app), Instant::now() + Timing::LONGEST_TOUR);
    for _ in 0..TOUR_RESTARTS {
        if app.is_empty() || explorer.is_toured() {
            break;
        }
        let (host, peer) = target.fresh_peer().await?;
        if let Ok(mut player) = Player::begin(&app, peer, Patience::Quick).await {
            // What goes wrong here is met again by a stream.
            let _ = explorer.go_on(&mut player, Budget { until, sent: u64::MAX }, &|_| false).await;
            recipes.learn(player.into_trace());
        }
        host.close().await;
    }
    Ok(recipes)
}

/// How many steps a stream may have: 1 for most, and each double of that a third as often. It follows from a hash,
/// since libFuzzer would learn a choice of its own, and then spend its time on long streams for the counts that they
/// raise.
fn length_allowed(bytes: &[u8]) -> usize {
    let doublings = Sha256::digest(bytes).iter().take_while(|byte| **byte > u8::MAX / 3 * 2).count();
    (1 << doublings.min(16)).min(MAX_STREAM_STEPS)
}
