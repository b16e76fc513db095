//! Lists in pages. A cursor holds all that it needs, so it works on any connection.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::stop::{Members, Outcome, Stop};
use crate::Wire;
use crate::prelude::*;

/// The page of `items` that the request asks for, under `key`.
pub fn page<T>(wire: &Wire, key: &str, items: &[T], describe: impl Fn(&T) -> Value) -> Outcome {
    let start = match wire.params().optional("cursor", Value::as_str)? {
        None => 0,
        Some(cursor) => offset(cursor, key).ok_or_else(|| Stop::invalid_params("Invalid cursor"))?,
    };
    let size = wire.server().config().page_size.max(1);
    let mut result = json!({});
    result[key] = items.iter().skip(start).take(size).map(describe).collect();
    if let Some(next) = start.checked_add(size).filter(|next| *next < items.len()) {
        result["nextCursor"] = BASE64_URL_SAFE_NO_PAD.encode(format!("{key}@{next}")).into();
    }
    Ok(result)
}

fn offset(cursor: &str, key: &str) -> Option<usize> {
    let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
    text.strip_prefix(key)?.strip_prefix('@')?.parse().ok()
}
