"""This is the insert engine's report."""

from pgbenchctl.report.engine import EngineReport


class InsertReport(EngineReport):
    """TRANSITIONAL: its methods are still to come."""
