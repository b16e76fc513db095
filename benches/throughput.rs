//! The throughput of each layer of the engine, beside its peers. See `docs/performance.md`.

mod common;

use std::rc::Rc;
use std::time::Duration;

use checks::bench::Until;
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use engine::runner::{Options, RevisionChoice, Subject, block_on};
use fuzzer::StreamPlayer;
use protocol::Era;
use protocol::model::Choices;
use reference::{Config, open_up, stdio_subject};

use common::inputs::{IN_4_KB, Input, WHOLE};
use common::round_trip::{Engine, IN_FLIGHT};
use common::sides;

fn reading(criterion: &mut Criterion) {
    let rules = checks::suite().rules.clone();
    for input in &Input::all() {
        sides::assert_lawful(input, &rules);
        for reads in [WHOLE, IN_4_KB] {
            let events = input.as_events(reads);
            let mut group = criterion.benchmark_group(format!("{}, {}", input.name, reads.name));
            group.sampling_mode(SamplingMode::Flat);
            let mut bench = |name, bytes, side: &dyn Fn() -> usize| {
                group.throughput(Throughput::ElementsAndBytes { elements: input.messages as u64, bytes });
                group.bench_function(name, |bencher| bencher.iter(|| assert_eq!(side(), input.messages)));
            };
            bench("newline framing", input.bytes(), &|| sides::framing(input, reads));
            bench("SSE framing", events.bytes(), &|| sides::sse_framing(&events));
            bench("dispatch", input.bytes(), &|| sides::dispatch(input, reads));
            bench("dispatch and all rules", input.bytes(), &|| sides::judged(input, reads, &rules));
            bench("peer: memchr", input.bytes(), &|| sides::memchr_alone(input, reads));
            bench("peer: serde_json::Value", input.bytes(), &|| sides::json_value(input, reads));
            if let Some(rmcp) = sides::rmcp() {
                bench("peer: rmcp", input.bytes(), &|| rmcp(input, reads));
            }
        }
    }
}

/// The fuzzer's streams for the reference server, made and not sent.
fn generation(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("stream generation");
    for revision in [Era::Handshake.newest(), Era::Stateless.newest()] {
        let options =
            open_up(Options { revisions: RevisionChoice::These(vec![revision]), ..Options::default() });
        let subject = Rc::new(stdio_subject(Config::default(), || ()));
        let session =
            block_on(StreamPlayer::open(Subject::Server(subject), checks::suite().context(options)));
        let mut session = session.expect("a runtime").expect("it starts");
        let mut generate = || {
            let mut choices = Choices::seeded(1);
            let streams = (0..256).map(|_| session.generate(&choices.bytes::<256>()));
            streams.map(|case| case.messages()).sum::<usize>()
        };
        group.throughput(Throughput::Elements(generate() as u64));
        group.bench_function(revision.as_str(), |bencher| bencher.iter(&mut generate));
    }
}

fn round_trips(criterion: &mut Criterion) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    let tasks = tokio::task::LocalSet::new();
    let engine = tasks.block_on(&runtime, Engine::open(&stdio_subject(Config::default(), || ())));
    let mut group = criterion.benchmark_group("in-process ping");
    group.throughput(Throughput::Elements(1));
    for in_flight in [1, IN_FLIGHT] {
        group.bench_function(format!("{in_flight} in flight"), |bencher| {
            bencher.iter_custom(|count| {
                tasks.block_on(&runtime, engine.ping(in_flight, Until::Sent(count))).elapsed
            });
        });
    }
}

/// About a second a case. Criterion's flags ask for more.
fn brief() -> Criterion {
    let criterion = Criterion::default().sample_size(20).nresamples(10_000);
    criterion.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_millis(800))
}

criterion_group!(name = benches; config = brief(); targets = reading, generation, round_trips);
criterion_main!(benches);
