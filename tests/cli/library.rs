//! The library, on small servers of its own. `examples/rmcp` tries it on a real one.

use std::convert::Infallible;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Request, Response};
use mcp_caliper::{Failure, Level, Report, Server, Session, Status, Transport};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::sandbox::{CALIPER, Sandbox};

/// The answer of a server that lists one tool, and that panics in a task of its own at `boom`.
async fn answer(request: &[u8]) -> Option<String> {
    let request: Value = serde_json::from_slice(request).ok()?;
    let (member, value) = match request["method"].as_str()? {
        "initialize" => {
            let info = json!({"name": "tiny", "version": "1"});
            (
                "result",
                json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}),
            )
        }
        "ping" => ("result", json!({})),
        "tools/list" => ("result", json!({"tools": [{"name": "erase", "inputSchema": {"type": "object"}}]})),
        "boom" => {
            tokio::spawn(async { panic!("the kettle is {}", "empty") });
            std::future::pending().await
        }
        _ => ("error", json!({"code": -32601, "message": "no such method"})),
    };
    Some(json!({"jsonrpc": "2.0", "id": request.get("id")?, member: value}).to_string())
}

async fn serve(stream: DuplexStream) -> std::io::Result<()> {
    serve_noting(stream, |_| ()).await
}

async fn serve_noting(stream: DuplexStream, note: impl Fn(&str)) -> std::io::Result<()> {
    let mut lines = BufReader::new(stream).lines();
    while let Some(line) = lines.next_line().await? {
        note(&line);
        if let Some(answer) = answer(line.as_bytes()).await {
            lines.get_mut().write_all(format!("{answer}\n").as_bytes()).await?;
        }
    }
    Ok(())
}

#[derive(Clone)]
struct Service;

impl tower_service::Service<Request<Incoming>> for Service {
    type Response = Response<String>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Incoming>) -> Self::Future {
        Box::pin(async move {
            let (is_post, body) = (request.method() == "POST", request.collect().await.unwrap().to_bytes());
            let answer = answer(&body).await;
            let status = if is_post { answer.as_ref().map_or(202, |_| 200) } else { 405 };
            let response = Response::builder().status(status).header("Content-Type", "application/json");
            Ok(response.body(answer.unwrap_or_default()).unwrap())
        })
    }
}

/// Narrows a run to the test's own scenarios.
fn own(server: Server) -> Server {
    server.revision("2025-11-25").only("own.*").timeout(Duration::from_secs(60))
}

#[track_caller]
fn assert_check(report: &Report, id: &str, status: Status, text: &str) {
    let found =
        report.checks().any(|check| check.id == id && check.status == status && check.message.contains(text));
    assert!(found, "{id} should be {status:?} with {text:?}:\n{report}");
}

async fn pings(session: &Session) -> Result<(), Failure> {
    session.request("ping", Value::Null).await?.expect_result().map(drop)
}

#[test]
fn a_panic_in_a_spawned_task_fails_with_its_message() {
    for server in [Server::stdio(serve), Server::service("/mcp", || Service)] {
        let server = own(server).only("in-process.*");
        assert_check(
            &server.clone().scenario("own.pings", pings).run(),
            "in-process.no-panic",
            Status::Pass,
            "",
        );
        let report = server
            .scenario("own.boom", async |s: &Session| s.request("boom", Value::Null).await.map(drop))
            .run();
        assert_check(&report, "in-process.no-panic", Status::Fail, "the kettle is empty");
        assert_check(&report, "own.boom", Status::Fail, "panicked at tests");
    }
}

#[test]
fn a_server_that_cannot_be_made_has_no_verdict() {
    let stdio = Server::stdio(|_| -> std::future::Ready<()> { panic!("no database") });
    for server in [stdio, Server::service("/", || -> Service { panic!("no database") })] {
        let report = server.run();
        assert!(report.error().unwrap().contains("no database"), "{report}");
    }
}

#[test]
fn scenarios_of_ones_own() {
    let report = own(Server::command(CALIPER).args(["reference"]))
        .scenario("own.passes", async |s: &Session| {
            s.notify("notifications/own", json!({"a": 1}))?;
            s.request("own/unknown", Value::Null).await?.expect_error(-32601)?;
            let refusal = s.raw("{not json").await?;
            s.expect(refusal.is_some_and(|reply| reply.expect_error(-32700).is_ok()), "no parse error")
        })
        .scenario("own.fails", async |s: &Session| {
            s.request("own/unknown", Value::Null).await?.expect_result().map(drop)
        })
        .scenario("own.asserts", async |s: &Session| {
            assert_eq!(s.revision(), "tomorrow");
            Ok(())
        })
        .scenario("own.writes", async |s: &Session| {
            s.request("tools/call", json!({"name": "erase"})).await.map(drop)
        })
        .scenario("own.parses", async |_: &Session| Ok("x".parse::<u8>().map(drop)?))
        .run();
    assert_check(&report, "own.passes", Status::Pass, "");
    assert_check(&report, "own.fails", Status::Fail, "got error -32601");
    assert_check(&report, "own.asserts", Status::Fail, "tomorrow");
    assert_check(&report, "own.writes", Status::Pass, "");
    assert_check(&report, "own.parses", Status::Fail, "invalid digit");
    assert_check(&report, "tools.shape", Status::Pass, "");
    let failure = report.checks().find(|check| check.id == "own.fails").unwrap();
    assert_eq!(
        (failure.level, failure.transport, failure.evidence.len()),
        (Level::Must, Transport::Stdio, 2)
    );
    assert!(report.to_string().contains(r#""method":"own/unknown""#), "the exchange is shown:\n{report}");
}

#[test]
#[should_panic(expected = "FAIL  own.fails  must · 2025-11-25 · stdio\n      it was meant to")]
fn a_failure_is_in_the_panic() {
    own(Server::stdio(serve))
        .scenario("own.fails", async |s: &Session| s.expect(false, "it was meant to"))
        .assert_conforms();
}

#[test]
fn a_baseline_excuses_and_out_writes() {
    let sandbox = Sandbox::new();
    sandbox.write("known.toml", "[[known]]\nid = 'own.fails'");
    let server = own(Server::stdio(serve)).scenario("own.fails", async |s: &Session| s.expect(false, "no"));
    server.baseline(sandbox.path("known.toml")).out(sandbox.path("out")).assert_conforms();
    assert!(sandbox.read("out/report.md").contains("Known failures"));
}

#[tokio::test]
async fn the_async_form_leaves_the_runtime_free_to_serve() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let (socket, service) = (
                hyper_util::rt::TokioIo::new(socket),
                hyper_util::service::TowerToHyperService::new(Service),
            );
            tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(socket, service));
        }
    });
    own(Server::url(url)).scenario("own.pings", pings).assert_conforms_async().await;
}

#[test]
fn a_wrong_option_is_named() {
    let server = Server::stdio(serve);
    for (server, error) in [
        (server.clone().revision("2025"), "unknown revision \"2025\""),
        (server.clone().only("tool.shape"), "the nearest is tools.shape"),
        (server.clone().args(["a"]), "`args` is only for `command`"),
        (server.clone().header("A", "b"), "`header` and `token` are only for"),
        (server.clone().baseline("absent.toml"), "cannot read absent.toml"),
        (server.clone().settings("absent.toml"), "cannot read absent.toml"),
        (server.scenario("tools.shape", pings), "another check has the id"),
    ] {
        let report = server.run();
        assert!(!report.passed() && report.error().unwrap().contains(error), "{report}");
    }
}

#[test]
fn a_scenario_opens_no_tool_to_the_suite() {
    let calls = std::sync::Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let server = Server::stdio(move |stream| {
        let calls = counted.clone();
        serve_noting(stream, move |line| _ = calls.fetch_add(line.contains("erase").into(), SeqCst))
    });
    let erases = async |s: &Session| s.request("tools/call", json!({"name": "erase"})).await.map(drop);
    let report =
        server.revision("2025-11-25").timeout(Duration::from_secs(60)).scenario("own.erases", erases).run();
    assert_check(&report, "own.erases", Status::Pass, "");
    assert_eq!(calls.load(SeqCst), 1);
}

#[test]
fn a_started_url_is_checked_fuzzed_and_compared() {
    let sandbox = Sandbox::new();
    let server = Server::url("http://127.0.0.1:{port}/mcp").started_by(CALIPER).args([
        "reference",
        "--port",
        "{port}",
    ]);
    let server = server.revision("2025-11-25").timeout(Duration::from_secs(60)).jobs(1);
    let good = server.clone().only("ping.*").json(sandbox.path("good.json")).run();
    assert_eq!(serde_json::to_value(&good).unwrap(), sandbox.json("good.json"));
    let fails = async |s: &Session| s.expect(false, "no");
    let bad = server.clone().only("ping.*").only("own.*").scenario("own.fails", fails).run();
    assert!(Report::load(sandbox.path("good.json")).unwrap().compare(&bad).has_new_failure());
    assert!(!bad.compare(&good).has_new_failure());
    server.corpus(sandbox.path("corpus")).fuzz_for(Duration::from_secs(2)).assert_passed();
    assert!(sandbox.read_all("corpus").contains("format = 1"));
}
