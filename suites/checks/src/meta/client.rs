//! A client's `_meta`, and how it treats the schemas of tools. Nothing on the wire shows that it has refused a
//! result, so those checks read its exit status, once a failing call has shown that the status tells.

use crate::common::outcome::{needs_telling_status, succeeded};
use crate::prelude::*;

const TOOL: &str = "structured";
const REMOTE: &str = "/remote-schema.json";

pub fn register(suite: &mut Suite) {
    use meta::*;
    suite.client(SCHEMA_DEFAULT_DIALECT, schema_with_no_dialect);
    suite.client(SCHEMA_DECLARED_DIALECT, schema_of_draft_07);
    suite.client(SCHEMA_UNSUPPORTED_DIALECT, schema_of_an_unknown_dialect);
    suite.client(SCHEMA_NO_REMOTE_REF, remote_refs).also(SCHEMA_UNRESOLVED_REF);
    suite
        .rule([REQUEST_REQUIRED_FIELDS, CLIENT_INFO], Reads::Messages, request_describes_the_client)
        .only(&[Form::Call]);
}

/// Adds a tool whose `outputSchema` has one required property, and whose result gives it `value`.
fn returning(
    scripted: ScriptedServer,
    dialect: Option<&str>,
    property: Value,
    value: Value,
) -> ScriptedServer {
    let mut schema = json!({"type": "object", "properties": {"value": property}, "required": ["value"]});
    dialect.into_iter().for_each(|dialect| schema["$schema"] = dialect.into());
    scripted.unlawful().defined_tool(json!({"name": TOOL, "outputSchema": schema}), async move |_| {
        let content = json!({"value": value});
        Ok(json!({"content": [{"type": "text", "text": content.to_string()}], "structuredContent": content}))
    })
}

fn accepted(record: &LaunchRecord) -> bool {
    record.called(TOOL) && succeeded(record)
}

/// Whether the client refuses a result that does not fit its schema.
struct Validates(Verdict);

pub async fn validates(c: &Client) -> Verdict {
    let find_out = async |c: &Client| {
        needs_calls(c)?;
        skip_if(!succeeded(c.plain()), "it needs a driver that exits with status 0 when all goes well")?;
        let integer =
            |value| c.launch(returning(ScriptedServer::new(), None, json!({"type": "integer"}), value));
        let record = integer(json!("seven")).await?;
        let call = first_call(&record, TOOL)?;
        if !succeeded(&record) {
            let takes_what_fits = accepted(&*integer(json!(7)).await?);
            return if takes_what_fits { Ok(()) } else { skip("the client refuses a result that fits, too") };
        }
        needs_telling_status(c).await?;
        let proof =
            record.response_to(call).map(|result| result.quote()).into_iter().chain([record.quote_end()]);
        fail(
            Violation::new(
                "the client took for a success a result that does not fit the tool's outputSchema",
            )
            .showing(proof),
        )
    };
    c.once(async |c| Ok(Validates(find_out(c).await))).await?.0.clone()
}

async fn needs_validation(c: &Client) -> Verdict {
    match validates(c).await {
        Err(Stop::Violation(_)) => skip("the client does not validate results"),
        other => other,
    }
}

async fn schema_with_no_dialect(c: &Client) -> Verdict {
    needs_validation(c).await?;
    // Earlier drafts know no prefixItems, and read `items: false` as "no items at all".
    let pair = json!({"type": "array", "prefixItems": [{"type": "string"}], "items": false});
    let record = c.launch(returning(ScriptedServer::new(), None, pair, json!(["a"]))).await?;
    ensure(accepted(&record), || {
        let message = "the client refused [\"a\"] under prefixItems with items: false, which JSON Schema 2020-12 allows";
        record.violation(message).remedy("validate as 2020-12 where a schema has no $schema").unconfirmed()
    })
}

/// Refusing the dialect and refusing the result both pass.
async fn schema_of_draft_07(c: &Client) -> Verdict {
    needs_validation(c).await?;
    let tuple = json!({"type": "array", "items": [{"type": "string"}]});
    let record = c
        .launch(returning(
            ScriptedServer::new(),
            Some("http://json-schema.org/draft-07/schema#"),
            tuple,
            json!([1]),
        ))
        .await?;
    ensure(!accepted(&record), || {
        record.violation("the client accepted [1] under a draft-07 schema whose first item is a string")
    })
}

async fn schema_of_an_unknown_dialect(c: &Client) -> Verdict {
    needs_validation(c).await?;
    let scripted = returning(
        ScriptedServer::new(),
        Some("https://dialect.invalid/schema"),
        json!({"type": "integer"}),
        json!(7),
    );
    let record = c.launch(scripted).await?;
    ensure(!accepted(&record), || {
        record
            .violation("the client reported no error for an outputSchema in a dialect that it cannot know")
            .warn_only()
    })
}

async fn remote_refs(c: &Client) -> Verdict {
    needs_calls(c)?;
    let scripted = ScriptedServer::new().unlawful().prepare(|scripted, launch| {
        let remote = json!({"$ref": format!("{}{REMOTE}", launch.elsewhere)});
        let input = json!({"type": "object", "properties": {"value": remote}});
        returning(
            scripted.listing(json!({"name": "takes_a_ref", "inputSchema": input})),
            None,
            remote,
            json!(7),
        )
    });
    let record = c.launch(scripted).await?;
    let lax =
        || record.violation("the client accepted a result under a schema whose $ref it could not resolve");
    if let Some(fetch) = record.fetched(REMOTE) {
        c.record(meta::SCHEMA_UNRESOLVED_REF, blocked_by(meta::SCHEMA_NO_REMOTE_REF));
        return fail(fetch.violation("the client fetched the URL in the $ref of a tool's schema"));
    }
    // A client that evaluates no schema has no cause to fetch one.
    needs_validation(c).await?;
    c.record(meta::SCHEMA_UNRESOLVED_REF, ensure(!accepted(&record), lax));
    Ok(())
}

/// The shape rule files a field that is missing from `params`.
fn request_describes_the_client(m: &Seen, out: &mut Checks) {
    if !m.is_request() || m.sender() != Role::Client || !m.revision.is_stateless() {
        return;
    }
    if m.meta().get(meta_key::PROTOCOL_VERSION).exists() {
        out.pass(meta::REQUEST_REQUIRED_FIELDS);
        out.check(meta::CLIENT_INFO, m.meta().get(meta_key::CLIENT_INFO).exists(), || {
            format!("{} has no {} in its _meta", method_of(m), meta_key::CLIENT_INFO)
        });
    }
}
