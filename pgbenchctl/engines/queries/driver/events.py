"""This module turns a test and one of its calls into the steps of one execution."""

import csv
import io
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from pgbenchctl.model.suite.queries import Call, QueryStatement, QueryTest
from pgbenchctl.psql.masking import mask
from pgbenchctl.psql.parameters import literal, template_of
from pgbenchctl.runner.native.steps import Step

# A Preparation is the name and the text of a prepared statement.
Preparation = tuple[bytes, bytes]
_PLANNING = "EXPLAIN (COSTS OFF, SUMMARY)"
_TEXT_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


@dataclass(frozen=True, slots=True)
class QueryStep(Step):
    # The statement must be prepared before the step is first sent.
    preparation: Preparation | None = None
    # EXPLAIN of this text shows the plan that the step uses. It is set only on request.
    explainable: str | None = None
    # This is the statement as the user wrote it, or without the values that it was logged with.
    shown: str = ""


BEGIN, ROLLBACK = QueryStep(b"BEGIN", timed=False), QueryStep(b"ROLLBACK", timed=False)


@dataclass(frozen=True, slots=True)
class Event:
    before: list[QueryStep]
    statements: list[QueryStep]
    after: list[QueryStep]
    rolled_back: bool

    @property
    def steps(self) -> list[QueryStep]:
        steps = [*self.before, *self.statements, *self.after]
        return [BEGIN, *steps, ROLLBACK] if self.rolled_back else steps


def labels_of(test: QueryTest) -> list[str]:
    """Return a label for each statement that is timed, such as `#2 UPDATE`."""
    return [
        f"#{number} {re.findall(r'[A-Za-z]+|$', mask(statement.text))[0].upper()}"
        for number, statement in enumerate(test.statements, start=1)
        if test.measure == "execution" or template_of(statement.text).is_explainable
    ]


def _values_as_rows(statement: QueryStatement, calls: tuple[Call, ...]) -> str:
    """Return all the values of a test in the format that its COPY FROM STDIN reads."""
    if re.search(r"\bstdin\b.*\bcsv\b", statement.text, re.IGNORECASE | re.DOTALL):
        output = io.StringIO()
        csv.writer(output, lineterminator="\n").writerows(call.values for call in calls)
        return output.getvalue()
    lines = (
        "\t".join(
            "\\N" if value is None else value.translate(_TEXT_ESCAPES) for value in call.values
        )
        for call in calls
    )
    return "".join(f"{line}\n" for line in lines)


@dataclass
class EventMaker:
    # The test has its calls, wherever they came from.
    test: QueryTest
    # The data files are in this directory.
    directory: Path
    _names: dict[str, bytes] = field(default_factory=dict)
    _rows: dict[QueryStatement, bytes] = field(default_factory=dict)

    def _rows_of(self, statement: QueryStatement) -> bytes:
        if statement not in self._rows:
            if statement.file:
                self._rows[statement] = (self.directory / statement.file).read_bytes()
            elif statement.takes_values_as_rows:
                self._rows[statement] = _values_as_rows(statement, self.test.calls).encode()
            else:
                self._rows[statement] = (statement.rows or "").encode()
        return self._rows[statement]

    def _step(
        self, statement: QueryStatement, call: Call, timed: bool, explained: bool
    ) -> QueryStep:
        template, protocol = template_of(call.text or statement.text), self.test.protocol
        if not timed and protocol == "prepared":
            protocol = "extended"
        values = [call.values[number - 1] for number in template.used]
        step = QueryStep(b"", timed=timed, rows=self._rows_of(statement), shown=statement.text)
        inlined = ""
        if explained or protocol == "simple":
            inlined = template.filled([literal(value) for value in call.values])
        explainable = inlined if explained and template.is_explainable else None
        if protocol == "simple":
            return replace(step, text=inlined.encode(), explainable=explainable)
        text = template.text.encode()
        encoded = [None if value is None else value.encode() for value in values]
        if protocol == "extended":
            return replace(step, text=text, values=encoded, explainable=explainable)
        name = self._names.setdefault(template.text, b"pgbenchctl_%d" % len(self._names))
        if explainable:
            # This asks the session's own plan cache, and so shows a generic plan that took over.
            arguments = f"({', '.join(map(literal, values))})" if values else ""
            explainable = f"EXECUTE {name.decode()}{arguments}"
        return replace(
            step, values=encoded, name=name, preparation=(name, text), explainable=explainable
        )

    def make(self, call: Call, *, explained: bool = False) -> Event:
        """Return the event of a call. If it is to be `explained`, its steps say how."""
        test, plans_only = self.test, self.test.measure == "planning"
        statements = [
            self._step(own, call, True, explained or plans_only) for own in test.statements
        ]
        if plans_only:
            statements = list(map(_planned, statements))
        return Event(
            before=[self._step(own, call, False, False) for own in test.before],
            statements=statements,
            after=[self._step(own, call, False, False) for own in test.after],
            rolled_back=test.rolls_back and test.writes,
        )


def _planned(step: QueryStep) -> QueryStep:
    """Return a step that only plans the statement. One that has no plan is run, but not timed."""
    if not step.explainable:
        return replace(step, timed=False)
    return replace(step, text=f"{_PLANNING} {step.explainable}".encode(), values=None, name=None)
