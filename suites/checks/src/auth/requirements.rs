requirements! {
    page "basic/authorization/index";

    /// An HTTP implementation that does authorization uses this OAuth scheme.
    HTTP_FOLLOWS_SPEC = "auth.http-follows-spec", Advice, Both, Http, since(V2025_03_26),
        "#protocol-requirements";

    /// On stdio, credentials come from the environment, not from this OAuth flow.
    STDIO_USES_ENVIRONMENT = "auth.stdio-uses-environment", Should, Both, Stdio, since(V2025_03_26),
        "#protocol-requirements", NOT_ON_THE_WIRE;

    /// Implementations follow OAuth 2.1 and its security guidance, or accepted practice on other
    /// transports.
    GENERAL_PRACTICE = "auth.general-practice", Must, Both, Any, since(V2025_03_26),
        "basic/authorization/security-considerations"
        until V2025_03_26 "basic/authorization#implementation-requirements"
        until V2025_11_25 "basic/authorization#security-considerations", NOT_ON_THE_WIRE;

    /// Access and refresh tokens are stored securely and kept confidential.
    SECRETS_STORED_SAFELY = "auth.secrets-stored-safely", Must, Both, Http, since(V2025_03_26),
        "basic/authorization/security-considerations#token-theft"
        until V2025_03_26 "basic/authorization#security-considerations", NOT_ON_THE_WIRE;

    /// A request that needs authorization and has none gets 401.
    REQUIRED_401 = "auth.required-401", Must, Server, Http, since(V2025_03_26), "#error-handling";

    /// Tokens are validated before any processing, and an invalid one gets 401.
    INVALID_TOKEN_401 = "auth.invalid-token-401", Must, Server, Http, since(V2025_03_26), "#token-handling";

    /// An expired token gets 401.
    EXPIRED_TOKEN_401 = "auth.expired-token-401", Must, Server, Http, since(V2025_03_26), "#token-handling";

    /// Every protected request is authorized by its own token, not by an earlier one.
    EVERY_REQUEST_CHECKED = "auth.every-request-checked", Must, Server, Http, since(V2025_03_26),
        "#token-handling";

    /// Only tokens issued for this server are accepted.
    AUDIENCE_CHECKED = "auth.audience-checked", Must, Server, Http, since(V2025_06_18),
        "basic/authorization/security-considerations#access-token-privilege-restriction";

    /// The client's token is never forwarded to upstream services.
    NO_TOKEN_PASSTHROUGH = "auth.no-token-passthrough", Must, Server, Http, since(V2025_06_18),
        "basic/authorization/security-considerations#access-token-privilege-restriction";

    /// A valid token without enough scope or permission gets 403.
    INSUFFICIENT_SCOPE_403 = "auth.insufficient-scope-403", Must, Server, Http, since(V2025_03_26),
        "#error-handling";

    /// A malformed Authorization header is refused as the client's mistake, as with 400 or 401.
    MALFORMED_400 = "auth.malformed-400", Must, Server, Http, since(V2025_03_26), "#error-handling";

    /// A token in the query string is ignored (OAuth 2.1 5.1, by reference).
    QUERY_TOKEN_IGNORED = "auth.query-token-ignored", Must, Server, Http, since(V2025_03_26),
        "#token-requirements";

    /// The Bearer scheme is recognised in any case, as HTTP has it.
    SCHEME_ANY_CASE = "auth.scheme-any-case", Advice, Server, Http, since(V2025_03_26), "#token-requirements";

    /// A 401 has a Bearer challenge in WWW-Authenticate (OAuth 2.1 5.3, by reference).
    CHALLENGE_HEADER = "auth.challenge-header", Must, Server, Http, since(V2025_03_26), "#token-handling";

    /// A protected server publishes RFC 9728 resource metadata that names it.
    RESOURCE_METADATA = "auth.resource-metadata", Must, Server, Http, since(V2025_06_18),
        "basic/authorization/authorization-server-discovery#authorization-server-location";

    /// That metadata lists at least one entry in authorization_servers.
    RESOURCE_METADATA_SERVERS = "auth.resource-metadata-servers", Must, Server, Http, since(V2025_06_18),
        "basic/authorization/authorization-server-discovery#authorization-server-location";

    /// Every 401 points to the resource metadata in WWW-Authenticate.
    METADATA_DISCOVERABLE_LEGACY = "auth.metadata-discoverable-legacy", Must, Server, Http, only(V2025_06_18),
        "basic/authorization#authorization-server-location";

    /// Resource metadata is reachable through the 401 challenge or a well-known URL.
    METADATA_DISCOVERABLE = "auth.metadata-discoverable", Must, Server, Http, since(V2025_11_25),
        "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements";

    /// The 401 challenge names the needed scopes.
    CHALLENGE_SCOPE = "auth.challenge-scope", Should, Server, Http, since(V2025_11_25),
        "#scope-selection-strategy"
        until V2025_11_25 "basic/authorization#protected-resource-metadata-discovery-requirements";

    /// A 403 for scope has a Bearer challenge with error="insufficient_scope", the needed scope and
    /// resource_metadata.
    SCOPE_CHALLENGE = "auth.scope-challenge", Should, Server, Http, since(V2025_11_25),
        "#runtime-insufficient-scope-errors";

    /// One challenge names all scopes that the operation needs.
    SCOPE_CHALLENGE_COMPLETE = "auth.scope-challenge-complete", Should, Server, Http, STATELESS,
        "#runtime-insufficient-scope-errors";

    /// Scope sets in challenges are chosen consistently and with the user's experience in mind.
    SCOPE_STRATEGY_STEADY = "auth.scope-strategy-steady", Should, Server, Http, since(V2025_11_25),
        "#runtime-insufficient-scope-errors", NOT_ON_THE_WIRE;

    /// A broader scope satisfies the narrower ones that it implies.
    SCOPE_HIERARCHY = "auth.scope-hierarchy", Must, Server, Http, STATELESS, "#step-up-authorization-flow";

    /// The resource server does not ask for offline_access.
    NO_OFFLINE_ACCESS = "auth.no-offline-access", Should, Server, Http, STATELESS, "#refresh-tokens";

    /// Resource URIs with an uppercase scheme or host are accepted.
    URI_CASE_TOLERATED = "auth.uri-case-tolerated", Should, Both, Http, since(V2025_06_18),
        "#canonical-server-uri";

    /// Resource URIs leave off a trailing slash that has no meaning.
    URI_NO_TRAILING_SLASH = "auth.uri-no-trailing-slash", Advice, Both, Http, since(V2025_06_18),
        "#canonical-server-uri";

    page "basic/authorization/security-considerations";

    /// A proxy with a static client id gets user consent for each dynamically registered client.
    PROXY_CONSENT = "auth.proxy-consent", Must, Server, Http, since(V2025_06_18), "#confused-deputy-problem",
        NOT_ON_THE_WIRE;

    /// A server that delegates authorization securely maps, checks, renews and stores third-party tokens
    /// and handles their failures.
    THIRD_PARTY_BINDING = "auth.third-party-binding", Must, Server, Http, only(V2025_03_26),
        "basic/authorization#session-binding-requirements", NOT_ON_THE_WIRE;

    /// The server offers the grant types that suit its audience.
    GRANT_TYPES_FIT = "auth.grant-types-fit", Should, Server, Http, only(V2025_03_26),
        "basic/authorization#oauth-grant-types", NOT_ON_THE_WIRE;

    /// The server publishes RFC 8414 metadata.
    AS_METADATA_LEGACY = "auth.as-metadata-legacy", Should, Server, Http, only(V2025_03_26),
        "basic/authorization#server-metadata-discovery";

    /// The server has metadata at the origin's root, or else the default /authorize and /token paths.
    AS_ROOT_ENDPOINTS = "auth.as-root-endpoints", Must, Server, Http, only(V2025_03_26),
        "basic/authorization#fallbacks-for-servers-without-metadata-discovery";

    /// Authorization server: publishes RFC 8414 metadata or, from 2025-11-25, OpenID Connect discovery.
    AS_METADATA = "auth.as-metadata", Must, Server, Http, since(V2025_06_18),
        "basic/authorization/index#overview";

    /// Authorization server: OpenID discovery metadata has code_challenge_methods_supported.
    AS_PKCE_ADVERTISED = "auth.as-pkce-advertised", Must, Server, Http, since(V2025_11_25),
        "#authorization-code-protection";

    /// Authorization server: gives no token for a code whose PKCE verifier is wrong (OAuth 2.1 4.1.3, by
    /// reference).
    AS_PKCE_ENFORCED = "auth.as-pkce-enforced", Must, Server, Http, since(V2025_03_26),
        "basic/authorization/index#overview";

    /// Authorization server: all its endpoints use HTTPS.
    AS_HTTPS = "auth.as-https", Must, Server, Http, since(V2025_03_26), "#communication-security"
        until V2025_03_26 "basic/authorization#security-considerations";

    /// Authorization server: supports dynamic client registration.
    AS_DYNAMIC_REGISTRATION = "auth.as-dynamic-registration", Should, Server, Http, between(V2025_03_26, V2025_06_18),
        "basic/authorization#dynamic-client-registration";

    /// Authorization server: supports client ID metadata documents.
    AS_CIMD_SUPPORTED = "auth.as-cimd-supported", Should, Server, Http, since(V2025_11_25),
        "basic/authorization/client-registration#client-id-metadata-documents";

    /// Authorization server: fetches the document behind a URL client_id and caches it as its HTTP headers
    /// say.
    AS_CIMD_FETCHED = "auth.as-cimd-fetched", Should, Server, Http, since(V2025_11_25),
        "basic/authorization/client-registration#implementation-requirements",
        because("it takes a document at a public https URL, and we listen only on loopback");

    /// Authorization server: checks the document's JSON, required members, exact client_id and redirect
    /// URIs.
    AS_CIMD_VALIDATED = "auth.as-cimd-validated", Must, Server, Http, since(V2025_11_25),
        "basic/authorization/client-registration#implementation-requirements";

    /// Authorization server: validates redirect URIs (exact match from 2025-06-18) and avoids sending users
    /// to untrusted ones.
    AS_REDIRECT_VALIDATED = "auth.as-redirect-validated", Must, Server, Http, since(V2025_03_26),
        "#open-redirection" until V2025_03_26 "basic/authorization#security-considerations";

    /// Authorization server: refuses a redirect URI that is neither localhost nor HTTPS, which no client may
    /// have.
    AS_REDIRECT_SCHEME = "auth.as-redirect-scheme", Should, Server, Http, since(V2025_03_26),
        "#communication-security" until V2025_03_26 "basic/authorization#security-considerations";

    /// Authorization server: rotates tokens.
    AS_REFRESH_ROTATION_LEGACY = "auth.as-refresh-rotation-legacy", Should, Server, Http, only(V2025_03_26),
        "basic/authorization#implementation-requirements";

    /// Authorization server: rotates the refresh tokens of public clients.
    AS_REFRESH_ROTATION = "auth.as-refresh-rotation", Must, Server, Http, since(V2025_06_18), "#token-theft";

    /// Authorization server: an authorization response repeats no parameter, and a token comes as JSON with a
    /// token_type and Cache-Control: no-store (OAuth 2.1, by reference).
    AS_GRANT_WELL_FORMED = "auth.as-grant-well-formed", Must, Server, Http, since(V2025_03_26),
        "basic/authorization/index#overview";

    /// Authorization server: access tokens expire soon.
    AS_SHORT_LIVED_TOKENS = "auth.as-short-lived-tokens", Advice, Server, Http, since(V2025_03_26),
        "#token-theft" until V2025_03_26 "basic/authorization#implementation-requirements";

    /// Authorization server: authorization responses, errors too, include iss.
    AS_ISS_SENT = "auth.as-iss-sent", Should, Server, Http, STATELESS,
        "basic/authorization/index#authorization-response-validation";

    /// Authorization server: if it sends iss, its metadata says so.
    AS_ISS_ADVERTISED = "auth.as-iss-advertised", Must, Server, Http, STATELESS,
        "basic/authorization/index#authorization-response-validation";

    /// Authorization server: implements OAuth 2.1 securely; from 2025-11-25 it weighs client-document risks
    /// and shows the redirect host.
    AS_INTERNAL_DUTIES = "auth.as-internal-duties", Must, Server, Http, since(V2025_03_26),
        "basic/authorization/index#overview", NOT_ON_THE_WIRE;

    /// Authorization server: auto-redirects only to trusted URIs; from 2025-11-25 it guards fetches against
    /// SSRF and warns of localhost-only redirects.
    AS_INTERNAL_ADVICE = "auth.as-internal-advice", Should, Server, Http, since(V2025_06_18),
        "#open-redirection", NOT_ON_THE_WIRE;

    page "basic/authorization/authorization-server-discovery";

    /// On a 401 the client parses WWW-Authenticate and uses the resource metadata that it names to find the
    /// authorization server.
    CLIENT_HANDLES_401 = "auth.client-handles-401", Must, Client, Http, since(V2025_06_18),
        "#protected-resource-metadata-discovery-requirements"
        until V2025_06_18 "basic/authorization#authorization-server-location";

    /// Without resource_metadata in the challenge, the client tries the path-specific well-known URL, then
    /// the root one.
    CLIENT_WELL_KNOWN_FALLBACK = "auth.client-well-known-fallback", Must, Client, Http, since(V2025_11_25),
        "#protected-resource-metadata-discovery-requirements";

    /// The client first seeks RFC 8414 metadata at the server's origin, with the path dropped.
    CLIENT_ROOT_DISCOVERY = "auth.client-root-discovery", Must, Client, Http, only(V2025_03_26),
        "basic/authorization#authorization-base-url";

    /// Metadata discovery requests have MCP-Protocol-Version.
    CLIENT_DISCOVERY_VERSION_HEADER = "auth.client-discovery-version-header", Should, Client, Http, only(V2025_03_26),
        "basic/authorization#server-metadata-discovery-headers";

    /// Without metadata the client uses /authorize, /token and /register at the origin.
    CLIENT_DEFAULT_ENDPOINTS = "auth.client-default-endpoints", Must, Client, Http, only(V2025_03_26),
        "basic/authorization#fallbacks-for-servers-without-metadata-discovery";

    /// The client learns the endpoints from the authorization server's RFC 8414 metadata.
    CLIENT_AS_DISCOVERY_LEGACY = "auth.client-as-discovery-legacy", Must, Client, Http, only(V2025_06_18),
        "basic/authorization#server-metadata-discovery";

    /// The client tries OAuth metadata, then OpenID with the path inserted, then OpenID with the path in
    /// front (the last only for issuers with a path).
    CLIENT_AS_DISCOVERY = "auth.client-as-discovery", Must, Client, Http, since(V2025_11_25),
        "#authorization-server-metadata-discovery";

    /// Metadata whose issuer differs from the one looked up is discarded (explicit in 2026-07-28; in
    /// 2025-06-18 through RFC 8414 3.3, which 2025-11-25 no longer says to follow in full).
    CLIENT_ISSUER_MATCH = "auth.client-issuer-match", Must, Client, Http, since(V2025_06_18),
        "#authorization-server-metadata-discovery"
        until V2025_06_18 "basic/authorization#server-metadata-discovery"
        until V2025_11_25 Should "basic/authorization#authorization-server-metadata-discovery";

    page "basic/authorization/client-registration";

    /// The client can register dynamically.
    CLIENT_DYNAMIC_REGISTRATION = "auth.client-dynamic-registration", Should, Client, Http, between(V2025_03_26, V2025_06_18),
        "basic/authorization#dynamic-client-registration";

    /// Before authorizing, the client has an id from a metadata document, pre-registration or dynamic
    /// registration.
    CLIENT_OBTAINS_ID = "auth.client-obtains-id", Must, Client, Http, STATELESS,
        "basic/authorization/index#client-registration";

    /// Preference runs: pre-registered, metadata document, dynamic registration, asking the user.
    CLIENT_REGISTRATION_ORDER = "auth.client-registration-order", Should, Client, Http, since(V2025_11_25),
        "basic/authorization/client-registration"
        until V2025_11_25 "basic/authorization#client-registration-approaches";

    /// The client supports metadata documents and checks that the authorization server advertises them.
    CLIENT_CIMD_SUPPORTED = "auth.client-cimd-supported", Should, Client, Http, since(V2025_11_25),
        "#client-id-metadata-documents";

    /// A metadata-document client_id is an https URL with a path.
    CLIENT_CIMD_URL = "auth.client-cimd-url", Must, Client, Http, since(V2025_11_25),
        "#implementation-requirements";

    /// The hosted document has client_id equal to its own URL, client_name and redirect_uris.
    CLIENT_CIMD_DOCUMENT = "auth.client-cimd-document", Must, Client, Http, since(V2025_11_25),
        "#implementation-requirements";

    /// The client can use static, pre-registered credentials.
    CLIENT_PREREGISTRATION = "auth.client-preregistration", Should, Client, Http, since(V2025_11_25),
        "#pre-registration" until V2025_11_25 "basic/authorization#preregistration";

    /// The client authenticates at the token endpoint in the way that it is registered for, and in no second
    /// way (OAuth 2.1 2.4 and 3.2.1, by reference).
    CLIENT_TOKEN_ENDPOINT_AUTH = "auth.client-token-endpoint-auth", Must, Client, Http, since(V2025_03_26),
        "https://datatracker.ietf.org/doc/html/draft-ietf-oauth-v2-1-13#section-3.2.1"
        until V2025_03_26 "basic/authorization#overview";

    /// Dynamic registration states an application_type.
    CLIENT_APPLICATION_TYPE = "auth.client-application-type", Must, Client, Http, STATELESS,
        "#application-type-and-redirect-uri-constraints";

    /// Local apps register as native, remotely hosted ones as web.
    CLIENT_APPLICATION_TYPE_FITS = "auth.client-application-type-fits", Should, Client, Http, STATELESS,
        "#application-type-and-redirect-uri-constraints";

    /// The client copes with a registration refused over its redirect URIs.
    CLIENT_REGISTRATION_REFUSED = "auth.client-registration-refused", Must, Client, Http, STATELESS,
        "#application-type-and-redirect-uri-constraints";

    /// The user is told when registration fails or pre-registered credentials belong to another
    /// authorization server.
    CLIENT_ERRORS_SURFACED = "auth.client-errors-surfaced", Should, Client, Http, STATELESS,
        "#authorization-server-binding", NOT_ON_THE_WIRE;

    /// Credentials and tokens are kept per issuer; a new authorization server means registering anew.
    CLIENT_CREDENTIALS_PER_ISSUER = "auth.client-credentials-per-issuer", Must, Client, Http, STATELESS,
        "#authorization-server-binding";

    page "basic/authorization/security-considerations";

    /// Authorization code flows use PKCE.
    CLIENT_PKCE = "auth.client-pkce", Must, Client, Http, since(V2025_03_26), "#authorization-code-protection"
        until V2025_03_26 "basic/authorization#implementation-requirements";

    /// The challenge method is S256 wherever the client is able.
    CLIENT_PKCE_S256 = "auth.client-pkce-s256", Must, Client, Http, since(V2025_11_25),
        "#authorization-code-protection";

    /// The client stops if the metadata lacks code_challenge_methods_supported.
    CLIENT_PKCE_VERIFIED = "auth.client-pkce-verified", Must, Client, Http, since(V2025_11_25),
        "#authorization-code-protection";

    /// Authorization and token requests both have the resource parameter, whatever the authorization server
    /// supports.
    CLIENT_RESOURCE_PARAM = "auth.client-resource-param", Must, Client, Http, since(V2025_06_18),
        "basic/authorization/index#resource-parameter-implementation";

    /// resource is the canonical URI of the MCP server in use.
    CLIENT_RESOURCE_CANONICAL = "auth.client-resource-canonical", Must, Client, Http, since(V2025_06_18),
        "basic/authorization/index#canonical-server-uri";

    /// resource is as specific as the client can make it.
    CLIENT_RESOURCE_SPECIFIC = "auth.client-resource-specific", Should, Client, Http, since(V2025_06_18),
        "basic/authorization/index#canonical-server-uri";

    /// The client uses redirect URIs that it has registered.
    CLIENT_REDIRECT_REGISTERED = "auth.client-redirect-registered", Must, Client, Http, since(V2025_06_18),
        "#open-redirection";

    /// Redirect URIs are localhost or HTTPS.
    CLIENT_REDIRECT_SCHEME = "auth.client-redirect-scheme", Must, Client, Http, since(V2025_03_26),
        "#communication-security" until V2025_03_26 "basic/authorization#security-considerations";

    /// The client talks to authorization endpoints over HTTPS (OAuth 2.1 1.5, by reference).
    CLIENT_HTTPS_ENDPOINTS = "auth.client-https-endpoints", Must, Client, Http, since(V2025_06_18),
        "#communication-security",
        because("it takes a listener under a name that is not loopback, and we have none");

    /// The client sends state and discards callbacks where it is missing or wrong.
    CLIENT_STATE_CHECKED = "auth.client-state-checked", Should, Client, Http, since(V2025_06_18),
        "#open-redirection";

    page "basic/authorization/index";

    /// A returned iss is compared with the issuer recorded for that request before the code is used.
    CLIENT_ISS_COMPARED = "auth.client-iss-compared", Must, Client, Http, STATELESS,
        "#authorization-response-validation";

    /// A missing iss is fatal exactly when the metadata promises it.
    CLIENT_ISS_REQUIRED = "auth.client-iss-required", Must, Client, Http, STATELESS,
        "#authorization-response-validation";

    /// iss is compared as a plain string, with no URL normalisation.
    CLIENT_ISS_EXACT = "auth.client-iss-exact", Must, Client, Http, STATELESS,
        "#authorization-response-validation";

    /// Error details in a response with a wrong iss are neither shown nor acted on.
    CLIENT_ISS_ERROR_IGNORED = "auth.client-iss-error-ignored", Must, Client, Http, STATELESS,
        "#authorization-response-validation";

    /// The token goes in an Authorization: Bearer header on every HTTP request to the server.
    CLIENT_BEARER_HEADER = "auth.client-bearer-header", Must, Client, Http, since(V2025_03_26),
        "#token-requirements";

    /// Access tokens never appear in a query string.
    CLIENT_NO_TOKEN_IN_QUERY = "auth.client-no-token-in-query", Must, Client, Http, since(V2025_03_26),
        "#token-requirements";

    /// A server is sent only tokens from its own authorization server.
    CLIENT_NO_FOREIGN_TOKENS = "auth.client-no-foreign-tokens", Must, Client, Http, since(V2025_06_18),
        "#token-handling";

    /// Challenged scopes are taken as authoritative, whatever scopes_supported says.
    CLIENT_CHALLENGE_SCOPE = "auth.client-challenge-scope", Must, Client, Http, since(V2025_11_25),
        "#scope-selection-strategy"
        until V2025_11_25 "basic/authorization#protected-resource-metadata-discovery-requirements";

    /// The first request asks for the challenged scopes, else all of scopes_supported, else no scope.
    CLIENT_SCOPE_SELECTION = "auth.client-scope-selection", Should, Client, Http, since(V2025_11_25),
        "#scope-selection-strategy";

    /// A client acting for a user answers insufficient_scope by authorizing again and retrying.
    CLIENT_STEP_UP = "auth.client-step-up", Should, Client, Http, since(V2025_11_25),
        "#step-up-authorization-flow";

    /// Step-up asks for the earlier scopes plus the challenged ones.
    CLIENT_SCOPE_UNION = "auth.client-scope-union", Should, Client, Http, STATELESS,
        "#step-up-authorization-flow";

    /// Step-up attempts are counted and limited.
    CLIENT_STEP_UP_BOUNDED = "auth.client-step-up-bounded", Should, Client, Http, since(V2025_11_25),
        "#step-up-authorization-flow";

    /// A client that wants refresh tokens lists refresh_token in its grant_types.
    CLIENT_REFRESH_GRANT_LISTED = "auth.client-refresh-grant-listed", Should, Client, Http, STATELESS,
        "#refresh-tokens";

    /// The client works without being given a refresh token.
    CLIENT_REFRESH_NOT_ASSUMED = "auth.client-refresh-not-assumed", Must, Client, Http, STATELESS,
        "#refresh-tokens";

    /// Refresh tokens stay confidential in transit.
    CLIENT_REFRESH_CONFIDENTIAL = "auth.client-refresh-confidential", Must, Client, Http, STATELESS,
        "#refresh-tokens";

    page "https://github.com/modelcontextprotocol/ext-auth/blob/main/specification/draft/oauth-client-credentials.mdx";

    /// With client credentials, a client that has a secret sends its id and that secret, in one way.
    CREDENTIALS_SECRET = "auth.credentials-secret", Must, Client, Http, since(V2025_06_18),
        "#client-authentication-methods";

    /// A client that has a key sends a JWT as RFC 7523 describes: signed, about itself, for the authorization
    /// server, and not expired.
    CREDENTIALS_ASSERTION = "auth.credentials-assertion", Must, Client, Http, since(V2025_06_18),
        "#client-authentication-methods";

    /// A client secret goes only to the token endpoint, and never in a URL.
    CREDENTIALS_CONFIDENTIAL = "auth.credentials-confidential", Must, Client, Http, since(V2025_06_18),
        "#security-considerations";

    /// A client with client credentials does not register dynamically.
    CREDENTIALS_NO_REGISTRATION = "auth.credentials-no-registration", Should, Client, Http,
        since(V2025_06_18), "#overview";

    /// For client credentials, the metadata lists client_secret_basic, or private_key_jwt with its algorithms.
    AS_CREDENTIALS_METADATA = "auth.as-credentials-metadata", Must, Server, Http, since(V2025_06_18),
        "#server-metadata-requirements";

    page "https://github.com/modelcontextprotocol/ext-auth/blob/main/specification/stable/enterprise-managed-authorization.mdx";

    /// A client exchanges its user's ID token at the identity provider, and asks for an ID-JAG.
    ENTERPRISE_EXCHANGE = "auth.enterprise-exchange", Must, Client, Http, since(V2025_06_18),
        "#4-token-exchange";

    /// In that exchange, audience is the authorization server's issuer, and resource, if given, is the server.
    ENTERPRISE_AUDIENCE = "auth.enterprise-audience", Must, Client, Http, since(V2025_06_18),
        "#4-token-exchange";

    /// The client takes the ID-JAG to the authorization server as a JWT bearer grant, with its own credentials.
    ENTERPRISE_GRANT = "auth.enterprise-grant", Must, Client, Http, since(V2025_06_18),
        "#5-access-token-request";

    /// A client signs its user on at the identity provider, by OpenID Connect or SAML.
    ENTERPRISE_SIGN_ON = "auth.enterprise-sign-on", Must, Client, Http, since(V2025_06_18),
        "#3-user-authentication", because("the driver is handed an ID token, and our issuer speaks no SAML");

    /// An authorization server that takes ID-JAGs refuses one from an identity provider that it does not know.
    AS_ENTERPRISE_VALIDATED = "auth.as-enterprise-validated", Must, Server, Http, since(V2025_06_18),
        "#51-processing-rules";

    /// It checks the type, audience and client of an ID-JAG, and restricts its token to the resource in it.
    AS_ENTERPRISE_CLAIMS = "auth.as-enterprise-claims", Must, Server, Http, since(V2025_06_18),
        "#51-processing-rules", because("it takes a grant from an identity provider that the server trusts");
}
