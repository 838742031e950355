"""This module says what a report asks of an engine, and what every section is built from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import quote

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.manifest import StoredExperiment
from pgbenchctl.model.options import ReportOptions, RunOptions
from pgbenchctl.report.document import Block, Chart, Medium, Table
from pgbenchctl.wording import counted


@dataclass(frozen=True)
class Context:
    report: Report
    engine: "EngineReport"
    medium: Medium
    options: ReportOptions = field(default_factory=ReportOptions)
    experiment: StoredExperiment | None = None
    # A page has a document for each kind of host. This sets the later ones' anchors apart.
    anchor_prefix: str = ""

    def anchor(self, row: TestRow) -> str:
        """Return the name of a test's place on the page. It stays the same from run to run."""
        has_several = len(self.report.options.clients) > 1
        name = f"{row.name}@{row.clients}" if has_several else row.name
        return f"{self.anchor_prefix}test-{quote(name, safe='=@', errors='replace')}"


class EngineReport:
    """An EngineReport adds what only one engine can say. The defaults suit the sysbench suites."""

    # This is False if the engine runs no other program that a report could name.
    has_client_program = True
    section_name = ""

    def suite_name(self, report: Report, options: RunOptions) -> str:
        return options.suite

    def size(self, options: RunOptions) -> str:
        """Return the phrase that tells how much data there was, if that is known."""
        if not options.rows:
            return ""
        return f"{counted(options.tables, 'table')} of {counted(options.rows, 'row')}"

    def variants(self, options: RunOptions) -> list[str]:
        """Return the phrases that tell this run from other runs of its suite."""
        usual = {"no primary key": options.primary_key, "not prepared": options.prepared}
        return [phrase for phrase, is_usual in usual.items() if not is_usual]

    def test_table(
        self, context: Context, index: int, base: int, clients: int | None
    ) -> Table | None:
        """Return the table that takes the place of a pair's usual one, in a report of one run."""
        return None

    def about_figures(self, report: Report) -> list[str]:
        """Return the sentences of the legend that say what the figures are."""
        return []

    def describe(self, report: Report, row: TestRow) -> str:
        """Return a sentence on what a test does, if its name and its SQL do not tell."""
        return ""

    def timelines(self, context: Context, row: TestRow) -> Iterable[Chart]:
        """Return the engine's own charts of a test, second by second."""
        return []

    def section(self, context: Context) -> Iterable[Block]:
        """Return the engine's own tables."""
        return []

    def published_tables(self, report: Report) -> dict[str, Table]:
        """Return, by title, the tables that replace the usual ones in the published layout."""
        return {}
