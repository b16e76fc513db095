//! `Mcp-Method` and `Mcp-Name`, which have to agree with the body.

use protocol::gate::NO_SUCH_TOOL;
use protocol::http::mirror;

use super::bodies::expect_any_case;
use crate::common::http::*;
use crate::tasks::ids::NO_SUCH_TASK;
use crate::tasks::running::{Running, task_tools};

pub fn register(suite: &mut Suite) {
    suite.server(http::MISSING_HEADER_REJECTED, mirrored_header_missing);
    suite.server(http::HEADER_MISMATCH_REJECTED, mirrored_header_unlike_the_body);
    suite.server(http::HEADER_VALUE_DECODED, encoded_name_header);
    suite.server(http::HEADER_VALUE_DECODED, name_header_loosely_written);
    suite.server(http::HEADER_INVALID_CHARS, name_header_with_raw_bytes);
    suite.server(http::HEADER_NAMES_ANY_CASE, header_names_in_any_case);
    suite.server(http::HEADER_MISMATCH_REJECTED, route_a_poll_to_another_task);
}

/// A request that has `Mcp-Name`.
struct Named {
    method: Method,
    name: String,
    params: Value,
}

impl Named {
    fn new(method: Method, name: &str, mut params: Value) -> Self {
        params[if method == Method::ReadResource { "uri" } else { "name" }] = name.into();
        Self { method, name: name.into(), params }
    }

    /// One for each method that the server offers. They name what it lists, so the header is their only fault.
    async fn listed(s: &Server) -> Verdict<Vec<Self>> {
        let (survey, prompts) = (survey::of(s).await?, List::Prompts.listing(s).await?);
        let tool = survey
            .quick()
            .next()
            .map(|t| Self::new(Method::CallTool, &t.name, json!({"arguments": t.arguments})));
        let prompt = prompts.distinct().next().map(|(name, prompt)| {
            let required =
                prompt.get("arguments").items().filter(|argument| argument.get("required").is_true());
            let arguments: Value =
                required.filter_map(|argument| Some((argument.get("name").as_str()?, "1"))).collect();
            Self::new(Method::GetPrompt, name, json!({"arguments": arguments}))
        });
        let resources = List::Resources.listing(s).await?;
        let resource =
            resources.distinct().next().map(|(uri, _)| Self::new(Method::ReadResource, uri, json!({})));
        Ok([tool, prompt, resource].into_iter().flatten().collect())
    }

    /// One that names nothing, and not in ASCII. It is of use if the server looks at the header first.
    async fn unknown(s: &Server) -> Verdict<Self> {
        let methods = [
            ("tools", Method::CallTool),
            ("prompts", Method::GetPrompt),
            ("resources", Method::ReadResource),
        ];
        let Some((_, method)) = methods.into_iter().find(|(capability, _)| s.declares(capability)) else {
            return skip("it needs tools, prompts or resources");
        };
        let scheme = if method == Method::ReadResource { "caliper:" } else { "" };
        let unknown = Self::new(method, &format!("{scheme}{NO_SUCH_TOOL}é"), json!({}));
        match unknown.under(s, format!("{NO_SUCH_TOOL}other")).await?.error_code() {
            Some(code::HEADER_MISMATCH) => Ok(unknown),
            _ => skip("the server does not compare Mcp-Name with a name that it does not know"),
        }
    }

    fn request<'a>(&self, s: &'a Peer) -> Request<'a> {
        s.request(self.method).params(self.params.clone())
    }

    async fn under(&self, s: &Peer, value: impl Into<Vec<u8>>) -> Verdict<Reply> {
        self.request(s).header(header::NAME, value.into()).unlawful().send().await
    }
}

pub fn expect_mismatch(reply: &Reply, what: &str) -> Verdict {
    // An intermediary that refuses need not send a JSON-RPC error.
    let head = reply.exchange.as_ref().and_then(|exchange| exchange.response());
    if reply.response.is_none() && reply.is_refusal() && head.is_some_and(|head| head.is_proxied()) {
        return Ok(());
    }
    expect_status_and_code(reply, 400, code::HEADER_MISMATCH, what)
}

pub fn expect_no_mismatch(reply: &Reply, what: &str) -> Verdict {
    ensure(reply.error_code() != Some(code::HEADER_MISMATCH), || {
        reply.violation(format!("{what} got {reply}")).key(what)
    })
}

async fn mirrored_header_missing(s: &Server) -> Verdict {
    let reply = s.cheap_request().without_header(header::METHOD).unlawful().send().await?;
    expect_mismatch(&reply, "a request without Mcp-Method")?;
    for named in Named::listed(s).await? {
        let reply = named.request(s).without_header(header::NAME).unlawful().send().await?;
        expect_mismatch(&reply, &format!("{} without Mcp-Name", named.method))?;
    }
    Ok(())
}

async fn mirrored_header_unlike_the_body(s: &Server) -> Verdict {
    let method = s.barrier_method();
    for value in [Method::ListResourceTemplates.to_string(), method.as_str().to_uppercase()] {
        let reply = s.cheap_request().header(header::METHOD, value.clone()).unlawful().send().await?;
        expect_mismatch(&reply, &format!("{method} with Mcp-Method: {value}"))?;
    }
    for named in Named::listed(s).await? {
        let reply = named.under(s, format!("{NO_SUCH_TOOL}other")).await?;
        expect_mismatch(&reply, &format!("{} with another name in Mcp-Name", named.method))?;
        let shouted = named.name.to_ascii_uppercase();
        if shouted != named.name && (named.method != Method::CallTool || s.run().gate.allows(&shouted)) {
            let reply = named.under(s, mirror::encode(&shouted)).await?;
            expect_mismatch(&reply, &format!("{} with Mcp-Name in another case", named.method))?;
        }
    }
    Ok(())
}

async fn encoded_name_header(s: &Server) -> Verdict {
    for named in Named::listed(s).await? {
        let reply = named.under(s, mirror::wrap(&named.name)).await?;
        expect_no_mismatch(&reply, &format!("{} with its name in Base64", named.method))?;
        // That shows nothing of a server that never compares the header.
        let other = named.under(s, format!("{NO_SUCH_TOOL}other")).await?;
        if other.error_code() == Some(code::HEADER_MISMATCH) {
            let reply = named.under(s, mirror::wrap(&format!("{NO_SUCH_TOOL}other"))).await?;
            let what = format!("{} with another name in Base64", named.method);
            s.record(http::HEADER_VALUE_DECODED, expect_mismatch(&reply, &what))?;
        }
    }
    let unknown = Named::unknown(s).await?;
    let wrapped = mirror::wrap(&unknown.name);
    expect_no_mismatch(&unknown.under(s, &*wrapped).await?, "a name that is not ASCII, in Base64")?;
    let other = mirror::wrap(&format!("{NO_SUCH_TOOL}è"));
    expect_mismatch(&unknown.under(s, other).await?, "another name in Base64")?;
    expect_mismatch(
        &unknown.under(s, wrapped.replacen("base64", "BASE64", 1)).await?,
        "a name wrapped in =?BASE64?",
    )
}

/// The specification leaves these to the RFCs for HTTP and Base64, so they only warn.
async fn name_header_loosely_written(s: &Server) -> Verdict {
    let unknown = Named::unknown(s).await?;
    let wrapped = mirror::wrap(&unknown.name);
    let judged = async {
        let padded = unknown.under(s, format!("  {wrapped}  ")).await?;
        expect_no_mismatch(&padded, "Mcp-Name with spaces around it, which HTTP drops,")?;
        for (what, value) in [
            ("Mcp-Name in Base64 with foreign characters", wrapped.replacen("64?", "64?!!!!", 1)),
            (
                "Mcp-Name in Base64 without its padding",
                wrapped.trim_end_matches(['?', '=']).to_owned() + "?=",
            ),
        ] {
            if value != wrapped {
                expect_mismatch(&unknown.under(s, value).await?, what)?;
            }
        }
        Ok(())
    };
    warn_only_if(true, judged.await)
}

/// `text` in the two encodings that servers read header bytes in, so that a careless one finds a match.
pub fn raw_forms(text: &str) -> [(&'static str, Vec<u8>); 2] {
    [("UTF-8", text.into()), ("Latin-1", text.chars().map(|c| c as u8).collect())]
}

pub fn expect_invalid(reply: &Reply, what: &str) -> Verdict {
    // The HTTP stack may refuse it before MCP sees it.
    if reply.response.is_none() && reply.http_status == Some(400) {
        Ok(())
    } else {
        expect_mismatch(reply, what)
    }
}

/// Only for `Mcp-Param-*` does the text say that such a request MUST be refused, so here it only warns.
async fn name_header_with_raw_bytes(s: &Server) -> Verdict {
    let unknown = Named::unknown(s).await?;
    for (encoding, bytes) in raw_forms(&unknown.name) {
        let reply = unknown.under(s, bytes).await?;
        warn_only_if(true, expect_invalid(&reply, &format!("Mcp-Name with raw {encoding} bytes")))?;
    }
    Ok(())
}

async fn header_names_in_any_case(s: &Server) -> Verdict {
    let named = Named::listed(s).await?;
    expect_any_case(|| named.first().map_or_else(|| s.cheap_request(), |named| named.request(s))).await
}

async fn route_a_poll_to_another_task(s: &Server) -> Verdict {
    let task = Running::first(s, &task_tools(s).await?).await?;
    let poll = task.request(Method::GetTask).header(header::NAME, NO_SUCH_TASK);
    let reply = poll.unlawful().send().await?;
    // The extension tells clients to send the header, and leaves the rest to the transport's page.
    ensure(!reply.is_result(), || {
        reply.violation("tasks/get with another task in Mcp-Name was served").warn_only()
    })
}
