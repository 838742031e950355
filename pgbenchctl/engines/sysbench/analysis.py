"""This is the sysbench engine's analysis."""

from pgbenchctl.analysis.engine import EngineAnalysis


class SysbenchAnalysis(EngineAnalysis):
    """TRANSITIONAL: its methods are still to come."""
