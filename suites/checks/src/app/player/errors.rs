//! Telling an error that a handler means to give from a panic, a programming error and a failure without `isError`.

use std::sync::LazyLock;

use protocol::calls::Outcome;
use regex::Regex;
use values::is_extreme;
use values::own_regex;

use super::{Player, about};
use crate::app::operation::Operation;
use crate::app::played::Played;
use crate::common::defects::{self, Defect, Kind};
use crate::common::prose::Prose;
use crate::prelude::*;

const MAX_ERROR_CHARS: usize = 16_000;
const MAX_QUOTED_ERRORS: usize = 1000;

/// What SDKs and runtimes put before the message of an exception.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r"^(?:(?:MCP error -?[0-9]+|(?:Error (?:executing|calling)|An error occurred invoking) (?:tool )?\S+?|[A-Za-z. ]*(?:[Ee]rror|Exception))(?:: *|\.?$))*",
    )
});

impl Player<'_> {
    /// Sets the outcome that the answer shows, and its error.
    pub(super) fn read_outcome(&self, played: &mut Played) {
        let Some(reply) = &played.reply else {
            played.error = format!("no answer in {:.0} s", played.took.as_secs_f64());
            return;
        };
        let text = match (reply.error().get("message").as_str(), reply.error().get("data").as_str()) {
            (Some(message), data) => [message, data.unwrap_or_default()].join("\n"),
            (None, _) if reply.is_result() => text_of(reply.result()),
            (None, _) => reply.to_string(),
        };
        let has_failed = !reply.is_result() || reply.result().get("isError").is_true();
        if has_failed || self.is_an_unflagged_failure(played, &text) {
            (played.outcome, played.error) = (Outcome::Refused, text.trim().into());
        } else {
            played.outcome = Outcome::Worked;
            let mut known = self.app.quoted_errors.borrow_mut();
            if known.len() < MAX_QUOTED_ERRORS {
                known.extend(defects::find(&text).map(|it| phrase(&it)));
            }
        }
    }

    /// A tool may return an error as its data, such as a line of a log. But no data has a name that we made up, and a
    /// tool that has worded one failure so will word the others alike.
    fn is_an_unflagged_failure(
        &self,
        Played { operation, step, arguments, reply, .. }: &Played,
        text: &str,
    ) -> bool {
        static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
            own_regex(
                r"^\W{0,4}(?:(?:[A-Z]\w*)?(?:Error|ERROR|Exception):|Error [a-z]+ing |error: |(?:Failed|Unable) to |Could not |Traceback \()",
            )
        });
        let is_bare_error = text.starts_with('{') && Prose::new(text).is_a_bare_error();
        let is_json = || {
            text.starts_with('{')
                && (text.len() < 500 || is_bare_error)
                && reply.as_ref().is_some_and(|it| Prose::of(it).is_refusal())
        };
        if operation.tool.is_none() || !(FAILURE.is_match(text) || is_json()) {
            return false;
        }
        let shows_errors =
            operation.is_named("log logs error errors exception validate check lint verify status echo");
        let is_ours =
            strings(arguments).iter().any(|it| FAILURE.is_match(it) || it.to_lowercase().contains("error"));
        let names_data = step.uses().iter().any(|name| self.trace.saved.contains_key(name));
        let style: String = text.chars().take(6).collect();
        let mut record = operation.record.borrow_mut();
        let may_be_data = operation.reads()
            && (names_data || operation.slots.is_empty())
            && text.contains('\n')
            && !is_bare_error;
        let is_content =
            operation.reads() && names_data && operation.is_named("read cat open download content");
        if shows_errors
            || is_ours
            || operation.runs_code()
            || (may_be_data || is_content) && record.style != Some(style.clone())
        {
            return false;
        }
        record.style = Some(style);
        true
    }

    pub(super) fn judge_error(&mut self, step: usize) {
        let played = &self.trace.played[step];
        let operation = played.operation.clone();
        if played.outcome == Outcome::Crashed {
            return;
        }
        let found = self.in_answer(played).or_else(|| self.on_stderr(step));
        let Some((mut requirement, mut violation)) = found else { return self.judge_flag(step) };
        violation.message = format!("{operation}{} {}", self.company(step), violation.message);
        let mut steps = Vec::from_iter(self.trace.group(step));
        if let Some(alone) = self.worked_alone(step).filter(|_| requirement == app::NO_PROGRAMMING_ERROR) {
            requirement = app::OVERLAP_SAFE;
            violation.message += "; the same call works alone";
            steps.insert(0, alone);
        }
        if !self.trace.played[step].worked() {
            let played = &mut self.trace.played[step];
            played.outcome = Outcome::Crashed;
            if played.reply.is_none() {
                played.error =
                    defects::find(&self.stderr.borrow()).map_or("it panicked".into(), |it| it.line.into());
            }
        }
        self.blame(requirement, steps, violation.key(operation.target.name()));
    }

    /// The message is to follow the name of the operation.
    fn in_answer(&self, played: &Played) -> Option<(Req, Violation)> {
        let defect = defects::find(&played.error).filter(|_| !played.operation.runs_code())?;
        let (quoted, is_certain) = (self.trace.quote(&defect, self.app), self.is_certain(played, &defect)?);
        let (requirement, what, remedy) = match defect.kind {
            Kind::Panic => (app::NO_CRASH, "panicked", "return an error for this case"),
            Kind::UnfitOutput if app::OUTPUT_FITS.applies(self.app.run.setting) => (
                app::OUTPUT_FITS,
                "gave a result that the server itself rejected",
                "mend the result, or its outputSchema",
            ),
            _ => (
                app::NO_PROGRAMMING_ERROR,
                "failed with a programming error",
                "handle this case, or refuse it in words that a model can act on",
            ),
        };
        let is_flagged = !played.reply.as_ref()?.is_result() || played.answer().get("isError").is_true();
        let violation = Violation::new(format!("{what}: {quoted}")).remedy(remedy);
        Some((requirement, violation.warn_only_if(!(is_certain && is_flagged))))
    }

    /// `None` if the phrase is an echo of our input or of the user's data, or the tool's way to refuse.
    fn is_certain(
        &self,
        Played { operation, arguments, error, .. }: &Played,
        defect: &Defect,
    ) -> Option<bool> {
        let (given, said) = (strings(arguments), &defect.line[defect.at.clone()]);
        let before = defect.line[..defect.at.start].trim_end_matches([' ', '\'', '"', '`']);
        let quotes_ours = given.iter().any(|it| !it.is_empty() && defect.line.contains(it));
        let is_whole_message = PREFIX.replace(before, "").len() < 16 || defects::has_a_stack_trace(error);
        let is_in_the_data = self.app.quoted_errors.borrow().contains(&phrase(defect));
        let is_about_ours =
            said.starts_with("is ") && given.iter().any(|it| it.len() > 2 && before.ends_with(it));
        let is_outage = || Prose::new(error).is_outage();
        match defect.kind {
            _ if given.iter().any(|it| it.contains(said)) || is_about_ours => None,
            _ if is_in_the_data => is_whole_message.then_some(false),
            Kind::Division
                if operation.is_named("div divide division mod modulo calc calculate calculator") =>
            {
                None
            }
            Kind::Division => Some(!given.iter().any(|it| it == "0")),
            Kind::MissingKey => {
                (said.len() > 1).then_some(!quotes_ours && said.ends_with(|c: char| !c.is_numeric()))
            }
            Kind::Doubtful if quotes_ours || is_outage() || defect.line.contains("Invalid URL") => None,
            Kind::Doubtful => Some(false),
            Kind::UnfitOutput => Some(!is_extreme(arguments)),
            Kind::Panic | Kind::Mistake => Some(true),
        }
    }

    /// A server may log a trace for any refusal, so one counts only where the answer explains nothing.
    fn on_stderr(&self, step: usize) -> Option<(Req, Violation)> {
        let (stderr, played) = (self.stderr.borrow(), &self.trace.played[step]);
        let is_suspect = |other: usize| !self.trace.played[other].worked();
        if stderr.is_empty() || self.trace.group(step).min_by_key(|other| !is_suspect(*other)) != Some(step) {
            return None;
        }
        let defect = defects::find(&stderr).filter(|it| self.is_certain(played, it) == Some(true));
        let is_a_panic = defect.as_ref().is_some_and(|it| it.kind == Kind::Panic);
        let quoted = defect.map(|defect| self.trace.quote(&defect, self.app));
        let (requirement, violation) = match played.outcome {
            _ if played.operation.runs_code() && played.reply.is_some() => return None,
            Outcome::Unanswered if self.has_panicked() => {
                let quoted =
                    quoted.or_else(|| Some(self.trace.hide(defects::uncaught(&stderr)?, self.app)))?;
                (app::NO_CRASH, Violation::new(format!("never answered, after a panic: {quoted}")))
            }
            Outcome::Refused if is_a_panic => {
                (app::NO_CRASH, Violation::new(format!("panicked: {}", quoted?)))
            }
            Outcome::Refused if !is_unexplained(&played.error) => return None,
            _ if is_a_panic || defects::has_a_stack_trace(&stderr) => {
                let message = format!("logged a programming error: {}", quoted?);
                (app::NO_PROGRAMMING_ERROR, Violation::new(message).warn_only())
            }
            _ => return None,
        };
        let stderr = stderr.trim().lines().take(20).collect::<Vec<_>>().join("\n");
        Some((requirement, Violation { stderr: Some(stderr), ..violation.unconfirmed() }))
    }

    fn judge_flag(&mut self, step: usize) {
        let played = &self.trace.played[step];
        let (operation, Some(reply)) = (played.operation.clone(), &played.reply) else { return };
        let has_schema = operation.tool.as_ref().is_some_and(|tool| tool.listing["outputSchema"].is_object());
        if played.worked() {
            let ids =
                [app::NO_CRASH, app::NO_PROGRAMMING_ERROR].into_iter().filter(|_| operation.runs_a_handler());
            self.passed.extend(ids.chain(operation.tool.as_ref().map(|_| app::TOOL_WORKS)));
            self.passed.extend(has_schema.then_some(app::OUTPUT_FITS));
        } else if reply.result().get("isError").is_true() {
            self.passed.insert(app::FAILURE_FLAGGED);
        // With a schema and no structured result, it is for `tools.output-conforms`.
        } else if reply.is_result() && (!has_schema || reply.result().get("structuredContent").exists()) {
            let message =
                format!("{operation} reports a failure without isError: {}", self.shown_error(&played.error));
            let violation = about(&operation, message).warn_only();
            self.blame(
                app::FAILURE_FLAGGED,
                [step],
                violation.remedy("set isError: true, or hosts take it for a success"),
            );
        }
    }

    /// Judges each tool of the trace that has not worked in the whole run. Most lack only a value or a backend, which
    /// the table of tools is there to say.
    pub fn judge_tools_that_never_worked(&mut self) {
        static MISSING: LazyLock<Regex> = LazyLock::new(|| {
            own_regex(r"(?i)not (?:yet )?implemented|NotImplemented|unimplemented|unknown tool|no handler")
        });
        let mut judged = FxHashSet::default();
        for step in 0..self.trace.played.len() {
            let Played { operation, outcome, error, .. } = &self.trace.played[step];
            let operation: Rc<Operation> = operation.clone();
            let (worked, crashed) = (operation.record.borrow().worked, operation.record.borrow().crashed);
            let lacks_nothing = operation.slots.iter().all(|(slot, _)| !slot.is_required);
            let never_works = *outcome == Outcome::Refused
                && operation.tool.as_ref().is_some_and(|tool| self.listed.contains(&tool.name))
                && worked + crashed == 0
                && !operation.is_hinted(Hint::Fails)
                && (MISSING.is_match(error) || (lacks_nothing && is_unexplained(error)));
            if never_works && judged.insert(operation.index) {
                let message = format!("{operation} never worked: {}", self.shown_error(error));
                let violation = about(&operation, message).warn_only();
                self.blame(
                    app::TOOL_WORKS,
                    [step],
                    violation.remedy("mend it, say what it lacks, or do not list it"),
                );
            }
        }
    }

    /// One line of an error, without the user's data or the names that we made up.
    pub(super) fn shown_error(&self, error: &str) -> String {
        static MADE_UP: LazyLock<Regex> = LazyLock::new(|| own_regex(r"caliperzq(?:\$\{unique\}[0-9]*)?"));
        let line = match defects::find(error) {
            Some(defect) => self.trace.quote(&defect, self.app),
            None => {
                self.trace.hide(&clip(error, 1000), self.app).split_whitespace().collect::<Vec<_>>().join(" ")
            }
        };
        clip(&MADE_UP.replace_all(&line, "caliperzq"), 200).into()
    }
}

pub fn text_of(result: Json) -> String {
    let blocks = result.get("content").items().chain(result.get("contents").items());
    let texts = blocks.filter_map(|block| block.get("text").as_str()).take(4);
    texts.map(|text| clip(text, MAX_ERROR_CHARS)).collect::<Vec<_>>().join("\n")
}

/// A phrase with what follows it, by which one error is told from another of its kind.
fn phrase(Defect { line, at, .. }: &Defect) -> String {
    let rest = line[at.end..].split(['"', '\\']).next().unwrap_or_default();
    [&line[at.clone()], &rest.split_whitespace().take(2).collect::<String>()].concat()
}

/// Whether an error says no more than that something went wrong.
fn is_unexplained(error: &str) -> bool {
    static VAGUE: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(
            r"(?i)^(?:|HTTP 500|(?:an? )?(?:internal|unexpected|unknown)(?: server)? error(?: occurred)?|something went wrong|tool (?:execution|call) failed)\W*$",
        )
    });
    VAGUE.is_match(error) || VAGUE.is_match(&PREFIX.replace(error, ""))
}

/// Every string and number in it, as text.
fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
