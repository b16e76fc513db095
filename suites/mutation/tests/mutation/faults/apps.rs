use reference::client::intercept::habits;
use reference::views::CHART;

use super::prelude::*;
use crate::mutant::Mutant;

/// Adds a mutant of the server that has views and skills.
pub fn extended<I: Interceptor>(
    mutants: &mut Mutants,
    target: Req,
    interceptor: impl Fn() -> I + Send + Sync + 'static,
) -> &mut Mutant {
    mutants.server(target, interceptor).config(Config::with_extensions())
}

/// Edits each item under `key` in a result of `method` whose `member` is `value`.
pub fn on_item(
    method: Method,
    key: &'static str,
    (member, value): (&'static str, &'static str),
    mut edit: impl FnMut(&mut Value) + 'static,
) -> impl Interceptor {
    on_result(method, move |result| {
        let items = result.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten();
        items.filter(|item| item[member] == value).for_each(&mut edit);
    })
}

pub fn on_chart(edit: impl FnMut(&mut Value) + 'static) -> impl Interceptor {
    on_item(Method::ListTools, "tools", ("name", "chart"), edit)
}

pub fn on_view(edit: impl FnMut(&mut Value) + 'static) -> impl Interceptor {
    on_item(Method::ReadResource, "contents", ("uri", CHART), edit)
}

pub fn on_listed_view(edit: impl FnMut(&mut Value) + 'static) -> impl Interceptor {
    on_item(Method::ListResources, "resources", ("uri", CHART), edit)
}

pub fn with_page(body: &'static str) -> impl Interceptor {
    on_view(move |view| view["text"] = format!("<!DOCTYPE html>{body}").into())
}

pub fn on_chart_result(mut edit: impl FnMut(&mut Value, bool) + 'static) -> impl Interceptor {
    on_response(Method::CallTool, move |response, wire| {
        if let Some(result) = response.get_mut("result").filter(|_| wire.params()["name"] == "chart") {
            edit(result, reference::views::are_shown(wire));
        }
    })
}

/// Edits the tools that are listed to a client without the extension.
pub fn without_views(mut edit: impl FnMut(&mut Vec<Value>) + 'static) -> impl Interceptor {
    on_response(Method::ListTools, move |response, wire| {
        let tools = response.pointer_mut("/result/tools").and_then(Value::as_array_mut);
        tools.filter(|_| !reference::views::are_shown(wire)).into_iter().for_each(&mut edit);
    })
}

pub fn register(faults: &mut Mutants) {
    tools(faults);
    views(faults);
    pages(faults);
    fallbacks(faults);
    faults.client(apps::CLIENT_MIME_TYPES, || {
        habits(|habits| habits.capabilities["extensions"] = json!({"io.modelcontextprotocol/ui": {}}))
    });
}

fn tools(faults: &mut Mutants) {
    use apps::*;
    let with_ui = |member: &'static str, value: Value| {
        move || {
            let value = value.clone();
            on_chart(move |tool| tool["_meta"]["ui"][member] = value.clone())
        }
    };
    extended(faults, TOOL_META, with_ui("visibility", json!("app")));
    extended(faults, TOOL_META, with_ui("visibility", json!(["model", "widget"]))).named("unknown-audience");
    extended(faults, TOOL_META, with_ui("visibility", Value::Null)).named("null").only_warns();
    extended(faults, TOOL_META, || on_chart(|tool| tool["_meta"]["ui"] = CHART.into())).named("bare-uri");
    extended(faults, TOOL_META, || on_chart(|tool| tool["_meta"]["ui"] = json!({"resource_uri": CHART})))
        .named("snake-case")
        .only_warns();
    extended(faults, VIEW_KEY, || on_chart(|tool| tool["_meta"] = json!({"ui/resourceUri": CHART})));
    extended(faults, VIEW_KEY, || on_chart(|tool| tool["_meta"]["ui/resourceUri"] = "ui://old".into()))
        .named("two");
    extended(faults, SETTINGS_ON_VIEW, with_ui("csp", json!({"connectDomains": ["https://api.invalid"]})));
    extended(faults, VIEW_SCHEME, with_ui("resourceUri", json!("https://views.invalid/chart.html")));
    extended(faults, VIEW_SCHEME, || {
        on_item(Method::ListResources, "resources", ("uri", "reference://readme"), |it| {
            it["mimeType"] = protocol::model::VIEW_TYPE.into()
        })
    })
    .named("listed");
    extended(faults, VIEW_EXISTS, with_ui("resourceUri", json!("ui://reference/chart.htm")));
}

fn views(faults: &mut Mutants) {
    use apps::*;
    let refusing = |message: &'static str| {
        move || {
            on_request(Method::ReadResource, move |request, wire| {
                (request["params"]["uri"] == CHART).then(|| wire.reply_error(code::INTERNAL_ERROR, message))
            })
        }
    };
    extended(faults, VIEW_EXISTS, refusing("ENOENT: no such file, open 'dist/chart.html'"))
        .named("not-built");
    extended(faults, VIEW_EXISTS, refusing("fetch failed")).named("backend-down").only_warns();
    let typed = |kind: &'static str| move || on_view(move |view| view["mimeType"] = kind.into());
    extended(faults, VIEW_TYPE, typed("text/html"));
    extended(faults, VIEW_TYPE, || on_view(|view| remove(view, "mimeType"))).named("missing");
    extended(faults, VIEW_TYPE, typed("text/html; profile=mcp-app")).named("spaced").only_warns();
    extended(faults, LISTED_TYPE, || on_listed_view(|view| view["mimeType"] = "text/html".into()));
    let holding = |text: &'static str| move || on_view(move |view| view["text"] = text.into());
    extended(faults, VIEW_HTML, holding("dist/chart.html"));
    extended(faults, VIEW_HTML, holding("\n")).named("empty");
    extended(faults, VIEW_HTML, holding("<div id=root></div>")).named("fragment").only_warns();
    let with_csp = |csp: Value| {
        move || {
            let csp = csp.clone();
            on_view(move |view| view["_meta"]["ui"]["csp"] = csp.clone())
        }
    };
    extended(faults, VIEW_META, with_csp(json!({"resourceDomains": "https://cdn.caliper.invalid"})));
    extended(faults, VIEW_META, with_csp(json!({"resource_domains": ["https://cdn.caliper.invalid"]})))
        .named("snake-case")
        .only_warns();
    extended(
        faults,
        VIEW_META,
        with_csp(json!({"resourceDomains": ["https://a.invalid, https://b.invalid"]})),
    )
    .named("joined")
    .only_warns();
    extended(faults, VIEW_META, || on_view(|view| view["_meta"]["ui"]["permissions"] = json!(["camera"])))
        .named("permissions");
    extended(faults, SETTINGS_ON_VIEW, || {
        on_result(Method::ReadResource, |result| {
            if result["contents"][0]["uri"] == CHART {
                result["_meta"]["ui"] = result["contents"][0]["_meta"]["ui"].take();
                remove(&mut result["contents"][0], "_meta");
            }
        })
    })
    .named("on-the-result");
}

fn pages(faults: &mut Mutants) {
    use apps::*;
    extended(faults, ORIGINS_DECLARED, || on_view(|view| remove(view, "_meta")));
    for (name, body) in [
        ("style", "<link rel=stylesheet href='https://fonts.invalid/a.css'>"),
        ("frame", "<iframe src='https://cdn.caliper.invalid/'></iframe>"),
        ("fetch", "<script>fetch('https://cdn.caliper.invalid/data.json')</script>"),
    ] {
        extended(faults, ORIGINS_DECLARED, move || with_page(body)).named(name);
    }
    extended(faults, VIEW_SELF_CONTAINED, || {
        with_page("<script type=module src='/assets/index.js'></script>")
    });
}

fn fallbacks(faults: &mut Mutants) {
    use apps::*;
    extended(faults, RESULT_HAS_CONTENT, || on_chart_result(|result, _| result["content"] = json!([])));
    extended(faults, RESULT_HAS_CONTENT, || {
        on_chart_result(|result, _| result["content"][0]["text"] = " ".into())
    })
    .named("blank");
    extended(faults, LISTED_WITHOUT_VIEWS, || {
        without_views(|tools| tools.retain(|tool| tool["name"] != "chart"))
    })
    .on(LEGACY);
    extended(faults, WORKS_WITHOUT_VIEWS, || {
        on_chart_result(|result, is_shown| result["isError"] = (!is_shown).into())
    });
    let crashing_without_views = |name: &'static str| {
        on_request(Method::CallTool, move |call, wire| {
            (call["params"]["name"] == name && !reference::views::are_shown(wire)).then(|| wire.exit())
        })
    };
    extended(faults, app::NO_CRASH, move || crashing_without_views("chart"))
        .named("without-views")
        .on(LEGACY);
    extended(faults, app::NO_CRASH, move || {
        without_views(|tools| {
            tools.iter_mut().filter(|it| it["name"] == "chart").for_each(|it| it["name"] = "plot".into())
        })
        .and(crashing_without_views("plot"))
    })
    .named("in-a-variant-without-views")
    .on(LEGACY);
    extended(faults, APP_TOOLS_WITHHELD, || {
        on_chart(|tool| tool["_meta"]["ui"]["visibility"] = json!(["app"]))
    });
}
