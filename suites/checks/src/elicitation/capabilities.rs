//! What a server asks for when the client declares only some of its capabilities.

use crate::common::answers;
use crate::common::questions::MAX_TOOLS;
use crate::mrtr::rules::lost_with;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    let judges = [elicitation::MODE_DECLARED, roots::SERVER_CHECKS_CAPABILITY];
    let fed = [
        capability::NEGOTIATED_ONLY,
        capability::NEGOTIATED_ONLY_LEGACY,
        roots::SERVER_CHECKS_CAPABILITY,
        sampling::TOOLS_NEED_CAPABILITY,
        sampling::INCLUDE_CONTEXT_AVOIDED,
        sampling::INCLUDE_CONTEXT_NEEDS_CAPABILITY,
    ];
    suite.server(judges, call_with_fewer_capabilities).also(fed).only_in(Era::Handshake).own_opening();
    suite.server(judges, call_with_fewer_capabilities).only_in(Era::Stateless);
}

/// The rules judge whether the tools still ask for what is not offered.
async fn call_with_fewer_capabilities(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tools: Vec<_> = survey.asking().take(MAX_TOOLS).collect();
    let mut offers = vec![json!({})];
    if s.revision() >= Revision::V2025_11_25 && tools.iter().any(|tool| !tool.does(Hint::Roots)) {
        offers.extend([
            json!({"sampling": {}, "elicitation": {}}),
            json!({"sampling": {"context": {}}, "elicitation": {"url": {}}}),
        ]);
    }
    for offer in offers.into_iter().filter(|_| !tools.is_empty()) {
        let own = match s.revision().is_stateless() {
            true => None,
            false => Some(s.unopened(s.revision()).await?),
        };
        if let Some(own) = &own {
            own.offer(offer.clone());
            own.open_as_before().await?;
            // A server that the handshake has killed is not charged with the first call.
            let what = format!("a handshake with the client capabilities {offer}");
            own.barrier().await.map_err(|stop| stop.after(&what).blaming(lifecycle::HANDSHAKE_FAILURES))?;
        }
        for tool in &tools {
            let call = own.as_ref().map_or_else(
                || tool.call(s).meta(meta_key::CLIENT_CAPABILITIES, offer.clone()),
                |own| tool.call(own),
            );
            if let Some(reply) = survey::briefly(call).await.map_err(|stop| lost_with(stop, &offer))? {
                answers::follow(own.as_ref().unwrap_or(s), reply)
                    .await
                    .map_err(|stop| lost_with(stop, &offer))?;
            }
        }
    }
    Err(survey.lacks("asks for input"))
}
