//! The stdio transport: newline framing, a clean stdout, and shutdown.

use std::time::Duration;

use mcp_caliper_harness::subject::{Descendants, Process};
use mcp_caliper_harness::text::clip;
use mcp_caliper_harness::wire::{Conversation, Flaw, Flawed, Item};
use tokio::time::Instant;

use crate::prelude::*;

pub(super) fn register(suite: &mut Suite) {
    suite
        .server(stdio::JOINED_WRITES, awkward_writes)
        .also([stdio::SPLIT_WRITES, stdio::CRLF_TOLERATED])
        .disturbs();
    suite
        .server([stdio::EXIT_ON_EOF, stdio::EXIT_ON_EOF_LEGACY], end_of_input)
        .also(robustness::NO_ORPHANS)
        .fresh()
        .closes();
    suite
        .server(stdio::EXIT_ON_EOF, end_of_input_while_listening)
        .also([subscribe::RESULT_HAS_ID, cancel::SERVER_ONLY_FOR_LISTEN])
        .fresh()
        .closes();
    let framing = [jsonrpc::UTF8, stdio::ONE_LINE_PER_MESSAGE, stdio::STDOUT_CLEAN, stdio::STDIN_CLEAN];
    suite.rule(framing, Reads::Frames, Framing);
}

async fn awkward_writes(s: &Server) -> Verdict {
    let together = [s.cheap_request().start()?, s.cheap_request().start()?, s.cheap_request().start()?];
    for request in together {
        answered(request, "one of three requests in a single write").await?;
    }
    s.record(stdio::SPLIT_WRITES, split_writes(s).await)?;
    let line = format!("{}\r", s.cheap_request().into_json());
    s.record(
        stdio::CRLF_TOLERATED,
        answered(s.raw(Outgoing::lawful(line))?, "a request that ends in CRLF").await.map(drop),
    )
}

async fn split_writes(s: &Server) -> Verdict {
    let text = s.cheap_request().into_json().to_string();
    answered(in_two_writes(s, &text, text.len() / 2).await?, "a request split over two writes").await?;
    let text = s.cheap_request().into_json().to_string();
    answered(in_two_writes(s, &text, text.len()).await?, "a request whose newline came in a later write")
        .await?;
    // The id is what every server echoes, so it shows whether the character arrived whole.
    if s.cheap_request().id("whole-€").probe().await?.and_then(|reply| reply.response?.id.clone())
        != Some("whole-€".into())
    {
        return Ok(());
    }
    let (what, text) =
        ("a request split inside a UTF-8 character", s.cheap_request().id("split-€").into_json().to_string());
    let reply =
        answered(in_two_writes(s, &text, text.find('€').unwrap_or_default() + 1).await?, what).await?;
    let id = reply.response.as_ref().and_then(|response| response.id.clone()).unwrap_or(Id::Null);
    ensure(id == "split-€".into(), || {
        reply.violation(format!("{what} came back with the id {id}, not \"split-€\""))
    })
}

/// The first piece follows a whole request in one write, so the answer to that proves that it was read alone.
async fn in_two_writes<'s>(s: &'s Server, text: &str, cut: usize) -> Verdict<Pending<'s>> {
    let (first, second) = text.as_bytes().split_at(cut);
    let mut leader = s.cheap_request().start()?;
    s.raw(Outgoing::unlawful(first).unterminated())?;
    leader.within(s.patience.timeout / 5).await?;
    s.raw(Outgoing::unlawful(second))
}

async fn answered(mut request: Pending<'_>, what: &str) -> Verdict<Reply> {
    let reply = request.or_silence().await.map_err(|stop| stop.after(what))?;
    match reply {
        Some(reply) if reply.error_code() != Some(code::PARSE_ERROR) => Ok(reply),
        Some(reply) => fail(reply.violation(format!("{what} got {reply}"))),
        None => fail(Violation::new(format!("{what} got no response")).tentative()),
    }
}

async fn end_of_input(s: &Server) -> Verdict {
    let s = &s.another().await?;
    s.barrier().await?;
    let descendants = s.connection.link().and_then(|link| link.process()).map(Process::descendants);
    exits_at_end_of_input(s, "").await?;
    s.record(robustness::NO_ORPHANS, leaves_none_of(s, descendants).await)
}

async fn leaves_none_of(s: &Server, descendants: Option<Descendants>) -> Verdict {
    let Some(descendants) = descendants else { return skip("the server is no process of its own") };
    // A child that reads from the server notices its end only a moment later.
    let deadline = Instant::now() + Duration::from_secs(if s.patience.confirming { 3 } else { 1 });
    while let Some(name) = descendants.survivors().first() {
        ensure(Instant::now() < deadline, || {
            let violation = Violation::new(format!("the server exited, but left {} running", clip(name, 60)));
            violation
                .key(name)
                .tentative()
                .remedy("when stdin closes, end its child processes before it exits")
        })?;
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

async fn end_of_input_while_listening(s: &Server) -> Verdict {
    let filter = json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true});
    let s = &s.another().await?;
    let _listen = s.request(Method::Listen).param("notifications", filter).start()?;
    s.barrier().await?;
    exits_at_end_of_input(s, " with a subscription open").await
}

async fn exits_at_end_of_input(s: &Server, circumstance: &str) -> Verdict {
    let Some(link) = s.connection.link() else { return skip("the connection has no link") };
    // Leaving costs a runtime about what starting does, and both slow down alike under load.
    let scaled = (s.run().profile.start_up * 4).max(Duration::from_millis(1500));
    let scaled = if s.patience.confirming { scaled * 2 } else { scaled }.min(s.patience.timeout);
    // It is given the time to save in any case.
    let limit = scaled.max(s.connection.safeguards.exits.wait());
    link.close_input();
    let has_left = match link.process() {
        Some(process) => process.exit_within(limit).await.is_some(),
        None => tokio::time::timeout(limit, s.connection.ended()).await.is_ok(),
    };
    ensure(has_left, || {
        let message = format!(
            "the server kept running for {:.1} s after stdin was closed{circumstance}",
            limit.as_secs_f64()
        );
        Violation { tentative: s.revision().is_stateless(), ..Violation::new(message) }
            .remedy("exit when stdin reaches its end; stop timers and threads that keep the process alive")
    })
}

#[derive(Clone)]
struct Framing;

impl Rule for Framing {
    fn see_frame(&mut self, item: &Item, _: &Conversation, out: &mut Checks) {
        let clean = [stdio::STDOUT_CLEAN, stdio::STDIN_CLEAN];
        let Item::Flawed(Flawed { flaw, excerpt, stamp }) = item else {
            out.pass(clean);
            out.pass(jsonrpc::UTF8);
            return out.pass(stdio::ONE_LINE_PER_MESSAGE);
        };
        let stream = if stamp.from == Role::Server { "stdout" } else { "stdin" };
        let stray = |what: &str| {
            Violation::new(format!("{stream} carries {what}: {}", clip(excerpt, 80)))
                .key("stray output")
                .remedy(format!("write logs and banners to stderr, and only messages to {stream}"))
        };
        let one_line = |what: &str, remedy: &str| Violation::new(what).key(what).remedy(remedy);
        match flaw {
            Flaw::NotUtf8 => out.fail(
                [jsonrpc::UTF8, clean[0], clean[1]],
                Violation::new(format!("a message is not UTF-8: {excerpt}"))
                    .remedy("encode output as UTF-8, whatever the locale"),
            ),
            Flaw::Blank => out.fail(
                clean,
                Violation::new(format!("{stream} carries a blank line")).key("blank line").mild(),
            ),
            Flaw::NotJson(why) if excerpt.starts_with('{') && excerpt.contains("\"jsonrpc\"") => {
                out.fail(
                    clean,
                    Violation::new(format!("a message on {stream} is not valid JSON: {why}"))
                        .key("invalid JSON"),
                );
            }
            Flaw::NotJson(_) => out.fail(clean, stray("a line that is not JSON")),
            Flaw::NotMessage => out.fail(clean, stray("JSON that is not a JSON-RPC message")),
            Flaw::Prefixed => out.fail(clean, stray("other text on the same line as a message")),
            Flaw::Crowded => {
                out.fail(stdio::ONE_LINE_PER_MESSAGE, one_line("two messages share a line", END_EACH))
            }
            Flaw::Unterminated => {
                out.fail(stdio::ONE_LINE_PER_MESSAGE, one_line("a message has no newline after it", END_EACH))
            }
            Flaw::SpansLines => out.fail(
                stdio::ONE_LINE_PER_MESSAGE,
                one_line("a message spans several lines", "write compact JSON, with no indentation"),
            ),
            Flaw::CutShort => out.fail(
                stdio::ONE_LINE_PER_MESSAGE,
                one_line(
                    "the output was cut short inside a message",
                    "let output drain before the process exits",
                ),
            ),
        }
    }
}

const END_EACH: &str = "end each message with a newline, then flush";
