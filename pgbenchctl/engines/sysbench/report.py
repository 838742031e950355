"""This is the sysbench engine's report."""

from pgbenchctl.report.engine import EngineReport


class SysbenchReport(EngineReport):
    """TRANSITIONAL: its methods are still to come."""
