"""This module finds options that contradict each other, and says which of them counts."""

from collections.abc import Iterator

from pgbenchctl.model.options import Assignments
from pgbenchctl.model.options.request import Request

# Each entry has an option that is void, the one that makes it so, and why.
_OVERRULED = (
    ("seconds", "transactions", "each test runs a fixed number of events"),
    ("write_seconds", "transactions", "each test runs a fixed number of events"),
    ("rows", "scale", "the scale decides the rows"),
)


def _values_by_name(pairs: Assignments) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return values


def repeated_names(origin: str, pairs: Assignments) -> Iterator[str]:
    """Yield a sentence on each name that is given different values."""
    for name, values in _values_by_name(pairs).items():
        if len(set(values)) > 1:
            yield f"{origin} gives {name} several values. The last one counts: {values[-1]}."


def contradictions(request: Request) -> Iterator[str]:
    """Yield a sentence on each option that another one makes void."""
    options = request.options

    def is_void(key: tuple[str, ...], rival: str) -> bool:
        # A flag is meant to override the file, and a run stores even what it did not use.
        return request.is_flag(*key) or not (request.is_flag(rival) or request.file_is_stored)

    yield from repeated_names(request.named("define"), options.define)
    for key, rival, reason in _OVERRULED:
        if getattr(options, key) and getattr(options, rival) and is_void((key,), rival):
            yield f"{request.named(rival)} counts, and {request.named(key)} does not: {reason}."
    for key in ("rows", "scale"):
        if getattr(options, key) and key in dict(options.define) and is_void((key,), "define"):
            yield (
                f"{request.named('define')} {key} counts for :{key} in scripts and setups, and "
                f"{request.named(key)} only for pgbench's own tables."
            )
    if options.cpu is not None and 1 not in options.clients:
        yield f"{request.named('cpu')} is not used: only a single client is pinned."
    is_alone = options.schedule in ("serial", "steady")
    if options.slice_ms and is_alone and is_void(("slice_ms",), "schedule"):
        yield (
            f"{request.named('schedule')} {options.schedule} counts, and "
            f"{request.named('slice_ms')} does not: servers that run one at a time take no turns."
        )
    for name in sorted(dict(options.set).keys() & dict(options.vary).keys()):
        if is_void(("set", name), "vary"):
            yield (
                f"{request.named('vary')} counts for {name}, and the value from "
                f"{request.origin('set', name)} is not used."
            )
