//! How a server reads and writes JSON Schema.

use values::{Undeclared, Unusable, dialect_of};

use crate::common::questions::{QUESTIONS, questions};
use crate::common::survey::Outcome;
use crate::prelude::*;
use crate::robustness::arguments::candidates;

pub fn register(suite: &mut Suite) {
    suite
        .rule(meta::SCHEMA_VALID, QUESTIONS, embedded_schemas_are_valid)
        .needs("a form, or sampling with tools");
    suite.server(meta::SCHEMA_DEFAULT_DIALECT, keywords_of_the_default_dialect);
    suite.server(meta::SCHEMA_DECLARED_DIALECT, keywords_of_a_declared_dialect);
}

/// The schemas of listed tools have requirements of their own.
fn embedded_schemas_are_valid(m: &Seen, out: &mut Checks) {
    for question in questions(m) {
        let offered_tools = question
            .params
            .get("tools")
            .items()
            .flat_map(|tool| [tool.get("inputSchema"), tool.get("outputSchema")]);
        for schema in offered_tools
            .chain([question.params.get("requestedSchema")])
            .filter(|schema| schema.is_object() && !schema.has_unread())
        {
            match dialect_of(&schema.to_value(), Undeclared::Draft2020) {
                Ok(_) => out.pass(meta::SCHEMA_VALID),
                Err(invalid @ Unusable::Invalid(_)) => {
                    out.fail(meta::SCHEMA_VALID, format!("a schema in {} {invalid}", question.method))
                }
                Err(_) => {}
            }
        }
    }
}

async fn keywords_of_the_default_dialect(s: &Server) -> Verdict {
    let uses_one =
        |schema: &Value| schema.get("$schema").is_none() && schema.to_string().contains("\"prefixItems\":[");
    accepts_a_tuple(s, uses_one, "has no $schema and uses prefixItems").await
}

async fn keywords_of_a_declared_dialect(s: &Server) -> Verdict {
    let is_older = |schema: &Value| schema["$schema"].as_str().is_some_and(|uri| uri.contains("draft-0"));
    let uses_one = |schema: &Value| is_older(schema) && schema.to_string().contains("\"items\":[");
    accepts_a_tuple(s, uses_one, "declares draft-07 and uses an array for items").await
}

/// Tuples are where the dialects part: each one's spelling means something else, or nothing, in the other.
async fn accepts_a_tuple(s: &Server, has_tuple: impl Fn(&Value) -> bool, that: &str) -> Verdict {
    let survey = survey::of(s).await?;
    let mut tools = candidates(&survey).into_iter().filter(|tool| tool.is_undemanding());
    let tool =
        tools.find(|tool| has_tuple(&tool.listing["inputSchema"])).ok_or_else(|| survey.lacks(that))?;
    let reply = tool.call(s).send().await?;
    let said = format!("{:.400} {:.400}", reply.error().get("message"), reply.result().get("content"))
        .to_lowercase();
    match Outcome::of(&reply) {
        Outcome::Result => Ok(()),
        _ if said.contains("dialect") && tool.listing["inputSchema"].get("$schema").is_some() => Ok(()),
        // The tool may have reasons of its own, so this is no proof.
        _ if said.contains("schema") => fail(
            tool.violation(&reply, format!("{tool} {that}, yet arguments that fit are said not to"))
                .warn_only(),
        ),
        _ => skip(format!(
            "{tool} fails with the arguments that we made up; caliper.toml can give better ones"
        )),
    }
}
