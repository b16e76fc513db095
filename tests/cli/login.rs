//! Logging in to a protected server over loopback, and what shows of it afterwards.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::rc::Rc;
use std::sync::{LazyLock, mpsc};
use std::{fs, thread};

use engine::oauth::jwt::{TestKey, claims_of};
use engine::oauth::{AUTHORIZATION, Claims, Params, Scopes, TestIssuer, bearer_token, listen};
use engine::runner::block_on;
use protocol::http::StatusCode;
use protocol::secrets::Secrets;
use reference::Server;
use reference::http::layer::{after, instead};
use reference::http::{HttpServer, Layer, Response};
use reference::oauth::layer::on_params;
use reference::oauth::{Guard, Issuer, Policy};
use serde_json::json;

use crate::sandbox::{Ran, Sandbox};

const CLIENT_SECRET: &str = "planted-client-secret";
const FEW_CHECKS: &str = "--revision 2026-07-28 --only 'auth.*' --only tools.*list*";

/// A protected server that is its own authorization server. It runs until the tests end.
struct Protected {
    url: String,
    token: String,
    /// Every token, code and secret that it has issued.
    issued: Secrets,
}

impl Protected {
    fn start<L: Layer>(change: fn() -> L) -> Self {
        let (ready, started) = mpsc::channel();
        let serve = async move || {
            let (listener, issued) = (listen(0).unwrap(), Secrets::default());
            let origin = format!("http://{}", listener.local_addr().unwrap());
            let (url, issuer) =
                (format!("{origin}/mcp"), Issuer::new(&origin, Policy::default(), issued.clone()));
            issuer.know(json!({"client_id": "machine", "client_secret": CLIENT_SECRET}));
            let token = issuer.mint(&Claims::new(&origin, Some(&url), Scopes::parse("notes")));
            let guard = Guard::new(url.parse().unwrap(), issuer.clone());
            let http = HttpServer::new(Server::default(), ())
                .layer(change())
                .layer(issuer as Rc<dyn Layer>)
                .layer(guard);
            ready.send(Self { url, token, issued }).unwrap();
            Rc::new(http).listen(listener).await
        };
        thread::spawn(move || block_on(serve()));
        started.recv().unwrap()
    }

    fn sound() -> Self {
        Self::start(|| instead(|_| None))
    }

    fn run(&self, sandbox: &Sandbox, options: &str) -> Ran {
        sandbox.run(&format!("server --url {} {options}", self.url))
    }
}

#[test]
fn without_credentials_there_is_a_verdict_only_on_authorization() {
    let (server, sandbox) = (Protected::sound(), Sandbox::new());
    server.run(&sandbox, "").expect(2, "log in with --login");
    server.run(&sandbox, "--only 'auth.*' -v").expect(0, "PASS  auth.invalid-token-401");
    server.run(&sandbox, "--only 'auth.*' --token made-up-and-expired").expect(2, "refuses the token");
}

#[test]
fn a_failed_login_says_why() {
    let (server, sandbox) = (Protected::sound(), Sandbox::new());
    server.run(&sandbox, "--client-id machine --client-secret not-the-secret").expect(2, "invalid_client");
    server.run(&sandbox, "--login --issuer https://as.invalid").expect(2, "does not list https://as.invalid");
    server.run(&sandbox, "--client-id machine").expect(2, "needs --login, --client-secret or --client-key");
    server.run(&sandbox, "--test-issuer").expect(2, "needs a port");
}

#[test]
fn a_private_key_logs_in_for_either_audience() {
    static KEY: LazyLock<TestKey> = LazyLock::new(TestKey::generate);
    // It takes a good assertion for the secret.
    fn taking<const FOR_ENDPOINT: bool>() -> impl Layer {
        on_params("/token", |form: &mut Params| {
            let claims = form.get("client_assertion").filter(|it| KEY.has_signed(it)).and_then(claims_of);
            if claims.is_some_and(|it| {
                it["sub"] == "machine" && it["aud"].as_str().unwrap().ends_with("/token") == FOR_ENDPOINT
            }) {
                form.set("client_secret", CLIENT_SECRET);
            }
        })
    }
    let sandbox = Sandbox::new();
    sandbox.write("key.pem", &KEY.pem);
    sandbox.write("other.pem", &TestKey::generate().pem);
    sandbox.write("empty.pem", "");
    for server in [Protected::start(taking::<false>), Protected::start(taking::<true>)] {
        let with = |file| {
            server
                .run(&sandbox, &format!("--only tools.list-answered --client-id machine --client-key {file}"))
        };
        with("key.pem").expect(0, "Passed");
        with("other.pem").expect(2, "invalid_client");
        with("empty.pem").expect(2, "--client-key empty.pem: it holds no private key");
    }
}

#[test]
fn planted_secrets_are_in_no_output() {
    // It repeats the token where a failure will quote it, and the authorization server repeats each form.
    let server = Protected::start(|| {
        after(|request, response| {
            let mut message = response.message();
            if let (Some(token), true) =
                (bearer_token(&request.head.headers), message["result"]["tools"].is_array())
            {
                message["result"]["cacheScope"] = token.into();
                message["result"]["_meta"] = json!({"echo": token});
            } else if message["access_token"].is_string() {
                let sent = format!("{:?} {:?} {message}", request.body, request.header(AUTHORIZATION));
                message["error_description"] = sent.into();
            } else {
                return;
            }
            *response = Response::json(StatusCode::OK, &message);
        })
    });
    let logins = [
        format!("--token {}", server.token),
        format!("--header 'Authorization: Bearer {}'", server.token),
        format!("--client-id machine --client-secret {CLIENT_SECRET} --probe-issuer"),
        "--login --probe-issuer".into(),
    ];
    for login in logins {
        let sandbox = Sandbox::new();
        let ran = server.run(&sandbox, &format!("{FEW_CHECKS} --only 'caching.*' -v --out out {login}"));
        ran.expect(1, "[redacted]");
        let files = fs::read_dir(sandbox.path("out")).unwrap().map(|entry| entry.unwrap().path());
        let saved = files.filter(|path| path.is_file()).map(|path| fs::read_to_string(path).unwrap());
        for text in saved.chain([ran.stdout, ran.stderr]) {
            // Evidence may be cut short, and every JWT begins alike.
            assert!(!server.issued.found_in(&text) && !text.contains("eyJ"), "{login}: {text}");
        }
    }
}

#[test]
fn a_user_logs_in_through_the_loopback_redirect() {
    let server = Protected::start(|| {
        instead(|request| {
            let needs_a_page = request.head.path() == "/authorize" && request.header("Cookie").is_none();
            needs_a_page.then(|| Response::whole(StatusCode::OK, "text/html", "Who are you?"))
        })
    });
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("server --url {} {FEW_CHECKS} --login", server.url));
    let mut caliper = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut prompt = BufReader::new(caliper.stderr.take().unwrap()).lines().map(Result::unwrap);
    let approval = get(&prompt.find(|line| line.starts_with("http://")).unwrap());
    let redirect = approval.lines().find_map(|line| line.strip_prefix("Location: ")).unwrap();
    assert!(get(&redirect.replace("state=", "state=another")).starts_with("HTTP/1.1 404"));
    assert!(get(redirect).starts_with("HTTP/1.1 200"));
    assert_eq!(caliper.wait().unwrap().code(), Some(0));
}

/// As the browser of a user who is known to the authorization server.
fn get(url: &str) -> String {
    let (host, path) = url.trim_start_matches("http://").split_once('/').unwrap();
    let (mut socket, mut response) = (TcpStream::connect(host).unwrap(), String::new());
    let request = format!("GET /{path} HTTP/1.1\r\nHost: {host}\r\nCookie: a\r\nConnection: close\r\n\r\n");
    socket.write_all(request.as_bytes()).unwrap();
    socket.read_to_string(&mut response).unwrap();
    response
}
