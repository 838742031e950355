"""This module makes a definition into the test that runs at one point."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.suite.base import PROTOCOL, Point, ending_of
from pgbenchctl.model.suite.queries import PLANS_PER_SECOND, Protocol, QueryStatement, QueryTest
from pgbenchctl.psql.masking import mask
from pgbenchctl.psql.parameters import template_of
from pgbenchctl.psql.writes import seems_to_write
from pgbenchctl.suites.queries.definitions import Definition
from pgbenchctl.suites.queries.nodes import check_node_names
from pgbenchctl.suites.queries.statements import copies, reads_stdin, statements_of

_ENDS_OR_BEGINS_A_TRANSACTION = re.compile(
    r"\s*(begin|start\s+transaction|commit|end|abort|rollback(?!\s+to\b))\b", re.IGNORECASE
)
_LASTS_FOR_A_SESSION = re.compile(
    r"\s*(begin|start|set|prepare|declare|load|create\s+(\w+\s+)?temp(orary)?)\b", re.IGNORECASE
)
_VARIABLE = re.compile(r"(?<![:\w]):(\w+)")


def _statements(
    definition: Definition, key: str, values: Mapping[str, str]
) -> list[QueryStatement]:
    keys, where = definition.keys, definition.origins.named(key)
    if definition.is_logged:
        return [QueryStatement(text, copies=copies(text)) for text in getattr(keys, key)]
    statements = []
    for statement in statements_of(getattr(keys, key), values, where):
        if keys.rollback and _ENDS_OR_BEGINS_A_TRANSACTION.match(mask(statement.text)):
            # Each execution has one transaction, which is ours.
            continue
        if reads_stdin(statement) and statement.rows is None:
            if not (keys.stdin or keys.values or definition.calls):
                raise InputError(
                    f"{where}: COPY FROM STDIN has no rows",
                    "put them on the lines after it, or give the key `stdin` or `values`",
                )
            file = definition.path(keys.stdin).name if keys.stdin else None
            statement = replace(statement, file=file, takes_values_as_rows=not file)
        statements.append(statement)
    return statements


def _values_query(definition: Definition, values: Mapping[str, str]) -> str | None:
    if definition.keys.values is None:
        return None
    where = definition.origins.named("values")
    statements = statements_of([definition.keys.values], values, where)
    if len(statements) != 1 or not template_of(statements[0].text).is_explainable:
        raise InputError(
            f"{where}: it should be one query, or a list of rows",
            "write `SELECT id FROM t`, or `[[1, a], [2, b]]`",
        )
    return statements[0].text


def _lacks_values(definition: Definition, test: QueryTest) -> bool:
    """Return whether the test can only be planned. Refuse values that do not fit its SQL."""
    if definition.is_logged:
        first = definition.calls[0]
        return len(first.values) < template_of(first.text or "").values_needed
    origins = definition.origins
    needed = max(template_of(own.text).values_needed for own in test.all_statements)
    if definition.keys.stdin and not any(own.file for own in test.all_statements):
        raise InputError(f"{origins.named('stdin')}: no COPY FROM STDIN reads it", "leave it out")
    if test.calls or test.values_query:
        if not (needed or any(own.takes_values_as_rows for own in test.all_statements)):
            raise InputError(f"{origins.named('values')}: nothing uses them", "write $1 in the SQL")
        if test.calls and len(test.calls[0].values) < needed:
            problem = f"its rows have no value for ${needed}"
            raise InputError(f"{origins.named('values')}: {problem}", "add one to each row")
        return False
    if needed and not (definition.may_lack_values and len(test.statements) == 1):
        raise InputError(
            f"{origins.named('sql')}: nothing gives ${needed} a value",
            "in a suite file, add `values`: a list of rows, or a query",
        )
    return bool(needed)


def _protocol(definition: Definition, point: Point, options: SweepOptions) -> Protocol:
    asked = point.get(PROTOCOL) or options.protocol or ("prepared" if options.prepared else None)
    has_values = definition.calls or definition.keys.values
    return cast(
        Protocol, asked or definition.keys.protocol or ("extended" if has_values else "simple")
    )


def _check_cold(definition: Definition, test: QueryTest, options: SweepOptions) -> None:
    where = definition.origins.origin("cache" if definition.keys.cache else "sql")
    if max(options.clients) > 1:
        raise InputError(
            f"{where}: {test.stem} is to find the cache cold, and other clients would warm it",
            "use one client, or leave the test out with --tests",
        )
    if test.measure == "planning":
        raise InputError(
            f"{where}: {test.stem} is to find the cache cold, but planning reads no data",
            "measure the execution, or leave the cache warm",
        )
    for statement in test.before:
        if _LASTS_FOR_A_SESSION.match(mask(statement.text)):
            raise InputError(
                f"{definition.origins.named('before')}: with a cold cache the server restarts "
                "after this, and the session's state is lost",
                "use the keys `set` and `rollback`, or a table that is not temporary",
            )


def test_at(
    name: str,
    definition: Definition,
    point: Point,
    values: Mapping[str, str],
    options: SweepOptions,
) -> QueryTest:
    """Return the test, with these values for its variables. A flag outranks the test's own key."""
    keys = definition.keys
    statements = tuple(_statements(definition, "sql", values))
    if not statements:
        raise InputError(f"{definition.origins.named('sql')}: {name} has no statement", "add one")
    test = QueryTest(
        name=name + ending_of(point),
        group=keys.group or "",
        writes=False,
        point=point,
        weight=keys.weight,
        statements=statements,
        before=tuple(_statements(definition, "before", values)),
        after=tuple(_statements(definition, "after", values)),
        calls=() if definition.is_logged else definition.calls,
        values_query=_values_query(definition, values),
        is_logged=definition.is_logged,
        protocol=_protocol(definition, point, options),
        settings={
            setting: _VARIABLE.sub(lambda found: values.get(found[1], found[0]), value)
            for setting, value in keys.set
        },
        config=dict(keys.config),
        connects=keys.connect,
        expected_nodes=tuple(keys.expect),
        since=keys.since,
        checks_results=keys.check,
        is_cold=(options.cache or keys.cache) == "cold",
        measure=options.measure or keys.measure or "execution",
        rolls_back=keys.rollback,
    )
    if _lacks_values(definition, test):
        return replace(test, measure="generic plan", is_cold=False)
    for setting, value in test.settings.items():
        if _VARIABLE.fullmatch(value):
            problem = f"{definition.origins.named('set')}: {setting} needs {value}"
            raise InputError(f"{problem}, which is not defined", "add --define, or --each")
    has_plans = [template_of(statement.text).is_explainable for statement in statements]
    if keys.expect and not any(has_plans):
        where = definition.origins.named("expect")
        raise InputError(f"{where}: no statement of {name} has a plan", "leave the key out")
    check_node_names(keys.expect, definition.origins.named("expect"))
    executed = test.all_statements
    if test.measure == "planning":
        unplanned = (
            own for own, has_plan in zip(statements, has_plans, strict=True) if not has_plan
        )
        executed = (*test.before, *unplanned, *test.after)
        test = replace(test, unit=PLANS_PER_SECOND)
    return replace(test, writes=any(seems_to_write(mask(own.text)) for own in executed))


def check_runnable(definition: Definition, test: QueryTest, options: SweepOptions) -> None:
    """Refuse a test that was chosen, but cannot be measured as it is asked to be."""
    if test.is_cold:
        _check_cold(definition, test, options)
    if test.connects and (test.is_cold or test.measure == "planning"):
        raise InputError(
            f"{definition.origins.named('connect')}: {test.stem} times its connecting, which "
            "goes with neither a cold cache nor planning alone",
            "leave the test out with --tests",
        )
    if test.measure == "planning" and not has_a_plan(test):
        where = definition.origins.origin("measure" if definition.keys.measure else "sql")
        raise InputError(
            f"{where}: no statement of {test.stem} has a plan, so there is no planning to measure",
            "measure the execution, or leave the test out with --tests",
        )


def has_a_plan(test: QueryTest) -> bool:
    return any(template_of(statement.text).is_explainable for statement in test.statements)
