//! Changing the reference server's HTTP from outside.
//!
//! ```
//! # use protocol::http::header;
//! # use mcp_caliper_reference::http::layer::*;
//! before(|request| request.head.headers.remove(header::ORIGIN));
//! after(|_, response| response.head.headers.remove(header::NO_BUFFERING));
//! on_event(|_, event| event.id = None);
//! ```

use futures_util::StreamExt;
use protocol::framing::sse::Event;

use super::{Piece, Pieces, Request, Response};
use crate::Server;
use crate::prelude::*;

pub trait Layer: 'static {
    fn call(self: Rc<Self>, request: Request, next: Next) -> LocalBoxFuture<'static, Response>;
}

impl Layer for Rc<dyn Layer> {
    fn call(self: Rc<Self>, request: Request, next: Next) -> LocalBoxFuture<'static, Response> {
        Self::clone(&self).call(request, next)
    }
}

/// The remaining layers, and the server behind them.
#[derive(Clone)]
pub struct Next {
    pub(super) server: Server,
    pub(super) layers: Rc<[Rc<dyn Layer>]>,
    pub(super) depth: usize,
}

impl Next {
    pub fn run(&self, request: Request) -> LocalBoxFuture<'static, Response> {
        self.layers[self.depth].clone().call(request, Self { depth: self.depth + 1, ..self.clone() })
    }

    /// Ends the whole server as a crash would.
    pub fn exit(&self) {
        self.server.0.exited.send_replace(true);
    }
}

/// The general form: `hook` decides whether, when and how often the server sees the request.
pub fn around(hook: impl AsyncFn(Request, Next) -> Response + 'static) -> impl Layer {
    struct Around<F>(F);
    impl<F: AsyncFn(Request, Next) -> Response + 'static> Layer for Around<F> {
        fn call(self: Rc<Self>, request: Request, next: Next) -> LocalBoxFuture<'static, Response> {
            Box::pin(async move { self.0(request, next).await })
        }
    }
    Around(hook)
}

/// Rewrites each request.
pub fn before(mut hook: impl FnMut(&mut Request) + 'static) -> impl Layer {
    instead(move |request| {
        hook(request);
        None
    })
}

/// Answers, in the server's place, the requests for which `hook` has a response.
pub fn instead(hook: impl FnMut(&mut Request) -> Option<Response> + 'static) -> impl Layer {
    let hook = RefCell::new(hook);
    around(async move |mut request, next| {
        let own = hook.borrow_mut()(&mut request);
        match own {
            Some(response) => response,
            None => next.run(request).await,
        }
    })
}

/// Rewrites each response.
pub fn after(hook: impl FnMut(&Request, &mut Response) + 'static) -> impl Layer {
    let hook = RefCell::new(hook);
    around(async move |request, next| {
        let mut response = next.run(request.clone()).await;
        hook.borrow_mut()(&request, &mut response);
        response
    })
}

/// Replaces each streamed body.
pub fn on_stream(mut hook: impl FnMut(&Request, Pieces) -> Pieces + 'static) -> impl Layer {
    after(move |request, response| response.map_stream(|pieces| hook(request, pieces)))
}

/// Replaces each piece of each stream with any number of others.
pub fn on_piece(hook: impl FnMut(&Request, Piece) -> Vec<Piece> + 'static) -> impl Layer {
    let hook = Rc::new(RefCell::new(hook));
    on_stream(move |request, pieces| {
        let (hook, request) = (hook.clone(), request.clone());
        pieces
            .flat_map(move |piece| futures_util::stream::iter(hook.borrow_mut()(&request, piece)))
            .boxed_local()
    })
}

/// Rewrites each event.
pub fn on_event(mut hook: impl FnMut(&Request, &mut Event) + 'static) -> impl Layer {
    on_piece(move |request, mut piece| {
        if let Piece::Event(event) = &mut piece {
            hook(request, event);
        }
        vec![piece]
    })
}
