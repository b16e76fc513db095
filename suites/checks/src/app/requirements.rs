requirements! {
    page "server/tools";

    /// A tool, prompt or resource that is given valid arguments neither panics nor ends the server.
    NO_CRASH = "app.no-crash", Must, Server, Any, ALL, "basic/index#responses"
        until V2025_03_26 "basic/index#responses" until V2024_11_05 "basic/messages#responses";

    /// Valid arguments do not lead to a programming error, such as the use of a value that is not there.
    NO_PROGRAMMING_ERROR = "app.no-programming-error", Robustness, Server, Any, ALL, "#error-handling";

    /// A call is answered, if others of the same tool are answered promptly.
    CALL_ANSWERED = "app.call-answered", Robustness, Server, Any, ALL, "#calling-tools";

    /// The server answers other requests while a call is running.
    NO_BLOCKING = "app.no-blocking", Robustness, Server, Any, ALL, "#calling-tools";

    /// A listed tool works at least once, or else says what it lacks.
    TOOL_WORKS = "app.tool-works", Robustness, Server, Any, ALL, "#calling-tools";

    /// A call with valid arguments that fails has isError set.
    FAILURE_FLAGGED = "app.failure-flagged", Robustness, Server, Any, ALL, "#error-handling";

    /// No data makes the server reject its own result for not fitting the outputSchema.
    OUTPUT_FITS = "app.output-fits", Robustness, Server, Any, since(V2025_06_18), "#output-schema";

    /// A link that a tool returns can be read, and so can a resource that is still listed after a change.
    LINKS_READABLE = "app.links-readable", Robustness, Server, Any, ALL, "server/resources#reading-resources";

    /// A tool that is marked read-only changes nothing that other tools show.
    READ_ONLY_HOLDS = "app.read-only-holds", Robustness, Server, Any, since(V2025_03_26), "#tool";

    /// Repeating a call of a tool that is marked idempotent changes nothing that other tools show.
    IDEMPOTENT_HOLDS = "app.idempotent-holds", Robustness, Server, Any, since(V2025_03_26), "#tool";

    /// A call that works alone gives the same result when it overlaps another that changes nothing.
    OVERLAP_SAFE = "app.overlap-safe", Robustness, Server, Any, ALL, "#calling-tools";

    /// Memory, file descriptors and child processes do not grow with each call, session or connection.
    NO_LEAK = "app.no-leak", Robustness, Server, Any, ALL, "#calling-tools",
        because("only `fuzz` and `replay` judge it");

    /// A session that has no GET stream outlasts a pause of a few seconds.
    SESSION_KEPT = "app.session-kept", Robustness, Server, Http, between(V2025_03_26, V2025_11_25),
        "basic/transports#session-management", because("only `fuzz` and `replay` judge it");
}
