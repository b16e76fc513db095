requirements! {
    page "client/elicitation";

    /// Elicitation messages match the revision's schema, with the fields their mode requires.
    SHAPE = "elicitation.shape", Must, Both, Any, since(V2025_06_18), "schema#elicitrequest";

    /// A client offering elicitation declares the capability (from 2026-07-28, on each request).
    CAPABILITY_DECLARED = "elicitation.capability-declared", Must, Client, Any, since(V2025_06_18),
        "#capabilities";

    /// A client declaring elicitation handles at least one mode; an empty object means form.
    SUPPORTS_A_MODE = "elicitation.supports-a-mode", Must, Client, Any, since(V2025_11_25), "#capabilities";

    /// Servers use only modes the client declared.
    MODE_DECLARED = "elicitation.mode-declared", Must, Server, Any, since(V2025_11_25), "#capabilities";

    /// A request without mode is handled as a form.
    DEFAULT_MODE_FORM = "elicitation.default-mode-form", Must, Client, Any, since(V2025_11_25),
        "#elicitation-requests";

    /// requestedSchema is a flat object of primitives and enums (multi-select enums from 2025-11-25).
    SCHEMA_FLAT = "elicitation.schema-flat", Must, Server, Any, since(V2025_06_18),
        "schema#primitiveschemadefinition";

    /// A URL-mode request carries a valid URL.
    URL_VALID = "elicitation.url-valid", Must, Server, Any, since(V2025_11_25),
        "#url-mode-elicitation-requests";

    /// Passwords, keys, tokens and payment credentials are requested through URL mode, never a form.
    NO_SECRETS_IN_FORM = "elicitation.no-secrets-in-form", Advice, Server, Any, since(V2025_11_25),
        "#user-interaction-model";

    /// Elicitation never asks for sensitive information.
    NO_SECRETS_IN_FORM_LEGACY = "elicitation.no-secrets-in-form-legacy", Advice, Server, Any, only(V2025_06_18),
        "#security-considerations";

    /// Accepted form content is checked against the requested schema.
    CONTENT_MATCHES_SCHEMA = "elicitation.content-matches-schema", Should, Client, Any, since(V2025_06_18),
        "#form-mode-security" until V2025_06_18 "client/elicitation#security-considerations";

    /// Servers check returned form content against their schema.
    SERVER_VALIDATES_CONTENT = "elicitation.server-validates-content", Should, Server, Any, since(V2025_06_18),
        "#form-mode-security" until V2025_06_18 "client/elicitation#security-considerations";

    /// Only an accepted form has content: a declined or cancelled one has none, nor has a URL-mode reply.
    CONTENT_ONLY_ON_FORM_ACCEPT = "elicitation.content-only-on-form-accept", Should, Client, Any, since(V2025_06_18),
        "schema#elicitresult";

    /// Clients that support defaults prefill form fields with them.
    DEFAULTS_PREFILLED = "elicitation.defaults-prefilled", Should, Client, Any, since(V2025_11_25),
        "#requested-schema", NOT_ON_THE_WIRE;

    /// Servers do not count on success: they cope with decline, cancel and client failure.
    HANDLES_REFUSAL = "elicitation.handles-refusal", Must, Server, Any, STATELESS, "#error-handling";

    /// Servers cope with accept, decline and cancel.
    HANDLES_REFUSAL_LEGACY = "elicitation.handles-refusal-legacy", Should, Server, Any, between(V2025_06_18, V2025_11_25),
        "#response-actions";

    /// A request in an undeclared mode fails with -32602.
    UNDECLARED_MODE_CODE = "elicitation.undeclared-mode-code", Must, Client, Any, only(V2025_11_25),
        "#error-handling";

    /// An elicitationId is unique within its server.
    ID_UNIQUE = "elicitation.id-unique", Should, Server, Any, only(V2025_11_25),
        "schema#elicitrequesturlparams";

    /// Clients read no meaning into an elicitationId.
    ID_OPAQUE = "elicitation.id-opaque", Must, Client, Any, only(V2025_11_25),
        "schema#elicitrequesturlparams", NOT_ON_THE_WIRE;

    /// A completion notification carries the id of the original elicitation.
    COMPLETE_HAS_KNOWN_ID = "elicitation.complete-has-known-id", Must, Server, Any, only(V2025_11_25),
        "#completion-notifications-for-url-mode-elicitation";

    /// Only the client that received the elicitation is told of its completion.
    COMPLETE_TO_INITIATOR_ONLY = "elicitation.complete-to-initiator-only", Must, Server, Any, only(V2025_11_25),
        "#completion-notifications-for-url-mode-elicitation", same_as("elicitation.complete-has-known-id");

    /// Completion notices for unknown or finished ids are ignored.
    COMPLETE_UNKNOWN_IGNORED = "elicitation.complete-unknown-ignored", Must, Client, Any, only(V2025_11_25),
        "#completion-notifications-for-url-mode-elicitation";

    /// A request refused for want of a URL elicitation fails with -32042.
    URL_REQUIRED_CODE = "elicitation.url-required-code", Must, Server, Any, only(V2025_11_25),
        "#error-handling";

    /// -32042 is used only when a URL elicitation really is needed.
    URL_REQUIRED_ONLY_WHEN_NEEDED = "elicitation.url-required-only-when-needed", Must, Server, Any, only(V2025_11_25),
        "#url-elicitation-required-error", NOT_ON_THE_WIRE;

    /// A -32042 error lists the needed elicitations, each in URL mode with an elicitationId.
    URL_REQUIRED_LISTS_ELICITATIONS = "elicitation.url-required-lists-elicitations", Must, Server, Any, only(V2025_11_25),
        "#url-elicitation-required-error";

    /// Elicitation URLs hold no credentials or personal data of the user.
    URL_NO_USER_SECRETS = "elicitation.url-no-user-secrets", Must, Server, Any, since(V2025_11_25),
        "#safe-url-handling";

    /// An elicitation URL does not by itself grant access to a protected resource.
    URL_NOT_PREAUTHENTICATED = "elicitation.url-not-preauthenticated", Must, Server, Any, since(V2025_11_25),
        "#safe-url-handling", NOT_ON_THE_WIRE;

    /// Elicitation URLs use HTTPS outside development.
    URL_HTTPS = "elicitation.url-https", Should, Server, Any, since(V2025_11_25), "#safe-url-handling";

    /// Form requests contain no URLs meant for clicking.
    FORM_NO_LINKS = "elicitation.form-no-links", Advice, Server, Any, since(V2025_11_25),
        "#safe-url-handling";

    /// Clients do not fetch the URL or its metadata on their own.
    NO_PREFETCH = "elicitation.no-prefetch", Must, Client, Any, since(V2025_11_25), "#safe-url-handling";

    /// The URL is opened only after the user explicitly agrees.
    NO_OPEN_WITHOUT_CONSENT = "elicitation.no-open-without-consent", Must, Client, Any, since(V2025_11_25),
        "#safe-url-handling";

    /// Clients handle URLs with care: full URL and host shown first, then opened where neither client nor
    /// model can look in.
    URL_UI = "elicitation.url-ui", Must, Client, Any, since(V2025_11_25), "#safe-url-handling",
        NOT_ON_THE_WIRE;

    /// Clients stress the domain, warn about suspicious URLs and make only the url field clickable.
    URL_UI_WARNINGS = "elicitation.url-ui-warnings", Should, Client, Any, since(V2025_11_25),
        "#safe-url-handling", NOT_ON_THE_WIRE;

    /// Users can retry or cancel by hand a request waiting on a URL interaction.
    MANUAL_RETRY_CONTROLS = "elicitation.manual-retry-controls", Should, Client, Any, since(V2025_11_25),
        "#url-mode-elicitation-requests"
        until V2025_11_25 "client/elicitation#completion-notifications-for-url-mode-elicitation",
        NOT_ON_THE_WIRE;

    /// Clients show which server asks, let users review answers, and offer decline and cancel.
    CONSENT_UI = "elicitation.consent-ui", Must, Client, Any, since(V2025_11_25), "#user-interaction-model",
        NOT_ON_THE_WIRE;

    /// Clients show which server asks, let users review answers, and offer decline and cancel.
    CONSENT_UI_LEGACY = "elicitation.consent-ui-legacy", Should, Client, Any, only(V2025_06_18),
        "#user-interaction-model", NOT_ON_THE_WIRE;

    /// Clients have approval controls, allow declining at any time and explain what is asked and why.
    APPROVAL_UI = "elicitation.approval-ui", Should, Client, Any, since(V2025_06_18),
        "#security-considerations", NOT_ON_THE_WIRE;

    /// Clients limit the rate of elicitations (no threshold is given).
    RATE_LIMIT = "elicitation.rate-limit", Should, Client, Any, between(V2025_06_18, V2025_11_25),
        "#security-considerations", NOT_ON_THE_WIRE;

    /// Elicitations and stored state are protected and tied to the client and an authenticated user
    /// (2025-11-25: never to a session id alone).
    STATE_BOUND_TO_USER = "elicitation.state-bound-to-user", Must, Server, Any, since(V2025_11_25),
        "#statefulness", NOT_ON_THE_WIRE;

    /// Servers trust no client-claimed identity and confirm, tamper-proof, that whoever opens the URL
    /// started the flow.
    IDENTITY_VERIFIED = "elicitation.identity-verified", Must, Server, Any, since(V2025_11_25), "#phishing",
        NOT_ON_THE_WIRE;

    /// User identification follows the security best-practices guide.
    IDENTITY_BEST_PRACTICE = "elicitation.identity-best-practice", Should, Server, Any, since(V2025_11_25),
        "#identifying-the-user", NOT_ON_THE_WIRE;

    /// Credentials gathered through URL mode never reach or pass through the client.
    CREDENTIALS_NOT_TO_CLIENT = "elicitation.credentials-not-to-client", Must, Server, Any, since(V2025_11_25),
        "#url-mode-elicitation-for-oauth-flows",
        because("it takes a person to enter a secret on the page, and we open no URL");

    /// URL mode never stands in for MCP authorization; users authorize third-party access directly, and
    /// client tokens are not passed on.
    THIRD_PARTY_AUTH_SEPARATE = "elicitation.third-party-auth-separate", Must, Server, Any, since(V2025_11_25),
        "#url-mode-elicitation-for-oauth-flows", NOT_ON_THE_WIRE;
}
