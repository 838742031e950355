"""This is the sysbench engine's spec."""

from pgbenchctl.engines.spec import EngineSpec


class SysbenchSpec(EngineSpec):
    """TRANSITIONAL: its methods are still to come."""
