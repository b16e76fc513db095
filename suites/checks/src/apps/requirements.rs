requirements! {
    page "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx";

    /// In a tool's _meta.ui, resourceUri is a string, and visibility lists only "model" and "app".
    TOOL_META = "apps.tool-meta", Must, Server, Any, since(V2025_06_18), "#resource-discovery";

    /// A tool names its view in _meta.ui.resourceUri. The deprecated key ui/resourceUri at most repeats it.
    VIEW_KEY = "apps.view-key", Should, Server, Any, since(V2025_06_18), "#resource-discovery";

    /// A view's csp and permissions are on its contents, where hosts read them, and not on its tool.
    SETTINGS_ON_VIEW = "apps.settings-on-view", Should, Server, Any, since(V2025_06_18), "#ui-resource-format";

    /// The URI of a view begins with ui://.
    VIEW_SCHEME = "apps.view-scheme", Must, Server, Any, since(V2025_06_18), "#content-requirements";

    /// The view that a tool names exists, and resources/read returns it.
    VIEW_EXISTS = "apps.view-exists", Must, Server, Any, since(V2025_06_18), "#behavior";

    /// The contents of a view have the type text/html;profile=mcp-app.
    VIEW_TYPE = "apps.view-type", Must, Server, Any, since(V2025_06_18), "#content-requirements";

    /// Where resources/list has a view, it has that type too.
    LISTED_TYPE = "apps.listed-type", Should, Server, Any, since(V2025_06_18), "#ui-resource-format";

    /// A view is an HTML5 document, as text or as a blob. One without a doctype only warns.
    VIEW_HTML = "apps.view-html", Must, Server, Any, since(V2025_06_18), "#content-requirements";

    /// In a view's _meta.ui, csp holds lists of origins, permissions holds objects, domain is a string and
    /// prefersBorder a boolean.
    VIEW_META = "apps.view-meta", Must, Server, Any, since(V2025_06_18), "#ui-resource-format";

    /// A view's csp declares each origin that its page loads from, as a host blocks all others.
    ORIGINS_DECLARED = "apps.origins-declared", Should, Server, Any, since(V2025_06_18), "#host-behavior";

    /// A view loads no script or style sheet by a relative URL, as a host has the page and nothing beside it.
    VIEW_SELF_CONTAINED = "apps.view-self-contained", Should, Server, Any, since(V2025_06_18),
        "#ui-resource-format";

    /// A tool with a view still returns meaningful content, for the model and for hosts without views.
    RESULT_HAS_CONTENT = "apps.result-has-content", Must, Server, Any, since(V2025_06_18), "#server-behavior";

    /// A client without the extension is offered each tool that has a view, or a variant of it.
    LISTED_WITHOUT_VIEWS = "apps.listed-without-views", Should, Server, Any, since(V2025_06_18),
        "#server-behavior";

    /// A call of such a tool works for a client without the extension too.
    WORKS_WITHOUT_VIEWS = "apps.works-without-views", Should, Server, Any, since(V2025_06_18),
        "#server-behavior";

    /// A tool that is only for a view is not listed to a client without the extension, which would show it to the
    /// model.
    APP_TOOLS_WITHHELD = "apps.app-tools-withheld", Should, Server, Any, since(V2025_06_18), "#server-behavior";

    /// A view's domain has the form that its host asks for.
    DOMAIN_FITS_HOST = "apps.domain-fits-host", Must, Server, Any, since(V2025_06_18), "#ui-resource-format",
        because("each host has a form of its own");

    /// A client that offers the extension lists the types of view that it shows, in mimeTypes.
    CLIENT_MIME_TYPES = "apps.client-mime-types", Must, Client, Any, since(V2025_06_18),
        "#client-host-capabilities";

    /// A host fetches a view with resources/read.
    CLIENT_READS_VIEW = "apps.client-reads-view", Must, Client, Any, since(V2025_06_18), "#behavior",
        because("the wire does not show whether a host goes on to render a view");

    /// A host keeps a tool from the model, or from views, unless its visibility includes them.
    CLIENT_VISIBILITY = "apps.client-visibility", Must, Client, Any, since(V2025_06_18), "#visibility",
        because("a call does not say whether the model or a view made it");

    /// A host renders a view in a sandbox, blocks undeclared origins, and exchanges the ui/ messages with it.
    CLIENT_SANDBOX = "apps.client-sandbox", Must, Client, Any, since(V2025_06_18), "#mitigations",
        because("it takes place in a browser, and not on the MCP connection");
}
