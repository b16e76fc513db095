requirements! {
    page "server/prompts";

    /// Prompt requests, results and notifications match the revision's schema.
    SHAPE = "prompts.shape", Must, Both, Any, ALL, "schema#prompt";

    /// A server offering prompts declares the prompts capability.
    CAPABILITY_DECLARED = "prompts.capability-declared", Must, Server, Any, ALL, "#capabilities";

    /// Declaring prompts obliges the server to answer prompts/list.
    LIST_ANSWERED = "prompts.list-answered", Must, Server, Any, STATELESS, "#capabilities";

    /// A server declaring prompts answers prompts/list.
    LIST_ANSWERED_LEGACY = "prompts.list-answered-legacy", Should, Server, Any, HANDSHAKE, "#listing-prompts";

    /// The prompt set depends neither on the connection nor on earlier requests made over it.
    LIST_STATELESS = "prompts.list-stateless", Must, Server, Any, STATELESS, "#capabilities";

    /// With listChanged declared, changes to the prompt list are announced (from 2026-07-28, to listeners
    /// that asked).
    LIST_CHANGED = "prompts.list-changed", Should, Server, Any, ALL, "#list-changed-notification";

    /// A name identifies exactly one prompt.
    NAME_UNIQUE = "prompts.name-unique", Should, Server, Any, ALL, "#prompt";

    /// Prompt images are base64 and carry a valid MIME type.
    IMAGE_ENCODING = "prompts.image-encoding", Must, Server, Any, ALL, "#image-content";

    /// Prompt audio is base64 and carries a valid MIME type.
    AUDIO_ENCODING = "prompts.audio-encoding", Must, Server, Any, since(V2025_03_26), "#audio-content";

    /// A resource embedded in a prompt has a valid URI, a MIME type, and text or a base64 blob.
    EMBEDDED_RESOURCE_FIELDS = "prompts.embedded-resource-fields", Must, Server, Any, ALL,
        "#embedded-resources";

    /// A prompt that is listed can be got.
    LISTED_GETTABLE = "prompts.listed-gettable", Advice, Server, Any, ALL, "#getting-a-prompt";

    /// An unknown prompt name fails with -32602.
    UNKNOWN_NAME_CODE = "prompts.unknown-name-code", Should, Server, Any, ALL, "#error-handling";

    /// Omitting a required prompt argument fails with -32602.
    MISSING_ARGUMENT_CODE = "prompts.missing-argument-code", Should, Server, Any, ALL, "#error-handling";

    /// Internal failures use -32603.
    INTERNAL_ERROR_CODE = "prompts.internal-error-code", Should, Server, Any, ALL, "#error-handling";

    /// Prompt arguments are checked before use.
    VALIDATE_ARGUMENTS = "prompts.validate-arguments", Should, Server, Any, ALL,
        "#implementation-considerations";

    /// Clients cope with a paginated prompt list.
    CLIENT_PAGINATES = "prompts.client-paginates", Should, Client, Any, ALL, "#implementation-considerations";

    /// Both sides keep to the advertised prompt capabilities.
    RESPECT_CAPABILITIES = "prompts.respect-capabilities", Should, Both, Any, ALL,
        "#implementation-considerations";

    /// Prompt inputs and outputs are vetted against injection and unauthorized resource access.
    INJECTION_SAFE = "prompts.injection-safe", Must, Both, Any, ALL, "#security", NOT_ON_THE_WIRE;
}
