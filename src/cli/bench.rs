//! `bench`.

use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use checks::bench::{self, Choice, Plan};
use clap::Args;
use engine::runner::check_server;
use protocol::secrets::quote;

use crate::Failure;
use crate::args::{RunArgs, parse_duration};
use crate::progress::{ProgressLine, interruption};
use crate::target::TargetArgs;

#[derive(Args)]
pub struct BenchArgs {
    /// How long to measure in all, warm-up included
    #[arg(long, default_value = "10s", value_parser = parse_duration)]
    time: Duration,
    /// How many requests to keep in flight; each load is also measured with one
    #[arg(long, value_name = "N", default_value = "64", value_parser = clap::value_parser!(u16).range(1..=4096))]
    in_flight: u16,
    /// Measure only the loads whose name matches, such as ping, tools/call or '*frame'
    #[arg(long, value_name = "GLOB", value_parser = parse_load)]
    load: Vec<String>,
    /// Fail unless the first load is served this many times a second
    #[arg(long, value_name = "N", value_parser = parse_rate)]
    min_rate: Option<f64>,
    /// Fail unless 99% of the first load's answers come within this time
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_p99: Option<Duration>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    target: TargetArgs,
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|rate: &f64| rate.is_finite() && *rate >= 0.0)
        .ok_or("it must be a number, zero or more")
}

fn parse_load(glob: &str) -> Result<String, String> {
    let choice = Choice { loads: vec![glob.into()], ..Choice::default() };
    match bench::names().any(|name| choice.wants(name)) {
        true => Ok(glob.into()),
        false => Err(format!("the loads are {}", bench::names().collect::<Vec<_>>().join(", "))),
    }
}

impl BenchArgs {
    pub async fn run(self) -> Result<ExitCode, Failure> {
        let mut options = self.run.options(&self.repeated())?;
        let subject = self.target.subject(&mut options)?;
        let line = Rc::new(ProgressLine::start());
        let shown = Rc::downgrade(&line);
        let plan = Plan {
            time: self.time,
            choice: Choice { in_flight: self.in_flight.into(), loads: self.load },
            min_rate: self.min_rate,
            max_p99: self.max_p99,
            progress: Rc::new(move |load| shown.upgrade().map_or((), |line| line.say(load))),
        };
        let mut report =
            check_server(subject, Rc::new(bench::suite(plan)), options, &|_| (), interruption()?).await;
        drop(line);
        bench::tidy(&mut report);
        self.run.output.deliver(report)
    }

    /// The verb and its own options, as a rerun line has them.
    fn repeated(&self) -> String {
        let time = |time| quote(humantime::format_duration(time).to_string());
        let mut words = vec![format!("bench --time {} --in-flight {}", time(self.time), self.in_flight)];
        words.extend(self.load.iter().map(|glob| format!("--load {}", quote(glob))));
        words.extend(self.min_rate.map(|rate| format!("--min-rate {rate}")));
        words.extend(self.max_p99.map(|p99| format!("--max-p99 {}", time(p99))));
        words.join(" ")
    }
}
