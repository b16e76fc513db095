requirements! {
    page "basic/index";

    /// Whatever lawful traffic it has seen, the peer goes on serving and takes new connections.
    STAYS_UP = "robustness.stays-up", Robustness, Both, Any, ALL, "#messages";

    /// A request gets the same answer however its bytes are cut into writes.
    SAME_HOWEVER_WRITTEN = "robustness.same-however-written", Robustness, Server, Any, ALL, "#messages", because("only `fuzz` and `replay` judge it");

    /// The peer's output is of a size and rate that others can read.
    WITHIN_LIMITS = "robustness.within-limits", Robustness, Both, Any, ALL, "#messages";

    /// The peer goes on serving after input that is not a valid message.
    INVALID_INPUT = "robustness.invalid-input", Robustness, Both, Any, ALL, "#messages";

    /// The peer goes on serving after bytes that are not UTF-8, and other text that parsers trip over.
    BAD_BYTES = "robustness.bad-bytes", Robustness, Both, Any, ALL, "#messages";

    /// The peer goes on serving after deeply nested JSON.
    DEEP_NESTING = "robustness.deep-nesting", Robustness, Both, Any, ALL, "#messages";

    /// A request of several megabytes is answered or refused, and the peer goes on serving.
    LONG_MESSAGE = "robustness.long-message", Robustness, Both, Any, ALL, "#messages";

    page "basic/transports/stdio";

    /// A call whose arguments lie at the edges of what the tool's schema allows is answered.
    BOUNDARY_ARGUMENTS = "robustness.boundary-arguments", Robustness, Server, Any, ALL,
        "server/tools#calling-tools";

    /// Calls that were read before end of input get their results before the server exits. It may exit at
    /// once, but a script that pipes in requests then loses their answers.
    ANSWERS_BEFORE_EXIT = "robustness.answers-before-exit", Advice, Server, Stdio, ALL, "#shutdown";

    /// When the server exits, none of its child processes stays behind.
    NO_ORPHANS = "robustness.no-orphans", Robustness, Server, Stdio, ALL, "#shutdown";

    /// A client does not go on waiting for a response once the server's process has ended.
    NOTICES_EXIT = "robustness.notices-exit", Robustness, Client, Stdio, ALL, "#shutdown";

    /// A client does not go on waiting for a response once the HTTP exchange that was to bring it has failed.
    NOTICES_FAILED_EXCHANGE = "robustness.notices-failed-exchange", Robustness, Client, Http, since(V2025_03_26),
        "basic/transports/streamable-http#sending-messages";

    /// A client that captures the server's stderr keeps reading it, so that the server is not blocked.
    DRAINS_STDERR = "robustness.drains-stderr", Robustness, Client, Stdio, ALL, "basic/transports/stdio";

    /// A client works with a server that has no GET stream, issues no session id or refuses DELETE.
    NEEDS_NO_EXTRAS = "robustness.needs-no-extras", Robustness, Client, Http, between(V2025_03_26, V2025_11_25),
        "basic/transports#listening-for-messages-from-the-server";

    /// A call that fails, with any lawful error or with an HTTP status, costs a client only that call.
    SURVIVES_FAILED_CALL = "robustness.survives-failed-call", Robustness, Client, Any, ALL,
        "basic/index#responses";

    /// A client takes every list and result that the schema allows, with or without its optional members.
    READS_LAWFUL_RESULTS = "robustness.reads-lawful-results", Robustness, Client, Any, ALL,
        "server/tools#tool-result";
}
