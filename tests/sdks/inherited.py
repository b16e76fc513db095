#!/usr/bin/env python3
"""Run mcp-caliper on real servers that no profile was made from, with faults planted in them.

    inherited.py BINARY [SERVER…]

What their SDK does has to be marked as inherited, and nothing that was planted may be.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import caliper
import subjects

# A log line, a result with no valid content, and a refusal in the server's own words where the SDK has its own.
PLANT = """echo Server started; "$@" | sed -u -E '/caliper-no-such-tool/{s/MCP error -32602: Tool/No such/;b}
s/"type":"text"/"type":"txt"/'"""
PLANTED = {"stdio.stdout-clean", "tools.shape"}
SHARED = {"jsonrpc.parse-error", "jsonrpc.invalid-request", "pagination.invalid-cursor-code"}


@dataclass(frozen=True)
class Case:
    sdk: str
    inherited: set[str]
    own: set[str]


TYPESCRIPT = Case("TypeScript SDK 1", SHARED | {"jsonrpc.invalid-params"}, PLANTED | {"tools.unknown-tool-error"})
CASES = {
    "memory": TYPESCRIPT,
    "filesystem": TYPESCRIPT,
    "sequential-thinking": TYPESCRIPT,
    "time": Case("Python SDK 2", SHARED, PLANTED),
}


def problems(binary: Path, case: Case, command: list[str]) -> list[str]:
    words = ["--revision", "2025-11-25", "--allow-inherited", "--", "sh", "-c", PLANT, "sh", *command]
    finished, runs = caliper.run(binary, "server", words, 300)
    checks = [check for run in runs for check in run["checks"] if check["status"] in ("fail", "warn")]
    marks = {check["id"]: check.get("inherited", []) for check in checks}
    from_the_sdk = {id for id, sdks in marks.items() if case.sdk in sdks}
    found = [
        *(f"{id} is not inherited from {case.sdk}" for id in sorted(case.inherited - from_the_sdk)),
        *(f"{id} is not the server's own" for id in sorted(case.own) if marks.get(id) != []),
        *([] if finished.returncode == 1 else [f"exit {finished.returncode}, not 1"]),
    ]
    return [*found, finished.stdout] if found else []


def main(binary: Path, only: list[str]) -> int:
    known = subjects.load()
    failed = 0
    for server in only or CASES:
        failed += caliper.differs(f"{server:34}", problems(binary, CASES[server], known[server].command()))
    return 1 if failed else 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
