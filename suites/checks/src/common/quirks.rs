//! Trying many oddities for the price of one launch: all at once, and one by one only if the client trips.
//!
//! Most change the way in which the list of tools arrives, so a call of a listed tool proves that it was read.

use protocol::judge::Reqs;
use reference::Wire;

use super::base::*;
use super::outcome::reports_failure;
use super::steps::{needs_calls, shown};

const WIDE_TOOL: &str = "wide_text";
/// Characters of two, three and four bytes, often enough that any even cut falls inside one.
const WIDE_TEXT: &str = "é€😀é€😀é€😀é€😀é€😀";

pub struct Quirk {
    judges: Vec<Req>,
    /// Completes "given …".
    what: &'static str,
    change: Box<dyn Fn(ScriptedServer) -> ScriptedServer>,
    /// Whether only the exit status can show that it was understood.
    needs_status: bool,
    only_warns: bool,
}

impl Quirk {
    /// For one that changes what no later step depends on, such as the result of a call.
    pub fn by_status(self) -> Self {
        Self { needs_status: true, ..self }
    }

    /// For one that a client may have a right to refuse.
    pub fn warn_only(self) -> Self {
        Self { only_warns: true, ..self }
    }
}

pub fn quirk(
    judges: impl Reqs,
    what: &'static str,
    change: impl Fn(ScriptedServer) -> ScriptedServer + 'static,
) -> Quirk {
    Quirk {
        judges: judges.as_slice().into(),
        what,
        change: Box::new(change),
        needs_status: false,
        only_warns: false,
    }
}

/// A quirk that sends something ahead of the list of tools.
pub fn ahead(judges: impl Reqs, what: &'static str, send: fn(&Wire)) -> Quirk {
    quirk(judges, what, move |scripted| {
        scripted.intercept(on_request(Method::ListTools, move |_, wire| send(wire)))
    })
}

/// Adds a tool whose only lawful argument shows, when it comes back, whether wide characters arrived whole.
pub fn with_wide_text(scripted: ScriptedServer) -> ScriptedServer {
    let text = json!({"type": "string", "const": WIDE_TEXT});
    let schema = json!({"type": "object", "properties": {"text": text}, "required": ["text"]});
    scripted.listing(json!({"name": WIDE_TOOL, "inputSchema": schema}))
}

/// Records a verdict for each quirk that applies. What `base` does to all of them is the first one's.
pub async fn understands(c: &Client, base: impl Fn() -> ScriptedServer, mut quirks: Vec<Quirk>) -> Verdict {
    needs_calls(c)?;
    quirks.retain(|quirk| quirk.judges.pick(c.run().setting).is_some());
    let trips = async |chosen: &[Quirk], what: &str| -> Verdict<Option<Violation>> {
        let needs_status = chosen.iter().any(|quirk| quirk.needs_status);
        let scripted = if needs_status { base() } else { base().brief() };
        let record =
            c.launch(chosen.iter().fold(scripted, |scripted, quirk| (quirk.change)(scripted))).await?;
        let refusal = (needs_status && reports_failure(c, &record)).then(|| {
            record
                .violation(format!("given {what}, the client reported a failure: it {}", record.end))
                .key(what)
        });
        Ok(misreading(&record, what).or(refusal))
    };
    let mut found = vec![None; quirks.len()];
    let all = quirks.iter().map(|quirk| quirk.what).collect::<Vec<_>>().join(" together with ");
    if trips(&quirks, &all).await?.is_some() {
        found = try_join_all(quirks.chunks(1).map(|one| trips(one, one[0].what))).await?;
        match found.iter().flatten().count() {
            0 if quirks.len() > 1 => found[0] = trips(&quirks, &all).await?.map(Violation::warn_only),
            count if count == quirks.len() => found.truncate(1),
            _ => {}
        }
    }
    for (quirk, violation) in quirks.iter().zip(found) {
        let violation = violation.map(|found| if quirk.only_warns { found.warn_only() } else { found });
        c.record(quirk.judges.clone(), violation.map_or(Ok(()), fail));
    }
    Ok(())
}

fn misreading(record: &LaunchRecord, what: &str) -> Option<Violation> {
    if !record.called(NEXT_STEP) {
        let message = format!("given {what}, the client did not go on to call a tool: it {}", record.end);
        return Some(record.violation(message).key(what));
    }
    let call = record.calls(WIDE_TOOL).next()?;
    let echo = call.params().path("arguments.text");
    let is_garbled = echo.as_str().is_some_and(|text| !text.is_ascii() && !WIDE_TEXT.contains(text));
    is_garbled
        .then(|| shown(format!("given {what}, the client read {WIDE_TEXT:?} as {echo}"), [call]).key(what))
}
