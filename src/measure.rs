//! Measuring a server under load.

use std::time::Duration;

use crate::plan::Job;
use crate::{Report, Server};

impl Server {
    /// Measures rate and latency for this long, as `mcp-caliper bench` does.
    pub fn measure(mut self, time: Duration) -> Report {
        (self.plan.job, self.plan.bench.time) = (Job::Bench, time);
        self.run()
    }

    setters! { plan:
        /// For [`measure`](Self::measure), only the loads whose name matches a glob. It may be repeated.
        load(glob: impl Into<String>) => plan.bench.choice.loads.push(glob.into());
        /// For [`measure`](Self::measure), how many requests to keep in flight. The default is 64.
        in_flight(count: usize) => plan.bench.choice.in_flight = count.max(1);
        /// Makes [`measure`](Self::measure) fail unless the first load is served this many times a second.
        min_rate(rate: f64) => plan.bench.min_rate = Some(rate);
        /// Makes [`measure`](Self::measure) fail unless 99% of the first load's answers come within this time.
        max_p99(time: Duration) => plan.bench.max_p99 = Some(time);
    }
}
