//! Checks that users write.

use std::error::Error;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use checks::app::scenarios::{self, Script};
use engine::connection::Outgoing;
use engine::peer::{self, Peer, Request};
use engine::runner::{Server, Suite};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use protocol::gate::Author;
use protocol::judge::{Stop, Verdict, Violation, fail};
use protocol::{Binds, Level, Method, Req, Requirement, Revisions};
use serde_json::Value;

use crate::in_process::panic_message;

/// How many pages of tools are read in search of the one that a scenario calls.
const MAX_TOOL_PAGES: usize = 1000;

/// An open connection to the server, as a [`scenario`](crate::Server::scenario) uses it.
///
/// The handshake or `_meta`, and the transport, are taken care of. The built-in rules judge its traffic too.
pub struct Session {
    peer: Peer,
}

/// The server's answer to a request.
#[derive(Debug)]
pub struct Reply {
    reply: peer::Reply,
}

/// Why a scenario failed. `?` makes one of any ordinary error, or of a text.
#[derive(Debug)]
pub struct Failure(Stop);

impl Session {
    /// The revision in force, such as `"2025-11-25"`.
    pub fn revision(&self) -> &'static str {
        self.peer.revision().as_str()
    }

    /// Sends a request and waits for its answer. `params` is an object, or null for none.
    pub async fn request(&self, method: &str, params: Value) -> Result<Reply, Failure> {
        if let Some(tool) = params["name"].as_str().filter(|_| method == Method::CallTool.as_str()) {
            self.list_tools_up_to(tool).await.map_err(Failure)?;
        }
        let reply = with_params(self.peer.request(method), params).whole().send().await;
        reply.map(|reply| Reply { reply }).map_err(Failure)
    }

    /// Sends a notification. `params` is an object, or null for none.
    pub fn notify(&self, method: &str, params: Value) -> Result<(), Failure> {
        with_params(self.peer.notification(method), params).start().map(drop).map_err(Failure)
    }

    /// Sends any bytes, as one line or one HTTP body. Gives `None` if the server passes over them in silence.
    pub async fn raw(&self, bytes: impl Into<Vec<u8>>) -> Result<Option<Reply>, Failure> {
        let outgoing =
            Outgoing { author: Author::User, wants_whole_answer: true, ..Outgoing::unlawful(bytes) };
        let reply = self.peer.raw(outgoing).map_err(Failure)?.or_silence().await;
        Ok(reply.map_err(Failure)?.map(|reply| Reply { reply }))
    }

    /// Fails with `otherwise` unless `holds`. The latest exchange is shown with it.
    pub fn expect(&self, holds: bool, otherwise: impl Into<String>) -> Result<(), Failure> {
        if holds { Ok(()) } else { Err(Failure(Violation::new(otherwise).into())) }
    }

    /// On HTTP, a tool's listing says which of its arguments go into headers too.
    async fn list_tools_up_to(&self, name: &str) -> Verdict {
        let mut params = Value::Null;
        for _ in 0..MAX_TOOL_PAGES {
            let page = with_params(self.peer.request(Method::ListTools), params).send().await?;
            let is_listed = page.result().get("tools").items().any(|tool| tool.get("name") == name);
            match page.result().get("nextCursor").as_str() {
                Some(cursor) if !is_listed => params = serde_json::json!({"cursor": cursor}),
                _ => break,
            }
        }
        Ok(())
    }
}

fn with_params(request: Request<'_>, params: Value) -> Request<'_> {
    let request = request.by_user();
    match params {
        Value::Null => request,
        Value::Object(_) => request.params(params),
        _ => request.edit(|message| message["params"] = params).unlawful(),
    }
}

impl Reply {
    /// The result. Fails if the answer is anything else.
    pub fn expect_result(&self) -> Result<Value, Failure> {
        self.reply.expect_result("the request").map(|result| result.to_value()).map_err(Failure)
    }

    /// The error object. Fails unless the answer is an error with this code.
    pub fn expect_error(&self, code: i64) -> Result<Value, Failure> {
        self.reply.expect_error(code, "the request").map_err(Failure)?;
        Ok(self.reply.error().to_value())
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("revision", &self.revision()).finish_non_exhaustive()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.clone().into_violation().message)
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        let causes = std::iter::successors(Some(&*error as &dyn Error), |error| (*error).source());
        Self(Violation::new(causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")).into())
    }
}

impl From<Failure> for Box<dyn Error> {
    fn from(failure: Failure) -> Self {
        failure.to_string().into()
    }
}

type Function = dyn Fn(Session) -> LocalBoxFuture<'static, Verdict> + Send + Sync;

/// A user's scenario, with the requirement that stands for it.
#[derive(Clone)]
pub struct OwnScenario {
    pub(crate) requirement: Req,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Rust(Arc<Function>),
    File(Arc<Script>),
}

impl OwnScenario {
    pub fn new(
        id: &'static str,
        script: impl AsyncFn(&Session) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Self {
        let script = Arc::new(script);
        Self::of(id, Source::Rust(Arc::new(move |session| play(script.clone(), session).boxed_local())))
    }

    pub(crate) fn from_file(script: Script) -> Self {
        Self::of(script.id.clone().leak(), Source::File(Arc::new(script)))
    }

    fn of(id: &'static str, source: Source) -> Self {
        // The engine takes requirements to be statics, and a process makes only a few.
        let requirement = Box::leak(Box::new(Requirement {
            id,
            level: Level::Must,
            binds: Binds::Server,
            transport: None,
            revisions: Revisions::ALL,
            page: "",
            earlier: &[],
            text: "A scenario of your own.",
            unchecked: None,
        }));
        Self { requirement, source }
    }

    pub fn id(&self) -> &'static str {
        self.requirement.id
    }

    /// The error for an id that is not its own.
    pub(crate) fn clash(&self) -> String {
        let place = if let Source::File(script) = &self.source {
            format!("{}: ", script.place)
        } else {
            String::new()
        };
        format!("{place}another check has the id {:?}", self.id())
    }

    pub(crate) fn register(&self, suite: &mut Suite) {
        let id = self.id();
        match self.source.clone() {
            Source::File(script) => {
                let scenario = async move |s: &Server| scenarios::play(&script, s).await;
                suite.server(self.requirement, scenario).named(id).afterwards();
            }
            Source::Rust(function) => {
                let scenario = async move |s: &Server| {
                    let own = s.another().await?;
                    let verdict = function(Session { peer: own.handle_for(Some(id.into()), s.timing) }).await;
                    // Whatever it has changed is not for other scenarios to meet.
                    own.close().await;
                    verdict
                };
                suite.server(self.requirement, scenario).named(id).afterwards().fresh().closes();
            }
        }
    }
}

async fn play(script: Arc<impl AsyncFn(&Session) -> Result<(), Failure>>, session: Session) -> Verdict {
    let violation = match AssertUnwindSafe(script(&session)).catch_unwind().await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(Failure(lost @ Stop::Lost(_)))) => return Err(lost),
        // A skip too, such as under `no_calls`: a user's check must not pass by being skipped.
        Ok(Err(Failure(stop))) => stop.into_violation(),
        Err(panic) => Violation::new(panic_message(&*panic)),
    };
    fail(Violation { evidence: session.peer.evidence(false), ..violation })
}
