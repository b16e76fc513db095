requirements! {
    page "server/tools";

    /// Tool requests, results and notifications match the revision's schema.
    SHAPE = "tools.shape", Must, Both, Any, ALL, "schema#tool";

    /// A server offering tools declares the tools capability.
    CAPABILITY_DECLARED = "tools.capability-declared", Must, Server, Any, ALL, "#capabilities";

    /// Declaring tools obliges the server to answer tools/list.
    LIST_ANSWERED = "tools.list-answered", Must, Server, Any, STATELESS, "#capabilities";

    /// A server declaring tools answers tools/list.
    LIST_ANSWERED_LEGACY = "tools.list-answered-legacy", Should, Server, Any, HANDSHAKE, "#listing-tools";

    /// The tool set depends neither on the connection nor on earlier requests made over it.
    LIST_STATELESS = "tools.list-stateless", Must, Server, Any, STATELESS, "#capabilities";

    /// An unchanged tool set is listed in the same order each time.
    LIST_ORDER = "tools.list-order", Should, Server, Any, STATELESS, "#capabilities";

    /// With listChanged declared, changes to the tool list are announced (from 2026-07-28, to listeners
    /// that asked).
    LIST_CHANGED = "tools.list-changed", Should, Server, Any, ALL, "#list-changed-notification";

    /// A tools/call retried with input uses a fresh JSON-RPC id.
    RETRY_NEW_ID = "tools.retry-new-id", Must, Client, Any, STATELESS, "#input-required-tool-results",
        same_as("mrtr.retry-new-id");

    /// inputSchema is a non-null, valid JSON Schema object (2020-12 unless $schema says otherwise).
    INPUT_SCHEMA_VALID = "tools.input-schema-valid", Must, Server, Any, since(V2025_11_25), "#tool";

    /// inputSchema is a valid JSON Schema; no dialect is prescribed.
    INPUT_SCHEMA_VALID_LEGACY = "tools.input-schema-valid-legacy", Should, Server, Any, until(V2025_06_18),
        "#tool";

    /// outputSchema, if given, is valid in its dialect (2020-12 by default).
    OUTPUT_SCHEMA_VALID = "tools.output-schema-valid", Must, Server, Any, since(V2025_11_25),
        "basic/index#schema-validation";

    /// outputSchema, if given, is a valid JSON Schema; no dialect is prescribed.
    OUTPUT_SCHEMA_VALID_LEGACY = "tools.output-schema-valid-legacy", Should, Server, Any, only(V2025_06_18),
        "#tool";

    /// Tool annotations are distrusted unless the server itself is trusted.
    ANNOTATIONS_UNTRUSTED = "tools.annotations-untrusted", Must, Client, Any, since(V2025_03_26), "#tool",
        NOT_ON_THE_WIRE;

    /// Tool names have 1 to 128 characters.
    NAME_LENGTH = "tools.name-length", Should, Server, Any, since(V2025_11_25), "#tool-names";

    /// Tool names use only ASCII letters, digits, underscore, hyphen and dot.
    NAME_CHARSET = "tools.name-charset", Should, Server, Any, since(V2025_11_25), "#tool-names";

    /// No two tools of one server share a name.
    NAME_UNIQUE = "tools.name-unique", Should, Server, Any, since(V2025_11_25), "#tool-names";

    /// A name identifies exactly one tool.
    NAME_UNIQUE_LEGACY = "tools.name-unique-legacy", Should, Server, Any, until(V2025_06_18), "#tool";

    /// Tool names are matched case-sensitively.
    NAME_CASE_SENSITIVE = "tools.name-case-sensitive", Should, Both, Any, since(V2025_11_25), "#tool-names";

    /// Aggregators resolve name clashes between servers, and not by trusting the serverInfo name.
    AGGREGATE_DISAMBIGUATION = "tools.aggregate-disambiguation", Should, Client, Any, STATELESS,
        "#tool-names", NOT_ON_THE_WIRE;

    /// Each x-mcp-header value is a non-empty HTTP token, so free of control characters.
    HEADER_NAME_TOKEN = "tools.header-name-token", Must, Server, Any, STATELESS, "#x-mcp-header";

    /// x-mcp-header values within one inputSchema differ even ignoring case.
    HEADER_NAME_UNIQUE = "tools.header-name-unique", Must, Server, Any, STATELESS, "#x-mcp-header";

    /// x-mcp-header marks only string, integer or boolean parameters.
    HEADER_PRIMITIVE_TYPE = "tools.header-primitive-type", Must, Server, Any, STATELESS, "#x-mcp-header";

    /// x-mcp-header sits only on properties reached from the root through properties keys alone.
    HEADER_REACHABLE = "tools.header-reachable", Must, Server, Any, STATELESS, "#x-mcp-header";

    /// Integers mirrored into headers stay within plus or minus 2^53-1.
    HEADER_INTEGER_RANGE = "tools.header-integer-range", Must, Client, Http, STATELESS, "#x-mcp-header",
        same_as("http.param-integer-range");

    /// An HTTP client leaves tools with a bad x-mcp-header out of its tool list.
    HEADER_INVALID_TOOL_DROPPED = "tools.header-invalid-tool-dropped", Must, Client, Http, STATELESS,
        "#x-mcp-header", same_as("http.param-invalid-tool-dropped");

    /// Dropping such a tool is logged with its name and the reason.
    HEADER_REJECTION_LOGGED = "tools.header-rejection-logged", Should, Client, Http, STATELESS,
        "#x-mcp-header", NOT_ON_THE_WIRE;

    /// Secret or personal parameters are not marked with x-mcp-header.
    HEADER_NOT_SENSITIVE = "tools.header-not-sensitive", Advice, Server, Any, STATELESS, "#x-mcp-header";

    /// Image, audio and blob payloads in tool results are base64.
    CONTENT_BASE64 = "tools.content-base64", Must, Server, Any, ALL, "schema#imagecontent";

    /// The mimeType of content in a tool result is a MIME type, and that of its data.
    CONTENT_MIME_TYPE = "tools.content-mime-type", Should, Server, Any, ALL, "schema#imagecontent";

    /// Links and embedded resources in a tool result have a valid URI.
    CONTENT_URI = "tools.content-uri", Should, Server, Any, ALL, "#embedded-resources";

    /// A server that embeds resources in results also offers the resources capability.
    EMBEDDED_NEEDS_RESOURCES = "tools.embedded-needs-resources", Should, Server, Any, since(V2025_06_18),
        "#embedded-resources";

    /// Structured results are also given as serialized JSON in a text block.
    STRUCTURED_TEXT_FALLBACK = "tools.structured-text-fallback", Should, Server, Any, since(V2025_06_18),
        "#structured-content";

    /// A tool with an outputSchema returns structuredContent that satisfies it.
    OUTPUT_CONFORMS = "tools.output-conforms", Must, Server, Any, since(V2025_06_18), "#output-schema";

    /// Clients check structuredContent against the tool's outputSchema.
    CLIENT_VALIDATES_OUTPUT = "tools.client-validates-output", Should, Client, Any, since(V2025_06_18),
        "#output-schema";

    /// Calling an unknown tool yields a JSON-RPC error, not a result.
    UNKNOWN_TOOL_ERROR = "tools.unknown-tool-error", Should, Server, Any, ALL, "#error-handling";

    /// A tools/call that breaks the request schema yields a JSON-RPC error.
    MALFORMED_CALL_ERROR = "tools.malformed-call-error", Should, Server, Any, ALL, "#error-handling";

    /// Failures inside a tool come back as a result with isError true.
    EXECUTION_ERROR_IN_RESULT = "tools.execution-error-in-result", Should, Server, Any, ALL,
        "schema#calltoolresult";

    /// Argument values the tool rejects come back as isError results.
    INPUT_ERROR_IN_RESULT = "tools.input-error-in-result", Advice, Server, Any, since(V2025_11_25),
        "#error-handling";

    /// Tool inputs are validated.
    VALIDATE_INPUTS = "tools.validate-inputs", Must, Server, Any, ALL, "#security-considerations";

    /// Servers control access to tools, limit call rates and sanitize outputs (no thresholds are given).
    SERVER_SAFEGUARDS = "tools.server-safeguards", Must, Server, Any, ALL, "#security-considerations",
        NOT_ON_THE_WIRE;

    /// Users see exposed tools, calls and their inputs, and can confirm or refuse calls.
    HUMAN_IN_LOOP = "tools.human-in-loop", Should, Client, Any, ALL, "#user-interaction-model",
        NOT_ON_THE_WIRE;

    /// Tool execution errors are passed on to the model.
    CLIENT_FEEDS_ERRORS = "tools.client-feeds-errors", Should, Client, Any, since(V2025_11_25),
        "#error-handling", NOT_ON_THE_WIRE;

    /// Clients vet results before the model sees them and keep an audit log of tool use.
    CLIENT_VETS_AND_AUDITS = "tools.client-vets-and-audits", Should, Client, Any, ALL,
        "#security-considerations", NOT_ON_THE_WIRE;

    /// Clients time out tool calls.
    CLIENT_TIMEOUT = "tools.client-timeout", Should, Client, Any, ALL, "#security-considerations",
        same_as("lifecycle.request-timeout");

    /// When validating tool data, clients obey the $ref rules and fetch nothing by default.
    CLIENT_NO_REMOTE_REF = "tools.client-no-remote-ref", Should, Client, Any, STATELESS,
        "#security-considerations", same_as("meta.schema-no-remote-ref");
}
