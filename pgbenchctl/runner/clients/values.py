"""Random values for statements, as the bytes that go on the wire."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator

from pgbenchctl.runner.plan import Json

Source = Callable[[], list[bytes]]


def value_count(parameter: Json) -> int:
    return {"span": 2, "digits": 1}.get(parameter["kind"], int(parameter["size"]))


def zipf(rng: random.Random, rows: int, skew: float) -> Callable[[], int]:
    """Exact Zipfian ranks in constant memory, by rejection-inversion (Hörmann and Derflinger)."""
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
    """Places first, first + step, ... of one scattered ordering of 0..count-1."""
    rng = random.Random(seed)
    # A stride near the golden section spreads evenly; any coprime one visits each number once.
    stride = int(count * 0.618) + rng.randrange(max(1, count // 100))
    while math.gcd(stride, count) != 1:
        stride += 1
    offset = rng.randrange(count)
    while True:
        yield (offset + first * stride) % count
        first += step


def source(parameter: Json, rng: random.Random, rows: int) -> Source:
    """The source of a parameter whose values depend on no other statement."""
    kind, size, unit = parameter["kind"], parameter["size"], rng.random
    times = range(size)
    if kind == "uniform" and size == 1:
        return lambda: [b"%d" % (unit() * rows + 1)]
    if kind == "uniform":
        return lambda: [b"%d" % (unit() * rows + 1) for _ in times]
    if kind == "digits":
        layout = b"-".join([b"%011d"] * size)
        return lambda: [layout % tuple([unit() * 1e11 for _ in times])]
    if kind == "fixed":
        fixed = [b"%d" % (parameter["first"] + n) for n in times]
        return lambda: fixed
    if kind == "zipf":
        rank = zipf(rng, rows, parameter["skew"])
        return lambda: [b"%d" % rank()]
    if kind == "span":

        def span() -> list[bytes]:
            low = int(unit() * rows) + 1
            return [b"%d" % low, b"%d" % (low + size - 1)]

        return span
    raise ValueError(f"unknown kind of parameter: {kind}")
