"""This is the native engine's analysis."""

from pgbenchctl.analysis.engine import EngineAnalysis


class NativeAnalysis(EngineAnalysis):
    """TRANSITIONAL: its methods are still to come."""
