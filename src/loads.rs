//! The loads of `mcp-caliper bench`, as criterion benches.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use checks::bench::{self, Choice, Purpose, SERVED_UNDER_LOAD, Until};
use checks::prelude::{self, Verdict, ensure};
use criterion::{Criterion, Throughput};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::plan::{Job, Plan};
use crate::{Report, Server};

/// A load that the engine is ready to drive. It goes on to the next once this is dropped.
struct Offer {
    name: String,
    request_bytes: u64,
    /// How many requests to send, and where to say how long they took.
    orders: UnboundedSender<(u64, mpsc::Sender<Result<Duration, String>>)>,
}

impl Server {
    /// Adds a group of throughput benches, with the loads of `mcp-caliper bench`.
    ///
    /// # Panics
    ///
    /// If the server cannot be started, or an answer is an error or breaks a MUST.
    pub fn bench(self, criterion: &mut Criterion, group: &str) {
        let (offers, offered) = mpsc::channel();
        let engine = thread::spawn(move || {
            let plan = Plan { job: Job::Bench, ..self.plan };
            let mut suite = plan.suite();
            suite.server_scenarios.clear();
            suite
                .server(SERVED_UNDER_LOAD, async move |s: &prelude::Server| {
                    offer_loads(&s.another().await?, &offers).await
                })
                .named("loads")
                .fresh()
                .closes();
            plan.run_until(&suite, std::future::pending())
        });
        let mut group = criterion.benchmark_group(group);
        for offer in offered {
            group.throughput(Throughput::ElementsAndBytes { elements: 1, bytes: offer.request_bytes });
            group.bench_function(&offer.name, |bencher| bencher.iter_custom(|count| offer.time(count)));
        }
        group.finish();
        let report = Report::from_thread(|| engine.join().expect("mcp-caliper itself panicked"));
        assert!(report.passed(), "the server did not pass under load\n\n{report}");
    }
}

impl Offer {
    fn time(&self, count: u64) -> Duration {
        let (reply, outcome) = mpsc::channel();
        self.orders.send((count, reply)).ok();
        outcome
            .recv()
            .unwrap_or(Err("the run has ended".into()))
            .unwrap_or_else(|why| panic!("{}: {why}", self.name))
    }
}

async fn offer_loads(s: &prelude::Server, offers: &mpsc::Sender<Offer>) -> Verdict {
    let choice = Choice::default();
    for candidate in choice.candidates(s).await? {
        let levels = choice.levels(s, &candidate).await?;
        if levels.is_empty() && candidate.purpose == Purpose::Framing {
            break;
        }
        for in_flight in levels {
            let (orders, mut inbox) = unbounded_channel();
            let (work, many) = (&candidate.work, if in_flight == 1 { "one" } else { "many" });
            let name = format!("{}/{}/{many} in flight", s.revision(), work.name);
            offers.send(Offer { name, request_bytes: work.bytes() as u64, orders }).ok();
            while let Some((count, reply)) = inbox.recv().await {
                let measure = bench::drive(s, work, in_flight, Until::Sent(count)).await;
                let time = measure.and_then(|measure| {
                    let wrong = measure.discounted;
                    ensure(wrong == 0, || format!("{wrong} of {count} answers were errors, or broke a rule"))
                        .map(|()| measure.elapsed)
                });
                reply.send(time.clone().map_err(|stop| stop.into_violation().message)).ok();
                time?;
            }
        }
    }
    Ok(())
}
