//! Drawing values from a seed.

use protocol::model::Choices;

/// So many values of `draw`, the same for each seed.
pub fn samples<T>(seed: u64, count: usize, draw: impl Fn(&mut Choices<'_>) -> T) -> impl Iterator<Item = T> {
    let mut choices = Choices::seeded(seed);
    (0..count).map(move |_| draw(&mut choices))
}

/// A few values of `draw`, the same ones every time.
pub fn some<T>(draw: impl Fn(&mut Choices<'_>) -> T) -> impl Iterator<Item = T> {
    samples(0, 32, draw)
}
