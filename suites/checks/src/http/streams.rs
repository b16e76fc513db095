//! The life of an event stream: how it begins, and when it ends.

use protocol::wire::Ticket;

use crate::common::http::*;

pub const STREAMS: &str = "a request that is answered with a stream";

pub fn register(suite: &mut Suite) {
    suite
        .rule(http::GET_SSE_OR_405, Reads::Http, HttpRule(get_is_a_stream_or_405))
        .needs("an answer to a GET");
    suite
        .rule(http::NO_PROXY_BUFFERING, Reads::Http, HttpRule(stream_forbids_buffering))
        .needs("a stream, and no proxy");
    let endings = [http::STREAM_HAS_RESPONSE, http::STREAM_NO_EARLY_CLOSE, http::STREAM_ENDS_AFTER_RESPONSE];
    suite.rule(endings, Reads::Http, Answered::default()).needs(STREAMS);
    suite.server(http::STREAM_ENDS_AFTER_RESPONSE, stream_ends_with_its_response).alone();
}

fn get_is_a_stream_or_405(exchange: &Exchange, step: Step, talk: &Conversation, out: &mut Checks) {
    let (Step::Head, Some(head), false) = (step, exchange.response(), talk.deleted) else { return };
    let is_plain_get = exchange.is_ordinary() && exchange.is(Verb::GET) && !exchange.is_resumption();
    if is_plain_get && !matches!(head.status.as_u16(), 401 | 403 | 429 | 502..=504) {
        out.check(http::GET_SSE_OR_405, head.is_stream() || head.status == 405, || {
            Violation::new(format!("a GET got {}, which is neither an event stream nor 405", head.summary()))
                .remedy("with no stream to offer, answer 405; clients take anything else for a failure")
        });
        if head.is_stream() && head.status != 200 {
            let message = format!(
                "a GET got its stream under HTTP {}, where EventSource takes only 200",
                head.status.as_u16()
            );
            out.fail(http::GET_SSE_OR_405, Violation::new(message).warn_only());
        }
    }
}

fn stream_forbids_buffering(exchange: &Exchange, step: Step, _: &Conversation, out: &mut Checks) {
    let (Step::Head, Some(head)) = (step, exchange.response().filter(|head| head.is_stream())) else {
        return;
    };
    let forbids = head.headers.lists(header::NO_BUFFERING, "no");
    // A proxy that heeds the header takes it out.
    if forbids || !head.is_proxied() {
        out.check(http::NO_PROXY_BUFFERING, forbids, || "an event stream lacks `X-Accel-Buffering: no`");
    }
}

pub fn is_request_stream(exchange: &Exchange) -> bool {
    exchange.is_ordinary()
        && exchange.is(Verb::POST)
        && exchange.is_stream()
        && exchange.requests().next().is_some()
}

/// Whether the server has just closed a stream that still owes a response.
pub fn closed_early(exchange: &Exchange, step: Step, talk: &Conversation) -> bool {
    let is_awaited = |id| talk.pending(Role::Client, id).is_some() && !talk.is_cancelled(Role::Client, id);
    matches!(step, Step::Ended(End::Complete | End::Broken(_)))
        && is_request_stream(exchange)
        && !has_response(exchange)
        && exchange.requests().filter_map(|request| request.id.as_ref()).any(is_awaited)
}

/// The open streams that have had the response to their one request.
#[derive(Clone, Default)]
struct Answered(FxHashSet<Option<Ticket>>);

impl Rule for Answered {
    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, talk: &Conversation, out: &mut Checks) {
        let ([request], ticket) = (&exchange.messages[..], exchange.stamp.ticket) else { return };
        let Some(id) = request
            .id
            .as_ref()
            .filter(|_| request.is_request() && exchange.is_ordinary() && exchange.is_stream())
        else {
            return;
        };
        let method = || request.method_name().unwrap_or_default();
        if closed_early(exchange, step, talk) {
            out.fail(
                http::STREAM_NO_EARLY_CLOSE,
                format!("the server closed the stream of {:.60} before its response", method()),
            );
        }
        match step {
            Step::Message(_) if self.0.contains(&ticket) => {
                out.fail(
                    http::STREAM_ENDS_AFTER_RESPONSE,
                    format!("a message follows the response on the stream of {:.60}", method()),
                );
            }
            Step::Message(message) if message.is_response() => {
                self.0.insert(ticket);
                out.pass(http::STREAM_HAS_RESPONSE);
                out.pass(http::STREAM_NO_EARLY_CLOSE);
            }
            Step::Unanswered => {
                out.fail(
                    http::STREAM_HAS_RESPONSE,
                    format!("the stream of {:.60} ended without its response", method()),
                );
            }
            Step::Ended(end) => {
                let went_elsewhere = !self.0.remove(&ticket)
                    && *end == End::Complete
                    && talk.pending(Role::Client, id).is_none();
                if went_elsewhere && !talk.is_in_doubt(Role::Client, id) {
                    out.fail(
                        http::STREAM_HAS_RESPONSE,
                        format!("the response to {:.60} came on another stream", method()),
                    );
                }
            }
            _ => {}
        }
    }
}

async fn stream_ends_with_its_response(s: &Server) -> Verdict {
    let result = s.cheap_request().send().await?;
    s.record(http::STREAM_ENDS_AFTER_RESPONSE, has_ended(s, &result).await)?;
    // An error often takes another path through a server.
    let error = s.request("caliper/no-such-method").probe().await;
    if let Some(error) = error.map_err(|stop| stop.blaming(jsonrpc::UNKNOWN_METHOD_ERROR))? {
        s.record(http::STREAM_ENDS_AFTER_RESPONSE, has_ended(s, &error).await)?;
    }
    let call = call_with_progress(s, progressing(&*survey::of(s).await?)?, "stream-end").send().await?;
    has_ended(s, &call).await
}

async fn has_ended(s: &Server, reply: &Reply) -> Verdict {
    let stream = reply
        .exchange
        .as_ref()
        .filter(|exchange| exchange.is_stream())
        .or_skip("the server answers with JSON, not with streams")?;
    let wait = a_moment(s);
    ensure(s.awaits(stream, wait, |stream| stream.end().is_some()).await?, || {
        about(stream, format!("a stream is still open {:.1} s after {reply}", wait.as_secs_f64()))
            .remedy("end the stream after its response, an error too, or each request holds a socket")
            .unconfirmed()
    })
}
