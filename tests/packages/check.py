#!/usr/bin/env python3
"""Install what `packaging/build DIR --archive` made, offline and with no Rust on PATH, and check real servers with it.

    check.py DIR

Run it as root, or under `unshare -r`.
"""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests" / "sdks"))

import caliper  # noqa: E402
import subjects  # noqa: E402

SCENARIO = "[[scenario]]\nid = 'my.sum'\nstep = [{ call = 'add', arguments = { a = 1, b = 2 }, expect = %s }]\n"
RIGHT, WRONG = (SCENARIO % f"{{ structuredContent.sum = {total} }}" for total in (3, 4))
# It takes half a second to save at the end of its input.
SAVING_SERVER = "echo >started; cat >/dev/null; sleep 0.5; echo >saved"


@dataclass(frozen=True)
class Place:
    packages: Path
    folder: Path
    # The only folder on PATH.
    programs: Path

    def run(self, *command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        """With stderr in stdout."""
        pipe, env = subprocess.PIPE, self.environment() | variables
        return subprocess.run(
            command, cwd=self.folder, env=env, stdout=pipe, stderr=subprocess.STDOUT, text=True, timeout=300
        )

    def environment(self) -> dict[str, str]:
        return {"PATH": str(self.programs), "HOME": str(self.folder)}

    def expect(self, status: int, text: str, *command: str | Path, **variables: str) -> Iterator[str]:
        ran = self.run(*command, **variables)
        if ran.returncode != status or text not in ran.stdout:
            yield f"{command} should end with {status} and {text!r}, but ended with {ran.returncode}:\n{ran.stdout}"

    def write_recipe(self, language: str, name: str) -> None:
        (recipe,) = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "scenarios.md").read_text(), re.DOTALL)
        (self.folder / name).write_text(recipe)

    def install_from_npm(self) -> Iterator[str]:
        (self.folder / "package.json").write_text("{}")
        yield from self.expect(0, "added 2 packages", "npm", "install", "--offline", *self.packages.glob("*.tgz"))


def python_packages() -> Path:
    return subjects.install("pip", [*subjects.load()["py1-stdio"].packages, "pytest==9.0.2"])


def node_packages() -> Path:
    return subjects.install("npm", [*subjects.load()["ts1-stdio"].packages, "vitest@3.2.4"])


def wheel(place: Place) -> Iterator[str]:
    place.run(sys.executable, "-m", "venv", "venv")
    (file,) = place.packages.glob("*.whl")
    yield from place.expect(0, "Successfully installed", "venv/bin/pip", "install", "--no-index", file)
    (libraries,) = python_packages().glob("lib/*/site-packages")
    script = subjects.HERE / "servers" / "py1.py"
    server = f"import runpy, sys\nsys.argv.append('stdio')\nrunpy.run_path({str(script)!r}, run_name='__main__')"
    (place.folder / "server.py").write_text(server)
    place.write_recipe("python", "test_mcp.py")
    (place.folder / "caliper.toml").write_text(WRONG)
    yield from place.expect(1, "expected 4 but got 3", "venv/bin/python", "-m", "pytest", PYTHONPATH=str(libraries))


def npm(place: Place) -> Iterator[str]:
    yield from place.install_from_npm()
    for package in (node_packages() / "node_modules").glob("[!.]*"):
        (place.folder / "node_modules" / package.name).symlink_to(package)
    shutil.copy(subjects.HERE / "servers" / "ts1.mjs", place.folder / "server.mjs")
    place.write_recipe("js", "mcp.test.mjs")
    (place.folder / "caliper.toml").write_text(RIGHT)
    yield from place.expect(0, "1 passed", "node", "node_modules/vitest/vitest.mjs", "run", NO_COLOR="1")
    (place.folder / "caliper.toml").write_text(WRONG)
    command = ["npx", "--offline", "mcp-caliper", "server", "--only", "my.*", "--", "node", "server.mjs", "a 'b\\"]
    yield from place.expect(1, "expected 4 but got 3", *command)
    shutil.rmtree(place.folder / "node_modules" / "@mcp-caliper")
    yield from place.expect(2, "is not installed", "node_modules/.bin/mcp-caliper", "--version")


def launcher(place: Place) -> Iterator[str]:
    """A host ends `watch` with TERM for the launcher alone. Ctrl-C reaches the binary too, and still counts once."""
    yield from place.install_from_npm()
    command = place.folder / "node_modules" / ".bin" / "mcp-caliper"
    ways: dict[str, Callable[[int], None]] = {
        "TERM": lambda process: os.kill(process, signal.SIGTERM),
        "Ctrl-C": lambda group: os.killpg(group, signal.SIGINT),
    }
    for name, stop in ways.items():
        (folder := place.folder / name).mkdir()
        server = ["sh", "-c", f"head -n 1; {SAVING_SERVER}"]
        with subprocess.Popen(
            [command, "watch", "--json", "report.json", "--", *server],
            cwd=folder,
            env=place.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        ) as watch:
            assert watch.stdin and watch.stdout
            watch.stdin.write(line := b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
            if (echoed := watch.stdout.readline()) != line:
                yield f"the host got {echoed!r}"
            time.sleep(0.2)
            stop(watch.pid)
            watch.wait(60)
        yield from (f"{name} left no {it}" for it in ("saved", "report.json") if not (folder / it).exists())


def static_binary(place: Place) -> Iterator[str]:
    """It runs where there is no C library at all."""
    (archive,) = place.packages.glob("*.tar.gz")
    with tarfile.open(archive) as opened:
        opened.extractall(place.folder, filter="data")
    root = archive.name.removesuffix(".tar.gz")
    script = f"mkdir {root}/dev && mount --rbind /dev {root}/dev && chroot {root} /mcp-caliper demo --only 'ping.*'"
    yield from place.expect(0, "Passed", "unshare", "--mount", "sh", "-c", script)


def action(place: Place) -> Iterator[str]:
    (archive,) = place.packages.glob("*.tar.gz")
    tag = archive.name.split("-")[2]
    (release := place.folder / "releases" / "download" / tag).mkdir(parents=True)
    shutil.copy(archive, release)
    shutil.copy(ROOT / "Cargo.toml", place.folder)
    scripts, outputs = ROOT / ".github" / "action", place.folder / "outputs"
    arch = "X64" if "x86_64" in archive.name else "ARM64"
    runner = {"RUNNER_OS": "Linux", "RUNNER_ARCH": arch, "GITHUB_OUTPUT": str(outputs)}
    download = [str(scripts / "download"), place.folder.as_uri()]
    yield from place.expect(0, "has no SHA256SUMS", *download, tag, "bin", **runner)
    yield from place.expect(0, f"main is not {tag}", *download, "main", "bin", **runner)
    for status, text, data in ((1, "FAILED", b"another file"), (0, "OK", archive.read_bytes())):
        (release / "SHA256SUMS").write_text(f"{hashlib.sha256(data).hexdigest()}  {archive.name}\n")
        yield from place.expect(status, text, *download, tag, "bin", **runner)
    args = """server --\n node -e 'fs.writeFileSync("words", JSON.stringify(process.argv))' C:\\a\\b "c 'd" '' $HOME"""
    runner |= {"CALIPER_ARGS": args, "CALIPER_OUT": "out"}
    yield from place.expect(2, "No verdict", scripts / "check", "bin/mcp-caliper", **runner)
    if (words := json.loads((place.folder / "words").read_text())[1:]) != ["C:\\a\\b", "c 'd", "", "$HOME"]:
        yield f"the server was given {words}"
    if outputs.read_text() != "found=true\nstatus=2\n":
        yield f"its outputs are {outputs.read_text()!r}"


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    python_packages(), node_packages()
    failed = 0
    with tempfile.TemporaryDirectory() as home:
        (programs := Path(home, "bin")).mkdir()
        shell = "sh bash cat head tail cut sed grep sleep mkdir tar gzip curl git sha256sum chroot mount unshare"
        for name in ["node", "npm", "npx", *shell.split()]:
            (programs / name).symlink_to(shutil.which(name) or sys.exit(f"{name} is not on PATH"))
        caliper.leave_the_network()
        for case in (wheel, npm, launcher, static_binary, action):
            (folder := Path(home, case.__name__)).mkdir()
            failed += caliper.differs(case.__name__, [*case(Place(Path(sys.argv[1]).resolve(), folder, programs))])
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
