//! An HTTP server that runs in this process.

use std::error::Error;
use std::rc::Rc;
use std::sync::Arc;

use engine::transport::http::{HttpSubject, HttpTarget, Source};
use futures_util::FutureExt;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::task::spawn_local;

use super::{Panics, Serve, SubjectRuntime};

/// Makes the user's service, and gives what serves HTTP with it.
pub type MakeService = Arc<dyn Fn() -> Serve + Send + Sync>;

pub fn serve_http<S, B>(make: impl Fn() -> S + Send + Sync + 'static) -> MakeService
where
    S: tower_service::Service<hyper::Request<Incoming>, Response = hyper::Response<B>>,
    S: Clone + Send + Sync + 'static,
    S::Future: Send,
    S::Error: Into<Box<dyn Error + Send + Sync>>,
    B: Body<Data: Send> + Send + 'static,
    B::Error: Into<Box<dyn Error + Send + Sync>>,
{
    Arc::new(move || {
        let service = TowerToHyperService::new(make());
        Arc::new(move |socket| {
            http1::Builder::new().serve_connection(TokioIo::new(socket), service.clone()).map(drop).boxed()
        })
    })
}

/// One runtime serves every connection, as one process would. `aim` makes the target for a server from that source.
pub async fn http(
    make: &MakeService,
    panics: &Panics,
    aim: impl FnOnce(Source) -> Result<HttpTarget, Box<dyn Error>>,
) -> Result<HttpSubject, Box<dyn Error>> {
    let (runtime, make) = (Rc::new(SubjectRuntime::start(panics)?), make.clone());
    let serve = runtime.spawn(async move { make() }).await;
    let serve = serve.map_err(|cause| format!("the service could not be made: {cause}"))?;
    let serving = runtime.clone();
    let connector = Rc::new(engine::http::InMemory(move |socket| drop(serving.spawn(serve(socket)))));
    let mut subject = HttpSubject::new(aim(Source::InProcess(Rc::new(move || connector.clone())))?);
    subject.on_connect = Box::new(move |connection| drop(spawn_local(runtime.clone().attend(connection))));
    Ok(subject)
}
