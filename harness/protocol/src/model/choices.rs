//! Where generators get their decisions.

use std::ops::RangeInclusive;

/// A source of small numbers: a seeded generator, or bytes from proptest or libFuzzer.
///
/// Zero is always the simplest choice, and bytes that have run out give zeros. So whatever shrinks the
/// bytes shrinks the value.
#[derive(Debug)]
pub enum Choices<'a> {
    Bytes(&'a [u8]),
    Seeded(fastrand::Rng),
}

impl Choices<'_> {
    pub fn seeded(seed: u64) -> Self {
        Self::Seeded(fastrand::Rng::with_seed(seed))
    }

    pub fn is_spent(&self) -> bool {
        matches!(self, Self::Bytes([]))
    }

    /// A number in `0..bound`; 0 if that is empty.
    pub fn below(&mut self, bound: usize) -> usize {
        match self {
            _ if bound <= 1 => 0,
            Self::Seeded(rng) => rng.u64(..bound as u64) as usize,
            Self::Bytes(bytes) => {
                let needed = (bound - 1).ilog2() as usize / 8 + 1;
                let (taken, rest) = bytes.split_at(needed.min(bytes.len()));
                *bytes = rest;
                taken.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)) % bound
            }
        }
    }

    /// A number in a range, which must not be empty.
    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below(range.end() - range.start() + 1)
    }

    /// So many choices, as they are.
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        std::array::from_fn(|_| self.below(256) as u8)
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) + 1 == times
    }

    pub fn pick<'t, T>(&mut self, items: &'t [T]) -> Option<&'t T> {
        items.get(self.below(items.len()))
    }

    /// One of a fixed list, which must not be empty.
    pub fn of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// One of a fixed list, each as often as its weight says.
    pub fn weighted<T: Copy>(&mut self, items: &[(usize, T)]) -> T {
        let mut left = self.below(items.iter().map(|(weight, _)| weight).sum());
        for (weight, item) in items {
            match left.checked_sub(*weight) {
                Some(rest) => left = rest,
                None => return *item,
            }
        }
        items[0].1
    }
}
