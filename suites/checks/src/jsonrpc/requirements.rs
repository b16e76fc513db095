requirements! {
    page "basic/index";

    /// Each message is a JSON object whose jsonrpc member is the string "2.0" (JSON-RPC 4, 5).
    VERSION_FIELD = "jsonrpc.version-field", Must, Both, Any, ALL, "#messages";

    /// Message bytes are UTF-8.
    UTF8 = "jsonrpc.utf8", Must, Both, Any, since(V2025_03_26), "basic/transports/index#messages";

    /// Requests and notifications name their method with a string (JSON-RPC 4).
    METHOD_STRING = "jsonrpc.method-string", Must, Both, Any, ALL, "#messages";

    /// If params is sent, it is an object (MCP drops JSON-RPC's positional form).
    PARAMS_OBJECT = "jsonrpc.params-object", Must, Both, Any, ALL, "#requests";

    /// Method names starting "rpc." are kept for JSON-RPC's own extensions (JSON-RPC 4).
    RPC_PREFIX_RESERVED = "jsonrpc.rpc-prefix-reserved", Must, Both, Any, ALL, "#messages";

    /// Messages of spec-defined methods have the shape that the revision's schema.ts gives them.
    MATCHES_SCHEMA = "jsonrpc.matches-schema", Must, Both, Any, ALL, "#schema";

    /// A request's id is a string or an integer, and never null.
    REQUEST_ID_TYPE = "jsonrpc.request-id-type", Must, Both, Any, ALL, "#requests";

    /// A sender never reuses one of its request ids within a session.
    REQUEST_ID_UNIQUE_LEGACY = "jsonrpc.request-id-unique-legacy", Must, Both, Any, HANDSHAKE, "#requests";

    /// A request id differs from those of the sender's still unanswered requests.
    REQUEST_ID_UNIQUE = "jsonrpc.request-id-unique", Must, Client, Any, STATELESS, "#requests";

    /// Every well-formed request receives a response (JSON-RPC 5).
    REQUEST_ANSWERED = "jsonrpc.request-answered", Must, Both, Any, ALL, "#messages";

    /// A response carries exactly the id of its request.
    RESPONSE_ID_ECHO = "jsonrpc.response-id-echo", Must, Both, Any, ALL, "#responses";

    /// Each response answers a request that was really sent, and does so once (JSON-RPC 5).
    RESPONSE_SOLICITED = "jsonrpc.response-solicited", Must, Both, Any, ALL, "#messages";

    /// A response holds either result or error, exactly one of them (JSON-RPC 5).
    RESULT_XOR_ERROR = "jsonrpc.result-xor-error", Must, Both, Any, ALL, "#messages"
        until V2025_06_18 "basic/index#responses";

    /// A result is a JSON object.
    RESULT_OBJECT = "jsonrpc.result-object", Must, Both, Any, ALL, "#result-responses"
        until V2025_06_18 "basic/index#responses";

    /// An error is an object with an integer code and a string message.
    ERROR_SHAPE = "jsonrpc.error-shape", Must, Both, Any, ALL, "#error-responses"
        until V2025_06_18 "basic/index#responses";

    /// An error's message is one short sentence (also JSON-RPC 5.1).
    ERROR_MESSAGE_CONCISE = "jsonrpc.error-message-concise", Should, Both, Any, ALL, "schema#error"
        until V2025_06_18 "https://www.jsonrpc.org/specification#error_object";

    /// An error for input whose id cannot be read does not invent one (JSON-RPC 5).
    ERROR_UNREADABLE_ID = "jsonrpc.error-unreadable-id", Must, Both, Any, ALL, "#error-responses"
        until V2025_06_18 "basic/index#responses";

    /// Notifications have no id member.
    NOTIFICATION_NO_ID = "jsonrpc.notification-no-id", Must, Both, Any, ALL, "#notifications";

    /// A notification is never answered, not even with an error (JSON-RPC 4.1).
    NOTIFICATION_NO_REPLY = "jsonrpc.notification-no-reply", Must, Both, Any, ALL, "#notifications"
        until V2024_11_05 "basic/messages";

    /// A call to a method that does not exist ends in an error response (JSON-RPC 5, 5.1).
    UNKNOWN_METHOD_ERROR = "jsonrpc.unknown-method-error", Must, Both, Any, ALL, "#messages";

    /// The error for a nonexistent method has code -32601 (JSON-RPC 5.1).
    UNKNOWN_METHOD_CODE = "jsonrpc.unknown-method-code", Should, Both, Any, ALL, "#error-codes"
        until V2025_11_25 "https://www.jsonrpc.org/specification#error_object";

    /// Text that is not JSON is reported with -32700 (JSON-RPC 5.1).
    PARSE_ERROR = "jsonrpc.parse-error", Should, Both, Any, ALL, "#error-codes"
        until V2025_11_25 "https://www.jsonrpc.org/specification#error_object";

    /// JSON that is not a valid request object is reported with -32600 (JSON-RPC 5.1).
    INVALID_REQUEST = "jsonrpc.invalid-request", Should, Both, Any, ALL, "#error-codes"
        until V2025_11_25 "https://www.jsonrpc.org/specification#error_object";

    /// Ill-typed or missing params of a known method are reported with -32602, and no mistake of the sender's
    /// with -32603 (JSON-RPC 5.1).
    INVALID_PARAMS = "jsonrpc.invalid-params", Should, Both, Any, ALL, "#error-codes"
        until V2025_11_25 "https://www.jsonrpc.org/specification#error_object";

    /// Application errors use codes outside -32768..-32000 (reserved by JSON-RPC 5.1; an explicit should
    /// from 2026-07-28).
    CODE_OUTSIDE_RESERVED = "jsonrpc.code-outside-reserved", Should, Both, Any, ALL, "#error-codes"
        until V2025_11_25 "https://www.jsonrpc.org/specification#error_object";

    /// New implementations stay away from codes -32000..-32019.
    CODE_OLD_SUBRANGE = "jsonrpc.code-old-subrange", Advice, Both, Any, STATELESS, "#error-codes";

    /// Nobody allocates new codes in -32000..-32019 or reads a fixed meaning into them, -32002 excepted.
    CODE_OLD_SUBRANGE_MEANING = "jsonrpc.code-old-subrange-meaning", Must, Both, Any, STATELESS,
        "#error-codes", NOT_ON_THE_WIRE;

    /// Within -32020..-32099 only codes that the spec defines are emitted.
    CODE_SPEC_SUBRANGE = "jsonrpc.code-spec-subrange", Must, Both, Any, STATELESS, "#error-codes";

    /// Codes -32020, -32021 and -32022 are used only for their defined purposes.
    CODE_DEFINED_MEANING = "jsonrpc.code-defined-meaning", Must, Both, Any, STATELESS, "#error-codes";

    /// The retired codes -32002 and -32042 are not emitted.
    CODE_RETIRED = "jsonrpc.code-retired", Must, Both, Any, STATELESS, "#error-codes";

    /// Clients still understand -32002 from older servers as a missing resource.
    CODE_ACCEPT_32002 = "jsonrpc.code-accept-32002", Should, Client, Any, STATELESS, "#error-codes",
        NOT_ON_THE_WIRE;

    /// Every result has a string resultType.
    RESULT_TYPE_PRESENT = "jsonrpc.result-type-present", Must, Server, Any, STATELESS, "#result-responses";

    /// resultType is a core value or belongs to an extension advertised in capabilities.
    RESULT_TYPE_KNOWN = "jsonrpc.result-type-known", Must, Server, Any, STATELESS, "#resulttype";

    /// A client treats a resultType it does not know as invalid.
    RESULT_TYPE_UNKNOWN_INVALID = "jsonrpc.result-type-unknown-invalid", Must, Client, Any, STATELESS,
        "#resulttype";

    /// A client reads a missing resultType from an earlier-revision server as complete.
    RESULT_TYPE_ABSENT = "jsonrpc.result-type-absent", Must, Client, Any, STATELESS, "#resulttype";

    /// Servers send no JSON-RPC requests on any stream; they ask for input through MRTR.
    NO_SERVER_REQUESTS = "jsonrpc.no-server-requests", Must, Server, Any, STATELESS, "basic/patterns/index";

    /// Clients send no JSON-RPC responses, on stdio or HTTP.
    NO_CLIENT_RESPONSES = "jsonrpc.no-client-responses", Must, Client, Any, STATELESS,
        "basic/transports/index#messages";

    /// Peers accept incoming batches.
    BATCH_RECEIVE = "jsonrpc.batch-receive", Must, Both, Any, only(V2025_03_26), "#batching";

    /// A batch yields one response per request and none for its notifications (JSON-RPC 6).
    BATCH_REPLY_EACH = "jsonrpc.batch-reply-each", Should, Both, Any, only(V2025_03_26), "#batching";

    /// An empty or unparseable batch is answered by one error object, not an array (JSON-RPC 6).
    BATCH_EMPTY = "jsonrpc.batch-empty", Must, Both, Any, only(V2025_03_26), "#batching";

    /// A batch holding only notifications is not answered with an empty array (JSON-RPC 6).
    BATCH_NOTIFICATIONS_ONLY = "jsonrpc.batch-notifications-only", Must, Both, Any, only(V2025_03_26),
        "#batching";

    /// A sent batch is non-empty and holds either requests and notifications, or responses, never both
    /// kinds.
    BATCH_SHAPE = "jsonrpc.batch-shape", Must, Both, Any, only(V2025_03_26), "#schema";

    /// The sender of a batch pairs responses by id, not by position (JSON-RPC 6).
    BATCH_MATCH_BY_ID = "jsonrpc.batch-match-by-id", Should, Both, Any, only(V2025_03_26), "#batching",
        NOT_ON_THE_WIRE;

    /// Messages travel singly; batching was removed (stated by both transports and the schema).
    NO_BATCH = "jsonrpc.no-batch", Must, Both, Any, since(V2025_06_18), "schema#jsonrpcmessage";

    /// A custom transport keeps the message format and the revision's lifecycle or per-request metadata and
    /// patterns.
    CUSTOM_TRANSPORT_PRESERVES = "jsonrpc.custom-transport-preserves", Must, Both, Any, ALL,
        "basic/transports/index#custom-transports" until V2025_11_25 "basic/transports#custom-transports",
        NOT_ON_THE_WIRE;

    /// A custom transport documents how it connects and exchanges messages.
    CUSTOM_TRANSPORT_DOCUMENTED = "jsonrpc.custom-transport-documented", Should, Both, Any, ALL,
        "basic/transports/index#custom-transports" until V2025_11_25 "basic/transports#custom-transports",
        NOT_ON_THE_WIRE;

    /// A custom transport over a reliable byte stream reuses stdio's framing.
    CUSTOM_TRANSPORT_FRAMING = "jsonrpc.custom-transport-framing", Should, Both, Any, STATELESS,
        "basic/transports/index#custom-transports", NOT_ON_THE_WIRE;

    /// An integer id beyond 2^53 is echoed exactly, refused or ignored, but not rounded to another id.
    HUGE_ID_NOT_ROUNDED = "jsonrpc.huge-id-not-rounded", Advice, Both, Any, ALL, "#responses";

    /// A request is served whatever characters its strings hold, U+2028 and other line separators included.
    UNICODE_TEXT = "jsonrpc.unicode-text", Must, Both, Any, ALL, "#messages";
}
