requirements! {
    page "basic/lifecycle";

    /// Every implementation speaks the base protocol with its lifecycle (or, from 2026-07-28, versioning
    /// and message patterns).
    BASE_SUPPORT = "lifecycle.base-support", Must, Both, Any, ALL, "basic/index"
        until V2024_11_05 "basic/index#protocol-layers";

    /// The client opens a session with initialize.
    INITIALIZE_FIRST = "lifecycle.initialize-first", Must, Client, Any, HANDSHAKE, "#initialization";

    /// initialize gives protocolVersion, capabilities and clientInfo.
    INITIALIZE_PARAMS = "lifecycle.initialize-params", Must, Client, Any, HANDSHAKE, "#initialization";

    /// initialize is sent alone, outside any batch.
    INITIALIZE_NOT_BATCHED = "lifecycle.initialize-not-batched", Must, Client, Any, only(V2025_03_26),
        "#initialization";

    /// The server answers initialize with protocolVersion, capabilities and serverInfo.
    INITIALIZE_RESULT = "lifecycle.initialize-result", Must, Server, Any, HANDSHAKE, "#initialization";

    /// After a successful initialize the client sends notifications/initialized.
    INITIALIZED_SENT = "lifecycle.initialized-sent", Must, Client, Any, HANDSHAKE, "#initialization";

    /// Until initialize is answered, the client makes no request but ping.
    CLIENT_WAITS = "lifecycle.client-waits", Should, Client, Any, HANDSHAKE, "#initialization";

    /// Until it gets notifications/initialized, the server makes no request but ping; logging is allowed.
    SERVER_WAITS = "lifecycle.server-waits", Should, Server, Any, HANDSHAKE, "#initialization";

    /// Peers cope with version mismatch, missing capabilities and timeouts.
    HANDSHAKE_FAILURES = "lifecycle.handshake-failures", Should, Both, Any, HANDSHAKE, "#error-handling";

    page "basic/patterns/cancellation";

    /// Sent requests have a timeout.
    REQUEST_TIMEOUT = "lifecycle.request-timeout", Should, Both, Any, ALL, "#timeouts"
        until V2025_11_25 "basic/lifecycle#timeouts" until V2024_11_05 "basic/lifecycle#error-handling";

    /// A sender whose request times out cancels it and stops waiting.
    TIMEOUT_CANCELS = "lifecycle.timeout-cancels", Should, Both, Any, since(V2025_03_26), "#timeouts"
        until V2025_11_25 "basic/lifecycle#timeouts";

    /// An overall time limit holds even while progress keeps arriving.
    TIMEOUT_MAXIMUM = "lifecycle.timeout-maximum", Should, Both, Any, since(V2025_03_26), "#timeouts"
        until V2025_11_25 "basic/lifecycle#timeouts";

    /// SDKs and middleware let callers set the timeout for each request.
    TIMEOUT_CONFIGURABLE = "lifecycle.timeout-configurable", Should, Both, Any, since(V2025_03_26),
        "#timeouts" until V2025_11_25 "basic/lifecycle#timeouts", NOT_ON_THE_WIRE;

    page "basic/index";

    /// Version, capabilities and identity come from each request, never from earlier ones.
    STATELESS_CONTEXT = "lifecycle.stateless-context", Must, Server, Any, STATELESS, "#statelessness";

    /// The server copes with unrelated conversations on one connection.
    STATELESS_INTERLEAVE = "lifecycle.stateless-interleave", Should, Server, Any, STATELESS, "#statelessness";

    /// Related operations need not share a connection or process.
    NO_CONNECTION_AFFINITY = "lifecycle.no-connection-affinity", Should, Server, Any, STATELESS,
        "#statelessness";

    /// State that outlives a request is reached through an identifier that the client passes each time.
    EXPLICIT_STATE_HANDLE = "lifecycle.explicit-state-handle", Must, Server, Any, STATELESS, "#statelessness";

    /// The stdio process's lifetime is not tied to one task or conversation.
    PROCESS_OUTLIVES_TASK = "lifecycle.process-outlives-task", Should, Client, Stdio, STATELESS,
        "#statelessness", NOT_ON_THE_WIRE;

    /// Requests before the handshake is complete, and a second initialize, are served, refused or ignored
    /// without a crash.
    SURVIVES_MISORDERING = "lifecycle.survives-misordering", Robustness, Server, Any, HANDSHAKE,
        "basic/lifecycle#initialization";
}
