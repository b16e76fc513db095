//! The reference client's HTTP transports.

use bytes::Bytes;
use engine::http::{Client, Request, Response};
use engine::launch::{Net, Variables};
use protocol::framing::sse::{Event, Item, Parser};
use protocol::http::mirror::{self, Param};
use protocol::http::{EVENT_STREAM, JSON, Method, RequestHead};
use protocol::json::Document;
use protocol::limits;
use tokio::sync::oneshot;
use url::{Position, Url};

use super::intercept::Passing;
use super::rpc::{Answer, Link};
use super::{Agent, Failure};
use crate::Flow;
use crate::http::Layer;
use crate::prelude::*;

const MAX_RESUMPTIONS: usize = 4;
const DEFAULT_RETRY: Duration = Duration::from_millis(100);

pub(super) struct Http {
    url: Option<Url>,
    client: Option<Client>,
    session: RefCell<Option<Bytes>>,
    /// Where messages go on HTTP+SSE.
    endpoint: RefCell<Option<String>>,
}

/// What is needed to pick a stream up again.
#[derive(Default)]
struct Bookmark {
    id: Option<Bytes>,
    retry: Option<Duration>,
}

impl Http {
    pub fn new(url: &str, net: &Net, layers: Vec<Rc<dyn Layer>>, variables: &Variables) -> Self {
        let url = Url::parse(url).ok();
        let client = url.as_ref().and_then(|url| crate::client::login::client(url, net, layers, variables));
        Self { url, client, session: RefCell::default(), endpoint: RefCell::default() }
    }

    pub fn forget_session(&self) -> bool {
        self.session.take().is_some()
    }

    pub async fn post(&self, agent: &Rc<Agent>, message: &Value, frame: Vec<u8>) -> Answer<()> {
        let mut head = self.head(agent, Method::POST);
        head.headers.set(header::ACCEPT, format!("{JSON}, {EVENT_STREAM}"));
        head.headers.set(header::CONTENT_TYPE, JSON);
        if agent.is_stateless() {
            mirror_body(&mut head, message, agent);
        }
        let endpoint = self.endpoint.borrow().clone();
        head.target = endpoint.clone().unwrap_or(head.target);
        let mut response = self.send(agent, Request::new(head, frame)).await?;
        if message["method"] == "initialize" {
            self.session.replace(response.head.headers.get(header::SESSION_ID).cloned());
        }
        if response.head.is_stream() {
            return self.follow(agent, response, &message["id"]).await;
        }
        let mut body = response.body(limits::FRAME_BYTES).await.map_err(|_| Failure::Broken)?.to_vec();
        agent.pass(Passing::Reading(&mut body));
        if endpoint.is_none() {
            agent.receive(&body);
        }
        let is_unanswered =
            endpoint.is_none() && message.get("method").is_some() && agent.awaits(&message["id"]);
        match response.head.status {
            StatusCode::OK if is_unanswered => Err(Failure::Invalid),
            status if status.is_success() => Ok(()),
            status => Err(Failure::Status(status.as_u16())),
        }
    }

    /// Opens the stream for messages that belong to no request, if the server has one.
    pub fn listen(agent: &Rc<Agent>) {
        agent.spawn({
            let agent = agent.clone();
            async move {
                let Link::Http(http) = &agent.link else { return };
                if http.endpoint.borrow().is_none()
                    && let Ok(response) = http.get(&agent, None).await
                {
                    read_events(&agent, response, &mut Bookmark::default(), |_| ()).await;
                }
            }
        });
    }

    /// Switches to HTTP+SSE.
    pub async fn fall_back(&self, agent: &Rc<Agent>) -> Answer<()> {
        let (response, (announce, announced)) = (self.get(agent, None).await?, oneshot::channel());
        let (reader, mut announce) = (agent.clone(), Some(announce));
        agent.spawn(async move {
            let on_other = |event: &Event| {
                let endpoint = event.data.clone().filter(|_| event.is_named("endpoint"));
                endpoint.and_then(|endpoint| announce.take()?.send(endpoint).ok());
            };
            read_events(&reader, response, &mut Bookmark::default(), on_other).await;
            reader.disconnected();
        });
        let announced = announced.await.map_err(|_| Failure::Broken)?;
        let base = self.url.as_ref().ok_or(Failure::Invalid)?;
        let endpoint = base.join(&String::from_utf8_lossy(&announced)).ok();
        let endpoint =
            endpoint.filter(|endpoint| endpoint.origin() == base.origin()).ok_or(Failure::Invalid)?;
        self.endpoint.replace(Some(endpoint[Position::BeforePath..].into()));
        Ok(())
    }

    pub async fn close(&self, agent: &Rc<Agent>) {
        if self.session.borrow().is_some() {
            self.send(agent, Request::new(self.head(agent, Method::DELETE), "")).await.ok();
        }
    }

    /// Reads the stream of the request `id`, and resumes it while its response is still to come.
    async fn follow(&self, agent: &Rc<Agent>, mut response: Response, id: &Value) -> Answer<()> {
        let mut bookmark = Bookmark::default();
        for _ in 0..MAX_RESUMPTIONS {
            read_events(agent, response, &mut bookmark, |_| ()).await;
            if !agent.awaits(id) {
                return Ok(());
            }
            let last = bookmark.id.clone().filter(|_| !agent.is_stateless()).ok_or(Failure::Broken)?;
            tokio::time::sleep(bookmark.retry.unwrap_or(DEFAULT_RETRY)).await;
            response = self.get(agent, Some(last)).await?;
        }
        Err(Failure::Broken)
    }

    async fn get(&self, agent: &Rc<Agent>, after: Option<Bytes>) -> Answer<Response> {
        let mut head = self.head(agent, Method::GET);
        head.headers.set(header::ACCEPT, EVENT_STREAM);
        after.into_iter().for_each(|id| head.headers.set(header::LAST_EVENT_ID, id));
        let response = self.send(agent, Request::new(head, "")).await?;
        if response.head.is_stream() {
            Ok(response)
        } else {
            Err(Failure::Status(response.head.status.as_u16()))
        }
    }

    fn head(&self, agent: &Agent, method: Method) -> RequestHead {
        let mut head =
            RequestHead::new(method, self.url.as_ref().map_or("/", |url| &url[Position::BeforePath..]));
        if let Some(revision) = agent.revision.get().filter(|revision| *revision >= Revision::V2025_06_18) {
            head.headers.set(header::VERSION, revision.as_str());
        }
        self.session.borrow().iter().for_each(|id| head.headers.set(header::SESSION_ID, id.clone()));
        head
    }

    async fn send(&self, agent: &Rc<Agent>, mut request: Request) -> Answer<Response> {
        if agent.pass(Passing::Requesting(&mut request)) == Flow::Drop {
            return Err(Failure::Broken);
        }
        let sent = self.client.as_ref().ok_or(Failure::Invalid)?.send(&request).await;
        let mut response = sent.map_err(|_| Failure::Broken)?;
        match agent.pass(Passing::Responded(&mut response.head)) {
            Flow::Drop => Err(Failure::Broken),
            _ => Ok(response),
        }
    }
}

impl Agent {
    /// Makes a GET on the side, as a careless client would. Only our own listeners can be reached.
    pub fn fetch(&self, url: &str, headers: &[(&'static str, &'static str)]) {
        let Ok(url) = Url::parse(url) else { return };
        let mut head = RequestHead::new(Method::GET, &url[Position::BeforePath..]);
        headers.iter().for_each(|(name, value)| head.headers.set(*name, *value));
        let client = Client::new(&url, self.net.connector(&url));
        self.spawn(async move { drop(client.send(&Request::new(head, "")).await) });
    }
}

fn mirror_body(head: &mut RequestHead, message: &Value, agent: &Agent) {
    if let Some(version) = message["params"]["_meta"][meta_key::PROTOCOL_VERSION].as_str() {
        head.headers.set(header::VERSION, version.to_owned());
    }
    let (body, tools) = (Document::from(message), agent.tools.borrow());
    let tool = mirror::name_of(body.root())
        .filter(|_| message["method"] == "tools/call")
        .and_then(|name| tools.get(name));
    let params = tool.map(|tool| Param::all_in(Document::from(&tool["inputSchema"]).root()));
    mirror::add_headers(&mut head.headers, body.root(), &params.unwrap_or_default());
}

async fn read_events(
    agent: &Rc<Agent>,
    mut response: Response,
    bookmark: &mut Bookmark,
    mut on_other: impl FnMut(&Event),
) {
    let mut parser = Parser::new(limits::FRAME_BYTES);
    while let Ok(Some(piece)) = response.piece().await {
        let mut piece = piece.to_vec();
        agent.pass(Passing::Reading(&mut piece));
        parser.push(piece.into());
        while let Ok(Some(item)) = parser.next_item() {
            let Item::Event(mut event) = item else { continue };
            if agent.pass(Passing::Event(&mut event)) == Flow::Drop {
                continue;
            }
            bookmark.id = event.id.clone().or(bookmark.id.take());
            bookmark.retry = event.retry.map(Duration::from_millis).or(bookmark.retry);
            match event.payload() {
                Some(data) if event.is_named("message") => agent.receive(data),
                _ => on_other(&event),
            }
        }
    }
}
