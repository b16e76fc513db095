//! Requests that are lawful HTTP, but not written the way that most clients write them.

use engine::http::Delivery;

use crate::common::http::*;

/// Characters of two, three and four bytes.
const WIDE: &str = "é世🦀";
const BODY_IN_PIECES: [Req; 2] = [http::BODY_IN_PIECES, sse::BODY_IN_PIECES];
const MEDIA_TYPE_VARIANTS: [Req; 2] = [http::MEDIA_TYPE_VARIANTS, sse::MEDIA_TYPE_VARIANTS];

pub fn register(suite: &mut Suite) {
    suite.server(BODY_IN_PIECES, body_in_pieces).alone();
    suite.server(BODY_IN_PIECES, body_of_several_lines).alone();
    suite.server(MEDIA_TYPE_VARIANTS, media_type_variants);
    suite.server(http::HEADER_NAMES_ANY_CASE_LEGACY, header_names_respelled);
}

/// The id has to come back, so it shows how the server decoded the body.
async fn body_in_pieces(s: &Server) -> Verdict {
    type Deliver = fn(Vec<usize>) -> Delivery;
    let deliveries: [(_, Deliver); 3] = [
        ("a body that is not ASCII", |_| Delivery::Whole),
        ("a body that arrives in pieces", Delivery::Pieces),
        ("a chunked body", Delivery::Chunks),
    ];
    for (index, (what, deliver)) in deliveries.into_iter().enumerate() {
        let id = format!("{WIDE}{index}");
        let mut outgoing = s.cheap_request().id(&*id).into_outgoing();
        let inside_characters =
            (0..outgoing.bytes.len()).filter(|at| outgoing.bytes[*at] & 0xC0 == 0x80).collect();
        outgoing.http.get_or_insert_default().delivery = Some(deliver(inside_characters));
        let reply = s.raw(outgoing)?.reply().await.map_err(|stop| stop.after(what))?;
        let echoed = reply.response.as_ref().map_or(Json::MISSING, |response| response.json().get("id"));
        match reply.http_status {
            Some(411) => {}
            _ if !reply.is_result() => return fail(reply.violation(format!("{what} got {reply}")).key(what)),
            _ => ensure(echoed == &*id, || {
                reply.violation(format!("in {what}, the id {id:?} was read as {echoed}")).key(what)
            })?,
        }
    }
    Ok(())
}

/// Only stdio forbids line breaks, so a bridge to it has to take them out.
async fn body_of_several_lines(s: &Server) -> Verdict {
    let (what, body) = ("a body of several lines", format!("{:#}\n", s.cheap_request().into_json()));
    let reply = s.raw(Outgoing::lawful(body))?.reply().await.map_err(|stop| stop.after(what))?;
    ensure(reply.is_result(), || reply.violation(format!("{what} got {reply}")).key(what))
}

async fn media_type_variants(s: &Server) -> Verdict {
    let variants: [(_, &[_]); 7] = [
        (header::CONTENT_TYPE, &["application/json; charset=utf-8"]),
        (header::CONTENT_TYPE, &["application/json;charset=UTF-8"]),
        (header::ACCEPT, &["text/event-stream,application/json"]),
        (header::ACCEPT, &["application/json, text/event-stream;q=0.9"]),
        (header::ACCEPT, &["application/json", "text/event-stream"]),
        (header::CONTENT_TYPE, &["Application/JSON"]),
        (header::ACCEPT, &["Application/JSON, Text/Event-Stream"]),
    ];
    for (name, values) in variants {
        let request =
            s.cheap_request().over_http(|http| values.iter().for_each(|value| http.set.append(name, *value)));
        let reply = request.send().await?;
        let verdict = ensure(reply.is_result(), || {
            let lines: Vec<_> = values.iter().map(|value| format!("`{name}: {value}`")).collect();
            reply
                .violation(format!("a request with {} got {reply}", lines.join(" and ")))
                .key(values.join(" and "))
        });
        s.record(MEDIA_TYPE_VARIANTS, verdict)?;
    }
    Ok(())
}

async fn header_names_respelled(s: &Server) -> Verdict {
    expect_any_case(|| s.cheap_request()).await
}

/// The request gets the same status however the names of its headers are spelled.
pub async fn expect_any_case<'a>(request: impl Fn() -> Request<'a>) -> Verdict {
    fn alternating(name: &str) -> String {
        name.char_indices()
            .map(|(at, c)| if at % 2 == 0 { c.to_ascii_lowercase() } else { c.to_ascii_uppercase() })
            .collect()
    }
    let usual = request().send().await?;
    for spelling in [str::to_ascii_lowercase, str::to_ascii_uppercase, alternating] {
        let reply = request().over_http(|http| http.spelling = Some(spelling)).send().await?;
        ensure(reply.http_status == usual.http_status, || {
            reply.violation(format!(
                "with header names spelled like {}, a request got {reply}",
                spelling(header::VERSION)
            ))
        })?;
    }
    Ok(())
}
