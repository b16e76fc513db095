//! A tool that asks for the client's roots.

use super::input::Need;
use super::stop::Outcome;
use super::tools::{Call, text_result};
use crate::prelude::*;

pub async fn list(call: &Call) -> Outcome {
    let answer = call.ask("roots", Need::Roots, json!({}), |answer| uris(answer).is_some()).await?;
    Ok(text_result(format!("The roots are: {}", uris(&answer).unwrap_or_default().join(", "))))
}

fn uris(answer: &Value) -> Option<Vec<&str>> {
    answer["roots"].as_array()?.iter().map(|root| root["uri"].as_str()).collect()
}
