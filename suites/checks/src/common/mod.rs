//! What the checks of several areas share.

pub mod answers;
pub(crate) mod asking;
pub(crate) mod base;
pub(crate) mod contents;
pub(crate) mod defects;
pub(crate) mod dialogue;
pub(crate) mod exchanges;
#[cfg(feature = "http")]
pub(crate) mod http;
pub(crate) mod internal_errors;
pub mod inventory;
pub(crate) mod lists;
pub(crate) mod outcome;
pub(crate) mod prose;
pub(crate) mod questions;
pub(crate) mod quirks;
pub(crate) mod requests;
pub(crate) mod saved_inventory;
pub(crate) mod schema_keywords;
pub mod steps;
pub mod survey;
pub(crate) mod words;
pub(crate) mod work;
