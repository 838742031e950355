"""What one sysbench run measured, and whether it can be trusted."""

import re
from typing import NamedTuple

from pgbenchctl.importers.commands import Command, stock_script_in
from pgbenchctl.importers.labels import Fields, count, counted_text, field
from pgbenchctl.importers.lines import printable, quotable
from pgbenchctl.importers.sysbench_text import SysbenchText
from pgbenchctl.model import saved
from pgbenchctl.model.saved import NONE, Figure, Reading, known, numbers

_LEAST_OF_DURATION = 0.9
# An event that is redone sends some of its statements twice.
_FEW_ERRORS = 0.01
_STEP = re.compile(
    r"sb\.(o|met|vm|io|r\.qps)\.(?!pgvac|pw\.)(.+)\.range(\d+)\.pk([01])(?:\.dop(\d+))?(?:\.gz)?",
    re.IGNORECASE,
)
# Options of the stock and mytools scripts that change what is sent.
_WORKLOAD_OPTIONS = (
    *("range-size", "point-selects", "simple-ranges", "sum-ranges", "order-ranges"),
    *("distinct-ranges", "index-updates", "non-index-updates", "delete-inserts", "skip-trx"),
    *("range-selects", "random-points", "hot-points", "on-id", "covered", "secondary"),
)


class Step(NamedTuple):
    """What mytools puts into the name of a file."""

    name: str
    primary_key: bool
    clients: str | None

    @property
    def is_scan(self) -> bool:
        return self.name.startswith(("scan.", "scan_"))

    @property
    def identity(self) -> dict[str, str]:
        key = "yes" if self.primary_key else "no"
        found = {saved.TEST: self.name, saved.CLIENTS: self.clients, saved.PRIMARY_KEY: key}
        return known({saved.TOOL: "sysbench", **found})


def step_of(file_name: str) -> tuple[str, Step] | None:
    """With the kind of file."""
    if not (found := _STEP.fullmatch(file_name)):
        return None
    name = printable(f"{found[2].lower()}_range={found[3]}")
    return found[1].lower(), Step(name, found[4] == "1", found[5])


def _queries_per_second(report: Fields) -> Figure | None:
    names = ["queries"] if "queries" in report else ["requests", "others"]
    if not all(name in report for name in names):
        return None
    parts = [Figure.printed(report[name][1]) for name in names]
    return Figure(sum(each.value for each in parts), sum(each.resolution for each in parts))


def _seconds(report: Fields) -> str | None:
    return field(report, "seconds") or field(report, "elapsed")


def _number(command: Command, *flags: str, default: str | None = None) -> int | None:
    text = command.option(*flags, default=default) or ""
    return int(text) if text.isdecimal() else None


def _events(command: Command) -> int | None:
    return _number(command, "--events", "--max-requests", default="0")


def _time_limit(command: Command) -> int | None:
    # Our own Lua can end a step at a --deadline, within a second.
    ends_otherwise = _events(command) or command.option("--deadline")
    return None if ends_otherwise else _number(command, "--time", "--max-time")


def _problem(text: SysbenchText, rate: Figure | None) -> str | None:
    if cause := field(text.head, "fatal"):
        return f"it failed with FATAL: {quotable(cause)}"
    if "forced" in text.head:
        return "it was aborted by a forced shutdown"
    if not rate or not (seconds := _seconds(text.report)):
        finished = _seconds(text.report) and "statistics" not in text.report
        return "it sent no SQL" if finished else "it is cut off before its final statistics end"
    if not rate.value:
        return "its rate is 0"
    limit = _time_limit(text.command)
    # 0.4 and 0.5 also stop after 10,000 requests, and 1.1 restarts its clock at a checkpoint.
    timed = "queries" in text.report and not text.checkpoints
    if limit and timed and float(seconds) < _LEAST_OF_DURATION * limit:
        return f"it was aborted after {float(seconds):.3g} s of {limit} s"
    return None


def _mix(report: Fields) -> str | None:
    """All that the output tells of the script. A write that finds no row counts as `other`."""
    events, reads, total = (count(report, name) for name in ("transactions", "reads", "total"))
    errors = count(report, "errors") or count(report, "deadlocks") or 0
    if not events or reads is None or not total or errors > _FEW_ERRORS * events:
        return None
    return f"{total / events:.0f} with {reads / events:.0f} reading"


def _length(text: SysbenchText) -> dict[str, str | None]:
    if events := _events(text.command):
        return {saved.DURATION: f"{events} events"}
    if limit := _time_limit(text.command):
        return {saved.DURATION: f"{limit} s"}
    # A round count was asked for, and then the time is a result and no condition.
    if (done := count(text.report, "transactions")) and done % 1000 == 0:
        return {"events": str(done)}
    seconds = _seconds(text.report)
    return {saved.DURATION: seconds and f"{float(seconds):.0f} s"}


def _conditions(text: SysbenchText) -> dict[str, str]:
    command = text.command
    statements = command.option("--db-ps-mode", default="auto")
    return known(
        {
            **_length(text),
            "warm-up": counted_text(text.head, "warmup", " s")
            or ("a checkpoint" if text.checkpoints else NONE if "threads" in text.head else None),
            saved.PROTOCOL: statements and ("simple" if statements == "disable" else "prepared"),
            "distribution": command.option("--rand-type", "--oltp-dist-type", default="default"),
            "driver": command.option("--db-driver"),
            saved.CLIENT_VERSION: field(text.head, "banner"),
            saved.HOST: command.option("--pgsql-host", "--mysql-host"),
            saved.CPUS: text.cpus,
        }
    )


def _identity(text: SysbenchText, file_name: str, step: Step | None) -> dict[str, str]:
    command, head, script = text.command, text.head, text.command.sysbench_script()
    # Other scripts, and a file of options, have sizes that we cannot know.
    stock = (script or "").startswith("oltp_") and not command.option("--config-file")
    rows, tables = ("10000", "1") if stock else (None, None)
    found = {
        saved.TOOL: "sysbench",
        saved.CLIENTS: counted_text(head, "threads"),
        saved.MIX: _mix(text.report),
        saved.ROWS: command.option("--table-size", "--oltp-table-size", default=rows),
        saved.TABLES: command.option("--tables", "--oltp-tables-count", default=tables),
        saved.RATE_LIMIT: counted_text(head, "rate", "/s") or ("threads" in head and NONE) or None,
    }
    if step:
        return step.identity | known(found)
    found[saved.TEST] = script or stock_script_in(file_name)
    for name in _WORKLOAD_OPTIONS:
        default = "100" if name == "range-size" else "default"
        found[f"--{name}"] = command.option(f"--{name}", default=default)
    return known(found)


def _as_scan(found: Reading, text: SysbenchText) -> None:
    """As published: the rows of one table by a pass's latency."""
    found.unit = "rows/s"
    rows, printed = found.identity.get(saved.ROWS, ""), field(text.report, "latency")
    if not (rows.isdecimal() and printed and float(printed)):
        found.rate = None
        found.problem = found.problem or "a scan's rate needs --table-size on its command line"
        return
    time = Figure.printed(printed)
    rate = int(rows) * 1000 / time.value
    found.rate = Figure(rate, rate * time.rounding)
    found.conditions[saved.SCAN_RATE] = saved.OF_ONE_CLIENT


def reading(place: str, file_name: str, text: SysbenchText) -> Reading:
    report, named = text.report, step_of(file_name)
    step = named[1] if named else None
    rate = _queries_per_second(report)
    metrics = {
        "transactions_per_second": field(report, "transactions", 1),
        "queries_per_second": rate.value if rate else None,
        "transactions": count(report, "transactions"),
        "ignored_errors": count(report, "errors" if "errors" in report else "deadlocks"),
        "latency_avg_ms": field(report, "latency"),
        "latency_max_ms": field(report, "longest"),
        "latency_p95_ms": field(report, "p95"),
        "latency_p99_ms": field(report, "p99"),
    }
    found = Reading(
        place,
        "queries/s",
        _identity(text, file_name, step),
        _conditions(text),
        rate=rate,
        metrics=numbers(metrics),
        problem=_problem(text, rate),
    )
    if step and step.is_scan:
        _as_scan(found, text)
    return found
