requirements! {
    page "basic/utilities/ping";

    /// A ping is answered promptly with an empty result. Until the handshake is complete, a refusal only
    /// warns.
    EMPTY_RESULT = "ping.empty-result", Must, Both, Any, HANDSHAKE, "#behavior-requirements";

    /// Peers ping from time to time, at a configurable rate and with timeouts that suit the network; no
    /// interval is given.
    PERIODIC = "ping.periodic", Should, Both, Any, HANDSHAKE, "#implementation-considerations",
        NOT_ON_THE_WIRE;

    /// Pings are not sent excessively.
    NOT_EXCESSIVE = "ping.not-excessive", Advice, Both, Any, HANDSHAKE, "#implementation-considerations";

    /// An unanswered ping counts as a connection failure.
    TIMEOUT_IS_FAILURE = "ping.timeout-is-failure", Should, Both, Any, HANDSHAKE, "#error-handling",
        because("the time limit is the sender's own, and telling its user is a lawful reaction that the wire does not show");

    /// Failed pings are logged.
    FAILURES_LOGGED = "ping.failures-logged", Should, Both, Any, HANDSHAKE, "#error-handling",
        NOT_ON_THE_WIRE;
}
