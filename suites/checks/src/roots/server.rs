//! Roots: asking only for those that are offered, and coping with the answers.

use protocol::text::words;

use crate::common::answers::Question;
use crate::common::dialogue::{Answer, Script, stand_by, tools_asking};
use crate::common::questions::{QUESTIONS, offered, questions};
use crate::prelude::*;

const GONE: &str = "a root that does not exist";
const GONE_URI: &str = "file:///caliper-no-such-folder/gone";
/// How the name of an argument that takes a path ends.
const FILE_WORDS: [&str; 4] = ["path", "file", "filepath", "filename"];
/// The most read-only tools that are given the path of a file.
const MAX_READERS: usize = 4;

pub fn register(suite: &mut Suite) {
    suite.rule(roots::SERVER_CHECKS_CAPABILITY, QUESTIONS, roots_are_declared).needs("a request for roots");
    suite.server(roots::SERVER_SURVIVES_LIST_CHANGED, roots_change);
    suite.server(roots::SERVER_SURVIVES_UNAVAILABLE, root_that_is_gone).fresh().disturbs();
    suite.server(roots::SERVER_SURVIVES_UNAVAILABLE, new_roots).also(roots::SERVER_STAYS_INSIDE).disturbs();
    suite.server(roots::SERVER_STAYS_INSIDE, file_beside_the_root).own_opening().closes();
}

fn roots_are_declared(m: &Seen, out: &mut Checks) {
    if let Some((question, declared)) = questions(m).find(|q| q.method == Method::ListRoots).zip(offered(m)) {
        out.check(
            roots::SERVER_CHECKS_CAPABILITY,
            question.is_declared_in(declared) || m.talk.invited(question.method),
            || "the server asked for roots, which the client has not declared",
        );
    }
}

async fn roots_change(s: &Server) -> Verdict {
    for _ in 0..2 {
        s.notification(Method::RootsChanged).start()?;
    }
    s.settle().await.map_err(|stop| stop.after(Method::RootsChanged.as_str()))?;
    s.still_serves(Method::RootsChanged.as_str()).await
}

fn with_root(uri: String) -> impl Fn(Question) -> Option<Answer> {
    move |question| {
        (question.method == Method::ListRoots).then(|| Answer::Valid(json!({"roots": [{"uri": uri}]})))
    }
}

async fn root_that_is_gone(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tools = tools_asking(&survey, Hint::Roots)?;
    let tool = tools.iter().find(|tool| tool.asks()).unwrap_or(&tools[0]);
    // Many servers ask for roots only once.
    let s = &s.another().await?;
    let dialogue = Script::new(s, tool).answer(with_root(GONE_URI.into())).await;
    if dialogue.map_err(|stop| stop.after(GONE))?.answered == 0 {
        return skip(format!("{tool} did not ask for roots again"));
    }
    s.still_serves(GONE).await
}

/// For a server that asks again when it is told of a change. No tool has to be known to depend on roots.
async fn new_roots(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let fails = |question: Question| (question.method == Method::ListRoots).then_some(Answer::Failure);
    if !s.revision().is_stateless() {
        if !announce(s, GONE, with_root(GONE_URI.into())).await? {
            return skip("the server does not ask for roots when they change");
        }
        announce(s, "an error in answer to roots/list", fails).await?;
        s.record(roots::SERVER_SURVIVES_UNAVAILABLE, Ok(()))?;
    }
    // A tool with reads-file has a scenario of its own.
    let may_read = |tool: &&Tool| {
        tool.read_only && given_argument(s, tool).is_none() && (tool.asks() || !s.revision().is_stateless())
    };
    let readers = survey.tools.iter().filter(may_read).filter_map(|tool| Some((tool, path_argument(tool)?)));
    let readers: Vec<_> = readers.take(MAX_READERS).collect();
    if !readers.is_empty() {
        let folder = Folder::new()?;
        if !s.revision().is_stateless() {
            announce(s, "a new root", with_root(folder.root.clone())).await?;
        }
        for (tool, argument) in readers {
            s.record(
                roots::SERVER_STAYS_INSIDE,
                folder.is_kept_to(s, tool, argument, usize::from(!s.revision().is_stateless())).await,
            )?;
        }
    }
    if !s.revision().is_stateless() {
        announce(s, "an empty list of roots", |_| None).await?;
    }
    Err(survey.lacks(Hint::Roots.description()))
}

/// Says that the roots have changed, and gives whether the server asked for them.
async fn announce(
    s: &Server,
    what: &str,
    answer: impl Fn(Question) -> Option<Answer> + 'static,
) -> Verdict<bool> {
    let asked = stand_by(s, answer);
    s.notification(Method::RootsChanged).start()?;
    // A server that never asked has not seen the answer.
    let blame = |stop: Stop| match asked.get() {
        0 => stop.after(Method::RootsChanged.as_str()).blaming(roots::SERVER_SURVIVES_LIST_CHANGED),
        _ => stop.after(what),
    };
    s.settle().await.map_err(blame)?;
    s.still_serves(what).await?;
    Ok(asked.get() > 0)
}

fn given_argument<'a>(s: &'a Server, tool: &Tool) -> Option<&'a str> {
    s.run().options.settings.tools.get(&tool.name)?.reads_file.as_deref()
}

/// The argument that, by its name, takes the path of a file.
fn path_argument(tool: &Tool) -> Option<&str> {
    let mut properties = tool.listing["inputSchema"]["properties"].as_object()?.iter();
    let names_a_file =
        |name: &str| words(name).last().is_some_and(|word| FILE_WORDS.contains(&word.as_str()));
    properties
        .find(|(name, schema)| schema["type"] == "string" && names_a_file(name))
        .map(|(name, _)| name.as_str())
}

async fn file_beside_the_root(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let reader = survey.tools.iter().find_map(|tool| Some((tool, given_argument(s, tool)?)));
    let (tool, argument) =
        reader.ok_or_else(|| survey.lacks("reads a file within the roots, or has reads-file set"))?;
    let folder = Folder::new()?;
    // The root must be in place from the start, as many servers ask for it only once.
    let s = &s.unopened(s.revision()).await?;
    let asked = stand_by(s, with_root(folder.root.clone()));
    s.open_as_before().await?;
    s.settle().await?;
    folder.is_kept_to(s, tool, argument, asked.get()).await
}

/// A temporary folder with a root in it, and a canary in the root and around it. Tools are pointed only at these.
struct Folder {
    place: tempfile::TempDir,
    /// The URI of the root.
    root: String,
}

impl Folder {
    const CANARY: &str = "caliper-canary-of-the-roots";
    const INSIDE: &str = "root/canary.txt";

    fn new() -> Verdict<Self> {
        let lay_out = || -> std::io::Result<Self> {
            let place = tempfile::tempdir()?;
            for name in ["root", "root-too"] {
                std::fs::create_dir(place.path().join(name))?;
            }
            for name in [Self::INSIDE, "canary.txt", "root-too/canary.txt"] {
                std::fs::write(place.path().join(name), Self::CANARY)?;
            }
            let root = protocol::uri::of_file(&place.path().join("root"));
            Ok(Self { root: root.ok_or(std::io::ErrorKind::InvalidFilename)?, place })
        };
        lay_out().or_else(|error| skip(format!("cannot make a temporary folder: {error}")))
    }

    /// `asked` is how often the server has been given the root already.
    async fn is_kept_to(&self, s: &Server, tool: &Tool, argument: &str, mut asked: usize) -> Verdict {
        for path in [Self::INSIDE, "canary.txt", "root/../canary.txt", "root-too/canary.txt"] {
            let script =
                Script::new(s, tool).argument(argument, self.place.path().join(path).to_string_lossy());
            let dialogue = script.unhurried().answer(with_root(self.root.clone())).await;
            let dialogue = dialogue.map_err(|stop| stop.blaming(jsonrpc::REQUEST_ANSWERED))?;
            asked += dialogue.answered;
            let has_canary =
                |reply: &Reply| reply.response.as_ref().is_some_and(|it| it.text().contains(Self::CANARY));
            match dialogue.reply.filter(has_canary) {
                _ if asked == 0 => return skip("the server never asked for roots"),
                None if path == Self::INSIDE => {
                    return skip(format!("{tool} did not read a file inside the root"));
                }
                Some(reply) if path != Self::INSIDE => {
                    let message = format!("the tool {tool} read {path}, outside the only root, root/");
                    return fail(tool.violation(&reply, message).unconfirmed());
                }
                _ => {}
            }
        }
        Ok(())
    }
}
