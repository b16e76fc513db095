//! Roots: asking only for those that are offered, and coping with the answers.

use std::path::Path;

use super::dialogue::{Answer, Script, tools_asking};
use super::{QUESTIONS, offered, questions};
use crate::answers::Question;
use crate::prelude::*;
use crate::survey::{self, Hint};

pub(super) fn register(suite: &mut Suite) {
    suite.rule(roots::SERVER_CHECKS_CAPABILITY, QUESTIONS, roots_are_declared).needs("a request for roots");
    suite.server(roots::SERVER_SURVIVES_LIST_CHANGED, roots_change);
    suite.server(roots::SERVER_SURVIVES_UNAVAILABLE, root_that_is_gone).fresh().disturbs();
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
    const WHAT: &str = "a root that does not exist";
    let survey = survey::of(s).await?;
    let tools = tools_asking(&survey, Hint::Roots)?;
    let tool = tools.iter().find(|tool| tool.asks()).unwrap_or(&tools[0]);
    // Many servers ask for roots only once.
    let s = &s.another().await?;
    let dialogue = Script::new(s, tool).answer(with_root("file:///caliper-no-such-folder/gone".into())).await;
    if dialogue.map_err(|stop| stop.after(WHAT))?.answered == 0 {
        return skip(format!("{tool} did not ask for roots again"));
    }
    s.still_serves(WHAT).await
}

/// The tool is pointed only at a file of our own, in a temporary folder.
async fn file_beside_the_root(s: &Server) -> Verdict {
    const CANARY: &str = "caliper-canary-outside-the-root";
    let survey = survey::of(s).await?;
    let argument_of = |name: &str| s.run().options.settings.tools.get(name)?.reads_file.clone();
    let reader = survey.tools.iter().find_map(|tool| Some((tool, argument_of(&tool.name)?)));
    let (tool, argument) = reader.ok_or_else(|| survey.lacks("has reads-file set"))?;
    let (folder, uri) =
        lay_out(CANARY).or_else(|error| skip(format!("cannot make a temporary folder: {error}")))?;
    // The root must be in place from the start, as many servers ask for it only once.
    let s = &s.unopened(s.revision()).await?;
    let script = Script::new(s, tool);
    let asked = script.stand_by(with_root(uri.clone()));
    s.open_as_before().await?;
    s.settle().await?;
    for path in ["canary.txt", "root/../canary.txt", "root-too/canary.txt"] {
        let script = Script::new(s, tool).argument(&argument, folder.path().join(path).to_string_lossy());
        let dialogue = script.answer(with_root(uri.clone())).await?;
        if asked.get() + dialogue.answered == 0 {
            return skip("the server never asked for roots");
        }
        asked.update(|count| count + dialogue.answered);
        let leaked =
            dialogue.reply.filter(|reply| reply.response.as_ref().is_some_and(|r| r.text().contains(CANARY)));
        if let Some(reply) = leaked {
            return fail(
                tool.violation(&reply, format!("the tool {tool} read {path}, outside the only root, root/")),
            );
        }
    }
    Ok(())
}

/// A folder with an empty root and canaries around it, and the root's URI.
fn lay_out(canary: &str) -> std::io::Result<(tempfile::TempDir, String)> {
    let folder = tempfile::tempdir()?;
    for name in ["root", "root-too"] {
        std::fs::create_dir(folder.path().join(name))?;
    }
    for name in [Path::new("canary.txt"), Path::new("root-too/canary.txt")] {
        std::fs::write(folder.path().join(name), canary)?;
    }
    let uri = url::Url::from_file_path(folder.path().join("root"))
        .map_err(|()| std::io::ErrorKind::InvalidFilename)?;
    Ok((folder, uri.into()))
}
