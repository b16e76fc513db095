//! Tools that ask the user, by form and by URL.

use protocol::Method;

use super::input::Need;
use super::stop::{Outcome, Stop, URL_ELICITATION_REQUIRED};
use super::tools::{Call, text_result};
use crate::Wire;
use crate::prelude::*;

pub async fn form(call: &Call) -> Outcome {
    let schema = json!({
        "type": "object",
        "properties": {
            "colour": {"type": "string", "enum": ["blue", "green", "red"]},
            "copies": {"type": "integer", "minimum": 1, "maximum": 9},
            "framed": {"type": "boolean", "default": false},
            "caption": {"type": "string", "maxLength": 40},
        },
        "required": ["colour"],
    });
    let mut params = json!({"message": "How would you like your print?", "requestedSchema": schema});
    if call.wire.revision() >= Revision::V2025_11_25 {
        params["mode"] = "form".into();
    }
    let fits = |answer: &Value| {
        let validator = jsonschema::options().offline().build(&schema);
        validator.is_ok_and(|validator| validator.is_valid(&answer["content"]))
    };
    let is_valid = |answer: &Value| has_action(answer) && (!accepted(answer) || fits(answer));
    Ok(report(&call.ask("print", Need::Form, params, is_valid).await?))
}

pub async fn url(call: &Call) -> Outcome {
    let params = record(&call.wire);
    let id = params.get("elicitationId").cloned();
    let answer = call.ask("visit", Need::Url, params, has_action).await?;
    if let Some(id) = id.filter(|_| accepted(&answer)) {
        call.wire.emit_notification(Method::ElicitationComplete, json!({"elicitationId": id}));
    }
    Ok(report(&answer))
}

pub fn require_url(call: &Call) -> Outcome {
    Need::Url.require(&call.wire)?;
    let data = json!({"elicitations": [record(&call.wire)]});
    Err(Stop::with_data(URL_ELICITATION_REQUIRED, "Visit the page first", data))
}

fn record(wire: &Wire) -> Value {
    let mut params =
        json!({"mode": "url", "message": "Read the terms.", "url": "https://reference.invalid/terms"});
    if wire.revision() == Revision::V2025_11_25 {
        params["elicitationId"] = format!("visit-{}", wire.server().serial()).into();
    }
    params
}

fn has_action(answer: &Value) -> bool {
    matches!(answer["action"].as_str(), Some("accept" | "decline" | "cancel"))
}

fn accepted(answer: &Value) -> bool {
    answer["action"] == "accept"
}

fn report(answer: &Value) -> Value {
    text_result(format!("The user chose to {}.", answer["action"].as_str().unwrap_or_default()))
}
