//! The stdio transport: newline framing, a clean stdout, and shutdown.

use engine::process::{Descendants, Process};
use protocol::wire::{Flaw, Flawed, Item};

use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    // Scenarios that run at the same time share writes, so all would lose requests.
    suite.server(stdio::JOINED_WRITES, requests_in_one_write).prerequisite();
    suite.server(stdio::SPLIT_WRITES, awkward_writes).also(stdio::CRLF_TOLERATED).disturbs();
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

async fn requests_in_one_write(s: &Server) -> Verdict {
    let together = [s.cheap_request().start()?, s.cheap_request().start()?, s.cheap_request().start()?];
    for request in together {
        answered(request, "one of three requests in a single write").await?;
    }
    Ok(())
}

async fn awkward_writes(s: &Server) -> Verdict {
    s.record(stdio::SPLIT_WRITES, split_writes(s).await)?;
    let line = format!("{}\r", s.cheap_request().into_json());
    s.record(
        stdio::CRLF_TOLERATED,
        answered(s.raw(Outgoing::lawful(line))?, "a request that ends in CRLF").await,
    )?;
    skip("no request could be split")
}

async fn split_writes(s: &Server) -> Verdict {
    in_two_writes(s, "a request split over two writes", s.cheap_request(), |text| text.len() / 2).await?;
    in_two_writes(s, "a request whose newline came in a later write", s.cheap_request(), str::len).await?;
    // The id is what every server echoes, so it shows whether the character arrived whole.
    let [whole, split] = ["whole", "split"].map(|name| format!("{name}-€-{}", s.next_number()));
    let echo = s.cheap_request().id(&*whole).probe().await?.and_then(|reply| reply.response?.id.clone());
    if echo != Some(whole.as_str().into()) {
        return Ok(());
    }
    let inside = |text: &str| text.find('€').unwrap_or_default() + 1;
    in_two_writes(s, "a request split inside a UTF-8 character", s.cheap_request().id(split), inside).await
}

/// The first piece follows a whole request in one write, so the answer to that proves that it was read alone.
async fn in_two_writes(s: &Server, what: &str, request: Request<'_>, cut: fn(&str) -> usize) -> Verdict {
    let request = request.into_json();
    let (id, text) = (Id::parse(&request["id"].to_string()), request.to_string());
    let (first, second) = text.as_bytes().split_at(cut(&text));
    let (watch, leader) = (s.watch(), s.cheap_request().start()?.id());
    let first = s.raw(Outgoing::unlawful(first).unterminated())?.quote();
    // Only watched: a request that was sent again, after a rate limit, would land between the pieces.
    let answers_leader = |m: &Message| {
        m.is_response() && m.id.as_ref().is_some_and(|got| *got == leader || got.is_mangled(&leader))
    };
    watch.first(s.timing.timeout / 5, answers_leader).await;
    // A server that reads values, not lines, may answer before the newline. So the answer is found by its id.
    let mut second = s.raw(Outgoing::unlawful(second))?;
    let is_answer = |m: &Message| {
        m.is_response()
            && m.id.as_ref().is_some_and(|got| *got == id || (*got != leader && got.is_mangled(&id)))
    };
    if watch.received(is_answer).is_empty()
        && second.or_silence().await.map_err(|stop| stop.after(what))?.is_some()
    {
        // What came may be an error about a piece, with the answer still to follow.
        watch.first(s.grace(), is_answer).await;
    }
    let answer = watch.received(is_answer).pop();
    let complaint = watch.received(|m| m.error_code() == Some(code::PARSE_ERROR)).pop();
    let outcome = match (answer.as_ref().and_then(|answer| answer.id.as_ref()), &complaint) {
        // An id that comes back as another type has nothing to do with the split.
        (Some(got @ Id::Text(_)), _) if *got != id && matches!(id, Id::Text(_)) => {
            format!("came back with the id {got}, not {id}")
        }
        (Some(_), _) if answer.as_ref().is_some_and(|it| it.error_code() != Some(code::PARSE_ERROR)) => {
            return Ok(());
        }
        (_, Some(_)) => "got a parse error".into(),
        (_, None) => "got no response".into(),
    };
    let evidence = [first, second.quote()].into_iter().chain(answer.or(complaint).map(|m| m.quote()));
    let violation = Violation::new(format!("{what} {outcome}")).showing(evidence).unconfirmed();
    fail(violation.remedy("keep the bytes that you read until a newline comes, and only then decode them"))
}

async fn answered(mut request: Pending<'_>, what: &str) -> Verdict {
    let reply = request.or_silence().await.map_err(|stop| stop.after(what))?;
    match reply {
        Some(reply) if reply.error_code() != Some(code::PARSE_ERROR) => Ok(()),
        Some(reply) => fail(reply.violation(format!("{what} got {reply}"))),
        None => fail(Violation::new(format!("{what} got no response")).unconfirmed()),
    }
}

async fn end_of_input(s: &Server) -> Verdict {
    let s = &s.another().await?;
    s.barrier().await?;
    let descendants = s.connection.link().and_then(|link| link.process()).map(Process::descendants);
    let descendants = descendants.filter(|children| !children.survivors().is_empty());
    exits_at_end_of_input(s, "").await?;
    s.record(robustness::NO_ORPHANS, leaves_none_of(s, descendants).await)
}

async fn leaves_none_of(s: &Server, descendants: Option<Descendants>) -> Verdict {
    let descendants = descendants.or_skip("the server has started no child process")?;
    // A child that reads from the server notices its end only a moment later.
    let deadline = Instant::now() + Duration::from_secs(if s.timing.confirming { 3 } else { 1 });
    while let Some(name) = descendants.survivors().first() {
        ensure(Instant::now() < deadline, || {
            let violation = Violation::new(format!("the server exited, but left {} running", clip(name, 60)));
            violation
                .key(name)
                .unconfirmed()
                .remedy("when stdin closes, end its child processes before it exits")
        })?;
        sleep(Timing::HALF_A_LINE).await;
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
    let link = s.connection.link().or_skip("the connection has no link")?;
    // Leaving costs a runtime about what starting does, and both slow down alike under load.
    let scaled = (s.run().profile.start_up * 4).max(Timing::LEAST_EXIT);
    let scaled = if s.timing.confirming { scaled * 2 } else { scaled }.min(s.timing.timeout);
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
        Violation { unconfirmed: s.revision().is_stateless(), ..Violation::new(message) }
            .remedy("exit when stdin reaches its end; stop timers and threads that keep the process alive")
    })
}

#[derive(Clone)]
struct Framing;

impl Rule for Framing {
    fn see_frame(&mut self, item: &Item, talk: &Conversation, out: &mut Checks) {
        let Item::Flawed(flawed) = item else {
            out.pass([stdio::STDOUT_CLEAN, stdio::STDIN_CLEAN]);
            out.pass(jsonrpc::UTF8);
            return out.pass(stdio::ONE_LINE_PER_MESSAGE);
        };
        let (requirements, mut violation) = breach_by(flawed);
        if talk.signalled {
            violation.message.insert_str(0, "after we sent SIGTERM, ");
            violation.warn_only = true;
        }
        out.fail(requirements, violation);
    }
}

fn breach_by(Flawed { flaw, excerpt, stamp }: &Flawed) -> (Vec<Req>, Violation) {
    let stream = if stamp.from == Role::Server { "stdout" } else { "stdin" };
    let unclean = |violation| (vec![stdio::STDOUT_CLEAN, stdio::STDIN_CLEAN], violation);
    let stray = |what: &str| {
        unclean(
            Violation::new(format!("{stream} carries {what}: {}", clip(excerpt, 80)))
                .key("stray output")
                .remedy(format!("write logs and banners to stderr, and only messages to {stream}")),
        )
    };
    let one_line = |what: &str, remedy: &str| {
        (vec![stdio::ONE_LINE_PER_MESSAGE], Violation::new(what).key(what).remedy(remedy))
    };
    match flaw {
        Flaw::NotUtf8 => (
            vec![jsonrpc::UTF8, stdio::STDOUT_CLEAN, stdio::STDIN_CLEAN],
            Violation::new(format!("a message is not UTF-8: {excerpt}"))
                .remedy("encode output as UTF-8, whatever the locale"),
        ),
        Flaw::Blank => {
            unclean(Violation::new(format!("{stream} carries a blank line")).key("blank line").warn_only())
        }
        Flaw::NotJson(why) if excerpt.starts_with('{') && excerpt.contains("\"jsonrpc\"") => unclean(
            Violation::new(format!("a message on {stream} is not valid JSON: {why}")).key("invalid JSON"),
        ),
        Flaw::NotJson(_) => stray("a line that is not JSON"),
        Flaw::NotMessage => stray("JSON that is not a JSON-RPC message"),
        Flaw::Prefixed => stray("other text on the same line as a message"),
        Flaw::Crowded => one_line("two messages share a line", END_EACH),
        Flaw::Unterminated => one_line("a message has no newline after it", END_EACH),
        Flaw::SpansLines => {
            one_line("a message spans several lines", "write compact JSON, with no indentation")
        }
        Flaw::CutShort => {
            one_line("the output was cut short inside a message", "let output drain before the process exits")
        }
    }
}

const END_EACH: &str = "end each message with a newline, then flush";
