requirements! {
    page "client/roots";

    /// Roots requests, results and notifications match the revision's schema.
    SHAPE = "roots.shape", Must, Both, Any, ALL, "schema#listrootsresult";

    /// A client offering roots declares the roots capability (from 2026-07-28, on each request).
    CAPABILITY_DECLARED = "roots.capability-declared", Must, Client, Any, ALL, "#capabilities";

    /// Every root is a file:// URI.
    URI_IS_FILE = "roots.uri-is-file", Must, Client, Any, ALL, "#root";

    /// With listChanged declared, the client announces changes to its roots.
    LIST_CHANGED = "roots.list-changed", Must, Client, Any, HANDSHAKE, "#root-list-changes";

    /// A client without roots answers roots/list with -32601.
    UNSUPPORTED_CODE = "roots.unsupported-code", Should, Client, Any, HANDSHAKE, "#error-handling";

    /// Internal failures use -32603 (cannot be provoked from outside).
    INTERNAL_ERROR_CODE = "roots.internal-error-code", Should, Client, Any, HANDSHAKE, "#error-handling",
        NOT_ON_THE_WIRE;

    /// Clients expose only permitted roots, guard against traversal, control access and watch that roots
    /// stay reachable.
    CLIENT_SAFEGUARDS = "roots.client-safeguards", Must, Client, Any, ALL, "#security-considerations",
        NOT_ON_THE_WIRE;

    /// Clients get consent, offer root management, and check and watch the roots they expose.
    CLIENT_CONSENT = "roots.client-consent", Should, Client, Any, ALL, "#implementation-guidelines",
        NOT_ON_THE_WIRE;

    /// Servers ask for roots only when the client declared them.
    SERVER_CHECKS_CAPABILITY = "roots.server-checks-capability", Should, Server, Any, ALL,
        "#implementation-guidelines";

    /// Servers cope with roots that are no longer available.
    SERVER_SURVIVES_UNAVAILABLE = "roots.server-survives-unavailable", Should, Server, Any, ALL,
        "#security-considerations";

    /// Servers check paths against the roots and work only inside them.
    SERVER_STAYS_INSIDE = "roots.server-stays-inside", Should, Server, Any, ALL, "#security-considerations";

    /// Servers cope with changes to the root list.
    SERVER_SURVIVES_LIST_CHANGED = "roots.server-survives-list-changed", Should, Server, Any, HANDSHAKE,
        "#implementation-guidelines";

    /// Servers cache root information sensibly.
    SERVER_CACHES = "roots.server-caches", Should, Server, Any, ALL, "#implementation-guidelines",
        NOT_ON_THE_WIRE;

    /// Roots are deprecated: new code avoids them and existing code moves to parameters, URIs or
    /// configuration.
    DEPRECATED = "roots.deprecated", Should, Both, Any, STATELESS, "client/roots", NOT_ON_THE_WIRE;
}
