"""This module says what the analysis asks of an engine."""

from collections.abc import Collection, Iterable, Mapping

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.options import EngineName, RunOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.saved import Fact
from pgbenchctl.model.warning import RunWarning


class EngineAnalysis:
    """An engine overrides what differs for it. The defaults suit a suite of SQL statements."""

    # A sentence calls the engine by this, if its name alone will not do.
    title: str | None = None
    # The user's own SQL may call loadable modules, and its tests' names mean nothing to us.
    runs_scripts = False
    # Among several sources, all its tests go in the group of this name and title.
    own_group: tuple[str, str] | None = None

    def screen(self, run: Run, draft: Report, pairs: list[tuple[int, int]]) -> None:
        """Prepare the rows of a draft that has no ratios yet. A pair is an arm and its base."""

    def add_figures(self, run: Run, draft: Report) -> None:
        """Add the engine's own metrics, details and evidence to results that have their ratios."""

    def check(self, run: Run, draft: Report) -> Iterable[RunWarning]:
        """Return the engine's own warnings. One that withholds verdicts is a Finding."""
        return []

    def identity(self, options: RunOptions, row: TestRow) -> dict[str, object]:
        """Return what, besides its name and clients, another source's test must have to match."""
        return {
            Fact.ROWS: options.rows,
            Fact.TABLES: options.tables,
            Fact.PRIMARY_KEY: "yes" if options.primary_key else "no",
        }

    def expects_disk_reads(self, run: Run) -> Collection[str]:
        """Return the tests that are meant to read from disk."""
        return []

    def seconds(self, options: RunOptions, row: TestRow) -> float | None:
        """Return how long the test was asked to run."""
        return options.write_seconds if row.group == "write" else options.seconds


Engines = Mapping[EngineName, EngineAnalysis]
