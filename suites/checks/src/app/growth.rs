//! Telling a leak from warm-up and lazy collection, by what a server holds as one request is repeated.
//!
//! Warm-up slows down, and what is collected lazily falls again or levels off. A leak keeps its rate.

use engine::process::Usage;

const MEGABYTE: u64 = 1 << 20;
/// The calls that are not counted.
const WARM_UP: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Descriptors,
    Processes,
    Memory,
}

impl Resource {
    const ALL: [Self; 3] = [Self::Processes, Self::Descriptors, Self::Memory];

    pub fn of(self, usage: &Usage) -> u64 {
        match self {
            Self::Descriptors => usage.descriptors,
            Self::Processes => usage.processes,
            Self::Memory => usage.resident_bytes,
        }
    }

    /// Less than this for each call is noise.
    fn least_rate(self) -> f64 {
        if self == Self::Memory { 512.0 } else { 0.1 }
    }

    /// How much growth raises a suspicion, and how much is more than any pool or young heap holds.
    fn bounds(self) -> (u64, u64) {
        match self {
            Self::Descriptors => (16, 150),
            Self::Processes => (8, 24),
            Self::Memory => (16 * MEGABYTE, 176 * MEGABYTE),
        }
    }
}

/// Growth that has kept its rate.
#[derive(Clone, Copy, Debug)]
pub struct Leak {
    pub resource: Resource,
    pub per_call: f64,
    pub total: u64,
    /// Whether it has gone so far that no more calls are needed.
    pub is_conclusive: bool,
}

/// After how many calls the server held what. The first is from the end of the warm-up.
#[derive(Debug, Default)]
pub struct Samples(pub Vec<(u32, Usage)>);

impl Samples {
    /// After how many calls in all to look next.
    pub fn next(&self) -> u32 {
        let Some((calls, _)) = self.0.last() else { return WARM_UP };
        let until_a_step =
            |resource: Resource| (resource.bounds().1 / 16) as f64 / self.rate(resource, 0.5, 1.0);
        let steps =
            Resource::ALL.map(until_a_step).map(|calls| if calls > 0.0 { calls as u32 } else { u32::MAX });
        calls + steps.into_iter().fold(if *calls < 64 { calls * 2 } else { calls / 2 }, u32::min).max(2)
    }

    /// It takes `least` calls to tell, as the first few kilobytes fit into what the heap has spare.
    /// A call that `stores` something may well keep a few kilobytes.
    pub fn has_levelled_off(&self, least: u32, stores: bool) -> bool {
        let noise =
            |it: Resource| it.least_rate() * if stores && it == Resource::Memory { 64.0 } else { 1.0 };
        self.0.last().is_some_and(|(calls, _)| *calls >= least)
            && Resource::ALL.iter().all(|resource| self.rate(*resource, 0.5, 1.0) < noise(*resource))
    }

    pub fn leak(&self) -> Option<Leak> {
        let (first, last) = (self.0.first()?, self.0.last().filter(|_| self.0.len() >= 4)?);
        Resource::ALL.into_iter().find_map(|resource| {
            let total = resource.of(&last.1).saturating_sub(resource.of(&first.1));
            let (per_call, (suspicious, conclusive)) = (self.rate(resource, 0.25, 1.0), resource.bounds());
            let keeps_rate = |from| (0.6..1.6).contains(&(self.rate(resource, from, from + 0.25) / per_call));
            let leaks = total >= suspicious
                && per_call >= resource.least_rate()
                && [0.25, 0.5, 0.75].into_iter().all(keeps_rate);
            leaks.then_some(Leak { resource, per_call, total, is_conclusive: total >= conclusive })
        })
    }

    /// Whether, with this `part` of the time gone, nothing is on its way to raise a suspicion.
    pub fn falls_short(&self, part: f64) -> bool {
        let Some(((_, first), (_, last))) = self.0.first().zip(self.0.last()) else { return false };
        let lags = |it: &Resource| {
            (it.of(last).saturating_sub(it.of(first)) as f64) < it.bounds().0 as f64 * part * 0.7
        };
        part > 0.04 && self.0.len() >= 4 && Resource::ALL.iter().all(lags)
    }

    /// Whether so much has grown that going on could harm this machine.
    pub fn is_excessive(&self) -> bool {
        let Some(((_, first), (_, last))) = self.0.first().zip(self.0.last()) else { return false };
        Resource::ALL.iter().any(|it| it.of(last).saturating_sub(it.of(first)) >= 2 * it.bounds().1)
    }

    /// The growth for each call, between two fractions of all calls.
    fn rate(&self, resource: Resource, from: f64, to: f64) -> f64 {
        let Some(((first, _), (last, _))) = self.0.first().zip(self.0.last()) else { return 0.0 };
        let span = f64::from(last - first).max(1.0);
        let at = |fraction: f64| {
            let calls = f64::from(*first) + span * fraction;
            let pair = self.0.windows(2).find(|pair| f64::from(pair[1].0) >= calls);
            let [(start, before), (end, after)] = pair.map_or([self.0[0]; 2], |pair| [pair[0], pair[1]]);
            let part = (calls - f64::from(start)) / f64::from(end - start).max(1.0);
            resource.of(&before) as f64 * (1.0 - part) + resource.of(&after) as f64 * part
        };
        (at(to) - at(from)) / (span * (to - from))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Samples as a player takes them, of a server that holds `kilobytes` after so many calls.
    fn watched(kilobytes: impl Fn(u64) -> u64) -> Option<Leak> {
        let mut samples = Samples::default();
        while !samples.has_levelled_off(128, false) && !samples.leak().is_some_and(|leak| leak.is_conclusive)
        {
            let calls = samples.next();
            samples
                .0
                .push((calls, Usage { resident_bytes: kilobytes(calls.into()) << 10, ..Usage::default() }));
            if calls > 1_000_000 {
                return None;
            }
        }
        samples.leak()
    }

    #[test]
    fn only_growth_that_keeps_its_rate_is_a_leak() {
        for each in [2, 20, 1024] {
            let leak = watched(|calls| 30_000 + (calls * each).min(240 << 10)).unwrap();
            assert!(leak.is_conclusive && (leak.per_call / 1024.0 - each as f64).abs() < 0.1, "{leak:?}");
        }
        assert!(watched(|_| 30_000).is_none());
        assert!(watched(|calls| (calls * 40).min(120_000)).is_none());
        assert!(watched(|calls| calls * 40 % 150_000).is_none());
        assert!(watched(|calls| (calls * 10_000).isqrt()).is_none());
    }
}
