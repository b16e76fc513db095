//! Clients that read only the commonest framing.

use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    faults.client(stdio::SPLIT_WRITES, || {
        reading(|bytes, _| *bytes = String::from_utf8_lossy(bytes).into_owned().into())
    });
    faults.client(stdio::CRLF_TOLERATED, || choking_on("\r"));
    faults
        .client(stdio::JOINED_WRITES, || {
            reading(|bytes, _| {
                bytes.truncate(bytes.iter().position(|b| *b == b'\n').map_or(bytes.len(), |at| at + 1))
            })
        })
        .on(LEGACY)
        .causes([
            jsonrpc::REQUEST_ANSWERED,
            robustness::STAYS_UP,
            robustness::INVALID_INPUT,
            robustness::BAD_BYTES,
            robustness::DEEP_NESTING,
        ]);
    faults.client(jsonrpc::UNICODE_TEXT, || {
        reading(|bytes, _| {
            if let Ok(text) = str::from_utf8(bytes) {
                *bytes = text.replace('\u{2028}', "\n").into();
            }
        })
    });

    let needs_names = || event(|event, _| Flow::drop_if(event.name.is_none() && event.data.is_some()));
    faults.client(http::CLIENT_READS_BOTH, || choking_on("\r")).named("cr");
    faults.client(http::CLIENT_READS_BOTH, || choking_on("data:{")).named("no-space");
    faults
        .client(http::CLIENT_READS_BOTH, || {
            event(|event, _| Flow::drop_if(event.data.as_ref().is_some_and(|data| data.contains(&b'\n'))))
        })
        .named("multi-line");
    faults
        .client(http::CLIENT_READS_BOTH, || {
            responded(|head, _| {
                Flow::drop_if(head.headers.text(header::CONTENT_TYPE).is_some_and(|it| it.contains(';')))
            })
        })
        .named("charset");
    faults.client(sse::CLIENT_READS_EVENTS, needs_names);
    faults.client(http::CLIENT_IGNORES_COMMENTS, || choking_on_line(|line| line.starts_with(b":")));
    faults.client(http::HEADER_NAMES_ANY_CASE, || {
        responded(|head, _| {
            Flow::drop_if(head.headers.iter().any(|(name, _)| !name.contains(char::is_lowercase)))
        })
    });
}
