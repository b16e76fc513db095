"""The subjects of the compatibility matrix: how each is installed, and how it is run in isolation."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import caliper
import subjects

Table = Literal["server", "third-party", "client"]
# Several third-party servers need this release or a later one.
NODE = "nodejs=22"


@dataclass(frozen=True)
class Launch:
    command: list[str]
    env: dict[str, str]


@dataclass(frozen=True)
class Target:
    name: str
    table: Table
    transport: str
    subject: subjects.Subject
    # The rest is for the real programs of `programs.toml`.
    path: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    lacks: str | None = None
    sdk: str | None = None

    def install(self) -> Launch:
        env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "DO_NOT_TRACK": "1", **self.env}
        if self.path is None:
            return Launch(self.subject.command(), env)
        if self.table == "third-party" and self.subject.installer == "npm":
            env["PATH"] = f"{subjects.install('conda', [NODE]) / 'env' / 'bin'}{os.pathsep}{env['PATH']}"
        return Launch([str(self.program()), *self.subject.args], env)

    def program(self) -> Path:
        [program] = subjects.install(self.subject.installer, self.subject.packages).glob(str(self.path))
        # The install script that would do this is not run.
        program.chmod(0o755)
        return program

    def built_on(self) -> str | None:
        """The Go SDK and its release, from the list of modules that Go puts in a program."""
        if self.sdk is None:
            return None
        found = re.search(rf"\ndep\t{re.escape(self.sdk)}\tv(\S+)".encode(), self.program().read_bytes())
        if found is None:
            sys.exit(f"{self.name} is not built on {self.sdk}")
        return f"{self.sdk.removeprefix('github.com/')} {found[1].decode()}"


def real_program(entry: dict[str, Any], table: Table, transport: str) -> Target:
    words = shlex.split(f"{entry['command']} {entry.get(transport, '')}")
    path, *args = (word.format(here=subjects.HERE, port="{port}") for word in words)
    installer = subjects.installer_of(entry)
    subject = subjects.Subject(entry["name"], installer, entry[installer], None, None, args, "server", [transport])
    env, lacks, sdk = entry.get("env", {}), entry.get("lacks"), entry.get("sdk")
    return Target(entry["name"], table, transport, subject, path, env, lacks, sdk)


def load() -> Iterator[Target]:
    programs = tomllib.loads((subjects.HERE / "programs.toml").read_text())
    for subject in subjects.load("servers").values():
        yield Target(subject.id, "server", subject.transports[0], subject)
    for entry in programs["go"]:
        for transport in ("stdio", "http"):
            yield replace(real_program(entry, "server", transport), name=f"{entry['name']}-{transport}")
    for entry in programs["third-party"]:
        yield real_program(entry, "third-party", "stdio")
    for subject in subjects.load("clients").values():
        for transport in subject.transports:
            yield Target(f"{subject.id}-{transport}", "client", transport, subject)


def run(binary: Path, target: Target, launch: Launch, report: Path) -> None:
    """Save the report, and the output beside it. Without a verdict, no report is left."""
    # A network namespace belongs to a thread, so rows that run at once cannot reach each other.
    caliper.leave_the_network()
    role = target.subject.role
    revisions = [] if target.table == "third-party" else ["--revision", "all"]
    report.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, home, temp, saved = (Path(scratch, name) for name in ("folder", "home", "tmp", "report.json"))
        for empty in (folder, home, temp):
            empty.mkdir()
        options = [*revisions, "--json", str(saved), *caliper.target(role, target.transport)]
        with report.with_suffix(".txt").open("w") as output:
            finished = subprocess.run(
                [binary, role, *options, "--", *launch.command],
                cwd=folder,
                env={**launch.env, "HOME": str(home), "TMPDIR": str(temp)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                check=False,
            )
        if finished.returncode in (0, 1):
            shutil.move(saved, report)
