"""This module says what a report asks of an engine."""

from collections.abc import Mapping
from typing import ClassVar

from pgbenchctl.analysis.model import Report
from pgbenchctl.model.options import EngineName, RunOptions
from pgbenchctl.report.document import Medium, Section, Table
from pgbenchctl.wording import counted


class EngineReport:
    """An EngineReport adds what only one engine can say. The defaults suit the sysbench suites."""

    # This is False if the engine runs no other program that a report could name.
    has_client_program: ClassVar[bool] = True
    # If a test has one of these units, the legend says that the rates are in its text.
    unit_legends: ClassVar[Mapping[str, str]] = {}

    def suite_name(self, report: Report, options: RunOptions) -> str:
        return options.suite

    def size(self, options: RunOptions) -> list[str]:
        """Return the phrases that tell how much data there was."""
        if not options.rows:
            return []
        return [f"{counted(options.tables, 'table')} of {counted(options.rows, 'row')}"]

    def variants(self, options: RunOptions) -> list[str]:
        """Return the phrases that tell this run from other runs of its suite."""
        usual = {"no primary key": options.primary_key, "not prepared": options.prepared}
        return [phrase for phrase, is_usual in usual.items() if not is_usual]

    def section(self, report: Report, medium: Medium) -> Section | None:
        """Return the engine's own tables and charts."""
        return None

    def published_tables(self, report: Report) -> dict[str, Table]:
        """Return, by title, the tables that replace the usual ones in the published layout."""
        return {}


Engines = Mapping[EngineName, EngineReport]


def engine_of(report: Report, engines: Engines) -> EngineReport:
    """Return the engine that measured the report. Arms from several sources get the defaults."""
    options = report.options
    return engines[options.engine] if isinstance(options, RunOptions) else EngineReport()
