requirements! {
    page "basic/versioning";

    /// Only negotiated capabilities are used.
    NEGOTIATED_ONLY_LEGACY = "capability.negotiated-only-legacy", Should, Both, Any, until(V2025_03_26),
        "basic/lifecycle#operation";

    /// Only negotiated capabilities are used.
    NEGOTIATED_ONLY = "capability.negotiated-only", Must, Both, Any, between(V2025_06_18, V2025_11_25),
        "basic/lifecycle#operation";

    /// Capability objects are open, so unknown entries are tolerated.
    OPEN_SET = "capability.open-set", Should, Both, Any, ALL, "schema#clientcapabilities";

    /// A server does not rely on undeclared client capabilities; if it needs one it returns -32021 with
    /// data.requiredCapabilities.
    MISSING_CLIENT_ERROR = "capability.missing-client-error", Must, Server, Any, STATELESS,
        "basic/index#_meta";

    /// A method of a server capability that was not advertised is answered with -32601.
    UNADVERTISED_METHOD_CODE = "capability.unadvertised-method-code", Advice, Server, Any, STATELESS,
        "schema#methodnotfounderror";

    /// Extension identifiers obey the _meta key grammar and always have a prefix.
    EXTENSION_ID_FORMAT = "capability.extension-id-format", Must, Both, Any, STATELESS,
        "#extension-negotiation";

    /// If only one side has an extension, that side uses core behaviour or returns an error.
    EXTENSION_FALLBACK = "capability.extension-fallback", Must, Both, Any, STATELESS,
        "#extension-negotiation";

    /// Extensions document what happens when the peer lacks them.
    EXTENSION_FALLBACK_DOCUMENTED = "capability.extension-fallback-documented", Should, Both, Any, STATELESS,
        "#extension-negotiation", NOT_ON_THE_WIRE;
}
