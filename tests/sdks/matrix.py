"""What the compatibility matrix says, whatever its format."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

LEGEND = (
    "Each subject is checked on every revision, with no other option. A cell gives the checks that passed, of those"
    " that could be judged, then the numbers of failures and warnings. A dash is a revision that the subject does not"
    " speak. Subjects differ in what they offer, so totals are no ranking."
)
GO = (
    "The Go rows are not bare servers. Each is a real program on that SDK, run without its backend, so a finding may"
    " be the program's and not the SDK's."
)
THIRD_PARTY = (
    "Each is one run on stdio with no option, so only tools that are marked read-only are called. Credentials are made"
    " up, and loopback is the only network. Where a server ran without its backend, real results were not judged: a"
    " tool that did not work may be sound, and one that worked may only have hidden its error. A finding is inherited"
    " if a bare server on the same SDK has it too, or for a Go SDK if two real servers share it. The others count as"
    " the server's own, although some may come from the SDK."
)
HOSTS = (
    "The hosts themselves were not run: a verdict follows from a model-labelled reading of the host's docs, source and"
    " bug reports. A host rejects a server if it loses the server, a tool or a call. It degrades one if it renames,"
    " cuts or changes something, or by a rule that is in doubt. An API's verdict is for a host that passes schemas on"
    " unchanged."
)
FAILURES = (
    "Each failure was reproduced without mcp-caliper, and its clause read again. These readings are model-labelled."
    " An SDK is tested through a small program that keeps its defaults, so a failure may be one that an application"
    " can configure away. The rmcp server is our example, which limits origins."
)
REJECTIONS = (
    "The cause of each rejection was found again in the server's own messages, without mcp-caliper. These readings"
    " are model-labelled. What the host then does was not tried."
)


@dataclass(frozen=True)
class Breach:
    id: str
    revision: str
    fails: bool
    inherited: bool
    spec: str


@dataclass(frozen=True)
class Host:
    title: str
    verdict: str
    # The checks that give this verdict, without those that would give a milder one.
    checks: list[str]


@dataclass(frozen=True)
class Row:
    name: str
    table: str
    packages: list[str]
    transport: str
    # The Go SDK and its release.
    built_on: str | None
    # The backend that it ran without.
    lacks: str | None
    # The words of each revision's badge, and of the badge of its tools.
    cells: dict[str, str]
    tools: str
    breaches: list[Breach]
    hosts: list[Host]
    day: str
    caliper: str

    def links(self, *, fails: bool) -> dict[str, str]:
        """The clause of each check that failed, or that warned."""
        return {breach.id: breach.spec for breach in self.breaches if breach.fails == fails}

    def tone(self, revision: str | None = None) -> str:
        found = [breach.fails for breach in self.breaches if revision in (None, breach.revision)]
        return "fail" if any(found) else "warn" if found else "pass"

    def findings(self, *, inherited: bool) -> str:
        """A check counts once, with its worst result. It is inherited only if that result is on every revision."""
        failed = self.links(fails=True)
        worst = [breach for breach in self.breaches if breach.fails == (breach.id in failed)]
        own = {breach.id for breach in worst if not breach.inherited}
        ids = {breach.id for breach in worst} - own if inherited else own
        counts = {"failure": len(ids & failed.keys()), "warning": len(ids - failed.keys())}
        return ", ".join(f"{n} {word}{'s' * (n > 1)}" for word, n in counts.items() if n) or "none"

    def hosts_that(self, verdict: str) -> list[Host]:
        return [host for host in self.hosts if host.verdict == verdict]

    def backend(self) -> str:
        return f"ran without {self.lacks}" if self.lacks else "needs no backend"

    def remarks(self) -> list[str]:
        return [f"built on {self.built_on}", f"a real program; {self.backend()}"] if self.built_on else []

    def charges(self) -> set[str]:
        """The checks that are published only with a reading."""
        return {*self.links(fails=True), *(check for host in self.hosts_that("rejected") for check in host.checks)}


@dataclass(frozen=True)
class Reading:
    id: str
    rows: list[str]
    clause: str
    seen: str


@dataclass(frozen=True)
class Matrix:
    rows: list[Row]
    readings: list[Reading]

    def table(self, name: str) -> list[Row]:
        return [row for row in self.rows if row.table == name]

    def failures(self) -> list[Reading]:
        return [reading for reading in self.readings if not reading.id.startswith("host.")]

    def rejections(self) -> list[Reading]:
        return [reading for reading in self.readings if reading.id.startswith("host.")]

    def unread(self) -> list[str]:
        read = {(name, reading.id) for reading in self.readings for name in reading.rows}
        return [f"{name}: {check}" for name, check in sorted(charges(self.rows) - read)]

    def revisions(self) -> list[str]:
        return sorted({revision for row in self.rows for revision in row.cells})

    def provenance(self) -> str:
        versions, days = sorted({row.caliper for row in self.rows}), sorted({row.day for row in self.rows})
        return f"Measured on {', '.join(days)} with mcp-caliper {', '.join(versions)}."

    def clause_link(self, reading: Reading) -> str:
        return next(row.links(fails=True)[reading.id] for row in self.rows if row.name in reading.rows)


def charges(rows: list[Row]) -> set[tuple[str, str]]:
    return {(row.name, check) for row in rows for check in row.charges()}


def with_readings(rows: list[Row], path: Path) -> Matrix:
    """Keep the readings of what was found this time: a race does not show in every run."""
    found = charges(rows)
    readings = [
        Reading(**{**entry, "rows": [name for name in entry["rows"] if (name, entry["id"]) in found]})
        for entry in tomllib.loads(path.read_text())["reading"]
    ]
    return Matrix(rows, [reading for reading in readings if reading.rows])
