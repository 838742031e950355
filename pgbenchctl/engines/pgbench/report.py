"""This is how a report describes a run of the pgbench engine."""

from pgbenchctl.analysis.model import Report
from pgbenchctl.model.options import RunOptions
from pgbenchctl.report.engine import EngineReport
from pgbenchctl.wording import counted


class PgbenchReport(EngineReport):
    def suite_name(self, report: Report, options: RunOptions) -> str:
        return report.tests[0].stem if options.suite == "script" else options.suite

    def size(self, options: RunOptions) -> str:
        if options.scale:
            return f"scale {options.scale}"
        return counted(options.rows, "row") if options.rows else ""

    def variants(self, options: RunOptions) -> list[str]:
        return ["prepared"] if options.prepared else []
