requirements! {
    page "basic/patterns/cancellation";

    /// A cancellation names a request that its sender issued and believes unfinished (2026-07-28 servers:
    /// see cancel.server-only-for-listen).
    OWN_LIVE_REQUEST = "cancel.own-live-request", Must, Both, Any, ALL, "#behavior-requirements";

    /// initialize is never cancelled.
    NOT_INITIALIZE = "cancel.not-initialize", Must, Client, Any, HANDSHAKE,
        "basic/utilities/cancellation#behavior-requirements";

    /// The receiver stops the cancelled work and frees what it held.
    RECEIVER_STOPS = "cancel.receiver-stops", Should, Both, Any, ALL, "#behavior-requirements";

    /// A cancelled request gets no response.
    NO_RESPONSE_LEGACY = "cancel.no-response-legacy", Should, Both, Any, HANDSHAKE,
        "basic/utilities/cancellation#behavior-requirements";

    /// Nothing more, not even a response, is sent for a cancelled request (for HTTP see cancel.http-
    /// disconnect).
    NO_RESPONSE = "cancel.no-response", Must, Server, Stdio, STATELESS, "basic/transports/stdio#cancellation";

    /// The canceller disregards a response that arrives anyway.
    LATE_RESPONSE_IGNORED = "cancel.late-response-ignored", Should, Both, Any, ALL, "#behavior-requirements";

    /// Both sides survive a cancellation that crosses the response, and it harms no later request.
    RACE_SURVIVED = "cancel.race-survived", Must, Both, Any, ALL, "#timing-considerations";

    /// Cancellations that are malformed or name an unknown or finished request are ignored.
    INVALID_IGNORED = "cancel.invalid-ignored", Should, Both, Any, ALL, "#error-handling";

    /// Cancellation reasons are logged, and UIs show that cancelling was requested.
    REASON_SURFACED = "cancel.reason-surfaced", Should, Both, Any, ALL, "#implementation-notes",
        NOT_ON_THE_WIRE;

    /// On stdio the client cancels by sending notifications/cancelled with the request's id.
    STDIO_NOTIFIES = "cancel.stdio-notifies", Must, Client, Stdio, STATELESS,
        "basic/transports/stdio#cancellation";

    /// On HTTP the client cancels by closing that request's response stream.
    HTTP_CLOSES_STREAM = "cancel.http-closes-stream", Should, Client, Http, STATELESS,
        "#transport-specific-cancellation";

    /// A closed response stream cancels its request, and nothing more is sent for it.
    HTTP_DISCONNECT = "cancel.http-disconnect", Must, Server, Http, STATELESS,
        "basic/transports/streamable-http#cancellation";

    /// A server sends notifications/cancelled only to end a subscriptions/listen.
    SERVER_ONLY_FOR_LISTEN = "cancel.server-only-for-listen", Must, Server, Any, STATELESS,
        "#behavior-requirements";

    /// A cancellation names a request of its sender, so the client's own request with that id goes on.
    SAME_ID_UNAFFECTED = "cancel.same-id-unaffected", Robustness, Client, Any, HANDSHAKE,
        "basic/utilities/cancellation#behavior-requirements";
}
