"""Which engine runs a suite, the options that go with it, and its sizes in each profile."""

from typing import Any

from pgbenchctl.experiment.options import SweepOptions
from pgbenchctl.experiment.request import Request
from pgbenchctl.model.errors import InputError
from pgbenchctl.suites import insert, pgbench, sysbench
from pgbenchctl.suites.sysbench_protocol import PUBLISHED_SIZES

# Rows, rounds, and the seconds of a read and of a write.
_PROFILES = {
    "native": {
        "smoke": (20_000, 3, 0.02, 0.02),
        "quick": (1_000_000, 14, 0.07, 0.07),
        "thorough": (1_000_000, 60, 0.3, 0.5),
    },
    # Its suites have few tests, so each can have longer.
    "pgbench": {
        "smoke": (20_000, 3, 0.1, 0.1),
        "quick": (1_000_000, 14, 1.0, 1.0),
        "thorough": (1_000_000, 60, 3.0, 3.0),
    },
    # It runs one arm at a time, and loads the tables anew for each.
    "sysbench": {
        "smoke": (20_000, 3, 0.05, 0.05),
        "quick": (1_000_000, 3, 1.0, 1.0),
        "thorough": (1_000_000, 10, 10.0, 15.0),
    },
}
# Rows, rounds, the seconds of a query step, and the rows churned.
_INSERT_PROFILES = {
    "smoke": (20_000, 3, 0.5, 10_000),
    "quick": (1_000_000, 3, 6.0, 400_000),
    "thorough": (10_000_000, 5, 60.0, 10_000_000),
    "published": (20_000_000, 1, 7200.0, 300_000_000),
}
# These run each arm alone, through all steps on one server start.
_IN_SEQUENCE = ("sysbench", "insert")
# Options that mean nothing to the other engines.
_ONLY_FOR = {
    ("native", "sysbench"): ("tables", "primary_key"),
    ("pgbench",): ("script", "setup", "data", "define", "scale", "max_tries"),
    ("sysbench",): ("sysbench",),
    ("insert",): ("churn_rows", "rate"),
    _IN_SEQUENCE: ("memory_limit",),
    ("native", "sysbench", "pgbench"): ("write_seconds", "transactions", "prepared"),
    ("native", "pgbench"): ("precision", "budget"),
}


def profile_sizes(profile: str, engine: str, suite: str) -> dict[str, float]:
    if engine == "insert":
        names = ("rows", "rounds", "seconds", "churn_rows")
        return dict(zip(names, _INSERT_PROFILES[profile], strict=True))
    if profile == "published":
        return PUBLISHED_SIZES[suite]
    names = ("rows", "rounds", "seconds", "write_seconds")
    return dict(zip(names, _PROFILES[engine][profile], strict=True))


def _engine(given: SweepOptions, suite: str) -> str:
    if suite in insert.SUITES:
        return "insert"
    if suite not in sysbench.SUITES:
        return "pgbench"
    if "engine" in given.model_fields_set:
        return "sysbench" if given.engine == "sysbench" else "native"
    return "sysbench" if given.profile == "published" or given.sysbench else "native"


def _clashes(given: SweepOptions, engine: str) -> list[str]:
    found = [
        key
        for engines, keys in _ONLY_FOR.items()
        for key in keys
        if engine not in engines and getattr(given, key) != SweepOptions.model_fields[key].default
    ]
    # Its client is our own, so `native` is no wrong name for it.
    names = (engine, "native") if engine == "insert" else (engine,)
    found += ["engine"] * ("engine" in given.model_fields_set and given.engine not in names)
    return found + ["profile"] * (given.profile == "published" and engine not in _IN_SEQUENCE)


def _way_out(key: str, engine: str) -> str:
    if key in ("churn_rows", "rate", "memory_limit"):
        return "leave it out, or use --suite insert"
    if key in ("precision", "budget"):
        return "leave it out, and give --rounds"
    if engine in ("pgbench", "insert"):
        return "leave it out"
    if key in ("sysbench", "profile"):
        return "leave it out, or use --engine sysbench"
    return "leave it out, or use --script or --suite pgbench alone"


def workload(request: Request) -> dict[str, Any]:
    """The suite and its engine, and how that engine sends statements unless it is told."""
    given = request.options
    asked = given.model_fields_set
    suite = pgbench.OWN if given.script and "suite" not in asked else given.suite
    engine = _engine(given, suite)
    if clashes := _clashes(given, engine):
        raise InputError(
            f"{request.named(clashes[0])} does not go with the suite {suite}, which the "
            f"{engine} engine runs",
            _way_out(clashes[0], engine),
        )
    if engine in _IN_SEQUENCE and given.schedule == "interleaved":
        raise InputError(
            f"{request.named('schedule')}: the {engine} engine runs one server at a time",
            "leave it out" + ", or use --engine native" * (engine == "sysbench"),
        )
    if engine == "insert" and len(set(given.clients)) > 1:
        raise InputError(
            f"{request.named('clients')}: the Insert Benchmark takes one count of clients",
            "each client has a table of its own, so make a sweep for each count",
        )
    prepared = given.prepared if "prepared" in asked else engine != "pgbench"
    return {"suite": suite, "engine": engine, "prepared": prepared}
