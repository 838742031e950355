"""What one pgbench run measured, and whether it can be trusted."""

from pgbenchctl.importers.labels import Fields, count, counted_text, field
from pgbenchctl.importers.lines import quotable
from pgbenchctl.importers.pgbench_text import BESIDE_AN_ABORT, PgbenchText, script_name
from pgbenchctl.model import saved
from pgbenchctl.model.saved import NONE, Figure, Reading, known, numbers
from pgbenchctl.model.warning import RunWarning

_LEAST_OF_DURATION = 0.9
_LEAST_BUSY_CLIENTS = 0.8
# Under a rate limit a run ends with its last arrival, and arrivals are random.
_LONGEST_GAP_IN_ARRIVALS = 10


def abort_in(fields: Fields) -> str | None:
    if cause := field(fields, "aborted"):
        return f"a client {quotable(cause)}"
    return "pgbench says that it was aborted" if "incomplete" in fields else None


def _stopped_early(fields: Fields, tps: Figure) -> str | None:
    """Errors go to standard error, so `pgbench > file` keeps no word of an abort."""
    done, planned = count(fields, "processed"), count(fields, "processed", 1)
    if done is None:
        return None
    ended = done + (count(fields, "failed") or 0) + (count(fields, "skipped") or 0)
    if planned and ended < planned:
        return f"it was aborted after {ended:,} of {planned:,} transactions"
    overall = float(field(fields, "tps_with_connecting") or 0) or tps.value
    seconds = done / overall
    allowance = float(field(fields, "connecting") or 0) / 1000 + seconds * tps.rounding
    allowance += _LONGEST_GAP_IN_ARRIVALS / overall * ("lag" in fields)
    duration = count(fields, "duration")
    if duration and seconds + allowance < _LEAST_OF_DURATION * duration:
        return (
            f"it was aborted: {done:,} transactions at {tps.value:.6g} tps took {seconds:.3g} s, "
            f"not its duration of {duration} s"
        )
    return None


def _problem(fields: Fields, tps: Figure | None) -> str | None:
    if BESIDE_AN_ABORT in fields:
        early = tps and tps.value and _stopped_early(fields, tps)
        return early or "the errors of an aborted run stand between it and its neighbour"
    if cause := abort_in(fields):
        return cause
    if count(fields, "processed") == 0 or (tps and not tps.value):
        return "it failed: no transaction succeeded"
    if not tps:
        error = field(fields, "error")
        return f"it failed: {quotable(error)}" if error else "it is cut off before its final tps"
    return _stopped_early(fields, tps)


def _idle_clients(place: str, fields: Fields) -> list[RunWarning]:
    """With -P, -l or -L the latency is measured, and with tps tells how many clients worked."""
    tps, latency, clients = field(fields, "tps"), field(fields, "latency"), count(fields, "clients")
    if "stddev" not in fields or "lag" in fields or count(fields, "failed"):
        return []
    if not (tps and latency and clients):
        return []
    busy = float(tps) * (float(latency) + 0.001) / 1000
    if busy >= _LEAST_BUSY_CLIENTS * clients or "duration" not in fields:
        return []
    message = (
        f"In {place}, tps and latency account for only {busy:.1f} of {clients} clients. Some may "
        "have aborted: check what pgbench wrote to standard error."
    )
    return [RunWarning("clients-idle", message)]


def _test(text: PgbenchText) -> str | None:
    if text.parts:
        equal = len({weight for _, weight in text.parts}) == 1
        return "+".join(name if equal else f"{name}@{weight}" for name, weight in text.parts)
    printed = field(text.fields, "script")
    if printed and printed.lower() not in ("custom query", "multiple scripts"):
        return script_name(printed)
    return "+".join(map(script_name, text.command.values("-f", "--file"))) or None


def _conditions(text: PgbenchText) -> dict[str, str]:
    fields = text.fields
    client, script = field(fields, "banner"), field(fields, "script") or ""
    limit, defined = field(fields, "latency_limit"), sorted(text.command.values("-D", "--define"))
    return known(
        {
            saved.DURATION: counted_text(fields, "duration", " s")
            or counted_text(fields, "per_client", " transactions"),
            saved.PROTOCOL: (field(fields, "protocol") or "").lower(),
            "threads": counted_text(fields, "threads"),
            "tries": counted_text(fields, "tries"),
            "partitions": counted_text(fields, "partitions")
            or ("scale" in fields and NONE)
            or None,
            "latency limit": f"{limit} ms" if limit else NONE if "processed" in fields else None,
            saved.PACE: ("lag" in fields and f"{float(field(fields, 'tps') or 0):.0f} tps") or None,
            "variables": (text.command and (quotable(" ".join(defined)) or NONE)) or None,
            saved.SCRIPT_PATH: quotable(script) if "/" in script or "\\" in script else None,
            saved.SERVER: field(fields, "banner", 1) or client,
            saved.CLIENT_VERSION: client,
            saved.HOST: text.command.option("-h", "--host") or text.command.libpq_host(),
        }
    )


def _reconnects(text: PgbenchText) -> bool:
    """Before 14, only a run that spends most of its time connecting shows it."""
    fields = text.fields
    if "tps_reconnecting" in fields or any(map(text.command.has_word, ("-C", "--connect"))):
        return True
    without, overall = (float(field(fields, n) or 0) for n in ("tps", "tps_with_connecting"))
    return 0 < 2 * overall < without


def reading(place: str, text: PgbenchText) -> Reading:
    fields = text.fields
    reconnecting = _reconnects(text)
    printed = field(fields, "tps") or field(fields, "tps_reconnecting")
    if printed and reconnecting:
        printed = field(fields, "tps_with_connecting") or printed
    tps = Figure.printed(printed) if printed else None
    identity = {
        saved.TOOL: "pgbench",
        saved.TEST: _test(text),
        saved.CLIENTS: counted_text(fields, "clients"),
        saved.SCALE: counted_text(fields, "scale"),
        saved.RATE_LIMIT: printed and ("set" if "lag" in fields else NONE),
        "target rate": text.command.option("-R", "--rate"),
        saved.RECONNECTING: printed and ("yes" if reconnecting else "no"),
    }
    problem = _problem(fields, tps)
    metrics = {
        "transactions_per_second": printed,
        "latency_avg_ms": field(fields, "latency"),
        "transactions": count(fields, "processed"),
        "failed_transactions": count(fields, "failed"),
        "retries": count(fields, "retries"),
    }
    return Reading(
        place,
        "transactions/s",
        known(identity),
        _conditions(text),
        rate=tps,
        metrics=numbers(metrics),
        statements=[each for table in text.tables for each in table.statements()],
        problem=problem,
        notices=[] if problem else _idle_clients(place, fields),
    )
