//! Reading from a driver's exit status what the wire does not show: whether the client took a result.

use engine::process::Exit;

use super::base::*;
use super::steps::{expect_next_step, first_call, needs_calls};

/// What the driver does once a call has got an ordinary error.
pub struct AfterError {
    pub goes_on: bool,
    /// Whether it then exits with another status than when all goes well.
    pub status_tells: bool,
}

pub async fn after_error(c: &Client) -> Verdict<Rc<AfterError>> {
    const TOOL: &str = "out_of_order";
    let find_out = async |c: &Client| {
        needs_calls(c)?;
        let scripted = ScriptedServer::new()
            .tool(TOOL, async |_| Err(Refusal::error(code::INTERNAL_ERROR, "Out of order")));
        let record = c.launch(scripted).await?;
        first_call(&record, TOOL)?;
        Ok(AfterError { goes_on: record.called(NEXT_STEP), status_tells: reports_failure(c, &record) })
    };
    c.once(find_out).await
}

/// For a scenario in which status 0 has to mean that the client took every result.
pub async fn needs_telling_status(c: &Client) -> Verdict {
    skip_if(
        !after_error(c).await?.status_tells,
        "it needs a driver that exits with status 0 only if every call has succeeded",
    )
}

pub fn succeeded(record: &LaunchRecord) -> bool {
    record.exit() == Some(Exit::Status(0))
}

/// Whether the client, which exits with status 0 in its plain run, exited with another.
pub fn reports_failure(c: &Client, record: &LaunchRecord) -> bool {
    succeeded(c.plain()) && record.exit().is_some() && !succeeded(record)
}

/// Passes if the client went on, and ended as well as it does otherwise. `input` is as in "after …".
pub fn expect_success(c: &Client, record: &LaunchRecord, input: &str) -> Verdict {
    expect_next_step(c, record, input)?;
    ensure(!reports_failure(c, record), || {
        let message = format!("after {input}, the client reported a failure: it {}", record.end);
        record.violation(message).key(input).unconfirmed()
    })
}
