//! Getting prompts, with good arguments and with bad ones.

use protocol::Method::GetPrompt;
use values::{PromptArguments, formats};

use crate::common::answers;
use crate::common::internal_errors::internal_failures_have_their_code;
use crate::common::inventory::Listing;
use crate::common::lists::{is_answered, is_declared};
use crate::prelude::*;

/// The most prompts that are got.
pub const MAX_PROMPTS: usize = 25;
pub const MISSING_PROMPT: &str = "caliper-no-such-prompt";
const NONE_LISTED: &str = "the server lists no prompt";

pub fn register(suite: &mut Suite) {
    let content = [prompts::IMAGE_ENCODING, prompts::AUDIO_ENCODING, prompts::EMBEDDED_RESOURCE_FIELDS];
    suite
        .rule(content, Reads::Methods(&[GetPrompt]), content_is_valid)
        .needs("a prompt with that type of content");

    suite.server(prompts::LISTED_GETTABLE, get_listed_prompts).also(prompts::INTERNAL_ERROR_CODE);
    suite.server(prompts::NAME_UNIQUE, prompt_names);
    suite.server(prompts::UNKNOWN_NAME_CODE, get_unknown_prompt);
    suite.server(prompts::MISSING_ARGUMENT_CODE, omit_prompt_arguments);
    suite.server(prompts::VALIDATE_ARGUMENTS, mistype_prompt_arguments);
    suite.server([prompts::LIST_ANSWERED, prompts::LIST_ANSWERED_LEGACY], prompts_are_listed);
    suite.server(prompts::CAPABILITY_DECLARED, prompts_are_declared);
}

fn content_is_valid(m: &Seen, out: &mut Checks) {
    let Some(name) = m.request().map(|request| request.params().get("name")) else { return };
    for block in m.result().get("messages").items().map(|message| message.get("content")) {
        let (requirement, what, flaw) = match block.get("type").as_str() {
            Some("image") => (prompts::IMAGE_ENCODING, "an image", media_flaw(block)),
            Some("audio") => (prompts::AUDIO_ENCODING, "audio", media_flaw(block)),
            Some("resource") => {
                (prompts::EMBEDDED_RESOURCE_FIELDS, "a resource", embedded_flaw(block.get("resource")))
            }
            _ => continue,
        };
        let flawed = |flaw| {
            Violation::new(format!("the prompt {name} has {what} {flaw}"))
                .key(name.as_str().unwrap_or_default())
        };
        let uri = block.path("resource.uri").as_str();
        match (flaw, uri.and_then(formats::uri_flaw)) {
            (Some(flaw), _) => out.fail(requirement, flawed(flaw)),
            // One with a scheme may be "a valid resource URI" in that the server resolves it.
            (None, Some(flaw)) => {
                let warn_only = uri.is_some_and(formats::has_scheme);
                out.fail(requirement, flawed(format!("whose URI {flaw}")).warn_only_if(warn_only));
            }
            (None, None) => out.pass(requirement),
        }
    }
}

/// Members that are missing or mistyped are left to the shape rule.
fn media_flaw(block: Json) -> Option<String> {
    let data =
        block.get("data").as_str().and_then(formats::base64_flaw).map(|flaw| format!("whose data {flaw}"));
    data.or_else(|| mime_flaw(block))
}

fn embedded_flaw(resource: Json) -> Option<String> {
    let blob =
        resource.get("blob").as_str().and_then(formats::base64_flaw).map(|flaw| format!("whose blob {flaw}"));
    let untyped =
        || (resource.is_object() && !resource.get("mimeType").exists()).then(|| "with no mimeType".into());
    blob.or_else(untyped).or_else(|| mime_flaw(resource))
}

fn mime_flaw(holder: Json) -> Option<String> {
    let invalid = holder.get("mimeType").as_str().filter(|mime| !formats::is_mime_type(mime))?;
    Some(format!("whose mimeType, {:?}, is not of the form type/subtype", clip(invalid, 60)))
}

/// A listed prompt, with arguments that should suit it.
pub struct Prompt {
    pub name: String,
    pub argument_names: Vec<String>,
    arguments: PromptArguments,
}

impl Prompt {
    pub fn plain(&self) -> Value {
        self.arguments.values().plain().clone()
    }

    fn get<'a>(&self, s: &'a Server, arguments: Value) -> Request<'a> {
        s.request(GetPrompt).param("name", &*self.name).param("arguments", arguments)
    }
}

/// A sample of the listed prompts.
pub async fn listed_prompts(s: &Server) -> Verdict<Vec<Prompt>> {
    let read = |(name, prompt): (&str, Json)| {
        let given = s.run().options.settings.prompts.get(name).cloned().unwrap_or_default();
        let names = prompt.get("arguments").items().filter_map(|argument| argument.get("name").as_str());
        Some(Prompt {
            name: name.into(),
            argument_names: names.map(String::from).collect(),
            arguments: PromptArguments::new(prompt, &given.arguments)?,
        })
    };
    Ok(List::Prompts.listing(s).await?.sample(MAX_PROMPTS).into_iter().filter_map(read).collect())
}

pub async fn get_each(s: &Server) -> Verdict<Vec<Reply>> {
    List::Prompts.declared(s).await?;
    let mut replies = Vec::new();
    for prompt in listed_prompts(s).await? {
        replies.push(prompt.get(s, prompt.plain()).send().await?);
    }
    Ok(replies)
}

async fn get_listed_prompts(s: &Server) -> Verdict {
    let replies = get_each(s).await?;
    answers::follow_each(s, &replies).await?;
    s.record(
        prompts::INTERNAL_ERROR_CODE,
        internal_failures_have_their_code("getting a prompt", replies.iter()),
    )?;
    // Where a prompt takes arguments, -32602 may only mean that ours did not suit it.
    let takes_none = listed_prompts(s).await?.into_iter().map(|prompt| prompt.argument_names.is_empty());
    let is_absent = |(reply, takes_none): &(&Reply, bool)| match reply.error_code() {
        Some(code::INVALID_PARAMS) => *takes_none,
        other => other == Some(code::METHOD_NOT_FOUND),
    };
    match replies.iter().zip(takes_none).find(is_absent) {
        Some((reply, _)) => fail(reply.violation(format!("getting a listed prompt got {reply}"))),
        None if replies.iter().any(Reply::is_result) => Ok(()),
        None if replies.is_empty() => skip(NONE_LISTED),
        None => skip("no listed prompt works with the arguments that we made up; caliper.toml can give some"),
    }
}

async fn prompt_names(s: &Server) -> Verdict {
    let listing = List::Prompts.declared(s).await?;
    skip_if(listing.items().next().is_none(), NONE_LISTED)?;
    // A later listing, as a server may add its prompts anew on each request.
    match repeated_name(&List::Prompts.walk(s).await?) {
        Some(violation) if repeated_name(&List::Prompts.walk(s).await?).is_some() => fail(violation),
        _ => Ok(()),
    }
}

/// One prompt that is on two pages is a fault of the pages, not of its name.
fn repeated_name(listing: &Listing) -> Option<Violation> {
    let mut first_seen = FxHashMap::default();
    listing.pages.iter().enumerate().find_map(|(number, page)| {
        listing.items_on(page).find_map(|prompt| {
            let name = List::Prompts.key_of(prompt)?;
            let (earlier, other) = first_seen.insert(name, (number, prompt))?;
            (earlier == number || other.to_value() != prompt.to_value())
                .then(|| page.violation(format!("two prompts are named {:?}", clip(name, 80))).key(name))
        })
    })
}

async fn get_unknown_prompt(s: &Server) -> Verdict {
    List::Prompts.declared(s).await?;
    // The gate lets the name through only once it knows every tool.
    List::Tools.listing(s).await?;
    let reply = s.request(GetPrompt).param("name", MISSING_PROMPT).send().await?;
    reply.expect_error(code::INVALID_PARAMS, "getting a prompt that does not exist")
}

async fn omit_prompt_arguments(s: &Server) -> Verdict {
    List::Prompts.declared(s).await?;
    let mut verdict = skip("no listed prompt has a required argument");
    for prompt in listed_prompts(s).await? {
        for miss in prompt.arguments.missing_required().into_iter().take(3) {
            let reply = prompt.get(s, miss.value).send().await?;
            // Asking for the argument is no worse than refusing.
            if reply.result().get("resultType") != "input_required" {
                let what = format!(
                    "the prompt {:?} without its required argument {}",
                    clip(&prompt.name, 60),
                    miss.path
                );
                reply.expect_error(code::INVALID_PARAMS, &what)?;
                verdict = Ok(());
            }
        }
    }
    verdict
}

async fn mistype_prompt_arguments(s: &Server) -> Verdict {
    const INPUT: &str = "prompts/get with mistyped arguments";
    List::Prompts.declared(s).await?;
    let prompts = listed_prompts(s).await?;
    let Some((prompt, name)) =
        prompts.iter().find_map(|prompt| Some((prompt, prompt.argument_names.first()?)))
    else {
        return skip("no listed prompt has an argument");
    };
    let mut nested = prompt.plain();
    nested[name] = json!({"not": "a string"});
    let probes =
        [json!(["x"]), json!("x"), nested].map(|arguments| prompt.get(s, arguments).unlawful().send());
    let replies = try_join_all(probes).await.map_err(|stop| stop.after(INPUT))?;
    for (reply, wrong) in
        replies.iter().zip(["an array for arguments", "a string for arguments", "an object for a string"])
    {
        ensure(!reply.result().get("messages").exists(), || {
            reply.violation(format!("the prompt {:?} was rendered with {wrong}", clip(&prompt.name, 60)))
        })?;
    }
    s.still_serves(INPUT).await
}

async fn prompts_are_listed(s: &Server) -> Verdict {
    is_answered(s, List::Prompts).await
}

async fn prompts_are_declared(s: &Server) -> Verdict {
    is_declared(s, List::Prompts).await
}
