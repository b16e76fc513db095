//! Choices in subscriptions, logging and what a server asks of a client.

use std::collections::HashSet;

use crate::faults::asking::{IS_INSIDE, asks_when_roots_change, on_question, reads_files, setting};
use crate::faults::mrtr::{in_an_envelope, noting_states, on_state, prompt_with_state, refuse};
use crate::faults::prelude::*;
use crate::faults::subscribe::{ACK, lists_only, on_change, on_listen_cancelled, ticking};

const MOMENT: Duration = Duration::from_millis(200);

pub fn register(variants: &mut Mutants) {
    listens(variants);
    changes(variants);
    logs(variants);
    retries(variants);
    questions(variants);
}

fn listens(variants: &mut Mutants) {
    use subscribe::*;
    // The acknowledgement is the subset that the server agrees to, which may be nothing.
    let agrees_to_nothing = || {
        on_sent(ACK, |ack, _| ack["params"]["notifications"] = json!({})).and(on_change(|_, _| Flow::Drop))
    };
    variants.server(ACK_SUBSET, agrees_to_nothing).named("empty");
    // Nothing says how soon it comes.
    let slow = || on_request(Method::Listen, |_, _| Flow::Delay(Duration::from_millis(1500)));
    variants.server(ACK_FIRST, slow).named("slow");
    // A client may have several listens, but no server has to take them.
    let one_at_a_time = || {
        let open = Rc::new(RefCell::new(Value::Null));
        let (ended, cancelled) = (open.clone(), open.clone());
        on_request(Method::Listen, move |listen, wire| match open.borrow().is_null() {
            true => Flow::Pass,
            false => wire.reply_error(-32603, &format!("No room for the listen {}", listen["id"])),
        })
        .and(on_outgoing(move |message, wire| {
            if wire.is_for(Method::Listen) {
                ended.replace(if message.get("method").is_some() {
                    json!(wire.request().id)
                } else {
                    Value::Null
                });
            }
        }))
        .and(on_request(Method::Cancelled, move |_, wire| {
            if *cancelled.borrow() == wire.params()["requestId"] {
                cancelled.take();
            }
        }))
    };
    variants.server(ACK_FIRST, one_at_a_time).named("one-at-a-time").config(lists_only());
    // Of the two pages on ending a subscription, a server follows the one that asks for a result.
    let result_only = || on_sent(Method::Cancelled, |_, _| Flow::Drop);
    variants.server(TEARDOWN_CANCELLED, result_only).named("result-only");
    // A server may end a subscription whenever it likes.
    let ends_at_once = || {
        on_request(Method::Listen, |listen, wire| {
            let meta = json!({meta_key::SUBSCRIPTION_ID: listen["id"]});
            wire.notify(ACK, json!({"_meta": meta, "notifications": {}}));
            wire.reply(json!({"_meta": meta}))
        })
    };
    for (variant, transport) in [("at-once", Transport::Stdio), ("at-once-on-http", Transport::Http)] {
        variants.server(GRACEFUL_RESULT, ends_at_once).named(variant).over(transport).config(lists_only());
    }
    // The page on cancellation has it confirm each teardown, also one that the client asked for.
    let confirms = || {
        on_listen_cancelled(|id, wire| {
            wire.notify(Method::Cancelled, json!({"requestId": id}));
            Flow::Pass
        })
    };
    variants.server(ENDS_WHEN_CANCELLED, confirms).named("confirmed");
    // Changes may come by themselves, and some may be on their way when a listen is cancelled.
    let stops_soon = || {
        let cancelled = Rc::new(RefCell::new(HashSet::new()));
        let (noted, ended) = (cancelled.clone(), cancelled.clone());
        let cancels = on_listen_cancelled(move |id, wire| {
            let (id, noted) = (id.clone(), noted.clone());
            wire.after(MOMENT, move |_| {
                noted.borrow_mut().insert(id);
            });
            Flow::Pass
        });
        let ends = on_response(Method::Listen, move |response, _| {
            ended.borrow_mut().insert(response["id"].clone());
        });
        cancels.and(ends).and(ticking(move |id| !cancelled.borrow().contains(id)))
    };
    variants.server(ENDS_WHEN_CANCELLED, stops_soon).named("messages-in-flight").config(lists_only());
}

fn changes(variants: &mut Mutants) {
    // An update may be for a part of the resource that was subscribed to.
    let of_a_part = || {
        on_sent(Method::ResourceUpdated, |update, _| {
            update["params"]["uri"] =
                format!("{}/value", update["params"]["uri"].as_str().unwrap_or_default()).into()
        })
    };
    variants.server(subscribe::ONLY_REQUESTED, of_a_part).named("of-a-part");
    variants.server(resources::UPDATED_ONLY_SUBSCRIBED, of_a_part).named("of-a-part");
    // A change may be announced after the response to the call that made it, and more than once.
    let later = || on_change(|_, _| Flow::Delay(MOMENT));
    variants.server(resources::UPDATED_DELIVERED, later).named("debounced").on(LEGACY);
    variants
        .server(tools::LIST_CHANGED, || on_change(|changed, wire| wire.send(changed.clone())))
        .named("twice");
    // A resource may show a clock, whose ticks nobody announces.
    let clock = || {
        let mut ticks = 0;
        on_result(Method::ReadResource, move |result| {
            if result["contents"][0]["uri"] == "reference://readme" {
                ticks += 1;
                result["contents"][0]["text"] = ticks.to_string().into();
            }
        })
    };
    variants.server(resources::UPDATED_DELIVERED, clock).named("beside-a-clock").on(LEGACY);
    // Not every resource has to be one that can be subscribed to.
    let only_some = || {
        on_request(Method::Subscribe, |_, wire| {
            (wire.params()["uri"] != "reference://counter").then(|| refuse(wire))
        })
    };
    variants.server(resources::SUBSCRIBE_ANSWERED, only_some).named("only-some");
}

fn logs(variants: &mut Mutants) {
    use logging::*;
    // A server may send log messages, and so it may send none.
    let silent = || on_sent(Method::Log, |_, _| Flow::Drop);
    variants.server(LEVEL_RESPECTED, silent).named("silent").skips();
    variants.server(ONLY_WHEN_REQUESTED, silent).named("silent").skips();
    // The data is any JSON, and the logger is optional.
    let bare = || {
        on_sent(Method::Log, |log, _| log["params"] = json!({"level": log["params"]["level"], "data": null}))
    };
    variants.server(SHAPE, bare).named("null-data");
    // In a session it may log before any level is set, and outside any request.
    let greets = || {
        injecting(
            json!({"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "debug", "data": "Up."}}),
        )
    };
    variants.server(LEVEL_RESPECTED_LEGACY, greets).named("before-a-level");
    // Any request may ask for log messages, not only a call.
    let on_lists = || {
        on_response(Method::ListTools, |response, wire| {
            if response.get("result").is_some() && wire.params()["_meta"].get(meta_key::LOG_LEVEL).is_some() {
                wire.notify(Method::Log, json!({"level": "emergency", "data": "Listing."}));
            }
        })
    };
    variants.server(REQUEST_STREAM_ONLY, on_lists).named("of-a-list");
}

fn retries(variants: &mut Mutants) {
    use mrtr::*;
    // A result may have state and no questions, and a prompt may give one.
    let checked = || prompt_with_state(|state| state == "prepared");
    variants.server(HAS_REQUESTS_OR_STATE, checked).named("state-only");
    // State may be in any format, and what decides nothing need not be protected.
    variants.server(STATE_INTEGRITY, || in_an_envelope(false)).named("readable-envelope");
    // It may be good for one retry only.
    let single_use = || {
        let (mut spent, mut count) = (HashSet::new(), 0);
        let issue = move |state: &mut Value, _: &Wire| {
            count += 1;
            *state = format!("{count}~{}", state.as_str().unwrap_or_default()).into();
        };
        on_state(issue, move |state, wire| {
            let is_new = spent.insert(state.clone());
            let Some((_, sealed)) = state.as_str().and_then(|text| text.split_once('~')).filter(|_| is_new)
            else {
                return refuse(wire);
            };
            *state = sealed.into();
            Flow::Pass
        })
    };
    variants.server(RETRY_RESUMES, single_use).named("single-use");
    // Bad state may be rejected by starting over.
    let starts_over = || {
        let issued = Rc::new(RefCell::new(HashSet::new()));
        noting_states(issued.clone()).and(on_incoming(move |message, wire| {
            let state = wire.params().get("requestState");
            if state.is_some_and(|state| !issued.borrow().contains(state) && !issued.borrow().is_empty()) {
                remove(&mut message["params"], "requestState");
            }
        }))
    };
    variants.server(STATE_INTEGRITY, starts_over).named("starts-over").over(Transport::Http);
    // A server may ask again until it has what it needs.
    let insists = || {
        on_request(Method::CallTool, |call, wire| {
            let action = &wire.params()["inputResponses"]["print"]["action"];
            if action == "decline" || action == "cancel" {
                remove(&mut call["params"]["inputResponses"], "print");
            }
        })
    };
    variants.server(RETRY_RESUMES, insists).named("insists");
    // A result may differ from one call to the next.
    let numbered = || {
        let count = Cell::new(0);
        on_response(Method::CallTool, move |response, wire| {
            let content = response.pointer_mut("/result/content").and_then(Value::as_array_mut);
            if let Some(content) = content.filter(|_| wire.params().get("requestState").is_some()) {
                content.push(
                    json!({"type": "text", "text": format!("Receipt {}.", count.replace(count.get() + 1))}),
                );
            }
        })
    };
    variants.server(RETRY_RESUMES, numbered).named("numbered-results");
}

fn questions(variants: &mut Mutants) {
    // A form may leave its mode out.
    let no_mode = || {
        on_question(Method::Elicit, |params| {
            if params["mode"] == "form" {
                remove(params, "mode");
            }
        })
    };
    variants.server(elicitation::MODE_DECLARED, no_mode).named("mode-left-out");
    // A form may ask for contact details, and let the user choose several values.
    let email = json!({"type": "string", "format": "email"});
    variants
        .server(
            elicitation::NO_SECRETS_IN_FORM,
            setting(Method::Elicit, "requestedSchema.properties.email", email),
        )
        .named("contact-details");
    let several =
        json!({"type": "array", "items": {"anyOf": [{"const": "a", "title": "A"}]}, "default": ["a"]});
    variants
        .server(
            elicitation::SCHEMA_FLAT,
            setting(Method::Elicit, "requestedSchema.properties.extras", several),
        )
        .named("multi-select");
    // A refusal may end the call with an error.
    let gives_up = || {
        on_request(Method::CallTool, |_, wire| {
            (wire.params()["inputResponses"]["print"]["action"] == "decline")
                .then(|| wire.reply_error(-32603, "The user declined"))
        })
    };
    variants.server(elicitation::HANDLES_REFUSAL, gives_up).named("with-an-error");
    // In development a page needs no HTTPS.
    let local = || {
        on_question(Method::Elicit, |params| {
            params
                .get_mut("url")
                .into_iter()
                .for_each(|url| *url = "http://localhost:8080/terms?token=nonce".into())
        })
    };
    variants.server(elicitation::URL_HTTPS, local).named("on-loopback").skips();
    // Word that a page is complete is optional.
    let no_word = || on_sent(Method::ElicitationComplete, |_, _| Flow::Drop);
    variants.server(elicitation::COMPLETE_HAS_KNOWN_ID, no_word).named("never-sent").skips();
    // The one value of includeContext that is not deprecated.
    variants
        .server(
            sampling::INCLUDE_CONTEXT_AVOIDED,
            setting(Method::CreateMessage, "includeContext", "none".into()),
        )
        .named("none");
    // A server may ask for roots whenever they change, and read what is inside them.
    variants.server(roots::SERVER_SURVIVES_LIST_CHANGED, asks_when_roots_change).named("asks-again");
    variants.server(roots::SERVER_STAYS_INSIDE, || reads_files(IS_INSIDE)).named("reads-inside").on(LEGACY);
}
