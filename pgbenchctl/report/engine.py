"""This module says what a report asks of an engine, and what every section is built from."""

from collections.abc import Iterable
from dataclasses import dataclass

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.manifest import StoredExperiment
from pgbenchctl.model.options import RunOptions
from pgbenchctl.report.document import Block, Medium, Table
from pgbenchctl.wording import counted


@dataclass(frozen=True)
class Context:
    report: Report
    engine: "EngineReport"
    medium: Medium
    with_hardware: bool = False
    experiment: StoredExperiment | None = None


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

    def units(self, report: Report) -> str:
        """Return the words in which the legend gives the units of the rates."""
        units = {test.unit for test in report.whole_tests()}
        parts = [" or ".join(sorted(units - {"rows/s", "ms"}))]
        if "rows/s" in units:
            per_client = any(test.per_client for test in report.tests)
            parts.append("rows/s per client for scan" if per_client else "rows/s for scan")
        return ", ".join(filter(None, parts))

    def test_table(
        self, context: Context, index: int, base: int, clients: int | None
    ) -> Table | None:
        """Return the table that takes the place of a pair's usual one, in a report of one run."""
        return None

    def base_figures(self, report: Report) -> str:
        """Return the sentence of the legend that says what the base's column holds."""
        return f"The base's rate is in {self.units(report)}."

    def section(self, context: Context) -> Iterable[Block]:
        """Return the engine's own tables and charts."""
        return []

    def published_tables(self, report: Report) -> dict[str, Table]:
        """Return, by title, the tables that replace the usual ones in the published layout."""
        return {}
