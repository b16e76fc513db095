//! Links and listed resources that cannot be read.

use protocol::sequence::Target;

use super::{Player, about};
use crate::app::Application;
use crate::app::played::Played;
use crate::prelude::*;

/// The URIs in an answer that the server should be able to read: those that it lists, and its tools' links. A web
/// page is for the client to fetch, and so is a file unless the server serves files.
pub fn links<'a>(played: &'a Played, app: &Application) -> Vec<&'a str> {
    let linked = played.answer().get("content").items().filter(|block| block.get("type") == "resource_link");
    let is_served = |uri: &&str| match uri.split_once(':').map_or("", |(scheme, _)| scheme) {
        "http" | "https" | "data" | "mailto" | "" => false,
        "file" => app.schemes.contains("file"),
        _ => app.lists_resources(),
    };
    let linked = linked.filter(|_| !played.operation.deletes());
    let all = linked.chain(played.answer().get("resources").items());
    all.filter_map(|it| it.get("uri").as_str()).filter(is_served).collect()
}

impl Player<'_> {
    /// A link is judged when it is read. A listed resource is judged when it turns out to be listed still.
    pub(super) fn judge_links(&mut self, step: usize) {
        let is_a_list = |played: &Played| played.operation.target == Target::Request(Method::ListResources);
        let now = &self.trace.played[step];
        let Some(read) = step.checked_sub(is_a_list(now).into()).filter(|read| *read >= self.trace.start)
        else {
            return;
        };
        let played = &self.trace.played[read];
        let Some(uri) =
            played.arguments["uri"].as_str().filter(|_| played.operation.index == self.app.explored)
        else {
            return;
        };
        let unchanged = (self.trace.start..read)
            .rev()
            .take_while(|it| *it + 1 == read || self.trace.played[*it + 1].operation.reads());
        let mut earlier = unchanged.map(|index| (index, &self.trace.played[index]));
        let Some((origin, from)) = earlier.find(|(_, from)| links(from, self.app).contains(&uri)) else {
            return;
        };
        if played.worked() {
            self.passed.insert(app::LINKS_READABLE);
            return;
        }
        let is_still_offered =
            if is_a_list(from) { step > read && links(now, self.app).contains(&uri) } else { step == read };
        if is_still_offered && is_not_found(played) {
            let offers = if is_a_list(from) { "keeps listing a resource" } else { "returned a link" };
            let message = format!(
                "{} {offers} that cannot be read: {}",
                from.operation,
                self.shown_error(&played.error)
            );
            // A file may be meant for the client to open.
            let violation =
                about(&from.operation, message).warn_only_if(uri.starts_with("file:") && !is_a_list(from));
            let remedy = "offer only the URIs that resources/read serves";
            self.blame(
                app::LINKS_READABLE,
                [origin].into_iter().chain(read..=step),
                violation.remedy(remedy).unconfirmed(),
            );
        }
    }
}

/// Other refusals, such as that of a file which is too large, may be deliberate.
fn is_not_found(Played { reply, error, outcome, .. }: &Played) -> bool {
    let code = reply.as_ref().and_then(Reply::error_code);
    let says_so = ["not found", "no such", "unknown resource", "does not exist"]
        .map(|it| error.to_lowercase().contains(it));
    *outcome == protocol::calls::Outcome::Refused
        && (says_so.contains(&true)
            || [Some(code::RESOURCE_NOT_FOUND), Some(code::METHOD_NOT_FOUND)].contains(&code))
}
