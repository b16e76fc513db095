//! Whether one schema, the outer, accepts every value of another, the inner.
//!
//! The values in question have only the properties that the inner schema declares, so that a further optional
//! property in the outer one leaves no gap. No gap is a proof. What can be neither proved nor refuted is
//! [`Lack::Unknown`].

mod alternative;
mod annotations;
mod comparison;
mod containers;
mod gap;
mod scalars;
mod source;
#[cfg(test)]
mod tests;

pub use alternative::Kind;
pub use annotations::{Annotation, annotations};
pub use comparison::gaps;
pub use gap::{Gap, Lack};
