//! The modes of elicitation, and elicitation by URL. No URL is opened, nor quoted, as it may hold a secret.

use std::hash::BuildHasher;

use percent_encoding::percent_decode_str;
use protocol::uri;
use rustc_hash::FxBuildHasher;

use crate::common::questions::{QUESTIONS, offered, questions};
use crate::common::words;
use crate::prelude::*;

const MAX_IDS: usize = 4096;

pub fn register(suite: &mut Suite) {
    use elicitation::*;
    suite.rule(MODE_DECLARED, QUESTIONS, mode_is_declared).needs("an elicitation");
    suite
        .rule([URL_VALID, URL_HTTPS, URL_NO_USER_SECRETS], QUESTIONS, urls_are_safe)
        .needs("an elicitation by URL");
    suite
        .rule([URL_REQUIRED_CODE, URL_REQUIRED_LISTS_ELICITATIONS], QUESTIONS, refusal_lists_pages)
        .needs("a request that is refused until a page is visited");
    suite
        .rule([ID_UNIQUE, COMPLETE_HAS_KNOWN_ID], Reads::Messages, Ids::default())
        .only(&[Form::Call, Form::Error])
        .needs("two elicitations by URL, and word that one is complete");
}

fn mode_is_declared(m: &Seen, out: &mut Checks) {
    for question in questions(m).filter(|question| question.method == Method::Elicit) {
        // With no elicitation at all, that is the breach.
        let Some(modes) =
            offered(m).map(|declared| declared.get("elicitation")).filter(|modes| modes.is_object())
        else {
            return;
        };
        let mode = if question.is_url() { "url" } else { "form" };
        let is_implied = mode == "form" && !modes.get("url").exists();
        out.check(elicitation::MODE_DECLARED, is_implied || modes.get(mode).exists(), || {
            Violation::new(format!("an elicitation is in {mode} mode, but the client declared {modes}"))
                .key(mode)
        });
    }
}

/// The params of each elicitation by URL, whether it is asked for or listed in an error.
fn pages<'a>(m: &'a Seen) -> impl Iterator<Item = Json<'a>> {
    let listed = if m.sender() == Role::Server { m.error().path("data.elicitations") } else { Json::MISSING };
    questions(m).filter(|question| question.is_url()).map(|question| question.params).chain(listed.items())
}

fn parameters(text: Option<&str>) -> impl Iterator<Item = (&str, &str)> {
    text.unwrap_or_default().split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")))
}

fn urls_are_safe(m: &Seen, out: &mut Checks) {
    for text in pages(m).filter_map(|page| page.get("url").as_str()) {
        let url = match uri::parse(text) {
            Ok(url) => url,
            Err(error) => {
                return out.fail(
                    elicitation::URL_VALID,
                    format!("the url of an elicitation is not valid: {error}"),
                );
            }
        };
        out.pass(elicitation::URL_VALID);
        let authority = url.authority_components();
        let is_local = authority.is_some_and(|it| uri::is_loopback(it.host()));
        // A page on loopback is for development, of which nothing is asked.
        if url.scheme_str() == "https" || !is_local {
            out.check(elicitation::URL_HTTPS, url.scheme_str() == "https", || {
                format!("the url of an elicitation has the scheme {:.20}, not https", url.scheme_str())
            });
        }
        // A parameter that is just called `token` is usually a nonce.
        let in_query = parameters(url.query_str());
        let in_fragment = parameters(url.fragment_str()).filter(|(_, value)| !value.is_empty());
        let secret = in_query
            .chain(in_fragment)
            .map(|(name, _)| percent_decode_str(&name.replace('+', " ")).decode_utf8_lossy().into_owned())
            .find(|name| name != "token" && (name == "email" || words::name_a_secret(name)));
        let login = authority.and_then(|it| it.userinfo()?.split_once(':'));
        match (login.filter(|(_, password)| !password.is_empty()), secret) {
            (Some(_), _) => {
                out.fail(elicitation::URL_NO_USER_SECRETS, "the url of an elicitation holds a password")
            }
            (None, Some(name)) => out.fail(
                elicitation::URL_NO_USER_SECRETS,
                Violation::new(format!(
                    "the url of an elicitation has the parameter {name:.40}, which looks sensitive"
                ))
                .warn_only(),
            ),
            (None, None) => out.pass(elicitation::URL_NO_USER_SECRETS),
        }
    }
}

fn refusal_lists_pages(m: &Seen, out: &mut Checks) {
    let (listed, has_code) =
        (m.error().path("data.elicitations"), m.error_code() == Some(code::URL_ELICITATION_REQUIRED));
    if has_code || listed.at(0).get("mode") == "url" {
        out.check(elicitation::URL_REQUIRED_CODE, has_code, || {
            format!("an error that lists pages to visit has the code {}, not -32042", m.error().get("code"))
        });
    }
    if has_code {
        // The shape rule reports a list that is missing or malformed.
        out.check(
            elicitation::URL_REQUIRED_LISTS_ELICITATIONS,
            !listed.is_array() || listed.at(0).exists(),
            || "in error -32042, data.elicitations is empty",
        );
    }
}

/// For each `elicitationId` issued on this connection, a digest of its URL, or `None` once it is complete.
#[derive(Clone, Default)]
struct Ids(FxHashMap<u64, Option<u64>>);

impl Rule for Ids {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        let digest = |text: Json| text.as_str().map(|text| FxBuildHasher.hash_one(text));
        if m.is_plain || self.0.len() >= MAX_IDS {
            return;
        }
        for page in pages(m) {
            let Some((id, url)) = digest(page.get("elicitationId")).zip(digest(page.get("url"))) else {
                continue;
            };
            match self.0.insert(id, Some(url)) {
                None if self.0.len() > 1 => out.pass(elicitation::ID_UNIQUE),
                // An elicitation that is still open may be sent again.
                Some(earlier) if earlier != Some(url) => out.fail(
                    elicitation::ID_UNIQUE,
                    format!("the elicitationId {} was used for two elicitations", page.get("elicitationId")),
                ),
                _ => {}
            }
        }
        if m.is(Method::ElicitationComplete)
            && let Some(id) = digest(m.params().get("elicitationId"))
        {
            let issued = self.0.get_mut(&id).map(Option::take);
            out.check(elicitation::COMPLETE_HAS_KNOWN_ID, issued.is_some(), || {
                let id = m.params().get("elicitationId");
                let message =
                    format!("the elicitation {id} is said to be complete, but this client was never sent it");
                // On HTTP it may have been sent on a stream that we closed, or that this message has overtaken.
                let may_be_unread = m.talk.transport == Transport::Http
                    && m.talk
                        .all_pending(Role::Client)
                        .any(|request| request.stamp.ticket != m.stamp.ticket && !request.is(Method::Ping));
                Violation::new(message).warn_only_if(may_be_unread)
            });
        }
    }
}
