//! Input on which the specification is silent. Any answer or none passes, if the server goes on serving.

use crate::common::survey::Outcome;
use crate::prelude::*;

const MARK: &str = "@caliper@";
/// What it is, and its text.
pub const NOT_JSON: (&str, &str) = ("text that is not JSON", "this is not JSON");

pub fn register(suite: &mut Suite) {
    suite.server(robustness::INVALID_INPUT, json_that_is_no_request).disturbs();
    suite.server(robustness::BAD_BYTES, bad_bytes).disturbs();
    suite.server(robustness::DEEP_NESTING, deep_nesting).disturbs();
    suite.server(robustness::LONG_MESSAGE, long_messages).disturbs();
    suite.server(robustness::ANSWERS_BEFORE_EXIT, calls_before_end_of_input).closes();
}

/// Sends `input`, and returns its answer if it has one and the server still serves.
pub async fn survives(s: &Server, what: &str, input: Outgoing) -> Verdict<Option<Reply>> {
    let reply = s.raw(input)?.or_silence().await.map_err(|stop| stop.after(what))?;
    s.still_serves(what).await?;
    Ok(reply)
}

/// As [`survives`], without waiting to learn whether an answer comes.
async fn outlives(s: &Server, what: &str, bytes: impl Into<Vec<u8>>) -> Verdict {
    let mut sent = s.raw(Outgoing::unlawful(bytes))?;
    if s.transport() != Transport::Stdio {
        // Otherwise the barrier could overtake it.
        sent.or_silence().await.map_err(|stop| stop.after(what))?;
    }
    s.still_serves(what).await
}

/// A server that cannot take any input which fails to parse has that one fault, whatever made it fail.
async fn outlives_plain_text(s: &Server) -> Verdict {
    outlives(s, NOT_JSON.0, NOT_JSON.1).await.map_err(|stop| stop.blaming(robustness::INVALID_INPUT))
}

/// A cheap request with `json` as the value of a `_meta` key.
fn carrying(s: &Server, json: impl AsRef<[u8]>) -> Vec<u8> {
    let text = s.cheap_request().meta("dev.caliper/payload", MARK).into_json().to_string();
    let (before, after) = text.split_once(&format!("\"{MARK}\"")).unwrap_or_default();
    [before.as_bytes(), json.as_ref(), after.as_bytes()].concat()
}

async fn json_that_is_no_request(s: &Server) -> Verdict {
    let with = |name: &str, value: Value| s.cheap_request().edit(|m| m[name] = value).into_json().to_string();
    let inputs = [
        ("an empty line", String::new()),
        ("a line of spaces", "  \t ".into()),
        ("the JSON value null", "null".into()),
        ("a bare JSON number", "42".into()),
        ("a bare JSON string", "\"ping\"".into()),
        ("an empty object", "{}".into()),
        ("an empty array", "[]".into()),
        ("an array of numbers", "[1,2]".into()),
        ("a batch", format!("[{}]", s.cheap_request().into_json())),
        ("a request whose params is an array", with("params", json!([1]))),
        ("a request whose params is null", with("params", Value::Null)),
        ("a request whose _meta is a string", with("params", json!({"_meta": "x"}))),
        ("a request with an unknown member", with("caliper", true.into())),
        ("a request whose id is null", with("id", Value::Null)),
        ("a request whose id is a fraction", with("id", 1.5.into())),
        ("a request whose id is an object", with("id", json!({"a": 1}))),
        (
            "a result for a request that it never sent",
            r#"{"jsonrpc":"2.0","id":"never-sent","result":{}}"#.into(),
        ),
        (
            "an error with a null id",
            r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"no"}}"#.into(),
        ),
    ];
    for (what, text) in inputs {
        outlives(s, what, text).await?;
    }
    s.settle().await.map_err(|stop| stop.after("a series of invalid messages"))
}

async fn bad_bytes(s: &Server) -> Verdict {
    outlives_plain_text(s).await?;
    outlives(s, "a line with the byte 0xFF, which is not UTF-8", b"\xff").await?;
    outlives(s, "a request with invalid UTF-8 in a string", carrying(s, b"\"a\xc3(\xe2\x82\"")).await?;
    outlives(s, "a request with a raw NUL in a string", carrying(s, b"\"a\0b\"")).await?;
    outlives(s, "a request with a lone surrogate escape", carrying(s, r#""\ud800""#)).await?;
    outlives(s, "a request with the number 1e999", carrying(s, "1e999")).await?;
    outlives(
        s,
        "a request that starts with a byte-order mark",
        [b"\xef\xbb\xbf", &*carrying(s, "0")].concat(),
    )
    .await?;
    s.settle().await.map_err(|stop| stop.after("a series of lines with bad bytes"))
}

async fn deep_nesting(s: &Server) -> Verdict {
    outlives_plain_text(s).await?;
    for (open, close, depth) in [("[", "]", 300), (r#"{"a":"#, "}", 2_000), ("[", "]", 100_000)] {
        let nested = format!("{}0{}", open.repeat(depth), close.repeat(depth));
        if nested.len() > 1 << 16 {
            // Or its length would be taken for its depth.
            let what = format!("a request of {} kB", nested.len() / 1000);
            let flat = format!("\"{}\"", "x".repeat(nested.len()));
            outlives(s, &what, carrying(s, flat))
                .await
                .map_err(|stop| stop.blaming(robustness::LONG_MESSAGE))?;
        }
        outlives(s, &format!("a request nested {depth} levels deep"), carrying(s, nested)).await?;
    }
    Ok(())
}

/// Past 64 KiB and 1 MiB, where common line readers give up. A refusal passes; silence leaves a client waiting.
async fn long_messages(s: &Server) -> Verdict {
    for kilobytes in [70, 1_100, 4_300] {
        let what = format!("a request of {kilobytes} kB");
        let request = padded(s, kilobytes * 1000);
        let reply = survives(s, &what, request).await?;
        ensure(reply.is_some(), || {
            Violation::new(format!("{what} got no response")).key(what).unconfirmed()
        })?;
    }
    Ok(())
}

/// A cheap request that carries so many letters. The longest sets the peak of our memory, so it is never copied.
fn padded(s: &Server, letters: usize) -> Outgoing {
    let note = format!("x, {letters} times");
    let abridged = carrying(s, format!("\"{note}\""));
    let (mut bytes, at) =
        (abridged.clone(), String::from_utf8_lossy(&abridged).find(&note).unwrap_or_default());
    bytes.reserve_exact(letters);
    bytes.splice(at..at + note.len(), std::iter::repeat_n(b'x', letters));
    Outgoing { abridged: Some(abridged), ..Outgoing::unlawful(bytes) }
}

async fn calls_before_end_of_input(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let slow = survey.all(Hint::Slow).find(|tool| tool.outcome == Outcome::Result && !tool.asks());
    let tools: Vec<_> = slow.into_iter().chain(survey.quick().take(3)).collect();
    if tools.is_empty() {
        return Err(survey.lacks("returns a result"));
    }
    let calls: Vec<_> = tools.iter().map(|tool| tool.call(s).start()).collect::<Verdict<_>>()?;
    s.connection.link().inspect(|link| link.close_input());
    for (tool, mut call) in tools.iter().zip(calls) {
        let fate = match call.within(s.timing.timeout).await {
            Ok(Some(reply)) if reply.is_result() => continue,
            Ok(Some(reply)) => format!("it got {reply}"),
            Ok(None) | Err(_) => "it got no response".into(),
        };
        let violation =
            Violation::new(format!("a call of {tool} that was read before end of input was dropped: {fate}"));
        let violation =
            violation.showing([call.quote()]).showing(s.connection.recorder().transcript().tail(1));
        return fail(violation.remedy("when stdin closes, finish the requests in flight before exiting"));
    }
    Ok(())
}
