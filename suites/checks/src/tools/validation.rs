//! Calls with arguments that break a tool's schema.
//!
//! A call that succeeds proves little: the tool may have coerced the value, taken a default, had no use for the
//! argument, or refused in prose. So each answer is held against the one that valid arguments got.

use values::{Miss, NearMiss, is_extreme};

use super::messages::is_final;
use crate::common::prose::Prose;
use crate::common::survey::Outcome;
use crate::prelude::*;
use crate::robustness::arguments::{MAX_EXPLORED, candidates, for_each};

/// For each kind of miss.
const MAX_MISSES: usize = 2;

pub fn register(suite: &mut Suite) {
    suite
        .server(tools::VALIDATE_INPUTS, arguments_that_miss)
        .also([tools::INPUT_ERROR_IN_RESULT, tools::EXECUTION_ERROR_IN_RESULT]);
}

async fn arguments_that_miss(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let probe = async |(rank, tool): (usize, &Tool)| {
        let all = tool.values.iter().flat_map(|values| values.near_misses());
        let all: Vec<_> = all.filter(|miss| !miss.wrong.as_ref().is_some_and(is_extreme)).collect();
        let kinds = [
            Miss::MissingRequired,
            Miss::Uncoercible,
            Miss::OutOfRange,
            Miss::Coercible,
            Miss::ExtraProperty,
        ];
        for kind in kinds.into_iter().filter(|kind| kind.is_unusable() || rank < MAX_EXPLORED) {
            for miss in all.iter().filter(|miss| miss.kind == kind).take(MAX_MISSES) {
                judge_miss(s, tool, miss).await?;
            }
        }
        Ok(())
    };
    for_each(s, candidates(&survey).into_iter().enumerate(), probe).await?;
    s.record(
        tools::INPUT_ERROR_IN_RESULT,
        Err(survey.lacks("has an argument with bounds, a pattern or an enum")),
    )?;
    Err(survey.lacks("works, and has a required or numeric argument"))
}

async fn judge_miss(s: &Server, tool: &Tool, miss: &NearMiss) -> Verdict {
    let what = format!("a call of {tool} with {miss}");
    if tool.does(Hint::Slow) && miss.kind != Miss::OutOfRange && !miss.kind.is_unusable() {
        return Ok(());
    }
    let call = tool.call_with(s, miss.value.clone());
    let reply = if tool.is_undemanding() { call.send().await.map(Some) } else { survey::briefly(call).await };
    let blamed = if miss.kind.is_unusable() { tools::VALIDATE_INPUTS } else { robustness::STAYS_UP };
    let Some(reply) = reply.map_err(|stop| stop.after(&what).blaming(blamed))? else { return Ok(()) };
    let flawed = |flaw: &str| tool.violation(&reply, format!("{what} {flaw}"));
    let outcome = Outcome::of(&reply);
    if miss.kind == Miss::OutOfRange && outcome != Outcome::Result {
        let hidden = || flawed(&format!("got {reply}; isError would let the model correct it"));
        return s.record(tools::INPUT_ERROR_IN_RESULT, ensure(outcome == Outcome::ToolError, hidden));
    }
    let Some(handling) = Handling::of(tool, &reply).filter(|_| miss.kind.is_unusable()) else {
        return Ok(());
    };
    let validate = "check the arguments against the inputSchema before the handler runs";
    let verdict = match handling {
        Handling::Refused => Ok(()),
        Handling::RefusedInProse => {
            let unflagged = flawed("was refused in its text, but the result has no isError");
            let remedy = "set isError: true, or hosts take the refusal for a success";
            s.record(tools::EXECUTION_ERROR_IN_RESULT, fail(unflagged.remedy(remedy)))
        }
        Handling::Tripped => {
            fail(flawed("ended in a programming error, not a refusal").warn_only().remedy(validate))
        }
        Handling::Computed(word) => fail(
            flawed(&format!("ran all the same: its result has {word} in place of a value")).remedy(validate),
        ),
        // An optional argument may give way to its default.
        Handling::Succeeded if !miss.is_required => return Ok(()),
        Handling::Succeeded => fail(
            flawed("succeeded, though that breaks its inputSchema")
                .warn_only()
                .remedy("refuse it with isError: true, or say in the schema that the argument is optional"),
        ),
    };
    s.record(tools::VALIDATE_INPUTS, verdict)
}

/// What a tool did with arguments that it cannot use.
enum Handling {
    Refused,
    RefusedInProse,
    /// Its code met the value unprepared, and threw.
    Tripped,
    /// It gave its usual result, with this word where a value belongs.
    Computed(&'static str),
    Succeeded,
}

impl Handling {
    /// `None` if the answer does not show it: the work goes on, or valid arguments get the same error.
    fn of(tool: &Tool, reply: &Reply) -> Option<Self> {
        let (said, usual) = (Prose::of(reply), Prose::of(tool.reply.as_ref()?));
        let outcome = Outcome::of(reply);
        let is_as_usual = outcome == tool.outcome && said == usual;
        match outcome {
            Outcome::Result if !is_final(reply.result()) => None,
            Outcome::Result if is_as_usual && !said.is_refusal() => Some(Self::Succeeded),
            _ if is_as_usual || (said.is_outage() && usual.is_outage()) => None,
            _ if said.is_programming_error() => Some(Self::Tripped),
            Outcome::Result if said.is_refusal() => Some(Self::RefusedInProse),
            Outcome::Result => Some(non_value(&said, &usual).map_or(Self::Succeeded, Self::Computed)),
            _ => Some(Self::Refused),
        }
    }
}

/// What JavaScript makes of a missing or unparsed value, if that alone sets `said` apart from the usual words.
fn non_value(said: &Prose, usual: &Prose) -> Option<&'static str> {
    let (said, usual) = (said.tokens(), usual.tokens());
    let changed: Vec<_> = said.iter().zip(&usual).filter(|(is, was)| is != was).map(|(is, _)| *is).collect();
    let is_alike = said.len() == usual.len() && changed.len() <= said.len().div_ceil(2);
    ["undefined", "NaN"].into_iter().find(|word| is_alike && changed.contains(word))
}
