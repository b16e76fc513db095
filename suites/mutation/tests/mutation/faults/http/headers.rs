use std::net::Ipv4Addr;

use protocol::http::{Headers, mirror};
use protocol::json::Document;

use super::common::*;

pub fn register(faults: &mut Mutants) {
    security(faults);
    versions(faults);
    mirrored(faults);
    params(faults);
}

fn ignoring_origin(when: fn(&Request) -> bool) -> impl Fn() -> Rc<dyn Layer> {
    move || {
        Rc::new(before(move |request| {
            if when(request) {
                request.head.headers.remove(header::ORIGIN);
            }
        }))
    }
}

fn security(faults: &mut Mutants) {
    let validated = http::ORIGIN_VALIDATED;
    faults.http(validated, ignoring_origin(|_| true));
    faults
        .http(
            validated,
            ignoring_origin(|r| r.header(header::ORIGIN).is_some_and(|o| o.starts_with("http://localhost"))),
        )
        .named("prefix");
    faults
        .http(
            validated,
            ignoring_origin(|r| {
                r.header(header::ORIGIN).and_then(|o| o.strip_prefix("http://")) == r.header(header::HOST)
            }),
        )
        .named("same-as-host");
    faults.http(validated, ignoring_origin(is_get)).on(LEGACY).named("get");
    faults.http(validated, ignoring_origin(is_delete)).on(LEGACY).named("delete");
    faults.http(validated, ignoring_origin(|r| !r.is(Method::Initialize))).on(LEGACY).named("only-at-first");
    faults.http(sse::ORIGIN_VALIDATED, ignoring_origin(is_get)).on(Revision::V2024_11_05);
    faults
        .http(sse::ORIGIN_VALIDATED, ignoring_origin(|r| !is_get(r)))
        .on(Revision::V2024_11_05)
        .named("post");
    faults.http(http::ORIGIN_403, || restatus(403, StatusCode::BAD_REQUEST));
    let in_a_session = |request: &Request, response: &mut Response| {
        if response.head.status == 403 && session_of(request).is_some() {
            response.head.status = StatusCode::BAD_REQUEST;
        }
    };
    faults.http(http::ORIGIN_403, move || after(in_a_session)).on(LEGACY).named("in-a-session");

    let everywhere = Options { address: Ipv4Addr::UNSPECIFIED, ..Options::default() };
    let public = Options { host: "reference.invalid", ..Options::default() };
    for (requirement, options) in [
        (http::BIND_LOOPBACK, everywhere),
        (sse::BIND_LOOPBACK, everywhere),
        (http::AUTHENTICATES, public),
        (sse::AUTHENTICATES, public),
    ] {
        let fault = faults.server(requirement, || ()).http_options(options);
        if fault.transport == Transport::Sse {
            fault.on(Revision::V2024_11_05);
        }
    }
    let hidden = || cors("Content-Type, MCP-Protocol-Version, Mcp-Session-Id", "Date");
    faults.http(http::CORS_COVERS_HEADERS, hidden).on(LEGACY).named("session-id-hidden");
    faults
        .http(http::CORS_COVERS_HEADERS, || cors("Content-Type, MCP-Protocol-Version", ""))
        .named("mirrored");
}

/// Supplies the version header that `version` gives, if it gives one.
fn assuming(version: fn(&Request) -> Option<&str>) -> impl Fn() -> Rc<dyn Layer> {
    move || {
        Rc::new(before(move |request| {
            if let Some(version) = version(request).map(String::from) {
                request.head.headers.set(header::VERSION, version);
            }
        }))
    }
}

fn versions(faults: &mut Mutants) {
    let stateless = Config::speaking(Revisions::STATELESS);
    faults.http(http::VERSION_HEADER_DEFAULT, || {
        let lacks_it = |r: &Request| session_of(r).is_some() && !r.head.headers.has(header::VERSION);
        overruling(move |r| lacks_it(r) && r.awaits_response(), StatusCode::BAD_REQUEST)
    });
    let bad = http::BAD_VERSION_400_LEGACY;
    faults.http(bad, assuming(|r| is_get(r).then_some("2025-11-25"))).named("on-get").only_warns();
    faults.http(bad, assuming(|r| is_delete(r).then_some("2025-11-25"))).named("on-delete").only_warns();
    faults
        .http(bad, assuming(|r| is_one_way(r).then_some("2025-11-25")))
        .named("on-notifications")
        .only_warns();
    negotiation(faults);
    faults
        .http(
            http::BAD_VERSION_400_LEGACY,
            assuming(|r| r.header(header::SESSION_ID).and(Some("2025-11-25"))),
        )
        .named("ignored");
    faults
        .http(http::VERSION_HEADER_MISSING, assuming(|r| r.header(header::VERSION).or(Some("2026-07-28"))))
        .config(stateless);
    let from_the_body = assuming(|r| {
        r.header(header::VERSION).and(r.message["params"]["_meta"][meta_key::PROTOCOL_VERSION].as_str())
    });
    faults.http(http::VERSION_MISMATCH_REJECTED, from_the_body);

    faults
        .http(
            http::VERSION_HEADER_MISSING,
            assuming(|r| {
                r.header(header::VERSION)
                    .or(r.message["params"]["_meta"][meta_key::PROTOCOL_VERSION].as_str())
            }),
        )
        .config(Config::speaking(Revisions::since(Revision::V2025_06_18)))
        .named("in-both-eras")
        .only_warns();

    let echo = |request: &Request, response: &mut Response| {
        if let Some(id) = request.head.headers.get(header::SESSION_ID) {
            response.head.headers.set(header::SESSION_ID, id.clone());
        }
    };
    faults.http(session::ID_IGNORED, move || after(echo)).config(stateless);
    let refuse = || instead(|r| is_resumption(r).then(|| Response::empty(StatusCode::BAD_REQUEST)));
    faults.http(resume::LAST_EVENT_ID_IGNORED, refuse).config(stateless);
}

fn negotiation(faults: &mut Mutants) {
    let served = http::NEGOTIATED_VERSION_SERVED;
    let refusing_header = |refused: fn(&Request, &str) -> bool| {
        move || {
            let applies =
                move |r: &Request| r.header(header::VERSION).is_some_and(|version| refused(r, version));
            overruling(applies, StatusCode::BAD_REQUEST)
        }
    };
    faults.http(served, refusing_header(|_, version| version < LEGACY.as_str())).named("only-the-newest");
    faults
        .http(served, refusing_header(|_, version| version == "2024-11-05"))
        .named("not-the-first")
        .only_warns();
    faults
        .http(served, refusing_header(|r, _| r.is(Method::Initialize)))
        .named("not-on-initialize")
        .only_warns();
    let header_wins = |request: &mut Request| {
        if let Some(version) = request.header(header::VERSION).filter(|_| request.is(Method::Initialize)) {
            let mut message = request.message.clone();
            message["params"]["protocolVersion"] = version.into();
            request.body = message.to_string().into();
        }
    };
    faults.http(served, move || before(header_wins)).named("header-over-body").only_warns();
    faults.http(http::HEADER_NAMES_ANY_CASE_LEGACY, || {
        before(|request| {
            if request.head.headers.iter().all(|(name, _)| name != header::SESSION_ID) {
                request.head.headers.remove(header::SESSION_ID);
            }
        })
    });
}

/// Puts the right value in each mirrored header that `overlooked` accepts, given its name and the value that was sent.
fn overlooking(overlooked: fn(&str, Option<&[u8]>, &[u8]) -> bool) -> impl Fn() -> Rc<dyn Layer> {
    move || {
        Rc::new(before(move |request| {
            let params = ["Region", "Shard", "Urgent"].map(|name| mirror::Param {
                header: format!("Mcp-Param-{name}"),
                path: vec![name.to_lowercase()],
            });
            let mut right = Headers::default();
            mirror::add_headers(&mut right, Document::from(&request.message).root(), &params);
            for (name, value) in right.iter() {
                if overlooked(name, request.head.headers.get(name).map(|sent| &sent[..]), value) {
                    request.head.headers.set(name.to_owned(), value.clone());
                }
            }
        }))
    }
}

/// Rewrites `Mcp-Name` where `mend` has another value for it.
fn before_decoding(mend: fn(&str) -> Option<String>) -> impl Fn() -> Rc<dyn Layer> {
    move || {
        Rc::new(before(move |request| {
            if let Some(mended) = request.header(header::NAME).and_then(mend) {
                request.head.headers.set(header::NAME, mended);
            }
        }))
    }
}

/// Makes the server find a mismatch in each request that `refused` accepts.
fn refusing(refused: fn(&Request) -> bool) -> impl Fn() -> Rc<dyn Layer> {
    move || {
        Rc::new(before(move |request| {
            if refused(request) {
                request.head.headers.remove(header::METHOD);
            }
        }))
    }
}

fn mirrored(faults: &mut Mutants) {
    let (missing, mismatch) = (http::MISSING_HEADER_REJECTED, http::HEADER_MISMATCH_REJECTED);
    faults
        .http(missing, overlooking(|name, sent, _| name == header::METHOD && sent.is_none()))
        .named("method");
    faults.http(missing, overlooking(|name, sent, _| name == header::NAME && sent.is_none())).named("name");
    faults
        .http(mismatch, overlooking(|name, sent, _| name == header::METHOD && sent.is_some()))
        .named("method");
    faults.http(mismatch, overlooking(|name, sent, _| name == header::NAME && sent.is_some())).named("name");
    let any_case = overlooking(|_, sent, right| {
        sent.is_some_and(|sent| sent.eq_ignore_ascii_case(right) && !sent.starts_with(b"=?"))
    });
    faults.http(mismatch, any_case).named("case");
    let invalid = http::HEADER_INVALID_CHARS;
    faults.http(invalid, overlooking(|_, sent, _| sent.is_some_and(|sent| !sent.is_ascii())));
    faults
        .http(
            invalid,
            overlooking(|name, sent, _| name == header::NAME && sent.is_some_and(|sent| !sent.is_ascii())),
        )
        .named("name")
        .only_warns();
    let decoded = http::HEADER_VALUE_DECODED;
    faults
        .http(decoded, refusing(|r| r.header(header::NAME).is_some_and(|name| name.starts_with("=?base64?"))))
        .named("never");
    faults
        .http(
            decoded,
            before_decoding(|sent| {
                sent.get(..9)
                    .is_some_and(|start| start.eq_ignore_ascii_case("=?base64?"))
                    .then(|| format!("=?base64?{}", &sent[9..]))
            }),
        )
        .named("any-case");
    faults
        .http(
            decoded,
            before_decoding(|sent| {
                let inner = sent.strip_prefix("=?base64?")?.strip_suffix("?=")?;
                Some(format!(
                    "=?base64?{}?=",
                    inner.replace(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c), "")
                ))
            }),
        )
        .named("leniently")
        .only_warns();
    faults
        .http(
            decoded,
            refusing(|r| {
                r.head
                    .headers
                    .iter()
                    .any(|(_, sent)| sent.starts_with(b"=?base64?") && !sent.ends_with(b"?="))
            }),
        )
        .named("without-its-suffix");
    faults.http(
        http::HEADER_NAMES_ANY_CASE,
        refusing(|r| r.head.headers.iter().all(|(name, _)| name != header::METHOD)),
    );
}

fn params(faults: &mut Mutants) {
    faults
        .http(http::PARAM_VALIDATED, overlooking(|name, sent, _| name.contains("Param") && sent.is_none()))
        .named("missing");
    faults
        .http(http::PARAM_VALIDATED, overlooking(|name, sent, _| name.ends_with("Urgent") && sent.is_some()))
        .named("boolean");
    faults.http(
        http::PARAM_NOT_EXPECTED,
        refusing(|r| r.message["params"]["arguments"].get("shard") == Some(&Value::Null)),
    );
    faults
        .http(http::PARAM_NUMERIC_COMPARE, refusing(|r| r.message["params"]["arguments"]["shard"].is_f64()));
}
