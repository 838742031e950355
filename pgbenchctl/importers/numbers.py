"""This module holds printed numbers, and leaves out the values that were not printed."""

from collections.abc import Mapping
from dataclasses import dataclass

from pgbenchctl.model.saved import Reading


@dataclass(frozen=True)
class Rounded:
    """Rounded is a number that was printed with few digits."""

    value: float
    # Rounding can have moved the value by this much at most.
    resolution: float

    @classmethod
    def parse(cls, text: str) -> "Rounded":
        return cls(float(text), 0.5 / 10 ** len(text.partition(".")[2]))

    @property
    def relative_error(self) -> float:
        return self.resolution / self.value if self.value else 0.0


def set_rate(reading: Reading, rate: Rounded | None) -> None:
    if rate:
        reading.work, reading.resolution_seconds = rate.value, rate.relative_error


def known_texts(values: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in values.items() if value}


def known_numbers(**values: str | float | None) -> dict[str, float]:
    return {name: float(value) for name, value in values.items() if value is not None}
