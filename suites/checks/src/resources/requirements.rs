requirements! {
    page "server/resources";

    /// Resource requests, results and notifications match the revision's schema.
    SHAPE = "resources.shape", Must, Both, Any, ALL, "schema#resource";

    /// A server offering resources declares the resources capability.
    CAPABILITY_DECLARED = "resources.capability-declared", Must, Server, Any, ALL, "#capabilities";

    /// Declaring resources obliges the server to answer resources/list.
    LIST_ANSWERED = "resources.list-answered", Must, Server, Any, STATELESS, "#capabilities";

    /// A server declaring resources answers resources/list.
    LIST_ANSWERED_LEGACY = "resources.list-answered-legacy", Should, Server, Any, HANDSHAKE,
        "#listing-resources";

    /// The resource set depends neither on the connection nor on earlier requests made over it.
    LIST_STATELESS = "resources.list-stateless", Must, Server, Any, STATELESS, "#capabilities";

    /// With listChanged declared, changes to the resource list are announced (from 2026-07-28, to listeners
    /// that asked).
    LIST_CHANGED = "resources.list-changed", Should, Server, Any, ALL, "#list-changed-notification";

    /// A server declaring subscribe implements resources/subscribe and resources/unsubscribe.
    SUBSCRIBE_ANSWERED = "resources.subscribe-answered", Should, Server, Any, HANDSHAKE, "#subscriptions";

    /// Subscribers are told when a watched resource changes.
    UPDATED_DELIVERED = "resources.updated-delivered", Should, Server, Any, ALL, "#subscriptions";

    /// Update notifications go only to clients that subscribed.
    UPDATED_ONLY_SUBSCRIBED = "resources.updated-only-subscribed", Should, Server, Any, HANDSHAKE,
        "schema#resourceupdatednotification";

    /// A custom URI scheme follows RFC 3986. A flaw in the rest of a URI only warns.
    URI_SYNTAX = "resources.uri-syntax", Must, Server, Any, since(V2025_06_18), "#custom-uri-schemes";

    /// Resource URIs follow RFC 3986.
    URI_SYNTAX_LEGACY = "resources.uri-syntax-legacy", Should, Server, Any, until(V2025_03_26), "#resource";

    /// uriTemplate is an RFC 6570 template.
    TEMPLATE_SYNTAX = "resources.template-syntax", Should, Server, Any, ALL, "#resource-templates";

    /// The lastModified annotation is an ISO 8601 timestamp.
    LAST_MODIFIED_FORMAT = "resources.last-modified-format", Should, Server, Any, since(V2025_06_18),
        "#annotations";

    /// https URIs are kept for content the client can load by itself; other content gets another scheme.
    HTTPS_ONLY_IF_FETCHABLE = "resources.https-only-if-fetchable", Should, Server, Any, ALL,
        "#common-uri-schemes", NOT_ON_THE_WIRE;

    /// A resource that is listed can be read.
    LISTED_READABLE = "resources.listed-readable", Advice, Server, Any, ALL, "#reading-resources";

    /// Reading a nonexistent resource fails with -32602.
    NOT_FOUND_CODE = "resources.not-found-code", Must, Server, Any, STATELESS, "#error-handling";

    /// Reading a nonexistent resource fails with -32002.
    NOT_FOUND_CODE_LEGACY = "resources.not-found-code-legacy", Should, Server, Any, HANDSHAKE,
        "#error-handling";

    /// A missing resource is never reported as an empty contents array.
    NOT_FOUND_NOT_EMPTY = "resources.not-found-not-empty", Must, Server, Any, STATELESS, "#error-handling";

    /// Internal failures use -32603.
    INTERNAL_ERROR_CODE = "resources.internal-error-code", Should, Server, Any, ALL, "#error-handling";

    /// Clients also understand -32002 as resource-not-found.
    CLIENT_ACCEPTS_OLD_CODE = "resources.client-accepts-old-code", Should, Client, Any, STATELESS,
        "#error-handling";

    /// Requested resource URIs are validated.
    VALIDATE_URIS = "resources.validate-uris", Must, Server, Any, ALL, "#security-considerations";

    /// Binary contents are encoded properly, as base64 in blob.
    BINARY_ENCODED = "resources.binary-encoded", Must, Server, Any, ALL, "#security-considerations";

    /// Sensitive resources are access-controlled, with permissions checked before each operation.
    ACCESS_CONTROL = "resources.access-control", Should, Server, Any, ALL, "#security-considerations",
        NOT_ON_THE_WIRE;

    /// file:// paths are sanitized against directory traversal.
    NO_PATH_TRAVERSAL = "resources.no-path-traversal", Must, Server, Any, STATELESS,
        "#security-considerations";
}
