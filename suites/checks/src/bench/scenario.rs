//! The loads in turn, and the verdicts on them.

use engine::runner::{Event, Measured};
use protocol::report::{Load, Report, Status};
use protocol::text::counted;

use super::*;
use crate::prelude::*;

/// The first load gets the time of this many others, since it is the one that limits are set on.
const FIRST_WEIGHT: u32 = 3;

#[derive(Clone)]
pub struct Bench {
    /// For all loads of all revisions, warm-up included.
    pub time: Duration,
    pub choice: Choice,
    pub min_rate: Option<f64>,
    pub max_p99: Option<Duration>,
}

impl Default for Bench {
    fn default() -> Self {
        let (time, choice) = (Duration::from_secs(10), Choice::default());
        Self { time, choice, min_rate: None, max_p99: None }
    }
}

pub fn register(suite: &mut Suite, plan: Bench) {
    let script = async move |s: &Server| {
        plan.carry_out(&s.another().await?).await.map_err(|stop| stop.blaming(jsonrpc::REQUEST_ANSWERED))
    };
    suite.server(SERVED_UNDER_LOAD, script).named("loads").also([MIN_RATE, MAX_P99]).fresh().closes();
}

/// Leaves out the rules that saw nothing: a load is not meant to exercise them.
pub fn tidy(report: &mut Report) {
    for run in &mut report.runs {
        run.checks.retain(|check| check.status != Status::Skip || check.area() == MIN_RATE.area());
    }
}

impl Bench {
    async fn carry_out(&self, s: &Server) -> Verdict {
        let run = s.run();
        run.measured.replace(Measured { start_up: Some(run.profile.start_up), ..Measured::default() });
        let candidates = self.choice.candidates(s).await?;
        let end = Instant::now() + self.time / run.profile.to_check.len().max(1) as u32;
        let mut verdict = skip("there is no load to measure");
        for (index, candidate) in candidates.iter().enumerate() {
            let is_first = run.measured.borrow().loads.is_empty();
            let (weight, later) =
                (if is_first { FIRST_WEIGHT } else { 1 }, (candidates.len() - index - 1) as u32);
            let share = end.saturating_duration_since(Instant::now()) * weight / (weight + later);
            let levels = self.choice.levels(s, candidate).await?;
            if levels.is_empty() && candidate.purpose == Purpose::Framing {
                break;
            }
            for &in_flight in &levels {
                let (load, measure) =
                    self.measure(s, &candidate.work, in_flight, share / levels.len() as u32).await?;
                if run.measured.borrow().loads.is_empty() {
                    s.record(MIN_RATE, self.judge_rate(&load))?;
                    s.record(MAX_P99, self.judge_latency(&load, &measure))?;
                }
                s.record(SERVED_UNDER_LOAD, all_served(&load, &measure))?;
                let memory =
                    s.connection.link().and_then(|link| link.process()?.usage()).map(|it| it.resident_bytes);
                run.measured.borrow_mut().add(load, memory);
                verdict = Ok(());
            }
        }
        verdict
    }

    async fn measure(
        &self,
        s: &Server,
        work: &Work,
        in_flight: usize,
        time: Duration,
    ) -> Verdict<(Load, Measure)> {
        s.run().emit(Event::Measuring { load: &work.name, in_flight });
        drive(s, work, in_flight, Until::Elapsed(time / 3)).await?;
        let measure = drive(s, work, in_flight, Until::Elapsed(time * 2 / 3)).await?;
        let milliseconds = |quantile| measure.latency(quantile).as_nanos() as f64 / 1e6;
        let load = Load {
            name: work.name.clone(),
            in_flight,
            per_second: (measure.per_second() * 100.0).round() / 100.0,
            p50_ms: milliseconds(0.5),
            p99_ms: milliseconds(0.99),
            served: measure.served(),
            discounted: measure.discounted,
        };
        Ok((load, measure))
    }

    fn judge_rate(&self, load: &Load) -> Verdict {
        let least = self.min_rate.or_skip("no limit is set; --min-rate sets one")?;
        ensure(load.per_second >= least, || {
            breach(load, format!("was served {} times a second, and --min-rate is {least}", load.per_second))
        })
    }

    fn judge_latency(&self, load: &Load, measure: &Measure) -> Verdict {
        let most = self.max_p99.or_skip("no limit is set; --max-p99 sets one")?;
        ensure(load.served > 0, || breach(load, "was never served, so it cannot meet --max-p99".into()))?;
        let p99 = measure.latency(0.99);
        ensure(p99 <= most, || breach(load, format!("has a p99 of {p99:.2?}, and --max-p99 is {most:?}")))
    }
}

fn all_served(load: &Load, measure: &Measure) -> Verdict {
    let Some(refusal) = &measure.refusal else { return Ok(()) };
    fail(breach(load, "got errors".into()).showing([refusal.clone()]))
}

fn breach(load: &Load, what: String) -> Violation {
    let discounted = match load.discounted {
        0 => String::new(),
        count => {
            format!(" ({} of {} did not count)", counted(count as usize, "wrong answer"), count + load.served)
        }
    };
    Violation::new(format!("{} with {} in flight {what}{discounted}", load.name, load.in_flight))
        .key(&*load.name)
}
