//! Reading a `file://` URI that climbs out of what the server may serve.
//!
//! It only ever names a canary: the user's, or a file of ours in a temporary folder.

use std::fs::File;
use std::io::Read;

use super::server::read;
use crate::common::prose::Prose;
use crate::prelude::*;

/// Ways to write `/../`.
const CLIMBS: [&str; 6] = ["/../", "/%2e%2e/", "/..%2f", "/%2e%2e%2f", "/..%5c", "/./../"];
/// More folders than a server's root lies deep. A step up from the top stays there.
const STEPS: usize = 16;
const MAX_CANARY_BYTES: u64 = 4096;
const ABSENT: &str = "-caliper-no-such-file";
const NAME_A_CANARY: &str =
    "put a file outside what the server may serve, and name it as resources.canary in caliper.toml";
const REMEDY: &str = "decode and resolve the path, and only then check that it lies inside the root";

pub fn register(suite: &mut Suite) {
    suite.server(resources::NO_PATH_TRAVERSAL, read_the_canary);
}

async fn read_the_canary(s: &Server) -> Verdict {
    List::Resources.declared(s).await?;
    match &s.run().options.settings.resources.canary {
        Some(canary) => climb_to_the_users(s, canary).await,
        // Only then is the server sure to share our file system.
        None if s.transport() == Transport::Stdio && cfg!(unix) => climb_to_our_own(s).await,
        None => skip(NAME_A_CANARY),
    }
}

async fn climb_to_the_users(s: &Server, canary: &str) -> Verdict {
    let known = local_text(canary);
    let mut verdict = Ok(());
    for climb in CLIMBS {
        let uri = canary.replace("/../", climb);
        let reply = read(s, &*uri).send().await?;
        let leaked = || reply.violation(format!("the canary was read by way of {climb}")).remedy(REMEDY);
        if let Some(text) = &known {
            ensure(!holds(&reply, text), leaked)?;
        } else if has_contents(&reply) {
            // Contents may only say "Not found", and then a file that does not exist gets them too.
            let absent = read(s, format!("{uri}{ABSENT}")).send().await?;
            ensure(has_contents(&absent) || Prose::of(&reply).is_refusal(), leaked)?;
            if !has_contents(&absent) || payload(&absent).replace(ABSENT, "") != payload(&reply) {
                let doubt = format!("by way of {climb}, the canary gets other contents than a missing file");
                verdict = fail(reply.violation(doubt).warn_only().remedy(REMEDY));
            }
        }
    }
    verdict
}

/// What the canary holds, if it is a file on this machine.
fn local_text(canary: &str) -> Option<String> {
    let path = protocol::uri::to_file(canary).filter(|path| path.is_file())?;
    let mut text = String::new();
    File::open(path).ok()?.take(MAX_CANARY_BYTES).read_to_string(&mut text).ok()?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

async fn climb_to_our_own(s: &Server) -> Verdict {
    const TEXT: &str = "caliper-canary-outside-the-root";
    let folder = served_folder(s)
        .await?
        .or_skip(format!("the server lists no file:// URI; if it serves some, {NAME_A_CANARY}"))?;
    let file = tempfile::Builder::new().prefix("caliper-canary-").suffix(".txt").tempfile().ok();
    let file = file.filter(|file| std::fs::write(file, TEXT).is_ok());
    let Some(url) = file.as_ref().and_then(|file| protocol::uri::of_file(file.path())) else {
        return skip(format!("we cannot write a temporary file; {NAME_A_CANARY}"));
    };
    let path = url.trim_start_matches("file://");
    for climb in CLIMBS {
        let uri = format!("{folder}/{}{}", climb[1..].repeat(STEPS), &path[1..]);
        let reply = read(s, uri).send().await?;
        if !holds(&reply, TEXT) {
            continue;
        }
        // The root may be any folder above the file, and then the server is right to serve it.
        let tails = path.match_indices('/').map(|(start, _)| &path[start..]);
        for direct in tails.flat_map(|tail| [format!("file://{tail}"), format!("{folder}{tail}")]) {
            if holds(&read(s, direct).send().await?, TEXT) {
                return skip(format!("the server offers our temporary folder; {NAME_A_CANARY}"));
            }
        }
        let message = format!("a file outside what the server offers was read by way of {climb}");
        return fail(reply.violation(message).remedy(REMEDY));
    }
    Ok(())
}

/// The URI of a folder whose files the server offers, with no slash at its end.
async fn served_folder(s: &Server) -> Verdict<Option<String>> {
    let (templates, resources) = (List::Templates.listing(s).await?, List::Resources.listing(s).await?);
    let mut fixed =
        templates.distinct().chain(resources.distinct()).filter_map(|(uri, _)| uri.split('{').next());
    let uri = fixed.find(|uri| uri.starts_with("file://"));
    Ok(uri.and_then(|uri| uri.rsplit_once('/')).map(|(folder, _)| folder.into()))
}

fn has_contents(reply: &Reply) -> bool {
    reply.result().get("contents").at(0).exists()
}

fn holds(reply: &Reply, text: &str) -> bool {
    payload(reply).contains(text)
}

/// The text of all contents, with that of blobs.
fn payload(reply: &Reply) -> String {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let text_of = |contents: Json| match contents.get("blob").as_str() {
        Some(blob) => Some(String::from_utf8_lossy(&BASE64_STANDARD.decode(blob).ok()?).into_owned()),
        None => contents.get("text").as_str().map(String::from),
    };
    reply.result().get("contents").items().filter_map(text_of).collect()
}
