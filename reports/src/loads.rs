//! What `bench` measured, as rows of text and as places on a plot.

use protocol::report::{Load, Run};
use protocol::text::grouped;

pub const HEADINGS: [&str; 5] = ["Load", "In flight", "Per second", "p50", "p99"];

/// A load's cells, under [`HEADINGS`].
pub fn cells(load: &Load) -> [String; 5] {
    let latency = |ms| if load.per_second > 0.0 { duration(ms) } else { "–".into() };
    let rate = if load.per_second < 100.0 { significant(load.per_second) } else { whole(load.per_second) };
    [load.name.clone(), load.in_flight.to_string(), rate, latency(load.p50_ms), latency(load.p99_ms)]
}

pub fn remark(load: &Load) -> Option<String> {
    (load.discounted > 0).then(|| format!("{} wrong, not counted", grouped(load.discounted as usize)))
}

/// Such as "start-up 312 ms, memory 81.4 MB".
pub fn footprint(run: &Run) -> String {
    let start_up = run.start_up_ms.map(|ms| format!("start-up {}", duration(ms)));
    let memory = run.memory_bytes.map(|bytes| format!("memory {} MB", significant(bytes as f64 / 1e6)));
    start_up.into_iter().chain(memory).collect::<Vec<_>>().join(", ")
}

fn duration(ms: f64) -> String {
    let (number, unit) = in_unit(ms);
    format!("{} {unit}", significant(number))
}

pub fn in_unit(ms: f64) -> (f64, &'static str) {
    match ms {
        ..0.9995 => (ms * 1e3, "µs"),
        ..999.5 => (ms, "ms"),
        _ => (ms / 1e3, "s"),
    }
}

fn significant(number: f64) -> String {
    let decimals = usize::from(number < 99.95) + usize::from(number < 9.995);
    format!("{number:.decimals$}")
}

fn whole(number: f64) -> String {
    grouped(number.round_ties_even() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_easily() {
        assert_eq!([12.0, 999.0, 1000.0, 1234567.0].map(whole), ["12", "999", "1,000", "1,234,567"]);
        assert_eq!(
            [0.0042, 0.9996, 12.34, 2500.0].map(duration),
            ["4.20 µs", "1.00 ms", "12.3 ms", "2.50 s"]
        );
    }
}
