//! Newline framing, as stdio uses it.

use super::TooLong;
use crate::limits::KEPT_BYTES;

/// Cuts a byte stream into lines. Only LF ends one; a CR before it stays in the line.
#[derive(Debug)]
pub struct LineFramer {
    /// The start of a line whose end has not arrived.
    unfinished: Vec<u8>,
    limit: usize,
}

impl LineFramer {
    /// A framer that refuses lines longer than `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { unfinished: Vec::new(), limit }
    }

    /// Calls `each` with every line that `chunk` completes. A line that lies within `chunk` is not copied.
    pub fn feed(&mut self, chunk: &[u8], mut each: impl FnMut(&[u8])) -> Result<(), TooLong> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            let line = &chunk[start..end];
            start = end + 1;
            if self.unfinished.is_empty() && line.len() <= self.limit {
                each(line);
            } else {
                self.hold(line)?;
                each(&self.unfinished);
                self.unfinished.clear();
                // One long line must not cost its size for the rest of a connection.
                self.unfinished.shrink_to(KEPT_BYTES);
            }
        }
        self.hold(&chunk[start..])
    }

    pub fn unfinished_bytes(&self) -> usize {
        self.unfinished.len()
    }

    /// Gives up the bytes that no newline has ended.
    pub fn take_unfinished(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.unfinished)
    }

    fn hold(&mut self, bytes: &[u8]) -> Result<(), TooLong> {
        if self.unfinished.len() + bytes.len() > self.limit {
            self.unfinished = Vec::new();
            return Err(TooLong { limit: self.limit });
        }
        self.unfinished.extend_from_slice(bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_chunking_keeps_every_byte(
            stream in prop::collection::vec(prop::sample::select(&b"\n\r{}a\xff"[..]), 0..200),
            size in 1..20usize,
        ) {
            let (mut framer, mut lines) = (LineFramer::new(1000), Vec::new());
            for chunk in stream.chunks(size) {
                framer.feed(chunk, |line| lines.push(line.to_vec())).unwrap();
            }
            lines.push(framer.take_unfinished());
            prop_assert_eq!(lines, stream.split(|byte| *byte == b'\n').collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_line_past_the_limit_is_refused_before_it_ends() {
        let mut framer = LineFramer::new(4);
        assert!(framer.feed(b"1234\n123", |line| assert_eq!(line, b"1234")).is_ok());
        assert!(framer.feed(b"45", |_| ()).is_err());
        assert!(LineFramer::new(4).feed(b"12345\n", |_| ()).is_err());
    }
}
