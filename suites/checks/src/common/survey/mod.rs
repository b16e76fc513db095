//! The survey: each tool that we may call is called once, to learn which can serve which scenario.
//!
//! ```ignore
//! let survey = survey::of(s).await?;
//! let reply = survey.find(Hint::Logs)?.call(s).send().await?;
//! ```

mod observe;
mod tool;

use protocol::gate::Gate;
use protocol::text::counted;

pub use protocol::settings::Hint;
pub use tool::{Outcome, Tool};

use super::base::*;
use super::inventory::List;

pub struct Survey {
    /// The tools that we may call and have arguments for.
    pub tools: Vec<Tool>,
    /// How the user could give us more to work with.
    advice: &'static str,
}

/// The run's survey. The first scenario to ask for it makes it.
pub async fn of(s: &Server) -> Verdict<Rc<Survey>> {
    s.once(Survey::make).await
}

/// Sends a request that may rightly take long. One that outlasts [`Timing::QUICK_TOOL`] is cancelled, and gives `None`.
pub async fn briefly(request: Request<'_>) -> Verdict<Option<Reply>> {
    let mut pending = request.start()?;
    let reply = pending.within(Timing::QUICK_TOOL).await?;
    if reply.is_none() {
        pending.cancel()?;
    }
    Ok(reply)
}

impl Survey {
    async fn make(s: &Server) -> Verdict<Self> {
        let mut tools = choose(s, List::Tools.listing(s).await?.distinct().collect());
        // What a tool changes must not surprise the scenarios on the shared connection. On stdio there is no other.
        match (tools.iter().all(|tool| tool.read_only), s.transport()) {
            (true, _) => observe::all(s, &mut tools).await?,
            (false, Transport::Stdio) => {
                s.disturb();
                observe::all(s, &mut tools).await?;
            }
            (false, _) => {
                let own = s.another().await?;
                // So that the rules on that connection know the schemas.
                List::Tools.walk(&own).await?;
                observe::all(&own, &mut tools).await?;
            }
        }
        let unfinished = tools.iter().filter(|tool| tool.outcome == Outcome::Unfinished);
        left_out(
            s,
            "not waited for",
            unfinished.map(|tool| &*tool.name),
            "the hint \"slow\" gives a tool the whole time-out",
        );
        let gate = &s.run().gate;
        left_out(s, "not called", gate.withheld().iter().map(String::as_str), how_to_allow(gate));
        let advice = match (gate.is_shut(), gate.withheld().is_empty()) {
            (true, _) => "--no-calls is set",
            (false, false) => "allow one with --call, or give a hint in caliper.toml",
            (false, true) => "if there is one, give its arguments and a hint in caliper.toml",
        };
        Ok(Self { tools, advice })
    }

    /// The tools that were seen to do `what` or are hinted to, the hinted ones first.
    pub fn all(&self, what: Hint) -> impl Iterator<Item = &Tool> {
        let hinted = self.tools.iter().filter(move |tool| tool.is_hinted(what));
        hinted.chain(self.tools.iter().filter(move |tool| tool.does(what) && !tool.is_hinted(what)))
    }

    /// One tool that does `what`, or a skip that says how to provide one.
    pub fn find(&self, what: Hint) -> Verdict<&Tool> {
        self.all(what).next().ok_or_else(|| self.lacks(what.description()))
    }

    /// The tools that ask us for something, and then those that may do so once.
    pub fn asking(&self) -> impl Iterator<Item = &Tool> {
        self.tools
            .iter()
            .filter(|tool| tool.asks())
            .chain(self.tools.iter().filter(|tool| tool.may_ask_once()))
    }

    /// The tools that gave a plain result promptly and asked us for nothing, read-only ones first.
    pub fn quick(&self) -> impl Iterator<Item = &Tool> {
        let is_quick = |tool: &&Tool| tool.outcome == Outcome::Result && tool.is_undemanding();
        let (read_only, others): (Vec<_>, Vec<_>) =
            self.tools.iter().filter(is_quick).partition(|t| t.read_only);
        read_only.into_iter().chain(others)
    }

    /// The skip for a scenario that needs "a tool that …".
    pub fn lacks(&self, that: &str) -> Stop {
        Stop::Skip(format!("it needs a tool that {that}; {}", self.advice).into())
    }
}

/// The tools to call. Those that the user has singled out come first, for the scenarios that take only a few.
fn choose(s: &Server, mut named: Vec<(&str, Json)>) -> Vec<Tool> {
    let (gate, settings) = (&s.run().gate, &s.run().options.settings);
    let unlisted = settings.tools.keys().filter(|name| named.iter().all(|(listed, _)| listed != name));
    note(s, "in caliper.toml but not listed", unlisted.map(String::as_str), "check the spelling");

    named.retain(|(name, listing)| gate.allows(name) && listing.path("execution.taskSupport") != "required");
    named.sort_by_key(|(name, _)| (!settings.tools.contains_key(*name), !gate.named_by_user(name)));

    let mut tools = Vec::new();
    for (name, listing) in named {
        match Tool::new(s.run(), name, listing) {
            Ok(tool) => tools.push(tool),
            Err(why) => left_out(
                s,
                "not called",
                [name],
                &format!("its inputSchema {why}; caliper.toml can give arguments"),
            ),
        }
    }
    tools
}

fn how_to_allow(gate: &Gate) -> &'static str {
    match gate.is_shut() {
        true => "--no-calls is set",
        false => "only those marked readOnlyHint are, unless you allow more with --call NAME or --call '*'",
    }
}

/// Notes what the table of tools says, if there is to be none.
fn left_out<'a>(s: &Server, what: &str, names: impl IntoIterator<Item = &'a str>, why: &str) {
    let selection = &s.run().options.selection;
    if !(selection.asks_for(app::TOOL_WORKS) && selection.includes_scenario("tools-at-work")) {
        note(s, what, names, why);
    }
}

/// Adds a line to the summary, such as "2 tools not called (a, b): why".
fn note<'a>(s: &Server, what: &str, names: impl IntoIterator<Item = &'a str>, why: &str) {
    const SHOWN: usize = 12;
    let names: Vec<_> = names.into_iter().map(|name| clip(name, 60)).collect();
    if !names.is_empty() {
        let shown = names[..names.len().min(SHOWN)].join(", ");
        let more = if names.len() > SHOWN { ", …" } else { "" };
        s.run().note(format!("{} {what} ({shown}{more}): {why}", counted(names.len(), "tool")));
    }
}
