"""Turns a test's definition into ready-made events, so that the timed loop only sends them."""

from __future__ import annotations

import itertools
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.runner.clients import values
from pgbenchctl.runner.plan import Json

# A prepared statement's name and values, or plain SQL and None.
Query = tuple[bytes, "list[bytes] | None"]
Event = list[Query]

INT4, _VARCHAR = 23, 1043


@dataclass(frozen=True)
class Prepared:
    name: bytes
    sql: bytes
    types: list[int]


def _control(word: str) -> Json:
    return {
        "label": word.lower(),
        "sql": word,
        "parameters": [],
        "repeat": 1,
        "table": "previous",
        "plain_text": False,
    }


class _Statement:
    """One statement of an event, in its form for each table."""

    def __init__(self, spec: Json, rng: random.Random, dataset: Json, prepared: bool) -> None:
        self.label: str = spec["label"]
        self.repeats = range(spec["repeat"])
        self.table_rule: str = spec["table"] if dataset["tables"] > 1 else "previous"
        parameters = spec["parameters"]
        # Such an id comes from the event, and is always the statement's first value.
        self.given_id: str | None = None
        if parameters and parameters[0]["kind"] in ("existing", "previous"):
            self.given_id = parameters[0]["kind"]
        drawn = parameters[1:] if self.given_id else parameters
        self.sources = [values.source(each, rng, dataset["rows"]) for each in drawn]

        types = [
            _VARCHAR if each["kind"] == "digits" else INT4
            for each in parameters
            for _ in range(values.value_count(each))
        ]
        tables = range(1, dataset["tables"] + 1)
        self.prepared: list[Prepared] = []
        if prepared and not spec["plain_text"]:
            numbers = itertools.count(1)
            sql = re.sub(r"\?", lambda _: f"${next(numbers)}", spec["sql"])
            self.prepared = [
                Prepared(f"{self.label}_{n}".encode(), sql.format(n=n).encode(), types)
                for n in tables
            ]
        marks = iter("'%b'" if each == _VARCHAR else "%b" for each in types)
        text = re.sub(r"\?", lambda _: next(marks), spec["sql"].replace("%", "%%"))
        self.texts = [text.format(n=n).encode() for n in tables]


def values_per_event(test: Json) -> int:
    return sum(
        each["repeat"] * (1 + sum(map(values.value_count, each["parameters"])))
        for each in test["statements"]
    )


class EventMaker:
    def __init__(
        self,
        test: Json,
        dataset: Json,
        prepared: bool,
        seed: str,
        client: int = 0,
        existing_rows: Iterator[int] | None = None,
    ) -> None:
        """`existing_rows` numbers rows across all tables, from 0."""
        self._rng = random.Random(f"{seed}/{client}")
        self._tables: int = dataset["tables"]
        self._client = client
        self._existing_rows = existing_rows or itertools.count()
        specs = test["statements"]
        if test["transaction"]:
            specs = [_control("BEGIN"), *specs, _control("COMMIT")]
        self._statements = [_Statement(spec, self._rng, dataset, prepared) for spec in specs]
        # One for each query of an event.
        self.labels = [each.label for each in self._statements for _ in each.repeats]
        self.prepared = [form for each in self._statements for form in each.prepared]

    def make(self, only_table: int | None = None) -> Event:
        event: Event = []
        table = only_table or 0
        row: list[bytes] = []
        for statement in self._statements:
            if statement.table_rule == "client":
                table = self._client % self._tables
            elif statement.table_rule == "uniform" and only_table is None:
                table = int(self._rng.random() * self._tables)
            for _ in statement.repeats:
                if statement.given_id == "existing":
                    number, table = divmod(next(self._existing_rows), self._tables)
                    row = [b"%d" % (number + 1)]
                else:
                    row = row[:1] if statement.given_id else []
                for source in statement.sources:
                    row += source()
                if statement.prepared:
                    event.append((statement.prepared[table].name, row))
                else:
                    event.append((statement.texts[table] % tuple(row), None))
        return event
