"""One arm's repeats of one test, whether they are a run's rounds or saved output."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from statistics import fmean, geometric_mean, median

from pgbenchctl.analysis.metrics import HARDWARE, SAVED_ONLY, metrics
from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.engines.insert.checks import kept_up
from pgbenchctl.model import saved
from pgbenchctl.model.sample import Figures
from pgbenchctl.model.saved import Fact, Reading

STATEMENT = "statement"
_STATEMENT_STEP_MS = 0.001
_TOTALS = ("ignored_errors", "failed_transactions", "retries", "transactions", "log_intervals")


@dataclass
class Measured:
    result: Result
    # The share by which printing can have moved its value.
    rounding: float = 0.0
    # Of a statement: its position and text.
    label: str | None = None
    # The name of its row in the report of its run.
    row: str | None = None
    # Whether it missed the SLA of a step of the Insert Benchmark.
    behind: bool = False


@dataclass
class Series:
    arm: int
    unit: str
    identity: dict[str, str]
    conditions: dict[str, str]
    whole: Measured
    # By script and order. Positions would not do: pgbench's own scripts changed their \set lines.
    statements: dict[str, Measured] = field(default_factory=dict)
    # What its source calls the test.
    name: str | None = None
    # Those behind it, if it is from saved output.
    readings: list[Reading] = field(default_factory=list)


def no_metrics() -> dict[str, float | None]:
    return dict.fromkeys([*metrics([]), *SAVED_ONLY])


def _keyed(statements: Iterable[Measured]) -> dict[str, Measured]:
    seen: Counter[str] = Counter()
    found = {}
    for each in statements:
        script = re.split(r"#\d", each.label or "")[0]
        seen[script] += 1
        found[f"{script}{seen[script]}"] = each
    return found


def _with_statements(series: Series) -> Series:
    """Two scripts may share a file name."""
    for key, each in series.statements.items():
        text = re.split(r"#\d+ ?", each.label or "", maxsplit=1)[-1]
        series.identity[f"{STATEMENT} {key}"] = text
    return series


def printed_metrics(reading: Reading) -> dict[str, float]:
    """Return all that a tool printed, under the names of the report's metrics."""
    found = reading.printed_rates | {f"latency_{n}_ms": ms for n, ms in reading.latency_ms.items()}
    found |= {name: count for name, count in reading.counters.items() if name in _TOTALS}
    for name, counter, factor in HARDWARE.values():
        if counter in reading.counters and reading.work:
            found[name] = reading.counters[counter] * factor / reading.work
    return found


def _one(value: float | None, figures: Figures, label: str | None = None) -> Measured:
    # A statement that took 0.000 ms never ran, or was too quick to tell.
    rounding = figures.resolution_seconds / figures.seconds if figures.seconds else 0
    return Measured(
        Result("", value or None, [value or None], metrics=no_metrics()), rounding, label
    )


def of_reading(arm: int, reading: Reading) -> Series:
    name = reading.identity.get(Fact.TEST)
    if reading.invalid:
        whole = Measured(Result("", error=reading.invalid, metrics=no_metrics()))
        return Series(arm, reading.unit, dict(reading.identity), {}, whole, name=name)
    whole = _one(reading.rate, reading)
    whole.result.metrics |= printed_metrics(reading)
    statements = _keyed(_one(each.seconds, each, each.label) for each in reading.statements)
    identity, conditions = dict(reading.identity), dict(reading.conditions)
    found = Series(arm, reading.unit, identity, conditions, whole, statements, name, [reading])
    return _with_statements(found)


def _combined(parts: list[Measured | None]) -> Measured:
    present = [each for each in parts if each]
    samples = [each.result.value if each else None for each in parts]
    value = geometric_mean(filter(None, samples)) if any(samples) else None
    result = Result("", value, samples)
    for name in no_metrics():
        values = [v for each in present if (v := each.result.metrics[name]) is not None]
        combine: Callable[[list[float]], float] = median if name.startswith("latency_p") else fmean
        combine = sum if name in _TOTALS else max if name == "latency_max_ms" else combine
        result.metrics[name] = combine(values) if values else None
    label = max((each.label or "" for each in present), key=len) or None
    return Measured(result, fmean(each.rounding for each in present), label)


def merged(repeats: list[Series]) -> Series:
    if len(repeats) == 1:
        return repeats[0]
    keys = dict.fromkeys(key for each in repeats for key in each.statements)
    return replace(
        repeats[0],
        identity={name: value for each in repeats for name, value in each.identity.items()},
        conditions={name: value for each in repeats for name, value in each.conditions.items()},
        whole=_combined([each.whole for each in repeats]),
        statements={key: _combined([each.statements.get(key) for each in repeats]) for key in keys},
        name=next((each.name for each in repeats if each.name), None),
        readings=[reading for each in repeats for reading in each.readings],
    )


def _of_row(row: TestRow, own: int) -> Measured:
    given = row.results[own]
    result = Result("", given.value, given.samples, error=given.error, plans=given.plans)
    result.metrics = no_metrics() | given.metrics
    result.statement_ms, result.evidence = given.statement_ms, given.evidence
    rounding = _STATEMENT_STEP_MS / given.value if row.statement and given.value else 0
    return Measured(result, rounding, row.statement, row.name, behind=not kept_up(given))


def _identity_in_run(report: Report, row: TestRow) -> dict[str, str]:
    options = report.options
    engine = options.get("engine", "native")
    found = {Fact.TOOL: engine, Fact.TEST: row.name, Fact.CLIENTS: row.clients}
    found[Fact.RATE_LIMIT] = saved.NONE
    if engine == "pgbench":
        found |= {Fact.SCALE: options.get("scale"), Fact.RECONNECTING: "no"}
        found[Fact.ROWS] = None if options.get("scale") else options["rows"]
    elif engine == "insert":
        found |= {"edition": options["suite"], Fact.ROWS: options["rows"]}
        found["churned rows"] = None if row.group == "load" else options["churn_rows"]
    else:
        found |= {Fact.ROWS: options["rows"], Fact.TABLES: options["tables"]}
        found[Fact.PRIMARY_KEY] = "yes" if options["primary_key"] else "no"
    return {name: str(value) for name, value in found.items() if value}


def _conditions_in_run(report: Report, row: TestRow) -> dict[str, str]:
    options, facts = report.options, report.host
    engine, storage = options.get("engine"), facts.get("storage", {})
    as_long_as_reads = engine == "sysbench" and row.name.startswith("write-only")
    writes = row.group == "write" and not as_long_as_reads
    seconds, count = options.get("write_seconds" if writes else "seconds"), options["transactions"]
    found = {
        Fact.DURATION: f"{count} transactions" if count else seconds and f"{seconds:g} s",
        Fact.PROTOCOL: "prepared" if options["prepared"] else "simple",
        Fact.CLIENT_VERSION: "".join(report.client.split()[1:2]),
        Fact.SCAN_RATE: row.unit == "rows/s" and saved.OF_ALL_CLIENTS,
        Fact.SCHEDULE: f"interleaved among {len(report.arms)}"
        if row.schedule == "interleaved"
        else row.schedule,
        "suite": options["suite"],
        "memory limit": f"{limit >> 20} MB"
        if (limit := options.get("memory_limit"))
        else saved.NONE,
        "machine": facts.get("hostname"),
        "CPU": facts.get("cpu"),
        Fact.CPUS: facts.get("cpus"),
        "memory": facts.get("memory_bytes") and f"{facts['memory_bytes'] / 2**30:.0f} GB",
        "storage": storage and f"{storage.get('filesystem')} on {storage.get('device')}",
        "kernel": facts.get("kernel"),
        "governor": facts.get("governor"),
        "transparent huge pages": facts.get("transparent_huge_pages"),
    }
    return {name: str(value) for name, value in found.items() if value}


def of_run(arm: int, report: Report, own: int) -> list[Series]:
    """`own` is the arm's place in its run."""
    found = []
    for row in (each for each in report.tests if not each.statement):
        members = (
            r
            for r in report.tests
            if r.statement and (r.group, r.clients) == (row.name, row.clients)
        )
        statements = _keyed(_of_row(each, own) for each in members)
        identity, conditions = _identity_in_run(report, row), _conditions_in_run(report, row)
        series = Series(
            arm, row.unit, identity, conditions, _of_row(row, own), statements, row.name
        )
        found.append(_with_statements(series))
    return found
