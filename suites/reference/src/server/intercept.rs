//! Changing the reference server from outside, on any transport.
//!
//! ```text
//! bytes → chunk → frame → incoming → server → outgoing → outgoing_frame → bytes
//! ```
//!
//! Most faults are one call to a function of this module. Its closure may keep state, and returns a
//! [`Flow`], or nothing to let the message pass:
//!
//! ```
//! # use protocol::Method;
//! # use mcp_caliper_reference::intercept::*;
//! on_result(Method::ListTools, |result| result["tools"][0]["name"] = 7.into());
//! on_request(Method::Ping, |_, wire| wire.reply_error(-32601, "no"));
//! on_outgoing(|message, wire| wire.send(message.clone())).and(exit_on(|message| message["id"] == 0));
//! ```

use protocol::Method;

use super::envelope;
use crate::Wire;
use crate::prelude::*;

/// What becomes of the message in hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    #[default]
    Pass,
    Drop,
    /// It goes on after this long. Later messages overtake it.
    Delay(Duration),
}

impl Flow {
    pub fn drop_if(condition: bool) -> Self {
        if condition { Self::Drop } else { Self::Pass }
    }

    /// What two interceptors in a row decide.
    fn then(self, next: impl FnOnce() -> Self) -> Self {
        if self == Self::Drop {
            return self;
        }
        match (self, next()) {
            (Self::Delay(first), Self::Delay(second)) => Self::Delay(first + second),
            (flow, Self::Pass) | (_, flow) => flow,
        }
    }
}

impl From<()> for Flow {
    fn from((): ()) -> Self {
        Self::Pass
    }
}

impl From<Option<Flow>> for Flow {
    fn from(flow: Option<Flow>) -> Self {
        flow.unwrap_or_default()
    }
}

#[expect(unused_variables, reason = "the names document each hook")]
pub trait Interceptor: 'static {
    /// A connection has opened.
    fn start(&mut self, wire: &Wire) {}

    /// Bytes as one read gave them.
    fn chunk(&mut self, chunk: &mut Vec<u8>, wire: &Wire) {}

    /// One line or body, before it is parsed.
    fn frame(&mut self, frame: &mut Vec<u8>, wire: &Wire) -> Flow {
        Flow::Pass
    }

    /// A JSON object from the client, valid or not. The members of a batch come one by one.
    fn incoming(&mut self, message: &mut Value, wire: &Wire) -> Flow {
        Flow::Pass
    }

    /// A message from the server, with the request that it belongs to in `wire`.
    fn outgoing(&mut self, message: &mut Value, wire: &Wire) -> Flow {
        Flow::Pass
    }

    /// A message from the server as JSON text. The answer to a batch comes in parts, then whole.
    fn outgoing_frame(&mut self, frame: &mut Vec<u8>, wire: &Wire) -> Flow {
        Flow::Pass
    }

    fn end_of_input(&mut self, wire: &Wire) {}

    /// Whether no hook does anything, so that none need be called.
    fn is_inert(&self) -> bool {
        false
    }

    /// This one, and then `next` on whatever is not dropped.
    fn and<Next: Interceptor>(self, next: Next) -> Both<Self, Next>
    where
        Self: Sized,
    {
        Both(self, next)
    }

    /// A handle that several sessions can use, with one state among them.
    fn shared(self) -> SharedInterceptor
    where
        Self: Sized,
    {
        Rc::new(RefCell::new(self))
    }
}

pub type SharedInterceptor = Rc<RefCell<dyn Interceptor>>;

/// No fault.
impl Interceptor for () {
    fn is_inert(&self) -> bool {
        true
    }
}

/// Implements every hook by calling it on each interceptor that `$parts` yields, in turn.
macro_rules! delegate {
    (|$this:ident| $parts:expr) => {
        fn start(&mut self, wire: &Wire) {
            let $this = self;
            $parts.into_iter().for_each(|part| part.start(wire));
        }

        fn chunk(&mut self, chunk: &mut Vec<u8>, wire: &Wire) {
            let $this = self;
            $parts.into_iter().for_each(|part| part.chunk(chunk, wire));
        }

        fn end_of_input(&mut self, wire: &Wire) {
            let $this = self;
            $parts.into_iter().for_each(|part| part.end_of_input(wire));
        }

        delegate!(frame(Vec<u8>), $this, $parts);
        delegate!(incoming(Value), $this, $parts);
        delegate!(outgoing(Value), $this, $parts);
        delegate!(outgoing_frame(Vec<u8>), $this, $parts);
    };
    ($hook:ident($item:ty), $this:ident, $parts:expr) => {
        fn $hook(&mut self, item: &mut $item, wire: &Wire) -> Flow {
            let $this = self;
            $parts.into_iter().fold(Flow::Pass, |flow, part| flow.then(|| part.$hook(item, wire)))
        }
    };
}

pub struct Both<First, Next>(First, Next);

impl<First: Interceptor, Next: Interceptor> Interceptor for Both<First, Next> {
    delegate!(|both| [&mut both.0 as &mut dyn Interceptor, &mut both.1]);
}

impl Interceptor for Vec<Box<dyn Interceptor>> {
    delegate!(|all| all.iter_mut());
}

impl Interceptor for Box<dyn Interceptor> {
    delegate!(|boxed| [boxed.as_mut()]);

    fn is_inert(&self) -> bool {
        self.as_ref().is_inert()
    }
}

impl<T: Interceptor + ?Sized> Interceptor for Rc<RefCell<T>> {
    delegate!(|shared| [&mut *shared.borrow_mut()]);

    fn is_inert(&self) -> bool {
        self.borrow().is_inert()
    }
}

/// Defines a function that turns a closure into an interceptor with one hook.
macro_rules! single_hook {
    ($(#[$doc:meta])* $name:ident, $hook:ident($item:ty)) => {
        $(#[$doc])*
        pub fn $name<R: Into<Flow>>(hook: impl FnMut(&mut $item, &Wire) -> R + 'static) -> impl Interceptor {
            struct Hook<F>(F);
            impl<R: Into<Flow>, F: FnMut(&mut $item, &Wire) -> R + 'static> Interceptor for Hook<F> {
                fn $hook(&mut self, item: &mut $item, wire: &Wire) -> Flow {
                    self.0(item, wire).into()
                }
            }
            Hook(hook)
        }
    };
    ($(#[$doc:meta])* $name:ident, $hook:ident) => {
        $(#[$doc])*
        pub fn $name<R>(hook: impl FnMut(&Wire) -> R + 'static) -> impl Interceptor {
            struct Hook<F>(F);
            impl<R, F: FnMut(&Wire) -> R + 'static> Interceptor for Hook<F> {
                fn $hook(&mut self, wire: &Wire) {
                    self.0(wire);
                }
            }
            Hook(hook)
        }
    };
}

single_hook!(on_start, start);
single_hook!(on_frame, frame(Vec<u8>));
single_hook!(on_incoming, incoming(Value));
single_hook!(on_outgoing, outgoing(Value));
single_hook!(on_outgoing_frame, outgoing_frame(Vec<u8>));
single_hook!(on_end_of_input, end_of_input);

pub fn on_chunk(hook: impl FnMut(&mut Vec<u8>, &Wire) + 'static) -> impl Interceptor {
    struct Hook<F>(F);
    impl<F: FnMut(&mut Vec<u8>, &Wire) + 'static> Interceptor for Hook<F> {
        fn chunk(&mut self, chunk: &mut Vec<u8>, wire: &Wire) {
            self.0(chunk, wire);
        }
    }
    Hook(hook)
}

/// Sees each whole request or notification of `method` that the client sends.
pub fn on_request<R: Into<Flow>>(
    method: Method,
    mut hook: impl FnMut(&mut Value, &Wire) -> R + 'static,
) -> impl Interceptor {
    on_incoming(move |message, wire| wire.is_for(method).then(|| hook(message, wire).into()))
}

/// Sees each whole response to a request of `method`, result or error.
pub fn on_response<R: Into<Flow>>(
    method: Method,
    mut hook: impl FnMut(&mut Value, &Wire) -> R + 'static,
) -> impl Interceptor {
    on_outgoing(move |message, wire| {
        (wire.is_for(method) && message.get("method").is_none()).then(|| hook(message, wire).into())
    })
}

/// Sees the `result` of each request of `method`.
pub fn on_result<R: Into<Flow>>(
    method: Method,
    mut hook: impl FnMut(&mut Value) -> R + 'static,
) -> impl Interceptor {
    on_response(method, move |response, _| response.get_mut("result").map(|result| hook(result).into()))
}

/// Sees the `error` of each refused request of `method`.
pub fn on_error<R: Into<Flow>>(
    method: Method,
    mut hook: impl FnMut(&mut Value, &Wire) -> R + 'static,
) -> impl Interceptor {
    on_response(method, move |response, wire| response.get_mut("error").map(|error| hook(error, wire).into()))
}

/// Sees each whole notification or request of `method` that the server sends.
pub fn on_sent<R: Into<Flow>>(
    method: Method,
    mut hook: impl FnMut(&mut Value, &Wire) -> R + 'static,
) -> impl Interceptor {
    on_outgoing(move |message, wire| {
        (message["method"] == method.as_str()).then(|| hook(message, wire).into())
    })
}

/// Sees the server's capabilities, in either era.
pub fn on_capabilities(mut hook: impl FnMut(&mut Value) + 'static) -> impl Interceptor {
    on_outgoing(move |message, _| message.pointer_mut("/result/capabilities").into_iter().for_each(&mut hook))
}

/// Sees the array that answers a batch.
pub fn on_batch_reply<R: Into<Flow>>(mut hook: impl FnMut(&mut Value) -> R + 'static) -> impl Interceptor {
    on_outgoing_frame(move |frame, _| {
        let mut reply = frame.starts_with(b"[").then(|| envelope::parse(frame))??;
        let flow = hook(&mut reply).into();
        *frame = reply.to_string().into();
        Some(flow)
    })
}

/// Crashes on the first message from the client for which `fatal` holds.
pub fn exit_on(mut fatal: impl FnMut(&Value) -> bool + 'static) -> impl Interceptor {
    on_incoming(move |message, wire| fatal(message).then(|| wire.exit()))
}

/// Hangs from the first message from the client for which `fatal` holds.
pub fn stall_on(mut fatal: impl FnMut(&Value) -> bool + 'static) -> impl Interceptor {
    on_incoming(move |message, wire| fatal(message).then(|| wire.stall()))
}

/// Takes the member `key` out of `object`, if it is there.
pub fn remove(object: &mut Value, key: &str) {
    object.as_object_mut().map(|members| members.remove(key));
}
