requirements! {
    page "basic/transports";

    /// SSE event ids do not repeat across a session's streams (or one client's, without sessions).
    EVENT_ID_UNIQUE = "resume.event-id-unique", Must, Server, Http, between(V2025_03_26, V2025_11_25),
        "#resumability-and-redelivery";

    /// An event id tells the server which stream it came from.
    EVENT_ID_NAMES_STREAM = "resume.event-id-names-stream", Should, Server, Http, only(V2025_11_25),
        "#resumability-and-redelivery", NOT_ON_THE_WIRE;

    /// A client that resumes uses GET with Last-Event-ID set to the last id it saw.
    CLIENT_LAST_EVENT_ID = "resume.client-last-event-id", Should, Client, Http, between(V2025_03_26, V2025_11_25),
        "#resumability-and-redelivery";

    /// Replay never includes messages of another stream.
    NO_CROSS_STREAM_REPLAY = "resume.no-cross-stream-replay", Must, Server, Http, between(V2025_03_26, V2025_11_25),
        "#resumability-and-redelivery";

    /// A POST's SSE stream begins at once with an event that has an id and empty data.
    PRIMING_EVENT = "resume.priming-event", Should, Server, Http, only(V2025_11_25),
        "#sending-messages-to-the-server";

    /// A server that drops the connection of an unfinished POST or GET stream first sends a retry field.
    RETRY_BEFORE_CLOSE = "resume.retry-before-close", Should, Server, Http, only(V2025_11_25),
        "#sending-messages-to-the-server";

    /// The client reconnects when the server closes an unfinished stream that had an event id.
    CLIENT_POLLS = "resume.client-polls", Should, Client, Http, only(V2025_11_25),
        "#sending-messages-to-the-server";

    /// The client waits out the retry interval before it reconnects to a POST or GET stream.
    CLIENT_HONOURS_RETRY = "resume.client-honours-retry", Must, Client, Http, only(V2025_11_25),
        "#sending-messages-to-the-server";

    /// A modern-only server ignores Last-Event-ID.
    LAST_EVENT_ID_IGNORED = "resume.last-event-id-ignored", Should, Server, Http, STATELESS,
        "basic/transports/streamable-http#earlier-streamable-http-revisions";

    /// A request whose stream broke is sent again only as a new request, with a new id.
    REISSUE_NEW_ID = "resume.reissue-new-id", Must, Client, Http, STATELESS, "changelog#major-changes";

    /// A server that sends event ids takes up a stream again from any of them.
    ACCEPTED = "resume.accepted", Advice, Server, Http, between(V2025_03_26, V2025_11_25),
        "#resumability-and-redelivery";

    /// A resumed stream has every message that followed the last event id.
    NOTHING_LOST = "resume.nothing-lost", Advice, Server, Http, between(V2025_03_26, V2025_11_25),
        "#resumability-and-redelivery";

    /// A resumed stream has no message from before the last event id.
    NOTHING_REPEATED = "resume.nothing-repeated", Advice, Server, Http, between(V2025_03_26, V2025_11_25),
        "#resumability-and-redelivery";

    /// A resumed stream keeps the order of its messages.
    IN_ORDER = "resume.in-order", Advice, Server, Http, between(V2025_03_26, V2025_11_25),
        "#resumability-and-redelivery";

    /// A response that came due while the client was away is replayed.
    RESPONSE_KEPT = "resume.response-kept", Advice, Server, Http, between(V2025_03_26, V2025_11_25),
        "#resumability-and-redelivery";

    /// A client of a revision before 2025-11-25 is sent no event with empty data.
    NO_PRIMING_FOR_OLDER = "resume.no-priming-for-older", Advice, Server, Http, between(V2025_03_26, V2025_11_25),
        "#sending-messages-to-the-server";

    /// A client does not resume a stream that has delivered its response.
    CLIENT_STOPS_WHEN_ANSWERED = "resume.client-stops-when-answered", Advice, Client, Http, between(V2025_03_26, V2025_11_25),
        "#resumability-and-redelivery";
}
