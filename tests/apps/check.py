#!/usr/bin/env python3
"""Fuzz the servers in this folder: each bug has to be found and shrunk, and without one nothing may be found.

    check.py BINARY [--time 60s] [--seed 1] [BUG…]

`clean` stands for the servers without a bug. The default is that, and every bug in `bugs.json`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
MAY_WRITE = ["--call", "*", "--disposable"]


@dataclass(frozen=True)
class Bug:
    id: str
    app: str
    read_only: bool
    steps: int


@dataclass(frozen=True)
class Finding:
    id: str
    message: str
    steps: int


def findings(command: list[str], app: str, *bug: str) -> list[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        server = [sys.executable, str(HERE / f"{app}.py"), *bug]
        subprocess.run(
            [*command, "--json", str(report), "--", *server], cwd=folder, capture_output=True, timeout=900, check=False
        )

        def steps(case: str | None) -> int:
            return len(tomllib.loads(Path(folder, case).read_text())["step"]) if case else 0

        checks = [check for run in json.loads(report.read_text())["runs"] for check in run["checks"]]
        if not checks:
            sys.exit(f"no run on {app}: {report.read_text()}")
        red = [check for check in checks if check["status"] in ("fail", "warn")]
        return [Finding(check["id"], check["message"], steps(check.get("reproducer"))) for check in red]


def is_found(fuzz: list[str], bug: Bug) -> bool:
    found = findings([*fuzz, "--max-findings", "1", *([] if bug.read_only else MAY_WRITE)], bug.app, bug.id)
    holds = any(it.id.startswith("app.") and 0 < it.steps <= 2 * bug.steps + 2 for it in found)
    print(f"{bug.id:28} {'ok' if holds else 'DIFFERS'}", *(f"{it.id} in {it.steps} steps" for it in found), flush=True)
    return holds


def is_clean(command: list[str], app: str) -> bool:
    found = [it for it in findings([*command, *MAY_WRITE], app) if it.id.startswith("app.")]
    print(f"{app + ' ' + command[1]:28} {'DIFFERS' if found else 'ok'}", *found, flush=True)
    return not found


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("binary", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("bugs", nargs="*")
    parser.add_argument("--time", default="60s")
    parser.add_argument("--seed", default="1")
    args = parser.parse_intermixed_args()
    listed = json.loads((HERE / "bugs.json").read_text())
    bugs = {it["id"]: Bug(it["id"], it["app"], it["read_only"], it["steps"]) for it in listed}
    if unknown := set(args.bugs) - {"clean", *bugs}:
        parser.error(f"no such bug: {', '.join(sorted(unknown))}")
    fuzz = [args.binary, "fuzz", "--time", args.time, "--seed", args.seed]
    held = [is_found(fuzz, bugs[name]) for name in args.bugs or bugs if name != "clean"]
    if not args.bugs or "clean" in args.bugs:
        apps = sorted({bug.app for bug in bugs.values()})
        held += [is_clean(command, app) for app in apps for command in ([args.binary, "server"], fuzz)]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
