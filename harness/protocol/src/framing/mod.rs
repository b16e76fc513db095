//! Cutting a stream of bytes into frames, without I/O.

pub mod lines;
pub mod sse;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a frame is longer than the limit of {limit} bytes")]
pub struct TooLong {
    pub limit: usize,
}

/// All of `bytes`, in pieces that end at `cuts`. A cut that is out of range or out of order is passed over.
pub fn pieces(bytes: &[u8], cuts: impl IntoIterator<Item = usize>) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    cuts.into_iter().chain([bytes.len()]).filter_map(move |cut| {
        let piece = bytes.get(start..cut).filter(|piece| !piece.is_empty())?;
        start = cut;
        Some(piece)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cut_loses_or_repeats_a_byte() {
        assert_eq!(Vec::from_iter(pieces(b"abcd", [0, 2, 9, 1, 2, 4, 5])), [b"ab", b"cd"]);
    }
}
