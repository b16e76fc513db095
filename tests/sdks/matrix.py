"""The compatibility matrix, as Markdown and as a page."""

import tomllib
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template

ROLES = {"server": "Servers", "client": "Clients"}
LEGEND = (
    "A cell gives the checks that passed, of those that could be judged, then the numbers of failures and"
    " warnings. A dash is a revision that the subject does not speak. Subjects differ in what they offer,"
    " so totals are no ranking."
)
METHOD = (
    "Each failure was reproduced without mcp-caliper, and its clause read again. These readings are"
    " model-labelled. An SDK is tested through a small program that keeps its defaults, so a failure may"
    " be one that an application can configure away. The rmcp server is our example, which limits origins."
)


@dataclass(frozen=True)
class Breach:
    id: str
    revision: str
    fails: bool
    spec: str


@dataclass(frozen=True)
class Row:
    name: str
    role: str
    packages: list[str]
    transport: str
    # The words of each revision's badge.
    cells: dict[str, str]
    breaches: list[Breach]
    day: str
    caliper: str

    def links(self, *, fails: bool) -> dict[str, str]:
        """The clause of each check that failed, or that warned."""
        return {breach.id: breach.spec for breach in self.breaches if breach.fails == fails}

    def tone(self, revision: str) -> str:
        found = [breach.fails for breach in self.breaches if breach.revision == revision]
        return "fail" if any(found) else "warn" if found else "pass"


@dataclass(frozen=True)
class Reading:
    id: str
    rows: list[str]
    clause: str
    seen: str


def load_readings(path: Path, rows: list[Row]) -> list[Reading]:
    """The readings of what failed this time: a race does not show in every run."""
    failed = failures(rows)
    readings = [
        Reading(**{**entry, "rows": [name for name in entry["rows"] if (entry["id"], name) in failed]})
        for entry in tomllib.loads(path.read_text())["reading"]
    ]
    return [reading for reading in readings if reading.rows]


def failures(rows: list[Row]) -> set[tuple[str, str]]:
    return {(check, row.name) for row in rows for check in row.links(fails=True)}


def unread(rows: list[Row], readings: list[Reading]) -> list[str]:
    read = {(reading.id, name) for reading in readings for name in reading.rows}
    return [f"{name} fails {check}" for check, name in sorted(failures(rows) - read)]


def revisions(rows: list[Row]) -> list[str]:
    return sorted({revision for row in rows for revision in row.cells})


def provenance(rows: list[Row]) -> str:
    versions, days = sorted({row.caliper for row in rows}), sorted({row.day for row in rows})
    return f"Measured on {', '.join(days)} with mcp-caliper {', '.join(versions)}, with no option but the revision."


def clause_link(rows: list[Row], reading: Reading) -> str:
    return next(row.links(fails=True)[reading.id] for row in rows if row.name in reading.rows)


def markdown(rows: list[Row], readings: list[Reading]) -> str:
    def cell(row: Row, revision: str) -> str:
        words = row.cells.get(revision, "–")
        return f"**{words}**" if row.tone(revision) == "fail" else words

    def table(role: str) -> list[str]:
        head = ["subject", "packages", "transport", *revisions(rows), "badge"]
        body = [
            [
                row.name,
                "<br>".join(f"`{package}`" for package in row.packages),
                row.transport,
                *(cell(row, revision) for revision in revisions(rows)),
                f"![overall](badges/{row.name}.svg)",
            ]
            for row in rows
            if row.role == role
        ]
        return [f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body)]

    lines = ["# Compatibility matrix", "", provenance(rows), "", f"{LEGEND} A bold cell has a failure.", ""]
    lines += ["[`index.html`](index.html) also names the warnings. To regenerate both:", ""]
    lines += ["```sh", "cargo build --release", "tests/sdks/publish.py target/release/mcp-caliper", "```"]
    for role, title in ROLES.items():
        lines += ["", f"## {title}", "", *table(role)]
    lines += ["", "## Failures", "", METHOD, ""]
    lines += ["| check | subjects | the clause | what happens |", "| --- | --- | --- | --- |"]
    lines += [
        f"| [{reading.id}]({clause_link(rows, reading)}) | {', '.join(reading.rows)}"
        f" | {reading.clause} | {reading.seen} |"
        for reading in readings
    ]
    return "\n".join(lines) + "\n"


def page(rows: list[Row], readings: list[Reading]) -> str:
    def anchor(text: str, href: str) -> str:
        return f'<a href="{escape(href)}">{escape(text)}</a>'

    def cell(row: Row, revision: str) -> str:
        if revision not in row.cells:
            return "<td>–</td>"
        score, _, rest = map(escape, row.cells[revision].partition(", "))
        link = f'<a class="{row.tone(revision)}" href="#{escape(row.name)}">{score}<small>{rest}</small></a>'
        return f"<td>{link}</td>"

    def line(row: Row) -> str:
        subject = f'<th scope="row">{escape(row.name)}<small>{escape(", ".join(row.packages))}</small></th>'
        cells = "".join(cell(row, revision) for revision in revisions(rows))
        return f"<tr>{subject}<td>{escape(row.transport)}</td>{cells}</tr>\n"

    def table(role: str) -> str:
        head = "".join(f'<th scope="col">{title}</th>' for title in ("subject", "transport", *revisions(rows)))
        body = "".join(line(row) for row in rows if row.role == role)
        whole = f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>"
        return f'<h2>{ROLES[role]}</h2>\n<div class="scroll" tabindex="0">{whole}</div>\n'

    def failure(reading: Reading) -> str:
        names = ", ".join(anchor(name, f"#{name}") for name in reading.rows)
        title = f"<h3>{anchor(reading.id, clause_link(rows, reading))}</h3>"
        text = f"<p>{escape(reading.clause)}</p><p>{escape(reading.seen)}</p><p>{names}</p>"
        return f'<article class="fail">{title}{text}</article>\n'

    def detail(row: Row) -> str:
        badge = f'<img src="badges/{escape(row.name)}.svg" alt="">'
        lists = "".join(
            f"<p><b>{title}</b> {', '.join(anchor(*link) for link in links.items())}</p>"
            for title, links in (("Fails", row.links(fails=True)), ("Warns", row.links(fails=False)))
            if links
        )
        return f'<article id="{escape(row.name)}"><h3>{escape(row.name)} {badge}</h3>{lists}</article>\n'

    return Template(Path(__file__).with_name("matrix.html").read_text()).substitute(
        provenance=escape(provenance(rows)),
        legend=LEGEND,
        method=METHOD,
        tables="".join(map(table, ROLES)),
        failures="".join(map(failure, readings)),
        details="".join(map(detail, rows)),
    )
