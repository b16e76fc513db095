//! Streams whose choices come from proptest or libFuzzer.

/// A stream of messages, as the choices that make it. A [`Player`](crate::Player) turns them into calls of its
/// server's handlers, or into messages from the protocol model. Fewer and smaller choices give a shorter and plainer
/// stream, so whatever shrinks them shrinks the stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream(pub(crate) Vec<u8>);

impl Stream {
    /// The body of a `fuzz_mutator!`, whose last argument is `libfuzzer_sys::fuzzer_mutate`. It aims most mutations at
    /// one argument of one call, so that the constants in a handler's comparisons are found much sooner.
    pub fn mutate(
        data: &mut [u8],
        size: usize,
        max_size: usize,
        seed: u32,
        engine: impl FnMut(&mut [u8], usize, usize) -> usize,
    ) -> usize {
        fuzzer::mutate(data, size, max_size, seed, engine)
    }
}

#[cfg(feature = "proptest")]
impl Stream {
    /// Streams for `proptest!`.
    pub fn strategy() -> impl proptest::strategy::Strategy<Value = Self> {
        use proptest::prelude::{Strategy, any};
        /// Enough for a few dozen messages.
        const MAX_CHOICES: usize = 512;

        proptest::collection::vec(any::<u8>(), 0..=MAX_CHOICES).prop_map(Self)
    }
}

impl<'a> arbitrary::Arbitrary<'a> for Stream {
    fn arbitrary(input: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        input.arbitrary().map(Self)
    }

    fn arbitrary_take_rest(input: arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(Self(input.take_rest().into()))
    }
}
