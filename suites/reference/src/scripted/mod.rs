//! The server that a client under test connects to: the reference server, changed by a scenario.
//!
//! Its tools are those that the scenario adds, and then [`NEXT_STEP`]. A driver calls each tool that it is
//! shown, so a tool is both the place where a scenario acts and the proof that the client understood.

mod incoming;
mod repair;
mod serve;

use engine::launch::{Behaviour, Launch};
use protocol::Method;

pub use crate::server::stop::{Outcome, Stop as Refusal};
pub use incoming::{Incoming, done};

use crate::http::{self, Layer};
use crate::prelude::*;
use crate::{Features, Interceptor};

/// The last tool of every scripted server. A client that calls it has come through all before it.
pub const NEXT_STEP: &str = "next_step";
type Act = Rc<dyn Fn(Incoming) -> LocalBoxFuture<'static, Outcome>>;
type Preparation = Box<dyn FnOnce(ScriptedServer, &Rc<Launch>) -> ScriptedServer>;

#[must_use]
pub struct ScriptedServer {
    tools: Vec<(Value, Act)>,
    is_brief: bool,
    methods: Vec<(Method, Act)>,
    interceptors: Vec<Box<dyn Interceptor>>,
    layers: Vec<Rc<dyn Layer>>,
    preparations: Vec<Preparation>,
    http: http::Options,
    revisions: Option<Revisions>,
    features: Features,
    behaviour: Behaviour,
}

impl Default for ScriptedServer {
    fn default() -> Self {
        Self {
            tools: Vec::new(),
            is_brief: false,
            methods: Vec::new(),
            interceptors: Vec::new(),
            layers: Vec::new(),
            preparations: Vec::new(),
            http: http::Options::default(),
            revisions: None,
            features: Features { tasks: false, ..Features::ALL },
            behaviour: Behaviour::default(),
        }
    }
}

impl ScriptedServer {
    /// It speaks the revision of the run, and no other.
    pub fn new() -> Self {
        Self::default()
    }

    /// The server of the plain run, against which all others are compared.
    pub fn plain() -> Self {
        let text =
            json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
        Self::new().listing(json!({"name": "echo", "inputSchema": text}))
    }

    /// Adds a tool with no arguments. `act` answers each call of it.
    pub fn tool(self, name: &str, act: impl AsyncFn(Incoming) -> Outcome + 'static) -> Self {
        self.defined_tool(json!({"name": name}), act)
    }

    /// Adds a tool that is listed as `definition`. A description and an input schema are filled in.
    pub fn defined_tool(
        mut self,
        definition: Value,
        act: impl AsyncFn(Incoming) -> Outcome + 'static,
    ) -> Self {
        self.tools.push((tool(definition), boxed(act)));
        self
    }

    /// Adds a tool that is there only to be listed and called.
    pub fn listing(self, definition: Value) -> Self {
        self.defined_tool(definition, async |_| done())
    }

    /// Answers each request of `method` with `act`.
    pub fn answering(mut self, method: Method, act: impl AsyncFn(Incoming) -> Outcome + 'static) -> Self {
        self.methods.push((method, boxed(act)));
        self
    }

    /// All processes and sessions of the launch share the one interceptor.
    pub fn intercept(mut self, interceptor: impl Interceptor) -> Self {
        self.interceptors.push(Box::new(interceptor));
        self
    }

    /// Layers see the requests to both origins, on stdio too.
    pub fn layer(mut self, layer: impl Layer) -> Self {
        self.layers.push(Rc::new(layer));
        self
    }

    /// Goes on building once the launch has its origins.
    pub fn prepare(mut self, build: impl FnOnce(Self, &Rc<Launch>) -> Self + 'static) -> Self {
        self.preparations.push(Box::new(build));
        self
    }

    pub fn http(self, http: http::Options) -> Self {
        Self { http, ..self }
    }

    pub fn http_with(mut self, change: impl FnOnce(&mut http::Options)) -> Self {
        change(&mut self.http);
        self
    }

    /// Stops the client as soon as it calls [`NEXT_STEP`].
    pub fn brief(self) -> Self {
        Self { is_brief: true, ..self }
    }

    pub fn speaking(self, revisions: Revisions) -> Self {
        Self { revisions: Some(revisions), ..self }
    }

    pub fn offering(self, features: Features) -> Self {
        Self { features, ..self }
    }

    /// The path and query of the URL that the client is given. A layer has to map it to the server's own.
    pub fn at(mut self, path: impl Into<String>) -> Self {
        self.behaviour.path = Some(path.into());
        self
    }

    /// Says that it breaks or strains the protocol on purpose.
    pub fn unlawful(mut self) -> Self {
        self.behaviour.unlawful = true;
        self
    }

    /// Its process outlives the end of input and every signal but KILL.
    pub fn lingering(mut self) -> Self {
        self.behaviour.lingers = true;
        self
    }

    /// On stdio, writes this many bytes at a time.
    pub fn writing_by(mut self, bytes: usize) -> Self {
        self.behaviour.write_size = Some(bytes);
        self
    }

    /// Stops a client that has done nothing for this long, where the time-out would be the wrong measure.
    pub fn waiting(mut self, quiet: Duration) -> Self {
        self.behaviour.quiet = Some(quiet);
        self
    }
}

/// A tool as it is listed, with what `definition` leaves out filled in.
pub fn tool(mut definition: Value) -> Value {
    if let Some(members) = definition.as_object_mut() {
        members.entry("description").or_insert("Does nothing, and is safe to call.".into());
        members.entry("inputSchema").or_insert(json!({"type": "object", "properties": {}}));
    }
    definition
}

fn boxed(act: impl AsyncFn(Incoming) -> Outcome + 'static) -> Act {
    let act = Rc::new(act);
    Rc::new(move |incoming| {
        let act = act.clone();
        Box::pin(async move { act(incoming).await })
    })
}
