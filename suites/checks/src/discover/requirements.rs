requirements! {
    page "server/discover";

    /// Discovery requests and results match the revision's schema.
    SHAPE = "discover.shape", Must, Both, Any, STATELESS, "schema#discoverresult";

    /// Every server answers server/discover.
    IMPLEMENTED = "discover.implemented", Must, Server, Any, STATELESS, "server/discover",
        same_as("version.discover-implemented");

    /// The discovery result names the server in its _meta.
    SERVER_INFO = "discover.server-info", Should, Server, Any, STATELESS, "#discoverresult";

    /// Versions listed in supportedVersions really work.
    VERSIONS_ACCEPTED = "discover.versions-accepted", Should, Server, Any, STATELESS, "#discoverresult",
        same_as("version.advertised-accepted");

    /// After discovery the client uses one of the advertised versions.
    CLIENT_PICKS_LISTED = "discover.client-picks-listed", Should, Client, Any, STATELESS, "#discoverresult";

    /// A client that speaks both eras opens with server/discover.
    DUAL_ERA_PROBES_FIRST = "discover.dual-era-probes-first", Should, Client, Stdio, STATELESS,
        "#when-to-call", same_as("version.stdio-probe-first");

    /// Clients base neither behaviour nor security decisions on serverInfo.
    SERVER_INFO_INERT = "discover.server-info-inert", Should, Client, Any, STATELESS, "#discoverresult",
        NOT_ON_THE_WIRE;
}
