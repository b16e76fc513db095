#!/usr/bin/env python3
"""Regenerate the compatibility matrix in `reports/published/`, from the pinned subjects here.

    publish.py BINARY [--resume] [ROW…]

Each row's report is kept in `target/published/`. Naming rows runs only those again, and `--resume` runs
only those that have no report. A failure is published only if `readings.toml` has a reading of it.
Unless rows are named, `profiles.py` then runs too.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import caliper
import matrix
import profiles
import subjects

ROOT = subjects.HERE.parent.parent
PUBLISHED = ROOT / "reports" / "published"
REPORTS = ROOT / "target" / "published"


def targets() -> Iterator[tuple[str, subjects.Subject, str]]:
    """Each row's name, subject and transport."""
    for subject in subjects.load("servers").values():
        yield subject.id, subject, subject.transports[0]
    for subject in subjects.load("clients").values():
        for transport in subject.transports:
            yield f"{subject.id}-{transport}", subject, transport


def publish_row(binary: Path, name: str, subject: subjects.Subject, transport: str) -> matrix.Row:
    """Copy the row's badge into place. Its cells are the badges' words, so both follow one formula."""
    saved = REPORTS / f"{name}.json"
    report = json.loads(saved.read_text())
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([binary, "report", "--out", folder, saved], check=True, stdout=subprocess.DEVNULL)
        badges = Path(folder, "badges")
        for kind in ("svg", "json"):
            shutil.copy(badges / f"overall.{kind}", PUBLISHED / "badges" / f"{name}.{kind}")
        words = {path.stem: json.loads(path.read_text())["message"] for path in badges.glob("2*.json")}
    breaches = [
        matrix.Breach(check["id"], run["revision"], check["status"] == "fail", check["spec"])
        for run in report["runs"]
        for check in run["checks"]
        if check["status"] in ("fail", "warn") and check["level"] != "advice"
    ]
    return matrix.Row(
        name=name,
        role=subject.role,
        packages=subject.versions(),
        transport=transport,
        cells=words,
        breaches=breaches,
        day=report["started"].partition("T")[0],
        caliper=report["caliper"],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("rows", nargs="*")
    options = parser.parse_intermixed_args()
    binary = options.binary.resolve()
    if unknown := set(options.rows) - {name for name, _, _ in targets()}:
        sys.exit(f"no such row: {', '.join(sorted(unknown))}")

    REPORTS.mkdir(parents=True, exist_ok=True)
    for name, subject, transport in targets():
        report = REPORTS / f"{name}.json"
        if (not options.rows or name in options.rows) and not (options.resume and report.exists()):
            caliper.save_report(binary, subject.role, transport, subject.command(), report)
    if missing := [name for name, _, _ in targets() if not (REPORTS / f"{name}.json").exists()]:
        sys.exit(f"not published, as these rows have no report yet: {', '.join(missing)}")

    (PUBLISHED / "badges").mkdir(exist_ok=True)
    rows = [publish_row(binary, *target) for target in targets()]
    readings = matrix.load_readings(PUBLISHED / "readings.toml", rows)
    if unread := matrix.unread(rows, readings):
        sys.exit("\n".join(["not published, as readings.toml has no reading of these:", *unread]))
    (PUBLISHED / "README.md").write_text(matrix.markdown(rows, readings))
    (PUBLISHED / "index.html").write_text(matrix.page(rows, readings))
    if not options.rows:
        profiles.regenerate(binary, [], resume=options.resume)


if __name__ == "__main__":
    main()
