use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use hyper_util::client::proxy::matcher::Matcher;
use protocol::http::{Headers, Method, RequestHead, ResponseHead};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::Instant;
use url::Url;

use super::*;

const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/// Answers each request with the next of its responses. An empty one closes the socket, as does the last.
#[derive(Default)]
struct Script {
    responses: RefCell<VecDeque<&'static str>>,
    requests: RefCell<Vec<(RequestHead, Bytes)>>,
    sockets: Cell<usize>,
}

impl Script {
    fn new(responses: &[&'static str]) -> Rc<Self> {
        Rc::new(Self { responses: RefCell::new(responses.iter().copied().collect()), ..Self::default() })
    }

    async fn serve(self: Rc<Self>, socket: Box<dyn Socket>) {
        self.sockets.set(self.sockets.get() + 1);
        let (mut reader, mut writer) = wire::split(socket);
        while let Ok(head) = reader.request().await {
            let body = reader.body(1000).await.unwrap();
            self.requests.borrow_mut().push((head, body));
            let response = self.responses.borrow_mut().pop_front().unwrap();
            for byte in response.bytes() {
                let _ = writer.write_all(&[byte]).await;
                tokio::task::yield_now().await;
            }
            if response.is_empty() || self.responses.borrow().is_empty() {
                return;
            }
        }
    }

    fn client(self: &Rc<Self>) -> Client {
        let script = self.clone();
        let connector = InMemory(move |socket| drop(spawn_local(script.clone().serve(Box::new(socket)))));
        Client::new(&"http://server.invalid/".parse().unwrap(), Rc::new(connector))
    }
}

fn post() -> Request {
    Request::new(RequestHead::new(Method::POST, "/mcp"), "body")
}

async fn fetch(client: &Client, request: &Request) -> Result<Bytes, Error> {
    client.send(request).await?.body(10).await
}

async fn locally(test: impl Future<Output = ()>) {
    LocalSet::new().run_until(test).await;
}

#[tokio::test(start_paused = true)]
async fn reads_every_framing_of_a_body_on_one_socket() {
    let script = Script::new(&[
        OK,
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;x\r\no\r\n1\r\nk\r\n0\r\nA: b\r\n\r\n",
        "HTTP/1.0 200 OK\r\n\r\nok",
    ]);
    locally(async {
        let client = script.client();
        for delivery in [Delivery::Whole, Delivery::Pieces(vec![1, 3, 5]), Delivery::Chunks(vec![2, 5])] {
            assert_eq!(fetch(&client, &Request { delivery, ..post() }).await.unwrap(), "ok");
        }
    })
    .await;
    assert_eq!(script.sockets.get(), 1);
    assert!(script.requests.borrow().iter().all(|(_, body)| body == "body"));
}

#[tokio::test(start_paused = true)]
async fn a_socket_that_closes_while_idle_is_no_fault() {
    let script = Script::new(&[OK, "", OK]);
    locally(async {
        let client = script.client();
        for _ in 0..2 {
            assert_eq!(fetch(&client, &post()).await.unwrap(), "ok");
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn errors_name_their_cause() {
    for (response, cause) in [
        ("", "closed before an HTTP response"),
        ("SSH-2.0-OpenSSH\r\n", "not HTTP/1.1"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nok", "cut in the middle"),
        ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n", "cut in the middle"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\n", "longer than the limit"),
        ("HTTP/1.1 429 X\r\nRetry-After: 18446744073709551615\r\nContent-Length: 0\r\n\r\n", "HTTP 429"),
    ] {
        locally(async {
            let error = fetch(&Script::new(&[response]).client(), &post()).await.unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn waits_as_long_as_a_429_asks() {
    let script = Script::new(&["HTTP/1.1 429 X\r\nRetry-After: 30\r\nContent-Length: 0\r\n\r\n", OK]);
    let start = Instant::now();
    locally(async { assert_eq!(fetch(&script.client(), &post()).await.unwrap(), "ok") }).await;
    assert_eq!(start.elapsed(), Duration::from_secs(30));
}

#[tokio::test(start_paused = true)]
async fn a_401_refreshes_the_credentials_at_most_twice() {
    struct Counter(Cell<u8>);
    impl Credentials for Counter {
        fn attach(&self, headers: &mut Headers) {
            headers.set("X-Token", self.0.get().to_string());
        }
        fn refresh<'a>(&'a self, _: &'a Headers, _: &'a ResponseHead) -> LocalBoxFuture<'a, bool> {
            self.0.set(self.0.get() + 1);
            Box::pin(async { true })
        }
    }
    let script = Script::new(&["HTTP/1.1 401 X\r\nContent-Length: 0\r\n\r\n"; 4]);
    locally(async {
        let client = script.client().with_credentials(Rc::new(Counter(Cell::new(1))));
        assert_eq!(client.send(&post()).await.unwrap().head.status, 401);
        client.send(&Request { anonymous: true, ..post() }).await.unwrap();
    })
    .await;
    let requests = script.requests.borrow();
    let tokens: Vec<_> = requests.iter().map(|(head, _)| head.headers.text("X-Token")).collect();
    assert_eq!(tokens, [Some("1"), Some("2"), Some("3"), None]);
}

async fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn proxied(url: &str, proxy_port: u16, ca_file: Option<&std::path::Path>) -> Client {
    let url: Url = url.parse().unwrap();
    let proxies = Matcher::builder().all(format!("http://user:word@127.0.0.1:{proxy_port}")).build();
    Client::new(&url, Rc::new(Network::through(&proxies, &url, ca_file).unwrap()))
}

#[tokio::test]
async fn plain_http_goes_to_a_proxy_with_the_whole_url() {
    let ((listener, port), script) = (listen().await, Script::new(&[OK]));
    let serve = async { script.clone().serve(Box::new(listener.accept().await.unwrap().0)).await };
    let (client, request) = (proxied("http://server.invalid:81/", port, None), post());
    assert_eq!(tokio::join!(serve, fetch(&client, &request)).1.unwrap(), "ok");
    let (head, _) = &script.requests.borrow()[0];
    assert_eq!(head.target, "http://server.invalid:81/mcp");
    assert_eq!(head.headers.text("Proxy-Authorization"), Some("Basic dXNlcjp3b3Jk"));
}

#[cfg(feature = "tls")]
#[tokio::test]
async fn https_is_tunnelled_and_needs_a_trusted_certificate() {
    use std::sync::Arc;

    let issue = || rcgen::generate_simple_self_signed(["server.invalid".into()]).unwrap();
    let (ours, another) = (issue(), issue());
    let config = rustls::ServerConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![ours.cert.der().clone()],
            ours.signing_key.serialize_der().try_into().unwrap(),
        );
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let (listener, port) = listen().await;

    for (trusted, expected) in [(&ours, "b\"ok\""), (&another, "Certificate")] {
        let ca_file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&ca_file, format!("\u{feff}{}", trusted.cert.pem())).unwrap();
        let serve = async {
            let (mut reader, mut writer) = wire::split(Box::new(listener.accept().await.unwrap().0));
            assert_eq!(reader.request().await.unwrap().target, "server.invalid:443");
            writer.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            if let Ok(socket) = acceptor.accept(reader.unsplit(writer)).await {
                Script::new(&[OK]).serve(Box::new(socket)).await;
            }
        };
        let (client, request) = (proxied("https://server.invalid/", port, Some(ca_file.path())), post());
        let outcome = format!("{:?}", tokio::join!(serve, fetch(&client, &request)).1);
        assert!(outcome.contains(expected), "{outcome}");
    }
}
