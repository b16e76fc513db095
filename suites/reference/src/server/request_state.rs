//! `requestState` that is sealed, expires, and fits only the caller and the call that it was made for.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Map;
use sha2::{Digest, Sha512_256};

use super::stop::{Outcome, Stop};
use crate::Wire;
use crate::prelude::*;

const LIFETIME: Duration = Duration::from_secs(60);

/// Any process must accept another's state, so all have one key. A server with something to protect
/// would keep it secret.
const KEY: &str = "the reference server guards nothing";

#[derive(Serialize, Deserialize)]
pub struct RequestState {
    /// The key of the question that went out with this state.
    pub asked: String,
    pub answers: Map<String, Value>,
    expires: u64,
}

pub fn seal(asked: &str, answers: &Map<String, Value>, wire: &Wire) -> String {
    let expires = (wire.server().now() + LIFETIME).as_secs();
    let state = RequestState { asked: asked.into(), answers: answers.clone(), expires };
    let payload = BASE64.encode(json!(state).to_string());
    format!("{payload}.{}", tag(&payload, wire))
}

pub fn open(sealed: &str, wire: &Wire) -> Outcome<RequestState> {
    let state = sealed
        .split_once('.')
        .filter(|(payload, given)| *given == tag(payload, wire))
        .and_then(|(payload, _)| serde_json::from_slice::<RequestState>(&BASE64.decode(payload).ok()?).ok())
        .ok_or_else(|| Stop::invalid_params("requestState was not issued for this request"))?;
    if wire.server().now().as_secs() >= state.expires {
        return Err(Stop::invalid_params("requestState has expired"));
    }
    Ok(state)
}

/// A truncated SHA-512 cannot be extended, so a key in front makes it a MAC.
fn tag(payload: &str, wire: &Wire) -> String {
    let arguments = wire.params()["arguments"].as_object().filter(|arguments| !arguments.is_empty());
    let bound = json!([KEY, *wire.session.0.principal.borrow(), wire.params()["name"], arguments, payload]);
    BASE64.encode(Sha512_256::digest(bound.to_string()))
}
