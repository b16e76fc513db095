//! Choices in MCP Apps, skills and the extensions of authorization.

use base64::prelude::{BASE64_STANDARD, Engine};
use engine::oauth::enterprise::TOKEN_EXCHANGE;
use engine::oauth::{AUTHORIZATION, Params};
use protocol::model::{APPS_EXTENSION, SKILLS_EXTENSION};
use reference::client::intercept::habits;
use reference::skills::{STEPS, TEA, WASHING_UP, file_entry};
use reference::views::CHART;

use crate::faults::apps::*;
use crate::faults::auth_extensions::{declaring, on_grant, on_secret, with_the_profile};
use crate::faults::prelude::*;
use crate::faults::skills::{FRONTMATTER, moved, on_children, on_entry, on_file, with_field, with_text};
use crate::protection::Caller;

pub fn register(variants: &mut Mutants) {
    views(variants);
    without_apps(variants);
    skills(variants);
    authorization(variants);
}

fn as_a_blob(contents: &mut Value) {
    contents["blob"] = BASE64_STANDARD.encode(contents["text"].as_str().unwrap_or_default()).into();
    remove(contents, "text");
}

fn views(variants: &mut Mutants) {
    use apps::*;
    extended(variants, VIEW_KEY, || on_chart(|tool| tool["_meta"]["ui/resourceUri"] = CHART.into()))
        .named("both-keys");
    extended(variants, TOOL_META, || on_chart(|tool| tool["_meta"]["ui"]["entrypoints"] = json!([])))
        .named("newer-member");
    extended(variants, VIEW_EXISTS, || {
        on_result(Method::ListResources, |page| {
            page["resources"].as_array_mut().into_iter().for_each(|all| all.retain(|it| it["uri"] != CHART))
        })
    })
    .named("unlisted");
    extended(variants, VIEW_HTML, || on_view(as_a_blob)).named("blob");
    extended(variants, VIEW_HTML, || {
        on_view(|view| view["text"] = "\u{feff}<!-- MIT -->\r\n<!doctype HTML>\r\n<p>".into())
    })
    .named("after-a-comment");
    extended(variants, VIEW_META, || {
        on_view(|view| view["_meta"]["ui"] = json!({"csp": {"resourceDomains": ["https://*.caliper.invalid", "blob:"]}, "permissions": {"camera": {}}}))
    })
    .named("wildcard");
    extended(variants, ORIGINS_DECLARED, || {
        on_view(|view| remove(view, "_meta")).and(on_listed_view(|view| {
            view["_meta"] = json!({"ui": {"csp": {"resourceDomains": ["cdn.caliper.invalid"]}}})
        }))
    })
    .named("in-the-list");
    extended(variants, ORIGINS_DECLARED, || {
        with_page("<a href='https://docs.invalid'>Help</a><img src='data:image/gif;base64,'>")
    })
    .named("link");
    extended(variants, VIEW_SELF_CONTAINED, || {
        with_page("<base href='https://cdn.caliper.invalid/'><script src='chart.js'></script>").and(on_view(
            |view| view["_meta"]["ui"]["csp"]["baseUriDomains"] = json!(["https://cdn.caliper.invalid"]),
        ))
    })
    .named("with-a-base");
    extended(variants, RESULT_HAS_CONTENT, || {
        on_chart_result(|result, _| {
            result["content"] =
                json!([{"type": "resource_link", "uri": "reference://readme", "name": "data"}])
        })
    })
    .named("a-link");
    let plain_variant = |name: &'static str| {
        move || {
            without_views(move |tools| {
                for tool in tools.iter_mut().filter(|tool| tool["name"] == "chart") {
                    tool["name"] = name.into();
                    remove(tool, "_meta");
                }
            })
            .and(on_request(Method::CallTool, move |call, _| {
                call.pointer_mut("/params/name")
                    .filter(|called| **called == name)
                    .into_iter()
                    .for_each(|it| *it = "chart".into());
            }))
            .and(on_chart_result(|result, is_shown| {
                if !is_shown {
                    remove(result, "structuredContent");
                }
            }))
        }
    };
    extended(variants, WORKS_WITHOUT_VIEWS, plain_variant("chart")).named("text-variant");
    extended(variants, LISTED_WITHOUT_VIEWS, plain_variant("chart_as_text"))
        .on(LEGACY)
        .named("under-another-name");
    variants.client(CLIENT_MIME_TYPES, || {
        habits(|it| {
            it.capabilities["extensions"] =
                json!({APPS_EXTENSION: {"mimeTypes": [protocol::model::VIEW_TYPE]}})
        })
    });
}

/// Servers for MCP-UI and for ChatGPT have views of their own kind.
fn without_apps(variants: &mut Mutants) {
    let on_echo = |meta: Value| {
        on_item(Method::ListTools, "tools", ("name", "echo"), move |tool| tool["_meta"] = meta.clone())
    };
    variants
        .server(apps::TOOL_META, move || {
            on_echo(json!({"ui": {"icon": "bell"}, "openai/outputTemplate": "ui://widget/echo.html"}))
        })
        .named("another-kind")
        .skips();
}

fn skills(variants: &mut Mutants) {
    use skills::*;
    extended(variants, LIST_ANSWERED, || {
        on_result(Method::ListSkills, |page| {
            page["skills"] = json!([]);
            remove(page, "nextCursor");
        })
    })
    .named("empty");
    extended(variants, LIST_ANSWERED, || {
        on_request(Method::ListSkills, |request, wire| {
            let declared =
                &request["params"]["_meta"][meta_key::CLIENT_CAPABILITIES]["extensions"][SKILLS_EXTENSION];
            let data = json!({"requiredCapabilities": {"extensions": {SKILLS_EXTENSION: {}}}});
            let error = json!({"code": code::MISSING_CAPABILITY, "message": "Declare it", "data": data});
            declared.is_null().then(|| {
                wire.send(json!({"jsonrpc": "2.0", "id": request["id"], "error": error}));
                reference::Flow::Drop
            })
        })
    })
    .named("only-to-those-that-declare-it");
    extended(variants, GET_UNKNOWN_CODE, || {
        on_error(Method::GetSkill, |error, _| error["code"] = code::RESOURCE_NOT_FOUND.into())
    })
    .on(LEGACY)
    .named("older-code");
    extended(variants, URI_NAMES_SKILL, || moved("skill://kitchen", "github://owner/repo/skills"))
        .named("native-scheme");
    extended(variants, NAME_FORMAT, || {
        with_field("name", json!("égout")).and(moved("kitchen/washing-up", "kitchen/%C3%A9gout"))
    })
    .named("accented");
    extended(variants, FRONTMATTER_MATCHES, || {
        with_text(format!("\u{feff}{}", FRONTMATTER.replace('\n', "\r\n")))
    })
    .named("from-windows");
    extended(variants, FRONTMATTER_MATCHES, || with_field("hooks", json!({"on": [1.5, true, null]})))
        .named("further-fields");
    extended(variants, CONTENT_MATCHES, || on_file(TEA, as_a_blob)).named("blob");
    extended(variants, RESOURCE_METADATA, || {
        on_file(WASHING_UP, |file| file["mimeType"] = "text/markdown; charset=utf-8".into())
    })
    .named("charset");
    extended(variants, CONTENT_MATCHES, || {
        // The file is edited as it is first read.
        let is_edited = Rc::new(Cell::new(false));
        let noted = is_edited.clone();
        let relisting = on_entry(TEA, move |entry| {
            if is_edited.get() {
                entry["resources"][3] = file_entry(STEPS, b"Wait.");
            }
        });
        relisting.and(on_file(STEPS, move |file| {
            noted.set(true);
            file["text"] = "Wait.".into();
        }))
    })
    .named("edited-meanwhile");
    extended(variants, DIRECTORY_CHILDREN, || {
        on_children(|all| {
            if all.iter().any(|it| it["uri"] == WASHING_UP) {
                all.push(json!({"uri": WASHING_UP.replace("SKILL.md", "empty"), "name": "empty", "mimeType": "inode/directory"}));
            }
        })
    })
    .named("empty-directory");
    extended(variants, DIRECTORY_ANSWERED, || {
        on_capabilities(|it| it["extensions"][SKILLS_EXTENSION] = json!({}))
    })
    .named("undeclared")
    .skips();
}

fn authorization(variants: &mut Mutants) {
    use auth::*;
    declaring(variants, CREDENTIALS_SECRET, || {
        on_secret(|request, client| {
            let form = Params::parse(&request.body)
                .with_any("client_id", client.id)
                .with_any("client_secret", client.secret);
            request.head.headers.remove(AUTHORIZATION);
            request.body = form.encode().into();
        })
    })
    .named("in-the-form");
    declaring(variants, CREDENTIALS_ASSERTION, || {
        on_grant("client_credentials", |form| {
            if form.get("client_assertion").is_some() {
                form.remove("client_id");
            }
        })
    })
    .named("without-a-client-id");
    declaring(variants, ENTERPRISE_AUDIENCE, || on_grant(TOKEN_EXCHANGE, |form| form.remove("resource")))
        .named("without-a-resource");
    declaring(variants, ENTERPRISE_GRANT, || before(|_| ()));
    variants.protected(AS_CREDENTIALS_METADATA, |_| before(|_| ())).called_by(Caller::Machine);
    variants.protected(AS_ENTERPRISE_VALIDATED, |_| with_the_profile());
}
