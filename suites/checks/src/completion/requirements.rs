requirements! {
    page "server/utilities/completion";

    /// Completion requests and results match the revision's schema.
    SHAPE = "completion.shape", Must, Both, Any, ALL, "schema#completeresult";

    /// A server offering completions declares the completions capability.
    CAPABILITY_DECLARED = "completion.capability-declared", Must, Server, Any, since(V2025_03_26),
        "#capabilities";

    /// A server declaring completions answers completion/complete.
    DECLARED_ANSWERED = "completion.declared-answered", Should, Server, Any, ALL, "#requesting-completions";

    /// A completion result holds at most 100 values.
    MAX_VALUES = "completion.max-values", Must, Server, Any, ALL, "schema#completeresult";

    /// A server without completions answers -32601.
    UNSUPPORTED_CODE = "completion.unsupported-code", Should, Server, Any, since(V2025_03_26),
        "#error-handling";

    /// Completing for an unknown prompt fails with -32602.
    UNKNOWN_PROMPT_CODE = "completion.unknown-prompt-code", Should, Server, Any, since(V2025_03_26),
        "#error-handling";

    /// A completion request lacking required arguments fails with -32602.
    MISSING_ARGUMENT_CODE = "completion.missing-argument-code", Should, Server, Any, since(V2025_03_26),
        "#error-handling";

    /// Internal failures use -32603.
    INTERNAL_ERROR_CODE = "completion.internal-error-code", Should, Server, Any, since(V2025_03_26),
        "#error-handling";

    /// Completion inputs are validated.
    VALIDATE_INPUTS = "completion.validate-inputs", Must, Server, Any, ALL, "#security";

    /// Completion is rate limited and leaks no sensitive suggestions or other information.
    SERVER_SAFEGUARDS = "completion.server-safeguards", Must, Server, Any, ALL, "#security", NOT_ON_THE_WIRE;

    /// Suggestions are ordered by relevance and matched fuzzily where that helps.
    SUGGESTION_QUALITY = "completion.suggestion-quality", Should, Server, Any, ALL,
        "#implementation-considerations", NOT_ON_THE_WIRE;

    /// Clients debounce rapid requests and cache answers where sensible.
    CLIENT_DEBOUNCE_CACHE = "completion.client-debounce-cache", Should, Client, Any, ALL,
        "#implementation-considerations", NOT_ON_THE_WIRE;

    /// Clients tolerate empty or partial completion results.
    CLIENT_PARTIAL_RESULTS = "completion.client-partial-results", Should, Client, Any, ALL,
        "#implementation-considerations";

    /// Already chosen argument values are sent in context.arguments.
    CLIENT_SENDS_CONTEXT = "completion.client-sends-context", Should, Client, Any, since(V2025_06_18),
        "#requesting-completions";
}
