requirements! {
    page "basic/index";

    /// Under load, requests get results rather than errors. Only `bench` judges it.
    SERVED_UNDER_LOAD = "bench.served-under-load", Advice, Server, Any, ALL, "#responses";

    /// The first load of `bench` is served at least as often as `--min-rate` says. The limit is the user's,
    /// not the specification's.
    MIN_RATE = "bench.min-rate", Must, Server, Any, ALL, "#responses";

    /// In the first load of `bench`, 99% of answers come within `--max-p99`. The limit is the user's, not the
    /// specification's.
    MAX_P99 = "bench.max-p99", Must, Server, Any, ALL, "#responses";
}
