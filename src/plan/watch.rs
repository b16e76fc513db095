//! Standing between a real host and a server.

use std::net::SocketAddr;
use std::path::Path;
use std::rc::Rc;

use engine::proxy::transcript::Writer;
use engine::proxy::{Observations, Upstream, relay_http, relay_stdio};
use engine::runner::{Context, Event, Interrupt};
use engine::transport::http::HttpTarget;
use protocol::report::Report;
use tokio::net::TcpListener;

use super::{Error, Plan, Target};

impl Plan {
    pub(super) async fn watch(
        &self,
        listen: Option<SocketAddr>,
        transcript: Option<&Path>,
        mut context: Context,
        interrupt: Interrupt<'_>,
    ) -> Result<Report, Error> {
        let http = match &self.target {
            Target::Url(url) => Some(self.http_target(url, &mut context)?),
            Target::Command if listen.is_none() => self.introduce(&mut context).map(|_| None)?,
            _ => return Err("--listen is for a server that is named with --url".into()),
        };
        let transcript = transcript.map(|path| open_transcript(path, &context)).transpose()?;
        let context = Rc::new(context);
        let seen = Observations::new(context.clone(), transcript);
        let ended = match &http {
            None => relay_stdio(&seen, &self.command, interrupt).await.map_err(Error::from),
            Some(http) => {
                let ended = tokio::select! {
                    ended = relay(listen.unwrap_or(([127, 0, 0, 1], 0).into()), http, &seen, &context) => ended,
                    () = interrupt => Ok(()),
                };
                http.stop().await;
                ended
            }
        };
        let mut report = seen.report(ended.err().map(|cause| cause.to_string()));
        context.options.secrets.redact_report(&mut report);
        report.assign_layers();
        Ok(report)
    }
}

fn open_transcript(path: &Path, context: &Context) -> Result<Writer, Error> {
    let (name, opened) = (path.display(), Writer::open(path, context.options.secrets.clone()));
    let writer = opened.map_err(|cause| format!("cannot write {name}: {cause}"))?;
    context.emit(Event::Notice(&format!(
        "warning: {name} will hold all that host and server say, which may be private"
    )));
    Ok(writer)
}

/// Returns only with what went wrong.
async fn relay(
    address: SocketAddr,
    target: &HttpTarget,
    seen: &Rc<Observations>,
    context: &Context,
) -> Result<(), Error> {
    let listener =
        TcpListener::bind(address).await.map_err(|cause| format!("cannot listen on {address}: {cause}"))?;
    let (url, web, process) = target.start().await?;
    let connector = web(&url)?;
    process.iter().for_each(|process| process.stderr.pass_on());
    let mut address = format!("http://{}{}", listener.local_addr()?, url.path());
    context.options.secrets.redact_sentence(&mut address);
    context.emit(Event::Notice(&format!("point the host at {address}")));
    let upstream = Upstream { url, connector, credentials: target.credentials.clone() };
    let exit = async { process.as_ref()?.exited().await };
    tokio::select! {
        Err(cause) = relay_http(seen, listener, &upstream) => Err(format!("cannot accept a connection: {cause}").into()),
        Some(exit) = exit => Err(format!("the server {exit}").into()),
    }
}
