"""The report of a whole run. Hosts of one kind are pooled, and each is shown as well."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from pgbenchctl.analysis import hostcautions, patterns, precision, stats
from pgbenchctl.analysis.compare import compare
from pgbenchctl.analysis.model import (
    GroupRow,
    HostReport,
    HostResult,
    HostRow,
    Report,
    Result,
    TestRow,
)
from pgbenchctl.analysis.summary import closing_sentence
from pgbenchctl.analysis.why import observations
from pgbenchctl.model.codec import encode
from pgbenchctl.model.run import Host, Run
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import listed

# Firmware and kernels set aside a little more on one machine than on its twin.
_SAME_MEMORY = 0.05
# With the count of rounds behind it.
_Interval = tuple[tuple[float, float], int]


def _differences(ours: Host, theirs: Host) -> list[str]:
    def kind(host: Host) -> dict[str, object]:
        facts, storage = host.facts, host.facts["storage"]
        return {
            "CPU": [facts.get(key) for key in ("architecture", "cpu", "cpu_part", "cpus")],
            "storage": [storage.get(key) for key in ("model", "rotational", "filesystem")],
            "schedule": [host.schedule.get(key, {}).get("schedule") for key in ("reads", "writes")],
        }

    found = [name for name, value in kind(ours).items() if value != kind(theirs)[name]]
    memory = abs(ours.facts["memory_bytes"] / theirs.facts["memory_bytes"] - 1) > _SAME_MEMORY
    return found + ["memory"] * memory


def _pools(hosts: list[Host]) -> list[list[Host]]:
    """Hosts that measured nothing have no known kind, and are listed with the first."""
    pools: list[list[Host]] = []
    for host in (each for each in hosts if each.starts):
        if alike := next((pool for pool in pools if not _differences(pool[0], host)), None):
            alike.append(host)
        else:
            pools.append([host])
    pools[0] += [each for each in hosts if not each.starts]
    return pools


def _part(run: Run, hosts: list[Host]) -> Run:
    names, first = {host.name for host in hosts}, hosts[0]
    samples = [each for each in run.samples if each.host in names]
    return replace(
        run,
        arms=first.arms,
        facts=first.facts,
        schedule=first.schedule,
        hosts=hosts,
        samples=samples,
    )


def _host_report(host: Host, alone: Report | None) -> HostReport:
    def rows(found: Sequence[TestRow | GroupRow]) -> list[HostRow]:
        return [
            HostRow(
                row.name,
                row.clients,
                [
                    HostResult(each.arm, each.value, each.ratio, each.interval)
                    for each in row.results
                ],
            )
            for row in found
            if row.results
        ]

    figures = (alone.rounds, rows(alone.tests), rows(alone.groups)) if alone else ([], [], [])
    return HostReport(host.name, host.status.get("state"), encode(host.facts) or {}, *figures)


def _intervals(pooled: Result, own: list[tuple[HostResult, int]]) -> list[_Interval]:
    measured = [(each.ratio, each.interval, count) for each, count in own if each.ratio]
    if not pooled.interval or len(measured) < 2:
        return []
    borrowed = stats.borrowed_intervals(pooled.interval, [(ratio, n) for ratio, _, n in measured])
    return [
        (interval, count) if interval else lent
        for (_, interval, count), lent in zip(measured, borrowed, strict=False)
    ]


def _parts(report: Report) -> list[tuple[str, Result, list[_Interval]]]:
    """Each pooled result, with each host's interval for it."""
    found = []
    for kind, suffix in (("tests", ""), ("groups", " (group mean)")):
        by_host = [
            ({(row.name, row.clients): row for row in getattr(host, kind)}, len(host.rounds))
            for host in report.hosts
        ]
        for row in getattr(report, kind):
            key = row.name, row.clients
            for index, result in enumerate(row.results):
                own = [(rows[key].results[index], n) for rows, n in by_host if key in rows]
                found.append((row.name + suffix, result, _intervals(result, own)))
    return found


def _reconcile(report: Report) -> list[RunWarning]:
    """Where hosts disagree, their mean is true of neither: the interval must cover them all."""
    pairs = [
        (name, result, parts, pair)
        for name, result, parts in _parts(report)
        for pair in itertools.combinations(parts, 2)
    ]
    significance = stats.holm([stats.p_of_difference(*pair) for *_, pair in pairs])
    names = []
    for (name, result, parts, pair), significant in zip(pairs, significance, strict=True):
        ours, theirs = ((low * high) ** 0.5 for (low, high), _ in pair)
        if not significant or not result.interval or abs(ours / theirs - 1) < stats.SMALLEST_CHANGE:
            continue
        names.append(name)
        ends = [*result.interval, *(end for interval, _ in parts for end in interval)]
        low, high = result.interval = min(ends), max(ends)
        holds = {
            "slower": high < 1,
            "faster": low > 1,
            "equivalent": low >= 1 - report.margin and high <= 1 + report.margin,
        }
        if not holds.get(result.verdict or "", True):
            result.verdict = "inconclusive"
    if not names:
        return []
    message = (
        f"The hosts disagree on {listed(names)}. There, the interval covers those of all hosts."
    )
    return [RunWarning("hosts-disagree", message)]


def report_on(run: Run, base: str | None, within: str | None, margin: float) -> Report:
    pools = _pools(run.hosts)
    reports = []
    for pool in pools:
        report = compare(_part(run, pool), base, within, margin)
        for host in pool:
            alone = report if len(pool) == 1 else None
            if set(host.rounds) & set(report.rounds) and not alone:
                alone = compare(_part(run, [host]), base, within, margin)
            report.hosts.append(_host_report(host, alone))
        report.warnings += _reconcile(report) + hostcautions.of(pool)
        for other in (each for each in pools if each is not pool):
            ours, theirs = (listed(h.name for h in each if h.starts) for each in (pool, other))
            report.warnings.append(
                RunWarning(
                    "hosts-not-pooled",
                    f"These figures are from {ours}. Those from {theirs} are reported apart, for "
                    f"a difference in {listed(_differences(pool[0], other[0]))}.",
                )
            )
        report.warnings += precision.of(report, pool)
        patterns.add_patterns(report)
        observations.add_observations(report)
        report.summary = closing_sentence(report)
        reports.append(report)
    reports[0].other_pools = reports[1:]
    return reports[0]
