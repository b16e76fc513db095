//! Clients that settle on different versions with one server.

use crate::common::http::*;

pub fn register(suite: &mut Suite) {
    suite
        .server(http::NEGOTIATED_VERSION_SERVED, sessions_of_each_version)
        .also([http::VERSION_HEADER_DEFAULT, resume::NO_PRIMING_FOR_OLDER])
        .alone();
}

async fn sessions_of_each_version(s: &Server) -> Verdict {
    s.record(
        resume::NO_PRIMING_FOR_OLDER,
        skip("it needs a server that streams to a client of an older revision"),
    )?;
    let judged = async {
        for revision in Revisions::HANDSHAKE.iter() {
            let client = s.unopened(revision).await?;
            client.use_as_barrier(s.barrier_method());
            s.record(http::NEGOTIATED_VERSION_SERVED, session_of(s, &client).await)?;
            client.close().await;
        }
        let reply = s.cheap_request().send().await?;
        ensure(reply.http_status != Some(400), || {
            let message =
                format!("once other clients had settled on other versions, a request for {}", s.revision());
            reply.violation(format!("{message} got {reply}")).remedy("keep the version with each session")
        })?;
        let older = Revisions::HANDSHAKE.iter().rfind(|revision| *revision < s.revision());
        for in_header in [Some(s.revision()), older].into_iter().flatten() {
            opening_with_the_header(s, in_header).await?;
        }
        Ok(())
    };
    judged.await.map_err(|stop: Stop| stop.blaming(robustness::STAYS_UP))
}

async fn session_of(s: &Server, client: &Peer) -> Verdict {
    let version = client.revision();
    let opened = client.initialize(version.as_str()).send().await?;
    if opened.result().get("protocolVersion") != version.as_str() {
        return skip(format!("the server does not speak {version}"));
    }
    // Clients name the version even where the revision has no such header.
    let initialized =
        start(client.notification(Method::Initialized).header(header::VERSION, version.as_str()))?;
    prompt_status(client, &initialized).await?;
    let reply = client.cheap_request().header(header::VERSION, version.as_str()).send().await?;
    ensure(reply.http_status != Some(400), || {
        let message = format!(
            "initialize settled on {version}, yet a request with {}: {version} got {reply}",
            header::VERSION
        );
        let evidence = opened.evidence().into_iter().chain(reply.evidence());
        let violation = Violation::new(message).key(version.as_str()).showing(evidence);
        violation
            .warn_only_if(version < Revision::V2025_06_18)
            .remedy("accept in the header each version that initialize accepts")
    })?;
    if version == Revision::V2025_03_26 {
        let bare = client.cheap_request().send().await?;
        let verdict = ensure(bare.http_status != Some(400), || {
            bare.violation(format!(
                "in a session of {version}, a request without {} got {bare}",
                header::VERSION
            ))
        });
        s.record(http::VERSION_HEADER_DEFAULT, verdict)?;
    }
    if version < Revision::V2025_11_25 {
        for stream in
            [opened.exchange, reply.exchange].iter().flatten().filter(|exchange| exchange.is_stream())
        {
            s.record(resume::NO_PRIMING_FOR_OLDER, is_not_primed(stream, version))?;
        }
    }
    Ok(())
}

fn is_not_primed(stream: &Exchange, version: Revision) -> Verdict {
    let is_empty =
        |event: &Event| event.is_named("message") && event.data.is_some() && event.payload().is_none();
    ensure(!stream.events().iter().any(|arrival| is_empty(&arrival.event)), || {
        about(stream, format!("a client of {version} got a priming event with empty data, which older clients fail to parse as JSON"))
            .remedy("prime a stream only from 2025-11-25")
    })
}

/// The header is not asked of `initialize`, but many clients send it. One that disagrees with the body may be
/// refused, but it is the body that asks for a version.
async fn opening_with_the_header(s: &Server, in_header: Revision) -> Verdict {
    let (client, version) = (s.unopened(s.revision()).await?, s.revision().as_str());
    let reply = client.initialize(version).header(header::VERSION, in_header.as_str()).send().await?;
    client.close().await;
    let answered = reply.result().get("protocolVersion");
    let outcome = match reply.http_status {
        Some(400) if in_header == s.revision() => reply.to_string(),
        _ if reply.is_result() && answered != version => format!("the version {answered}"),
        _ => return Ok(()),
    };
    let message =
        format!("initialize for {version} got {outcome} when it had {}: {in_header}", header::VERSION);
    fail(reply.violation(message).key("initialize").warn_only())
}
