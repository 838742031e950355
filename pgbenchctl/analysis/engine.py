"""This module says what the analysis asks of an engine."""


class EngineAnalysis:
    """TRANSITIONAL: its methods are still to come."""
