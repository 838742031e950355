"""These checks look at arms from several sources, which were not measured together."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.checks import builds, durability, sequences, settings, unmeasured
from pgbenchctl.analysis.differences import asked_differences, unread_differences
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.sources import repeats, same_work
from pgbenchctl.analysis.sources.arms import SourceArm
from pgbenchctl.analysis.sources.matching import OF_THE_ARM, OF_THE_HOST, differing
from pgbenchctl.analysis.sources.rows import MatchedRow
from pgbenchctl.analysis.sources.series import Series
from pgbenchctl.analysis.verdicts import Finding, Withholding, never_equivalent
from pgbenchctl.model.saved import Fact, Facts
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, figure, listed, percent


def _change(name: str, old: Facts, new: Facts) -> str:
    return f"{name} {old.get(name, 'unknown')} -> {new.get(name, 'unknown')}"


def _why_unmatched(alone: Series, others: list[Series], is_base: bool) -> str:
    """Say how a test differs from the other arm's test that is most like it."""

    def reasons(other: Series) -> list[str]:
        old, new = (alone, other) if is_base else (other, alone)
        if names := differing(old.identity, new.identity):
            names = [Fact.TOOL] if Fact.TOOL in names else names
            return [_change(name, old.identity, new.identity) for name in names]
        names = differing(old.conditions, new.conditions)
        return [_change(name, old.conditions, new.conditions) for name in names]

    namesakes = [one for one in others if Fact.TEST not in differing(alone.identity, one.identity)]
    if not namesakes:
        return "it has no test of that name"
    fewest = min(map(reasons, namesakes), key=len)
    return ", ".join(fewest[:3]) or "it has several that could be meant"


def _unmatched(
    rows: list[MatchedRow], index: int, base: int, names: list[str]
) -> Iterator[RunWarning]:
    any_shared = any(row.has(index, base) for row in rows)
    for ours, theirs in ((base, index), (index, base)):
        others = [row.lineup[theirs] for row in rows if row.has(theirs)]
        by_reason: dict[str, list[str]] = defaultdict(list)
        for row in rows:
            if row.has(ours) and not row.has(theirs):
                reason = _why_unmatched(row.lineup[ours], others, is_base=ours == base)
                by_reason[reason].append(row.title)
        for reason, titles in by_reason.items():
            yield RunWarning(
                WarningCode.TEST_UNMATCHED if any_shared else WarningCode.NOTHING_LINES_UP,
                f"{names[theirs]} has no match for {listed(titles)} of {names[ours]}: {reason}.",
            )


def _conditions(
    rows: list[MatchedRow], index: int, base: int, names: list[str]
) -> Iterator[RunWarning]:
    of_hosts, of_others = WarningCode.HOSTS_DIFFER, WarningCode.CONDITIONS_DIFFER
    changes: dict[WarningCode, list[str]] = defaultdict(list)
    for row in rows:
        if not row.has(index, base):
            continue
        old, new = row.lineup[base].conditions, row.lineup[index].conditions
        for name in differing(old, new):
            if name not in OF_THE_ARM:
                code = of_hosts if name in OF_THE_HOST else of_others
                changes[code].append(_change(name, old, new))
        if old and new and (Fact.SCHEDULE in old) != (Fact.SCHEDULE in new):
            changes[of_others].append("one was run by pgbenchctl and one was not")
    for code, texts in changes.items():
        yield RunWarning(
            code,
            f"The {'hosts' if code is of_hosts else 'conditions'} differ from {names[base]} to "
            f"{names[index]}, and the ratios include that: {'; '.join(dict.fromkeys(texts))}.",
        )


def _servers(
    draft: Report, index: int, base_index: int, runs_scripts: bool
) -> Iterator[RunWarning]:
    arm, base = draft.arms[index], draft.arms[base_index]
    yield from settings.check_pair(arm, base)
    yield from builds.check_pair(arm, base)
    yield from unmeasured.check_pair(draft, index, base_index, runs_scripts)
    yield from builds.check_layout([(arm, base)])
    if asked := asked_differences(arm, base) + unread_differences(arm, base):
        yield Finding(
            WarningCode.NOT_EXERCISED,
            f"Between two runs it is not known whether {listed(asked)} had enough to do, so "
            f"{arm.name} is nowhere called equivalent.",
            never_equivalent(draft, index),
        )


def _kept_apart(rows: list[MatchedRow], names: list[str]) -> Iterator[RunWarning]:
    """Warn of an arm's runs that share a name, but differ too much to be averaged."""
    for arm, name in enumerate(names):
        namesakes: dict[tuple[str | None, int | None], list[MatchedRow]] = defaultdict(list)
        for row in rows:
            if row.has(arm) and row.lineup[arm].readings:
                namesakes[row.lineup[arm].name, row.test.clients].append(row)
        titles = [row.title for alike in namesakes.values() if len(alike) > 1 for row in alike]
        if titles:
            yield RunWarning(
                WarningCode.RUNS_KEPT_APART,
                f"{name} holds runs with different conditions, so they are not averaged: "
                f"{listed(titles)}.",
            )


def _assumed(rows: list[MatchedRow]) -> Iterator[RunWarning]:
    """Warn of runs that were taken for one test, although some do not say which they are."""
    unstated: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        members = row.lineup.values()
        runs = [reading.identity for series in members for reading in series.readings]
        runs += [series.identity for series in members if series.result.evidence.name_in_run]
        for fact in (Fact.TEST, Fact.CLIENTS, Fact.SCALE, Fact.ROWS):
            stating = sum(fact in identity for identity in runs)
            # Every test has a script and clients, but not every test has a scale or rows.
            applies = stating or fact in (Fact.TEST, Fact.CLIENTS)
            if applies and len(runs) > 1 and stating < len(runs):
                unstated["script" if fact == Fact.TEST else fact].append(row.title)
    if unstated:
        titles = listed(title for own in unstated.values() for title in own)
        yield RunWarning(
            WarningCode.TEST_ASSUMED,
            f"Not every run of {titles} says its {listed(unstated)}. They agree in all that they "
            "do say, and are taken to be one test. For sysbench, a command line above each output "
            "would tell.",
        )


def _saved_errors(rows: list[MatchedRow], names: list[str]) -> Iterator[RunWarning]:
    ignored: dict[str, list[str]] = defaultdict(list)
    saved = ((row, series) for row in rows for series in row.lineup.values() if series.readings)
    for row, series in saved:
        metrics, arm = series.result.metrics, names[series.arm]
        failed, retries = metrics["failed_transactions"] or 0, metrics["retries"] or 0
        if failed or retries:
            share = failed / max(1, failed + (metrics["transactions"] or 0))
            yield RunWarning(
                WarningCode.TRANSACTIONS_FAILED,
                f"In {row.title} on {arm}, {failed:,.0f} transactions failed ({share:.1%}), and "
                f"there were {retries:,.0f} retries. Only those that succeeded count in tps.",
            )
        if errors := metrics["ignored_errors"]:
            ignored[arm].append(f"{errors:,.0f} in {row.title}")
    for arm, counts in ignored.items():
        message = f"On {arm}, sysbench ignored errors: {listed(counts)}."
        yield RunWarning(WarningCode.IGNORED_ERRORS, message)


def _latencies(row: MatchedRow, names: list[str]) -> Iterator[str]:
    for kind, test in row.latencies.items():
        by_arm = zip(names, test.results, strict=True)
        if known := [f"{figure(own.value)} ms on {name}" for name, own in by_arm if own.value]:
            yield f"{kind} {', '.join(known)}"


def _rate_limits(rows: list[MatchedRow], names: list[str]) -> Iterator[RunWarning]:
    for row in rows:
        if WarningCode.RATE_LIMITED in row.test.distortions:
            message = f"A rate limit set the pace in {row.title}, so its rate gets no verdict."
            if latencies := "; ".join(_latencies(row, names)):
                message += f" What counts is its latency: {latencies}."
            yield RunWarning(WarningCode.RATE_LIMITED, message)


def _precision(draft: Report, pairs: list[tuple[int, int]]) -> Iterator[RunWarning]:
    compared = [
        (row, row.results[index], row.results[base])
        for index, base in pairs
        for row in draft.tests
        if row.results[index].value and row.results[base].value
    ]
    if compared:
        yield RunWarning(
            WarningCode.UNPAIRED,
            "These servers were not measured together, so intervals are unpaired: they cover the "
            "spread of each one's repeats, but not what changed between one's time and "
            "another's. Saved output seldom says which host or settings it had.",
        )
    fewest = stats.FEWEST_ROUNDS
    if any(sum(map(bool, side.samples)) < fewest for _, *sides in compared for side in sides):
        message = f"Fewer than {fewest} repeats on either side give no interval, and so no verdict."
        yield RunWarning(WarningCode.FEW_ROUNDS, message)
    coarse = {
        (row.name, row.clients)
        for row, ours, theirs in compared
        if ours.evidence.rounding + theirs.evidence.rounding > draft.margin / 2
    }
    if coarse:
        yield RunWarning(
            WarningCode.LATENCY_ROUNDED,
            f"In {counted(len(coarse), 'test')}, the printed figures have too few digits to show "
            f"{percent(draft.margin)}. Intervals allow for that, and a ratio that may be all "
            "rounding is left out.",
        )


def _warnings_of_runs(draft: Report, arms: list[SourceArm]) -> Iterator[RunWarning]:
    """Repeat what each run's own report warns of."""
    bases = {index: index for index in range(len(arms))} | dict(draft.pairs())
    for index, own in enumerate(arms):
        if not own.run:
            continue
        # Take the run's report against this arm's base, or else against a base in that run.
        candidates = (arms[base] for base in (bases[index], *sorted(bases.values())))
        base = next((other.index_in_run for other in candidates if own.is_paired_with(other)), 0)
        for warning in own.run.against(base).warnings:
            message = f"In the run {own.run.stored.name}: {warning.message}"
            if warning.code == WarningCode.HOSTS_NOT_POOLED:
                message += " Only `report` shows those."
            if warning.code == WarningCode.NOT_EXERCISED and draft.is_paired(index):
                yield Finding(warning.code, message, never_equivalent(draft, index))
            else:
                yield replace(warning, message=message)


def _as_findings(draft: Report, warnings: list[RunWarning]) -> list[RunWarning]:
    """Give each warning once, and have it withhold the verdicts of the rows that it distorts."""
    withholds: dict[tuple[WarningCode, str], list[Withholding]] = defaultdict(list)
    firsts: dict[tuple[WarningCode, str], RunWarning] = {}
    for warning in warnings:
        firsts.setdefault((warning.code, warning.message), warning)
        own = withholds[warning.code, warning.message]
        if isinstance(warning, Finding):
            own += warning.withholds
        for row in draft.tests:
            if warning.code in row.distortions:
                for index in (index for index, _ in draft.pairs() if row.results[index].ratio):
                    own += map(Withholding, draft.result_and_mean(row, index))
    return [
        Finding(*key, withholds[key], tests=first.tests, is_needless=first.is_needless)
        for key, first in firsts.items()
    ]


def check(draft: Report, arms: list[SourceArm], rows: list[MatchedRow]) -> list[RunWarning]:
    """Return the warnings in the order of the report."""
    names = [arm.name for arm in draft.arms]
    unpaired = [(index, base) for index, base in draft.pairs() if not draft.is_paired(index)]
    warnings = [warning for own in arms for warning in own.warnings]
    for index, base in unpaired:
        warnings += _unmatched(rows, index, base, names)
        warnings += _conditions(rows, index, base, names)
        warnings += same_work.check_pair(draft, rows, index, base)
        # Saved output says nothing of its server's settings or build.
        if (own := arms[index].run) and arms[base].run:
            engine = own.engines[own.stored.run.options.engine]
            warnings += _servers(draft, index, base, engine.runs_scripts)
    warnings += durability.check(draft)
    warnings += _kept_apart(rows, names)
    warnings += repeats.check(draft, rows)
    warnings += _assumed(rows)
    warnings += _saved_errors(rows, names)
    warnings += _rate_limits(rows, names)
    warnings += _precision(draft, unpaired)
    warnings += sequences.check(draft)
    warnings += _warnings_of_runs(draft, arms)
    warnings += same_work.check_withheld_in_runs(draft)
    return _as_findings(draft, warnings)
