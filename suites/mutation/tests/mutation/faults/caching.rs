use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    faults.server(caching::HINTS_PRESENT, || on_result(Method::Discover, |result| remove(result, "ttlMs")));
    faults
        .server(caching::HINTS_PRESENT, || {
            on_result(Method::ReadResource, |result| remove(result, "cacheScope"))
        })
        .via("read-listed-resources")
        .named("on-read");
    faults.server(caching::TTL_NON_NEGATIVE, || {
        on_result(Method::Discover, |result| result["ttlMs"] = (-1).into())
    });
    faults
        .server(caching::INTERIM_NO_HINTS, || {
            on_result(Method::ReadResource, |result| {
                remove(result, "contents");
                result["resultType"] = "input_required".into();
                result["requestState"] = "wait".into();
            })
        })
        .via("read-listed-resources");
    faults
        .server(caching::SCOPE_SAME_ACROSS_PAGES, || {
            on_result(Method::ListPrompts, |page| {
                if page.get("nextCursor").is_none() {
                    page["cacheScope"] = "private".into();
                }
            })
        })
        .via("walk-each-list");
}
