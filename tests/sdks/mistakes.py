#!/usr/bin/env python3
"""Run mcp-caliper on SDK servers that each make one common mistake, and expect its cause and remedy.

    mistakes.py BINARY [MISTAKE…]
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import caliper
import subjects

TS, PY = "ts1-mistaken", "py1-mistaken"


@dataclass(frozen=True)
class Case:
    mistake: str
    servers: list[str]
    status: int
    cause: str
    remedy: str
    # The scenario that shows it, which spares a whole run.
    scenario: str = "failing-tools"
    over_http: bool = False


CASES = [
    Case("log-on-stdout", [TS, PY], 1, "a line that is not JSON: Server started", "logs and banners to stderr"),
    Case("missing-module", [TS, PY], 2, "a module that it imports is missing", "install its dependencies"),
    Case("missing-variable", [TS, PY], 2, "an environment variable", "--env NAME=VALUE"),
    Case("relative-path", [TS, PY], 2, "a file is not found", "use absolute paths"),
    Case("schema-of-wrong-type", [TS, PY], 2, "a schema of a type that the SDK does not take", "its own kind"),
    Case("schema-under-wrong-key", [TS], 0, "an empty inputSchema", "the key inputSchema", "tools-with-empty-schemas"),
    Case("output-not-utf-8", [PY], 1, "is not UTF-8", "encode output as UTF-8"),
    Case("output-cut-short", [TS], 1, "cut short inside a message", "let output drain"),
    Case("output-never-flushed", [PY], 2, "only when its input was closed", "flush stdout"),
    Case("exception-as-protocol-error", [TS], 0, "failed with error -32603", "isError: true"),
    Case("new-transport-for-each-post", [TS], 1, "does not know the session", "keep one transport", over_http=True),
    Case("exit-on-first-request", [TS], 2, "exited with status 1 on its first", "--env NAME=VALUE", over_http=True),
    Case("child-outlives-server", [TS], 0, "left sleep running", "end its child processes", "end-of-input"),
    Case("sdk-version-as-protocol-version", [TS], 1, '"1.32.3"', "not the version of your server or SDK"),
]


def problems(binary: Path, case: Case, command: list[str]) -> list[str]:
    # A server that never answers would be given a minute to start.
    options = ["--verbose", "--timeout", "10s", "--scenario", case.scenario]
    url = caliper.target("server", "http" if case.over_http else "stdio")
    finished, _ = caliper.run(binary, "server", [*options, *url, "--", *command, case.mistake], 300)
    found = [f"missing: {text}" for text in (case.cause, case.remedy) if text not in finished.stdout]
    if finished.returncode != case.status:
        found.append(f"exit {finished.returncode}, not {case.status}")
    return [*found, finished.stdout] if found else []


def main(binary: Path, only: list[str]) -> int:
    known = subjects.load()
    failed = 0
    for case in (case for case in CASES if not only or case.mistake in only):
        for server in case.servers:
            failed += caliper.differs(f"{case.mistake:34} {server}", problems(binary, case, known[server].command()))
    return 1 if failed else 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
