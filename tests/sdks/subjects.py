#!/usr/bin/env python3
"""Real implementations to run against: install one from pinned packages, and give its command.

    subjects.py ID      prints the command

Each folder here has a `subjects.json`. An entry has an `id`; its packages, under `npm` or `pip`; a
`script` in that folder, or a `bin` that the packages install; and optionally `args`. With `cargo`, the
`bin` is one of `examples/rmcp`, whose lock file pins the packages, or the `script` is a manifest.
"""

import fcntl
import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

HERE = Path(__file__).resolve().parent
CACHE = Path.home() / ".cache" / "mcp-subjects"

Installer = Literal["npm", "pip", "cargo", "conda"]


@dataclass(frozen=True)
class Subject:
    id: str
    installer: Installer
    packages: list[str]
    script: Path | None
    bin: str | None
    args: list[str]
    role: Literal["server", "client"]
    # The one that a server is started on, or all that a client has.
    transports: list[str]

    def versions(self) -> list[str]:
        return [" ".join(re.split("==|(?<=.)@", package)) for package in self.packages]

    def command(self) -> list[str]:
        """Install the packages if need be, and return the command line."""
        if self.installer == "cargo" and self.script:
            return [str(build_crate(self.script, self.packages)), *self.args]
        if self.installer == "cargo":
            return [str(build_example() / str(self.bin)), *self.args]
        home = install(self.installer, self.packages)
        if self.script is None:
            programs = home / ("node_modules/.bin" if self.installer == "npm" else "bin")
            return [str(programs / str(self.bin)), *self.args]
        if self.installer == "pip":
            return [str(home / "bin" / "python"), str(self.script), *self.args]
        # Node resolves imports from the script's own folder.
        source = self.script.read_bytes()
        copy = home / f"{digest(source)[:8]}-{self.script.name}"
        if not copy.exists():
            copy.write_bytes(source)
        return ["node", str(copy), *self.args]


def installer_of(entry: dict[str, Any]) -> Installer:
    return "npm" if "npm" in entry else "pip" if "pip" in entry else "cargo"


def load(folder: str = "*") -> dict[str, Subject]:
    subjects = {}
    for manifest in sorted(HERE.glob(f"{folder}/subjects.json")):
        for entry in json.loads(manifest.read_text()):
            installer = installer_of(entry)
            subjects[entry["id"]] = Subject(
                id=entry["id"],
                installer=installer,
                packages=entry[installer],
                script=manifest.parent / entry["script"] if "script" in entry else None,
                bin=entry.get("bin"),
                args=entry.get("args", []),
                role="client" if "transports" in entry else "server",
                transports=entry.get("transports", [entry.get("transport", "stdio")]),
            )
    return subjects


def build_example() -> Path:
    """Return the folder of the programs of `examples/rmcp`."""
    root = HERE.parent.parent
    manifest, target = root / "examples" / "rmcp" / "Cargo.toml", root / "target"
    places = ["--manifest-path", str(manifest), "--target-dir", str(target)]
    subprocess.run(["cargo", "build", "--quiet", "--locked", *places], check=True)
    return target / "debug"


def build_crate(manifest: Path, packages: list[str]) -> Path:
    """Return the program of a copy of this crate, in which these releases replace the pinned ones."""
    home = CACHE / f"cargo-{'-'.join(packages)}"
    shutil.copytree(manifest.parent, home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("Cargo.lock"))
    text = manifest.read_text()
    for name, _, version in (package.partition("@") for package in packages):
        text = re.sub(rf'(?m)^({name} = {{ version = "=)[^"]+', rf"\g<1>{version}", text)
    (home / manifest.name).write_text(text)
    places = ["--path", str(home), "--root", str(home), "--target-dir", str(CACHE / "cargo-target")]
    subprocess.run(["cargo", "install", "--quiet", "--debug", "--force", *places], check=True)
    return next((home / "bin").iterdir())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def install(installer: Installer, packages: list[str]) -> Path:
    """Return a folder that holds exactly these packages."""
    home = CACHE / f"{installer}-{digest(' '.join(sorted(packages)).encode())[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{home.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "ready").exists():
            shutil.rmtree(home, ignore_errors=True)
            home.mkdir()
            for step in install_steps(installer, packages, home):
                subprocess.run(step, check=True, stdout=sys.stderr)
            (home / "ready").touch()
    return home


def install_steps(installer: Installer, packages: list[str], home: Path) -> list[list[str]]:
    if installer == "npm":
        quietly = ["--silent", "--ignore-scripts", "--no-audit", "--no-fund"]
        return [["npm", "install", "--prefix", str(home), *quietly, *packages]]
    if installer == "conda":
        channel = ["--override-channels", "--channel", "conda-forge"]
        return [["micromamba", "create", "--quiet", "--yes", "--prefix", str(home / "env"), *channel, *packages]]
    python = str(home / "bin" / "python")
    return [[sys.executable, "-m", "venv", str(home)], [python, "-m", "pip", "install", "-q", *packages]]


if __name__ == "__main__":
    known = load()
    if len(sys.argv) != 2 or sys.argv[1] not in known:
        sys.exit(f"usage: subjects.py ID, where ID is one of {', '.join(known)}")
    print(shlex.join(known[sys.argv[1]].command()))
