"""This is the native engine's report."""

from pgbenchctl.report.engine import EngineReport


class NativeReport(EngineReport):
    """TRANSITIONAL: its methods are still to come."""
