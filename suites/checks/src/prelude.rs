//! What nearly every rule and scenario needs.

pub use crate::common::base::*;
pub use crate::common::inventory::List;
pub use crate::common::steps::*;
pub use crate::common::survey::{self, Hint, Tool};
