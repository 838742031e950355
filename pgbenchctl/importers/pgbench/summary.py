"""This module says what one pgbench run measured, and whether it can be trusted."""

import re

from pgbenchctl.importers.labels import LEAST_OF_DURATION, Fields
from pgbenchctl.importers.lines import quotable
from pgbenchctl.importers.pgbench.splitter import PgbenchOutput, script_name
from pgbenchctl.model.saved import NONE, Fact, Loss, Reading, Rounded, Tool, known_facts
from pgbenchctl.model.warning import RunWarning, WarningCode

_LEAST_SHARE_OF_BUSY_CLIENTS = 0.8
# Under a rate limit a run ends with its last arrival, which can be this many mean gaps early.
_LONGEST_GAP_IN_ARRIVALS = 10
_FIRST_TO_GO_ON_AFTER_ERRORS = 19


def abort_in(fields: Fields) -> str | None:
    if cause := fields.text("aborted"):
        return f"a client {quotable(cause)}"
    return "pgbench says that it was aborted" if "incomplete" in fields else None


def _stopped_early(fields: Fields, tps: Rounded | None) -> str | None:
    """Return what the counts show of an abort, since `pgbench > file` keeps no error message."""
    done, planned = fields.count("processed"), fields.count("processed", 1)
    if done is None or not tps or not tps.value:
        return None
    ended = done + (fields.count("failed") or 0) + (fields.count("skipped") or 0)
    if planned and ended < planned:
        return f"it was aborted after {ended:,} of {planned:,} transactions"
    overall_tps = fields.decimal("tps_with_connecting") or tps.value
    seconds = done / overall_tps
    allowance = fields.decimal("connecting") / 1000 + seconds * tps.relative_error
    if "lag" in fields:
        allowance += _LONGEST_GAP_IN_ARRIVALS / overall_tps
    duration = fields.count("duration")
    if duration and seconds + allowance < LEAST_OF_DURATION * duration:
        return (
            f"it was aborted: {done:,} transactions at {tps.value:.6g} tps took {seconds:.3g} s, "
            f"not its duration of {duration} s"
        )
    return None


def _problem(output: PgbenchOutput, tps: Rounded | None) -> str | None:
    """Return why the run cannot be used, if there is a reason."""
    fields = output.fields
    if output.is_beside_an_abort:
        suspicion = "the errors of an aborted run stand between it and its neighbour"
        return _stopped_early(fields, tps) or suspicion
    if cause := abort_in(fields):
        return cause
    if fields.count("processed") == 0 or (tps and not tps.value):
        return "it failed: no transaction succeeded"
    if not tps:
        error = fields.text("error")
        return f"it failed: {quotable(error)}" if error else "it is cut off before its final tps"
    return _stopped_early(fields, tps)


def _idle_clients(place: str, fields: Fields) -> list[RunWarning]:
    """Warn if tps and latency show that some clients did not work."""
    # Only with -P, -l or -L does pgbench measure the latency, and then it prints a stddev.
    needed = {"stddev", "tps", "latency", "duration"}
    clients = fields.count("clients")
    if not clients or needed - fields.keys() or "lag" in fields or fields.count("failed"):
        return []
    busy = fields.decimal("tps") * (fields.decimal("latency") + 0.001) / 1000
    if busy >= _LEAST_SHARE_OF_BUSY_CLIENTS * clients:
        return []
    message = (
        f"In {place}, tps and latency account for only {busy:.1f} of {clients} clients. Some may "
        "have aborted: check what pgbench wrote to standard error."
    )
    return [RunWarning(WarningCode.CLIENTS_IDLE, message)]


def _test_name(output: PgbenchOutput) -> str:
    if len({script.weight for script in output.scripts}) > 1:
        return "+".join(f"{script.name}@{script.weight}" for script in output.scripts)
    if output.scripts:
        return "+".join(script.name for script in output.scripts)
    printed = output.fields.text("script")
    if printed and printed.lower() not in ("custom query", "multiple scripts"):
        return script_name(printed)
    return "+".join(map(script_name, output.command.values("-f", "--file")))


def _conditions(output: PgbenchOutput) -> dict[str, str]:
    fields, command = output.fields, output.command
    client_version, script = fields.text("banner"), fields.text("script") or ""
    # pgbench prints these two only if they are set, so a later field shows that they were not.
    partitions = fields.count_text("partitions") or (NONE if "scale" in fields else None)
    latency_limit = NONE if "processed" in fields else None
    if "latency_limit" in fields:
        latency_limit = f"{fields.text('latency_limit')} ms"
    variables = quotable(" ".join(sorted(command.values("-D", "--define")))) or NONE
    conditions = {
        Fact.DURATION: fields.count_text("duration", " s")
        or fields.count_text("per_client", " transactions"),
        Fact.PROTOCOL: (fields.text("protocol") or "").lower(),
        "threads": fields.count_text("threads"),
        "tries": fields.count_text("tries"),
        "partitions": partitions,
        "latency limit": latency_limit,
        Fact.PACE: f"{fields.decimal('tps'):.0f} tps" if "lag" in fields else None,
        Fact.VARIABLES: variables if command else None,
        Fact.SCRIPT_PATH: quotable(script) if "/" in script or "\\" in script else None,
        Fact.SERVER: fields.text("banner", 1) or client_version,
        Fact.CLIENT_VERSION: client_version,
        Fact.HOST: command.option("-h", "--host") or command.libpq_host(),
    }
    return known_facts(conditions)


def _reconnects(output: PgbenchOutput) -> bool:
    """Return whether the run made a new connection for each transaction."""
    fields = output.fields
    if "tps_reconnecting" in fields or any(map(output.command.has_word, ("-C", "--connect"))):
        return True
    # Before version 14, only a run that spends most of its time connecting shows it.
    return 0 < 2 * fields.decimal("tps_with_connecting") < fields.decimal("tps")


def _errors(output: PgbenchOutput) -> int:
    """Return how many transactions may have failed for another reason than a conflict."""
    fields, command = output.fields, output.command
    if "other" in fields:
        return fields.count("other") or 0
    # Without --failures-detailed, the failures of all kinds are one count.
    failed = fields.count("failed") or 0
    if command:
        return failed if command.has_word("--continue-on-error") else 0
    major = re.match(r"\d+", fields.text("banner") or "")
    return failed if major and int(major[0]) >= _FIRST_TO_GO_ON_AFTER_ERRORS else 0


def pgbench_reading(place: str, output: PgbenchOutput) -> Reading:
    fields, reconnects = output.fields, _reconnects(output)
    printed_tps = fields.text("tps") or fields.text("tps_reconnecting")
    if printed_tps and reconnects:
        printed_tps = fields.text("tps_with_connecting") or printed_tps
    tps = Rounded.parse(printed_tps) if printed_tps else None
    # A summary that is cut off before its tps may have lost the signs of these two.
    rate_limit = "set" if "lag" in fields else NONE
    reconnecting = "yes" if reconnects else "no"
    identity: dict[str, str | None] = {
        Fact.TOOL: Tool.PGBENCH,
        Fact.TEST: _test_name(output),
        Fact.CLIENTS: fields.count_text("clients"),
        Fact.SCALE: fields.count_text("scale"),
        Fact.RATE_LIMIT: rate_limit if tps else None,
        Fact.TARGET_RATE: output.command.option("-R", "--rate"),
        Fact.RECONNECTING: reconnecting if tps else None,
    }
    problem = _problem(output, tps)
    reading = Reading(
        place=place,
        unit="transactions/s",
        identity=known_facts(identity),
        conditions=_conditions(output),
        printed={
            "transactions_per_second": tps.value if tps else None,
            "latency_avg_ms": fields.number("latency"),
            "transactions": fields.count("processed"),
            "failed_transactions": fields.count("failed"),
            "retries": fields.count("retries"),
        },
        statements=[statement for table in output.tables for statement in table.statements()],
        latencies={"mean": Rounded.parse(fields["latency"][0])} if "latency" in fields else {},
        lost_transactions={Loss.ERROR: _errors(output), Loss.SKIP: fields.count("skipped") or 0},
        invalid=problem,
        warnings=[] if problem else _idle_clients(place, fields),
    )
    reading.set_rate(tps)
    return reading
