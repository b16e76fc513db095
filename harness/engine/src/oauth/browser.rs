//! The step of the authorization-code flow that belongs to the user's browser.

use std::io;
use std::net::Ipv4Addr;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use protocol::http::{Headers, Method, ResponseHead, StatusCode, header};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use url::Url;

use super::{Agent, Authorization, Error, Fetched, Params};
use crate::Timing;
use crate::http::wire;

const CALLBACK_PATH: &str = "/callback";
const MAX_HOPS: usize = 5;

type Prompt = Box<dyn Fn(&Url)>;

pub struct Browser {
    pub redirect_uri: String,
    person: Option<(TcpListener, Prompt)>,
}

impl Browser {
    /// It gets through only where the authorization server approves without asking. Nothing listens at its
    /// redirect URI, which is read and never fetched.
    pub fn unattended() -> Self {
        Self { redirect_uri: format!("http://127.0.0.1:8976{CALLBACK_PATH}"), person: None }
    }

    /// Where a page has to be seen, `prompt` is given its URL, and the redirect is awaited on `port`.
    pub fn attended(port: u16, prompt: impl Fn(&Url) + 'static) -> io::Result<Self> {
        let listener = listen(port)?;
        let redirect_uri = format!("http://{}{CALLBACK_PATH}", listener.local_addr()?);
        Ok(Self { redirect_uri, person: Some((listener, Box::new(prompt))) })
    }

    /// Follows redirects within the authorization server. The last response is a page, or leads away from it.
    pub async fn follow(agent: &Agent, request: &Authorization) -> Result<Fetched, Error> {
        let get = async |url| agent.send(Method::GET, url, Headers::default(), "").await;
        let mut fetched = get(request.url()).await?;
        for _ in 0..MAX_HOPS {
            match fetched.redirect().filter(|next| next.origin() == request.endpoint.origin()) {
                Some(next) => fetched = get(next).await?,
                None => break,
            }
        }
        Ok(fetched)
    }

    /// The authorization response, if `fetched` redirects to the redirect URI of `request`.
    pub fn response_in(fetched: &Fetched, request: &Authorization) -> Option<Params> {
        let (to, asked) = (fetched.redirect()?, request.params.get("redirect_uri")?.parse::<Url>().ok()?);
        (to.origin() == asked.origin() && to.path() == asked.path()).then(|| Params::of(&to))
    }

    /// The authorization response. Only with `may_prompt` is the user troubled.
    pub async fn record(
        &self,
        agent: &Agent,
        request: &Authorization,
        may_prompt: bool,
    ) -> Result<Params, Error> {
        let fetched = Self::follow(agent, request).await?;
        if let Some(response) = Self::response_in(&fetched, request) {
            return Ok(response);
        }
        // A 403 may only mean that the page wants a real browser.
        let is_refused = fetched.head.status == StatusCode::BAD_REQUEST && fetched.json["error"].is_string();
        let Some((listener, prompt)) = self.person.as_ref().filter(|_| may_prompt && !is_refused) else {
            return Err(Error::Refused(format!("{} gave no code: {}", request.endpoint, fetched.summary())));
        };
        prompt(&request.url());
        let response = tokio::time::timeout(Timing::SIGN_IN, await_redirect(listener, request)).await;
        response.map_err(|_| Error::Refused("no one logged in within 5 minutes".into()))
    }
}

/// A listener on loopback. Port 0 is any free one.
pub fn listen(port: u16) -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    // On Windows this would let us take a port that is in use.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
    socket.listen(128)
}

/// A browser opens sockets that it never uses, so they are all served at once.
async fn await_redirect(listener: &TcpListener, request: &Authorization) -> Params {
    let mut sockets = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => sockets.extend(accepted.map(|(socket, _)| serve(socket, request))),
            Some(outcome) = sockets.next() => if let Some(response) = outcome { return response },
        }
    }
}

async fn serve(socket: TcpStream, request: &Authorization) -> Option<Params> {
    let (mut reader, mut writer) = wire::split(Box::new(socket));
    let head = reader.request().await.ok()?;
    let response = Params::parse(head.target.split_once('?').map_or("", |(_, query)| query));
    let is_ours = head.path() == CALLBACK_PATH && response.get("state") == request.params.get("state");
    let (status, text) = match is_ours {
        true => (StatusCode::OK, "mcp-caliper has the answer. You can close this page."),
        false => (StatusCode::NOT_FOUND, "This is not the answer that mcp-caliper is waiting for."),
    };
    let headers = Headers::default()
        .with(header::CONTENT_TYPE, "text/plain")
        .with(header::CONTENT_LENGTH, text.len().to_string())
        .with("Connection", "close");
    let _ = writer.write_all(&[ResponseHead { status, headers }.to_bytes(), text.into()].concat()).await;
    is_ours.then_some(response)
}
