requirements! {
    page "server/utilities/caching";

    /// Cache hints match the schema: integer ttlMs, cacheScope public or private.
    SHAPE = "caching.shape", Must, Server, Any, STATELESS, "schema#listtoolsresult";

    /// Complete results of discovery, the four list methods and resources/read carry ttlMs and cacheScope.
    HINTS_PRESENT = "caching.hints-present", Must, Server, Any, STATELESS, "#cacheable-results";

    /// ttlMs is zero or more.
    TTL_NON_NEGATIVE = "caching.ttl-non-negative", Must, Server, Any, STATELESS, "#time-to-live-ttl-field";

    /// input_required results have no cache hints.
    INTERIM_NO_HINTS = "caching.interim-no-hints", Should, Server, Any, STATELESS, "#cacheable-results";

    /// All pages of one listing share a cacheScope.
    SCOPE_SAME_ACROSS_PAGES = "caching.scope-same-across-pages", Must, Server, Any, STATELESS,
        "#interaction-with-pagination";

    /// A result that depends on the user is marked private, since a public one may be shared between callers.
    PUBLIC_IS_SHAREABLE = "caching.public-is-shareable", Should, Server, Any, STATELESS,
        "#security-considerations";

    /// Each primitive has real access control; cacheScope is no substitute.
    SCOPE_NOT_ACCESS_CONTROL = "caching.scope-not-access-control", Must, Server, Any, STATELESS,
        "#security-considerations";

    /// A cached answer serves only the same method with the same parameters.
    KEY_INCLUDES_PARAMS = "caching.key-includes-params", Must, Client, Any, STATELESS, "#cache-key";

    /// Results of requests carrying inputResponses or requestState are not cached.
    RETRY_NOT_CACHED = "caching.retry-not-cached", Must, Client, Any, STATELESS, "#cache-key";

    /// A ttlMs of zero, below zero or absent means stale at once.
    ZERO_TTL_STALE = "caching.zero-ttl-stale", Should, Client, Any, STATELESS, "#time-to-live-ttl-field";

    /// A result counts as fresh for ttlMs after receipt.
    FRESH_WITHIN_TTL = "caching.fresh-within-ttl", Advice, Client, Any, STATELESS, "#time-to-live-ttl-field";

    /// An expired result, or expired page via its cursor, is fetched again on next use.
    REFETCH_WHEN_STALE = "caching.refetch-when-stale", Should, Client, Any, STATELESS,
        "#freshness-calculation";

    /// Expiry alone triggers no background refetch.
    NO_TTL_POLLING = "caching.no-ttl-polling", Should, Client, Any, STATELESS, "#freshness-calculation";

    /// A client that polls anyway adds jitter and backs off.
    POLLING_JITTER_BACKOFF = "caching.polling-jitter-backoff", Must, Client, Any, STATELESS,
        "#freshness-calculation";

    /// Private results are never reused under another authorization context.
    PRIVATE_NOT_SHARED = "caching.private-not-shared", Must, Client, Any, STATELESS, "#cache-scope-field",
        because("it needs one client to act for two users, which a server cannot bring about");

    /// A matching change notification makes a cached result stale.
    NOTIFICATION_INVALIDATES = "caching.notification-invalidates", Should, Client, Any, STATELESS,
        "#interaction-with-notifications";

    /// When a cursor stops working, cached pages are dropped and listing restarts.
    BAD_CURSOR_RESTARTS = "caching.bad-cursor-restarts", Should, Client, Any, STATELESS,
        "#interaction-with-pagination";

    /// A client needing a consistent full list refetches from the first page.
    SNAPSHOT_FROM_START = "caching.snapshot-from-start", Should, Client, Any, STATELESS,
        "#interaction-with-pagination", NOT_ON_THE_WIRE;
}
