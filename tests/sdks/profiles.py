#!/usr/bin/env python3
"""Regenerate `reports/sdks/`: what a bare server or client on each SDK does. `bare/sdks.toml` lists them.

    profiles.py BINARY [--resume] [FAMILY…]

Each report is kept in `target/profiles/`. Naming families runs only those again, and `--resume` runs only what has
no report. The subjects have loopback as their only network, so this needs Linux, and root or `unshare -r`.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import caliper
import subjects

ROOT = subjects.HERE.parent.parent
BARE = subjects.HERE / "bare"
DATA = ROOT / "reports" / "sdks"
REPORTS = ROOT / "target" / "profiles"
# The transport of each other way to write a server.
VARIANTS = {"stateless": "http", "low-level": "stdio", "low-level-http": "http"}
# With more, a slow start looks like a hang.
AT_ONCE = 2


@dataclass(frozen=True)
class Release:
    family: str
    sdk: str
    version: str


@dataclass(frozen=True)
class Trial:
    release: Release
    # Trials of one name share their report.
    name: str
    # A profile has all the findings of one program, and of several programs those that they have in common.
    program: str
    role: str
    transport: str
    command: list[str]

    @property
    def report(self) -> Path:
        return REPORTS / f"{self.name}.json"


def bare_trials(entry: dict[str, Any]) -> Iterator[Trial]:
    installer, role = subjects.installer_of(entry), entry.get("role", "server")
    script = subjects.HERE / entry["script"] if "script" in entry else None
    for version in entry["versions"]:
        packages = [package.format(version=version) for package in entry[installer]]
        command = subjects.Subject("", installer, packages, script, entry.get("bin"), [], role, []).command()
        release = Release(entry["family"], entry["sdk"], version)
        for mode in entry["modes"]:
            name = f"{entry['family']}-{version}-{role}-{script.stem if script else entry['bin']}-{mode}"
            last = mode if role == "server" else "--timeout=5"
            transport = VARIANTS.get(mode, mode)
            yield Trial(release, name, "bare", role, transport, [*command, last])


def shared_trials(entry: dict[str, Any], programs: dict[str, Any]) -> Iterator[Trial]:
    for name in entry["programs"]:
        program, release = programs[name], Release(entry["family"], entry["sdk"], entry["version"])
        installer = subjects.installer_of(program)
        path = subjects.install(installer, program[installer]) / program["path"]
        path.chmod(0o755)
        for transport in ("stdio", "http"):
            words = [word.format(program=path, here=BARE, port="{port}") for word in shlex.split(program[transport])]
            yield Trial(release, f"{name}-{transport}", name, "server", transport, words)


def trials() -> list[Trial]:
    """Install every subject, and return what there is to run."""
    manifest = tomllib.loads((BARE / "sdks.toml").read_text())
    bare = [trial for entry in manifest["bare"] for trial in bare_trials(entry)]
    return bare + [trial for entry in manifest["shared"] for trial in shared_trials(entry, manifest["programs"])]


def run(binary: Path, trial: Trial) -> None:
    caliper.save_report(binary, trial.role, trial.transport, trial.command, trial.report)
    print(trial.name, "ok" if trial.report.exists() else "got no verdict", flush=True)


def profiles(binary: Path, release: Release, own: list[Trial]) -> list[dict[str, Any]]:
    programs = dict.fromkeys(trial.program for trial in own)
    reports = [[str(trial.report) for trial in own if trial.program == program] for program in programs]
    printed = subprocess.run([binary, "profile", *map(",".join, reports)], check=True, stdout=subprocess.PIPE).stdout
    return [{"sdk": release.sdk, "version": release.version, **profile} for profile in json.loads(printed)]


def write(family: str, own: list[dict[str, Any]]) -> None:
    """With a line for each finding, so that a change is easy to review. A pass counts only where a release fails."""
    found = {finding["id"] for profile in own for finding in profile["findings"]}
    entries = []
    for profile in own:
        findings = ",".join(f"\n  {json.dumps(finding, ensure_ascii=False)}" for finding in profile.pop("findings"))
        habits, passes = profile.pop("habits"), [check for check in profile.pop("passes") if check in found]
        rest = f'"habits": {json.dumps(habits)},\n "passes": {json.dumps(passes)},\n "findings": [{findings}]'
        entries.append(f"{json.dumps(profile)[:-1]},\n {rest}}}")
    (DATA / f"{family}.json").write_text("[\n" + ",\n".join(entries) + "\n]\n")


def regenerate(binary: Path, families: list[str], *, resume: bool) -> None:
    everything = trials()
    if unknown := set(families) - {trial.release.family for trial in everything}:
        sys.exit(f"no such family: {', '.join(sorted(unknown))}")
    chosen = [trial for trial in everything if not families or trial.release.family in families]
    caliper.leave_the_network()
    REPORTS.mkdir(parents=True, exist_ok=True)
    due = {trial.name: trial for trial in chosen if not (resume and trial.report.exists())}
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(lambda trial: run(binary, trial), due.values()))
    if missing := [trial.name for trial in chosen if not trial.report.exists()]:
        sys.exit(f"not written, as these got no verdict: {', '.join(missing)}")
    by_family: dict[str, list[dict[str, Any]]] = {}
    for release in dict.fromkeys(trial.release for trial in chosen):
        own = [trial for trial in chosen if trial.release == release]
        by_family.setdefault(release.family, []).extend(profiles(binary, release, own))
    for family, found in by_family.items():
        write(family, found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("families", nargs="*")
    options = parser.parse_intermixed_args()
    regenerate(options.binary.resolve(), options.families, resume=options.resume)
