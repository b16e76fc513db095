//! `--url`: what is said when no MCP server is behind it, and how one that is there is treated.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use engine::runner::block_on;
use protocol::Method;
use protocol::http::{StatusCode, header};
use reference::Server;
use reference::http::layer::{after, around, before, instead};
use reference::http::{HttpServer, Layer, Request, Response};
use serde_json::json;
use tokio::net::TcpSocket;

use crate::sandbox::{Ran, Sandbox};

const ONE_CHECK: &str = "server --revision 2025-11-25 --only http.media-type-variants";
const PASSED: &str = "1 passed";
const SECRET: &str = "planted-s3cret-value";

/// Runs `serve` on a port of loopback until the tests end.
fn listening<F: Future>(serve: impl FnOnce(tokio::net::TcpListener) -> F + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = listener.local_addr().unwrap();
    listener.set_nonblocking(true).unwrap();
    thread::spawn(move || drop(block_on(async { serve(listener.try_into().unwrap()).await })));
    address
}

/// The reference server, behind a layer.
fn serving<L: Layer>(layer: impl FnOnce() -> L + Send + 'static) -> SocketAddr {
    listening(|listener| Rc::new(HttpServer::new(Server::default(), ()).layer(layer())).listen(listener))
}

fn answering(answer: fn() -> Response) -> SocketAddr {
    serving(move || instead(move |_| Some(answer())))
}

fn check(address: SocketAddr) -> Ran {
    Sandbox::new().run(&format!("{ONE_CHECK} --url http://{address}/mcp"))
}

/// A value that a layer writes and its test reads.
fn shared<T: Default>() -> (Arc<Mutex<T>>, Arc<Mutex<T>>) {
    let value = Arc::<Mutex<T>>::default();
    (value.clone(), value)
}

/// A port that is ours for as long as the socket lives, and on which nothing listens.
fn closed_port() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

#[test]
fn a_url_that_is_none() {
    for url in ["localhost:3000/mcp", "ws://localhost/mcp", "http://"] {
        Sandbox::new()
            .run(&format!("server --url {url}"))
            .expect(2, "write it like http://localhost:3000/mcp");
    }
}

#[test]
fn a_refusal_in_front_of_the_server_is_named() {
    fn saying(status: u16, text: &str) -> Response {
        Response::json(
            StatusCode::from_u16(status).unwrap(),
            &json!({"jsonrpc": "2.0", "error": {"message": text}}),
        )
    }
    check(answering(|| saying(421, ""))).expect(2, "start.host-not-allowed");
    check(answering(|| saying(403, "Invalid Host: notes.invalid"))).expect(2, "start.host-not-allowed");
    check(answering(|| saying(403, "Not for you"))).expect(2, "check the credentials");
    check(answering(|| Response::empty(StatusCode::from_u16(522).unwrap())))
        .expect(2, "start.proxy-no-server");
}

#[test]
fn a_refused_connection() {
    let (_held, address) = closed_port();
    check(address).expect(2, &format!("the connection to {address} was refused"));
}

#[test]
fn a_wrong_path() {
    let address = serving(|| before(|_| ()));
    let ran = Sandbox::new().run(&format!("server --url http://{address}/api"));
    ran.expect(2, "no MCP endpoint answers at /api").expect(2, "HTTP 404").expect(2, "check the path");
}

#[test]
fn an_html_page() {
    const PAGE: &str = "<!doctype html><title>Docs</title><code>{\"jsonrpc\": \"2.0\"}</code>";
    check(answering(|| Response::whole(StatusCode::OK, "text/html", PAGE))).expect(2, "an HTML page");
    check(answering(|| Response::whole(StatusCode::BAD_GATEWAY, "text/html", PAGE)))
        .expect(2, "an HTML page")
        .expect(2, "cannot reach the server behind it");
}

#[test]
fn a_redirect_that_only_adds_a_slash_is_followed_and_noted() {
    let mounted = serving(|| {
        instead(|request| {
            let moved = Response::empty(StatusCode::TEMPORARY_REDIRECT).with("Location", "/app/");
            let is_bare = request.head.path() == "/app";
            request.head.target = request.head.target.replace("/app/", "/mcp");
            is_bare.then_some(moved)
        })
    });
    Sandbox::new()
        .run(&format!("{ONE_CHECK} --url http://{mounted}/app"))
        .expect(0, "with a slash at the end");
}

#[test]
fn a_redirect_is_named_and_not_followed() {
    let redirecting = serving(|| {
        instead(|request| {
            let moved = Response::empty(StatusCode::TEMPORARY_REDIRECT).with("Location", "/mcp");
            (request.head.path() != "/mcp").then_some(moved)
        })
    });
    let ran = Sandbox::new().run(&format!("{ONE_CHECK} --url http://{redirecting}/mcp/"));
    ran.expect(2, "redirects (HTTP 307) to /mcp");
}

#[test]
fn a_401() {
    let address = answering(|| Response::empty(StatusCode::UNAUTHORIZED).with("WWW-Authenticate", "Bearer"));
    check(address).expect(2, "HTTP 401").expect(2, "credentials");
}

#[test]
fn something_other_than_http() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        let greeted =
            listener.incoming().flatten().inspect(|mut socket| drop(socket.write_all(b"+OK ready\r\n")));
        greeted.collect::<Vec<_>>()
    });
    check(address).expect(2, "not HTTP/1.1").expect(2, "+OK ready");
}

#[cfg(feature = "tls")]
#[test]
fn https_needs_a_trusted_certificate_for_its_host() {
    use tokio_rustls::rustls::ServerConfig;

    let issued = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let key = issued.signing_key.serialize_der().try_into().unwrap();
    #[allow(deprecated, reason = "it is the provider that the product uses")]
    let provider = Arc::new(tokio_rustls::rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(vec![issued.cert.der().clone()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let address = listening(async move |listener| {
        let server = Rc::new(HttpServer::new(Server::default(), ()));
        while let Ok((socket, _)) = listener.accept().await {
            if let Ok(secured) = acceptor.accept(socket).await {
                tokio::task::spawn_local(server.clone().serve(secured));
            }
        }
    });
    let (sandbox, port) = (Sandbox::new(), address.port());
    sandbox.write("ca.pem", &issued.cert.pem());
    sandbox.write("empty.pem", "");
    let run = |options: String| sandbox.run(&format!("{ONE_CHECK} {options}"));

    run(format!("--url https://localhost:{port}/mcp --ca-file ca.pem")).expect(0, PASSED);
    run(format!("--url https://localhost:{port}/mcp"))
        .expect(2, "certificate of localhost")
        .expect(2, "--ca-file");
    run(format!("--url https://{address}/mcp --ca-file ca.pem")).expect(2, "not valid for name");
    run(format!("--url https://localhost:{port}/mcp --ca-file empty.pem"))
        .expect(2, "holds no PEM certificate");
    let plain = serving(|| before(|_| ()));
    run(format!("--url https://{plain}/mcp")).expect(2, "does it serve https on that port?");
}

#[test]
fn a_429_is_waited_out_and_fails_nothing() {
    let (arrivals, seen) = shared::<Vec<Instant>>();
    let address = serving(move || {
        instead(move |request| {
            let mut arrivals = arrivals.lock().unwrap();
            let is_limited =
                request.header(header::CONTENT_TYPE).is_some_and(|media| media.contains("charset"));
            arrivals.extend(is_limited.then(Instant::now));
            let refusal = Response::empty(StatusCode::TOO_MANY_REQUESTS).with("Retry-After", "1");
            (is_limited && arrivals.len() == 1).then_some(refusal)
        })
    });
    check(address).expect(0, PASSED);
    let seen = seen.lock().unwrap();
    assert!(seen[1] - seen[0] >= Duration::from_secs(1));
}

#[test]
fn a_429_that_lasts_gives_no_verdict() {
    fn refusal() -> Response {
        Response::empty(StatusCode::TOO_MANY_REQUESTS).with("Retry-After", "3600")
    }
    check(answering(refusal)).expect(2, "HTTP 429");
    let later = serving(|| instead(|request| request.is(Method::ListPrompts).then(refusal)));
    let ran = Sandbox::new()
        .run(&format!("server --only prompts.* --only http.accepted-202 --url http://{later}/mcp"));
    assert!(ran.status == 0 && !ran.stdout.contains("WARN"), "{ran:?}");
}

/// What reached a server that stands in for a proxy too.
#[derive(Default)]
struct Pressure {
    waiting: usize,
    most_waiting: usize,
    longest_body: usize,
}

/// The host is never looked up, as only the proxy is connected to.
fn pressure_through_a_proxy(options: &str) -> (usize, usize) {
    let (pressure, seen) = shared::<Pressure>();
    let proxy = serving(move || {
        around(async move |mut request: Request, next| {
            request.head.target = request.head.target.strip_prefix("http://mcp.invalid").unwrap().into();
            {
                let mut pressure = pressure.lock().unwrap();
                pressure.waiting += 1;
                pressure.most_waiting = pressure.most_waiting.max(pressure.waiting);
                pressure.longest_body = pressure.longest_body.max(request.body.len());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
            pressure.lock().unwrap().waiting -= 1;
            next.run(request).await
        })
    });
    let line = format!(
        "server --revision 2025-11-25 --scenario pipelined-requests --scenario long-messages --url http://mcp.invalid/mcp {options}"
    );
    Ran::of(&mut with_proxy(&Sandbox::new(), &line, proxy)).expect(0, "passed");
    let seen = seen.lock().unwrap();
    (seen.most_waiting, seen.longest_body)
}

fn with_proxy(sandbox: &Sandbox, line: &str, proxy: SocketAddr) -> std::process::Command {
    let mut command = sandbox.command(line);
    command.env_clear().env("HTTP_PROXY", format!("http://{proxy}"));
    command
}

#[test]
fn a_server_that_is_not_on_loopback_is_pressed_gently() {
    let (waiting, body) = pressure_through_a_proxy("");
    assert!(waiting <= 5 && body <= 64 << 10, "{waiting} at once, {body} bytes");
    let (waiting, body) = pressure_through_a_proxy("--full-load");
    assert!(waiting > 5 && body > 64 << 10, "{waiting} at once, {body} bytes");
}

#[test]
fn a_dead_proxy_is_named_and_loopback_bypasses_it() {
    let (sandbox, (_held, proxy)) = (Sandbox::new(), closed_port());
    let run = |host: &str| {
        Ran::of(&mut with_proxy(&sandbox, &format!("{ONE_CHECK} --url http://{host}/mcp"), proxy))
    };
    run("mcp.invalid").expect(2, &format!("proxy: the connection to {proxy} was refused"));
    run(&serving(|| before(|_| ())).to_string()).expect(0, PASSED);
}

#[test]
fn every_session_that_we_open_is_ended() {
    let (sessions, seen) = shared::<(Vec<String>, Vec<String>)>();
    let address = serving(move || {
        after(move |request, response| {
            let (opened, ended) = &mut *sessions.lock().unwrap();
            opened.extend(response.head.headers.text(header::SESSION_ID).map(String::from));
            let ends = request.head.method == "DELETE" && response.head.status.is_success();
            ended.extend(request.header(header::SESSION_ID).filter(|_| ends).map(String::from));
        })
    });
    let scenarios = "--scenario several-session-ids --scenario ended-session --scenario foreign-origin";
    Sandbox::new().run(&format!("server {scenarios} --url http://{address}/mcp")).expect(0, "passed");
    let (mut opened, mut ended) = seen.lock().unwrap().clone();
    opened.sort();
    ended.sort();
    assert!(opened.len() > 5);
    assert_eq!(opened, ended);
}

/// It wants the secret, and gives it away in a failure.
fn indiscreet_server() -> SocketAddr {
    serving(|| {
        instead(|request| match request.header("X-Api-Key") {
            Some(SECRET) => request.header(header::ORIGIN).map(|_| {
                let body = json!({"jsonrpc": "2.0", "id": request.message["id"], "result": {"key": SECRET}});
                Response::json(StatusCode::OK, &body).with("Via", SECRET)
            }),
            other => {
                Some(Response::whole(StatusCode::BAD_REQUEST, "text/plain", format!("bad key {other:?}")))
            }
        })
    })
}

#[test]
fn a_secret_in_a_header_shows_in_no_output_and_the_rerun_line_works() {
    let (sandbox, address) = (Sandbox::new(), indiscreet_server());
    sandbox.write("headers.txt", &format!("\u{feff}# staging\r\n\r\nX-Api-Key: {SECRET}\r\n"));
    let run = |line: &str, variable: &str, value: &str| {
        let mut command = sandbox.command(line);
        command.env(variable, value).env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "out/summary");
        Ran::of(&mut command)
    };
    let line = format!("X-Api-Key: {SECRET}");
    for (option, variable, value) in [
        (&*format!("--header '{line}'"), "X_API_KEY", SECRET),
        ("--header @headers.txt", "UNUSED", ""),
        ("--header-env X-Api-Key=KEY", "KEY", SECRET),
        ("", "MCP_CALIPER_HEADERS", &line),
    ] {
        let options = format!("--revision 2025-11-25 --only http.origin-validated -v --out out {option}");
        let ran = run(&format!("server {options} --url http://{address}/mcp"), variable, value);
        ran.expect(1, "[redacted]");
        let files =
            fs::read_dir(sandbox.path("out")).unwrap().flat_map(|file| fs::read_to_string(file?.path()));
        for text in files.chain([ran.stdout, ran.stderr]) {
            assert!(!text.contains(SECRET), "{option}: {text}");
        }
        let report = sandbox.json("out/report.json");
        let rerun = report["runs"][0]["checks"][0]["rerun"].as_str().unwrap();
        run(rerun.strip_prefix("mcp-caliper ").unwrap(), variable, value).expect(1, "http.origin-validated");
    }
}

#[test]
fn a_secret_shows_in_no_error() {
    let address = indiscreet_server();
    for (options, said) in [
        (format!("--url http://{address}/mcp --header 'X-Api-Key: {SECRET}-old'"), "bad key"),
        (format!("--url http://{address}/mcp --header {SECRET}"), "--header"),
        (format!("--url http://{address}/mcp --header-env X-Api-Key={SECRET}"), "is not set"),
        (format!("--url http://user:{SECRET}@{address}/mcp?api_key={SECRET}"), "bad key"),
    ] {
        let ran = Sandbox::new().run(&format!("server {options}"));
        assert!(!format!("{:?}", ran.expect(2, said)).contains(SECRET), "{ran:?}");
    }
}

#[test]
fn a_server_that_we_start_gets_a_port_and_is_stopped() {
    let sandbox = Sandbox::new();
    for path in ["mcp", "sse"] {
        let options = format!(
            "--revision 2024-11-05 --scenario two-clients --json report.json --url http://127.0.0.1:{{port}}/{path}"
        );
        sandbox.run(&format!("server {options} -- CALIPER reference --port {{port}}")).expect(0, "passed");
        assert_eq!(sandbox.json("report.json")["runs"][0]["transport"], path.replace("mcp", "http"));
    }
    let ran = sandbox.run("server --url http://127.0.0.1:{port}/mcp -- CALIPER --no-database");
    ran.expect(2, "before it listened").expect(2, "unexpected argument '--no-database'");
}
