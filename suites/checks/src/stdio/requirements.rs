requirements! {
    page "basic/transports/stdio";

    /// Clients offer stdio where they can.
    CLIENT_SUPPORTS = "stdio.client-supports", Should, Client, Stdio, HANDSHAKE, "basic/transports",
        NOT_ON_THE_WIRE;

    /// Each message is one newline-terminated line with no raw newline inside.
    ONE_LINE_PER_MESSAGE = "stdio.one-line-per-message", Must, Both, Stdio, ALL, "basic/transports/stdio";

    /// The server's stdout carries MCP messages and nothing else.
    STDOUT_CLEAN = "stdio.stdout-clean", Must, Server, Stdio, ALL, "basic/transports/stdio";

    /// The client writes only MCP messages to the server's stdin.
    STDIN_CLEAN = "stdio.stdin-clean", Must, Client, Stdio, ALL, "basic/transports/stdio";

    /// Output on stderr is not taken as a sign of failure.
    STDERR_NOT_FAILURE = "stdio.stderr-not-failure", Should, Client, Stdio, since(V2025_11_25),
        "basic/transports/stdio";

    /// Shutdown starts with closing the server's stdin and giving it time to exit.
    SHUTDOWN_CLOSES_STDIN = "stdio.shutdown-closes-stdin", Should, Client, Stdio, ALL, "#shutdown";

    /// A server that lingers is ended by force (up to 2025-11-25: SIGTERM, then SIGKILL).
    SHUTDOWN_ESCALATES = "stdio.shutdown-escalates", Should, Client, Stdio, ALL, "#shutdown";

    /// The server exits soon after stdin reaches EOF.
    EXIT_ON_EOF = "stdio.exit-on-eof", Should, Server, Stdio, STATELESS, "#shutdown";

    /// The client restarts a server that died unexpectedly.
    RESTART_AFTER_CRASH = "stdio.restart-after-crash", Should, Client, Stdio, STATELESS,
        "#unexpected-termination";

    /// Only a newline ends a message, so several messages in one write are all read.
    JOINED_WRITES = "stdio.joined-writes", Must, Both, Stdio, ALL, "basic/transports/stdio";

    /// Only a newline ends a message, so one that is split over writes, even inside a character, is read whole.
    SPLIT_WRITES = "stdio.split-writes", Must, Both, Stdio, ALL, "basic/transports/stdio";

    /// A message that ends in CRLF, as programs on Windows write it, is read.
    CRLF_TOLERATED = "stdio.crlf-tolerated", Robustness, Both, Stdio, ALL, "basic/transports/stdio";

    /// The server exits soon after stdin reaches EOF. Before 2026-07-28 it need not, but a host that only
    /// closes stdin then leaves it running.
    EXIT_ON_EOF_LEGACY = "stdio.exit-on-eof-legacy", Advice, Server, Stdio, HANDSHAKE,
        "basic/lifecycle#shutdown";
}
