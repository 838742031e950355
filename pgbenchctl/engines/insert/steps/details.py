"""Adds the Insert Benchmark's own figures to a report's results."""

from pgbenchctl.analysis.model import FAILED, Report, Result, TestRow
from pgbenchctl.engines.insert import checks
from pgbenchctl.engines.insert.steps import colours, figures, stability
from pgbenchctl.model.codec import encode
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import DRAIN, Sample


def _describe(result: Result, row: TestRow, samples: list[Sample], run: Run) -> None:
    indexing = row.unit == "indexed rows/s"
    waiting = figures.read_wait_share(samples, indexing)
    result.metrics |= figures.published(samples, run.facts.get("cpus"), indexing)
    result.metrics |= figures.debt(samples) | figures.cpu_split(samples)
    result.metrics |= stability.figures(samples, indexing)
    result.metrics["read_wait_share"] = waiting
    result.details = {
        "sla": figures.sla(samples),
        "io": figures.io_level(waiting),
        "histograms": figures.histograms(samples),
        "fade_and_jump": stability.patterns(samples),
        "series": [{"round": each.round, **(encode(each.timeline) or {})} for each in samples],
    }


def _colour(row: TestRow) -> None:
    described = [each for each in row.results if each.details]
    passed = list(map(checks.kept_up, described))
    absolute = colours.absolute([each.value for each in described], passed)
    for result, colour in zip(described, absolute, strict=True):
        relative = None if result.verdict == FAILED else colours.relative(result.ratio)
        result.details["colours"] = {"absolute": colour, "relative": relative}
        for role, own in result.details["histograms"].items():
            of_all = [each.details["histograms"][role]["max_seconds"] for each in described]
            own["colour"] = colours.slowest(own["max_seconds"], of_all)


def add_to(report: Report, run: Run) -> None:
    def finished(test: str, arm: str) -> list[Sample]:
        return [each for each in run.samples if (each.test, each.arm) == (test, arm) and each.rate]

    for row in report.tests:
        for result in row.results:
            if samples := finished(row.name, result.arm):
                _describe(result, row, samples, run)
        _colour(row)
    results = [each for row in report.tests for each in row.results]
    unknown = dict.fromkeys(name for each in results for name in each.metrics)
    for result in results:
        result.metrics = unknown | result.metrics
    for result in report.drain:
        samples = finished(DRAIN, result.arm)
        result.metrics["table_rows"] = figures.mean(s.counters["table_rows"] for s in samples)
        for part in ("vacuum", "checkpoint"):
            seconds = (each.statement_seconds[part] for each in samples)
            result.metrics[f"{part}_seconds"] = figures.mean(seconds)
    checks.withhold_where_behind(report)
    report.warnings += checks.of(run, report)
