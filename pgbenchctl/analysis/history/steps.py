"""This module finds where a line of ratios moved from one level to another.

Each point begins as a stretch of its own. The two neighbours that are most alike are joined, again
and again, until all that are left differ beyond their noise. Their borders are the steps.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from pgbenchctl.analysis import differences, stats
from pgbenchctl.analysis.history.model import Line, Point, Series, Step, Value
from pgbenchctl.analysis.why.arms import arm_changes

# The stretches are chosen by their own noise, which makes a p look smaller by about this factor.
_FOR_THE_CHOICE = 4


@dataclass(frozen=True)
class _Stretch:
    first: int
    last: int
    rounds: int
    # These are sums over the rounds: of their log ratios, and of each one's variance.
    total: float
    variance: float
    freedom: int

    @classmethod
    def of(cls, place: int, value: Value, interval: tuple[float, float]) -> "_Stretch":
        mean, variance = stats.moments(interval, value.rounds)
        count = value.rounds
        return cls(place, place, count, count * mean, count**2 * variance, count - 1)

    @property
    def mean(self) -> float:
        return self.total / self.rounds

    def joined(self, later: "_Stretch") -> "_Stretch":
        return _Stretch(
            self.first,
            later.last,
            self.rounds + later.rounds,
            self.total + later.total,
            self.variance + later.variance,
            self.freedom + later.freedom,
        )

    def p_against(self, other: "_Stretch") -> float:
        sides = ((own.mean, own.variance / own.rounds**2, own.freedom) for own in (self, other))
        return stats.p_of_means(*sides)


def _points(line: Line) -> list[_Stretch]:
    return [
        _Stretch.of(place, value, value.interval)
        for place, value in enumerate(line.values)
        if value and value.interval and value.rounds >= stats.FEWEST_ROUNDS
    ]


def _levels(
    stretches: list[_Stretch], alpha: float, smallest: Callable[[int, int], float]
) -> list[_Stretch]:
    """Join the stretches. `smallest` gives the least change that counts between two points."""

    def likeness(border: int) -> float:
        before, after = stretches[border : border + 2]
        p_value = before.p_against(after)
        is_small = abs(after.mean - before.mean) < smallest(before.last, after.first)
        return max(p_value, alpha) if is_small else p_value

    borders = list(map(likeness, range(len(stretches) - 1)))
    while borders and (most := max(borders)) >= alpha:
        border = borders.index(most)
        stretches[border : border + 2] = [stretches[border].joined(stretches[border + 1])]
        del borders[border]
        for neighbour in range(max(0, border - 1), min(border + 1, len(borders))):
            borders[neighbour] = likeness(neighbour)
    return stretches


def _also_changed(old: Point, new: Point) -> list[str]:
    # The points themselves say which servers they had.
    alike = replace(old.facts, version=None, binary_sha256=None)
    found = [own.text for own in arm_changes(new.facts, alike)]
    if differences.code_of(old.facts) == differences.code_of(new.facts):
        found.insert(0, "The server is the same on both sides.")
    if host := differences.host_changes(old.host, new.host):
        found.append(f"Host: {host}.")
    return found


def alpha_of(lines: list[Line]) -> float:
    """Return the p below which about ALPHA of all series like this would show a false step."""
    borders = [len(_points(line)[1:]) for line in lines]
    alpha = stats.ALPHA / max(1, sum(borders))
    return alpha / _FOR_THE_CHOICE if max(borders, default=0) > 1 else alpha


def steps_of(line: Line, alpha: float, smallest: Callable[[int, int], float]) -> Iterator[Step]:
    for before, after in itertools.pairwise(_levels(_points(line), alpha, smallest)):
        ratios = math.exp(before.mean), math.exp(after.mean)
        p_value = before.p_against(after)
        yield Step(line.name, line.clients, before.last, after.first, *ratios, p_value)


def add_steps(series: Series) -> None:
    points, alpha = series.points, alpha_of(series.lines)

    def smallest(before: int, after: int) -> float:
        may_be_layout = differences.layout_may_matter(points[after].facts, points[before].facts)
        return differences.LAYOUT_EFFECT if may_be_layout else stats.SMALLEST_CHANGE

    steps = (step for line in series.lines for step in steps_of(line, alpha, smallest))
    series.steps = sorted(steps, key=lambda step: (step.at, step.before, step.p_value))
    for step in series.steps:
        step.also_changed = _also_changed(points[step.before], points[step.at])
