"""Warnings about setting arms against each other that were not measured together."""

from collections import defaultdict
from collections.abc import Iterator

from pgbenchctl.analysis import binaries, differences, stats
from pgbenchctl.analysis.across.entrants import Entrant
from pgbenchctl.analysis.across.matching import OF_THE_ARM, OF_THE_HOST, Facts, differing
from pgbenchctl.analysis.across.rows import Row
from pgbenchctl.analysis.across.series import Series
from pgbenchctl.model import saved
from pgbenchctl.model.saved import Fact
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import counted, listed, percent, with_clients

_DEFINING = (Fact.TEST, Fact.CLIENTS, Fact.SCALE, Fact.ROWS)


def _change(name: str, old: Facts, new: Facts) -> str:
    return f"{name} {old.get(name, 'unknown')} -> {new.get(name, 'unknown')}"


def _title(row: Row) -> str:
    return with_clients(row.test.name, row.test.clients, " with ")


def _why_apart(alone: Series, others: list[Series], is_base: bool) -> str:
    """By the test of the other arm that is most like it."""

    def reasons(other: Series) -> list[str]:
        old, new = (alone, other) if is_base else (other, alone)
        names = differing(old.identity, new.identity)
        facts = (old.identity, new.identity) if names else (old.conditions, new.conditions)
        names = [Fact.TOOL] if Fact.TOOL in names else names or differing(*facts)
        return [_change(name, *facts) for name in names]

    namesakes = [
        each for each in others if Fact.TEST not in differing(alone.identity, each.identity)
    ]
    if not namesakes:
        return "it has no test of that name"
    return (
        ", ".join(min(map(reasons, namesakes), key=len)[:3]) or "it has several that could be meant"
    )


def _apart(rows: list[Row], index: int, base: int, names: list[str]) -> Iterator[RunWarning]:
    shared = any({index, base} <= row.lineup.keys() for row in rows)
    for ours, theirs in ((base, index), (index, base)):
        others = [row.lineup[theirs] for row in rows if theirs in row.lineup]
        by_reason: dict[str, list[str]] = defaultdict(list)
        for row in (each for each in rows if ours in each.lineup and theirs not in each.lineup):
            by_reason[_why_apart(row.lineup[ours], others, ours == base)].append(_title(row))
        for reason, titles in by_reason.items():
            message = (
                f"{names[theirs]} has no match for {listed(titles)} of {names[ours]}: {reason}."
            )
            yield RunWarning("test-unmatched" if shared else "nothing-lines-up", message)


def _conditions(rows: list[Row], index: int, base: int, names: list[str]) -> Iterator[RunWarning]:
    changes: dict[str, dict[str, None]] = defaultdict(dict)
    for row in (each for each in rows if {index, base} <= each.lineup.keys()):
        old, new = row.lineup[base].conditions, row.lineup[index].conditions
        for name in differing(old, new):
            if name not in OF_THE_ARM:
                code = "hosts-differ" if name in OF_THE_HOST else "conditions-differ"
                changes[code][_change(name, old, new)] = None
        if old and new and (Fact.SCHEDULE in old) != (Fact.SCHEDULE in new):
            changes["conditions-differ"]["one was run by pgbenchctl and one was not"] = None
    for code, found in changes.items():
        what = "hosts" if code == "hosts-differ" else "conditions"
        yield RunWarning(
            code,
            f"The {what} differ from {names[base]} to {names[index]}, and the ratios include "
            f"that: {'; '.join(found)}.",
        )


def _assumed(rows: list[Row]) -> Iterator[RunWarning]:
    unsaid: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        runs = [each.identity for s in row.lineup.values() for each in s.readings]
        runs += [s.identity for s in row.lineup.values() if s.whole.row]
        for name in _DEFINING:
            saying = sum(name in each for each in runs)
            if saying < len(runs) > 1 and (saying or name in (Fact.TEST, Fact.CLIENTS)):
                unsaid["script" if name == Fact.TEST else name].append(_title(row))
    if unsaid:
        yield RunWarning(
            "test-assumed",
            f"Not every run of {listed(t for titles in unsaid.values() for t in titles)} says its "
            f"{listed(unsaid)}. They agree in all that they do say, and are taken to be one test. "
            "For sysbench, a command line above each output would tell.",
        )


def _kept_apart(rows: list[Row], names: list[str]) -> Iterator[RunWarning]:
    for arm, name in enumerate(names):
        variants: dict[object, list[Row]] = defaultdict(list)
        for row in (each for each in rows if arm in each.lineup and each.lineup[arm].readings):
            variants[row.lineup[arm].name, row.test.clients].append(row)
        if titles := [_title(row) for each in variants.values() if len(each) > 1 for row in each]:
            yield RunWarning(
                "runs-kept-apart", f"In {name}, these are no repeats: {listed(titles)}."
            )


def _is_throttled(row: Row) -> bool:
    limits = (
        s.identity.get(Fact.RATE_LIMIT, saved.NONE) for s in row.lineup.values() if s.readings
    )
    return any(limit != saved.NONE for limit in limits)


def gets_no_interval(row: Row) -> bool:
    """Where repeats may well agree on a figure that is not the server's speed."""
    readings = (each for series in row.lineup.values() for each in series.readings)
    idle = any(notice.code == "clients-idle" for each in readings for notice in each.warnings)
    behind = any(each.behind for each in row.measured.values())
    return idle or behind or (_is_throttled(row) and not row.test.statement)


def _errors(rows: list[Row], names: list[str]) -> Iterator[RunWarning]:
    ignored: dict[str, list[str]] = defaultdict(list)
    for row, arm, series in ((r, a, s) for r in rows for a, s in r.lineup.items() if s.readings):
        metrics = series.whole.result.metrics
        failed, retries = metrics["failed_transactions"] or 0, metrics["retries"] or 0
        if failed or retries:
            share = failed / max(1, failed + (metrics["transactions"] or 0))
            yield RunWarning(
                "transactions-failed",
                f"In {_title(row)} on {names[arm]}, {failed:,.0f} transactions failed "
                f"({share:.1%}), and there were {retries:,.0f} retries. Only those that succeeded "
                "count in tps.",
            )
        if errors := metrics["ignored_errors"]:
            ignored[names[arm]].append(f"{errors:,.0f} in {_title(row)}")
    for name, counts in ignored.items():
        yield RunWarning("ignored-errors", f"On {name}, sysbench ignored errors: {listed(counts)}.")
    if titles := [_title(row) for row in rows if _is_throttled(row)]:
        message = f"A rate limit set the pace in {listed(titles)}, so its rate gets no verdict."
        yield RunWarning("rate-limited", f"{message} Compare latency_avg_ms, in JSON or CSV.")


def _precision(
    rows: list[Row], pairs: list[tuple[int, int]], margin: float
) -> Iterator[RunWarning]:
    cells = [
        (row, row.measured[index], row.measured[base])
        for index, base in pairs
        for row in rows
        if all(n in row.measured and row.measured[n].result.value for n in (index, base))
    ]
    if cells:
        yield RunWarning(
            "unpaired",
            "These arms were not measured together, so intervals are unpaired: they cover the "
            "spread of an arm's repeats, but not what changed between one arm's time and "
            "another's. Saved output seldom says which host or settings it had.",
        )
    fewest = stats.FEWEST_ROUNDS
    if any(sum(map(bool, m.result.samples)) < fewest for _, *sides in cells for m in sides):
        message = f"Fewer than {fewest} repeats in either arm give no interval, and so no verdict."
        yield RunWarning("few-rounds", message)
    if coarse := {id(row) for row, a, b in cells if a.rounding + b.rounding > margin / 2}:
        yield RunWarning(
            "latency-rounded",
            f"In {counted(len(coarse), 'test')}, the printed figures have too few digits to show "
            f"{percent(margin)}. Intervals allow for that, and a ratio that may be all rounding "
            "is left out.",
        )


def _servers(arm: Entrant, base: Entrant) -> Iterator[RunWarning]:
    if not (arm.run and base.run):
        return
    yield from differences.between(arm.arm, base.arm)
    yield from binaries.between(arm.arm, base.arm)
    yield from binaries.layout([(arm.arm, base.arm)])
    if asked := differences.asked_differences(arm.arm, base.arm):
        yield RunWarning(
            "not-exercised",
            f"Between two runs it is not known whether {listed(asked)} had enough to do, so "
            f"{arm.arm.name} is nowhere called equivalent.",
        )


def _of_runs(entrants: list[Entrant], bases: list[int]) -> Iterator[RunWarning]:
    for each, base in zip(entrants, bases, strict=True):
        if not each.run:
            continue
        used = [entrants[n].own for n in set(bases) if each.is_paired_with(entrants[n])]
        own_base = entrants[base].own if each.is_paired_with(entrants[base]) else min(used or [0])
        for notice in each.run.against(own_base).warnings:
            more = " Only `report` shows those." * (notice.code == "hosts-not-pooled")
            yield RunWarning(
                notice.code, f"In the run {each.run.stored.name}: {notice.message}{more}"
            )


def of(
    entrants: list[Entrant], bases: list[int], rows: list[Row], margin: float
) -> list[RunWarning]:
    names = [each.arm.name for each in entrants]
    tests = [row for row in rows if not row.test.statement]
    pairs = [
        (index, base)
        for index, base in enumerate(bases)
        if index != base and not entrants[index].is_paired_with(entrants[base])
    ]
    found = [notice for each in entrants for notice in each.notices]
    for index, base in pairs:
        found += [*_apart(tests, index, base, names), *_conditions(tests, index, base, names)]
        found += _servers(entrants[index], entrants[base])
    found += [*_kept_apart(tests, names), *_assumed(tests), *_errors(tests, names)]
    found += [*_precision(rows, pairs, margin), *_of_runs(entrants, bases)]
    return list(dict.fromkeys(found))
