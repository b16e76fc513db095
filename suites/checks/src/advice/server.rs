//! What is lawful, but makes a server hard for a model to use or for a person to trust.

use protocol::text::words;

use crate::common::survey::Outcome;
use crate::prelude::*;
use crate::tools::messages::{about, completed};

/// About 25,000 tokens, at four bytes each.
const CROWDING_BYTES: usize = 100_000;

pub fn register(suite: &mut Suite) {
    suite.server(advice::DESCRIBED, descriptions);
    suite.server(advice::TOOL_LIST_SIZE, size_of_the_tool_list);
    suite.server(advice::TOOLS_THAT_WRITE, tools_that_may_write);
    suite.server(advice::ARGUMENTS_DECLARED, tools_with_empty_schemas);
    suite
        .rule(advice::RESULT_SIZE, Reads::Methods(&[Method::CallTool]), result_is_small)
        .only(&[Form::Result])
        .needs("a result from a tool");
    let listings = Reads::Methods(&[Method::ListPrompts]);
    suite
        .rule(advice::PROMPT_ARGUMENTS_UNIQUE, listings, arguments_differ)
        .needs("a listed prompt with two or more arguments");
}

/// Resources are left out: a file's name says enough.
async fn descriptions(s: &Server) -> Verdict {
    for (list, noun) in [(List::Tools, "tool"), (List::Prompts, "prompt")] {
        let listing = list.listing(s).await?;
        for page in &listing.pages {
            s.cite(page);
            for (name, item) in listing.items_on(page).filter_map(|item| Some((list.key_of(item)?, item))) {
                let is_described =
                    item.get("description").as_str().is_some_and(|text| !text.trim().is_empty());
                let bare = || {
                    Violation::new(format!("the {noun} {name:.60} has no description to choose it by"))
                        .key(name)
                };
                s.record(advice::DESCRIBED, ensure(is_described, bare))?;
            }
        }
    }
    skip("the server lists no tool or prompt")
}

async fn size_of_the_tool_list(s: &Server) -> Verdict {
    let listing = List::Tools.declared(s).await?;
    let first = listing.pages.first().filter(|_| listing.items().next().is_some());
    s.cite(first.ok_or(Stop::Skip("the server lists no tool".into()))?);
    let shown_to_the_model = listing
        .distinct()
        .flat_map(|(_, tool)| ["name", "description", "inputSchema"].map(|key| tool.get(key)));
    let bytes: usize =
        shown_to_the_model.map(|value| serde_json::to_string(&value).map_or(0, |text| text.len())).sum();
    ensure(bytes <= CROWDING_BYTES, || {
        let tools = protocol::text::counted(listing.keys().len(), "tool");
        let (kilobytes, tokens) = (bytes / 1000, bytes / 4);
        format!("the definitions of {tools} take {kilobytes} kB, about {tokens} tokens of every prompt")
    })
}

fn result_is_small(m: &Seen, out: &mut Checks) {
    let Some((tool, request)) = completed(m).zip(m.request()) else { return };
    let texts =
        m.result().get("content").items().flat_map(|block| [block.get("text"), block.path("resource.text")]);
    let bytes: usize = texts.filter_map(Json::as_bytes).map(<[u8]>::len).sum();
    // A tool that hands back a large argument has not made it large.
    out.check(advice::RESULT_SIZE, bytes <= CROWDING_BYTES + 4 * request.text().len(), || {
        about(tool, format!("returned {} kB of text, about {} tokens", bytes / 1000, bytes / 4))
            .remedy("return a page at a time, or a resource_link to the whole")
    });
}

/// Names that are missing or mistyped are left to the shape rule.
fn arguments_differ(m: &Seen, out: &mut Checks) {
    for prompt in m.result().get("prompts").items() {
        let Some(name) = List::Prompts.key_of(prompt) else { continue };
        let mut names = prompt.get("arguments").items().filter_map(|argument| argument.get("name").as_str());
        let mut seen = FxHashSet::default();
        if let Some(repeated) = names.find(|argument| !seen.insert(*argument)) {
            let message =
                format!("the prompt {:?} has two arguments named {:?}", clip(name, 60), clip(repeated, 60));
            out.fail(advice::PROMPT_ARGUMENTS_UNIQUE, Violation::new(message).key(name));
        } else if seen.len() > 1 {
            out.pass(advice::PROMPT_ARGUMENTS_UNIQUE);
        }
    }
}

/// A tool that the user has allowed by name has had its audit.
async fn tools_that_may_write(s: &Server) -> Verdict {
    let listing = List::Tools.declared(s).await?;
    for page in &listing.pages {
        s.cite(page);
        for tool in listing.items_on(page) {
            let Some(name) = List::Tools.key_of(tool) else { continue };
            let annotations = tool.get("annotations");
            let is_cleared = annotations.get("readOnlyHint").is_true() || s.run().gate.named_by_user(name);
            let may_write = || about(name, format!("may write ({})", hints(annotations)));
            s.record(advice::TOOLS_THAT_WRITE, ensure(is_cleared, may_write))?;
        }
    }
    skip("the server lists no tool")
}

fn hints(annotations: Json) -> String {
    let given = annotations.entries().filter(|(name, _)| name.ends_with("Hint")).take(6);
    let given: Vec<_> = given.map(|(name, value)| format!("{name:.30}: {value:.10}")).collect();
    if given.is_empty() { "it has no annotations".into() } else { given.join(", ") }
}

/// An SDK that is given the schema under a key that it does not know lists a tool with no arguments.
async fn tools_with_empty_schemas(s: &Server) -> Verdict {
    let (survey, listing) = (survey::of(s).await?, List::Tools.declared(s).await?);
    for page in &listing.pages {
        for (name, listed) in
            listing.items_on(page).filter_map(|tool| Some((List::Tools.key_of(tool)?, tool)))
        {
            let schema = listed.get("inputSchema");
            let says_nothing = |(keyword, value): (&str, Json)| {
                matches!(keyword, "type" | "$schema" | "title" | "additionalProperties")
                    || (keyword == "properties" && value.entries().next().is_none())
            };
            let called = survey.tools.iter().find(|tool| tool.name == name);
            let stray = ["parameters", "input_schema", "schema", "arguments"]
                .into_iter()
                .find(|key| listed.get(key).is_object());
            let sign = match stray {
                _ if !schema.is_object() || !schema.entries().all(says_nothing) => None,
                Some(key) => Some(format!("has a schema under {key:?}")),
                None => called
                    .filter(|tool| misses_an_argument(tool))
                    .map(|_| "seems to read arguments when it is called".into()),
            };
            s.cite(called.and_then(|tool| tool.reply.as_ref()).filter(|_| stray.is_none()).unwrap_or(page));
            let advice = |sign| {
                about(name, format!("has an empty inputSchema, yet {sign}"))
                    .remedy("register its schema under the key inputSchema")
            };
            s.record(advice::ARGUMENTS_DECLARED, sign.map_or(Ok(()), |sign| fail(advice(sign))))?;
        }
    }
    skip("the server lists no tool")
}

/// Whether its answer to a call with no arguments has the marks of reading one that is not there.
fn misses_an_argument(tool: &Tool) -> bool {
    let Some(reply) = &tool.reply else { return false };
    let text =
        reply.error().get("message").as_str().or(reply.result().path("content").at(0).get("text").as_str());
    let words = words(text.filter(|text| text.len() < 300).unwrap_or_default());
    let has = |word: &str| words.iter().any(|found| found == word);
    has("undefined")
        || (tool.outcome != Outcome::Result && (has("argument") || has("arguments") || has("destructure")))
}
