//! The axes of the page's charts of loads.

use protocol::report::{Load, Run};

use crate::loads::in_unit;

/// A logarithmic axis over whole powers of ten.
pub struct Axis {
    first: i32,
    last: i32,
    label: fn(f64) -> String,
}

impl Axis {
    /// All runs share their axes, so that they can be compared by eye.
    pub fn of_rates(runs: &[Run]) -> Self {
        Self::over(
            runs,
            |load| [load.per_second; 2],
            |rate| match rate {
                ..1e3 => format!("{rate}"),
                ..1e6 => format!("{}k", rate / 1e3),
                _ => format!("{}M", rate / 1e6),
            },
        )
    }

    pub fn of_latencies(runs: &[Run]) -> Self {
        Self::over(
            runs,
            |load| [load.p50_ms, load.p99_ms],
            |ms| format!("{:.0} {}", in_unit(ms).0, in_unit(ms).1),
        )
    }

    fn over(runs: &[Run], values: fn(&Load) -> [f64; 2], label: fn(f64) -> String) -> Self {
        let values = runs.iter().flat_map(|run| &run.loads).flat_map(values).filter(|value| *value > 0.0);
        let powers = values.map(|value| value.log10().floor().clamp(-9.0, 9.0) as i32);
        Self { first: powers.clone().min().unwrap_or(0), last: powers.max().unwrap_or(0) + 1, label }
    }

    /// Where `value` lies, as a percentage of the width.
    pub fn place(&self, value: &f64) -> String {
        let share = (value.max(f64::MIN_POSITIVE).log10() - f64::from(self.first))
            / f64::from(self.last - self.first);
        format!("{:.1}%", share.clamp(0.0, 1.0) * 100.0)
    }

    /// The place and label of each power of ten.
    pub fn ticks(&self) -> Vec<(String, String)> {
        let values = (self.first..=self.last).map(|power| 10_f64.powi(power));
        let label = |value: f64| if value < 1e-3 { String::new() } else { (self.label)(value) };
        values.map(|value| (self.place(&value), label(value))).collect()
    }
}
