"""These checks look at the hosts of one pool: their state, and whether they agree."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.differences import host_differences
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Interval, Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.run import Host, Run
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, listed

# The hypervisor takes a little from any virtual machine.
_NOTABLE_STOLEN_CPUS = 0.05
# This is one host's interval for a result, with the count of rounds behind it.
_HostInterval = tuple[Interval, int]


def _results_by_host(draft: Report, row: TestRow | GroupRow, arm: int) -> list[tuple[Result, int]]:
    """Return each host's own result for an arm in that row, with the host's count of rounds."""
    return [
        (own.results[arm], len(host.rounds))
        for host in draft.hosts
        for own in (host.groups if isinstance(row, GroupRow) else host.tests)
        if (own.name, own.clients) == (row.name, row.clients)
    ]


def _intervals(pooled: Interval | None, results: list[tuple[Result, int]]) -> list[_HostInterval]:
    """Return each host's interval. A host with too few rounds borrows the spread of all."""
    measured = [(own.ratio, own.interval, rounds) for own, rounds in results if own.ratio]
    if not pooled or len(measured) < 2:
        return []
    borrowed = stats.borrowed_intervals(pooled, [(ratio, rounds) for ratio, _, rounds in measured])
    return [
        (interval, rounds) if interval else fallback
        for (_, interval, rounds), fallback in zip(measured, borrowed, strict=False)
    ]


def _widened(result: Result, intervals: list[_HostInterval], margin: float) -> Withholding:
    """Widen the interval to cover every host's, and keep only a verdict that still holds."""
    ends = [*(result.interval or ()), *(end for interval, _ in intervals for end in interval)]
    low, high = min(ends), max(ends)
    holds = {
        Verdict.SLOWER: high < 1,
        Verdict.FASTER: low > 1,
        Verdict.EQUIVALENT: low >= 1 - margin and high <= 1 + margin,
        Verdict.INCONCLUSIVE: True,
    }
    standing = [verdict for verdict in holds if holds[verdict]]
    return Withholding(result, unless=standing, keeps_interval=True, wider_interval=(low, high))


def _disagreements(draft: Report, decided: Mapping[Result, Result]) -> Iterator[Finding]:
    """Find where hosts disagree. There, their mean is true of none of them."""
    candidates = []
    for row in draft.rows():
        name = f"{row.name} (group mean)" if isinstance(row, GroupRow) else row.name
        for index, result in enumerate(row.results):
            intervals = _intervals(decided[result].interval, _results_by_host(draft, row, index))
            for pair in itertools.combinations(intervals, 2):
                candidates.append((name, result, intervals, pair))
    significance = stats.holm([stats.p_of_difference(*pair) for *_, pair in candidates])
    names, withholds = [], []
    for (name, result, intervals, pair), significant in zip(candidates, significance, strict=True):
        ours, theirs = ((low * high) ** 0.5 for (low, high), _ in pair)
        if significant and abs(ours / theirs - 1) >= stats.SMALLEST_CHANGE:
            names.append(name)
            withholds.append(_widened(result, intervals, draft.margin))
    if names:
        yield Finding(
            WarningCode.HOSTS_DISAGREE,
            f"The hosts disagree on {listed(names)}. There, the interval covers those of all "
            "hosts.",
            withholds,
            remedy="sweep each host alone, with --limit",
        )


def _state(facts: HostFacts) -> dict[str, object]:
    state = {"kernel": facts.kernel, "os": facts.os, **vars(facts.tuning)}
    return {name: value for name, value in state.items() if name not in ("lost", "unmet", "timers")}


def _differing(states: Sequence[Mapping[str, object]]) -> list[str]:
    first = states[0]
    return [name for name in first if any(state.get(name) != first[name] for state in states)]


def _disturbances(host: Host) -> Iterator[RunWarning]:
    starts = [start.conditions for start in host.starts]
    if busy := {number for start in starts for number in start.busy_rounds}:
        seconds = sum(start.seconds for start in starts)
        others = sum(start.other_cpu_seconds for start in starts) / seconds
        stolen = sum(start.stolen_seconds for start in starts) / seconds
        taken = f", and the hypervisor {stolen:.2f}" if stolen >= _NOTABLE_STOLEN_CPUS else ""
        yield RunWarning(
            WarningCode.HOST_BUSY,
            f"{host.name} was busy with other work in {counted(len(busy), 'round')}. Over the run, "
            f"other programs took {others:.2f} of a CPU{taken}. Stop them, for narrower intervals.",
        )
    if throttled := {number for start in starts for number in start.throttled_rounds}:
        causes = []
        if any(start.thermal_throttlings for start in starts):
            causes.append("heat")
        if any(start.cgroup_throttlings for start in starts):
            causes.append("a cgroup's CPU limit")
        yield RunWarning(
            WarningCode.HOST_THROTTLED,
            f"{host.name} was throttled by {listed(causes)} in {counted(len(throttled), 'round')}.",
        )


def tuning_warnings(host: Host) -> Iterator[RunWarning]:
    """Warn of tuning that was asked for, and was not in force. Every kind of report has these."""
    tunings = [start.facts.tuning for start in host.starts]
    if lost := [path for tuning in tunings for path in tuning.lost]:
        yield RunWarning(
            WarningCode.TUNING_LOST,
            f"{host.name} no longer had the provisioned value in {listed(lost)}. Run "
            "`pgbenchctl provision` again. If it is lost again, stop the daemon that sets it, "
            "such as tuned or tlp.",
        )
    if unmet := dict.fromkeys(sentences for tuning in tunings for sentences in tuning.unmet):
        message = f"{host.name} was not tuned as asked. {' '.join(unmet)}"
        yield RunWarning(WarningCode.TUNING_UNMET, message)


def _changes_of_state(host: Host) -> Iterator[RunWarning]:
    yield from tuning_warnings(host)
    if len(host.starts) > 1:
        changed = _differing([_state(start.facts) for start in host.starts])
        yield RunWarning(
            WarningCode.RESUMED,
            f"On {host.name}, the run was resumed {counted(len(host.starts) - 1, 'time')}, with "
            "its data loaded anew. Of the host's state, "
            f"{listed(changed or ['nothing that is recorded'])} had changed.",
        )


def _differences_in_pool(hosts: list[Host]) -> Iterator[RunWarning]:
    def servers(host: Host) -> dict[str, object]:
        return {
            "server binaries": [arm.binary_sha256 for arm in host.arms],
            "huge pages in use": [arm.huge_pages for arm in host.arms],
        }

    differing = _differing([_state(host.facts) | servers(host) for host in hosts if host.facts])
    for arms in zip(*(host.arms for host in hosts), strict=True):
        differing += _differing([arm.requested for arm in arms])
    if differing:
        names = listed(host.name for host in hosts)
        message = f"{names} are pooled, but differ in {listed(differing)}."
        yield RunWarning(WarningCode.HOSTS_DIFFER, message)


def check(
    run: Run, draft: Report, decided: Mapping[Result, Result], other_pools: list[list[Host]]
) -> Iterator[RunWarning]:
    yield from _disagreements(draft, decided)
    measured = [host for host in run.hosts if host.starts]
    for host in measured:
        yield from _disturbances(host)
        yield from _changes_of_state(host)
    if len(measured) > 1:
        yield from _differences_in_pool(measured)
    for pool in other_pools:
        yield RunWarning(
            WarningCode.HOSTS_NOT_POOLED,
            f"These figures are from {listed(host.name for host in measured)}. Those from "
            f"{listed(host.name for host in pool if host.starts)} are reported apart, for "
            f"a difference in {listed(host_differences(measured[0], pool[0]))}.",
        )
