"""This is the native engine's spec."""

from pgbenchctl.engines.spec import EngineSpec


class NativeSpec(EngineSpec):
    """TRANSITIONAL: its methods are still to come."""
