"""This module compares any mix of run directories and other tools' saved output."""

from dataclasses import replace

from pgbenchctl.analysis.compare import compare, group_rows
from pgbenchctl.analysis.engine import Engines
from pgbenchctl.analysis.model.inputs import CompareOptions
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import LATENCY, LATENCY_TITLE
from pgbenchctl.analysis.pairing import PairedInRun, Pairing, Unpaired, choose_bases
from pgbenchctl.analysis.sources import groups
from pgbenchctl.analysis.sources.arms import SourceArm, arms_of
from pgbenchctl.analysis.sources.checks import check
from pgbenchctl.analysis.sources.matching import line_up
from pgbenchctl.analysis.sources.rows import rows_of
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ComparisonOptions
from pgbenchctl.model.saved import Fact, Source
from pgbenchctl.wording import listed


def _pairing(arms: list[SourceArm], index: int, base: int) -> Pairing:
    own = arms[index]
    if own.run and own.is_paired_with(arms[base]):
        return PairedInRun(index, base, own.run.against(arms[base].index_in_run), own.index_in_run)
    return Unpaired(index, base)


def compare_sources(
    sources: list[Source],
    engines: Engines,
    suites: list[groups.PublishedSuite],
    options: ComparisonOptions,
    day: str,
) -> Report:
    arms = arms_of(sources, engines, options.margin)
    usable = [series for own in arms for series in own.usable]
    failed = [series for own in arms for series in own.failed]
    if not usable:
        causes = [f"{run.place}: {run.problem}" for own in arms for run in own.input.runs]
        raise InputError("\n".join(["no run can be used", *causes[:10]]), "run the benchmark again")
    bases = choose_bases([own.arm for own in arms], options)
    paired = [own.is_paired_with(arms[bases[index]]) for index, own in enumerate(arms)]

    groups.use_full_names(usable, suites, engines)
    rows = rows_of(line_up(usable, failed), [own.arm.name for own in arms])
    for row in rows:
        compared = [
            index for index in row.lineup if index != bases[index] and row.has(bases[index])
        ]
        for test in row.with_parts:
            test.paired = bool(compared) and all(paired[index] for index in compared)
    suite = groups.closest_suite(rows, suites)
    titles = groups.assign_groups(rows, suite, engines) | {LATENCY: LATENCY_TITLE}

    tests = [test for row in rows for test in row.with_parts]
    clients = sorted({test.clients for test in tests}, key=lambda count: count or 0)
    draft = Report(
        created=day,
        engine=usable[0].engine,
        options=CompareOptions(clients, options.base, options.within, options.margin),
        provisional=any(own.run and own.run.own.provisional for own in arms),
        margin=options.margin,
        arms=[own.arm for own in arms],
        tests=tests,
        # Only the groups of a published suite hold tests that are alike enough for a mean.
        groups=group_rows(tests, titles, with_mean=suite.titles),
        client=listed(engines[one.engine].title or one.identity[Fact.TOOL] for one in usable),
        inputs=[replace(own.input, paired=paired[index]) for index, own in enumerate(arms)],
    )
    pairings = [_pairing(arms, index, own) for index, own in enumerate(bases) if index != own]
    return compare(draft, pairings, lambda _: check(draft, arms, rows))
