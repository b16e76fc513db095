requirements! {
    page "basic/patterns/progress";

    /// A progress token is a string or an integer.
    TOKEN_TYPE = "progress.token-type", Must, Both, Any, ALL, "#progress-flow";

    /// A sender's active requests never share a progress token.
    TOKEN_UNIQUE = "progress.token-unique", Must, Both, Any, ALL, "#progress-flow";

    /// Progress names only a token supplied by an active request.
    KNOWN_TOKEN = "progress.known-token", Must, Both, Any, ALL, "#behavior-requirements";

    /// Each notification for a token has a higher progress value than the last.
    INCREASES = "progress.increases", Must, Both, Any, ALL, "#progress-flow";

    /// No progress is sent once the operation has finished.
    STOPS_AT_COMPLETION = "progress.stops-at-completion", Must, Both, Any, ALL, "#implementation-notes";

    /// The optional message is useful text for a human.
    MESSAGE_READABLE = "progress.message-readable", Should, Both, Any, since(V2025_03_26), "#progress-flow",
        NOT_ON_THE_WIRE;

    /// Both sides keep track of active tokens.
    TOKENS_TRACKED = "progress.tokens-tracked", Should, Both, Any, ALL, "#implementation-notes",
        NOT_ON_THE_WIRE;

    /// Progress is rate limited to avoid floods.
    RATE_LIMITED = "progress.rate-limited", Advice, Both, Any, ALL, "#implementation-notes";

    /// A tool that reports progress does so whatever the token is, be it 0 or an empty string.
    ANY_TOKEN = "progress.any-token", Advice, Server, Any, ALL, "#progress-flow";
}
