"""This is the insert engine's analysis."""

from pgbenchctl.analysis.engine import EngineAnalysis


class InsertAnalysis(EngineAnalysis):
    """TRANSITIONAL: its methods are still to come."""
