requirements! {
    page "basic/transports";

    /// A session id consists of bytes 0x21..0x7E only.
    ID_VISIBLE_ASCII = "session.id-visible-ascii", Must, Server, Http, between(V2025_03_26, V2025_11_25),
        "#session-management";

    /// Session ids are unique and cryptographically hard to guess.
    ID_UNGUESSABLE = "session.id-unguessable", Should, Server, Http, between(V2025_03_26, V2025_11_25),
        "#session-management";

    /// The client guards the session id against hijacking.
    ID_KEPT_SAFE = "session.id-kept-safe", Must, Client, Http, only(V2025_11_25), "#session-management",
        NOT_ON_THE_WIRE;

    /// An issued session id accompanies every later HTTP request.
    ID_SENT_BACK = "session.id-sent-back", Must, Client, Http, between(V2025_03_26, V2025_11_25),
        "#session-management";

    /// A server that requires sessions answers 400 when the id is missing, initialize aside.
    MISSING_ID_400 = "session.missing-id-400", Should, Server, Http, between(V2025_03_26, V2025_11_25),
        "#session-management";

    /// The id of an ended session gets 404.
    ENDED_404 = "session.ended-404", Must, Server, Http, between(V2025_03_26, V2025_11_25),
        "#session-management";

    /// After a 404 on its session the client starts anew with initialize and no session id.
    REINITIALIZE_ON_404 = "session.reinitialize-on-404", Must, Client, Http, between(V2025_03_26, V2025_11_25),
        "#session-management";

    /// A client ends an unneeded session with DELETE and the id.
    DELETE_WHEN_DONE = "session.delete-when-done", Should, Client, Http, between(V2025_03_26, V2025_11_25),
        "#session-management";

    /// A modern-only server ignores Mcp-Session-Id and never issues or echoes one.
    ID_IGNORED = "session.id-ignored", Should, Server, Http, STATELESS,
        "basic/transports/streamable-http#earlier-streamable-http-revisions";

    /// An id that the server does not know, as after a restart, gets 404 if it is refused at all.
    UNKNOWN_404 = "session.unknown-404", Advice, Server, Http, between(V2025_03_26, V2025_11_25),
        "#session-management";

    /// A DELETE with the session's id succeeds or gets 405.
    DELETE_OK_OR_405 = "session.delete-ok-or-405", Advice, Server, Http, between(V2025_03_26, V2025_11_25),
        "#session-management";
}
