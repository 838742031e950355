"""This module turns a test into ready-made events, so that a timed loop only has to send them.

It also asks a session for the plan that it really uses for one of an event's queries.
"""

import itertools
import random
import re
from collections.abc import Iterator

from psycopg.pq.abc import PGconn

from pgbenchctl.model.suite.statements import Statement, StatementData, StatementTest
from pgbenchctl.runner.clients import values
from pgbenchctl.runner.cluster import query_plans, sql
from pgbenchctl.runner.cluster.query_plans import FoundPlan

# A Query is a prepared statement's name and its values, or else plain SQL and None.
Query = tuple[bytes, list[bytes] | None]
Event = list[Query]

# These are the OIDs of the types.
INT4, INT8, _VARCHAR = 23, 20, 1043
BEGIN = Statement("begin", "BEGIN", table="previous")
COMMIT = Statement("commit", "COMMIT", table="previous")


class _Template:
    """A _Template is one statement of an event, in the form that is sent for each table."""

    def __init__(
        self, statement: Statement, rng: random.Random, dataset: StatementData, prepared: bool
    ) -> None:
        self.label = statement.label
        self.repeats = range(statement.repeat)
        self.table_rule = statement.table if dataset.tables > 1 else "previous"
        drawn = statement.parameters
        # Such an id is supplied by the event, and is always the statement's first value.
        self.given_id: str | None = None
        if drawn and drawn[0].kind in ("existing", "previous"):
            self.given_id, drawn = drawn[0].kind, drawn[1:]
        self.sources = [values.source(parameter, rng, dataset.rows) for parameter in drawn]
        # This tells for each placeholder whether it takes a string or an integer.
        self.is_string = [
            parameter.kind == "digits"
            for parameter in statement.parameters
            for _ in range(values.value_count(parameter))
        ]

        # A statement that is not prepared has no names, and its texts are format strings.
        self.names: list[bytes] = []
        if prepared and not statement.plain_text:
            self.names = [f"{self.label}_{n}".encode() for n in dataset.table_numbers]
            numbers = itertools.count(1)
            text = re.sub(r"\?", lambda _: f"${next(numbers)}", statement.sql)
        else:
            marks = ("'%b'" if is_string else "%b" for is_string in self.is_string)
            text = re.sub(r"\?", lambda _: next(marks), statement.sql.replace("%", "%%"))
        self.texts = [text.format(n=n).encode() for n in dataset.table_numbers]


def values_per_event(test: StatementTest) -> int:
    """Return the size of an event, in which each query and each of its values counts as one."""
    return sum(
        statement.repeat * (1 + sum(map(values.value_count, statement.parameters)))
        for statement in test.statements
    )


class EventMaker:
    """An EventMaker makes one client's events. The same seed and client give the same events."""

    def __init__(
        self,
        test: StatementTest,
        dataset: StatementData,
        prepared: bool,
        seed: str,
        client: int = 0,
        existing_rows: Iterator[int] | None = None,
    ) -> None:
        """`existing_rows` yields rows that no event has used, numbered from 0 across all tables."""
        self._rng = random.Random(f"{seed}/{client}")
        self._tables = dataset.tables
        self._client = client
        self._existing_rows = existing_rows or itertools.count()
        statements = (BEGIN, *test.statements, COMMIT) if test.transaction else test.statements
        self._templates = [
            _Template(statement, self._rng, dataset, prepared) for statement in statements
        ]
        # There is one label for each query of an event.
        self.labels = [template.label for template in self._templates for _ in template.repeats]
        self.is_prepared = any(template.names for template in self._templates)

    def prepare(self, connection: PGconn, integer_type: int = INT4) -> None:
        """Prepare the statements that the events refer to by name."""
        with sql.libpq_errors():
            for template in self._templates:
                types = [_VARCHAR if string else integer_type for string in template.is_string]
                for name, text in zip(template.names, template.texts, strict=False):
                    sql.checked(connection.prepare(name, text, types))

    def make(self, only_table: int | None = None) -> Event:
        """Return the next event. `only_table` counts from 0, and replaces the draw of a table."""
        event: Event = []
        table = only_table or 0
        row: list[bytes] = []
        for template in self._templates:
            if template.table_rule == "client":
                table = self._client % self._tables
            elif template.table_rule == "uniform" and only_table is None:
                table = int(self._rng.random() * self._tables)
            for _ in template.repeats:
                if template.given_id == "existing":
                    number, table = divmod(next(self._existing_rows), self._tables)
                    row = [b"%d" % (number + 1)]
                else:
                    row = row[:1] if template.given_id else []
                for source in template.sources:
                    row += source()
                if template.names:
                    event.append((template.names[table], row))
                else:
                    event.append((template.texts[table] % tuple(row), None))
        return event

    def make_for_explain(self) -> dict[str, Query]:
        """Return the next event on the first table by label, without its BEGIN and COMMIT."""
        queries = zip(self.labels, self.make(only_table=0), strict=True)
        return {
            label: query for label, query in queries if label not in (BEGIN.label, COMMIT.label)
        }


def as_text(query: Query) -> str:
    """Return the query as SQL for EXPLAIN.

    EXPLAIN EXECUTE asks the session's own plan cache, so it shows the generic plan once that has
    taken over. EXPLAIN of the statement with literals in it would not.
    """
    text, values = query
    if values is None:
        return text.decode()
    literals = ", ".join(f"'{value.decode()}'" for value in values)
    return f'EXECUTE "{text.decode()}" ({literals})'


def only_planned(query: Query) -> Query:
    """Return a query that plans this one, if it is prepared and has values, and does not run it."""
    return (f"EXPLAIN (COSTS OFF) {as_text(query)}".encode(), None) if query[1] else query


def explain(connection: PGconn, query: Query, *, check_spills: bool = True) -> FoundPlan:
    return query_plans.found(connection, as_text(query), query[1] is not None, check_spills)
