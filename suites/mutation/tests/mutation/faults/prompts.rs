use super::lists::on_first_page;
use super::prelude::*;

const GET: Method = Method::GetPrompt;
const GETS: &str = "get-listed-prompts";

pub fn register(faults: &mut Mutants) {
    content(faults);
    faults.server(prompts::NAME_UNIQUE, || {
        on_first_page(Method::ListPrompts, "prompts", |items| items[2]["name"] = "plain".into())
    });
    faults
        .server(prompts::NAME_UNIQUE, || {
            let mut is_listed = false;
            on_first_page(Method::ListPrompts, "prompts", move |items| {
                if std::mem::replace(&mut is_listed, true) {
                    items.push(items[0].clone());
                }
            })
        })
        .named("added-again");
    let plain_fails = |code| {
        move || {
            on_request(GET, move |_, wire| {
                (wire.params()["name"] == "plain").then(|| wire.reply_error(code, "no"))
            })
        }
    };
    faults.server(prompts::LISTED_GETTABLE, plain_fails(-32602));
    faults.server(prompts::INTERNAL_ERROR_CODE, plain_fails(0));
    faults
        .server(prompts::SHAPE, || {
            on_request(GET, |_, wire| {
                let result = match wire.params()["requestState"] == "once-more" {
                    false => json!({"resultType": "input_required", "requestState": "once-more"}),
                    true => json!({"description": "It has no messages."}),
                };
                (wire.params()["name"] == "plain").then(|| wire.reply(result))
            })
        })
        .via(GETS)
        .named("after-input");
    faults.server(prompts::UNKNOWN_NAME_CODE, || {
        on_refusal("Unknown prompt", |wire| wire.reply_error(-32601, "no"))
    });
    faults.server(prompts::MISSING_ARGUMENT_CODE, || on_refusal("number is missing", rendered));
    faults.server(prompts::VALIDATE_ARGUMENTS, || on_refusal("arguments has an invalid value", rendered));
}

fn content(faults: &mut Mutants) {
    let image = prompts::IMAGE_ENCODING;
    faults
        .server(image, || on_block("image", |block| block["data"] = "data:image/png;base64,aGk=".into()))
        .via(GETS);
    faults
        .server(image, || on_block("image", |block| block["mimeType"] = "png".into()))
        .via(GETS)
        .named("type");
    faults
        .server(prompts::AUDIO_ENCODING, || on_block("audio", |block| block["data"] = "RIFF\0".into()))
        .via(GETS);
    let embedded = prompts::EMBEDDED_RESOURCE_FIELDS;
    faults
        .server(embedded, || on_block("resource", |block| remove(&mut block["resource"], "mimeType")))
        .via(GETS);
    faults
        .server(embedded, || on_block("resource", |block| block["resource"]["uri"] = "readme".into()))
        .via(GETS)
        .named("uri");
    faults
        .server(embedded, || {
            on_block("resource", |block| block["resource"]["uri"] = "file:///read me".into())
        })
        .via(GETS)
        .only_warns()
        .named("space-in-uri");
}

pub fn on_block(kind: &'static str, edit: fn(&mut Value)) -> impl Interceptor {
    on_result(GET, move |result| {
        let blocks =
            result["messages"].as_array_mut().into_iter().flatten().map(|message| &mut message["content"]);
        blocks.filter(|block| block["type"] == kind).for_each(edit);
    })
}

fn on_refusal(message: &'static str, instead: fn(&Wire) -> Flow) -> impl Interceptor {
    on_error(GET, move |error, wire| (error["message"] == message).then(|| instead(wire)))
}

fn rendered(wire: &Wire) -> Flow {
    wire.reply(
        json!({"messages": [{"role": "user", "content": {"type": "text", "text": "Greet undefined."}}]}),
    )
}
