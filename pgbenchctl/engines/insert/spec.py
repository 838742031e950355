"""This is the insert engine's spec."""

from pgbenchctl.engines.spec import EngineSpec


class InsertSpec(EngineSpec):
    """TRANSITIONAL: its methods are still to come."""
