//! Slow work that reports its progress. Cancelling it drops its future.

use protocol::Method;

use super::stop::Outcome;
use super::tools::{Call, text_result};
use crate::prelude::*;

const STEP: Duration = Duration::from_millis(50);
pub const DEFAULT_STEPS: u32 = 8;

pub async fn count_slowly(call: &Call) -> Outcome {
    let total = call.argument("steps").as_f64().map_or(DEFAULT_STEPS, |steps| steps as u32);
    let token = call.wire.request().meta("progressToken");
    for step in 1..=total {
        tokio::time::sleep(STEP).await;
        if !token.is_null() {
            let message = format!("Counted {step} of {total}");
            let params =
                json!({"progressToken": token, "progress": step, "total": total, "message": message});
            call.wire.emit_notification(Method::Progress, params);
        }
    }
    Ok(text_result(format!("Counted to {total}.")))
}
