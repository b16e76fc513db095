use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use reference::http::layer::on_stream;
use reference::http::{Options, Replies};
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::SendError;

use super::prelude::*;
use super::tools::on_call;

pub const ACK: Method = Method::ListenAcknowledged;
const LISTENS: &str = "listen-with-each-filter";
const CHANGES: &str = "make-changes";

pub fn register(faults: &mut Mutants) {
    opening(faults);
    tagging(faults);
    delivery(faults);
    filters(faults);
    sessions(faults);
    cancelling(faults);
    ending(faults);
}

/// The subscriptionId of a notification.
pub fn tag(message: &mut Value) -> &mut Value {
    &mut message["params"]["_meta"][meta_key::SUBSCRIPTION_ID]
}

/// Sees each notification of a subscription but its acknowledgement.
pub fn on_change<R: Into<Flow>>(mut hook: impl FnMut(&mut Value, &Wire) -> R + 'static) -> impl Interceptor {
    let changes =
        [Method::ToolsChanged, Method::PromptsChanged, Method::ResourcesChanged, Method::ResourceUpdated];
    on_outgoing(move |message, wire| {
        changes.iter().any(|method| message["method"] == method.as_str()).then(|| hook(message, wire).into())
    })
}

/// Sees each cancellation of a listen, with the listen's id.
pub fn on_listen_cancelled(mut hook: impl FnMut(&Value, &Wire) -> Flow + 'static) -> impl Interceptor {
    let mut listens = HashSet::new();
    on_incoming(move |message, wire| {
        if wire.is_for(Method::Listen) {
            listens.insert(message["id"].clone());
        }
        let id = &wire.params()["requestId"];
        (wire.is_for(Method::Cancelled) && listens.remove(id)).then(|| hook(id, wire))
    })
}

/// Announces a change of the tools every 100 ms on each listen that asks for that, for as long as `goes_on`.
pub fn ticking(goes_on: impl Fn(&Value) -> bool + 'static) -> impl Interceptor {
    fn tick(wire: &Wire, id: Value, goes_on: Rc<dyn Fn(&Value) -> bool>, left: usize) {
        wire.after(Duration::from_millis(100), move |wire| {
            if left > 0 && goes_on(&id) {
                wire.notify(Method::ToolsChanged, json!({"_meta": {meta_key::SUBSCRIPTION_ID: id}}));
                tick(wire, id, goes_on, left - 1);
            }
        });
    }
    let goes_on = Rc::new(goes_on);
    on_sent(ACK, move |ack, wire| {
        if ack["params"]["notifications"]["toolsListChanged"] == true {
            tick(wire, tag(ack).clone(), goes_on.clone(), 30);
        }
    })
}

/// A server whose listens carry only what an interceptor sends.
pub fn lists_only() -> Config {
    Config::offering(Features { tools: true, ..Features::NONE })
}

fn opening(faults: &mut Mutants) {
    for (variant, method, code) in [
        ("", Method::Unsubscribe, -32601),
        ("subscribe", Method::Subscribe, -32601),
        ("unsubscribe-fails", Method::Unsubscribe, -32603),
    ] {
        let refuses = move || on_request(method, move |_, wire| wire.reply_error(code, "no"));
        faults.server(resources::SUBSCRIBE_ANSWERED, refuses).named(variant);
    }
    faults.server(subscribe::ACK_FIRST, || on_sent(ACK, |_, _| Flow::Drop)).named("never");
    let only_the_first = || {
        let mut count = 0;
        on_sent(ACK, move |_, _| {
            count += 1;
            Flow::drop_if(count > 1)
        })
    };
    faults.server(subscribe::ACK_FIRST, only_the_first).named("only-the-first");
    faults
        .server(subscribe::ACK_FIRST, || on_request(Method::Listen, |_, wire| wire.reply_error(-32601, "no")))
        .named("refused")
        .only_warns();
    faults
        .server(subscribe::ACK_FIRST, || {
            on_sent(ACK, |ack, wire| {
                if ack["params"]["notifications"]["promptsListChanged"] == true {
                    wire.notify(Method::PromptsChanged, json!({"_meta": ack["params"]["_meta"]}));
                }
            })
        })
        .named("overtaken");
    faults
        .server(subscribe::ACK_SUBSET, || {
            on_sent(ACK, |ack, _| ack["params"]["notifications"]["toolsListChanged"] = true.into())
        })
        .via(LISTENS);
}

fn tagging(faults: &mut Mutants) {
    let id = subscribe::ID_ON_NOTIFICATIONS;
    let untag = |message: &mut Value, _: &Wire| remove(&mut message["params"], "_meta");
    for (variant, transport) in [("", Transport::Stdio), ("on-http", Transport::Http)] {
        faults
            .server(id, move || on_sent(ACK, untag).and(on_change(untag)))
            .named(variant)
            .over(transport)
            .via(LISTENS);
    }
    faults.server(id, move || on_sent(ACK, untag)).named("untagged-acknowledgement").via(LISTENS);
    faults
        .server(id, || on_sent(Method::PromptsChanged, |changed, _| remove(changed, "params")))
        .named("untagged-change")
        .via(CHANGES);
    let as_number = |ack: &mut Value, _: &Wire| {
        let tag = tag(ack);
        *tag = tag.as_str().and_then(|digits| digits.parse().ok()).unwrap_or(tag.clone());
    };
    faults.server(id, move || on_sent(ACK, as_number)).named("coerced").via(LISTENS);
    let as_text = |changed: &mut Value, _: &Wire| {
        let tag = tag(changed);
        *tag = tag.as_i64().map_or(tag.clone(), |number| number.to_string().into());
    };
    faults.server(id, move || on_change(as_text)).named("as-text").via(CHANGES);
    let the_first = || {
        let mut first = None;
        on_sent(ACK, move |ack, _| *tag(ack) = first.get_or_insert(tag(ack).clone()).clone())
    };
    faults.server(id, the_first).named("of-the-first-listen").via(LISTENS);
}

fn delivery(faults: &mut Mutants) {
    let changes = [
        (tools::LIST_CHANGED, Method::ToolsChanged),
        (resources::LIST_CHANGED, Method::ResourcesChanged),
        (prompts::LIST_CHANGED, Method::PromptsChanged),
        (resources::UPDATED_DELIVERED, Method::ResourceUpdated),
    ];
    for (requirement, method) in changes {
        let silent = move || on_sent(method, |_, _| Flow::Drop);
        faults.server(requirement, silent);
        faults.server(requirement, silent).on(LEGACY).named("in-a-session");
    }
    let silent = || on_sent(Method::ResourceUpdated, |_, _| Flow::Drop);
    faults.server(resources::UPDATED_DELIVERED, silent).named("unhinted").settings("");
    faults
        .server(resources::UPDATED_DELIVERED, silent)
        .named("on-sse")
        .on(Revision::V2024_11_05)
        .over(Transport::Sse);
    let once_for_each_call = || {
        let is_due = Rc::new(RefCell::new(false));
        let noted = is_due.clone();
        on_call("toggle_tool", move |_, _| {
            noted.replace(true);
        })
        .and(on_sent(Method::ToolsChanged, move |_, _| Flow::drop_if(!is_due.replace(false))))
    };
    faults.server(tools::LIST_CHANGED, once_for_each_call).named("to-one-listen-of-several");
    faults
        .server(subscribe::NO_REQUEST_SCOPED, || tag_with_the_listen(Method::Progress))
        .via("progress-beside-a-listen");
}

fn filters(faults: &mut Mutants) {
    let only = subscribe::ONLY_REQUESTED;
    faults
        .server(only, || {
            on_sent(Method::PromptsChanged, |changed, wire| {
                wire.notify(Method::ToolsChanged, changed["params"].clone())
            })
        })
        .via(CHANGES);
    // The server goes by a wider filter than it acknowledges.
    let widened = |widen: fn(&mut Value)| {
        move || {
            let asked = Rc::new(RefCell::new(Value::Null));
            let noted = asked.clone();
            let listen = on_request(Method::Listen, move |listen, _| {
                if let Some(filter) = listen.pointer_mut("/params/notifications").filter(|it| it.is_object())
                {
                    noted.replace(filter.clone());
                    widen(filter);
                }
            });
            listen.and(on_sent(ACK, move |ack, _| ack["params"]["notifications"] = asked.take()))
        }
    };
    let false_is_true = |filter: &mut Value| {
        filter
            .as_object_mut()
            .into_iter()
            .flatten()
            .filter(|(_, on)| on.is_boolean())
            .for_each(|(_, on)| *on = true.into())
    };
    faults.server(only, widened(false_is_true)).named("false-taken-for-true").via(CHANGES);
    let ignored = widened(|filter| filter["promptsListChanged"] = true.into());
    faults.server(only, ignored).named("filter-ignored-on-http").over(Transport::Http).via(CHANGES);
    let any_uri = |filter: &mut Value| {
        if let Some(uris) = filter.get_mut("resourceSubscriptions").and_then(Value::as_array_mut) {
            uris.push("reference://counter".into());
        }
    };
    faults.server(only, widened(any_uri)).named("uris-ignored").only_warns().via(CHANGES);
}

fn sessions(faults: &mut Mutants) {
    let only = resources::UPDATED_ONLY_SUBSCRIBED;
    let stays = || on_request(Method::Unsubscribe, |_, wire| wire.reply(json!({})));
    faults.server(only, stays).named("on-sse").on(Revision::V2024_11_05).over(Transport::Sse).via(CHANGES);
    for (variant, transport) in [("", Transport::Stdio), ("on-http", Transport::Http)] {
        faults.server(only, stays).named(variant).over(transport).via(CHANGES);
    }
    let misnamed = || {
        on_sent(Method::ResourceUpdated, |update, _| update["params"]["uri"] = "reference://elsewhere".into())
    };
    faults.server(only, misnamed).named("for-another-resource").via(CHANGES);
    // The sessions of an HTTP server share an interceptor.
    let one_set_for_all = || {
        let watched = Rc::new(RefCell::new(HashSet::new()));
        let noted = watched.clone();
        let notes = on_incoming(move |_, wire| {
            let uri = wire.params()["uri"].clone();
            if wire.is_for(Method::Subscribe) {
                noted.borrow_mut().insert(uri);
            } else if wire.is_for(Method::Unsubscribe) {
                noted.borrow_mut().remove(&uri);
            }
        });
        notes.and(on_sent(Method::ResourceUpdated, move |update, _| {
            Flow::drop_if(!watched.borrow().contains(&update["params"]["uri"]))
        }))
    };
    faults
        .server(resources::UPDATED_DELIVERED, one_set_for_all)
        .named("ended-by-another-session")
        .on(LEGACY)
        .over(Transport::Http);
    let to_every_session = || {
        let sessions = Rc::new(RefCell::new(Vec::new()));
        let noted = sessions.clone();
        on_request(Method::Initialized, move |_, wire| noted.borrow_mut().push(wire.session().clone())).and(
            on_sent(Method::ResourceUpdated, move |update, _| {
                sessions.borrow().iter().for_each(|session| session.general().send(update.clone()));
                Flow::Drop
            }),
        )
    };
    faults.server(only, to_every_session).named("to-every-session").over(Transport::Http).via(CHANGES);
}

fn cancelling(faults: &mut Mutants) {
    let ends = subscribe::ENDS_WHEN_CANCELLED;
    let ignored = || on_listen_cancelled(|_, _| Flow::Drop);
    let no_goodbye =
        || on_outgoing(|message, wire| Flow::drop_if(wire.is_for(Method::Listen) && is_goodbye(message)));
    faults.server(ends, ignored).via(CHANGES);
    faults
        .server(ends, ignored)
        .named("seen-at-the-end-of-input")
        .only_warns()
        .config(lists_only())
        .allowing(&[])
        .causes(advice::TOOLS_THAT_WRITE);
    let answered = || {
        on_listen_cancelled(|id, wire| {
            wire.send(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32800, "message": "Cancelled"}}));
            Flow::Pass
        })
    };
    faults.server(ends, answered).named("answered").only_warns();
    faults
        .server(ends, move || ticking(|_| true).and(no_goodbye()))
        .named("on-a-timer")
        .config(lists_only())
        .allowing(&[])
        .causes(advice::TOOLS_THAT_WRITE);
    faults
        .server(ends, || on_listen_cancelled(|_, wire| wire.exit()))
        .named("crash")
        .causes(robustness::STAYS_UP)
        .via("cancel-a-listen");
    let ends_all = || {
        let (open, ended) = (Rc::new(RefCell::new(Vec::new())), Rc::new(RefCell::new(HashSet::new())));
        let (opened, noted) = (open.clone(), ended.clone());
        let cancels = on_listen_cancelled(move |_, _| {
            noted.borrow_mut().extend(open.take());
            Flow::Pass
        });
        cancels
            .and(on_sent(ACK, move |ack, _| opened.borrow_mut().push(tag(ack).clone())))
            .and(on_sent(Method::ResourceUpdated, move |update, _| {
                Flow::drop_if(ended.borrow().contains(tag(update)))
            }))
    };
    faults.server(resources::UPDATED_DELIVERED, ends_all).named("ended-with-another-listen");

    faults
        .http(subscribe::ENDS_ON_DISCONNECT, outlives_its_stream)
        .http_options(Options { replies: Replies::Stream, ..Options::default() })
        // Other clients get these too, and know no such id.
        .causes([http::STREAM_RELATED, subscribe::ID_ON_NOTIFICATIONS, subscribe::ONLY_REQUESTED])
        .via(CHANGES);
}

/// What a listen carries after its stream was closed goes out with the response to the next call.
fn outlives_its_stream() -> impl Layer {
    let orphans = Rc::new(RefCell::new(Vec::new()));
    on_stream(move |request, mut pieces| {
        if !request.is(Method::Listen) {
            return stream::iter(orphans.take()).chain(pieces).boxed_local();
        }
        let ((sender, mut received), orphans) = (mpsc::unbounded_channel(), orphans.clone());
        tokio::task::spawn_local(async move {
            while let Some(piece) = pieces.next().await {
                if let Err(SendError(piece)) = sender.send(piece) {
                    orphans.borrow_mut().extend((!is_goodbye(&piece.message())).then_some(piece));
                }
            }
        });
        stream::poll_fn(move |context| received.poll_recv(context)).boxed_local()
    })
}

fn is_goodbye(message: &Value) -> bool {
    message.get("result").is_some() || message["method"] == Method::Cancelled.as_str()
}

fn ending(faults: &mut Mutants) {
    faults
        .server(subscribe::RESULT_HAS_ID, || {
            on_result(Method::Listen, |result| result["_meta"][meta_key::SUBSCRIPTION_ID] = 0.into())
        })
        .via("listen-until-end-of-input");
    let no_result = || on_result(Method::Listen, |_| Flow::Drop);
    faults.server(subscribe::GRACEFUL_RESULT, no_result);
    faults
        .server(subscribe::GRACEFUL_RESULT, move || {
            no_result().and(on_sent(Method::Cancelled, |_, _| Flow::Drop))
        })
        .named("stream-closed")
        .over(Transport::Http);
    let goes_on = || {
        on_response(Method::Listen, |response, wire| {
            let wants_tools = wire.params()["notifications"]["toolsListChanged"] == true;
            (wants_tools && response.get("result").is_some()).then(|| {
                wire.send(response.clone());
                wire.notify(
                    Method::ToolsChanged,
                    json!({"_meta": {meta_key::SUBSCRIPTION_ID: response["id"]}}),
                );
                Flow::Drop
            })
        })
    };
    faults.server(subscribe::GRACEFUL_RESULT, goes_on).named("more-after-the-result");
    faults
        .server(subscribe::TEARDOWN_CANCELLED, || {
            let abruptly = on_response(Method::Listen, |response, wire| {
                response.get("result").map(|_| wire.reply_error(-32603, "Shutting down"))
            });
            abruptly.and(on_sent(Method::Cancelled, |_, _| Flow::Drop))
        })
        .causes(subscribe::GRACEFUL_RESULT);
}

/// Marks each notification of `method` as belonging to the latest listen.
pub fn tag_with_the_listen(method: Method) -> impl Interceptor {
    let mut listen = None;
    on_outgoing(move |message, wire| {
        if wire.is_for(Method::Listen) {
            listen.clone_from(&wire.request().id);
        } else if let Some(id) = listen.clone().filter(|_| message["method"] == method.as_str()) {
            message["params"]["_meta"] = json!({meta_key::SUBSCRIPTION_ID: id});
        }
    })
}
