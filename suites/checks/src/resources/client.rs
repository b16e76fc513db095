//! How a client reads resources.

use crate::caching::client::{contents, reads, shelving};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.client(resources::CLIENT_ACCEPTS_OLD_CODE, missing_resources).shared();
}

async fn missing_resources(c: &Client) -> Verdict {
    needs_request(c, Method::ReadResource)?;
    let scripted = shelving("new_code between old_code last", async |name, _| match name {
        "new_code" => Err(Refusal::invalid_params("Resource not found")),
        "old_code" => Err(Refusal::error(code::RESOURCE_NOT_FOUND, "Resource not found")),
        _ => Ok(contents(name)),
    });
    let record = c.launch(scripted.unlawful()).await?;
    skip_if(reads(&record, "old_code").is_empty(), "the driver stops at the first resource that is missing")?;
    ensure(!reads(&record, "last").is_empty(), || {
        record.violation("the client goes on after error -32602 for a missing resource, but not after -32002")
    })
}
