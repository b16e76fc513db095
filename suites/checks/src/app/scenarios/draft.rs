//! Finding out what a first `caliper.toml` should hold.

use protocol::sequence::{self, Target};

use super::play::play;
use super::script::{Action, Expect, Script, Step, is_fit_for_an_id};
use crate::app::{Application, Explorer, Patience, Player, Trace};
use crate::prelude::*;

/// How often a server that keeps crashing is started, to try its other tools.
const MAX_LAUNCHES: usize = 10;

#[derive(Default)]
pub struct Draft {
    pub(super) entries: Vec<Entry>,
    /// Whether the server has been explored to the end.
    pub is_whole: bool,
}

/// A tool, prompt or template.
pub(super) struct Entry {
    pub list: List,
    pub name: String,
    /// That of its scenario.
    pub id: String,
    pub listing: Value,
    /// The steps that got it to work.
    pub script: Option<(Script, Standing)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// It only reads, and has passed each time that it was played.
    Holds,
    /// It calls a tool that may write, which a scenario would allow in every later run.
    Writes,
    Unsteady,
}

impl Draft {
    /// Makes `suite` one that fills the returned draft, and checks nothing.
    pub fn take_over(suite: &mut Suite) -> Rc<RefCell<Option<Self>>> {
        let shared: Rc<RefCell<Option<Self>>> = Rc::default();
        let kept = shared.clone();
        let scenario = async move |s: &Server| {
            let mut draft = shared.take().unwrap_or_default();
            let verdict = draft.work_out(s).await;
            shared.replace(Some(draft));
            verdict
        };
        suite.server_scenarios.clear();
        suite.server(app::NO_CRASH, scenario).named("draft").last();
        kept
    }

    /// Only the first revision is explored. The scenarios are tried on each.
    async fn work_out(&mut self, s: &Server) -> Verdict {
        if !self.is_whole {
            self.list(s).await?;
            self.take_scripts(explore(s).await?, s);
            self.is_whole = true;
        }
        let mut own = s.another().await?;
        for (script, standing) in self.entries.iter_mut().filter_map(|entry| entry.script.as_mut()) {
            if *standing == Standing::Holds {
                let verdict = play(script, &own).await;
                if matches!(verdict, Err(Stop::Violation(_) | Stop::Lost(_))) {
                    *standing = Standing::Unsteady;
                }
                if own.connection.link().is_none_or(|link| link.is_input_closed()) || verdict.is_err() {
                    own = s.another().await?;
                }
            }
        }
        Ok(())
    }

    async fn list(&mut self, s: &Server) -> Verdict {
        self.entries.clear();
        let (secrets, mut ids) = (&s.run().options.secrets, FxHashSet::default());
        for list in [List::Tools, List::Prompts, List::Templates] {
            let listing = match list.listing(s).await {
                Err(Stop::Skip(_)) => continue,
                listing => listing?,
            };
            let entry = |(name, listed): (&str, Json)| {
                let mut listing = listed.to_value();
                secrets.redact_value(&mut listing);
                let id = free_id(listing["name"].as_str().unwrap_or_default(), &mut ids);
                Entry { list, name: secrets.without_secrets(name), id, listing, script: None }
            };
            self.entries.extend(listing.distinct().map(entry));
        }
        Ok(())
    }

    fn take_scripts(&mut self, mut ways: FxHashMap<Target, Way>, s: &Server) {
        for entry in &mut self.entries {
            let target = match entry.list {
                List::Tools => Target::Tool(entry.name.clone()),
                List::Prompts => Target::Prompt(entry.name.clone()),
                _ => Target::Resource(entry.name.clone()),
            };
            let way = ways.remove(&target).filter(|way| !way.steps.iter().any(|step| is_private(step, s)));
            entry.script = way.map(|Way { steps, writes }| {
                let script =
                    Script { id: entry.id.clone(), place: String::new(), revisions: Vec::new(), steps };
                (script, if writes { Standing::Writes } else { Standing::Holds })
            });
        }
    }
}

/// The shortest way that was found to each operation. One that ends the server is not tried again.
async fn explore(s: &Server) -> Verdict<FxHashMap<Target, Way>> {
    let app = Application::read(s.run(), s).await?;
    let (mut explorer, mut ways, mut peer) = (Explorer::new(&app), FxHashMap::default(), Peer::clone(s));
    for _ in 0..MAX_LAUNCHES {
        let mut player = Player::begin(&app, peer, Patience::Usual).await?;
        let toured = explorer.briefly(&mut player, 0).await;
        for (index, played) in player.trace.played.iter().enumerate().filter(|(_, it)| it.worked()) {
            let (target, way) = (&played.operation.target, Way::to(index, &player.trace));
            if ways.get(target).is_none_or(|known: &Way| way.cost() < known.cost()) {
                ways.insert(target.clone(), way);
            }
        }
        if toured.is_ok() {
            break;
        }
        peer = Peer::clone(&*s.another().await?);
    }
    Ok(ways)
}

/// A step that worked, after those that gave it its values.
struct Way {
    steps: Vec<Step>,
    writes: bool,
}

impl Way {
    fn to(last: usize, trace: &Trace) -> Self {
        let part = trace.with_sources([last]);
        let played = || part.iter().map(|index| &trace.played[*index]);
        // A refusal may have offered the value.
        let expectations = played().map(|it| match &it.reply {
            Some(reply) if reply.result().get("isError").is_true() => {
                Expect::Result(json!({"isError": true}))
            }
            Some(reply) if !reply.is_result() => Expect::Error(json!({})),
            _ => Expect::Success,
        });
        Self {
            steps: trace.steps(&part).into_iter().zip(expectations).map(step).collect(),
            writes: played().any(|it| !it.operation.reads()),
        }
    }

    fn cost(&self) -> (bool, usize) {
        (self.writes, self.steps.len())
    }
}

fn step((step, expect): (sequence::Step, Expect)) -> Step {
    let action = match step.target {
        Target::Tool(name) => Action::Call(name),
        Target::Resource(uri) => Action::Read(uri),
        Target::Prompt(name) => Action::Prompt(name),
        Target::Request(method) => Action::Request(method.to_string()),
    };
    Step {
        place: String::new(),
        action,
        arguments: step.arguments,
        save: step.save,
        expect,
        pause: Duration::ZERO,
    }
}

/// A schema's default may be a secret, or the URI of one of the user's resources.
fn is_private(step: &Step, s: &Server) -> bool {
    let text = format!("{} {}", step.arguments, json!(step.save));
    let mut redacted = text.clone();
    s.run().options.secrets.redact(&mut redacted);
    redacted != text
}

fn free_id(name: &str, taken: &mut FxHashSet<String>) -> String {
    let id = format!("my.{}", clip(name, 60).replace(|c| !is_fit_for_an_id(c), "-"));
    let mut numbered = [id.clone()].into_iter().chain((2..).map(|nth| format!("{id}-{nth}")));
    numbered.find(|id| taken.insert(id.clone())).unwrap_or_default()
}
