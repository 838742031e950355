"""A verdict is what a report concludes about one arm on one test."""

from pgbenchctl.model.codec import TextEnum


class Verdict(TextEnum):
    SLOWER = "slower"
    FASTER = "faster"
    EQUIVALENT = "equivalent"
    INCONCLUSIVE = "inconclusive"
    FAILED = "failed"
