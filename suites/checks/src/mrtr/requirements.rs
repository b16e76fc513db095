requirements! {
    page "basic/patterns/mrtr";

    /// input_required answers only tools/call, prompts/get and resources/read.
    SUPPORTED_METHODS_ONLY = "mrtr.supported-methods-only", Must, Server, Any, STATELESS,
        "#supported-requests";

    /// An input_required result has inputRequests, requestState or both.
    HAS_REQUESTS_OR_STATE = "mrtr.has-requests-or-state", Must, Server, Any, STATELESS,
        "#server-requirements-basic-workflow";

    /// The keys of inputRequests are unique within the request.
    KEYS_UNIQUE = "mrtr.keys-unique", Must, Server, Any, STATELESS, "#server-requirements-basic-workflow";

    /// Each input request is a valid elicitation/create, sampling/createMessage or roots/list.
    REQUEST_KINDS = "mrtr.request-kinds", Must, Server, Any, STATELESS, "#server-requirements-basic-workflow";

    /// Input is requested only of kinds that this request's capabilities declare.
    DECLARED_CAPABILITIES_ONLY = "mrtr.declared-capabilities-only", Must, Server, Any, STATELESS,
        "#server-requirements-basic-workflow";

    /// requestState is untrusted; where it affects access or logic it is integrity-protected and refused
    /// when altered.
    STATE_INTEGRITY = "mrtr.state-integrity", Must, Server, Any, STATELESS,
        "#server-requirements-basic-workflow";

    /// State presented by a different authenticated principal is refused.
    STATE_BOUND_TO_PRINCIPAL = "mrtr.state-bound-to-principal", Should, Server, Http, STATELESS,
        "#server-requirements-basic-workflow";

    /// State has a short lifetime and is refused afterwards.
    STATE_EXPIRES = "mrtr.state-expires", Should, Server, Any, STATELESS,
        "#server-requirements-basic-workflow";

    /// State is refused on a request other than the one it came from.
    STATE_BOUND_TO_REQUEST = "mrtr.state-bound-to-request", Should, Server, Any, STATELESS,
        "#server-requirements-basic-workflow";

    /// Where state may be redeemed only once, the server itself enforces that.
    STATE_SINGLE_USE = "mrtr.state-single-use", Must, Server, Any, STATELESS,
        "#server-requirements-basic-workflow";

    /// The server does not count on the client answering or retrying.
    NO_RETRY_ASSUMED = "mrtr.no-retry-assumed", Must, Server, Any, STATELESS,
        "#server-requirements-basic-workflow";

    /// A retry with the state and valid answers takes up its own request, whatever others came between.
    RETRY_RESUMES = "mrtr.retry-resumes", Should, Server, Any, STATELESS, "#basic-workflow";

    /// Malformed inputResponses are detected and answered with a JSON-RPC error.
    RESPONSES_VALIDATED = "mrtr.responses-validated", Should, Server, Any, STATELESS, "#error-handling";

    /// Unneeded or unknown entries in inputResponses are ignored.
    EXTRA_RESPONSES_IGNORED = "mrtr.extra-responses-ignored", Should, Server, Any, STATELESS,
        "#error-handling";

    /// Needed input that is missing is asked for again instead of failing.
    MISSING_INPUT_ASKED_AGAIN = "mrtr.missing-input-asked-again", Should, Server, Any, STATELESS,
        "#error-handling";

    /// A retry carries the requested inputs under the same keys.
    INPUTS_BEFORE_RETRY = "mrtr.inputs-before-retry", Must, Client, Any, STATELESS,
        "#client-requirements-basic-workflow";

    /// A retry returns requestState exactly as received.
    STATE_ECHOED = "mrtr.state-echoed", Must, Client, Any, STATELESS, "#client-requirements-basic-workflow";

    /// The client does not look into requestState or infer anything from it.
    STATE_OPAQUE = "mrtr.state-opaque", Must, Client, Any, STATELESS, "#inputrequiredresult", NOT_ON_THE_WIRE;

    /// A retry has no requestState if the latest result had none.
    STATE_NOT_INVENTED = "mrtr.state-not-invented", Must, Client, Any, STATELESS,
        "#client-requirements-basic-workflow";

    /// A retry has a different JSON-RPC id from the request it repeats.
    RETRY_NEW_ID = "mrtr.retry-new-id", Must, Client, Any, STATELESS, "#client-requirements-basic-workflow";

    /// Inputs and state are used only on the retry they belong to.
    NO_LEAK_TO_OTHER_REQUESTS = "mrtr.no-leak-to-other-requests", Must, Client, Any, STATELESS,
        "#client-requirements-basic-workflow";
}
