"""Which runs are repeats of each other, and which of different arms may be compared."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from pgbenchctl.analysis.across.series import STATEMENT, Series, merged
from pgbenchctl.model.saved import Fact

Facts = dict[str, str]
# By the place of its arm, each arm's series of one test.
Lineup = dict[int, Series]

OF_THE_HOST = (Fact.HOST, Fact.CPUS, "machine", "CPU", "memory", "storage", "kernel")
# These keep one arm's runs apart, but between arms they are expected to differ.
OF_THE_ARM = (Fact.SERVER, Fact.LOG_PREFIX)
_OF_THE_SETUP = (*OF_THE_HOST, *OF_THE_ARM, Fact.CLIENT_VERSION, Fact.SCRIPT_PATH)
# A timed run ends when its last transaction does, and arrivals under a rate limit are random.
_INEXACT, _TOLERANCE = {Fact.DURATION: " s", Fact.PACE: " tps"}, 0.1


def _same(name: str, ours: str, theirs: str) -> bool:
    if name.startswith(STATEMENT):
        # pgbench prints a statement's first line, which mail may have broken anywhere.
        short, long = sorted(
            (re.sub(r"--.*|\s|\.\.\.$", "", t.lower()) for t in (ours, theirs)), key=len
        )
        return long.startswith(short)
    if (unit := _INEXACT.get(name)) and ours.endswith(unit) and theirs.endswith(unit):
        less, more = sorted(float(each.removesuffix(unit)) for each in (ours, theirs))
        return more - less <= _TOLERANCE * more
    return ours.lower() == theirs.lower()


def differing(ours: Facts, theirs: Facts) -> list[str]:
    """What only one of them says is no difference, unless nothing else could tell them apart."""
    found = [n for n in ours if n in theirs and not _same(n, ours[n], theirs[n])]
    one_sided = ours.keys() ^ theirs.keys()
    found += sorted(one_sided & {Fact.COLUMN, Fact.GUESSED_UNIT})
    by_sysbench = ours.get(Fact.TOOL) == "sysbench"
    return found + [Fact.TEST] * (by_sysbench and {Fact.TEST, Fact.MIX} <= one_sided)


def _clusters(members: list[Series], facts_of: Callable[[Series], Facts]) -> list[list[Series]]:
    """A member that leaves things unsaid joins others only if there is no choice of whom."""
    alike: dict[frozenset[tuple[str, str]], list[int]] = defaultdict(list)
    for place, each in enumerate(members):
        alike[frozenset(facts_of(each).items())].append(place)
    clusters: list[tuple[Facts, list[int]]] = []
    for key in sorted(alike, key=len, reverse=True):
        facts = dict(key)
        fitting = [each for each in clusters if not differing(each[0], facts)]
        if len(fitting) == 1:
            said = fitting[0][0]
            # The longer text of a statement says more.
            said |= {n: v for n, v in facts.items() if len(v) > len(said.get(n, ""))}
            fitting[0][1].extend(alike[key])
        else:
            clusters.append((facts, list(alike[key])))
    return [[members[n] for n in places] for places in sorted(sorted(c[1]) for c in clusters)]


def _across_arms(variants: list[Series], ignored: list[tuple[str, ...]]) -> list[Lineup]:
    """Conditions matter here only as far as needed to tell one arm's variants apart."""
    if max(Counter(each.arm for each in variants).values()) == 1:
        return [{each.arm: each for each in variants}]
    if not ignored:
        return [{each.arm: each} for each in variants]

    def heeded(series: Series) -> Facts:
        return {name: value for name, value in series.conditions.items() if name not in ignored[0]}

    parts = _clusters(variants, heeded)
    return [lineup for part in parts for lineup in _across_arms(part, ignored[1:])]


def _variants(members: list[Series]) -> Iterable[Series]:
    for arm in dict.fromkeys(each.arm for each in members):
        own = [each for each in members if each.arm == arm]
        yield from map(merged, _clusters(own, lambda each: each.conditions))


def line_up(usable: list[Series], failed: list[Series]) -> list[Lineup]:
    lineups = [
        lineup
        for members in _clusters(usable, lambda each: each.identity)
        for lineup in _across_arms(list(_variants(members)), [_OF_THE_SETUP, ()])
    ]
    for each in failed:
        fitting = [
            lineup
            for lineup in lineups
            if not any(differing(other.identity, each.identity) for other in lineup.values())
        ]
        for lineup in fitting:
            lineup.setdefault(each.arm, each)
        lineups += [] if fitting else [{each.arm: each}]
    return lineups
