requirements! {
    page "basic/index";

    /// A _meta key is an optional dotted prefix ending in "/" plus a name; labels start with a letter and end
    /// alphanumeric; a non-empty name is alphanumeric at both ends. Unusual characters inside a name only
    /// warn.
    KEY_FORMAT = "meta.key-format", Must, Both, Any, since(V2025_06_18), "#_meta";

    /// Key prefixes are written in reverse DNS order.
    KEY_REVERSE_DNS = "meta.key-reverse-dns", Should, Both, Any, since(V2025_11_25), "#_meta";

    /// Private keys avoid prefixes with an mcp or modelcontextprotocol label in any position but the last.
    RESERVED_PREFIX_LEGACY = "meta.reserved-prefix-legacy", Advice, Both, Any, only(V2025_06_18), "#_meta";

    /// Private keys avoid prefixes whose second label is mcp or modelcontextprotocol.
    RESERVED_PREFIX = "meta.reserved-prefix", Advice, Both, Any, since(V2025_11_25), "#_meta";

    /// Implementations presume nothing about the values under MCP-reserved keys.
    RESERVED_NO_ASSUMPTIONS = "meta.reserved-no-assumptions", Must, Both, Any, since(V2025_06_18), "#_meta",
        NOT_ON_THE_WIRE;

    /// Every request's _meta has the io.modelcontextprotocol/ keys protocolVersion (string) and
    /// clientCapabilities (object).
    REQUEST_REQUIRED_FIELDS = "meta.request-required-fields", Must, Client, Any, STATELESS, "#_meta";

    /// A request lacking a required _meta field is refused with -32602.
    MISSING_FIELD_REJECTED = "meta.missing-field-rejected", Must, Server, Any, STATELESS, "#_meta";

    /// Requests identify the client through the clientInfo key unless configured otherwise.
    CLIENT_INFO = "meta.client-info", Should, Client, Any, STATELESS, "#_meta";

    /// clientInfo is optional, so a request without it is served.
    CLIENT_INFO_OPTIONAL = "meta.client-info-optional", Should, Server, Any, STATELESS, "#_meta";

    /// Results identify the server through the serverInfo key unless configured otherwise.
    SERVER_INFO = "meta.server-info", Should, Server, Any, STATELESS, "#_meta";

    /// Behaviour does not depend on the peer's self-reported clientInfo or serverInfo.
    INFO_NOT_BEHAVIOUR = "meta.info-not-behaviour", Should, Both, Any, STATELESS, "#_meta";

    /// Security decisions do not rest on clientInfo or serverInfo.
    INFO_NOT_SECURITY = "meta.info-not-security", Should, Both, Any, STATELESS, "#_meta", NOT_ON_THE_WIRE;

    /// The traceparent, tracestate and baggage keys hold values in their W3C formats.
    TRACE_CONTEXT = "meta.trace-context", Must, Both, Any, STATELESS, "#_meta";

    /// Embedded JSON Schemas are valid in their declared dialect, or in 2020-12 if none is declared.
    SCHEMA_VALID = "meta.schema-valid", Must, Both, Any, since(V2025_11_25), "#schema-validation";

    /// 2020-12 is the recommended dialect for schemas.
    SCHEMA_PREFER_2020_12 = "meta.schema-prefer-2020-12", Advice, Both, Any, since(V2025_11_25),
        "#schema-dialect";

    /// Peers support 2020-12 and apply it to schemas without $schema.
    SCHEMA_DEFAULT_DIALECT = "meta.schema-default-dialect", Must, Both, Any, since(V2025_11_25),
        "#implementation-requirements";

    /// A schema is judged by the dialect it declares.
    SCHEMA_DECLARED_DIALECT = "meta.schema-declared-dialect", Must, Both, Any, since(V2025_11_25),
        "#implementation-requirements";

    /// An unsupported dialect produces a clean error that says so.
    SCHEMA_UNSUPPORTED_DIALECT = "meta.schema-unsupported-dialect", Must, Both, Any, since(V2025_11_25),
        "#implementation-requirements";

    /// The supported dialects are documented.
    SCHEMA_DIALECTS_DOCUMENTED = "meta.schema-dialects-documented", Should, Both, Any, since(V2025_11_25),
        "#implementation-requirements", NOT_ON_THE_WIRE;

    /// Network $ref targets are not fetched by default.
    SCHEMA_NO_REMOTE_REF = "meta.schema-no-remote-ref", Must, Both, Any, STATELESS, "#%24ref-resolution";

    /// Opt-in $ref fetching restricts hosts, bounds time and size, and logs what it fetches.
    SCHEMA_REMOTE_REF_GUARDED = "meta.schema-remote-ref-guarded", Should, Both, Any, STATELESS,
        "#%24ref-resolution", NOT_ON_THE_WIRE;

    /// A schema with an unresolved external $ref is refused, not treated as allowing everything.
    SCHEMA_UNRESOLVED_REF = "meta.schema-unresolved-ref", Should, Both, Any, STATELESS, "#%24ref-resolution";

    /// Validation cost is capped by depth, subschema count or time.
    SCHEMA_BOUNDED_COST = "meta.schema-bounded-cost", Should, Both, Any, STATELESS,
        "#composition-keyword-resource-use",
        because("a subject with no cap would spin on the probe, and starve the checks that run beside it");

    /// Clients that show icons can render PNG and JPEG.
    ICON_FORMATS_REQUIRED = "meta.icon-formats-required", Must, Client, Any, since(V2025_11_25), "#icons",
        NOT_ON_THE_WIRE;

    /// Clients that show icons can also render SVG and WebP.
    ICON_FORMATS_EXTRA = "meta.icon-formats-extra", Should, Client, Any, since(V2025_11_25), "#icons",
        NOT_ON_THE_WIRE;

    /// Icon consumers load only https or data URIs and follow no redirect to another scheme or origin.
    ICON_SAFE_URI = "meta.icon-safe-uri", Must, Client, Any, since(V2025_11_25), "#icons";

    /// Icons are fetched without cookies, tokens or client credentials.
    ICON_NO_CREDENTIALS = "meta.icon-no-credentials", Must, Client, Any, since(V2025_11_25), "#icons";

    /// Icon URIs are checked to share the server's origin (listed under a prose must; only a should in
    /// schema.ts, which allows trusted domains).
    ICON_SAME_ORIGIN = "meta.icon-same-origin", Should, Client, Http, since(V2025_11_25), "#icons";

    /// Icon bytes are handled as hostile: bounded size, sniffed and allowlisted type, care with scripts.
    ICON_UNTRUSTED_CONTENT = "meta.icon-untrusted-content", Must, Client, Any, since(V2025_11_25), "#icons",
        NOT_ON_THE_WIRE;

    /// A request is served although its _meta has well-formed keys that the receiver does not know.
    UNKNOWN_KEYS_TOLERATED = "meta.unknown-keys-tolerated", Should, Both, Any, ALL, "#_meta"
        until V2025_03_26 "basic/index#schema";
}
