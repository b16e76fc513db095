use std::path::Path;

use percent_encoding::percent_decode_str;

use super::lists::on_first_page;
use super::prelude::*;

const READ: Method = Method::ReadResource;
const READS: &str = "read-listed-resources";

pub fn register(faults: &mut Mutants) {
    descriptions(faults);
    errors(faults);
    traversal(faults);
}

fn descriptions(faults: &mut Mutants) {
    let spaced = || on_result(READ, |result| result["contents"][0]["uri"] = "file:///my notes.txt".into());
    let underscored = || on_result(READ, |result| result["contents"][0]["uri"] = "my_notes://1".into());
    faults.server(resources::URI_SYNTAX, underscored).via(READS);
    faults.server(resources::URI_SYNTAX, spaced).named("space").only_warns().via(READS);
    faults.server(resources::URI_SYNTAX_LEGACY, spaced).via(READS);
    faults
        .server(resources::URI_SYNTAX, || {
            on_first_page(Method::ListResources, "resources", |items| items[0]["uri"] = "/readme".into())
        })
        .causes(resources::LISTED_READABLE)
        .via(READS)
        .only_warns()
        .named("listed-without-a-scheme");
    faults
        .server(resources::TEMPLATE_SYNTAX, || {
            on_first_page(Method::ListResourceTemplates, "resourceTemplates", |items| {
                items[0]["uriTemplate"] = "reference://greeting/{name".into();
            })
        })
        .via(READS);
    faults
        .server(resources::LAST_MODIFIED_FORMAT, || {
            on_first_page(Method::ListResources, "resources", |items| {
                items[0]["annotations"]["lastModified"] = "Sun, 12 Jan 2025 15:00:58 GMT".into();
            })
        })
        .via(READS);
    faults
        .server(resources::BINARY_ENCODED, || {
            on_result(READ, |result| {
                result.pointer_mut("/contents/0/blob").into_iter().for_each(|blob| *blob = "-_-_".into())
            })
        })
        .via(READS);
    faults
        .server(resources::BINARY_ENCODED, || {
            on_result(READ, |result| {
                let contents = &mut result["contents"][0];
                if contents["mimeType"] == "image/png" {
                    remove(contents, "blob");
                    contents["text"] = String::from_utf8_lossy(b"\x89PNG\r\n").into();
                }
            })
        })
        .named("as-text")
        .only_warns()
        .via(READS);
}

fn errors(faults: &mut Mutants) {
    let readme_fails = |code| {
        move || {
            on_request(READ, move |_, wire| {
                (wire.params()["uri"] == "reference://readme").then(|| wire.reply_error(code, "no"))
            })
        }
    };
    faults.server(resources::LISTED_READABLE, readme_fails(-32602));
    faults.server(resources::INTERNAL_ERROR_CODE, readme_fails(0));

    let not_found = |code: i64| move || on_not_found(move |error, _| error["code"] = code.into());
    faults.server(resources::NOT_FOUND_CODE, not_found(-32002)).causes(jsonrpc::CODE_RETIRED);
    faults.server(resources::NOT_FOUND_CODE_LEGACY, not_found(-32603));
    faults.server(resources::NOT_FOUND_NOT_EMPTY, || {
        on_not_found(|_, wire| wire.reply(json!({"contents": []})))
    });
    faults
        .server(resources::NOT_FOUND_CODE, || on_not_found(|_, wire| wire.reply(contents("Not found."))))
        .only_warns()
        .named("as-text");

    let on_mistyped = |text: &'static str| {
        move || {
            on_request(READ, move |_, wire| {
                wire.params()["uri"].is_number().then(|| wire.reply(contents(text)))
            })
        }
    };
    faults.server(resources::VALIDATE_URIS, on_mistyped("This server has one of every feature."));
    faults.server(resources::VALIDATE_URIS, on_mistyped("Nicht gefunden.")).named("other-text").only_warns();
    let has_no_scheme =
        |request: &Value| request["params"]["uri"].as_str().is_some_and(|uri| !uri.contains(':'));
    faults.server(resources::VALIDATE_URIS, move || exit_on(has_no_scheme)).named("crash");
}

fn traversal(faults: &mut Mutants) {
    // It looks for `..` before it decodes the path.
    let decodes_late = |read: fn(&str) -> Option<String>| {
        move || {
            on_not_found(move |_, wire| {
                let path = wire.params()["uri"].as_str()?.strip_prefix("file:///project/")?;
                let decoded = percent_decode_str(path).decode_utf8().ok()?;
                let outside = decoded.starts_with("../").then(|| decoded.trim_start_matches("../"))?;
                read(outside).filter(|_| !path.contains("..")).map(|text| wire.reply(contents(&text)))
            })
        }
    };
    let traversal = resources::NO_PATH_TRAVERSAL;
    faults.server(traversal, decodes_late(|name| (name == "canary.txt").then(|| "Tweet.".into())));
    if cfg!(unix) {
        let from_the_temporary_folder = |path: &str| {
            let path = Path::new("/").join(path);
            path.starts_with(std::env::temp_dir()).then(|| std::fs::read_to_string(path).ok())?
        };
        faults
            .server(traversal, decodes_late(from_the_temporary_folder))
            .settings("")
            .named("no-canary-given");
    }
}

pub fn on_not_found<R: Into<Flow>>(
    mut hook: impl FnMut(&mut Value, &Wire) -> R + 'static,
) -> impl Interceptor {
    on_error(READ, move |error, wire| error.get("data").is_some().then(|| hook(error, wire).into()))
}

pub fn contents(text: &str) -> Value {
    json!({"contents": [{"uri": "reference://readme", "text": text}]})
}
