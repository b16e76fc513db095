requirements! {
    page "server/utilities/pagination";

    /// cursor and nextCursor match the revision's schema: absent or a string.
    SHAPE = "pagination.shape", Must, Both, Any, ALL, "schema#cursor";

    /// Cursors are stable.
    STABLE_CURSORS = "pagination.stable-cursors", Should, Server, Any, ALL, "#implementation-guidelines";

    /// A cursor resumes after the items already returned.
    CURSOR_ADVANCES = "pagination.cursor-advances", Should, Server, Any, ALL, "#request-format";

    /// Bad cursors are handled gracefully.
    INVALID_CURSOR_SURVIVES = "pagination.invalid-cursor-survives", Should, Server, Any, ALL,
        "#implementation-guidelines";

    /// An invalid cursor fails with -32602.
    INVALID_CURSOR_CODE = "pagination.invalid-cursor-code", Should, Server, Any, ALL, "#error-handling";

    /// Clients assume no particular page size.
    NO_FIXED_PAGE_SIZE = "pagination.no-fixed-page-size", Must, Client, Any, ALL, "#pagination-model";

    /// No nextCursor means the list is finished.
    MISSING_CURSOR_ENDS = "pagination.missing-cursor-ends", Should, Client, Any, ALL,
        "#implementation-guidelines";

    /// Clients work with paged and unpaged lists alike.
    BOTH_FLOWS = "pagination.both-flows", Should, Client, Any, ALL, "#implementation-guidelines";

    /// Cursors are opaque and are sent back unaltered.
    CURSOR_OPAQUE = "pagination.cursor-opaque", Must, Client, Any, ALL, "#implementation-guidelines";

    /// An empty-string nextCursor is a real cursor, not the end.
    EMPTY_CURSOR_CONTINUES = "pagination.empty-cursor-continues", Must, Client, Any, STATELESS,
        "#implementation-guidelines";

    /// Cursors are not carried into another session.
    CURSOR_NOT_PERSISTED = "pagination.cursor-not-persisted", Must, Client, Any, HANDSHAKE,
        "#implementation-guidelines";
}
