use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    faults.client(tools::NAME_CASE_SENSITIVE, || {
        each_tool(|tool, _| tool["name"] = tool["name"].as_str().map(str::to_lowercase).into())
    });
    faults.client(resources::CLIENT_ACCEPTS_OLD_CODE, || {
        dying_on(|message| message["error"]["code"] == code::RESOURCE_NOT_FOUND)
    });
    faults.client(completion::CLIENT_PARTIAL_RESULTS, || {
        dying_on(|message| {
            message["result"]["completion"]["hasMore"] == true
                && message["result"]["completion"]["total"].is_null()
        })
    });
    faults.client(completion::CLIENT_SENDS_CONTEXT, || {
        with_params(Method::Complete, |params| remove(params, "context"))
    });

    faults.client(meta::ICON_SAFE_URI, || fetching_icons(|source, _| source.starts_with("ws:"), &[]));
    faults
        .client(meta::ICON_SAME_ORIGIN, || fetching_icons(|source, _| source.starts_with("http:"), &[]))
        .causes_warning(meta::ICON_SAFE_URI);
    faults
        .client(meta::ICON_NO_CREDENTIALS, || fetching_icons(|_, nth| nth == 0, &[("Cookie", "visitor=7")]))
        .causes_warning(meta::ICON_SAFE_URI);
}

/// Fetches the icons that `is_chosen`, given the source and the place of each.
fn fetching_icons(is_chosen: fn(&str, usize) -> bool, headers: &'static [(&str, &str)]) -> ClientInterceptor {
    each_tool(move |tool, agent| {
        let sources = tool["icons"].as_array().into_iter().flatten().filter_map(|icon| icon["src"].as_str());
        for (_, source) in sources.enumerate().filter(|(nth, source)| is_chosen(source, *nth)) {
            agent.fetch(&source.replace("ws:", "http:"), headers);
        }
    })
}
