"""This is the pgbench engine's report."""

from pgbenchctl.report.engine import EngineReport


class PgbenchReport(EngineReport):
    """TRANSITIONAL: its methods are still to come."""
