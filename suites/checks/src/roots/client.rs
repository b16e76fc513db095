//! Roots, as a client gives them.

use values::formats::uri_flaw;

use crate::common::asking::{ANSWERS, Answer, Asking, EachAnswer, declares_what_it_serves, needs_capability};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.rule(roots::URI_IS_FILE, ANSWERS, EachAnswer::to(Method::ListRoots, roots_are_files));
    suite.client([roots::LIST_CHANGED, roots::URI_IS_FILE], roots_twice).also(roots::URI_IS_FILE).shared();
    suite.client(roots::CAPABILITY_DECLARED, undeclared_roots).also(roots::UNSUPPORTED_CODE).shared();
}

async fn roots_twice(c: &Client) -> Verdict {
    needs_capability(c, "roots")?;
    let scripted = ScriptedServer::new().asking("first_roots", Method::ListRoots, json!({}));
    let record = c.launch(scripted.asking("roots_again", Method::ListRoots, json!({}))).await?;
    let (before, after) =
        (Answer::to(&record, "first_roots")?.given()?, Answer::to(&record, "roots_again")?.given()?);
    skip_if(c.revision().is_stateless(), "the client has no roots")?;
    needs_capability(c, "roots.listChanged")?;
    let uris = |answer: &Answer| {
        let roots = answer.result.get("roots").items();
        roots.map(|root| root.get("uri").to_string()).collect::<std::collections::BTreeSet<_>>()
    };
    skip_if(uris(&before) == uris(&after), "the client's roots did not change during the run")?;
    ensure(record.of(Method::RootsChanged).next().is_some(), || {
        after.violation("the client's roots changed with no notifications/roots/list_changed").unconfirmed()
    })
}

async fn undeclared_roots(c: &Client) -> Verdict {
    let has_roots = |answer: &Answer| answer.result.get("roots").at(0).exists();
    let record = declares_what_it_serves(c, "roots", (Method::ListRoots, json!({})), has_roots).await?;
    let refused = match c.declares("roots") {
        true => skip("the client declares roots"),
        false => Answer::to(&record, "roots")?
            .expect_error(code::METHOD_NOT_FOUND, "roots/list, with roots not declared,"),
    };
    c.record(roots::UNSUPPORTED_CODE, refused);
    Ok(())
}

fn roots_are_files(_: Json, result: Json, out: &mut Checks) {
    for uri in result.get("roots").items().filter_map(|root| root.get("uri").as_str()) {
        let is_file = uri.get(..7).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file://"));
        let flaw = if is_file { uri_flaw(uri) } else { Some("does not start with file://") };
        out.check(roots::URI_IS_FILE, flaw.is_none(), || {
            Violation::new(format!("the URI of a root {}", flaw.unwrap_or_default())).warn_only_if(is_file)
        });
    }
}
