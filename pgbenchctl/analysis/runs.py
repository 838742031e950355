"""This module compares the arms of one run. Hosts of one kind are pooled, and each is shown."""

from collections.abc import Sequence
from dataclasses import replace

from pgbenchctl.analysis.bases import choose_bases
from pgbenchctl.analysis.checks import builds, hosts, measurement, precision, settings, unexercised
from pgbenchctl.analysis.compare import compare
from pgbenchctl.analysis.differences import host_differences
from pgbenchctl.analysis.engine import EngineAnalysis, Engines
from pgbenchctl.analysis.model import GroupRow, HostReport, HostResult, HostRow, Report, TestRow
from pgbenchctl.analysis.pairing import Paired
from pgbenchctl.analysis.rounds import draft_of, with_finished_rounds
from pgbenchctl.analysis.verdicts import decided_results
from pgbenchctl.model.run import Host, Run
from pgbenchctl.model.warning import RunWarning


def _pools(all_hosts: list[Host]) -> list[list[Host]]:
    pools: list[list[Host]] = []
    for host in all_hosts:
        if not host.starts:
            continue
        if alike := next((pool for pool in pools if not host_differences(pool[0], host)), None):
            alike.append(host)
        else:
            pools.append([host])
    first, *others = pools or [[]]
    # Hosts that measured nothing are of no known kind, and are listed with the first pool.
    return [first + [host for host in all_hosts if not host.starts], *others]


def _part(run: Run, pool: list[Host]) -> Run:
    """Return the run as if only these hosts had taken part."""
    if not pool:
        return run
    names, first = {host.name for host in pool}, pool[0]
    return replace(
        run,
        arms=first.arms,
        facts=first.facts,
        schedule=first.schedule,
        hosts=pool,
        samples=[sample for sample in run.samples if sample.host in names],
    )


def _host_rows(rows: Sequence[TestRow | GroupRow]) -> list[HostRow]:
    return [
        HostRow(
            row.name,
            row.clients,
            [HostResult(own.arm, own.value, own.ratio, own.interval) for own in row.results],
        )
        for row in rows
        if row.results
    ]


def _host_report(host: Host, alone: Report | None) -> HostReport:
    report = HostReport(host.name, host.status.state, host.facts)
    if alone:
        report.rounds = alone.rounds
        report.tests, report.groups = _host_rows(alone.tests), _host_rows(alone.groups)
    return report


def _check(
    run: Run, draft: Report, engine: EngineAnalysis, other_pools: list[list[Host]]
) -> list[RunWarning]:
    """Return the warnings in the order of the report."""
    # The checks count each round of a script once, and not once more for each of its statements.
    run = replace(run, samples=[sample for sample in run.samples if not sample.statement])
    engine.add_figures(run, draft)
    warnings = [
        *measurement.check(run, draft, engine),
        *engine.check(run, draft),
        *settings.check(draft),
        *builds.check(draft, engine),
    ]
    # These checks look at the verdicts and intervals that the earlier ones have left.
    warnings += unexercised.check(run, draft, decided_results(draft, warnings))
    warnings += run.warnings
    warnings += hosts.check(run, draft, decided_results(draft, warnings), other_pools)
    warnings += precision.check(run, draft, decided_results(draft, warnings))
    return warnings


def compare_run(
    run: Run, engines: Engines, base: str | None, within: str | None, margin: float
) -> Report:
    """Return the report of a run's first kind of host, with the others in `other_pools`."""
    engine = engines[run.options.engine]
    bases = choose_bases(run.arms, base, within)
    pairings = [Paired(index, own) for index, own in enumerate(bases) if index != own]

    def report_on(pool: list[Host], other_pools: list[list[Host]]) -> Report:
        part = with_finished_rounds(_part(run, pool))
        draft = draft_of(part, margin)
        if len(pool) > 1:
            for host in pool:
                measured = set(host.rounds) & set(draft.rounds)
                draft.hosts.append(_host_report(host, report_on([host], []) if measured else None))
        report = compare(draft, pairings, lambda _: _check(part, draft, engine, other_pools))
        if len(pool) == 1:
            report.hosts = [_host_report(pool[0], report)]
        return report

    pools = _pools(run.hosts)
    first, *others = (
        report_on(pool, [other for other in pools if other is not pool]) for pool in pools
    )
    first.other_pools = others
    return first
