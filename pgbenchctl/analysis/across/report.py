"""The report on any mix of run directories and saved output."""

from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.analysis import differences, patterns
from pgbenchctl.analysis.across import cautions
from pgbenchctl.analysis.across.editions import Edition, assign_groups, use_full_names
from pgbenchctl.analysis.across.entrants import Entrant, entrants_of
from pgbenchctl.analysis.across.matching import line_up
from pgbenchctl.analysis.across.rows import Row, group_result, rows_of
from pgbenchctl.analysis.across.series import Series
from pgbenchctl.analysis.bases import choose_bases
from pgbenchctl.analysis.compare import judge
from pgbenchctl.analysis.model import FAILED, GroupRow, Report, Result
from pgbenchctl.analysis.summary import closing_sentence
from pgbenchctl.analysis.why import observations
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.saved import Fact, Source
from pgbenchctl.wording import listed

_NO_VERDICT = "inconclusive"


def _bases(entrants: list[Entrant], base: str | None, within: str | None) -> list[int]:
    arms = [each.arm for each in entrants]
    labels = {"build": [a.build_name for a in arms], "config": [a.config for a in arms]}
    if within and None in labels[within]:
        name = arms[labels[within].index(None)].name
        raise InputError(f"--within {within}: {name} does not say its {within}", "use --base")
    return choose_bases([arm.name for arm in arms], labels, base, within)


def _judged_by_run(
    rows: list[Row], groups: list[GroupRow], index: int, arm: Entrant, base: Entrant
) -> Iterator[tuple[Result, Result]]:
    """Each of an arm's results that its run has too, with the run's own."""
    if not (arm.run and arm.is_paired_with(base)):
        return
    report = arm.run.against(base.own)
    tests = {(each.name, each.clients): each.results for each in report.tests}
    for row in (each for each in rows if index in each.measured):
        own = tests[row.measured[index].row or "", row.test.clients]
        yield row.test.results[index], own[arm.own]
    means = {(each.name, each.clients): each.results for each in report.groups}
    for group in groups:
        if group.results and (mean := means.get((group.name, group.clients))):
            yield group.results[index], mean[arm.own]


def _groups(rows: list[Row], editions: list[Edition], bases: list[int]) -> list[GroupRow]:
    titles, with_mean = assign_groups(rows, editions)
    groups = []
    for clients in dict.fromkeys(row.test.clients for row in rows):
        own = [row for row in rows if row.test.clients == clients]
        for name, title in titles.items():
            if members := [r for r in own if r.test.group == name and not r.test.statement]:
                means = [group_result(members, index, base) for index, base in enumerate(bases)]
                groups.append(GroupRow(name, title, clients, means if name in with_mean else []))
        for name in dict.fromkeys(row.test.group for row in own if row.test.statement):
            groups.append(GroupRow(name, f"statements of {name}", clients, []))
    return groups


def _is_unexercised(arm: Entrant, base: Entrant) -> bool:
    """Whether a setting that differs may have had too little to do."""
    if arm.run and arm.is_paired_with(base):
        return any(each.code == "not-exercised" for each in arm.run.against(base.own).warnings)
    return bool(differences.asked_differences(arm.arm, base.arm))


def _judge(
    rows: list[Row],
    groups: list[GroupRow],
    entrants: list[Entrant],
    bases: list[int],
    margin: float,
) -> None:
    pairs = [(n, entrants[n], entrants[base]) for n, base in enumerate(bases) if n != base]
    from_runs = [each for pair in pairs for each in _judged_by_run(rows, groups, *pair)]
    for ours, own in from_runs:
        ours.ratio, ours.interval, ours.p_value = own.ratio, own.interval, own.p_value
        ours.error, ours.verdict = own.error, FAILED if own.verdict == FAILED else None
    for row in filter(cautions.gets_no_interval, rows):
        for result in row.test.results:
            result.interval = result.p_value = None
    results = [each for row in rows for each in row.test.results]
    results += [each for group in groups for each in group.results]
    judge(results, margin)
    # A run may have reasons of its own to withhold a verdict, and here there are more tests.
    for ours, own in from_runs:
        ours.verdict = ours.verdict if ours.verdict == own.verdict else _NO_VERDICT
    unexercised = [arm.arm.name for _, arm, base in pairs if _is_unexercised(arm, base)]
    for result in results:
        if result.arm in unexercised and result.verdict == "equivalent":
            result.verdict = _NO_VERDICT


def _tools(members: list[Series]) -> str:
    tools = dict.fromkeys(each.identity[Fact.TOOL] for each in members)
    return listed("the native engine" if tool == "native" else tool for tool in tools)


def _check_usable(entrants: list[Entrant]) -> None:
    if not any(each.usable for each in entrants):
        causes = [f"{run.place}: {run.problem}" for each in entrants for run in each.input.runs]
        raise InputError("\n".join(["no run can be used", *causes[:10]]), "run the benchmark again")


def report_across(
    sources: list[Source],
    editions: list[Edition],
    base: str | None,
    within: str | None,
    margin: float,
) -> Report:
    entrants = entrants_of(sources, margin)
    _check_usable(entrants)
    bases, names = _bases(entrants, base, within), [each.arm.name for each in entrants]
    usable = [series for each in entrants for series in each.usable]
    failed = [series for each in entrants for series in each.failed]
    use_full_names(usable, editions)
    rows = rows_of(line_up(usable, failed), names, bases)
    groups = _groups(rows, editions, bases)
    _judge(rows, groups, entrants, bases, margin)
    paired = [each.is_paired_with(entrants[n]) for each, n in zip(entrants, bases, strict=True)]
    for row in rows:
        compared = [paired[n] for n in row.lineup if n != bases[n] and bases[n] in row.lineup]
        row.test.paired = bool(compared) and all(compared)
    clients = sorted({row.test.clients for row in rows}, key=lambda count: count or 0)
    report = Report(
        run=None,
        options={"clients": clients, "base": base, "within": within, "margin": margin},
        host={},
        schedules={},
        rounds=[],
        provisional=any(each.run and each.run.against(0).provisional for each in entrants),
        margin=margin,
        arms=[each.arm for each in entrants],
        tests=[row.test for row in rows],
        groups=groups,
        drain=[],
        warnings=cautions.of(entrants, bases, rows, margin),
        client=_tools(usable),
        inputs=[
            replace(each.input, paired=own) for each, own in zip(entrants, paired, strict=True)
        ],
    )
    patterns.add_patterns(report)
    observations.add_observations(report)
    report.summary = closing_sentence(report)
    return report
