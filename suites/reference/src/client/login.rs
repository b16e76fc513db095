//! The reference client's OAuth side, and the proxy through which a fault changes it.

use engine::http::{self, Client, Connector};
use engine::launch::{Net, Variables};
use engine::oauth::enterprise::SignOn;
use engine::oauth::jwt::Key;
use engine::oauth::{self, Access, Browser, Flow, Identity, Login, Web};
use futures_util::stream;
use protocol::limits;
use protocol::secrets::Secrets;
use url::Url;

use crate::Server;
use crate::http::layer::around;
use crate::http::{Body, HttpServer, Layer, Piece, Request, Response};
use crate::oauth::CONTEXT_VARIABLE;
use crate::prelude::*;

/// Where it would host its client ID metadata document.
const DOCUMENT: &str = "https://client.caliper.invalid/client.json";

/// A client of `url` that logs in when it is asked to. All its requests pass through `layers`.
pub(super) fn client(
    url: &Url,
    net: &Net,
    layers: Vec<Rc<dyn Layer>>,
    variables: &Variables,
) -> Option<Client> {
    let context = variables.iter().find(|(name, _)| *name == CONTEXT_VARIABLE);
    let context: Value = context.and_then(|(_, text)| serde_json::from_str(text).ok()).unwrap_or_default();
    let given = |member: &str| context[member].as_str().map(String::from);
    let identity = Identity {
        id: given("client_id"),
        secret: given("client_secret"),
        key: given("private_key_pem").and_then(|pem| Key::from_pem(&pem).ok()).map(Rc::new),
        issuer: given("issuer"),
        document: Some(DOCUMENT.into()),
    };
    let flow = match given("idp_id_token") {
        Some(id_token) => {
            let token_endpoint = given("idp_token_endpoint")?.parse().ok()?;
            Flow::Enterprise(SignOn { token_endpoint, client_id: given("idp_client_id")?, id_token })
        }
        None if given("name").is_some_and(|name| name.contains("client-credentials")) => {
            Flow::ClientCredentials
        }
        None => Flow::AuthorizationCode(Browser::unattended()),
    };
    let client = oauth::Client::new(flow, identity, None);
    let (access, web) =
        (Access::new(Login::OAuth(Box::new(client)), Secrets::default()), web(net.clone(), layers));
    access.aim(oauth::Agent::new(url.clone(), web.clone(), Duration::from_secs(5), Secrets::default()));
    Some(Client::new(url, web(url).ok()?).with_credentials(Rc::new(access)))
}

fn web(net: Net, layers: Vec<Rc<dyn Layer>>) -> Web {
    if layers.is_empty() {
        return Rc::new(move |url| Ok(net.connector(url)));
    }
    let unreached = || Response::empty(StatusCode::BAD_GATEWAY);
    let forwarding = around(async move |request, _| forward(&net, request).await.unwrap_or_else(unreached));
    let proxy =
        layers.into_iter().fold(HttpServer::new(Server::default(), ()), HttpServer::layer).layer(forwarding);
    let proxy: Rc<dyn Connector> = Rc::new(Rc::new(proxy).connector());
    Rc::new(move |_| Ok(proxy.clone()))
}

async fn forward(net: &Net, Request { mut head, body, .. }: Request) -> Option<Response> {
    let url = format!("http://{}", head.headers.text(header::HOST)?).parse().ok()?;
    head.headers.remove(header::CONTENT_LENGTH);
    let mut response =
        Client::new(&url, net.connector(&url)).send(&http::Request::new(head, body)).await.ok()?;
    let head = response.head.clone();
    if !head.is_stream() {
        return Some(Response { head, body: Body::Whole(response.body(limits::FRAME_BYTES).await.ok()?) });
    }
    let pieces = stream::unfold(response, async |mut response| {
        Some((Piece::Raw(response.piece().await.ok()??), response))
    });
    Some(Response { head, body: Body::Streamed(Box::pin(pieces)) })
}
