"""The compatibility matrix as a page."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template

from matrix import FAILURES, GO, HOSTS, LEGEND, REJECTIONS, THIRD_PARTY, Matrix, Reading, Row


def anchor(text: str, href: str) -> str:
    return f'<a href="{escape(href)}">{escape(text)}</a>'


def table(head: list[str], lines: Iterable[str], kind: str) -> str:
    titles = "".join(f'<th scope="col">{escape(title)}</th>' for title in head)
    whole = f'<table class="{kind}"><thead><tr>{titles}</tr></thead><tbody>\n{"".join(lines)}</tbody></table>'
    return f'<div class="scroll" tabindex="0">{whole}</div>'


def subject(row: Row) -> str:
    small = "".join(f"<small>{escape(words)}</small>" for words in (", ".join(row.packages), *row.remarks()))
    return f'<th scope="row">{escape(row.name)}{small}</th>'


def verdict(row: Row, tone: str, words: str, *small: str) -> str:
    inside = escape(words) + "".join(f"<small>{escape(line)}</small>" for line in small)
    return f'<td><a class="{tone}" href="#{escape(row.name)}">{inside}</a></td>'


def by_revision(matrix: Matrix, name: str) -> str:
    def cell(row: Row, revision: str) -> str:
        if revision not in row.cells:
            return "<td>–</td>"
        score, _, rest = row.cells[revision].partition(", ")
        return verdict(row, row.tone(revision), score, rest)

    def line(row: Row) -> str:
        cells = "".join(cell(row, revision) for revision in matrix.revisions())
        return f"<tr>{subject(row)}<td>{escape(row.transport)}</td>{cells}</tr>\n"

    return table(["subject", "transport", *matrix.revisions()], map(line, matrix.table(name)), "revisions")


def third_party(matrix: Matrix) -> str:
    def line(row: Row) -> str:
        own, inherited = row.findings(inherited=False), row.findings(inherited=True)
        outcome = "failed" if row.tone() == "fail" else "passed"
        run = verdict(row, row.tone(), outcome, f"own: {own}", f"inherited: {inherited}")
        rejected = "".join(
            f"<b>{escape(host.title)}</b><small>{escape(', '.join(host.checks))}</small>"
            for host in row.hosts_that("rejected")
        )
        degraded = ", ".join(host.title for host in row.hosts_that("degraded"))
        cells = [
            subject(row),
            f"<td>{escape(row.backend())}</td>",
            run,
            f"<td>{escape(row.tools)}</td>",
            f'<td class="fail">{rejected or "–"}</td>',
            f"<td>{anchor(degraded, f'#{row.name}') if degraded else '–'}</td>",
            f"<td>{len(row.hosts_that('works'))}&nbsp;of&nbsp;{len(row.hosts)}</td>",
        ]
        return f"<tr>{''.join(cells)}</tr>\n"

    head = ["server", "backend", "run", "tools", "rejected by", "degraded in", "works in"]
    return table(head, map(line, matrix.table("third-party")), "hosts")


def reading(it: Reading, title: str) -> str:
    names = ", ".join(anchor(name, f"#{name}") for name in it.rows)
    text = f"<p>{escape(it.clause)}</p><p>{escape(it.seen)}</p><p>{names}</p>"
    return f'<article class="fail"><h3>{title}</h3>{text}</article>\n'


def detail(row: Row) -> str:
    def checks(*, fails: bool) -> str:
        return ", ".join(anchor(*link) for link in row.links(fails=fails).items())

    def hosts(verdict: str) -> str:
        return escape("; ".join(f"{host.title} ({', '.join(host.checks)})" for host in row.hosts_that(verdict)))

    lists = {
        "Fails": checks(fails=True),
        "Warns": checks(fails=False),
        "Rejected by": hosts("rejected"),
        "Degraded in": hosts("degraded"),
    }
    badge = f'<img src="badges/{escape(row.name)}.svg" alt="">'
    body = "".join(f"<p><b>{title}</b> {items}</p>" for title, items in lists.items() if items)
    return f'<article id="{escape(row.name)}"><h3>{escape(row.name)} {badge}</h3>{body}</article>\n'


def render(matrix: Matrix) -> str:
    return Template(Path(__file__).with_name("matrix.html").read_text()).substitute(
        provenance=escape(matrix.provenance()),
        legend=LEGEND,
        about_go=GO,
        servers=by_revision(matrix, "server"),
        about_third_party=THIRD_PARTY,
        about_hosts=HOSTS,
        third_party=third_party(matrix),
        clients=by_revision(matrix, "client"),
        about_failures=FAILURES,
        failures="".join(reading(it, anchor(it.id, matrix.clause_link(it))) for it in matrix.failures()),
        about_rejections=REJECTIONS,
        rejections="".join(reading(it, escape(it.id)) for it in matrix.rejections()),
        details="".join(map(detail, matrix.rows)),
    )
