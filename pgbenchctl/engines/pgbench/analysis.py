"""This is the pgbench engine's analysis."""

from pgbenchctl.analysis.engine import EngineAnalysis


class PgbenchAnalysis(EngineAnalysis):
    """TRANSITIONAL: its methods are still to come."""
