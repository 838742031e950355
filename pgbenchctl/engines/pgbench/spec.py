"""The pgbench engine has real pgbench run its built-in scripts, or the user's own."""

import re
from collections.abc import Mapping
from dataclasses import replace

from pgbenchctl.engines.pgbench.protocol import settle_protocol
from pgbenchctl.engines.pgbench.scripts import check_variables, read_scripts
from pgbenchctl.engines.spec import EngineSpec, Profile, ResolvedSuite
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import EngineName, ExplainOptions, SweepOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.plan import AnySuite, AnyTest, TestVariant
from pgbenchctl.model.suite.base import PROTOCOL, RATE, ending_of
from pgbenchctl.model.suite.scripts import ScriptSuite, ScriptTest
from pgbenchctl.suites import axes, pgbench
from pgbenchctl.suites.selection import chosen_tests
from pgbenchctl.suites.setups.data import UserData, stored_keys
from pgbenchctl.suites.setups.model import StoreFile
from pgbenchctl.wording import counted


def _profile(rows: int, rounds: int, seconds: float) -> Profile:
    # Each of pgbench's turns costs the start of a shell.
    return Profile(rows, rounds, seconds, write_seconds=seconds, slice_ms=2.0)


def _at_each_rate(test: ScriptTest, request: Request) -> list[ScriptTest]:
    """Return the test under each --rate. Several rates are an axis."""
    rates = list(dict.fromkeys(request.options.rate))
    if len(rates) < 2:
        return [replace(test, rate=next(iter(rates), None))]
    if RATE in test.point:
        problem = f"{request.named('each')}: {RATE} is already the axis of --rate"
        raise InputError(problem, "give the variable another name")
    points = {rate: {RATE: str(rate)} for rate in rates}
    return [
        replace(test, name=test.name + ending_of(point), point=test.point | point, rate=rate)
        for rate, point in points.items()
    ]


class PgbenchSpec(EngineSpec):
    name = EngineName.PGBENCH
    chosen_by = "--script or --suite pgbench alone"
    suites = (pgbench.BUILT_IN, pgbench.OWN)
    prepared = False
    loads_setups = True

    def profiles(self, suite: str) -> Mapping[str, Profile]:
        # Its suites have few tests, so each one can run for longer.
        return {
            "smoke": _profile(rows=20_000, rounds=3, seconds=0.1),
            "quick": _profile(rows=1_000_000, rounds=14, seconds=1.0),
            "thorough": _profile(rows=1_000_000, rounds=60, seconds=3.0),
        }

    def resolve_suite(self, request: Request) -> ResolvedSuite:
        options = request.options
        if options.suite == pgbench.OWN and not options.script:
            raise InputError("there is no script to run", "add --script FILE")
        files, points = read_scripts(request), axes.points_of(request)
        scripts, protocol = tuple(file.script for file in files), settle_protocol(options, files)
        data, by_axis = UserData(request), axes.axes_of(options)
        for name in by_axis.get(PROTOCOL, [protocol.name]):
            check_variables(files, {"rows", *dict(options.define), *by_axis}, name)
        text = "\n".join(script.text or "" for script in scripts)
        # Beside a setup, a comment is no reason to make pgbench's tables.
        code = "\n".join(file.masked for file in files) if data.files else text
        with_tables = options.suite == pgbench.BUILT_IN or data.needs_pgbench_tables(code)
        # pgbench puts a variable's value even into a string.
        in_scripts = re.findall(r"(?<!:):(\w+)", re.sub("--.*", "", text))
        axes.refuse_unused(request, {*in_scripts, *data.axes_of_the_data(with_tables)})
        tests = [
            replace(
                test,
                name=test.name + ending_of(point),
                point=point,
                snapshot=data.snapshot(point, with_tables),
            )
            for test in pgbench.tests_of(options.suite, scripts)
            for point in points
        ]
        tests = [limited for test in tests for limited in _at_each_rate(test, request)]
        tests = [replace(test, position=position) for position, test in enumerate(tests)]
        dataset = data.dataset()
        suite = ScriptSuite(
            name=options.suite,
            groups=pgbench.GROUPS,
            tests=chosen_tests(tests, request),
            dataset=dataset,
            variables=dataset.variants[0].variables,
            max_tries=options.max_tries,
        )
        chosen = None if PROTOCOL in by_axis else protocol.name
        return ResolvedSuite(
            suite,
            replace(data.settled_options(text), protocol=chosen, prepared=chosen == "prepared"),
            data.files,
            data.contents.source,
            protocol.needs,
            axes.protocol_conflicts(request),
            data.arm_setups,
        )

    def stored_keys(self, resolved: ResolvedSuite, store: StoreFile) -> Mapping[str, object]:
        suite = narrowed(resolved.suite, ScriptSuite)
        of_the_data = stored_keys(suite, resolved.options, resolved.inputs, store)
        # The tests at all points have the same scripts.
        scripts = dict.fromkeys(script for test in suite.tests for script in test.scripts)
        paths = [
            f"{store('scripts', script.name, script.text)}@{script.weight}"
            for script in scripts
            if script.text is not None
        ]
        return {"script": paths, **of_the_data}

    def data_size_text(self, options: SweepOptions) -> str:
        return counted(options.rows, "row") if options.rows else ""

    def explained(
        self, suite: AnySuite, test: AnyTest, wishes: ExplainOptions
    ) -> tuple[AnySuite, list[TestVariant]]:
        alone = replace(narrowed(suite, ScriptSuite), tests=(narrowed(test, ScriptTest),))
        return alone, [TestVariant(test, {})]
