"""A spec tells the experiment what one engine takes, and builds its suite."""


class EngineSpec:
    """TRANSITIONAL: its methods are still to come."""
