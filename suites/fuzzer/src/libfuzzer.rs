//! Aiming libFuzzer's mutations at one argument of a stream.
//!
//! libFuzzer remembers the constants that a handler compares with, but writes them anywhere in its input. Given only the
//! bytes of one argument, it cannot miss.

use checks::app::Field;
use protocol::model::Choices;

const RECALL_TRIES: usize = 64;

/// libFuzzer's own mutation. It changes the first so many bytes into at most so many, and returns how many they are.
pub trait Engine: FnMut(&mut [u8], usize, usize) -> usize {}
impl<F: FnMut(&mut [u8], usize, usize) -> usize> Engine for F {}

/// Does what the [`Engine`] does, mostly to one argument.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32, mut engine: impl Engine) -> usize {
    let mut choices = Choices::seeded(seed.into());
    // The first field chooses the calls, and most streams use only the next few. One past the last gives an argument
    // its first value.
    let last = choices.weighted(&[(4, 4), (2, 8), (1, usize::MAX)]).min(size.div_ceil(Field::BYTES).max(1));
    let start = choices.within(1..=last) * Field::BYTES;
    let end = start + Field::BYTES;
    if choices.one_in(5) || size > max_size || end > max_size.min(data.len()) {
        return engine(data, size, max_size);
    }
    data[size.min(end)..end].fill(0);
    let value = &mut data[start + 1..end];
    let (way, length) = match choices.one_in(4) {
        true => change(value, &mut choices, engine),
        false => recall(value, &mut choices, engine),
    };
    value[length..].fill(0);
    data[start] = way;
    size.max(end)
}

/// Mutates the value as a number of some length, or as text. Returns how it is to be read, and its length.
fn change(value: &mut [u8], choices: &mut Choices<'_>, mut engine: impl Engine) -> (u8, usize) {
    match Field::NUMBERS.get(choices.below(Field::NUMBERS.len() + 2)) {
        Some(&(way, length)) => (way, engine(&mut value[..length], length, length)),
        None => {
            (Field::TEXT, engine(value, value.iter().take_while(|byte| **byte != 0).count(), value.len()))
        }
    }
}

/// Takes a word that libFuzzer remembers. That, or one byte over and over, is all that it makes of an empty input.
fn recall(value: &mut [u8], choices: &mut Choices<'_>, mut engine: impl Engine) -> (u8, usize) {
    // It remembers the operands of 4 and 8 bytes, and the texts that were compared.
    let [.., narrow, wide] = Field::NUMBERS;
    let (number, mut length) = (choices.weighted(&[(2, Some(narrow)), (1, Some(wide)), (1, None)]), 0);
    for _ in 0..RECALL_TRIES {
        length = engine(value, 0, value.len());
        let word = &mut value[..length];
        let is_text = word.iter().all(|byte| *byte == b' ' || byte.is_ascii_graphic());
        match number {
            _ if word.windows(2).all(|pair| pair[0] == pair[1]) => {}
            Some((way, bytes)) if bytes == length && !is_text => {
                // It turns half of the numbers around, for formats that put the highest byte first.
                if word.first() == Some(&0) && word.last() != Some(&0) {
                    word.reverse();
                }
                return (way, length);
            }
            None if is_text => break,
            _ => {}
        }
    }
    (Field::TEXT, length)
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
            let after = mutate(&mut data, size, max_size, seed, |bytes: &mut [u8], _, most: usize| {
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

    #[test]
    fn a_remembered_number_is_read_at_its_length_in_either_byte_order() {
        for word in [1_000_003_u32.to_le_bytes(), 1_000_003_u32.to_be_bytes()] {
            let (mut value, mut words) = ([0; Field::BYTES - 1], [[5; 4], *b"name", word].into_iter());
            let read = recall(&mut value, &mut Choices::Bytes(&[]), |bytes: &mut [u8], _, _| {
                bytes[..4].copy_from_slice(&words.next().unwrap());
                4
            });
            assert_eq!((read, &value[..4]), (Field::NUMBERS[2], &1_000_003_u32.to_le_bytes()[..]));
        }
    }
}
