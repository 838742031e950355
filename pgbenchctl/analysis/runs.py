"""This module compares the arms of one run. Hosts of one kind are pooled, and each is shown."""

from collections import Counter
from dataclasses import replace

from pgbenchctl.analysis.checks import (
    builds,
    cycles,
    durability,
    hosts,
    measurement,
    precision,
    reach,
    settings,
    unexercised,
)
from pgbenchctl.analysis.compare import compare, group_rows
from pgbenchctl.analysis.differences import host_differences
from pgbenchctl.analysis.engine import EngineAnalysis, Engines
from pgbenchctl.analysis.model.report import HostReport, Report, StolenTime
from pgbenchctl.analysis.model.rows import LATENCY, LATENCY_TITLE
from pgbenchctl.analysis.pairing import Paired, choose_bases
from pgbenchctl.analysis.reach import add_reach
from pgbenchctl.analysis.rows import Rows
from pgbenchctl.analysis.verdicts import decided_results
from pgbenchctl.model.options import ComparisonOptions
from pgbenchctl.model.run import Host, Run
from pgbenchctl.model.sample import DRAIN, Sample
from pgbenchctl.model.status import State
from pgbenchctl.model.warning import RunWarning


def _with_finished_rounds(run: Run) -> Run:
    """Return the run without the samples of its unfinished rounds.

    If no round is finished, the first is kept as far as it got, as a serial arm can take hours.
    """
    of_tests = [sample for sample in run.samples if sample.test != DRAIN and not sample.statement]
    sizes = Counter(sample.round for sample in of_tests)
    screening = {sample.round for sample in of_tests if sample.screening}
    suspects = {sample.test for sample in of_tests if not sample.screening}

    def is_whole(number: int) -> bool:
        tests = len(suspects) if screening and number not in screening else len(run.tests)
        return sizes[number] >= tests * len(run.options.clients) * len(run.arms)

    rounds = set(filter(is_whole, sizes)) or sorted(sizes)[:1]
    return replace(run, samples=[sample for sample in run.samples if sample.round in rounds])


def _stolen(samples: list[Sample]) -> StolenTime | None:
    timed = [own for own in samples if own.rate and own.test != DRAIN and not own.statement]
    if not (known := [own for own in timed if own.stolen_seconds is not None]):
        return None
    return StolenTime(
        seconds=sum(own.stolen_seconds or 0 for own in known),
        timed_seconds=sum(own.seconds or 0 for own in known),
        unknown_in=sorted({own.test for own in timed if own.stolen_seconds is None}),
    )


def _cached_since(run: Run) -> dict[str, float]:
    """Return the oldest time on any host for each arm."""
    times = [
        own for host in run.hosts if host.schedule for own in host.schedule.cached_since.items()
    ]
    return dict(sorted(times, key=lambda pair: -pair[1]))


def _draft(run: Run, margin: float) -> Report:
    rows = Rows(run)
    rounds, tests = rows.rounds, [row for count in run.options.clients for row in rows.at(count)]
    screening_rounds = len({sample.round for sample in run.samples if sample.screening})
    choices = {}
    if run.schedule and not all(test.writes for test in run.tests):
        choices["reads"] = run.schedule.reads
    if run.schedule and any(test.writes for test in run.tests):
        choices["writes"] = run.schedule.writes
    return Report(
        run=run.id,
        created=run.created,
        engine=run.options.engine,
        options=run.options,
        data_bytes=run.data_bytes,
        suite=run.suite,
        host=run.facts,
        schedules=choices,
        rounds=rounds,
        screening_rounds=screening_rounds or None,
        provisional=run.status.state != State.DONE or len(rounds) < run.planned_rounds,
        margin=margin,
        client=run.schedule.client if run.schedule else run.options.engine,
        arms=run.arms,
        tests=tests,
        groups=group_rows(tests, run.groups | {LATENCY: LATENCY_TITLE}, with_mean=run.groups),
        drain=rows.drain(),
        stolen=_stolen(run.samples),
        cached_since=_cached_since(run) or None,
    )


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


def _host_report(host: Host, alone: Report | None) -> HostReport:
    report = HostReport(host.name, host.status.state, host.facts)
    if alone:
        report.rounds, report.tests = alone.rounds, alone.tests
        report.groups = [group for group in alone.groups if group.results]
    return report


def _check(
    run: Run, draft: Report, engine: EngineAnalysis, other_pools: list[list[Host]]
) -> list[RunWarning]:
    """Return the warnings in the order of the report."""
    # The checks count each round of a script once, and not once more for each of its statements.
    run = replace(run, samples=[sample for sample in run.samples if not sample.statement])
    engine.add_figures(run, draft)
    warnings = [
        *reach.check(run, draft),
        *measurement.check(run, draft, engine),
        *engine.check(run, draft),
        *settings.check(draft),
        *durability.check(draft),
        *cycles.check(run, draft),
        *builds.check(draft, engine),
    ]
    # These checks look at the verdicts and intervals that the earlier ones have left.
    warnings += unexercised.check(run, draft, decided_results(draft, warnings))
    warnings += run.warnings
    warnings += hosts.check(run, draft, decided_results(draft, warnings), other_pools)
    warnings += precision.check(run, draft, decided_results(draft, warnings))
    return warnings


def compare_run(run: Run, engines: Engines, options: ComparisonOptions) -> Report:
    """Return the report of a run's first kind of host, with the others in `other_pools`."""
    engine = engines[run.options.engine]
    bases = choose_bases(run.arms, options)
    pairings = [Paired(index, own) for index, own in enumerate(bases) if index != own]

    def report_on(pool: list[Host], other_pools: list[list[Host]]) -> Report:
        part = _with_finished_rounds(_part(run, pool))
        draft = _draft(part, options.margin)
        add_reach(run, draft, [(pairing.index, pairing.base) for pairing in pairings])
        engine.screen(part, draft, [(pairing.index, pairing.base) for pairing in pairings])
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
