#!/usr/bin/env python3
"""Regenerate the compatibility matrix in `reports/published/`, from the pinned subjects here.

    publish.py BINARY [--resume] [--jobs N] [ROW…]

Each row's report and output are kept in `target/published/`. Naming rows runs only those again, and `--resume` runs
only those that have no report. A failure, or a host's rejection, is published only if `readings.toml` has a reading
of it. The subjects have loopback as their only network, so this needs Linux, and root or `unshare -r`.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import matrix
import matrix_markdown
import matrix_page
import subjects
import targets

ROOT = subjects.HERE.parent.parent
PUBLISHED = ROOT / "reports" / "published"
REPORTS = ROOT / "target" / "published"


def report_of(target: targets.Target) -> Path:
    return REPORTS / f"{target.name}.json"


def run_all(binary: Path, due: list[targets.Target], jobs: int) -> None:
    def run(target: targets.Target, launch: targets.Launch) -> None:
        started = time.monotonic()
        targets.run(binary, target, launch, report_of(target))
        outcome = "ran" if report_of(target).exists() else "got no verdict"
        print(f"{target.name:24} {outcome} in {time.monotonic() - started:.0f} s", flush=True)

    # Installing needs the network, and would slow the starts that are timed.
    launches = [(target, target.install()) for target in due]
    REPORTS.mkdir(parents=True, exist_ok=True)
    servers = [pair for pair in launches if pair[0].table != "client"]
    clients = [pair for pair in launches if pair[0].table == "client"]
    # A server's run is mostly waiting, but a client's starts several processes at a time.
    for batch, at_once in ((servers, jobs), (clients, max(1, jobs // 2))):
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(lambda pair: run(*pair), batch))


def host_of(host: dict[str, Any]) -> matrix.Host:
    losses = [it["check"] for it in host.get("impacts", []) if it["effect"].startswith("loses") and "doubt" not in it]
    return matrix.Host(host["title"], host["verdict"], list(dict.fromkeys(losses or host["checks"])))


def row_of(binary: Path, target: targets.Target, badges: Path) -> matrix.Row:
    """Put the row's badge in that folder. Its cells are the badges' words, so both follow one formula."""
    report = json.loads(report_of(target).read_text())
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([binary, "report", "--out", folder, report_of(target)], check=True, stdout=subprocess.DEVNULL)
        for kind in ("svg", "json"):
            shutil.copy(Path(folder, "badges", f"overall.{kind}"), badges / f"{target.name}.{kind}")
        words = {path.stem: json.loads(path.read_text())["message"] for path in Path(folder).glob("badges/*.json")}
    breaches = [
        matrix.Breach(check["id"], run["revision"], check["status"] == "fail", "inherited" in check, check["spec"])
        for run in report["runs"]
        for check in run["checks"]
        if check["status"] in ("fail", "warn") and check["level"] != "advice"
    ]
    hosts = [host_of(host) for run in report["runs"] for host in run.get("hosts", [])]
    return matrix.Row(
        name=target.name,
        table=target.table,
        packages=target.subject.versions(),
        transport=target.transport,
        built_on=target.built_on(),
        lacks=target.lacks,
        cells={name: message for name, message in words.items() if name[0].isdigit()},
        tools=words.get("tools", "–"),
        breaches=breaches,
        hosts=sorted(hosts, key=lambda host: host.title.lower()) if target.table == "third-party" else [],
        day=report["started"].partition("T")[0],
        caliper=report["caliper"],
    )


def publish(binary: Path, everything: list[targets.Target]) -> None:
    if missing := [target.name for target in everything if not report_of(target).exists()]:
        sys.exit(f"not published, as these rows have no report in {REPORTS}: {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as folder:
        (badges := Path(folder, "badges")).mkdir()
        rows = [row_of(binary, target, badges) for target in everything]
        whole = matrix.with_readings(rows, PUBLISHED / "readings.toml")
        if unread := whole.unread():
            advice = "Add the readings and pass --resume, or name these rows to run them again."
            sys.exit("\n".join(["not published, as readings.toml has no reading of these:", *unread, advice]))
        shutil.rmtree(PUBLISHED / "badges", ignore_errors=True)
        shutil.copytree(badges, PUBLISHED / "badges")
    (PUBLISHED / "README.md").write_text(matrix_markdown.render(whole))
    (PUBLISHED / "index.html").write_text(matrix_page.render(whole))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("--jobs", type=int, default=4, help="servers at a time, and half as many clients (default: 4)")
    parser.add_argument("rows", nargs="*")
    options = parser.parse_intermixed_args()
    binary, everything = options.binary.resolve(), list(targets.load())
    if unknown := set(options.rows) - {target.name for target in everything}:
        sys.exit(f"no such row: {', '.join(sorted(unknown))}")
    chosen = [target for target in everything if not options.rows or target.name in options.rows]
    run_all(binary, [it for it in chosen if not (options.resume and report_of(it).exists())], options.jobs)
    publish(binary, everything)


if __name__ == "__main__":
    main()
