#!/usr/bin/env python3
"""Build mcp-caliper for Windows, and run it under Wine against Windows' Node and the TypeScript SDK.

    check.py [CASE…]

It needs micromamba, and Debian's `wine wine64 gcc-mingw-w64-x86-64-win32`. Run it as root, or under `unshare -r`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests" / "sdks"), str(ROOT / "packaging")]

import caliper  # noqa: E402
import formats  # noqa: E402
import release  # noqa: E402
import subjects  # noqa: E402

CROSS = ROOT / "target" / "cross"
BINARY = CROSS / "x86_64-pc-windows-gnu" / "debug" / "mcp-caliper.exe"
NODE = CROSS / "node-windows"
QUICK = ["--revision", "2025-11-25", "--timeout", "60s"]
TIME_LIMIT = 900


def windows_path(path: Path | str) -> str:
    return "Z:" + str(path).replace("/", "\\")


@dataclass(frozen=True)
class Ran:
    status: int
    output: str
    checks: dict[str, dict[str, Any]]

    def problems(self, status: int, text: str = "", **verdicts: list[str]) -> Iterator[str]:
        """`verdicts` has the ids that are to end with `passed`, `warned` and so on."""
        if self.status != status or text not in self.output:
            yield f"expected status {status} and {text!r}, got status {self.status}:\n{self.output}"
        for verdict, ids in verdicts.items():
            for name in ids:
                check = self.checks.get(name, {})
                if check.get("status") != verdict.removesuffix("ed"):
                    yield f"{name} has not {verdict}: {check.get('message')}"


@dataclass(frozen=True)
class Windows:
    folder: Path
    server: list[str]
    client: list[str]

    def run(self, verb: str, *words: str, command: tuple[str, ...] = (str(BINARY),)) -> Ran:
        report, log = self.folder / "report.json", self.folder / "output.txt"
        report.unlink(missing_ok=True)
        (self.folder / "input.txt").touch()
        # Wine's own processes would keep a pipe open.
        with log.open("wb") as output, (self.folder / "input.txt").open("rb") as given:
            line = ["wine", *command, verb, "--json", report.name, *words]
            ended = subprocess.run(line, cwd=self.folder, stdin=given, stdout=output, stderr=output, timeout=TIME_LIMIT)
        runs = json.loads(report.read_text())["runs"] if report.exists() else []
        return Ran(ended.returncode, log.read_text(), {check["id"]: check for run in runs for check in run["checks"]})

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, newline="\r\n")

    def leftovers(self) -> Iterator[str]:
        tasks = subprocess.run(["wine", "wmic", "process", "get", "caption"], capture_output=True).stdout
        for name in (b"node.exe", b"mcp-caliper"):
            if name in tasks.replace(b"\0", b""):
                yield f"{name.decode()} is still running"
        for path in Path(os.environ["WINEPREFIX"]).glob("drive_c/users/*/**/mcp-caliper-*"):
            yield f"{path.name} is left in the temporary folder"


def demo(windows: Windows) -> Iterator[str]:
    yield from windows.run("demo").problems(0, "Passed: nothing wrong")


def stdio_server(windows: Windows) -> Iterator[str]:
    ran = windows.run("server", "--host", "typescript-sdk-1", *QUICK, "--", *windows.server, "stdio")
    yield from ran.problems(0, "3 of 3 tools worked", passed=["stdio.exit-on-eof-legacy", "host.environment"])


def http_server(windows: Windows) -> Iterator[str]:
    words = ["--only", "session.*", *caliper.target("server", "http"), "--", *windows.server, "http"]
    yield from windows.run("server", *QUICK, *words).problems(0, " passed")


def batch_file(windows: Windows) -> Iterator[str]:
    """It is found without its extension, its arguments stay whole, and the rerun line is PowerShell's."""
    windows.write("my tools/notes.cmd", '@echo off\nnode "%~dp0log.js" %*\n' + " ".join([*windows.server, "stdio\n"]))
    windows.write("my tools/log.js", "require('fs').writeFileSync('words.json', JSON.stringify(process.argv.slice(2)))")
    step = "{ call = 'add', arguments = { a = 1, b = 2 }, expect.structuredContent.sum = 4 }"
    windows.write("own.toml", f"\ufeff[[scenario]]\nid = 'my.sum'\nstep = [{step}]\n")
    words = ["two words", "a&b", r"C:\notes"]
    ran = windows.run("server", *QUICK, "--settings", "own.toml", "--only", "my.*", "--", r"my tools\notes", *words)
    yield from ran.problems(1, "expected 4 but got 3")
    if (given := json.loads((windows.folder / "words.json").read_text())) != words:
        yield f"the batch file was given {given}"
    if not (rerun := ran.checks["my.sum"]["rerun"]).endswith(r'"--" "my tools\notes" "two words" "a&b" C:\notes'):
        yield f"the rerun line is {rerun}"


def npx(windows: Windows) -> Iterator[str]:
    windows.write("package.json", "{}")
    windows.write("node_modules/.bin/notes", "")
    windows.write("node_modules/.bin/notes.cmd", "@" + " ".join([*windows.server, "%*\n"]))
    ran = windows.run("server", *QUICK, "--only", "tools.shape", "--", "npx", "--offline", "notes", "stdio")
    yield from ran.problems(0, passed=["tools.shape"])


def stdio_client(windows: Windows) -> Iterator[str]:
    """It cannot send TERM, which is not held against it."""
    ran = windows.run("client", *QUICK, "--transport", "stdio", "--only", "stdio.*", "--", *windows.client)
    passed = ["stdio.shutdown-closes-stdin", "stdio.shutdown-escalates", "stdio.split-writes", "stdio.stdin-clean"]
    yield from ran.problems(0, passed=passed)


def watch(windows: Windows) -> Iterator[str]:
    opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening})
    windows.write("input.txt", request + "\n")
    yield from windows.run("watch", "--", *windows.server, "stdio").problems(0, '"serverInfo":{"name":"ts1"')


def time_out(windows: Windows) -> Iterator[str]:
    """The server ignores its input and the end of it, below a batch file."""
    windows.write("silent.cmd", '@node -e "setTimeout(() => {}, 600000)"\n')
    yield from windows.run("server", "--timeout", "3s", "--", "silent").problems(2, "no response to initialize in 3 s")


def crash(windows: Windows) -> Iterator[str]:
    windows.write("crash.js", "process.exit(0xC0000005 | 0)")
    yield from windows.run("server", "--", "node", "crash.js").problems(2, "died of exception 0xC0000005")


def npm_launcher(windows: Windows) -> Iterator[str]:
    platform = next(platform for platform in release.PLATFORMS if platform.system == "Windows")
    built, packages = release.Release.of_checkout(platform, BINARY), windows.folder / "node_modules"
    for name, write in (("mcp-caliper", formats.write_launcher), (platform.npm_name, formats.write_npm_binary)):
        shutil.unpack_archive(write(built, windows.folder), windows.folder)
        (packages / name).parent.mkdir(parents=True, exist_ok=True)
        (windows.folder / "package").rename(packages / name)
    launcher = ("node", r"node_modules\mcp-caliper\launcher.mjs")
    words = ["--strict", "--only", "jsonrpc.parse-error", "--", *windows.server, "stdio"]
    yield from windows.run("server", *QUICK, *words, command=launcher).problems(1, warned=["jsonrpc.parse-error"])


CASES: list[Callable[[Windows], Iterator[str]]] = [
    *(demo, stdio_server, http_server, batch_file, npx),
    *(stdio_client, watch, time_out, crash, npm_launcher),
]


def main() -> int:
    chosen = [case for case in CASES if case.__name__ in sys.argv[1:] or len(sys.argv) == 1]
    if len(chosen) < len(sys.argv) - 1:
        sys.exit(f"{__doc__}\nThe cases are {', '.join(case.__name__ for case in CASES)}.")
    subprocess.run([ROOT / ".ci" / "cross-rust", ROOT / "tests" / "wine" / "build"], check=True)
    if not NODE.exists():
        conda = ["--override-channels", "--channel", "conda-forge", "--platform", "win-64", "--no-deps", "nodejs=20"]
        subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", str(NODE), *conda], check=True)
    known = subjects.load()
    (_, server, _), (_, client, *options) = known["ts1-stdio"].command(), known["ts1-client"].command()
    caliper.leave_the_network()
    failed = 0
    with tempfile.TemporaryDirectory() as prefix:
        os.environ.update(WINEPREFIX=prefix, WINEDEBUG="-all", WINEPATH=windows_path(NODE))
        try:
            subprocess.run(["winecfg", "-v", "win10"], check=True, stderr=subprocess.DEVNULL)
            shutil.copy(BINARY.with_name("bcryptprimitives.dll"), Path(prefix, "drive_c", "windows", "system32"))
            for case in chosen:
                folder, started = Path(prefix, "drive_c", case.__name__), time.monotonic()
                folder.mkdir()
                windows = Windows(folder, ["node", windows_path(server)], ["node", windows_path(client), *options])
                problems = [*case(windows), *windows.leftovers()]
                failed += caliper.differs(f"{case.__name__} ({time.monotonic() - started:.0f} s)", problems)
        finally:
            # It ends the processes of this prefix only.
            subprocess.run(["wineserver", "--kill"], check=False)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
