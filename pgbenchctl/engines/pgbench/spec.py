"""This is the pgbench engine's spec."""

from pgbenchctl.engines.spec import EngineSpec


class PgbenchSpec(EngineSpec):
    """TRANSITIONAL: its methods are still to come."""
