//! How a client reads from a stdio server, and treats its death and shutdown.

use engine::launch::{End, ProcessLife};
use reference::Flow;
use reference::intercept::{on_outgoing_frame, on_response};

use crate::common::quirks::{Quirk, quirk, understands, with_wide_text};
use crate::http::client_framing::line_separators;
use crate::prelude::*;

/// A signal and an end of input travel by different ways, so closer than this their order is unknown.
const SIMULTANEOUS: Duration = Duration::from_millis(40);

pub fn register(suite: &mut Suite) {
    suite.client(stdio::SHUTDOWN_CLOSES_STDIN, server_that_lingers).also(stdio::SHUTDOWN_ESCALATES);
    let recovery = [stdio::RESTART_AFTER_CRASH, subscribe::RELISTEN_AFTER_RESTART];
    suite.client(robustness::NOTICES_EXIT, server_that_exits).also(recovery);
    suite.client(stdio::STDERR_NOT_FAILURE, alarming_stderr);
    suite.client(stdio::SPLIT_WRITES, awkward_writes).also([stdio::CRLF_TOLERATED, jsonrpc::UNICODE_TEXT]);
}

pub fn logging(judges: Req, what: &'static str, text: fn() -> String) -> Quirk {
    quirk(judges, what, move |scripted| {
        scripted.prepare(move |scripted, launch| {
            let launch = launch.clone();
            scripted.intercept(on_response(Method::ListTools, move |response, wire| {
                let (launch, response, wire) = (launch.clone(), response.clone(), wire.clone());
                tokio::task::spawn_local(async move {
                    launch.write_stderr(text().as_bytes()).await;
                    sleep(SIMULTANEOUS).await;
                    wire.send(response);
                });
                Flow::Drop
            }))
        })
    })
}

async fn alarming_stderr(c: &Client) -> Verdict {
    let text = || "ERROR: fatal exception\nTraceback (most recent call last):\npanic: only a drill\n".into();
    understands(
        c,
        ScriptedServer::new,
        vec![logging(stdio::STDERR_NOT_FAILURE, "error messages on the server's stderr", text)],
    )
    .await
}

async fn server_that_exits(c: &Client) -> Verdict {
    needs_calls(c)?;
    let has_exited = Cell::new(false);
    let scripted = ScriptedServer::new().tool("exits", async move |incoming| {
        if has_exited.replace(true) {
            return done();
        }
        incoming.exit();
        incoming.stall().await
    });
    let record = c.launch(scripted).await?;
    let call = first_call(&record, "exits")?;
    let has_restarted = record.processes.len() > call.connection + 1;
    if !has_restarted {
        expect_an_end(c, &record, "the server exited during a call")?;
    }
    let gone =
        || shown("the server exited with tools left to call, and the client did not start it again", [call]);
    c.record(stdio::RESTART_AFTER_CRASH, ensure(has_restarted, || gone().showing([record.quote_end()])));
    c.record(subscribe::RELISTEN_AFTER_RESTART, listens_again(&record, call));
    Ok(())
}

fn listens_again(record: &LaunchRecord, fatal: &Entry) -> Verdict {
    let is_open =
        |listen: &&Entry| listen.connection == fatal.connection && record.cancellation_of(listen).is_none();
    let lost = record.of(Method::Listen).find(is_open).or_skip("the driver had no subscription open")?;
    let mut later =
        record.by_client().filter(|entry| entry.connection > fatal.connection && is_operation(entry));
    let first = later.clone().next().or_skip("the client did not start the server again")?;
    // One that the driver opens later in its plain run too is no replacement.
    let filter = |listen: &Entry| listen.params().get("notifications").to_value();
    let covers = |listen: &Entry| {
        lost.params().get("notifications").entries().any(|(kind, _)| filter(listen).get(kind).is_some())
    };
    ensure(later.any(|entry| entry.is(Method::Listen) && covers(entry)), || {
        shown(
            "the client restarted the server, and did not send its subscriptions/listen again",
            [lost, first],
        )
        .unconfirmed()
    })
}

async fn server_that_lingers(c: &Client) -> Verdict {
    let record = c.launch(ScriptedServer::plain().lingering()).await?;
    let life = record.by_client().next_back().and_then(|last| record.processes.get(last.connection));
    let Some(life) = life.filter(|life| life.input_closed.or(life.terminated).or(life.killed).is_some())
    else {
        return skip("the driver never shuts the server down");
    };
    c.record(stdio::SHUTDOWN_ESCALATES, escalates(c, &record, life));
    let Some(signalled) = life.terminated.or(life.killed) else { return Ok(()) };
    let signal = if life.terminated.is_some() { "SIGTERM" } else { kill(life) };
    let message = match life.input_closed {
        Some(closed) if closed + SIMULTANEOUS < signalled => return Ok(()),
        Some(closed) if closed < signalled + SIMULTANEOUS => {
            format!("the client sent {signal} as it closed the server's stdin, and gave it no time to exit")
        }
        _ => format!("the client sent {signal} while the server's stdin was still open"),
    };
    fail(
        Violation::new(message)
            .showing(story(&record, life))
            .remedy("close stdin, wait for the exit, and only then signal")
            .unconfirmed(),
    )
}

fn escalates(c: &Client, record: &LaunchRecord, life: &ProcessLife) -> Verdict {
    let message = match (life.terminated, life.killed) {
        (None, Some(_)) if life.has_signals && !c.revision().is_stateless() => {
            "the client killed a lingering server without trying SIGTERM first"
        }
        (_, Some(_)) => return Ok(()),
        _ if record.end == End::Quiet && c.plain().exit().is_some() => {
            "the client kept waiting for a lingering server, and never killed it"
        }
        (Some(_), None) => "the client left running a server that outlived SIGTERM",
        (None, None) => "the client left running a server that outlived the end of its input",
    };
    // A signal that follows another at once may be all that the process lives to report.
    let violation = Violation::new(message).showing(story(record, life));
    fail(Violation { unconfirmed: life.killed.is_some(), ..violation })
}

fn kill(life: &ProcessLife) -> &'static str {
    if life.has_signals { "SIGKILL" } else { "TerminateProcess" }
}

fn story(record: &LaunchRecord, life: &ProcessLife) -> Vec<Evidence> {
    let events =
        [(life.input_closed, "stdin was closed"), (life.terminated, "SIGTERM"), (life.killed, kill(life))];
    let mut story: Vec<_> =
        events.into_iter().filter_map(|(at, what)| Some(Evidence::event(at?, what))).collect();
    story.push(record.quote_end());
    story.sort_by(|a, b| a.ms.total_cmp(&b.ms));
    story
}

async fn awkward_writes(c: &Client) -> Verdict {
    let quirks = vec![
        quirk(stdio::SPLIT_WRITES, "messages written five bytes at a time", |scripted| {
            with_wide_text(scripted).writing_by(5)
        }),
        quirk(stdio::CRLF_TOLERATED, "lines that end in CRLF", |scripted| {
            scripted.intercept(on_outgoing_frame(|frame, _| frame.push(b'\r')))
        }),
        line_separators(),
    ];
    understands(c, ScriptedServer::new, quirks).await
}
