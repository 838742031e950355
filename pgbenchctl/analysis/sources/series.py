"""A series is one arm's repeats of one test, whether they are a run's rounds or saved output."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from statistics import fmean, geometric_mean

from pgbenchctl.analysis.differences import host_conditions
from pgbenchctl.analysis.engine import EngineAnalysis
from pgbenchctl.analysis.metrics import combined_metrics, printed_metrics
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Evidence, Result
from pgbenchctl.analysis.model.rows import STATEMENT_STEP_MS, TestRow
from pgbenchctl.analysis.sources.setups import full_name_of, protocol_of, setup_of
from pgbenchctl.model.options import EngineName, RunOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.saved import NONE, OF_ALL_CLIENTS, Fact, Facts, Loss, Reading, known_facts
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.model.units import MB
from pgbenchctl.model.warning import WarningCode

# The facts that hold a script's statements have names that start with this.
STATEMENT = "statement"


@dataclass(frozen=True)
class Statement:
    # This is the statement's position and text.
    label: str
    result: Result


@dataclass
class Series:
    """A Series holds one arm's result for one test, and the facts by which it is matched."""

    # This is the index of the arm. The results get the arm's name once they are in a row.
    arm: int
    unit: str
    identity: Facts
    conditions: Facts
    result: Result
    # The source calls the test by this name.
    name: str | None
    # A series from a run directory has no readings.
    readings: list[Reading] = field(default_factory=list)
    # The keys are script and order. Positions would not do, as pgbench changed its \set lines.
    statements: dict[str, Statement] = field(default_factory=dict)
    # Only a test under a rate limit has these, by names such as `mean`.
    latencies: dict[str, Result] = field(default_factory=dict)
    # Only a series from a run directory has this.
    setup: Facts = field(default_factory=dict)

    @property
    def engine(self) -> EngineName:
        # The tool's name can have a flag after it, as `pgbench --log` does.
        return EngineName(self.identity[Fact.TOOL].split()[0])

    def share_lost(self, loss: Loss) -> float:
        """Return the share of the saved runs' transactions that were lost in that way."""
        counts = [reading.lost_transactions for reading in self.readings]
        done = sum(reading.printed.get("transactions") or 0 for reading in self.readings)
        total = done + sum(sum(own.values()) for own in counts)
        return sum(own.get(loss, 0) for own in counts) / (total or 1)

    def add_statement(self, label: str, result: Result) -> None:
        script, *texts = re.split(r"#\d+ ?", label, maxsplit=1)
        keys = (f"{script}{order}" for order in itertools.count(1))
        key = next(key for key in keys if key not in self.statements)
        self.statements[key] = Statement(label, result)
        # The text is part of the identity, because two scripts may share a file name.
        self.identity[f"{STATEMENT} {key}"] = texts[0] if texts else script


def no_result() -> Result:
    """Return the result of an arm that has no figures for a test."""
    return Result("", metrics=combined_metrics([]))


def _printed_result(value: float | None, rounding: float, metrics: dict[str, float]) -> Result:
    # A statement that took 0.000 ms never ran, or was too quick to tell.
    value = value or None
    evidence = Evidence(rounding=rounding)
    return Result("", value, [value], metrics=combined_metrics([metrics]), evidence=evidence)


def series_of_reading(arm: int, reading: Reading) -> Series:
    identity, name = dict(reading.identity), reading.identity.get(Fact.TEST)
    if reading.invalid:
        failed = replace(no_result(), error=reading.invalid, failure=WarningCode.RUN_LEFT_OUT)
        return Series(arm, reading.unit, identity, {}, failed, name)
    result = _printed_result(reading.rate, reading.resolution_seconds, printed_metrics(reading))
    series = Series(arm, reading.unit, identity, dict(reading.conditions), result, name, [reading])
    for statement in reading.statements:
        time = _printed_result(statement.ms.value, statement.ms.relative_error, {})
        series.add_statement(statement.label, time)
    if reading.is_rate_limited:
        for kind, ms in reading.latencies.items():
            series.latencies[kind] = _printed_result(ms.value, ms.relative_error, {})
    return series


def _merged_result(repeats: list[Result | None]) -> Result:
    present = [repeat for repeat in repeats if repeat]
    samples = [repeat.value if repeat else None for repeat in repeats]
    return Result(
        "",
        value=geometric_mean(filter(None, samples)) if any(samples) else None,
        samples=samples,
        metrics=combined_metrics([repeat.metrics for repeat in present]),
        evidence=Evidence(rounding=fmean(repeat.evidence.rounding for repeat in present)),
    )


def _merged_statement(repeats: list[Statement | None]) -> Statement:
    label = max((repeat.label for repeat in repeats if repeat), key=len)
    results = [repeat.result if repeat else None for repeat in repeats]
    return Statement(label, _merged_result(results))


def merged(repeats: list[Series]) -> Series:
    """Return one series of several that are repeats of each other."""
    if len(repeats) == 1:
        return repeats[0]
    keys = dict.fromkeys(key for repeat in repeats for key in repeat.statements)
    kinds = dict.fromkeys(kind for repeat in repeats for kind in repeat.latencies)
    return replace(
        repeats[0],
        identity={name: value for one in repeats for name, value in one.identity.items()},
        conditions={name: value for one in repeats for name, value in one.conditions.items()},
        result=_merged_result([repeat.result for repeat in repeats]),
        statements={
            key: _merged_statement([repeat.statements.get(key) for repeat in repeats])
            for key in keys
        },
        latencies={
            kind: _merged_result([repeat.latencies.get(kind) for repeat in repeats])
            for kind in kinds
        },
        name=next((repeat.name for repeat in repeats if repeat.name), None),
        readings=[reading for repeat in repeats for reading in repeat.readings],
    )


def _uncompared_result(row: TestRow, index: int) -> Result:
    """Return an arm's own figures and evidence from its run, without any ratio or verdict."""
    given = row.results[index]
    rounding = STATEMENT_STEP_MS / given.value if row.statement and given.value else 0
    return Result(
        "",
        value=given.value,
        samples=given.samples,
        error=given.error,
        failure=given.failure if given.error else None,
        metrics=combined_metrics([]) | given.metrics,
        plans=given.plans,
        statement_ms=given.statement_ms,
        omission=given.omission,
        evidence=replace(
            given.evidence,
            is_outside_means=False,
            rounding=rounding,
            name_in_run=row.name,
            withheld_in_run=given.withheld,
        ),
    )


def _conditions(report: Report, options: RunOptions, row: TestRow, engine: EngineAnalysis) -> Facts:
    seconds, count = engine.seconds(options, row), options.transactions
    interleaved = row.schedule == Schedule.INTERLEAVED
    conditions: dict[str, object] = {
        Fact.DURATION: f"{count} transactions" if count else seconds and f"{seconds:g} s",
        Fact.PROTOCOL: protocol_of(options),
        Fact.CLIENT_VERSION: "".join(report.client.split()[1:2]),
        Fact.SCAN_RATE: OF_ALL_CLIENTS if row.unit == "rows/s" else None,
        Fact.SCHEDULE: f"interleaved among {len(report.arms)}" if interleaved else row.schedule,
        "suite": options.suite,
        "memory limit": f"{options.memory_limit / MB:.0f} MB" if options.memory_limit else NONE,
    }
    return known_facts(conditions | (host_conditions(report.host) if report.host else {}))


def _limited_series(series: Series, report: Report, mean: TestRow, index: int) -> Series:
    """Return the series as saved output has it: the rate that was reached, with its latencies."""
    rows = (row for row in report.members_of_test(mean) if row.latency)
    latencies = {row.latency or "": _uncompared_result(row, index) for row in rows}
    rates = [sample.rate for sample in series.result.evidence.samples.values()]
    reached = replace(
        series.result,
        value=geometric_mean(filter(None, rates)) if any(rates) else None,
        samples=rates,
        evidence=replace(series.result.evidence, name_in_run=mean.test_name),
    )
    identity = series.identity | {Fact.RATE_LIMIT: "set", Fact.TARGET_RATE: str(mean.rate)}
    return replace(
        series, unit="transactions/s", identity=identity, result=reached, latencies=latencies
    )


def series_of_run(
    arm: int, run: Run, report: Report, index_in_run: int, engine: EngineAnalysis
) -> Iterable[Series]:
    options = run.options
    for row in report.whole_tests():
        identity = {
            Fact.TOOL: options.engine,
            Fact.TEST: full_name_of(run, row.test_name),
            Fact.CLIENTS: row.clients,
            Fact.RATE_LIMIT: NONE,
            **engine.identity(options, row),
        }
        conditions = _conditions(report, options, row, engine)
        result = _uncompared_result(row, index_in_run)
        series = Series(arm, row.unit, known_facts(identity), conditions, result, row.test_name)
        series.setup = setup_of(run, row.test_name)
        for label, part in report.statements_of(row).items():
            series.add_statement(label, _uncompared_result(part, index_in_run))
        yield _limited_series(series, report, row, index_in_run) if row.rate else series
