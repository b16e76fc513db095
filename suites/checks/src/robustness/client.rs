//! What a client has to take in its stride: things that it does not know, and input that is plainly broken.

use reference::Wire;
use reference::intercept::{on_capabilities, on_outgoing};

use crate::common::quirks::{Quirk, ahead, quirk, understands};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    use robustness::*;
    let others = [meta::UNKNOWN_KEYS_TOLERATED, meta::INFO_NOT_BEHAVIOUR, stdio::JOINED_WRITES, STAYS_UP];
    suite.client(capability::OPEN_SET, unknown_but_lawful).also(others).also(http::CLIENT_READS_BOTH);
    suite.client(INVALID_INPUT, invalid_messages).also(cancel::INVALID_IGNORED);
    suite.client(BAD_BYTES, bad_bytes);
    suite.client(LONG_MESSAGE, large_messages).also(DEEP_NESTING);
}

async fn unknown_but_lawful(c: &Client) -> Verdict {
    let mut quirks = vec![
        quirk(capability::OPEN_SET, "server capabilities that no revision defines", |scripted| {
            scripted.intercept(on_capabilities(|declared| {
                declared["com.example/unheard-of"] = json!({"depth": [1, 2]});
                declared["experimental"] = json!({"com.example/trial": {"on": true}});
                declared["tools"]["unheardOf"] = true.into();
            }))
        }),
        in_results(meta::UNKNOWN_KEYS_TOLERATED, "results with _meta keys of the server's own", |result| {
            result["_meta"]["com.example/note"] = json!({"nested": [1, null]});
        }),
        in_results(robustness::STAYS_UP, "results with members that no revision defines", |result| {
            result["unheardOf"] = json!([{}]);
        }),
        in_results(meta::INFO_NOT_BEHAVIOUR, "another name and version for the server", |result| {
            if let Some(info) = result["_meta"].get_mut(meta_key::SERVER_INFO) {
                *info = json!({"name": "Some Other Server", "version": "nightly"});
            }
        }),
        ahead(robustness::STAYS_UP, "a notification that no revision defines", unknown_notification),
        ahead(
            [stdio::JOINED_WRITES, robustness::STAYS_UP],
            "notifications in one write with a response",
            news,
        ),
    ];
    if !c.revision().is_stateless() {
        // A server may log before the handshake is over, and any stream may carry that ahead of its response.
        let judges = [http::CLIENT_READS_BOTH, robustness::STAYS_UP];
        quirks.push(quirk(judges, "a log message ahead of the answer to initialize", |scripted| {
            scripted.intercept(on_request(Method::Initialize, |_, wire| {
                wire.notify(Method::Log, json!({"level": "info", "data": "Starting."}));
            }))
        }));
    }
    understands(c, ScriptedServer::new, quirks).await
}

fn in_results(judges: Req, what: &'static str, change: fn(&mut Value)) -> Quirk {
    quirk(judges, what, move |scripted| {
        scripted.intercept(on_outgoing(move |message, _| {
            let Some(result) = message.get_mut("result") else { return };
            if result.get("capabilities").or(result.get("tools")).is_some() {
                result["_meta"] = result.get("_meta").cloned().unwrap_or(json!({}));
                change(result);
            }
        }))
    })
}

fn unknown_notification(wire: &Wire) {
    wire.notify("notifications/com.example/unheard-of", json!({"detail": 1}));
}

/// A stateless client is told only what it has asked for.
fn news(wire: &Wire) {
    if wire.revision().is_stateless() {
        return unknown_notification(wire);
    }
    for data in [json!("Listing."), json!({"count": [1, 2]}), json!(0)] {
        wire.notify(Method::Log, json!({"level": "emergency", "data": data}));
    }
}

async fn invalid_messages(c: &Client) -> Verdict {
    use robustness::INVALID_INPUT;
    let mut quirks = vec![
        ahead(INVALID_INPUT, "text that is not JSON", |wire| wire.send_frame("Server started on stdio")),
        ahead(INVALID_INPUT, "JSON that is not a message", |wire| {
            ["null", "42", "{}", "[]"].into_iter().for_each(|json| wire.send_frame(json));
        }),
        ahead(INVALID_INPUT, "notifications with ill-typed params, or an unknown progress token", |wire| {
            wire.notify(Method::Log, json!({"level": 7}));
            wire.notify(Method::Progress, json!({"progressToken": "never-issued", "progress": 1}));
        }),
        ahead(
            cancel::INVALID_IGNORED,
            "cancellations that are malformed or name an unknown request",
            |wire| {
                let all = [json!({"requestId": "never-sent"}), json!({}), json!({"requestId": {}})];
                all.into_iter().for_each(|params| wire.notify(Method::Cancelled, params));
            },
        ),
    ];
    // On a request's own stream, a client may take any response for the one that it waits for.
    if c.transport() != Transport::Http {
        quirks.push(ahead(INVALID_INPUT, "responses to requests that it never sent", |wire| {
            wire.send(json!({"jsonrpc": "2.0", "id": 987_654, "result": {}}));
            wire.send(
                json!({"jsonrpc": "2.0", "id": "never-sent", "error": {"code": -32603, "message": "No"}}),
            );
        }));
    }
    understands(c, || ScriptedServer::new().unlawful(), quirks).await
}

async fn bad_bytes(c: &Client) -> Verdict {
    let quirks = vec![
        ahead(robustness::BAD_BYTES, "a message with bytes that are not UTF-8", |wire| {
            wire.send_frame(carrying(b"\"a\xff\xc3(\""));
        }),
        ahead(robustness::BAD_BYTES, "messages with a lone surrogate escape and the number 1e999", |wire| {
            wire.send_frame(carrying(br#""\ud800""#));
            wire.send_frame(carrying(b"1e999"));
        }),
    ];
    understands(c, || ScriptedServer::new().unlawful(), quirks).await
}

/// Past 64 KiB and 1 MiB, where common line readers give up.
async fn large_messages(c: &Client) -> Verdict {
    let quirks = vec![
        quirk(robustness::LONG_MESSAGE, "a response of 1.2 MB", |scripted| {
            scripted.intercept(on_result(Method::ListTools, |list| {
                list["tools"][0]["description"] = "Long. ".repeat(200_000).into();
            }))
        }),
        ahead(robustness::DEEP_NESTING, "a notification nested 5000 levels deep", |wire| {
            wire.send_frame(carrying(format!("{}{}", "[".repeat(5000), "]".repeat(5000)).as_bytes()));
        }),
    ];
    understands(c, || ScriptedServer::new().unlawful(), quirks).await
}

/// A log notification with `json` as its data.
fn carrying(json: &[u8]) -> Vec<u8> {
    [br#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"#, json, b"}}"]
        .concat()
}
