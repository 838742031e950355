"""This module lays a run's samples out as the rows of a draft report."""

from collections import Counter, defaultdict
from dataclasses import replace
from statistics import fmean, geometric_mean

from pgbenchctl.analysis.compare import group_rows
from pgbenchctl.analysis.metrics import METRICS, Source, metrics_of
from pgbenchctl.analysis.model import Evidence, Report, Result, TestRow
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import DRAIN, Sample
from pgbenchctl.model.status import State
from pgbenchctl.model.warning import WarningCode


def with_finished_rounds(run: Run) -> Run:
    """Return the run without the samples of its unfinished rounds.

    If no round is finished, the first is kept as far as it got, as a serial arm can take hours.
    """
    sizes = Counter(s.round for s in run.samples if s.test != DRAIN and not s.statement)
    whole = len(run.tests) * len(run.options.clients) * len(run.arms)
    rounds = {number for number, size in sizes.items() if size >= whole} or sorted(sizes)[:1]
    return replace(run, samples=[sample for sample in run.samples if sample.round in rounds])


def _plan_shapes(samples: list[Sample]) -> dict[str, list[str]]:
    shapes: dict[str, list[str]] = {}
    for sample in samples:
        for statement, plan in sample.plans.items():
            # Planning each execution anew can cost more than another shape would.
            shape = f"{plan.shape}, {'generic' if plan.generic else 'custom'}"
            if shape not in shapes.setdefault(statement, []):
                shapes[statement].append(shape)
    return shapes


def _evidence(samples: dict[int, Sample], rounds: list[int]) -> Evidence:
    evidence = Evidence(samples)
    costs = [metric for metric in METRICS if metric.source is Source.PER_OPERATION]
    for place, number in enumerate(rounds):
        sample = samples.get(number)
        if not sample or not sample.rate:
            continue
        for metric in costs:
            if (cost := metric.value_in(sample)) is not None:
                evidence.costs.setdefault(metric.name, [None] * len(rounds))[place] = cost
        if events := sample.counters.get("events"):
            for label, seconds in sample.statement_seconds.items():
                by_round = evidence.statement_ms.setdefault(label, [None] * len(rounds))
                by_round[place] = seconds * 1000 / events
        for label, plan in sample.plans.items():
            if plan.spills is not None:
                evidence.spilling = evidence.spilling or set()
                if plan.spills:
                    evidence.spilling.add(label)
            if plan not in evidence.plans.setdefault(label, []):
                evidence.plans[label].append(plan)
    return evidence


def _result(arm: str, row_samples: list[Sample], rounds: list[int]) -> Result:
    by_round = {sample.round: sample for sample in row_samples if sample.arm == arm}
    samples, evidence = list(by_round.values()), _evidence(by_round, rounds)
    rates = [by_round[number].rate if number in by_round else None for number in rounds]
    error = next((sample.invalid for sample in samples if sample.invalid), None)
    return Result(
        arm,
        value=geometric_mean(filter(None, rates)) if any(rates) else None,
        samples=rates,
        error=error,
        failure=WarningCode.TEST_FAILED if error else None,
        metrics=metrics_of(samples),
        plans=_plan_shapes(samples),
        statement_ms={
            label: fmean(ms for ms in times if ms is not None)
            for label, times in evidence.statement_ms.items()
        },
        evidence=evidence,
    )


def _as_times(results: list[Result], per_second: float = 1) -> list[Result]:
    """Turn rates into times. A drain or a statement is one unit of work, so they are inverses."""
    for result in results:
        result.value = per_second / result.value if result.value else None
        result.samples = [per_second / rate if rate else None for rate in result.samples]
    return results


def draft_of(run: Run, margin: float) -> Report:
    rounds = sorted({sample.round for sample in run.samples})
    schedules = {sample.test: sample.schedule for sample in run.samples}
    # By test and client count, and then by statement. The test as a whole has no statement.
    samples: dict[tuple[str, int | None], dict[str | None, list[Sample]]] = defaultdict(dict)
    for sample in run.samples:
        samples[sample.test, sample.clients].setdefault(sample.statement, []).append(sample)

    def results(row_samples: list[Sample]) -> list[Result]:
        return [_result(arm.name, row_samples, rounds) for arm in run.arms]

    tests = []
    for clients in run.options.clients:
        statement_rows = []
        for test in run.tests:
            by_statement = samples[test.name, clients]
            whole, schedule = by_statement.get(None, []), schedules.get(test.name)
            row = TestRow(test.name, test.group, clients, test.unit, schedule, True, results(whole))
            tests.append(row)
            # A round that failed has no statements, and its error is theirs.
            failed = [sample for sample in whole if sample.invalid]
            for label in filter(None, by_statement):
                name = f"{test.name} {label}" if label.startswith("#") else label
                times = _as_times(results(by_statement[label] + failed), per_second=1000)
                statement_rows.append(
                    TestRow(name, test.name, clients, "ms", schedule, True, times, label)
                )
        tests += statement_rows

    choices = {}
    if run.schedule and not all(test.writes for test in run.tests):
        choices["reads"] = run.schedule.reads
    if run.schedule and any(test.writes for test in run.tests):
        choices["writes"] = run.schedule.writes
    return Report(
        run=run.id,
        engine=run.options.engine,
        options=run.options,
        data_bytes=run.data_bytes,
        host=run.facts,
        schedules=choices,
        rounds=rounds,
        provisional=run.status.state != State.DONE or len(rounds) < run.planned_rounds,
        margin=margin,
        client=run.schedule.client if run.schedule else run.options.engine,
        arms=run.arms,
        tests=tests,
        groups=group_rows(tests, run.groups, with_mean=run.groups),
        drain=_as_times(results(samples[DRAIN, None].get(None, []))) if DRAIN in schedules else [],
    )
