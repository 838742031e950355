"""From series that line up to the rows of a report, with unpaired estimates."""

import math
from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, replace
from statistics import fmean, geometric_mean

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.across.matching import Facts, Lineup, differing
from pgbenchctl.analysis.across.series import STATEMENT, Measured, Series, no_metrics
from pgbenchctl.analysis.metrics import relative_hardware
from pgbenchctl.analysis.model import FAILED, Result, TestRow
from pgbenchctl.model import saved
from pgbenchctl.model.saved import Fact

# A ratio that rounding can have moved by more than this, and that it can explain, is not given.
_TOO_COARSE = 0.05


@dataclass
class Row:
    test: TestRow
    lineup: Lineup
    # By the place of the arm, where it has one.
    measured: dict[int, Measured]


def _facts(lineup: Lineup) -> Facts:
    members = reversed(lineup.values())
    return {n: v for each in members for n, v in (each.identity | each.conditions).items()}


def _clients(facts: Facts) -> int | None:
    return int(facts[Fact.CLIENTS]) if Fact.CLIENTS in facts else None


def _names(lineups: list[Lineup]) -> list[str]:
    """Where two tests would have one name, each says what sets it apart."""
    facts = list(map(_facts, lineups))
    names = [
        next((each.name for each in lineup.values() if each.name), own[Fact.TOOL])
        for lineup, own in zip(lineups, facts, strict=True)
    ]
    namesakes: dict[tuple[str, int | None], list[int]] = defaultdict(list)
    for place, name in enumerate(names):
        namesakes[name, _clients(facts[place])].append(place)
    for places in (each for each in namesakes.values() if len(each) > 1):
        for number, place in enumerate(places, start=1):
            own = facts[place]
            reasons = {n: None for other in places for n in differing(own, facts[other])[:1]}
            told = [f"{n} {own[n]}" for n in reasons if n in own and not n.startswith(STATEMENT)]
            name = f"{names[place]} ({', '.join(told)})"
            names[place] = name if told and name not in names else f"{names[place]} ({number})"
    return names


def _in_one_unit(lineup: Lineup, clients: int | None) -> bool:
    """Whether a scan's rates are those of one client, as mytools has them. If one is, all are."""
    if all(each.conditions.get(Fact.SCAN_RATE) != saved.OF_ONE_CLIENT for each in lineup.values()):
        return False
    for each in lineup.values():
        if clients and each.conditions.get(Fact.SCAN_RATE) == saved.OF_ALL_CLIENTS:
            result = each.whole.result
            result.value = result.value and result.value / clients
            result.samples = [rate and rate / clients for rate in result.samples]
            each.conditions[Fact.SCAN_RATE] = saved.OF_ONE_CLIENT
    return True


def _logs(result: Result, unit: str) -> list[float]:
    """Turned so that more is faster."""
    return [math.log(each) * (-1 if unit == "ms" else 1) for each in result.samples if each]


def _fill_in(result: Result, found: stats.Estimate | None) -> None:
    if found:
        result.ratio, result.interval, result.p_value = found.ratio, found.interval, found.p_value


def _rounding(measured: dict[int, Measured], *arms: int) -> float:
    """How far printing can have moved the log of their ratio."""
    shares = (measured[arm].rounding for arm in arms if arm in measured)
    return -math.fsum(math.log1p(-min(share, 0.99)) for share in shares)


def _against(result: Result, base: Result, unit: str, rounding: float) -> None:
    result.base = base.arm
    result.relative_metrics = relative_hardware(result.metrics, base.metrics)
    if result.error or base.error:
        result.verdict = FAILED
        return
    found = stats.unpaired_estimate(_logs(result, unit), _logs(base, unit), rounding)
    if found and (rounding < _TOO_COARSE or abs(math.log(found.ratio)) > rounding):
        _fill_in(result, found)


def _results(
    measured: dict[int, Measured], unit: str, arms: list[str], bases: list[int]
) -> list[Result]:
    results = [
        replace(deepcopy(measured[n].result), arm=arm)
        if n in measured
        else Result(arm, metrics=no_metrics())
        for n, arm in enumerate(arms)
    ]
    for index, base in enumerate(bases):
        if index != base:
            _against(results[index], results[base], unit, _rounding(measured, index, base))
    return results


def _statements(series: Series, key: str) -> Measured | None:
    """A run that failed has no statements, and its error is theirs."""
    return series.statements.get(key) or (series.whole if series.whole.result.error else None)


def rows_of(lineups: list[Lineup], arms: list[str], bases: list[int]) -> list[Row]:
    rows = []
    for lineup, name in zip(lineups, _names(lineups), strict=True):
        facts, unit = _facts(lineup), next(iter(lineup.values())).unit
        per_client = _in_one_unit(lineup, _clients(facts))
        schedules = {
            each.conditions.get(Fact.SCHEDULE, "").partition(" ")[0] for each in lineup.values()
        }
        schedule = schedules.pop() or None if len(schedules) == 1 else None
        whole = {arm: each.whole for arm, each in lineup.items()}
        results = _results(whole, unit, arms, bases)
        test = TestRow(name, "", _clients(facts), unit, schedule, False, results, None, per_client)
        rows.append(Row(test, lineup, whole))
        for key in dict.fromkeys(key for each in lineup.values() for key in each.statements):
            found = {arm: m for arm, each in lineup.items() if (m := _statements(each, key))}
            label = next(each.label for each in found.values() if each.label)
            statement = replace(
                test, name=f"{name} {label}", group=name, unit="ms", statement=label
            )
            statement.results = _results(found, "ms", arms, bases)
            rows.append(Row(statement, lineup, found))
    return rows


def group_result(rows: list[Row], index: int, base: int) -> Result:
    """Over the tests that both arms have. Those of one repeat are correlated, so it comes first."""
    own = [row.test.results[index] for row in rows]
    result = Result(own[0].arm, base=own[0].base)
    if any(each.verdict == FAILED for each in own):
        result.verdict = FAILED
    elif shared := [row for row, each in zip(rows, own, strict=True) if each.ratio]:
        result.ratio = geometric_mean(each.ratio for each in own if each.ratio)
        tests = [row.test for row in shared]
        sides = [[_logs(test.results[n], test.unit) for test in tests] for n in (index, base)]
        if all(len({len(each) for each in side}) == 1 for side in sides):
            ours, theirs = ([fmean(each) for each in zip(*side, strict=True)] for side in sides)
            rounding = fmean(_rounding(row.measured, index, base) for row in shared)
            _fill_in(result, stats.unpaired_estimate(ours, theirs, rounding))
    return result
