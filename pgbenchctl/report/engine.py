"""This module says what a report asks of an engine."""


class EngineReport:
    """TRANSITIONAL: its methods are still to come."""
