#!/usr/bin/env python3
"""Compare the rate of `fuzz` with a bare loop that replays the same messages, and with mcp-fuzzer.

    fuzz_rate.py BINARY
"""

import contextlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import subjects

SECONDS = 20
# The bare loop gets its best window. With none, the server's backlog slows it to a fraction.
WINDOWS = (32, 128, 512)
MARK = b'\n{"jsonrpc":"2.0","id":"replayed","method":"ping"}\n'
SEARCH_RATE = re.compile(r"\((\d+) a second\)")
METHOD = re.compile(rb'"method":\s*"([^"]*)"')


def recorded(server: list[str], folder: Path) -> Path:
    """A program that is the server, and keeps what each of its processes is sent in a file of `folder`."""
    folder.mkdir()
    program = folder.with_suffix(".sh")
    program.write_text(f"#!/bin/bash\nexec {shlex.join(server)} < <(exec tee {shlex.quote(str(folder))}/$$)\n")
    program.chmod(0o700)
    return program


def replay(server: list[str], stream: bytes, window: int) -> float:
    """The seconds that a started server takes over the stream, with two windows of lines in flight."""
    messages = stream.split(b"\n")
    windows = [b"\n".join(messages[at : at + window]) + MARK for at in range(0, len(messages), window)]
    process = subprocess.Popen(server, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    # Some streams end the server before it has read them.
    with contextlib.suppress(BrokenPipeError), process, ThreadPoolExecutor(1) as writer:
        stdin, stdout = process.stdin, process.stdout
        assert stdin and stdout
        marks = (line for line in stdout if b'"replayed"' in line)

        def send(data: bytes) -> None:
            stdin.write(data)
            stdin.flush()

        send(MARK)
        next(marks)
        started = time.monotonic()
        writer.submit(send, windows[0])
        for following in [*windows[1:], b""]:
            writer.submit(send, following)
            next(marks, None)
        seconds = time.monotonic() - started
        process.kill()
    return seconds


def streams(folder: Path) -> list[bytes]:
    return [path.read_bytes() for path in folder.iterdir()]


def lines(folder: Path) -> int:
    return sum(stream.count(b"\n") for stream in streams(folder))


def rival_rate(server: list[str], folder: Path) -> float:
    """Lines a second from the first process's start to the last write, so that its own start and report are free."""
    fuzzer = subjects.install("pip", ["mcp-fuzzer==0.7.0"]) / "bin" / "mcp-fuzzer"
    sent = folder / "theirs"
    options = ["--protocol", "stdio", "--mode", "protocol", "--runs-per-type", "300", "--no-network"]
    command = [str(fuzzer), *options, "--fs-root", str(folder), "--endpoint", str(recorded(server, sent))]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not lines(sent):
            time.sleep(0.01)
        started = time.time()
    return lines(sent) / (max(path.stat().st_mtime for path in sent.iterdir()) - started)


def main(binary: Path, folder: Path) -> None:
    server, sent = subjects.load()["ts1-stdio"].command(), folder / "ours"
    options = ["--time", f"{SECONDS}s", "--seed", "1", "--json", "report.json"]
    subprocess.run([binary, "fuzz", *options, "--", recorded(server, sent)], cwd=folder, check=False)
    [run] = json.loads((folder / "report.json").read_text())["runs"]
    [ours] = map(int, SEARCH_RATE.findall("\n".join(run["notes"])))
    overall = lines(sent) / run["seconds"]
    bare = lines(sent) / min(sum(replay(server, stream, window) for stream in streams(sent)) for window in WINDOWS)
    rival = rival_rate(server, folder)
    [(method, count)] = Counter(name for stream in streams(sent) for name in METHOD.findall(stream)).most_common(1)
    print(f"fuzz: {ours} messages/s while searching")
    print(f"with its {len(streams(sent))} starts, confirming and shrinking: {overall:.0f}/s")
    print(f"a bare loop: {bare:.0f}/s; we reach {ours / bare:.0%} of it while searching, {overall / bare:.0%} in all")
    print(f"mcp-fuzzer: {rival:.0f}/s; we reach {ours / rival:.1f} times that")
    print(f"the commonest method: {method.decode()}, {count / lines(sent):.0%}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
