requirements! {
    page "server/tools";

    /// Each tool and prompt has a description, which is all that a model or a user has to choose it by.
    DESCRIBED = "advice.described", Advice, Server, Any, ALL, "#tool";

    /// A tool that reads arguments declares them in its inputSchema.
    ARGUMENTS_DECLARED = "advice.arguments-declared", Advice, Server, Any, ALL, "#tool";

    /// The definitions of all tools together leave room in a model's context.
    TOOL_LIST_SIZE = "advice.tool-list-size", Advice, Server, Any, ALL, "#listing-tools";

    /// The text of a tool's result leaves room in a model's context.
    RESULT_SIZE = "advice.result-size", Advice, Server, Any, ALL, "#tool-result";

    /// Each tool is marked as read-only, or has been looked over and allowed with --call.
    TOOLS_THAT_WRITE = "advice.tools-that-write", Advice, Server, Any, since(V2025_03_26),
        "#security-considerations";

    /// A POST says that its body is application/json. Most servers refuse one that does not.
    POST_CONTENT_TYPE = "advice.post-content-type", Advice, Client, Http, since(V2025_03_26),
        "basic/transports/streamable-http#sending-messages";

    /// A tool or prompt that works with empty arguments also works without the member, which is optional.
    ARGUMENTS_OPTIONAL = "advice.arguments-optional", Advice, Server, Any, ALL, "schema#calltoolrequest";

    /// A prompt does not declare two arguments with the same name. Arguments are sent as a JSON object, so a
    /// repeated name cannot be given two values.
    PROMPT_ARGUMENTS_UNIQUE = "advice.prompt-arguments-unique", Advice, Server, Any, ALL,
        "server/prompts#prompt";
}
