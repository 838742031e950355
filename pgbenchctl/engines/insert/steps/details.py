"""This module adds the Insert Benchmark's own figures to the results of a run."""

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.engines.insert.steps import colours, figures, stability
from pgbenchctl.engines.insert.steps.model import Colours, RoundTimeline, StepResult
from pgbenchctl.model.sample import Sample
from pgbenchctl.model.warning import WarningCode


def step_of(result: Result) -> StepResult | None:
    """Return a result's details, or None if its arm never finished the step."""
    return result.details if isinstance(result.details, StepResult) else None


def _finished_samples(result: Result) -> list[Sample]:
    return [sample for sample in result.evidence.samples.values() if sample.rate]


def _describe_step(result: Result, samples: list[Sample], indexing: bool, cpus: int | None) -> None:
    waiting = figures.read_wait_share(samples, indexing)
    result.metrics |= figures.published(samples, cpus, indexing)
    result.metrics |= figures.debt(samples) | figures.cpu_split(samples)
    result.metrics |= stability.figures(samples, indexing)
    result.metrics["read_wait_share"] = waiting
    sla = figures.sla(samples)
    if sla and not sla.passed:
        result.evidence.distortions.add(WarningCode.SLA_FAILED)
    result.details = StepResult(
        sla=sla,
        io=figures.io_level(waiting),
        histograms=figures.histograms(samples),
        fade_and_jump=[fade for sample in samples for fade in stability.fades_and_jumps(sample)],
        series=[
            RoundTimeline(sample.round, **vars(sample.timeline))
            for sample in samples
            if sample.timeline
        ],
        colours=Colours(),
    )


def _colour(row: TestRow) -> None:
    steps = {result: step for result in row.results if (step := step_of(result))}
    passed = [not step.sla or step.sla.passed for step in steps.values()]
    absolute = colours.absolute([result.value for result in steps], passed)
    for (result, step), colour in zip(steps.items(), absolute, strict=True):
        step.colours.absolute = colour
        if not result.failure:
            step.colours.relative = colours.relative(result.ratio)
        for role, histogram in step.histograms.items():
            of_all_arms = [other.histograms[role].max_seconds for other in steps.values()]
            histogram.colour = colours.slowest(histogram.max_seconds, of_all_arms)


def _describe_drain(result: Result) -> None:
    samples = _finished_samples(result)
    result.metrics["table_rows"] = figures.mean(sample.counters["table_rows"] for sample in samples)
    for part in ("vacuum", "checkpoint"):
        seconds = (sample.statement_seconds[part] for sample in samples)
        result.metrics[f"{part}_seconds"] = figures.mean(seconds)


def add_details(report: Report) -> None:
    cpus = report.host.cpus if report.host else None
    for row in report.tests:
        for result in row.results:
            if samples := _finished_samples(result):
                _describe_step(result, samples, row.unit == "indexed rows/s", cpus)
        _colour(row)
    # Every result has the same keys, even if its arm failed.
    results = [result for row in report.tests for result in row.results]
    unknown = dict.fromkeys(name for result in results for name in result.metrics)
    for result in results:
        result.metrics = unknown | result.metrics
    for result in report.drain:
        _describe_drain(result)
