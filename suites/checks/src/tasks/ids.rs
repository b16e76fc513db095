//! Task ids: those that do not exist, and those that can be guessed.

use super::running::{Running, task_tools};
use crate::prelude::*;

pub const NO_SUCH_TASK: &str = "caliper-no-such-task";
pub const UNKNOWN: &str = "for a task that does not exist";

pub fn register(suite: &mut Suite) {
    suite.server([tasks::ID_UNGUESSABLE, tasks::EXT_ID_UNGUESSABLE], compare_task_ids);
}

/// Gives each method that is at fault a breach of its own.
pub fn keyed(stop: Stop, method: Method) -> Stop {
    match stop {
        Stop::Violation(violation) => violation.key(method.as_str()).into(),
        other => other,
    }
}

/// `how` completes "tasks/get …".
pub fn expect_code(reply: &Reply, code: i64, method: Method, how: &str) -> Verdict {
    reply.expect_error(code, &format!("{method} {how}")).map_err(|stop| keyed(stop, method))
}

async fn compare_task_ids(s: &Server) -> Verdict {
    let tools = task_tools(s).await?;
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(Running::first(s, &tools).await?.id.clone());
    }
    // 2025-11-25 asks this only of a server that cannot bind a task to its caller.
    expect_unguessable(&ids, s.revision().is_stateless() || s.transport() == Transport::Stdio)
}

/// Randomness cannot be proved, but a counter or a clock leaves most of each id as it was.
pub fn expect_unguessable(ids: &[String], is_owed: bool) -> Verdict {
    const COUNTER: usize = 5;
    const WEAK: usize = 12;
    /// An id with this many letters and digits may hold a secret that is drawn once, beside its counter.
    const ROOM_FOR_A_SECRET: usize = 24;
    if ids.iter().all(|id| *id == ids[0]) {
        return skip("calls that are alike get the same task id, so there are none to compare");
    }
    let longest = ids.iter().map(String::len).max().unwrap_or_default();
    let varies = |at: &usize| ids.iter().any(|id| id.as_bytes().get(*at) != ids[0].as_bytes().get(*at));
    let varying = (0..longest).filter(varies).count();
    ensure(varying >= WEAK, || {
        let shown: Vec<_> = ids.iter().map(|id| clip(id, 40)).collect();
        let violation = Violation::new(format!("task ids can be guessed: three in a row were {shown:?}"))
            .remedy("draw each id from a secure random source, as a version 4 UUID is");
        let is_short = ids[0].bytes().filter(u8::is_ascii_alphanumeric).count() < ROOM_FOR_A_SECRET;
        if varying < COUNTER && is_short && is_owed { violation } else { violation.warn_only() }
    })
}
