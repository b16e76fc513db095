requirements! {
    page "basic/transports";

    /// The server has an SSE endpoint and a POST endpoint.
    TWO_ENDPOINTS = "sse.two-endpoints", Must, Server, Sse, HANDSHAKE, "#http-with-sse";

    /// On connection the server sends an endpoint event with the URI to POST to.
    ENDPOINT_EVENT = "sse.endpoint-event", Must, Server, Sse, HANDSHAKE, "#http-with-sse";

    /// The client POSTs all its messages to the announced URI.
    CLIENT_POSTS_TO_ENDPOINT = "sse.client-posts-to-endpoint", Must, Client, Sse, HANDSHAKE, "#http-with-sse";

    /// Server messages arrive as SSE message events with JSON data.
    MESSAGE_EVENTS = "sse.message-events", Must, Server, Sse, HANDSHAKE, "#http-with-sse";

    /// Origin is checked on every incoming connection.
    ORIGIN_VALIDATED = "sse.origin-validated", Must, Server, Sse, HANDSHAKE, "#security-warning";

    /// A locally run server listens on loopback only.
    BIND_LOOPBACK = "sse.bind-loopback", Should, Server, Sse, HANDSHAKE, "#security-warning";

    /// Connections are authenticated.
    AUTHENTICATES = "sse.authenticates", Advice, Server, Sse, HANDSHAKE, "#security-warning";

    /// New implementations avoid HTTP+SSE, and existing ones move to Streamable HTTP.
    DEPRECATED = "sse.deprecated", Advice, Both, Sse, since(V2025_03_26),
        "basic/transports/streamable-http#http%2Bsse-transport-2024-11-05"
        until V2025_11_25 "basic/transports#backwards-compatibility";

    /// A body is read whole and as UTF-8, in whatever pieces or chunks it arrives.
    BODY_IN_PIECES = "sse.body-in-pieces", Robustness, Server, Sse, HANDSHAKE, "#http-with-sse";

    /// Each client gets its own messages and no other's, even where two use the same request id.
    CLIENTS_ISOLATED = "sse.clients-isolated", Robustness, Server, Sse, HANDSHAKE, "#http-with-sse";

    /// The client reads the stream as the standard for server-sent events defines it.
    CLIENT_READS_EVENTS = "sse.client-reads-events", Robustness, Client, Sse, HANDSHAKE, "#http-with-sse";

    /// Content-Type is understood in any lawful spelling: another case, or a charset.
    MEDIA_TYPE_VARIANTS = "sse.media-type-variants", Robustness, Server, Sse, HANDSHAKE, "#http-with-sse";

    /// The server goes on serving after a client hangs up inside a body or during a call.
    SURVIVES_DISCONNECT = "sse.survives-disconnect", Robustness, Server, Sse, HANDSHAKE, "#http-with-sse";

    /// A POST to the endpoint of a stream that has closed is refused, so that its sender does not wait in vain.
    CLOSED_ENDPOINT_REFUSED = "sse.closed-endpoint-refused", Advice, Server, Sse, HANDSHAKE, "#http-with-sse";

    /// A client's mistake does not get status 500, which says that the server has failed.
    MISTAKE_NOT_500 = "sse.mistake-not-500", Advice, Server, Sse, HANDSHAKE,
        "https://www.rfc-editor.org/rfc/rfc9110.html#name-client-error-4xx";

    /// A client does not go on waiting for a response once its POST is refused or its stream has ended.
    CLIENT_NOTICES_FAILURE = "sse.client-notices-failure", Robustness, Client, Sse, HANDSHAKE,
        "#http-with-sse";
}
