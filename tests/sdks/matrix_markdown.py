"""The compatibility matrix as Markdown."""

import re
from collections.abc import Iterable

from matrix import FAILURES, GO, HOSTS, LEGEND, REJECTIONS, THIRD_PARTY, Matrix, Row

REGENERATE = """[`index.html`](index.html) also names the warnings. To regenerate both, on Linux with Node, Python and
`micromamba`, as root or under `unshare -r`:

```sh
cargo build --release
tests/sdks/publish.py target/release/mcp-caliper
```"""


def text(words: str) -> str:
    """Keep words from being read as markup, mathematics, a link or the end of a cell."""
    return re.sub(r"[\\`*_\[\]<>|&~$]|:(?=//)", r"\\\g<0>", " ".join(words.split()))


def table(head: list[str], body: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body))


def packages(row: Row) -> str:
    return "<br>".join([*(f"`{package}`" for package in row.packages), *map(text, row.remarks())])


def by_revision(matrix: Matrix, name: str) -> str:
    def cell(row: Row, revision: str) -> str:
        words = text(row.cells.get(revision, "–"))
        return f"**{words}**" if row.tone(revision) == "fail" else words

    def line(row: Row) -> list[str]:
        cells = (cell(row, revision) for revision in matrix.revisions())
        return [row.name, packages(row), row.transport, *cells, f"![overall](badges/{row.name}.svg)"]

    return table(["subject", "packages", "transport", *matrix.revisions(), "badge"], map(line, matrix.table(name)))


def third_party(matrix: Matrix) -> str:
    def findings(row: Row, *, inherited: bool) -> str:
        words = row.findings(inherited=inherited)
        return f"**{words}**" if "failure" in words else words

    def hosts(row: Row, verdict: str) -> str:
        named = (text(f"{host.title} ({', '.join(host.checks)})") for host in row.hosts_that(verdict))
        return "<br>".join(named).replace("host.", "") or "–"

    def line(row: Row) -> list[str]:
        return [
            f"{row.name}<br>{packages(row)}",
            text(row.backend()),
            findings(row, inherited=False),
            findings(row, inherited=True),
            text(row.tools),
            hosts(row, "rejected"),
            hosts(row, "degraded"),
            f"{len(row.hosts_that('works'))} of {len(row.hosts)}",
        ]

    head = ["server", "backend", "its own", "inherited", "tools", "rejected by", "degraded in", "works in"]
    return table(head, map(line, matrix.table("third-party")))


def render(matrix: Matrix) -> str:
    failures = (
        [f"[{it.id}]({matrix.clause_link(it)})", ", ".join(it.rows), text(it.clause), text(it.seen)]
        for it in matrix.failures()
    )
    rejections = ([it.id, ", ".join(it.rows), text(it.clause), text(it.seen)] for it in matrix.rejections())
    blocks = [
        "# Compatibility matrix",
        matrix.provenance(),
        REGENERATE,
        "## Servers",
        f"{LEGEND} A bold cell has a failure.",
        GO,
        by_revision(matrix, "server"),
        "## Third-party servers",
        THIRD_PARTY,
        f"{HOSTS} In brackets are the `host.*` checks behind a verdict ([the rules](../../docs/hosts.md)).",
        third_party(matrix),
        "## Clients",
        "The cells are as for servers.",
        by_revision(matrix, "client"),
        "## Failures",
        FAILURES,
        table(["check", "subjects", "the clause", "what happens"], failures),
        "## Rejections",
        REJECTIONS,
        table(["check", "servers", "the host's rule", "what the server sends"], rejections),
    ]
    return "\n\n".join(blocks) + "\n"
