//! What checks of any transport say about an HTTP exchange.

use crate::prelude::*;

pub fn about(exchange: &Exchange, message: impl Into<String>) -> Violation {
    Violation::new(message).showing(exchange.evidence())
}
