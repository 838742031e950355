"""This module finds which runs repeat each other, and which of two arms may be compared."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from pgbenchctl.analysis.sources.series import STATEMENT, Series, merged
from pgbenchctl.model.saved import Fact, Facts

# A Lineup has each arm's series of one test, by the index of the arm.
Lineup = dict[int, Series]

OF_THE_HOST = (Fact.HOST, Fact.CPUS, "machine", "CPU", "memory", "storage", "kernel")
# These keep one arm's runs apart, but between arms they are expected to differ.
OF_THE_ARM = (Fact.SERVER, Fact.LOG_PREFIX)
_OF_THE_SETUP = (*OF_THE_HOST, *OF_THE_ARM, Fact.CLIENT_VERSION, Fact.SCRIPT_PATH)
# A timed run ends when its last transaction does, and arrivals under a rate limit are random.
_UNITS_OF_INEXACT: dict[str, str] = {Fact.DURATION: " s", Fact.PACE: " tps"}
_TOLERANCE = 0.1
_STANDARD_ERRORS = 3


def _tolerance(name: str, facts: Facts) -> float:
    """Return the share by which an inexact fact may differ. Few arrivals give an uneven pace."""
    duration = facts.get(Fact.DURATION, "")
    if name != Fact.PACE or not duration.endswith(" s"):
        return _TOLERANCE
    arrivals = float(facts[name].removesuffix(" tps")) * float(duration.removesuffix(" s"))
    return max(_TOLERANCE, _STANDARD_ERRORS * math.sqrt(2 / max(1, arrivals)))


def _same(name: str, our_facts: Facts, their_facts: Facts) -> bool:
    ours, theirs = our_facts[name], their_facts[name]
    if name.startswith(STATEMENT):
        # pgbench prints a statement's first line, which mail may have broken anywhere.
        texts = (re.sub(r"--.*|\s|\.\.\.$", "", text.lower()) for text in (ours, theirs))
        short, long = sorted(texts, key=len)
        return long.startswith(short)
    if (unit := _UNITS_OF_INEXACT.get(name)) and ours.endswith(unit) and theirs.endswith(unit):
        less, more = sorted(float(text.removesuffix(unit)) for text in (ours, theirs))
        tolerance = min(_tolerance(name, facts) for facts in (our_facts, their_facts))
        return more - less <= tolerance * more
    return ours.lower() == theirs.lower()


def differing(ours: Facts, theirs: Facts) -> list[str]:
    """Return the names of the facts that differ.

    What only one side says is no difference, unless nothing else could tell the two apart.
    """
    names = [name for name in ours if name in theirs and not _same(name, ours, theirs)]
    one_sided = ours.keys() ^ theirs.keys()
    names += sorted(one_sided & {Fact.COLUMN, Fact.GUESSED_UNIT})
    # One run of a tool gives only its test's name, and the other only its mix of queries.
    if {Fact.TEST, Fact.MIX} <= one_sided and ours.get(Fact.TOOL) == theirs.get(Fact.TOOL):
        names.append(Fact.TEST)
    return names


def _clusters(members: list[Series], facts_of: Callable[[Series], Facts]) -> list[list[Series]]:
    """Group the members whose facts agree. One that says less joins only if one group fits it."""
    alike: dict[frozenset[tuple[str, str]], list[int]] = defaultdict(list)
    for place, series in enumerate(members):
        alike[frozenset(facts_of(series).items())].append(place)
    clusters: list[tuple[Facts, list[int]]] = []
    for key in sorted(alike, key=len, reverse=True):
        facts = dict(key)
        fitting = [(known, places) for known, places in clusters if not differing(known, facts)]
        if len(fitting) == 1:
            known, places = fitting[0]
            # The longer text of a statement says more.
            known |= {
                name: text for name, text in facts.items() if len(text) > len(known.get(name, ""))
            }
            places += alike[key]
        else:
            clusters.append((facts, list(alike[key])))
    in_order = sorted(sorted(places) for _, places in clusters)
    return [[members[place] for place in places] for places in in_order]


def _variants(members: list[Series]) -> Iterable[Series]:
    """Merge each arm's repeats. An arm has one variant for each set of conditions."""
    for arm in dict.fromkeys(series.arm for series in members):
        own = [series for series in members if series.arm == arm]
        yield from map(merged, _clusters(own, lambda series: series.conditions))


def _lineups(variants: list[Series], ignored: list[tuple[str, ...]]) -> list[Lineup]:
    """Match variants across arms, heeding conditions only as needed to tell one arm's apart.

    Each attempt ignores the next set of conditions in `ignored`.
    """
    if max(Counter(series.arm for series in variants).values()) == 1:
        return [{series.arm: series for series in variants}]
    if not ignored:
        return [{series.arm: series} for series in variants]

    def heeded(series: Series) -> Facts:
        return {name: value for name, value in series.conditions.items() if name not in ignored[0]}

    parts = _clusters(variants, heeded)
    return [lineup for part in parts for lineup in _lineups(part, ignored[1:])]


def line_up(usable: list[Series], failed: list[Series]) -> list[Lineup]:
    """Return a lineup for each test. A failed run shows only where its arm has no usable one."""
    lineups = [
        lineup
        for members in _clusters(usable, lambda series: series.identity)
        for lineup in _lineups(list(_variants(members)), [_OF_THE_SETUP, ()])
    ]
    for series in failed:
        fitting = [
            lineup
            for lineup in lineups
            if not any(differing(other.identity, series.identity) for other in lineup.values())
        ]
        for lineup in fitting:
            lineup.setdefault(series.arm, series)
        if not fitting:
            lineups.append({series.arm: series})
    return lineups
