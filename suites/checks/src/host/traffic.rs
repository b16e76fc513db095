//! Reading what the server lists and returns, whichever scenario drew it.

use protocol::wire::Step;
use values::is_extreme;

use super::conditions::{Answer, Call, Condition, has_lone_surrogate};
use super::observations::Observations;
use super::observed::Observed;
use super::spot::{Found, Spot, found};
use crate::apps::tool::AppTool;
use crate::common::inventory::MAX_PAGES;
use crate::prelude::*;
use crate::tools::messages::{completed, listed};

/// A longer call is a probe of ours, and what it draws says nothing of a host.
const USUAL_REQUEST_BYTES: usize = 1024;
const MAX_WRITTEN_STRINGS: usize = 10_000;

pub fn register(suite: &mut Suite, observations: &Rc<Observations>) {
    use Method::{CallTool, Discover, Initialize, ListTools};
    let traffic = Traffic { observations: observations.clone(), written: Rc::default() };
    suite.rule(host::AREA, Reads::Methods(&[Initialize, Discover, ListTools, CallTool]), traffic.clone());
    suite.rule(host::NOTIFICATION_STATUS, Reads::Http, traffic);
}

#[derive(Clone)]
struct Traffic {
    observations: Rc<Observations>,
    written: Rc<RefCell<Written>>,
}

/// What we have given to tools that may keep it. A result that has it back is our own doing.
#[derive(Default)]
struct Written {
    bytes: usize,
    strings: FxHashSet<String>,
    has_lone_surrogate: bool,
}

impl Rule for Traffic {
    fn see(&mut self, m: &Seen, _: &mut Checks) {
        match (m.sender(), m.request()) {
            (Role::Client, _) if m.is(Method::CallTool) => self.note_arguments(m),
            (Role::Server, Some(request)) if m.is_result() => match m.method() {
                Some(Method::ListTools) => self.note_page(m, request),
                Some(Method::CallTool) => self.note_result(m, request),
                _ => self.note_opening(m, request),
            },
            _ => {}
        }
    }

    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, talk: &Conversation, _: &mut Checks) {
        let is_acknowledgement = exchange.is_ordinary() && exchange.carries(Method::Initialized);
        let (true, Step::Body(body), Some(revision)) = (is_acknowledgement, step, talk.revision) else {
            return;
        };
        let is_message = memchr::memmem::find(body, b"\"jsonrpc\"").is_some();
        let spot = (exchange.status() == Some(StatusCode::OK) && !is_message).then(|| {
            Spot::of_server("HTTP 200", "answers notifications/initialized with HTTP 200, not 202")
                .breaking(&[http::ACCEPTED_202])
        });
        let judge = |condition: &Condition, _: &Observed| match condition {
            Condition::NotificationStatus {} => found(spot.clone()),
            _ => None,
        };
        self.judge(revision, judge, || exchange.evidence());
    }
}

impl Traffic {
    fn note_opening(&self, m: &Seen, request: &Message) {
        let Observations { quickest_start, answers_to_offers, .. } = &*self.observations;
        quickest_start.update(|known| Some(known.map_or(m.stamp.at, |known| known.min(m.stamp.at))));
        let revision = |holder: Json| holder.get("protocolVersion").as_str()?.parse::<Revision>().ok();
        answers_to_offers.borrow_mut().extend(revision(request.params()).zip(revision(m.result())));
        let mut observed = self.observations.under(m.revision);
        observed.instructions = m.result().get("instructions").as_str().map(|text| text.chars().count());
        observed.opening.get_or_insert_with(|| m.brief());
    }

    fn note_page(&self, m: &Seen, request: &Message) {
        let mut observed = self.observations.under(m.revision);
        let page = match request.params().get("cursor").as_str() {
            Some(cursor) => observed.pages.get(cursor).copied(),
            None => Some(1),
        };
        // A cursor that the server never gave is some scenario's probe.
        let Some(page) = page else { return };
        if let Some(next) = m.result().get("nextCursor").as_str().filter(|_| observed.pages.len() < MAX_PAGES)
        {
            observed.pages.entry(clip(next, 4096).into()).or_insert(page + 1);
        }
        let envelope = m.brief();
        // A host that shows views keeps some tools from the model.
        let has_views = apps::are_shown_by_the_asker(m);
        let shown =
            listed(m).filter(|(_, tool)| !has_views || AppTool::of(*tool).is_none_or(|it| it.is_for_model));
        shown.for_each(|(name, tool)| observed.add_tool(name, tool, page, envelope.ms));
        observed.listing.get_or_insert(envelope);
        drop(observed);
        let answer = Answer::new(m, Method::ListTools, None);
        self.judge(m.revision, |condition, _| condition.in_answer(&answer), || vec![m.quote()]);
    }

    fn note_arguments(&self, m: &Seen) {
        let (observed, name) = (self.observations.under(m.revision), m.params().get("name").as_str());
        let tool = name.and_then(|name| observed.tool(name));
        if tool.is_some_and(|tool| tool.definition["annotations"]["readOnlyHint"] != true) {
            let mut written = self.written.borrow_mut();
            written.bytes += m.text().len();
            written.has_lone_surrogate |= has_lone_surrogate(m.text());
            if written.strings.len() < MAX_WRITTEN_STRINGS {
                let strings = strings_in(m.params().get("arguments")).into_iter();
                written
                    .strings
                    .extend(strings.filter(|it| it.len() <= USUAL_REQUEST_BYTES).map(String::from));
            }
        }
    }

    fn note_result(&self, m: &Seen, request: &Message) {
        let Some(name) = completed(m) else { return };
        let (arguments, written) = (request.params().get("arguments"), self.written.borrow());
        if request.text().len() > USUAL_REQUEST_BYTES || has_a_huge_number(arguments) {
            return;
        }
        let is_usual = !is_extreme(&arguments.to_value());
        let mut answer = Answer::new(m, Method::CallTool, Some(name));
        answer.has_own_size = is_usual && written.bytes <= m.text().len().max(40_000) / 10;
        answer.has_own_text = !written.has_lone_surrogate && !has_lone_surrogate(request.text());
        let sent = strings_in(arguments);
        let is_ours = |text: &str| {
            let is_telling = |it: &str| it.len() >= 3 || it.contains(|c: char| !c.is_ascii_alphanumeric());
            written.strings.contains(text)
                || sent.iter().any(|it| *it == text || (is_telling(it) && text.contains(it)))
        };
        let took = Some(m.stamp.at.saturating_sub(request.stamp.at)).filter(|_| is_usual);
        let judge = |condition: &Condition, observed: &Observed| {
            let call =
                Call { answer: &answer, tool: observed.tool(name)?, observed, took, is_ours: &is_ours };
            condition.in_answer(&answer).or_else(|| condition.in_call(&call))
        };
        // The request is left out, as it may hold values of the user's.
        self.judge(m.revision, judge, || vec![m.quote()]);
        if let Some(tool) = self.observations.under(m.revision).tool(name).filter(|_| answer.has_own_size) {
            tool.largest_result.update(|largest| largest.max(Some(answer.bytes_for_the_model())));
        }
    }

    fn judge(
        &self,
        revision: Revision,
        judge: impl Fn(&Condition, &Observed) -> Found,
        evidence: impl Fn() -> Vec<Evidence>,
    ) {
        self.observations.add(self.observations.hosts.judged(), revision, judge, evidence);
    }
}

fn strings_in(value: Json<'_>) -> Vec<&str> {
    value.as_str().into_iter().chain(value.parts().flat_map(strings_in)).collect()
}

/// Whether a number is at the end of 32 bits or beyond, as only our probes are.
fn has_a_huge_number(value: Json) -> bool {
    value.as_f64().is_some_and(|number| number.abs() >= f64::from(i32::MAX))
        || value.parts().any(has_a_huge_number)
}
