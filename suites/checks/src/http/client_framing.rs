//! Framing on HTTP that is lawful but awkward.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use protocol::framing::sse::Event;
use protocol::http::JSON;
use reference::http::layer::{after, around, on_event, on_piece, on_stream};
use reference::http::{Layer, Piece, Replies};

use crate::common::quirks::{Quirk, quirk, understands, with_wide_text};
use crate::prelude::*;

static READS_EVENTS: [Req; 2] = [http::CLIENT_READS_BOTH, sse::CLIENT_READS_EVENTS];

pub fn register(suite: &mut Suite) {
    let others = [http::CLIENT_IGNORES_COMMENTS, jsonrpc::UNICODE_TEXT, robustness::STAYS_UP];
    suite.client(READS_EVENTS, awkward_events).also(others);
    suite.client(READS_EVENTS, events_ended_by_cr);
    suite.client(http::CLIENT_READS_BOTH, other_replies_than_the_usual);
    suite.client(http::CLIENT_READS_BOTH, json_replies).also([
        http::HEADER_NAMES_ANY_CASE,
        jsonrpc::UNICODE_TEXT,
        robustness::STAYS_UP,
    ]);
}

/// The layer that is added first has the last word, so those that work on bytes come before the rest.
async fn awkward_events(c: &Client) -> Verdict {
    let comments = [http::CLIENT_IGNORES_COMMENTS, READS_EVENTS[0], READS_EVENTS[1]];
    let mut quirks = vec![
        quirk(READS_EVENTS, "responses as server-sent events", |scripted| scripted),
        quirk(READS_EVENTS, "events that arrive in small pieces", |scripted| {
            with_wide_text(scripted).layer(in_pieces())
        }),
        quirk(READS_EVENTS, "events whose lines end in CRLF", |scripted| {
            scripted.layer(as_text(|event| event.replace('\n', "\r\n")))
        }),
        quirk(comments, "comment lines before and inside events", |scripted| {
            scripted.layer(as_text(|event| {
                format!(":\n\n: keep-alive\n{}", event.replacen('\n', "\n: data: {\n", 1))
            }))
        }),
        quirk(READS_EVENTS, "data fields with no space after the colon", |scripted| {
            scripted.layer(as_text(|event| event.replace("data: ", "data:")))
        }),
        quirk(READS_EVENTS, "blank lines and unknown fields between events", |scripted| {
            scripted.layer(as_text(|event| format!("\n\nunheard-of: 1\n\n{event}")))
        }),
        quirk(READS_EVENTS, "a message spread over several data lines", |scripted| {
            scripted.layer(multi_line_data())
        }),
        quirk(READS_EVENTS, "events with no name, which means message", |scripted| {
            scripted.layer(on_event(|_, event| drop(event.name.take_if(|name| name == "message"))))
        }),
        quirk(READS_EVENTS, "the content type text/event-stream; charset=utf-8", |scripted| {
            scripted.layer(charset())
        }),
        quirk(robustness::STAYS_UP, "a stream that stays open after its response", |scripted| {
            scripted.layer(on_stream(|_, pieces| pieces.chain(stream::pending()).boxed_local()))
        }),
        quirk(robustness::STAYS_UP, "events named ping that hold no message", |scripted| {
            scripted
                .layer(ahead_of_messages(Event { name: Some("ping".into()), ..Event::message("keep-alive") }))
        }),
        quirk(robustness::STAYS_UP, "events with empty data", |scripted| {
            scripted.layer(ahead_of_messages(Event::message("")))
        }),
        line_separators(),
    ];
    if c.transport() == Transport::Sse {
        let what = "responses that arrive before their POST is acknowledged";
        quirks.push(quirk(robustness::STAYS_UP, what, |scripted| scripted.layer(late_acknowledgement())));
    }
    understands(c, streaming, quirks).await
}

async fn events_ended_by_cr(c: &Client) -> Verdict {
    // A parser may wait for the byte after a CR, in case it is an LF. The comment supplies one.
    let change =
        |scripted: ScriptedServer| scripted.layer(as_text(|event| event.replace('\n', "\r") + ":\r"));
    understands(c, streaming, vec![quirk(READS_EVENTS, "events whose lines end in a lone CR", change)]).await
}

async fn json_replies(c: &Client) -> Verdict {
    let any_case = [http::HEADER_NAMES_ANY_CASE, http::CLIENT_READS_BOTH];
    let quirks = vec![
        quirk(http::CLIENT_READS_BOTH, "responses as application/json", with_wide_text),
        quirk(any_case, "header names in upper case", |scripted| {
            scripted.layer(after(|_, response| response.head.headers.respell(str::to_ascii_uppercase)))
        }),
        quirk(http::CLIENT_READS_BOTH, "the content type application/json; charset=utf-8", |scripted| {
            scripted.layer(charset())
        }),
        quirk(robustness::STAYS_UP, "status 202 with a content type and no body", |scripted| {
            scripted.layer(after(|_, response| {
                if response.head.status == StatusCode::ACCEPTED {
                    response.head.headers.set(header::CONTENT_TYPE, JSON);
                }
            }))
        }),
        line_separators(),
    ];
    understands(c, || ScriptedServer::new().http_with(|http| http.replies = Replies::Json), quirks).await
}

/// A client that trips over our usual replies looks like a driver that calls no tools, and all else is skipped.
/// It gives itself away by calling them when the replies take another form.
async fn other_replies_than_the_usual(c: &Client) -> Verdict {
    if c.plain().called(NEXT_STEP) {
        return Ok(());
    }
    let with_replies = |replies| ScriptedServer::plain().http_with(|http| http.replies = replies);
    let others = match c.revision().is_stateless() {
        true => vec![("responses as application/json", with_replies(Replies::Stream))],
        false => vec![
            (
                "events that have an id, or empty data",
                ScriptedServer::plain().http_with(|http| http.event_ids = false),
            ),
            ("responses as server-sent events", with_replies(Replies::Json)),
        ],
    };
    for (usual, other) in others {
        if c.launch_anyway(other.brief()).await?.called(NEXT_STEP) {
            let record = c.launch_anyway(ScriptedServer::plain().brief()).await?;
            return ensure(record.called(NEXT_STEP), || {
                let message =
                    format!("given {usual}, the client did not go on to call a tool: it {}", record.end);
                record.violation(message).key(usual).unconfirmed()
            });
        }
    }
    skip("the driver does not call the tools that it is shown")
}

fn streaming() -> ScriptedServer {
    ScriptedServer::new().http_with(|http| http.replies = Replies::Stream)
}

/// JSON leaves these unescaped, and the line readers of some runtimes break at them.
pub fn line_separators() -> Quirk {
    quirk(jsonrpc::UNICODE_TEXT, "a string with the characters U+2028, U+2029 and U+0085", |scripted| {
        scripted.intercept(on_result(Method::ListTools, |list| {
            list["tools"][0]["description"] = "One\u{2028}two\u{2029}three\u{85}four.".into();
        }))
    })
}

fn charset() -> impl Layer {
    after(|_, response| {
        let headers = &mut response.head.headers;
        if let Some(bare) = headers.text(header::CONTENT_TYPE) {
            headers.set(header::CONTENT_TYPE, format!("{bare}; charset=utf-8"));
        }
    })
}

fn ahead_of_messages(extra: Event) -> impl Layer {
    on_piece(move |_, piece| match piece.message() {
        Value::Null => vec![piece],
        _ => vec![Piece::Event(extra.clone()), piece],
    })
}

fn late_acknowledgement() -> impl Layer {
    around(async |request, next| {
        let response = next.run(request).await;
        if response.head.status == StatusCode::ACCEPTED {
            sleep(Timing::BRIEF_DELAY).await;
        }
        response
    })
}

fn multi_line_data() -> impl Layer {
    on_event(|_, event| {
        let message = event.payload().and_then(|data| serde_json::from_slice::<Value>(data).ok());
        event.data = message.map(|message| format!("{message:#}").into()).or(event.data.take());
    })
}

fn bytes_of(piece: Piece) -> Bytes {
    match piece {
        Piece::Event(event) => event.to_bytes(),
        Piece::Raw(bytes) => bytes,
        Piece::Cut => Bytes::new(),
    }
}

fn as_text(rewrite: fn(&str) -> String) -> impl Layer {
    on_piece(move |_, piece| vec![Piece::Raw(rewrite(&String::from_utf8_lossy(&bytes_of(piece))).into())])
}

/// Cuts inside wide characters, between CR and LF, and after each LF.
fn in_pieces() -> impl Layer {
    on_stream(|_, pieces| {
        let cut = |piece| {
            let bytes = bytes_of(piece);
            let parts = bytes.split_inclusive(|byte| matches!(byte, b'\r' | b'\n' | 0xC0..));
            stream::iter(parts.map(|part| Piece::Raw(bytes.slice_ref(part))).collect::<Vec<_>>())
        };
        let spaced = async |piece| {
            sleep(Timing::BETWEEN_WRITES).await;
            piece
        };
        pieces.flat_map(cut).then(spaced).boxed_local()
    })
}
