//! Playing streams whose choices come from proptest or libFuzzer.

use std::rc::Rc;

use engine::Unreachable;
use engine::runner::{Context, Runs, Subject, SubjectRun};
use protocol::model::Choices;
use protocol::report::{Check, Status as Verdict};

use crate::case::Case;
use crate::replay::{each, play_case};
use crate::server::ServerTarget;
use crate::target::FuzzTarget;

/// The longest stream that is made from a property test's or libFuzzer's bytes.
const MAX_STREAM_STEPS: usize = 64;

/// A server that is kept ready for streams whose choices come from proptest or libFuzzer.
pub struct StreamPlayer {
    targets: Vec<ServerTarget>,
    context: Rc<Context>,
}

impl StreamPlayer {
    pub async fn open(server: Subject, context: Context) -> Result<Self, Unreachable> {
        let (context, mut detected, mut targets) = (Rc::new(context), Runs::default(), Vec::new());
        detected.detect(server, &context, false).await?;
        for run in detected.runs {
            let SubjectRun::Server(run) = run else {
                return Err(Unreachable::Because("the subject is a client".into()));
            };
            targets.push(ServerTarget::open(run, true).await?);
        }
        targets.sort_by_key(|target| target.setting().revision);
        Ok(Self { targets, context })
    }

    /// The stream that `choices` make for the first revision, without playing it.
    pub fn generate(&mut self, choices: &mut Choices<'_>) -> Case {
        self.targets[0].stream(choices, MAX_STREAM_STEPS)
    }

    /// Plays the stream that `choices` make on a fresh server, and returns it with the checks that it fails.
    pub async fn play(&mut self, choices: &[u8]) -> Result<(Case, Vec<Check>), Unreachable> {
        let mut choices = Choices::Bytes(choices);
        let index = choices.below(self.targets.len());
        let target = &mut self.targets[index];
        let case = target.stream(&mut choices, MAX_STREAM_STEPS);
        let mut checks = each(&play_case(target, &case, &self.context.options).await?.0);
        checks.retain(|check| check.status == Verdict::Fail);
        checks.iter_mut().for_each(|check| self.context.options.secrets.redact_check(check));
        Ok((case.redacted(&self.context.options.secrets), checks))
    }
}
