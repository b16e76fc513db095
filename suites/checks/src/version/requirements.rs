requirements! {
    page "basic/lifecycle";

    /// The version in initialize is one that the client supports.
    CLIENT_OFFERS_SUPPORTED = "version.client-offers-supported", Must, Client, Any, HANDSHAKE,
        "#version-negotiation";

    /// The client offers its newest version.
    CLIENT_OFFERS_LATEST = "version.client-offers-latest", Should, Client, Any, HANDSHAKE,
        "#version-negotiation";

    /// A requested version that the server supports is echoed back.
    SERVER_ECHOES = "version.server-echoes", Must, Server, Any, HANDSHAKE, "#version-negotiation";

    /// An unsupported requested version is answered with one that the server does support.
    SERVER_COUNTER_OFFERS = "version.server-counter-offers", Must, Server, Any, HANDSHAKE,
        "#version-negotiation";

    /// The counter-offer is the server's newest version.
    SERVER_OFFERS_LATEST = "version.server-offers-latest", Should, Server, Any, HANDSHAKE,
        "#version-negotiation";

    /// A client disconnects if it cannot speak the version answered (a must in schema.ts, a should in the
    /// prose).
    CLIENT_DISCONNECTS = "version.client-disconnects", Should, Client, Any, HANDSHAKE, "#version-negotiation";

    /// Both sides keep to the negotiated revision.
    RESPECT_NEGOTIATED_LEGACY = "version.respect-negotiated-legacy", Should, Both, Any, until(V2025_03_26),
        "#operation";

    /// Both sides keep to the negotiated revision.
    RESPECT_NEGOTIATED = "version.respect-negotiated", Must, Both, Any, between(V2025_06_18, V2025_11_25),
        "#operation";

    page "basic/versioning";

    /// An unsupported version gets -32022 with data.supported and data.requested.
    UNSUPPORTED_ERROR = "version.unsupported-error", Must, Server, Any, STATELESS,
        "#protocol-version-negotiation";

    /// Versions that the server lists as supported do work.
    ADVERTISED_ACCEPTED = "version.advertised-accepted", Must, Server, Any, STATELESS,
        "#protocol-version-negotiation";

    /// On -32022 the client retries with a shared version or reports the failure.
    CLIENT_RETRIES = "version.client-retries", Should, Client, Any, STATELESS,
        "#protocol-version-negotiation";

    /// Servers answer server/discover.
    DISCOVER_IMPLEMENTED = "version.discover-implemented", Must, Server, Any, STATELESS,
        "#protocol-version-negotiation";

    /// A stdio client, above all a dual-era one, sends server/discover before any other request.
    STDIO_PROBE_FIRST = "version.stdio-probe-first", Should, Client, Stdio, STATELESS,
        "basic/transports/stdio#backward-compatibility";

    /// A dual-era client's fallback to initialize does not hinge on one particular error code.
    FALLBACK_ANY_ERROR = "version.fallback-any-error", Must, Client, Stdio, STATELESS,
        "basic/transports/stdio#backward-compatibility";

    /// A dual-era client takes an unanswered probe to mean a legacy server.
    FALLBACK_ON_SILENCE = "version.fallback-on-silence", Should, Client, Stdio, STATELESS,
        "basic/transports/stdio#backward-compatibility";

    /// A recognised modern error marks the server as modern, so the client reads it (on HTTP, the 400 body)
    /// and does not fall back.
    NO_FALLBACK_ON_MODERN_ERROR = "version.no-fallback-on-modern-error", Should, Client, Any, STATELESS,
        "#backward-compatibility-with-initialization-based-versions";

    /// A dual-era client falls back to initialize after a 400 with no recognised modern error.
    HTTP_FALLBACK = "version.http-fallback", Should, Client, Http, STATELESS,
        "basic/transports/streamable-http#backward-compatibility";

    /// The detected era is remembered for the process or origin.
    ERA_CACHED = "version.era-cached", Should, Client, Any, STATELESS,
        "#backward-compatibility-with-initialization-based-versions";

    /// A modern-only server names its versions when it refuses initialize.
    INITIALIZE_ERROR_NAMES_VERSIONS = "version.initialize-error-names-versions", Should, Server, Any, STATELESS,
        "#backward-compatibility-with-initialization-based-versions";

    /// A dual-era server treats modern _meta statelessly and initialize as the start of a legacy session.
    DUAL_ERA_SELECTS = "version.dual-era-selects", Should, Server, Any, STATELESS, "#compatibility-matrix";
}
