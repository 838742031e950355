"""The queries engine runs the core suite, a suite file, or what --queries gives."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pgbenchctl.engines.spec import EngineSpec, Profile, ResolvedSuite
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import EngineName, ExplainOptions, SweepOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.plan import AnySuite, AnyTest, TestVariant
from pgbenchctl.model.suite.queries import CORE, QuerySuite, QueryTest
from pgbenchctl.suites import axes, core, queries
from pgbenchctl.suites.queries.sources import read_queries
from pgbenchctl.suites.queries.suite import query_suite, setups_of, sql_of
from pgbenchctl.suites.queries.suite_file import SuiteFile, read_suite_file, suite_file_text
from pgbenchctl.suites.queries.tests import has_a_plan
from pgbenchctl.suites.setups.data import UserData, stored_keys
from pgbenchctl.suites.setups.model import StoreFile
from pgbenchctl.wording import counted, listed

_PROFILES = {
    "smoke": Profile(rows=20_000, rounds=3, seconds=0.02, write_seconds=0.02),
    "quick": Profile(rows=1_000_000, rounds=14, seconds=0.1, write_seconds=0.1),
    "thorough": Profile(rows=1_000_000, rounds=60, seconds=0.5, write_seconds=0.5),
}


def _core_profile(rounds: int, seconds: float) -> Profile:
    # A test has only milliseconds in a round, and more slices even out more of a machine's noise.
    return Profile(_PROFILES["smoke"].rows, rounds, seconds, write_seconds=seconds, slice_ms=0.5)


_CORE_PROFILES = {
    "smoke": _core_profile(3, 0.005),
    "quick": replace(_core_profile(8, 0.03), screen=6, unscreened=_core_profile(13, 0.03)),
    "thorough": replace(_core_profile(30, 0.2), screen=20, unscreened=_core_profile(40, 0.2)),
}


class QuerySpec(EngineSpec):
    name = EngineName.QUERIES
    chosen_by = "--queries or a suite file"
    # It is the native client that sends the queries.
    other_names = (EngineName.NATIVE,)
    suites = (CORE, queries.NAME)
    prepared = False
    loads_setups = True
    bisection_seconds = 0.3

    def runs(self, suite: str) -> bool:
        return suite in self.suites or "." in suite or "/" in suite

    def profiles(self, suite: str) -> Mapping[str, Profile]:
        return _CORE_PROFILES if suite == CORE else _PROFILES

    def resolve_suite(self, request: Request) -> ResolvedSuite:
        options, warnings = request.options, axes.protocol_conflicts(request)
        paths = [request.path(text, "queries") for text in options.queries]
        if options.suite != queries.NAME:
            for key in ("queries", "top"):
                if key in request.given:
                    problem = f"{request.named(key)} does not go with a suite file"
                    raise InputError(problem, "leave one of them out")
            path = request.path(options.suite, "suite")
            name = path.name
            file = core.read_core() if options.suite == CORE else read_suite_file(path)
        elif paths:
            found = read_queries(request)
            name, file = (
                listed((path.resolve().name for path in paths), most=2),
                SuiteFile([], [], found.tests),
            )
            warnings += found.warnings
        else:
            raise InputError("there is no query to run", "add --queries PATH")
        definitions = file.tests.values()
        copied = [own.path(own.keys.stdin) for own in definitions if own.keys.stdin]
        own_setups = [path for definition in definitions for path in setups_of(definition)]
        data = UserData(request, file.setups, [*file.data, *copied], own_setups)
        suite = query_suite(name, request, file.tests, data)
        settled = replace(
            data.settled_options(sql_of(file.tests)),
            suite=name,
            queries=[str(path.absolute()) for path in paths],
            prepared=options.protocol == "prepared" or (options.prepared and not options.protocol),
        )
        return ResolvedSuite(
            suite,
            settled,
            data.files,
            data.contents.source,
            suite_warnings=warnings,
            arm_setups=data.arm_setups,
            definitions=file.tests,
        )

    def stored_keys(self, resolved: ResolvedSuite, store: StoreFile) -> Mapping[str, object]:
        suite, options = narrowed(resolved.suite, QuerySuite), resolved.options
        keys = dict(stored_keys(suite, options, resolved.inputs, store))
        definitions = resolved.definitions
        if suite.name == CORE:
            return keys
        if any(definition.is_logged for definition in definitions.values()):
            # A log may be huge and private, so it is only named.
            return keys | {"suite": None, "queries": options.queries, "top": options.top}
        if options.queries:
            text = "".join(
                f"-- name: {name}\n{own.keys.sql[0]}\n\n" for name, own in definitions.items()
            )
            return keys | {"suite": None, "queries": store("scripts", "queries.sql", text)}
        files = {file.path: file for file in resolved.inputs}

        def beside_the_suite(path: Path) -> str:
            return files[path].stored(store).removeprefix("scripts/")

        text = suite_file_text(definitions, beside_the_suite)
        return keys | {"suite": store("scripts", f"{Path(suite.name).stem}.yml", text)}

    def data_size_text(self, options: SweepOptions) -> str:
        return counted(options.rows, "row") if options.rows else ""

    def explained(
        self, suite: AnySuite, test: AnyTest, wishes: ExplainOptions
    ) -> tuple[AnySuite, list[TestVariant]]:
        test = narrowed(test, QueryTest)
        if test.measure == "generic plan":
            raise InputError(
                f"{test.name} has no values, so it cannot be run",
                "the report's page shows its generic plans",
            )
        if wishes.perf and test.is_cold:
            raise InputError(
                f"--perf cannot follow {test.name}, whose server restarts for each execution",
                "leave it out",
            )
        if not (wishes.perf or has_a_plan(test)):
            raise InputError(f"no statement of {test.name} has a plan", "add --perf for a profile")
        return replace(narrowed(suite, QuerySuite), tests=(test,)), [TestVariant(test, {})]
