//! Reading resources: those that are listed, those that templates give, and those that do not exist.

use protocol::Method::{GetPrompt, ListResourceTemplates, ListResources, ReadResource, ResourceUpdated};
use values::{Template, formats};

use crate::common::answers;
use crate::common::internal_errors::internal_failures_have_their_code;
use crate::common::lists::{is_answered, is_declared};
use crate::common::prose::Prose;
use crate::prelude::*;

/// The most listed resources, and the most templates, that are read.
pub const MAX_READ: usize = 25;
const MISSING: &str = "caliper-no-such-resource";

pub fn register(suite: &mut Suite) {
    const DESCRIBING: &[Method] =
        &[ListResources, ListResourceTemplates, ReadResource, ResourceUpdated, GetPrompt];
    suite.rule(uri_syntax(), Reads::Methods(DESCRIBING), uris_are_valid).needs("a resource");
    suite
        .rule(resources::LAST_MODIFIED_FORMAT, Reads::Methods(DESCRIBING), dates_are_valid)
        .needs("a lastModified annotation");
    suite
        .rule(resources::TEMPLATE_SYNTAX, Reads::Methods(&[ListResourceTemplates]), templates_are_valid)
        .needs("a resource template");
    suite
        .rule(resources::BINARY_ENCODED, Reads::Methods(&[ReadResource]), blobs_are_base64)
        .only(&[Form::Result])
        .needs("a binary resource");

    suite.server(resources::LISTED_READABLE, read_listed_resources).also(resources::INTERNAL_ERROR_CODE);
    suite
        .server([resources::NOT_FOUND_CODE, resources::NOT_FOUND_CODE_LEGACY], read_missing_resources)
        .also(resources::NOT_FOUND_NOT_EMPTY);
    suite.server(resources::VALIDATE_URIS, read_invalid_uris).disturbs();
    suite.server([resources::LIST_ANSWERED, resources::LIST_ANSWERED_LEGACY], resources_are_listed);
    suite.server(resources::CAPABILITY_DECLARED, resources_are_declared);
}

fn uri_syntax() -> [Req; 2] {
    [resources::URI_SYNTAX, resources::URI_SYNTAX_LEGACY]
}

/// Whatever in a message describes a resource, a template or a piece of content.
fn described<'a>(m: &'a Seen) -> impl Iterator<Item = Json<'a>> {
    let listed = ["resources", "resourceTemplates", "contents"]
        .into_iter()
        .flat_map(|key| m.result().get(key).items());
    let in_prompt = m.result().get("messages").items().map(|message| message.get("content"));
    listed.chain(in_prompt).chain(m.is(ResourceUpdated).then(|| m.params()))
}

fn uris_are_valid(m: &Seen, out: &mut Checks) {
    let asked = m.request().and_then(|request| request.params().get("uri").as_str());
    for uri in described(m).filter_map(|resource| resource.get("uri").as_str()) {
        match formats::uri_flaw(uri) {
            None => out.pass(uri_syntax()),
            // What we asked for has been judged where it was listed, or it is ours. A server may normalise it.
            Some(_) if asked.and_then(formats::uri_flaw).is_some() => {}
            Some(flaw) => {
                let violation = Violation::new(format!("the URI {:?} {flaw}", clip(uri, 80))).key(uri);
                // The MUST is about custom schemes, and not about what follows them.
                out.fail(uri_syntax(), violation.warn_only_if(!formats::has_malformed_scheme(uri)));
            }
        }
    }
}

fn dates_are_valid(m: &Seen, out: &mut Checks) {
    for date in described(m).filter_map(|resource| resource.path("annotations.lastModified").as_str()) {
        out.check(resources::LAST_MODIFIED_FORMAT, formats::is_date(date), || {
            format!("lastModified is {:?}, which is not ISO 8601", clip(date, 60))
        });
    }
}

fn templates_are_valid(m: &Seen, out: &mut Checks) {
    for template in described(m).filter_map(|template| template.get("uriTemplate").as_str()) {
        out.check(resources::TEMPLATE_SYNTAX, formats::uri_template(template).is_some(), || {
            Violation::new(format!("{:?} is not an RFC 6570 template", clip(template, 80))).key(template)
        });
    }
}

fn blobs_are_base64(m: &Seen, out: &mut Checks) {
    for contents in described(m) {
        let uri = contents.get("uri");
        if is_binary_as_text(contents) {
            let message =
                format!("{uri} is {}, but came as text that is not readable", contents.get("mimeType"));
            let violation = Violation::new(message).key(uri.as_str().unwrap_or_default()).warn_only();
            out.fail(resources::BINARY_ENCODED, violation.remedy("send the bytes as Base64, in blob"));
        }
        let Some(blob) = contents.get("blob").as_str() else { continue };
        match formats::base64_flaw(blob) {
            None => out.pass(resources::BINARY_ENCODED),
            Some(flaw) => out.fail(
                resources::BINARY_ENCODED,
                Violation::new(format!("the blob of {uri} {flaw}")).key(uri.as_str().unwrap_or_default()),
            ),
        }
    }
}

/// Bytes that were decoded as text leave replacement characters and NULs behind.
fn is_binary_as_text(contents: Json) -> bool {
    const BINARY: [&str; 5] = ["image/", "audio/", "video/", "application/pdf", "application/zip"];
    let mime = contents.get("mimeType").as_str().unwrap_or_default();
    BINARY.iter().any(|kind| mime.starts_with(kind))
        && contents
            .get("text")
            .as_str()
            .is_some_and(|text| text.contains(['\0', char::REPLACEMENT_CHARACTER]))
}

pub fn read<'a>(s: &'a Server, uri: impl Into<Value>) -> Request<'a> {
    s.request(ReadResource).param("uri", uri)
}

/// Reads a sample of the listed resources, one at a time, as each may be costly.
pub async fn read_each(s: &Server) -> Verdict<Vec<Reply>> {
    let mut replies = Vec::new();
    for (uri, _) in List::Resources.declared(s).await?.sample(MAX_READ) {
        replies.push(read(s, uri).send().await?);
    }
    Ok(replies)
}

pub async fn templates(s: &Server) -> Verdict<Vec<(String, Template)>> {
    let parse = |(text, _): (&str, _)| {
        let given = s.run().options.settings.templates.get(text).cloned().unwrap_or_default();
        Some((text.to_owned(), Template::new(text, &given.arguments)?))
    };
    Ok(List::Templates.listing(s).await?.sample(MAX_READ).into_iter().filter_map(parse).collect())
}

async fn read_listed_resources(s: &Server) -> Verdict {
    let listed = read_each(s).await?;
    let mut expanded = Vec::new();
    for uri in templates(s).await?.iter().filter_map(|(_, template)| template.plain()) {
        expanded.push(read(s, uri).send().await?);
    }
    answers::follow_each(s, &listed).await?;
    answers::follow_each(s, &expanded).await?;
    let failures = internal_failures_have_their_code("reading a resource", listed.iter().chain(&expanded));
    s.record(resources::INTERNAL_ERROR_CODE, failures)?;
    let still_listed = List::Resources.listing(s).await?;
    let absent = [code::RESOURCE_NOT_FOUND, code::INVALID_PARAMS, code::METHOD_NOT_FOUND].map(Some);
    match listed.iter().find(|reply| absent.contains(&reply.error_code())) {
        Some(reply) if List::Resources.walk(s).await?.keys() == still_listed.keys() => {
            fail(reply.violation(format!("reading a listed resource got {reply}")))
        }
        _ if listed.iter().any(Reply::is_result) => Ok(()),
        _ if listed.is_empty() => skip("the server lists no resource"),
        _ => skip("every read of a listed resource failed inside the server"),
    }
}

async fn read_missing_resources(s: &Server) -> Verdict {
    let listed = List::Resources.declared(s).await?;
    // A server may fetch what a web URI names.
    let sibling = listed.distinct().map(|(uri, _)| format!("{uri}-{MISSING}")).find(|uri| {
        !uri.starts_with("http") && !uri.contains(['?', '#']) && formats::uri_flaw(uri).is_none()
    });
    let mut verdict = skip("a template of the server's may match any URI");
    for uri in sibling.into_iter().chain([format!("caliper-none://caliper.invalid/{MISSING}")]) {
        if !may_match_a_template(s, &uri).await? {
            is_not_found(s, &read(s, uri).send().await?).await?;
            verdict = Ok(());
        }
    }
    verdict
}

async fn is_not_found(s: &Server, reply: &Reply) -> Verdict {
    const WHAT: &str = "reading a resource that does not exist";
    if answers::needs_input(reply.result()) {
        return skip("the server asks for input before it looks for a resource");
    }
    let stateless = s.revision().is_stateless();
    let contents = reply.result().get("contents");
    let is_empty = contents.is_array() && !contents.at(0).exists();
    s.record(
        resources::NOT_FOUND_NOT_EMPTY,
        ensure(!is_empty, || format!("{WHAT} got empty contents, not an error")),
    )?;
    let expected = if stateless { code::INVALID_PARAMS } else { code::RESOURCE_NOT_FOUND };
    let violation = || reply.violation(format!("{WHAT} got {reply}, not error {expected}"));
    match reply.error_code() {
        Some(code) if code == expected => Ok(()),
        _ if is_empty && stateless => blocked_by(resources::NOT_FOUND_NOT_EMPTY),
        // The server may have resources that it neither lists nor describes, or read none at all.
        None | Some(code::METHOD_NOT_FOUND) => fail(violation().warn_only()),
        Some(code::RESOURCE_NOT_FOUND | code::INVALID_PARAMS) => fail(violation()),
        // Then the server never got as far as looking.
        code if read_first(s).await?.is_some_and(|listed| listed.error_code() == code) => {
            skip(format!("reading a listed resource also got {reply}"))
        }
        Some(_) => fail(violation().warn_only_if(Prose::of(reply).is_outage())),
    }
}

async fn read_first(s: &Server) -> Verdict<Option<Reply>> {
    let listing = List::Resources.listing(s).await?;
    let Some((uri, _)) = listing.distinct().next() else { return Ok(None) };
    read(s, uri).whole().send().await.map(Some)
}

async fn may_match_a_template(s: &Server, uri: &str) -> Verdict<bool> {
    let templates = List::Templates.listing(s).await?;
    Ok(templates
        .distinct()
        .any(|(text, _)| text.split_once('{').is_some_and(|(fixed, _)| uri.starts_with(fixed))))
}

async fn read_invalid_uris(s: &Server) -> Verdict {
    const INPUT: &str = "resources/read with an invalid uri";
    let listed = List::Resources.declared(s).await?;
    let wrapped = listed.distinct().next().map(|(uri, _)| json!([uri]));
    let mistyped = [json!(7), json!(null), json!({})].into_iter().chain(wrapped);
    let unparsable = ["", "not a uri", "://", "caliper-none://[/%zz\u{0}"].map(Value::from);
    let probes =
        mistyped.chain(unparsable).map(|uri| read(s, uri)).chain([s.request(ReadResource).params(json!({}))]);
    let replies = try_join_all(probes.map(|probe| probe.unlawful().whole().send())).await;
    let replies = replies.map_err(|stop| stop.after(INPUT))?;
    // Contents that say "Not found" are a refusal, whose form is for the checks of errors to judge.
    let is_served = |reply: &&Reply| payload(reply).is_some() && !Prose::of(reply).is_refusal();
    let Some((reply, request)) =
        replies.iter().find(is_served).and_then(|reply| Some((reply, reply.request()?)))
    else {
        s.still_serves(INPUT).await?;
        return match replies.iter().all(|reply| reply.error_code() == Some(code::METHOD_NOT_FOUND)) {
            true => skip("the server does not serve resources/read"),
            false => Ok(()),
        };
    };
    let uri = request.params().get("uri");
    let violation = reply.violation(format!("resources/read returned contents although uri was {uri}"));
    // Text may match a loose template, and an array of one string may be coerced to it. Other contents than
    // those of a real resource may be a refusal that we do not know for one.
    let is_proof = uri.as_str().is_none()
        && !uri.is_array()
        && read_first(s).await?.is_some_and(|listed| payload(&listed) == payload(reply));
    fail(violation.warn_only_if(!is_proof))
}

/// The text or blob of the first contents.
pub fn payload(reply: &Reply) -> Option<&str> {
    let contents = reply.result().get("contents").at(0);
    contents.get("text").as_str().or(contents.get("blob").as_str())
}

async fn resources_are_listed(s: &Server) -> Verdict {
    is_answered(s, List::Resources).await
}

async fn resources_are_declared(s: &Server) -> Verdict {
    s.record(resources::CAPABILITY_DECLARED, is_declared(s, List::Templates).await)?;
    is_declared(s, List::Resources).await
}
