"""This module chooses the engine for a request, and fills in that engine's defaults."""

import os
import secrets
from collections.abc import Collection
from dataclasses import replace

from pgbenchctl.engines.registry import ENGINES
from pgbenchctl.engines.spec import EngineSpec
from pgbenchctl.experiment import windows
from pgbenchctl.experiment.screening import screening_rounds
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.options.declaration import declared
from pgbenchctl.model.options.request import Request
from pgbenchctl.suites import pgbench, queries

_SPECS = [engine.spec for engine in ENGINES.values()]


def specs_for(suite: str) -> list[EngineSpec]:
    """Return the engines that run a suite, with its default engine first."""
    return [spec for spec in _SPECS if spec.runs(suite)]


def _chosen_engine(request: Request, suite: str) -> EngineSpec:
    specs = specs_for(suite)
    if not specs:
        known = dict.fromkeys(name for spec in _SPECS for name in spec.suites)
        raise InputError(
            f"{request.named('suite')}: cannot use {suite!r}: it is unknown",
            f"choose from {', '.join(known)}, or give a file such as ./{suite}.yml",
        )
    if "engine" in request.given:
        return next((spec for spec in specs if spec.name == request.options.engine), specs[0])
    return next((spec for spec in specs if spec.is_implied_by(request.options)), specs[0])


def _check_options(request: Request, suite: str, spec: EngineSpec) -> None:
    """Refuse the options that would mean nothing to this engine."""
    options, defaults = request.options, SweepOptions()
    clash = f"does not go with the suite {suite}, which the {spec.name} engine runs"

    def hint(engines: Collection[str]) -> str:
        """Offer one of these engines, if it runs this suite or the user may have meant its own."""
        for other in _SPECS:
            if other.name in engines and (other.runs(suite) or defaults.suite in spec.suites):
                return f"leave it out, or use {other.chosen_by}"
        return "leave it out"

    for key, option in declared(SweepOptions).items():
        only, is_set = option.only, getattr(options, key) != getattr(defaults, key)
        if is_set and only and spec.name not in only.engines:
            raise InputError(f"{request.named(key)} {clash}", only.hint or hint(only.engines))
    for index, arm in enumerate(options.arms):
        if arm.setup and not spec.loads_setups:
            where = request.named("arms", index, "setup")
            raise InputError(f"{where} {clash}", "leave it out, or run a suite file or a script")
    if "engine" in request.given and options.engine not in (spec.name, *spec.other_names):
        raise InputError(f"{request.named('engine')} {clash}", hint([options.engine]))
    others = [other.name for other in specs_for(suite) if other is not spec]
    if options.profile not in spec.profiles(suite):
        raise InputError(f"{request.named('profile')} {clash}", hint(others))
    if spec.runs_in_sequence and options.schedule == "interleaved":
        problem = f"the {spec.name} engine runs one server at a time"
        raise InputError(f"{request.named('schedule')}: {problem}", hint(others))


def _suite_name(request: Request) -> str:
    """Return the name of a built-in suite, or else the path of a suite file."""
    options = request.options
    if "suite" not in request.given and options.queries:
        return queries.NAME
    if "suite" not in request.given and options.script:
        return pgbench.OWN
    name = options.suite.strip().lower()
    if any(name in spec.suites for spec in _SPECS):
        return name
    # The dot tells a path from a name that is misspelt.
    is_file = os.path.exists(request.path(options.suite, "suite"))  # noqa: PTH110
    return f"./{options.suite}" if is_file and not specs_for(options.suite) else options.suite


def with_defaults(request: Request) -> SweepOptions:
    """Return the options with their suite, engine, sizes and seed settled."""
    given = request.options
    suite = _suite_name(request)
    spec = _chosen_engine(request, suite)
    _check_options(request, suite, spec)
    windows.check(request, spec)
    profile = spec.profiles(suite)[given.profile]
    sizes_itself = given.precision or given.budget
    seconds = given.seconds or (profile.sizing_seconds if sizes_itself else None)
    # An engine whose profiles have no length for writes does not take one.
    write_seconds = profile.write_seconds and (seconds or profile.write_seconds)
    options = replace(
        given,
        suite=suite,
        engine=spec.name,
        prepared=given.prepared if "prepared" in request.given else spec.prepared,
        slice_ms=given.slice_ms or profile.slice_ms,
        rows=given.rows or profile.rows,
        churn_rows=given.churn_rows or profile.churn_rows,
        rounds=given.rounds or (None if sizes_itself else profile.rounds),
        screen=screening_rounds(request, profile),
        seconds=seconds or profile.seconds,
        write_seconds=given.write_seconds or write_seconds,
        seed=secrets.randbelow(10**9) if given.seed is None else given.seed,
        # Without a fixed seed for the data, no load could come from the cache.
        data_seed=(given.seed or 0) if given.data_seed is None else given.data_seed,
        clients=list(dict.fromkeys(given.clients)),
    )
    return windows.sized(given, options, spec)
