"""The pgbench engine has real pgbench run its built-in scripts, or the user's own."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

from pgbenchctl.engines.pgbench.contents import read_contents
from pgbenchctl.engines.pgbench.protocol import settle_protocol
from pgbenchctl.engines.pgbench.scripts import check_variables, read_scripts
from pgbenchctl.engines.pgbench.setups import read_inputs
from pgbenchctl.engines.spec import EngineSpec, Profile, ResolvedSuite, StoreFile
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import EngineName, SweepOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.plan import AnySuite, AnyTest, TestVariant
from pgbenchctl.model.suite.scripts import ScriptData, ScriptSuite, ScriptTest
from pgbenchctl.suites import pgbench
from pgbenchctl.suites.selection import chosen_tests
from pgbenchctl.wording import counted

# Tables and indexes are about so many times as large as the text that they are loaded from.
_GROWTH = 2


class PgbenchSpec(EngineSpec):
    name = EngineName.PGBENCH
    chosen_by = "--script or --suite pgbench alone"
    suites = (pgbench.BUILT_IN, pgbench.OWN)
    # Each of pgbench's turns costs the start of a shell.
    slice_ms = 2.0
    prepared = False

    def profiles(self, suite: str) -> Mapping[str, Profile]:
        # Its suites have few tests, so each one can run for longer.
        return {
            "smoke": Profile(rows=20_000, rounds=3, seconds=0.1, write_seconds=0.1),
            "quick": Profile(rows=1_000_000, rounds=14, seconds=1.0, write_seconds=1.0),
            "thorough": Profile(rows=1_000_000, rounds=60, seconds=3.0, write_seconds=3.0),
        }

    def resolve_suite(self, request: Request) -> ResolvedSuite:
        options = request.options
        if options.suite == pgbench.OWN and not options.script:
            raise InputError("there is no script to run", "add --script FILE")
        if options.data and not options.setup:
            raise InputError(f"{request.origin('data')}: no setup reads it", "add --setup FILE")
        script_files = read_scripts(request)
        scripts = tuple(file.script for file in script_files)
        protocol = settle_protocol(request, script_files)
        files = read_inputs(
            [request.path(text, "setup") for text in options.setup],
            [request.path(text, "data") for text in options.data],
        )
        script_text = "\n".join(script.text or "" for script in scripts)
        # Beside a setup, a comment is no reason to make pgbench's tables.
        script_code = "\n".join(file.masked for file in script_files) if files else script_text
        setup_text = "\n".join(file.text or "" for file in files)

        defined = dict(options.define)
        check_variables(script_files, {"rows", *defined}, protocol.name)
        contents = read_contents(files, {"rows": "", "scale": "", **defined})

        rows, scale = options.rows or 0, options.scale or 0
        if options.suite == pgbench.BUILT_IN or contents.needs_pgbench_tables(script_code):
            scale = scale or math.ceil(rows / pgbench.ROWS_PER_SCALE)
        if scale:
            rows = scale * pgbench.ROWS_PER_SCALE
        reads_rows = "rows" not in defined and re.search(r":rows\b", f"{script_text}\n{setup_text}")

        size = scale * pgbench.BYTES_PER_SCALE + _GROWTH * sum(file.size for file in files)
        inputs = tuple(file.input for file in files)
        suite = ScriptSuite(
            name=options.suite,
            groups=pgbench.GROUPS,
            tests=chosen_tests(pgbench.tests_of(options.suite, scripts), request),
            dataset=ScriptData(
                bytes=size, scale=scale or None, inputs=inputs, settled=contents.settled
            ),
            variables={"rows": str(rows), "scale": str(scale or 1), **defined},
            max_tries=options.max_tries,
        )
        settled = replace(
            options,
            scale=scale or None,
            rows=rows if scale or reads_rows else None,
            protocol=protocol.name,
            prepared=protocol.name == "prepared",
        )
        return ResolvedSuite(
            suite, settled, files, contents.source, protocol.needs, protocol.warnings
        )

    def stored_keys(self, resolved: ResolvedSuite, store: StoreFile) -> Mapping[str, object]:
        suite = narrowed(resolved.suite, ScriptSuite)
        setups, data = [], []
        for file in resolved.inputs:
            # Dumps and data may be huge or private, so they are only named.
            if file.text is not None:
                setups.append(store("scripts", file.input.name, file.text))
            elif file.input.kind == "data":
                data.append(str(file.path.absolute()))
            else:
                setups.append(str(file.path.absolute()))
        scripts = [
            f"{store('scripts', script.name, script.text)}@{script.weight}"
            for test in suite.tests
            for script in test.scripts
            if script.text is not None
        ]
        defined = dict(resolved.options.define)
        # Even where we saw no :rows, an included file may use it.
        rows = resolved.options.rows if "rows" in defined else int(suite.variables["rows"])
        return {"script": scripts, "setup": setups, "data": data, "define": defined, "rows": rows}

    def data_size_text(self, options: SweepOptions) -> str:
        return counted(options.rows, "row") if options.rows else ""

    def explained(self, suite: AnySuite, test: AnyTest) -> tuple[AnySuite, list[TestVariant]]:
        alone = replace(narrowed(suite, ScriptSuite), tests=(narrowed(test, ScriptTest),))
        return alone, [TestVariant(test, {})]
