//! What the suite cannot see from outside. The mutation test holds the server to every check.

use std::cell::RefCell;
use std::rc::Rc;

use engine::http::{self, Client};
use protocol::http::{Method, RequestHead, header};
use serde_json::json;
use tokio::task::LocalSet;

use super::*;

#[tokio::test(start_paused = true)]
async fn an_observer_sees_each_exchange_as_the_client_has_it() {
    let log = Rc::new(RefCell::new(Vec::new()));
    let seen = log.clone();
    let server = HttpServer::new(Server::default(), ())
        .layer(layer::on_event(|_, event| event.id = Some("edited".into())))
        .observed(move |number, step| {
            let step = match step {
                Seen::Request(request) => request.head.method.to_string(),
                Seen::Head(head) => head.status.as_str().into(),
                Seen::Piece(Piece::Event(event)) => format!("{:?}", event.id.as_ref().unwrap()),
                other => format!("{other:?}"),
            };
            seen.borrow_mut().push(format!("{number} {step}"));
        });
    let client = Client::new(&"http://localhost/".parse().unwrap(), Rc::new(Rc::new(server).connector()));
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    let initialize = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}).to_string();

    let exchanges = async {
        let post = http::Request::new(RequestHead::new(Method::POST, STREAMABLE_PATH), initialize);
        let mut response = client.send(&post).await.unwrap();
        response.body(1000).await.unwrap();
        let mut get = http::Request::new(RequestHead::new(Method::GET, STREAMABLE_PATH), "");
        get.head
            .headers
            .set(header::SESSION_ID, response.head.headers.get(header::SESSION_ID).unwrap().clone());
        client.send(&get).await.unwrap();
        tokio::time::sleep(Duration::from_secs(1)).await;
    };
    LocalSet::new().run_until(exchanges).await;
    let expected =
        r#"0 POST, 0 200, 0 b"edited", 0 b"edited", 0 Ended, 1 GET, 1 200, 1 b"edited", 1 Abandoned"#;
    assert_eq!(log.borrow().join(", "), expected);
}
