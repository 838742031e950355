"""This module lays out a run's samples as rows, which have only each arm's own figures."""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean, geometric_mean

from pgbenchctl.analysis.metrics import metrics_of
from pgbenchctl.analysis.model.result import Evidence, Result
from pgbenchctl.analysis.model.rows import LATENCY, TestRow
from pgbenchctl.model.latencies import JUDGED
from pgbenchctl.model.manifest import TestInfo
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import DRAIN, Sample
from pgbenchctl.model.warning import WarningCode


def _plan_shapes(samples: list[Sample]) -> dict[str, list[str]]:
    shapes: dict[str, list[str]] = {}
    for sample in samples:
        for statement, plan in sample.plans.items():
            # Planning each execution anew can cost more than another shape would.
            shape = f"{plan.shape}, {'generic' if plan.generic else 'custom'}"
            if shape not in shapes.setdefault(statement, []):
                shapes[statement].append(shape)
    return shapes


def _evidence(samples: dict[int, Sample]) -> Evidence:
    evidence = Evidence(samples)
    for number, sample in sorted(samples.items()):
        if not (sample.rate or sample.omission):
            continue
        if events := sample.counters.get("events"):
            for label, seconds in sample.statement_seconds.items():
                evidence.statement_ms.setdefault(label, {})[number] = seconds * 1000 / events
        for label, plan in sample.plans.items():
            if plan.spills is not None:
                evidence.spilling = evidence.spilling or set()
                if plan.spills:
                    evidence.spilling.add(label)
            if plan not in evidence.plans.setdefault(label, []):
                evidence.plans[label].append(plan)
    return evidence


def _result(arm: str, row_samples: list[Sample], rounds: list[int], latency: str | None) -> Result:
    own = [sample for sample in row_samples if sample.arm == arm]
    # The rounds that made a test a suspect would overstate its change.
    samples = [sample for sample in own if not sample.screening] or own
    by_round = {sample.round: sample for sample in samples}
    evidence = _evidence(by_round)
    evidence.screening = {sample.round: sample for sample in own if sample.screening}
    in_order = [by_round.get(number) for number in rounds]
    rates = [sample.speed(latency) if sample else None for sample in in_order]
    # A test's other latencies would only repeat these.
    windows = [
        sample.by_second if sample else None for sample in in_order if latency in (None, "mean")
    ]
    error = next((sample.invalid for sample in own if sample.invalid), None)
    return Result(
        arm,
        value=geometric_mean(filter(None, rates)) if any(rates) else None,
        samples=rates,
        error=error,
        failure=WarningCode.TEST_FAILED if error else None,
        metrics=metrics_of(samples),
        plans=_plan_shapes(samples),
        statement_ms={label: fmean(ms.values()) for label, ms in evidence.statement_ms.items()},
        omission=next((sample.omission for sample in samples if sample.omission), None),
        by_second=windows if any(windows) else None,
        evidence=evidence,
    )


def _as_times(results: list[Result], per_second: float = 1) -> list[Result]:
    """Turn rates into times. A drain or a statement is one unit of work, so they are inverses."""
    for result in results:
        result.value = per_second / result.value if result.value else None
        result.samples = [per_second / rate if rate else None for rate in result.samples]
    return results


class Rows:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.rounds = sorted({sample.round for sample in run.samples})
        self._is_screened = any(sample.screening for sample in run.samples)
        # By test and client count, and then by statement. The test as a whole has no statement.
        self._samples: dict[tuple[str, int | None], dict[str | None, list[Sample]]]
        self._samples = defaultdict(dict)
        for sample in run.samples:
            of_the_test = self._samples[sample.test, sample.clients]
            of_the_test.setdefault(sample.statement, []).append(sample)

    def _results(self, samples: list[Sample], latency: str | None = None) -> list[Result]:
        return [_result(arm.name, samples, self.rounds, latency) for arm in self._run.arms]

    def _whole(self, test: TestInfo, clients: int) -> list[Sample]:
        return self._samples[test.name, clients].get(None, [])

    def _test_row(self, test: TestInfo, clients: int) -> TestRow:
        whole = self._whole(test, clients)
        schedule = whole[-1].schedule if whole else None
        row = TestRow(test.name, test.group, clients, test.unit, schedule, True, [])
        row.results, row.axes, row.weight = self._results(whole), test.axes, test.weight
        if self._is_screened:
            row.suspect = not all(sample.screening for sample in whole)
        return row

    def _statement_rows(self, test: TestInfo, script: TestRow, clients: int) -> list[TestRow]:
        by_statement, rows = self._samples[test.name, clients], []
        # A round that failed has no statements, and its error is theirs.
        failed = [sample for sample in self._whole(test, clients) if sample.invalid]
        for label in filter(None, by_statement):
            is_unique = not (label.startswith("#") or test.axes)
            name = label if is_unique else f"{test.name} {label}"
            times = _as_times(self._results(by_statement[label] + failed), per_second=1000)
            rows.append(
                TestRow(name, test.name, clients, "ms", script.schedule, True, times, label)
            )
        return rows

    def _latency_rows(self, test: TestInfo, script: TestRow, clients: int) -> list[TestRow]:
        whole = self._whole(test, clients)
        return [
            replace(
                script,
                name=f"{test.name} {latency}",
                group=LATENCY,
                unit="ms",
                results=_as_times(self._results(whole, latency), per_second=1000),
                latency=latency,
                rate=test.rate,
            )
            for latency in JUDGED
        ]

    def at(self, clients: int) -> list[TestRow]:
        """Return the rows of all tests at one count of clients, and then their statements'."""
        rows, timed_statements = [], []
        for test in self._run.tests:
            row = self._test_row(test, clients)
            statements = self._statement_rows(test, row, clients)
            if any(result.by_second for result in row.results):
                row.untimed_statements = statements
            else:
                timed_statements += statements
            rows += self._latency_rows(test, row, clients) if test.rate else [row]
        return rows + timed_statements

    def drain(self) -> list[Result]:
        samples = self._samples[DRAIN, None].get(None)
        return _as_times(self._results(samples)) if samples else []
