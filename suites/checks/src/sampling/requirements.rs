requirements! {
    page "client/sampling";

    /// Sampling requests and results match the revision's schema; each message has content and a user or
    /// assistant role.
    SHAPE = "sampling.shape", Must, Both, Any, ALL, "schema#createmessagerequest";

    /// A client offering sampling declares the sampling capability (from 2026-07-28, on each request).
    CAPABILITY_DECLARED = "sampling.capability-declared", Must, Client, Any, ALL, "#capabilities";

    /// Tool-enabled sampling goes only to clients that declared sampling.tools.
    TOOLS_NEED_CAPABILITY = "sampling.tools-need-capability", Must, Server, Any, since(V2025_11_25),
        "#tools-in-sampling";

    /// A client takes tool-enabled requests only if it declared sampling.tools, and errors otherwise.
    UNDECLARED_TOOLS_REJECTED = "sampling.undeclared-tools-rejected", Must, Client, Any, since(V2025_11_25),
        "schema#createmessagerequestparams";

    /// Servers avoid the deprecated includeContext values.
    INCLUDE_CONTEXT_AVOIDED = "sampling.include-context-avoided", Should, Server, Any, since(V2025_11_25),
        "#capabilities";

    /// The deprecated includeContext values go only to clients that declared sampling.context.
    INCLUDE_CONTEXT_NEEDS_CAPABILITY = "sampling.include-context-needs-capability", Should, Server, Any, since(V2025_11_25),
        "#capabilities";

    /// A user message with tool results holds nothing else.
    TOOL_RESULTS_UNMIXED = "sampling.tool-results-unmixed", Must, Server, Any, since(V2025_11_25),
        "#tool-result-messages";

    /// Each assistant tool use is answered by id in the very next message, a user one.
    TOOL_USE_ANSWERED = "sampling.tool-use-answered", Must, Server, Any, since(V2025_11_25),
        "#tool-use-and-result-balance";

    /// Each tool result refers to an earlier tool use.
    TOOL_RESULT_ID_KNOWN = "sampling.tool-result-id-known", Must, Server, Any, since(V2025_11_25),
        "schema#toolresultcontent";

    /// Structured tool results in sampling fit that tool's outputSchema.
    TOOL_RESULT_CONFORMS = "sampling.tool-result-conforms", Should, Server, Any, since(V2025_11_25),
        "schema#toolresultcontent";

    /// _meta on tool uses and tool results is kept when they are reused in later sampling.
    TOOL_META_PRESERVED = "sampling.tool-meta-preserved", Should, Client, Any, since(V2025_11_25),
        "schema#toolusecontent", NOT_ON_THE_WIRE;

    /// Under toolChoice required, the model uses a tool before finishing.
    TOOL_CHOICE_REQUIRED = "sampling.tool-choice-required", Must, Client, Any, since(V2025_11_25),
        "#tool-choice-modes";

    /// Under toolChoice none, the model uses no tool.
    TOOL_CHOICE_NONE = "sampling.tool-choice-none", Must, Client, Any, since(V2025_11_25),
        "#tool-choice-modes";

    /// Clients honour maxTokens.
    MAX_TOKENS_RESPECTED = "sampling.max-tokens-respected", Must, Client, Any, STATELESS,
        "#sampling-parameters";

    /// Sampling messages are not kept from one request to the next.
    MESSAGES_NOT_RETAINED = "sampling.messages-not-retained", Should, Client, Any, STATELESS, "#messages",
        NOT_ON_THE_WIRE;

    /// Model hints, when used, are tried in order and the first match wins.
    HINTS_IN_ORDER = "sampling.hints-in-order", Must, Client, Any, ALL, "schema#modelpreferences",
        NOT_ON_THE_WIRE;

    /// Clients heed model hints, match them as substrings and rank them above numeric priorities.
    HINTS_RESPECTED = "sampling.hints-respected", Should, Client, Any, ALL, "#security-considerations",
        NOT_ON_THE_WIRE;

    /// A request the user refuses fails with code -1.
    REJECTION_CODE = "sampling.rejection-code", Should, Client, Any, only(V2025_11_25), "#error-handling";

    /// Refusals and other failures come back as errors (-1 appears only as an example).
    REJECTION_CODE_LEGACY = "sampling.rejection-code-legacy", Should, Client, Any, until(V2025_06_18),
        "#error-handling";

    /// A history with an unanswered tool use fails with -32602.
    MISSING_TOOL_RESULT_CODE = "sampling.missing-tool-result-code", Should, Client, Any, only(V2025_11_25),
        "#error-handling";

    /// A message mixing tool results with other content fails with -32602.
    MIXED_TOOL_RESULT_CODE = "sampling.mixed-tool-result-code", Should, Client, Any, only(V2025_11_25),
        "#error-handling";

    /// Clients validate the content of sampling requests.
    CLIENT_VALIDATES_CONTENT = "sampling.client-validates-content", Should, Client, Any, ALL,
        "#security-considerations";

    /// Servers validate the content of sampling results.
    SERVER_VALIDATES_CONTENT = "sampling.server-validates-content", Should, Server, Any, ALL,
        "#security-considerations";

    /// Both sides cap the rounds of a tool loop.
    TOOL_LOOP_BOUNDED = "sampling.tool-loop-bounded", Should, Both, Any, since(V2025_11_25),
        "#security-considerations";

    /// Users can review, edit, approve or refuse sampling prompts and replies.
    HUMAN_IN_LOOP = "sampling.human-in-loop", Should, Client, Any, ALL, "#user-interaction-model",
        NOT_ON_THE_WIRE;

    /// Clients limit the rate of sampling (no threshold is given).
    RATE_LIMIT = "sampling.rate-limit", Should, Client, Any, ALL, "#security-considerations", NOT_ON_THE_WIRE;

    /// Both sides treat sensitive data with due care.
    SENSITIVE_DATA = "sampling.sensitive-data", Must, Both, Any, ALL, "#security-considerations",
        NOT_ON_THE_WIRE;

    /// Sampling is deprecated: new code avoids it and existing code moves to model provider APIs.
    DEPRECATED = "sampling.deprecated", Should, Both, Any, STATELESS, "client/sampling", NOT_ON_THE_WIRE;
}
