//! Measuring a server under load.
//!
//! It is a scenario, in a suite that has no other. So detection, the rules, the call gate and the
//! confirmation of a crash are those of any run.

#[cfg(feature = "bench")]
mod drive;
#[cfg(feature = "bench")]
mod loads;
mod requirements;
#[cfg(feature = "bench")]
mod scenario;
#[cfg(test)]
#[cfg(feature = "bench")]
mod tests;

#[cfg(feature = "bench")]
pub use drive::{Measure, Until, Work, drive};
#[cfg(feature = "bench")]
pub use loads::{Candidate, Choice, Purpose, names};
pub use requirements::*;
#[cfg(feature = "bench")]
pub use scenario::{Bench, register, tidy};
