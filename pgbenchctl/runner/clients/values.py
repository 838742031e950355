"""This module draws random values for statements, as the bytes that are sent to the server."""

import math
import random
from collections.abc import Callable, Iterator

from pgbenchctl.model.suite.statements import Parameter

# Each call of a Source draws new values for one parameter.
Source = Callable[[], list[bytes]]


def value_count(parameter: Parameter) -> int:
    """Return the number of placeholders that the parameter fills."""
    return {"span": 2, "digits": 1}.get(parameter.kind, parameter.size)


def zipf(rng: random.Random, rows: int, skew: float) -> Callable[[], int]:
    """Return a function that draws exact Zipfian ranks in constant memory.

    The method is the rejection-inversion of Hörmann and Derflinger.
    """
    rise = 1 - skew

    def area(x: float) -> float:
        return math.pow(x, rise) / rise

    low, high = area(1.5) - 1, area(rows + 0.5)

    def draw() -> int:
        while True:
            point = low + rng.random() * (high - low)
            rank = min(rows, max(1, round(math.pow(point * rise, 1 / rise))))
            if point >= area(rank + 0.5) - math.pow(rank, -skew):
                return rank

    return draw


def distinct_numbers(seed: str, count: int, first: int, step: int) -> Iterator[int]:
    """Walk a scattered ordering of 0..count-1, from place `first` in steps of `step`."""
    rng = random.Random(seed)
    # A stride near the golden section spreads evenly, and a coprime one visits each number once.
    stride = int(count * 0.618) + rng.randrange(max(1, count // 100))
    while math.gcd(stride, count) != 1:
        stride += 1
    offset = rng.randrange(count)
    while True:
        yield (offset + first * stride) % count
        first += step


def source(parameter: Parameter, rng: random.Random, rows: int) -> Source:
    """Return the source of a parameter whose values depend on no other statement."""
    kind, size, unit = parameter.kind, parameter.size, rng.random
    times = range(size)
    if kind == "uniform" and size == 1:
        return lambda: [b"%d" % (unit() * rows + 1)]
    if kind == "uniform":
        return lambda: [b"%d" % (unit() * rows + 1) for _ in times]
    if kind == "digits":
        template = b"-".join([b"%011d"] * size)
        return lambda: [template % tuple([unit() * 1e11 for _ in times])]
    if kind == "fixed":
        fixed = [b"%d" % (parameter.first + n) for n in times]
        return lambda: fixed
    if kind == "zipf":
        rank = zipf(rng, rows, parameter.skew)
        return lambda: [b"%d" % rank()]
    if kind == "span":

        def span() -> list[bytes]:
            low = int(unit() * rows) + 1
            return [b"%d" % low, b"%d" % (low + size - 1)]

        return span
    raise ValueError(f"unknown kind of parameter: {kind}")
