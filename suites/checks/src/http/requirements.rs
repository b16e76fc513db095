requirements! {
    page "basic/transports/streamable-http";

    /// One endpoint path serves both POST and GET.
    SINGLE_ENDPOINT_LEGACY = "http.single-endpoint-legacy", Must, Server, Http, between(V2025_03_26, V2025_11_25),
        "basic/transports#streamable-http";

    /// One endpoint path takes all POSTs.
    SINGLE_ENDPOINT = "http.single-endpoint", Must, Server, Http, STATELESS,
        "basic/transports/streamable-http";

    /// Origin is checked on every incoming request.
    ORIGIN_VALIDATED = "http.origin-validated", Must, Server, Http, since(V2025_03_26),
        "#security-%26-endpoint";

    /// A request with a bad Origin is refused with 403.
    ORIGIN_403 = "http.origin-403", Must, Server, Http, since(V2025_11_25), "#security-%26-endpoint";

    /// A locally run server listens on loopback only.
    BIND_LOOPBACK = "http.bind-loopback", Should, Server, Http, since(V2025_03_26), "#security-%26-endpoint";

    /// Connections are authenticated.
    AUTHENTICATES = "http.authenticates", Advice, Server, Http, since(V2025_03_26), "#security-%26-endpoint";

    /// Each client message (in 2025-03-26, or batch) is its own POST to the endpoint.
    POST_EACH_MESSAGE = "http.post-each-message", Must, Client, Http, since(V2025_03_26), "#sending-messages";

    /// Accept on a POST lists application/json and text/event-stream.
    POST_ACCEPT = "http.post-accept", Must, Client, Http, since(V2025_03_26), "#sending-messages";

    /// A POST body is one request, notification or response (2025-03-26 also allows a batch).
    POST_BODY_LEGACY = "http.post-body-legacy", Must, Client, Http, between(V2025_03_26, V2025_11_25),
        "basic/transports#sending-messages-to-the-server";

    /// A POST body is one request or one notification.
    POST_BODY = "http.post-body", Must, Client, Http, STATELESS, "#sending-messages";

    /// An accepted notification (before 2026-07-28 also a response) gets 202 and no body.
    ACCEPTED_202 = "http.accepted-202", Must, Server, Http, since(V2025_03_26), "#sending-messages";

    /// A notification or response that the server cannot accept gets an HTTP error status.
    REFUSED_ERROR_STATUS = "http.refused-error-status", Must, Server, Http, since(V2025_03_26),
        "#sending-messages";

    /// A request is answered as application/json holding one message, or as text/event-stream.
    RESPONSE_CONTENT_TYPE = "http.response-content-type", Must, Server, Http, since(V2025_03_26),
        "#sending-messages";

    /// The client handles JSON replies and SSE replies.
    CLIENT_READS_BOTH = "http.client-reads-both", Must, Client, Http, since(V2025_03_26), "#sending-messages";

    /// The client supports SSE replies, and so skips their comment lines.
    CLIENT_IGNORES_COMMENTS = "http.client-ignores-comments", Must, Client, Http, STATELESS,
        "#sending-messages";

    /// A POST's SSE stream eventually delivers the response to each request in it.
    STREAM_HAS_RESPONSE = "http.stream-has-response", Should, Server, Http, between(V2025_03_26, V2025_11_25),
        "basic/transports#sending-messages-to-the-server";

    /// A POST's SSE stream stays open until its responses are sent, unless the session expires.
    STREAM_NO_EARLY_CLOSE = "http.stream-no-early-close", Should, Server, Http, between(V2025_03_26, V2025_06_18),
        "basic/transports#sending-messages-to-the-server";

    /// Messages that precede the response on a POST stream concern that request.
    STREAM_RELATED_LEGACY = "http.stream-related-legacy", Should, Server, Http, between(V2025_03_26, V2025_11_25),
        "basic/transports#sending-messages-to-the-server";

    /// Notifications on a response stream concern that request.
    STREAM_RELATED = "http.stream-related", Must, Server, Http, STATELESS, "#receiving-messages";

    /// The server ends a POST's SSE stream once the response is out.
    STREAM_ENDS_AFTER_RESPONSE = "http.stream-ends-after-response", Should, Server, Http, since(V2025_03_26),
        "#receiving-messages" until V2025_11_25 "basic/transports#sending-messages-to-the-server";

    /// SSE responses have the header X-Accel-Buffering: no.
    NO_PROXY_BUFFERING = "http.no-proxy-buffering", Should, Server, Http, STATELESS, "#receiving-messages";

    page "basic/transports";

    /// Accept on a GET lists text/event-stream.
    GET_ACCEPT = "http.get-accept", Must, Client, Http, between(V2025_03_26, V2025_11_25),
        "#listening-for-messages-from-the-server";

    /// A GET yields an SSE stream or 405.
    GET_SSE_OR_405 = "http.get-sse-or-405", Must, Server, Http, between(V2025_03_26, V2025_11_25),
        "#listening-for-messages-from-the-server";

    /// The GET stream carries messages that are unrelated to running client requests.
    GET_STREAM_UNRELATED = "http.get-stream-unrelated", Should, Server, Http, between(V2025_03_26, V2025_11_25),
        "#listening-for-messages-from-the-server";

    /// Responses appear on a GET stream only when it resumes a request's stream.
    GET_NO_RESPONSES = "http.get-no-responses", Must, Server, Http, between(V2025_03_26, V2025_11_25),
        "#listening-for-messages-from-the-server";

    /// Each server message goes out on one stream only.
    NO_BROADCAST = "http.no-broadcast", Must, Server, Http, between(V2025_03_26, V2025_11_25),
        "#multiple-connections";

    /// A dropped connection does not cancel the request.
    DISCONNECT_NOT_CANCEL = "http.disconnect-not-cancel", Should, Server, Http, between(V2025_03_26, V2025_11_25),
        "#sending-messages-to-the-server";

    /// To cancel, the client sends notifications/cancelled rather than just disconnecting.
    EXPLICIT_CANCEL = "http.explicit-cancel", Should, Client, Http, between(V2025_03_26, V2025_11_25),
        "#sending-messages-to-the-server";

    /// All HTTP requests after initialize have MCP-Protocol-Version.
    VERSION_HEADER_LEGACY = "http.version-header-legacy", Must, Client, Http, between(V2025_06_18, V2025_11_25),
        "#protocol-version-header";

    /// That header holds the negotiated version.
    VERSION_HEADER_NEGOTIATED = "http.version-header-negotiated", Should, Client, Http, between(V2025_06_18, V2025_11_25),
        "#protocol-version-header";

    /// With no version header and no other clue, the server assumes 2025-03-26.
    VERSION_HEADER_DEFAULT = "http.version-header-default", Should, Server, Http, between(V2025_06_18, V2025_11_25),
        "#protocol-version-header";

    /// An invalid or unsupported version header gets 400.
    BAD_VERSION_400_LEGACY = "http.bad-version-400-legacy", Must, Server, Http, between(V2025_06_18, V2025_11_25),
        "#protocol-version-header";

    page "basic/transports/streamable-http";

    /// Each request POST has MCP-Protocol-Version, equal to the version in _meta.
    VERSION_HEADER = "http.version-header", Must, Client, Http, STATELESS, "#protocol-version-header";

    /// A version header that differs from the body's version gets 400 with -32020.
    VERSION_MISMATCH_REJECTED = "http.version-mismatch-rejected", Must, Server, Http, STATELESS,
        "#protocol-version-header";

    /// Unless it serves pre-2025-06-18 clients, the server refuses a request without the version header
    /// with 400 and -32020.
    VERSION_HEADER_MISSING = "http.version-header-missing", Must, Server, Http, STATELESS,
        "#protocol-version-header";

    /// The unsupported-version error comes with status 400.
    BAD_VERSION_400 = "http.bad-version-400", Must, Server, Http, STATELESS, "#protocol-version-header";

    /// An unimplemented method gets 404 with a -32601 body.
    UNKNOWN_METHOD_404 = "http.unknown-method-404", Must, Server, Http, STATELESS, "#protocol-version-header";

    /// The error for a missing required _meta field comes with status 400.
    MISSING_META_400 = "http.missing-meta-400", Must, Server, Http, STATELESS, "basic/index#_meta";

    /// Error -32021 comes with status 400.
    MISSING_CAPABILITY_400 = "http.missing-capability-400", Must, Server, Http, STATELESS,
        "basic/index#_meta";

    /// Each request POST has Mcp-Method, equal to the body's method.
    METHOD_HEADER = "http.method-header", Must, Client, Http, STATELESS, "#standard-request-headers";

    /// tools/call, prompts/get and resources/read have Mcp-Name, equal to params.name or params.uri.
    NAME_HEADER = "http.name-header", Must, Client, Http, STATELESS, "#standard-request-headers";

    /// A request without a required Mcp-Method or Mcp-Name gets 400 with -32020.
    MISSING_HEADER_REJECTED = "http.missing-header-rejected", Must, Server, Http, STATELESS,
        "#server-validation";

    /// Mcp-Method or Mcp-Name that disagrees with the body gets 400 with -32020; values are case-sensitive.
    HEADER_MISMATCH_REJECTED = "http.header-mismatch-rejected", Must, Server, Http, STATELESS,
        "#server-validation";

    /// An Mcp-Param header holding invalid characters gets 400 with -32020. For Mcp-Name it only warns.
    HEADER_INVALID_CHARS = "http.header-invalid-chars", Must, Server, Http, STATELESS,
        "#server-behavior-for-custom-headers";

    /// Header names are compared without regard to case.
    HEADER_NAMES_ANY_CASE = "http.header-names-any-case", Must, Both, Http, STATELESS, "#case-sensitivity";

    /// Mcp-Name and Mcp-Param values that are not plain header-safe ASCII go as UTF-8 Base64 inside the
    /// lowercase =?base64?...?= wrapper.
    HEADER_VALUE_ENCODED = "http.header-value-encoded", Must, Client, Http, STATELESS, "#value-encoding";

    /// A plain value that already looks like the Base64 wrapper is itself encoded.
    HEADER_SENTINEL_ESCAPED = "http.header-sentinel-escaped", Must, Client, Http, STATELESS,
        "#value-encoding";

    /// The server decodes wrapped header values before comparing them with the body; only the lowercase
    /// wrapper counts.
    HEADER_VALUE_DECODED = "http.header-value-decoded", Must, Server, Http, STATELESS, "#value-encoding";

    /// Each x-mcp-header value is a non-empty HTTP token, without control characters, and unique in its
    /// inputSchema ignoring case.
    PARAM_ANNOTATION_NAME = "http.param-annotation-name", Must, Server, Any, STATELESS, "#schema-extension",
        same_as("tools.header-name-token");

    /// x-mcp-header marks only string, integer or boolean properties.
    PARAM_ANNOTATION_TYPE = "http.param-annotation-type", Must, Server, Any, STATELESS, "#schema-extension",
        same_as("tools.header-primitive-type");

    /// x-mcp-header marks only properties reached from the root purely through properties keys.
    PARAM_ANNOTATION_REACHABLE = "http.param-annotation-reachable", Must, Server, Any, STATELESS,
        "#schema-extension", same_as("tools.header-reachable");

    /// Mirrored integers stay within plus or minus 2^53-1.
    PARAM_INTEGER_RANGE = "http.param-integer-range", Must, Both, Http, STATELESS, "#schema-extension";

    /// Annotated arguments are copied to Mcp-Param-{name}: strings unchanged, integers in decimal, booleans
    /// in lowercase.
    PARAM_MIRRORED = "http.param-mirrored", Must, Client, Http, STATELESS, "#client-behavior";

    /// No Mcp-Param header is sent for a null or absent argument.
    PARAM_OMITTED = "http.param-omitted", Must, Client, Http, STATELESS,
        "#server-behavior-for-custom-headers";

    /// An HTTP client drops tools with invalid x-mcp-header annotations and keeps the rest.
    PARAM_INVALID_TOOL_DROPPED = "http.param-invalid-tool-dropped", Must, Client, Http, STATELESS,
        "#schema-extension";

    /// The client logs which tool it dropped, and why.
    PARAM_INVALID_TOOL_LOGGED = "http.param-invalid-tool-logged", Should, Client, Http, STATELESS,
        "#schema-extension", NOT_ON_THE_WIRE;

    /// After -32020 over Mcp-Param headers, the client lists tools again and retries.
    PARAM_REFRESH_ON_MISMATCH = "http.param-refresh-on-mismatch", Should, Client, Http, STATELESS,
        "#client-behavior";

    /// A missing or mismatching Mcp-Param header for a supplied argument gets 400 with -32020.
    PARAM_VALIDATED = "http.param-validated", Must, Server, Http, STATELESS,
        "#server-behavior-for-custom-headers";

    /// No Mcp-Param header is demanded for a null or absent argument.
    PARAM_NOT_EXPECTED = "http.param-not-expected", Must, Server, Http, STATELESS,
        "#server-behavior-for-custom-headers";

    /// Integer headers are compared with the body by numeric value.
    PARAM_NUMERIC_COMPARE = "http.param-numeric-compare", Should, Server, Http, STATELESS,
        "#server-validation";

    /// Intermediaries pass on unknown Mcp-Param headers, decode those they inspect, and signal failed
    /// validation with an HTTP error.
    INTERMEDIARY_FORWARDS = "http.intermediary-forwards", Must, Server, Http, STATELESS,
        "#server-behavior-for-custom-headers", NOT_ON_THE_WIRE;

    /// Intermediaries that act on mirrored headers refuse requests whose version is absent or predates
    /// header validation.
    INTERMEDIARY_CHECKS_VERSION = "http.intermediary-checks-version", Should, Server, Http, STATELESS,
        "#server-validation", NOT_ON_THE_WIRE;

    /// A modern-only server answers GET and DELETE with 405.
    GET_DELETE_405 = "http.get-delete-405", Should, Server, Http, STATELESS,
        "#earlier-streamable-http-revisions";

    /// A client that supports the old transport reacts to a refused POST (400, 404, 405; any 4xx before
    /// 2025-11-25) with a GET and awaits the endpoint event.
    SSE_FALLBACK = "http.sse-fallback", Should, Client, Http, since(V2025_03_26),
        "#http%2Bsse-transport-2024-11-05" until V2025_11_25 "basic/transports#backwards-compatibility";

    /// A server that supports old clients keeps both old endpoints beside the new one.
    SSE_KEPT_ALONGSIDE = "http.sse-kept-alongside", Should, Server, Http, since(V2025_03_26),
        "#http%2Bsse-transport-2024-11-05" until V2025_11_25 "basic/transports#backwards-compatibility",
        because("the old endpoints have a URL of their own: check that one with --url as well");

    /// A body is read whole and as UTF-8, in whatever pieces or chunks it arrives.
    BODY_IN_PIECES = "http.body-in-pieces", Robustness, Server, Http, since(V2025_03_26), "#sending-messages";

    /// Accept and Content-Type are understood in any lawful spelling: another order or case, a charset, a weight.
    MEDIA_TYPE_VARIANTS = "http.media-type-variants", Robustness, Server, Http, since(V2025_03_26),
        "#sending-messages";

    /// Each client gets its own messages and no other's, even where two use the same request id.
    CLIENTS_ISOLATED = "http.clients-isolated", Robustness, Server, Http, since(V2025_03_26),
        "basic/transports/streamable-http";

    /// The server goes on serving after a client hangs up inside a body, during a call or on the GET stream.
    SURVIVES_DISCONNECT = "http.survives-disconnect", Robustness, Server, Http, since(V2025_03_26),
        "#sending-messages";

    /// The events of a stream arrive as they are sent: neither the server nor a proxy holds them back.
    STREAM_NOT_BUFFERED = "http.stream-not-buffered", Advice, Server, Http, since(V2025_03_26),
        "#receiving-messages" until V2025_11_25 "basic/transports#sending-messages-to-the-server";

    page "https://www.rfc-editor.org/rfc/rfc9110.html";

    /// A request that reuses the id of a running call neither gets its result nor leaves it hanging.
    REUSED_ID_CONTAINED = "http.reused-id-contained", Robustness, Server, Http, between(V2025_03_26, V2025_11_25),
        "basic/transports#sending-messages-to-the-server";

    /// A version that initialize settled on is accepted in MCP-Protocol-Version, whatever other clients settle on.
    NEGOTIATED_VERSION_SERVED = "http.negotiated-version-served", Must, Server, Http, between(V2025_03_26, V2025_11_25),
        "basic/lifecycle#version-negotiation";

    /// Header names are compared without regard to case, as HTTP has it.
    HEADER_NAMES_ANY_CASE_LEGACY = "http.header-names-any-case-legacy", Robustness, Server, Http, between(V2025_03_26, V2025_11_25),
        "#name-field-names";

    /// A client's mistake does not get status 500, which says that the server has failed.
    MISTAKE_NOT_500 = "http.mistake-not-500", Advice, Server, Http, since(V2025_03_26),
        "#name-client-error-4xx";

    /// Neither notifications/initialized nor the response to the server's own ping is refused.
    ROUTINE_INPUT_ACCEPTED = "http.routine-input-accepted", Advice, Server, Http, between(V2025_03_26, V2025_11_25),
        "basic/transports#sending-messages-to-the-server";

    /// A client that has closed its GET stream can open another, and that one stays open or names a retry.
    GET_STREAM_REOPENS = "http.get-stream-reopens", Advice, Server, Http, between(V2025_03_26, V2025_11_25),
        "basic/transports#listening-for-messages-from-the-server";

    /// Status 405 comes with an Allow header.
    ALLOW_ON_405 = "http.allow-on-405", Advice, Server, Http, since(V2025_03_26),
        "#name-405-method-not-allowed";

    /// A server that lets a web page in by CORS lets it send the headers of MCP, and read the session id.
    CORS_COVERS_HEADERS = "http.cors-covers-headers", Advice, Server, Http, since(V2025_03_26),
        "https://fetch.spec.whatwg.org/#http-cors-protocol";
}
