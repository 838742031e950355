"""This module says what one sysbench run measured, and whether it can be trusted."""

import re

from pgbenchctl.importers.commands import Command
from pgbenchctl.importers.labels import LEAST_OF_DURATION, Fields
from pgbenchctl.importers.lines import quotable
from pgbenchctl.importers.mytools.names import Step, parse_file_name
from pgbenchctl.importers.sysbench.hooks import HookReport, Mark
from pgbenchctl.importers.sysbench.splitter import SysbenchOutput
from pgbenchctl.model.saved import NONE, OF_ONE_CLIENT, Fact, Reading, Rounded, Tool, known_facts
from pgbenchctl.model.warning import RunWarning, WarningCode

# An event that is redone sends some statements twice, so more errors than this distort the mix.
_MOST_ERRORS_PER_EVENT = 0.01
# sysbench reads a percentile from a histogram, which can be off by this share.
_HALF_A_BUCKET = 0.009
_STOCK_SCRIPTS = re.compile(
    r"(?<![a-z])(point.select|read.only|read.write|write.only|update.index|update.non.?index"
    r"|random.points|random.ranges|bulk.insert|insert|delete)(?![a-z])",
    re.IGNORECASE,
)
# These options of the stock and mytools scripts change what is sent.
_WORKLOAD_OPTIONS = (
    *("range-size", "point-selects", "simple-ranges", "sum-ranges", "order-ranges"),
    *("distinct-ranges", "index-updates", "non-index-updates", "delete-inserts", "skip-trx"),
    *("range-selects", "random-points", "hot-points", "on-id", "covered", "secondary"),
)


def stock_script_in(file_name: str) -> str | None:
    """Return the script that a file is named after, since sysbench does not print which it ran."""
    if not (match := _STOCK_SCRIPTS.search(file_name)):
        return None
    name = re.sub(r"[^a-z]", "_", match[1].lower()).replace("nonindex", "non_index")
    if name == "bulk_insert":
        return name
    return f"select_{name}" if "random" in name else f"oltp_{name}"


def _queries_per_second(report: Fields) -> Rounded | None:
    # Versions before 1.0 print the rate in two parts.
    names = ["queries"] if "queries" in report else ["requests", "others"]
    if not all(name in report for name in names):
        return None
    parts = [Rounded.parse(report[name][1]) for name in names]
    return Rounded(sum(part.value for part in parts), sum(part.resolution for part in parts))


def _event_limit(command: Command) -> int | None:
    return command.count("--events", "--max-requests")


def _time_limit(command: Command) -> int | None:
    # Our own Lua script can end a step at a --deadline, within a second.
    if _event_limit(command) or command.option("--deadline"):
        return None
    return command.count("--time", "--max-time")


def _problem(output: SysbenchOutput, rate: Rounded | None) -> str | None:
    """Return why the run cannot be used, if there is a reason."""
    seconds = output.seconds
    if cause := output.head.text("fatal"):
        return f"it failed with FATAL: {quotable(cause)}"
    if "forced" in output.head:
        return "it was aborted by a forced shutdown"
    if not rate and Mark.UNKNOWN_SHAPE in output.hooked.marks:
        return "its report is JSON of another shape than that of sysbench.report_json"
    if output.hooked_total and output.hooked_total.events.value and rate and not rate.value:
        return "it sent no SQL"
    if not rate and seconds is not None and "statistics" not in output.report:
        return "it sent no SQL"
    if not rate or seconds is None:
        return "it is cut off before its final statistics end"
    if not rate.value:
        return "its rate is 0"
    limit = _time_limit(output.command)
    # 0.4 and 0.5 also stop after 10,000 requests, and 1.1 restarts its clock at a checkpoint.
    is_recent = "queries" in output.report or output.hooked.final
    must_last_until_limit = is_recent and not output.has_checkpoints
    if limit and must_last_until_limit and seconds < LEAST_OF_DURATION * limit:
        return f"it was aborted after {seconds:.3g} s of {limit} s"
    return None


def _ignored_errors(report: Fields) -> int | None:
    # Old versions count only deadlocks.
    return report.count("errors" if "errors" in report else "deadlocks")


def _mix(output: SysbenchOutput) -> str | None:
    """Return the queries in one event, which is all that the output tells of the script.

    Writes are not counted apart, because one that finds no row is listed under `other`.
    """
    counts: list[float | None] = list(map(output.report.count, ("transactions", "reads", "total")))
    errors: float = _ignored_errors(output.report) or 0
    if hooked := output.hooked_total:
        counts, errors = [hooked.events.value, hooked.reads, hooked.queries.value], hooked.errors
    events, reads, total = counts
    if not events or reads is None or not total or errors > _MOST_ERRORS_PER_EVENT * events:
        return None
    return f"{total / events:.0f} with {reads / events:.0f} reading"


def _length(output: SysbenchOutput) -> dict[str, str]:
    """Return the condition that says how long the run was asked to be."""
    if events := _event_limit(output.command):
        return {Fact.DURATION: f"{events} events"}
    if limit := _time_limit(output.command):
        return {Fact.DURATION: f"{limit} s"}
    # A round count of events was probably asked for, and then the time is only a result.
    if (done := output.report.count("transactions")) and done % 1000 == 0:
        return {"events": str(done)}
    return {} if output.seconds is None else {Fact.DURATION: f"{output.seconds:.0f} s"}


def _warm_up(output: SysbenchOutput) -> str | None:
    if "warmup" in output.head:
        return output.head.count_text("warmup", " s")
    if output.has_checkpoints:
        return "a checkpoint"
    return NONE if "threads" in output.head else None


def _conditions(output: SysbenchOutput) -> dict[str, str]:
    command, protocol = output.command, None
    if mode := command.option("--db-ps-mode", default="auto"):
        protocol = "simple" if mode == "disable" else "prepared"
    conditions: dict[str, str | None] = {
        Fact.WARM_UP: _warm_up(output),
        Fact.PROTOCOL: protocol,
        "distribution": command.option("--rand-type", "--oltp-dist-type", default="default"),
        "driver": command.option("--db-driver"),
        Fact.CLIENT_VERSION: output.head.text("banner"),
        Fact.HOST: command.option("--pgsql-host", "--mysql-host"),
        Fact.CPUS: output.cpus,
    }
    return _length(output) | known_facts(conditions)


def _threads_without_a_head(output: SysbenchOutput) -> str | None:
    # A hook's final report has 0, as the threads have ended by then.
    running = max((report.threads for report in output.hooked.intervals), default=0)
    count = output.command.count("--threads", "--num-threads") or running
    return str(count) if count else None


def _rate_limit(output: SysbenchOutput) -> str | None:
    if limit := output.head.count("rate") or output.command.count("--rate", "--tx-rate"):
        return f"{limit}/s"
    return NONE if "threads" in output.head else None


def _identity(output: SysbenchOutput, file_name: str, step: Step | None) -> dict[str, str]:
    command, head, script = output.command, output.head, output.command.sysbench_script()
    # The default sizes are unknown for other scripts, and with a file of options.
    is_stock = (script or "").startswith("oltp_") and not command.option("--config-file")
    rows, tables = ("10000", "1") if is_stock else (None, None)
    identity: dict[str, str | None] = {
        Fact.TOOL: Tool.SYSBENCH,
        Fact.CLIENTS: head.count_text("threads") or _threads_without_a_head(output),
        Fact.MIX: _mix(output),
        Fact.ROWS: command.option("--table-size", "--oltp-table-size", default=rows),
        Fact.TABLES: command.option("--tables", "--oltp-tables-count", default=tables),
        Fact.RATE_LIMIT: _rate_limit(output),
    }
    if step:
        return step.identity | known_facts(identity)
    identity[Fact.TEST] = script or stock_script_in(file_name)
    for name in _WORKLOAD_OPTIONS:
        default = "100" if name == "range-size" else "default"
        identity[f"--{name}"] = command.option(f"--{name}", default=default)
    return known_facts(identity)


def _set_scan_rate(reading: Reading, report: Fields) -> None:
    """Set a scan's rate as mytools publishes it: one table's rows over the latency of a pass."""
    rows = reading.identity.get(Fact.ROWS, "")
    if not (rows.isdecimal() and report.decimal("avg")):
        reading.invalid = reading.invalid or "a scan's rate needs --table-size on its command line"
        return
    latency_ms = Rounded.parse(report["avg"][0])
    reading.work = int(rows) * 1000 / latency_ms.value
    reading.resolution_seconds = latency_ms.relative_error
    reading.conditions[Fact.SCAN_RATE] = OF_ONE_CLIENT


def _percentile(ms: Rounded) -> Rounded:
    return Rounded(ms.value, ms.resolution + _HALF_A_BUCKET * ms.value)


def _add_report(reading: Reading, report: Fields, rate: Rounded | None) -> None:
    reading.printed = {
        "transactions_per_second": report.number("transactions", 1),
        "queries_per_second": rate.value if rate else None,
        "transactions": report.count("transactions"),
        "ignored_errors": _ignored_errors(report),
        **{f"latency_{key}_ms": report.number(key) for key in ("avg", "max", "p95", "p99")},
    }
    if "avg" in report:
        reading.latencies["mean"] = Rounded.parse(report["avg"][0])
    for key in report.keys() & {"p95", "p99"}:
        reading.latencies[key] = _percentile(Rounded.parse(report[key][0]))


def _add_hooked(reading: Reading, output: SysbenchOutput, total: HookReport) -> None:
    reading.printed = {
        "transactions_per_second": total.events.value,
        "queries_per_second": total.queries.value,
        "ignored_errors": round(total.errors * total.seconds),
    }
    if total.latency_ms:
        # The report does not say which percentile it has.
        rank = output.command.option("--percentile", default="95")
        reading.latencies[f"p{rank}" if rank else "percentile"] = _percentile(total.latency_ms)
        if rank in ("95", "99"):
            reading.printed[f"latency_p{rank}_ms"] = total.latency_ms.value
    if not output.hooked.final:
        message = (
            f"A run in {reading.place} has no final report, so its rate is the mean of its "
            "intervals. They do not say whether the run finished."
        )
        reading.warnings.append(RunWarning(WarningCode.LOG_ONLY, message))


def sysbench_reading(place: str, file_name: str, output: SysbenchOutput) -> Reading:
    report, hooked = output.report, output.hooked_total
    _, step = parse_file_name(file_name) or (None, None)
    rate = hooked.queries if hooked else _queries_per_second(report)
    reading = Reading(
        place=place,
        unit=step.unit if step else "queries/s",
        identity=_identity(output, file_name, step),
        conditions=_conditions(output),
        invalid=_problem(output, rate),
    )
    if hooked:
        _add_hooked(reading, output, hooked)
    else:
        _add_report(reading, report, rate)
    if step and step.is_scan:
        _set_scan_rate(reading, report)
    else:
        reading.set_rate(rate)
    return reading
