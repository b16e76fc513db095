requirements! {
    page "server/utilities/logging";

    /// Log notifications and level requests match the revision's schema.
    SHAPE = "logging.shape", Must, Both, Any, ALL, "schema#loggingmessagenotification";

    /// A server that emits log notifications declares the logging capability.
    CAPABILITY_DECLARED = "logging.capability-declared", Must, Server, Any, ALL, "#capabilities";

    /// A server declaring logging accepts logging/setLevel.
    SET_LEVEL_ANSWERED = "logging.set-level-answered", Should, Server, Any, HANDSHAKE, "#setting-log-level";

    /// A server declaring logging serves a request at each of the eight log levels.
    LEVEL_ACCEPTED = "logging.level-accepted", Should, Server, Any, STATELESS, "#per-request-log-level";

    /// A request's log messages are at or above the level it asked for.
    LEVEL_RESPECTED = "logging.level-respected", Should, Server, Any, STATELESS, "#per-request-log-level";

    /// After setLevel, only messages of that severity or higher are sent.
    LEVEL_RESPECTED_LEGACY = "logging.level-respected-legacy", Should, Server, Any, HANDSHAKE,
        "schema#setlevelrequestparams" until V2025_06_18 "schema#setlevelrequest";

    /// No log notifications are sent for a request that has no logLevel in _meta.
    ONLY_WHEN_REQUESTED = "logging.only-when-requested", Must, Server, Any, STATELESS,
        "#per-request-log-level";

    /// Log notifications travel only on the opting-in request's response stream, never on a listen stream.
    REQUEST_STREAM_ONLY = "logging.request-stream-only", Must, Server, Any, STATELESS,
        "#per-request-log-level";

    /// A request with an unknown logLevel is refused with -32602.
    INVALID_LEVEL_CODE = "logging.invalid-level-code", Should, Server, Any, STATELESS, "#error-handling";

    /// logging/setLevel with an unknown level fails with -32602.
    INVALID_LEVEL_CODE_LEGACY = "logging.invalid-level-code-legacy", Should, Server, Any, HANDSHAKE,
        "#error-handling";

    /// Internal or configuration failures around logging use -32603 (cannot be provoked from outside).
    INTERNAL_ERROR_CODE = "logging.internal-error-code", Should, Server, Any, ALL, "#error-handling",
        NOT_ON_THE_WIRE;

    /// Logs carry no secrets, personal data or internals useful to an attacker.
    NO_SENSITIVE_DATA = "logging.no-sensitive-data", Must, Server, Any, ALL, "#security";

    /// Logs are rate limited, scrubbed, given useful context and consistent logger names.
    SERVER_HYGIENE = "logging.server-hygiene", Should, Server, Any, ALL, "#implementation-considerations",
        NOT_ON_THE_WIRE;

    /// Log data is validated, throttled, access-controlled and watched for sensitive content.
    HANDLING_SAFEGUARDS = "logging.handling-safeguards", Should, Both, Any, ALL, "#security", NOT_ON_THE_WIRE;

    /// Logging is deprecated: new code avoids it and existing code moves to stderr or OpenTelemetry.
    DEPRECATED = "logging.deprecated", Should, Both, Any, STATELESS, "server/utilities/logging",
        NOT_ON_THE_WIRE;
}
