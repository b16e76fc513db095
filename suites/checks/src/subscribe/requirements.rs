requirements! {
    page "basic/patterns/subscriptions";

    /// The first message of a subscription is notifications/subscriptions/acknowledged, tagged with its id.
    ACK_FIRST = "subscribe.ack-first", Must, Server, Any, STATELESS, "#acknowledgment";

    /// The acknowledgement lists only types and URIs that were requested.
    ACK_SUBSET = "subscribe.ack-subset", Should, Server, Any, STATELESS, "#acknowledgment";

    /// Only notification types that the client asked for are sent.
    ONLY_REQUESTED = "subscribe.only-requested", Must, Server, Any, STATELESS, "#opening-a-stream";

    /// Every notification of a subscription has the listen request's id under the subscriptionId key.
    ID_ON_NOTIFICATIONS = "subscribe.id-on-notifications", Must, Server, Any, STATELESS, "basic/index#_meta";

    /// Progress and log notifications of other requests stay off a listen stream.
    NO_REQUEST_SCOPED = "subscribe.no-request-scoped", Must, Server, Any, STATELESS, "#opening-a-stream";

    /// An accepted listen is answered with an SSE stream.
    STREAM_IS_SSE = "subscribe.stream-is-sse", Must, Server, Http, STATELESS,
        "basic/transports/streamable-http#receiving-messages";

    /// Nothing more is sent for a listen that the client has cancelled.
    ENDS_WHEN_CANCELLED = "subscribe.ends-when-cancelled", Must, Server, Stdio, STATELESS,
        "basic/transports/stdio#cancellation";

    /// Nothing more is sent for a listen whose stream the client has closed.
    ENDS_ON_DISCONNECT = "subscribe.ends-on-disconnect", Must, Server, Http, STATELESS,
        "basic/transports/streamable-http#cancellation";

    /// A server that ends a subscription on stdio says so: with notifications/cancelled for the listen's
    /// id, or with the closing result that the page on subscriptions asks for.
    TEARDOWN_CANCELLED = "subscribe.teardown-cancelled", Must, Server, Any, STATELESS,
        "basic/patterns/cancellation";

    /// A server that ends a subscription answers the listen with a complete result, and sends no
    /// more for it.
    GRACEFUL_RESULT = "subscribe.graceful-result", Should, Server, Any, STATELESS, "#graceful-closure";

    /// The closing result has the subscriptionId key, equal to its own id.
    RESULT_HAS_ID = "subscribe.result-has-id", Must, Server, Any, STATELESS,
        "schema#subscriptionslistenresult";

    /// The client compares the acknowledged filter with its request and copes with omissions.
    CLIENT_CHECKS_ACK = "subscribe.client-checks-ack", Should, Client, Any, STATELESS, "#acknowledgment";

    /// On stdio the client assigns notifications to subscriptions by subscriptionId.
    CLIENT_CORRELATES = "subscribe.client-correlates", Must, Client, Stdio, STATELESS,
        "#receiving-notifications",
        because("which subscription a client files a notification under shows only inside it");

    /// After reconnecting on stdio, the client sends its listens again.
    RELISTEN_AFTER_RESTART = "subscribe.relisten-after-restart", Must, Client, Stdio, STATELESS,
        "#graceful-closure";
}
