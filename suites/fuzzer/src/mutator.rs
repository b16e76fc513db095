//! Aiming libFuzzer's mutations at one argument of a stream.
//!
//! libFuzzer remembers the constants that a handler compares with, but writes them anywhere in its input. Given only the
//! bytes of one argument, it cannot miss.

use checks::app::Field;
use protocol::model::Choices;

/// Changes the first `size` bytes of `data` into at most `max_size`, and returns how many they are. `engine` does the
/// same, and is libFuzzer's own mutation.
pub fn mutate(
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
    mut engine: impl FnMut(&mut [u8], usize, usize) -> usize,
) -> usize {
    let mut choices = Choices::seeded(seed.into());
    // The first field chooses the calls. One past the last gives an argument its first value.
    let start = choices.within(1..=size.div_ceil(Field::BYTES).max(1)) * Field::BYTES;
    let end = start + Field::BYTES;
    if choices.one_in(3) || size > max_size || end > max_size.min(data.len()) {
        return engine(data, size, max_size);
    }
    data[size.min(end)..end].fill(0);
    let value = &mut data[start + 1..end];
    let (way, length) = match Field::NUMBERS.get(choices.below(Field::NUMBERS.len() + 2)) {
        Some(&(way, length)) => (way, engine(&mut value[..length], length, length)),
        None => {
            (Field::TEXT, engine(value, value.iter().take_while(|byte| **byte != 0).count(), value.len()))
        }
    };
    value[length..].fill(0);
    data[start] = way;
    size.max(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn most_mutations_change_one_argument_and_none_outgrows_its_room() {
        let mut aimed = 0;
        for (seed, size, max_size) in
            (0..600).map(|seed| (seed, seed as usize % 70, 20 + seed as usize % 7 * 40))
        {
            let (mut data, mut is_whole) = (vec![7; size.max(max_size)], false);
            let room = data.len();
            let after = mutate(&mut data, size, max_size, seed, |bytes, _, most| {
                is_whole = bytes.len() == room;
                bytes[0] = 9;
                most.min(2)
            });
            assert!(after <= max_size);
            if !is_whole {
                aimed += 1;
                let fields = data[..size].chunks(Field::BYTES);
                assert!(fields.filter(|field| field.iter().any(|byte| *byte != 7)).count() <= 1);
                assert!(data[..after].chunks(Field::BYTES).skip(1).any(|field| field.get(1) == Some(&9)));
            }
        }
        assert!(aimed > 300, "{aimed}");
    }
}
