"""Runs mcp-caliper, and reads its report."""

import ctypes
import fcntl
import json
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

PATHS = {"http": "mcp", "sse": "sse"}
CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1


def run(
    binary: Path, verb: str, words: Sequence[str], seconds: float, env: Mapping[str, str] | None = None
) -> tuple[subprocess.CompletedProcess[str], list[dict[str, Any]]]:
    """Return how it ended, with all its output as stdout, and the runs of its report."""
    # An empty folder, so that no caliper.toml is read and no subject writes into the checkout.
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        finished = subprocess.run(
            [binary, verb, "--json", report, *words],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=seconds,
            check=False,
        )
        return finished, json.loads(report.read_text())["runs"] if report.exists() else []


def target(role: str, transport: str) -> list[str]:
    """The options that say how a subject is reached."""
    if role == "client":
        return ["--transport", transport]
    return ["--url", f"http://127.0.0.1:{{port}}/{PATHS[transport]}"] if transport in PATHS else []


def save_report(binary: Path, role: str, transport: str, command: Sequence[str], report: Path) -> None:
    """Check every revision. Without a verdict, no report is left, and the output is shown."""
    words = [str(binary), role, "--revision", "all", "--json", str(report), *target(role, transport), "--", *command]
    with tempfile.TemporaryDirectory() as folder:
        finished = subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode not in (0, 1):
        report.unlink(missing_ok=True)
        print(finished.stdout, file=sys.stderr)


def leave_the_network() -> None:
    """Give this process and its children loopback as their only network."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
        sys.exit("cannot make a network namespace: run as root, or under `unshare -r`")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def differs(name: str, problems: Sequence[str]) -> bool:
    """Print how one case came out, and return whether it has problems."""
    print(f"{name} {'DIFFERS' if problems else 'ok'}", *problems, sep="\n", flush=True)
    return bool(problems)
