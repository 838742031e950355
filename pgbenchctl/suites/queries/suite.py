"""This module builds a query suite from its definitions, the axes and the user's data."""

import json
from dataclasses import replace
from pathlib import Path

from pgbenchctl.model.codec import encode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.suite.base import WORKLOAD, ending_of
from pgbenchctl.model.suite.queries import LOGGED_CALLS, QuerySuite, QueryTest
from pgbenchctl.model.suite.setups import Input
from pgbenchctl.suites import axes
from pgbenchctl.suites.queries.definitions import MOST_TESTS, Definition
from pgbenchctl.suites.queries.statements import variables_in
from pgbenchctl.suites.queries.tests import check_runnable, test_at
from pgbenchctl.suites.selection import chosen_tests
from pgbenchctl.suites.setups.data import UserData
from pgbenchctl.suites.setups.model import InputFile

_DEFAULT_GROUP = "queries"


def setups_of(definition: Definition) -> list[Path]:
    return [definition.path(text) for text in definition.keys.setup]


def _texts(definition: Definition) -> list[str]:
    keys = definition.keys
    return [*keys.sql, *keys.before, *keys.after, keys.values or "", *dict(keys.set).values()]


def sql_of(definitions: dict[str, Definition]) -> str:
    return "\n".join(text for definition in definitions.values() for text in _texts(definition))


def _all_tests(
    request: Request, definitions: dict[str, Definition], data: UserData
) -> list[QueryTest]:
    points, code = axes.points_of(request), sql_of(definitions)
    if (count := len(definitions) * len(points)) > MOST_TESTS:
        raise InputError(
            f"{request.options.suite} has {count:,} tests, and the limit is {MOST_TESTS:,}",
            "split it, or give --each fewer values",
        )
    setups = {tuple(setups_of(definition)) for definition in definitions.values()}
    needs_tables = {own: data.needs_pgbench_tables(code, own) for own in setups}
    names = set(axes.axes_of(request.options))
    used = data.axes_of_the_data(any(needs_tables.values()))
    for definition in definitions.values() if names else ():
        used |= set() if definition.is_logged else variables_in(_texts(definition), names)
    is_weighted = any(definition.keys.weight for definition in definitions.values())
    tests: list[QueryTest] = []
    for name, definition in definitions.items():
        own_setups = tuple(setups_of(definition))
        with_tables = needs_tables[own_setups]
        for point in points:
            test = test_at(
                name, definition, point, data.variables(point, with_tables)[1], request.options
            )
            # Points that differ only in what the queries read have the same data.
            of_the_data = {
                axis: point[axis] for axis in point if axis in data.axes_of_the_data(with_tables)
            }
            test = replace(
                test,
                group=test.group
                or (WORKLOAD + ending_of(point) if is_weighted else _DEFAULT_GROUP),
                weight=(test.weight or 1) if is_weighted else None,
                snapshot=data.snapshot(of_the_data, with_tables, own_setups),
                position=len(tests),
            )
            tests.append(test)
    axes.refuse_unused(request, used)
    return tests


def logged_calls(definitions: dict[str, Definition]) -> list[InputFile]:
    """Return the file that takes the logged calls to the hosts, if there are any."""
    calls = {name: own.calls for name, own in definitions.items() if own.is_logged}
    text = json.dumps(encode(calls))
    shipped = Input(LOGGED_CALLS, "data", "logged-calls")
    return [InputFile(shipped, Path(LOGGED_CALLS), 0, text, private=True)] if calls else []


def query_suite(
    name: str, request: Request, definitions: dict[str, Definition], data: UserData
) -> QuerySuite:
    tests = chosen_tests(_all_tests(request, definitions, data), request)
    for test in tests:
        check_runnable(definitions[test.stem], test, request.options)
    if len({test.name for test in tests}) < len(tests):
        raise InputError(f"{request.named('each')}: two tests would get one name", "rename one")
    data.files += logged_calls(definitions)
    dataset = data.dataset()
    return QuerySuite(
        name=name,
        groups={test.group: test.group for test in tests},
        tests=tests,
        dataset=dataset,
        variables=dataset.variants[0].variables,
    )
