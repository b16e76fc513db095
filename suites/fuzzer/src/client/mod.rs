//! A client as the subject of a search. Each round is one launch, against a scripted server that plays the round.

mod framing;
mod generate;
mod oracles;
mod script;

use std::rc::Rc;
use std::time::Duration;

use engine::launch::{End, LaunchRecord};
use engine::runner::ClientRun;
use engine::{Timing, Unreachable};
use protocol::model::Choices;
use protocol::{Method, Setting};
use reference::scripted::{NEXT_STEP, Refusal, ScriptedServer};

use crate::case::Case;
use crate::ids::Ids;
use crate::mutate::mutate;
use crate::signature;
use crate::step::Step;
use crate::target::{Cost, Episode, FuzzTarget, Mode, Played, Symptom, Trial};
use generate::Generator;
use oracles::Judge;
use script::Script;

/// The most steps of a case that one launch plays, since the record of a launch is bounded.
const MAX_STEPS: usize = 4000;

pub struct ClientTarget {
    run: Rc<ClientRun>,
    /// The request during which messages are sent: a call, or for a client that makes none, a list.
    carrier: Method,
    /// Whether the client goes on after a step that fails.
    persists: bool,
    /// Whether the next round keeps to the protocol. A client can be held to more in such a round.
    lawful: bool,
    ids: Ids,
}

impl ClientTarget {
    pub async fn open(run: Rc<ClientRun>) -> Result<Self, Unreachable> {
        run.is_fuzzed.set(true);
        let carriers = [Method::CallTool, Method::ListTools, Method::ListResources, Method::ListPrompts];
        let Some(carrier) = carriers.into_iter().find(|method| run.plain.of(*method).next().is_some()) else {
            let end = &run.plain.end;
            return Err(Unreachable::Because(format!(
                "the client lists nothing of a correct server: it {end}"
            )));
        };
        let failing = ScriptedServer::new().tool("fails", async |_| Err(Refusal::invalid_params("It fails")));
        let timing = run.options.timing();
        let persists = run.launch(Box::new(failing), None, timing).await?.called(NEXT_STEP);
        Ok(Self { run, carrier, persists, lawful: true, ids: Ids::default() })
    }

    async fn launch(
        &self,
        round: &[Rc<Episode>],
        mode: Mode,
    ) -> Result<(Rc<Script>, LaunchRecord), Unreachable> {
        let (plain, timeout) = (&self.run.plain, self.run.options.timeout);
        let is_resident = plain.end == End::Quiet;
        let quiet = match mode {
            Mode::Thorough | Mode::Paused => timeout,
            _ if is_resident => Timing::FUZZ_CLIENT_HANG,
            _ => Timing::FUZZ_CLIENT_HANG.max(plain.ended),
        };
        let quiet = quiet.min(timeout);
        let script = Rc::new(Script::new(round, self.run.setting, self.carrier, mode, quiet / 3));
        let scripted = script.scripted().waiting(quiet + script.longest_pause());
        let timing = Timing { timeout, confirming: mode == Mode::Thorough };
        Ok((script, self.run.launch(Box::new(scripted), None, timing).await?))
    }

    fn symptoms(&self, script: &Script, record: &LaunchRecord, mode: Mode) -> Vec<Symptom> {
        Judge { run: &self.run, persists: self.persists, script, record, mode }.symptoms()
    }
}

impl FuzzTarget for ClientTarget {
    fn setting(&self) -> Setting {
        self.run.setting
    }

    /// A launch is too dear to spend on each kind. What is wrong without any input needs no shrinking.
    fn simplest_episodes(&mut self) -> Vec<Vec<Step>> {
        vec![Vec::new()]
    }

    fn episode(&mut self, cost: Cost, choices: &mut Choices<'_>) -> Vec<Step> {
        let Self { run, carrier, persists, lawful, ids } = self;
        let Setting { revision, transport, .. } = run.setting;
        let (carrier, persists, lawful) = (*carrier, *persists, *lawful);
        Generator { plain: &run.plain, revision, transport, carrier, persists, lawful, ids, choices }
            .episode(cost)
    }

    fn round_size(&self, cost: Cost) -> Option<usize> {
        Some(match cost {
            Cost::Cheap => 150,
            Cost::Race | Cost::Timed => 40,
            Cost::Heavy | Cost::Restart => 1,
        })
    }

    fn mutate(&mut self, kept: &[Step], other: &[Step], choices: &mut Choices<'_>) -> Vec<Step> {
        let variant = Episode::new(0, mutate(kept, other, &mut self.ids, choices), self.run.setting);
        let fits = !self.lawful || variant.triggers.iter().all(script::is_lawful);
        if fits { variant.steps } else { self.episode(Cost::Cheap, choices) }
    }

    fn adopt(&mut self, steps: &mut [Step]) {
        self.ids.renew(steps);
    }

    async fn play(&mut self, round: &[Rc<Episode>], _: bool) -> Result<Played, Unreachable> {
        let (script, record) = self.launch(round, Mode::Quick).await?;
        (self.lawful, self.ids) = (!self.lawful, Ids::default());
        let symptoms = self.symptoms(&script, &record, Mode::Quick);
        let answers = record.by_client().filter_map(|response| {
            let planned = script.request_with(response.answers.as_ref()?.id.as_ref()?)?;
            Some((planned.episode.clone(), signature::of(&planned.trigger().class, Some(response), None)))
        });
        let last_word = record.entries.last().map(|entry| entry.stamp.at).unwrap_or_default();
        let is_stuck = record.end == End::Quiet && symptoms.iter().any(|symptom| symptom.fatal);
        Ok(Played {
            answers: answers.collect(),
            restarted: true,
            unsent: script.unsent(),
            lost: if is_stuck { record.ended.saturating_sub(last_word) } else { Duration::ZERO },
            symptoms,
        })
    }

    async fn trial(&mut self, case: &Case, mode: Mode) -> Result<Trial, Unreachable> {
        let times = usize::from(case.repeat).min(MAX_STEPS / case.steps.len().max(1)).max(1);
        let (mut ids, mut round) = (Ids::default(), Vec::new());
        for _ in 0..times {
            let mut steps = case.steps.clone();
            if times > 1 {
                ids.renew(&mut steps);
            }
            round.push(Rc::new(Episode::new(0, steps, self.run.setting)));
        }
        let (script, record) = self.launch(&round, mode).await?;
        let withheld = (case.messages() > 0 && script.unsent() >= case.messages() * times).then(|| {
            "the client sent no request that gives occasion for it; the driver has to send one".into()
        });
        Ok(Trial { symptoms: self.symptoms(&script, &record, mode), withheld })
    }

    async fn wind_up(&mut self) -> Vec<Symptom> {
        Vec::new()
    }

    async fn rest(&mut self) {}
}
