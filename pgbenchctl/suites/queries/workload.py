"""A workload tallies statements by their shape, in memory that does not grow with a log."""

import io
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from pgbenchctl.model.suite.queries import Call, Protocol
from pgbenchctl.psql.masking import ScriptError
from pgbenchctl.psql.parameters import template_of
from pgbenchctl.psql.pieces import Kind, pieces
from pgbenchctl.suites.queries import shapes
from pgbenchctl.suites.queries.exports import ExportedStatement
from pgbenchctl.suites.queries.logs import LoggedStatement

# A query keeps a random sample of so many of its calls, or of fewer long ones.
MOST_CALLS, _MOST_LETTERS_OF_A_QUERY = 200, 500_000
# Beyond either of these, the lighter half of the queries is forgotten.
_MOST_QUERIES, _MOST_LETTERS = 20_000, 30_000_000
# A call takes about so much memory besides its letters.
_LETTERS_PER_CALL = 300
_LONGEST_CACHED = 2000
_EXECUTE = re.compile(r"\s*execute\s+[^\s(;]+\s*(?:\((.*)\))?[\s;]*", re.IGNORECASE | re.DOTALL)
_PREPARE = re.compile(r"prepare: .*?\bprepare\b.*?\bas\s(.*)", re.IGNORECASE | re.DOTALL)
# The query of a cursor is run to its end at once.
_CURSOR = re.compile(r"\A\s*declare\s[^;]{1,200}?\scursor\s[\w\s]{0,20}?for\s", re.IGNORECASE)
_ARGUMENT = re.compile(r"(?:'[^']*'|\([^()]*\)|\[[^\[\]]*\]|[^,'(\[])++")


@dataclass
class Query:
    shape: str
    executions: float = 0
    ms: float = 0
    protocols: Counter[Protocol] = field(default_factory=Counter)
    calls: list[Call] = field(default_factory=list)
    # So many calls had their values, and so could have been in the sample.
    candidates: int = 0
    # This text can be planned, but has no values for its parameters.
    bare_text: str | None = None

    @property
    def letters(self) -> int:
        return len(self.shape) + len(self.bare_text or "") + sum(map(_letters, self.calls))


def _letters(call: Call) -> int:
    return _LETTERS_PER_CALL + len(call.text or "") + sum(len(own or "") for own in call.values)


def _key(shape: str) -> str | None:
    return None if shapes.is_noise(shape) or not shapes.is_whole(shape) else shapes.key_of(shape)


_cached_key = lru_cache(maxsize=4096)(_key)


def _parameters_needed(sql: str) -> int | None:
    """Return the number of the last parameter, or None if the statement cannot be read."""
    try:
        return template_of.__wrapped__(sql).values_needed
    except ScriptError:
        return None


def _with_prepared_text(logged: LoggedStatement) -> LoggedStatement:
    """Return the statement that an EXECUTE ran, with its arguments in it."""
    executed, prepared = _EXECUTE.fullmatch(logged.sql), _PREPARE.match(logged.detail)
    if not (executed and prepared):
        return logged
    arguments = [argument.strip() for argument in _ARGUMENT.findall(executed[1] or "")]
    sql = next(_split(prepared[1]), "")
    if _parameters_needed(sql) != len(arguments):
        return logged
    # A sign or an operator must not bind to what stands beside the parameter.
    texts = [own if re.fullmatch(r"[\w.]+|'[^']*'", own) else f"({own})" for own in arguments]
    return replace(logged, sql=template_of.__wrapped__(sql).filled(texts), detail="")


def _split(sql: str) -> Iterator[str]:
    for piece in pieces(io.BytesIO(sql.encode())):
        if piece.kind is Kind.SQL:
            yield piece.text


class Workload:
    def __init__(self) -> None:
        self.queries: dict[str, Query] = {}
        # These two include the queries that are forgotten.
        self.executions = self.ms = 0.0
        # So many statements were noise, or could not be read.
        self.passed_over = 0.0
        # They took this long, by their kind.
        self.passed_over_ms: dict[str, float] = defaultdict(float)
        # Once an export has given the queries and their weights, a log gives only values.
        self.is_closed = False
        self._letters = 0
        # The same log must always give the same sample.
        self._random = random.Random(0)

    def heaviest(self, count: int) -> dict[str, Query]:
        """Return by key the queries that took most time, or else those that ran most often."""
        ranked = sorted(self.queries.items(), key=lambda pair: (-pair[1].ms, -pair[1].executions))
        return dict(ranked[:count])

    def keep(self, count: int) -> None:
        self.queries = self.heaviest(count)
        self._letters = sum(query.letters for query in self.queries.values())

    def _counted(self, shape: str, executions: float, ms: float | None) -> Query | None:
        """Count executions of this shape, and return its query, unless it is of no interest."""
        key = _cached_key(shape) if len(shape) < _LONGEST_CACHED else _key(shape)
        if self.is_closed:
            return self.queries.get(key or "")
        if not key:
            self.passed_over += executions
            self.passed_over_ms[shapes.kind_of_other(shape)] += ms or 0
            return None
        if len(self.queries) >= _MOST_QUERIES or self._letters > _MOST_LETTERS:
            self.keep(len(self.queries) // 2)
        if key not in self.queries:
            self.queries[key] = Query(shape)
            self._letters += len(shape)
        query = self.queries[key]
        query.executions, query.ms = query.executions + executions, query.ms + (ms or 0)
        self.executions, self.ms = self.executions + executions, self.ms + (ms or 0)
        return query

    def _sample(self, query: Query, logged: LoggedStatement) -> None:
        """Give the call the same chance to be in the sample as every earlier one had."""
        letters = len(logged.sql) + len(logged.detail) + _LETTERS_PER_CALL
        room = max(1, min(MOST_CALLS, _MOST_LETTERS_OF_A_QUERY // letters))
        place = self._random.randrange(query.candidates + 1)
        if len(query.calls) >= room and place >= len(query.calls):
            query.candidates += 1
            return
        values, needed = logged.values(), _parameters_needed(logged.sql)
        if needed is None or "\0" in logged.sql + logged.detail:
            return
        if values is None or len(values) < needed:
            if not query.bare_text:
                query.bare_text = logged.sql
                self._letters += len(logged.sql)
            return
        query.candidates += 1
        call = Call(values, logged.sql)
        self._letters += _letters(call)
        if len(query.calls) < room:
            query.calls.append(call)
        else:
            self._letters -= _letters(query.calls[place])
            query.calls[place] = call

    def _add(self, logged: LoggedStatement, shape: str) -> None:
        query = self._counted(shape, logged.executions, logged.ms)
        # Under log_min_duration_statement, a slow bind may be all that is logged of a statement.
        if query and (logged.executions or not query.calls):
            query.protocols[logged.protocol] += 1
            self._sample(query, logged)

    def add_logged(self, logged: LoggedStatement) -> None:
        if logged.detail.startswith("prepare: "):
            logged = _with_prepared_text(logged)
        if cursor := _CURSOR.match(logged.sql):
            logged = replace(logged, sql=logged.sql[cursor.end() :])
        shape = shapes.shape_of(logged.sql)
        if ";" not in shape:
            self._add(logged, shape)
            return
        # Several statements that were sent at once share their time evenly.
        parts = [(sql, shapes.shape_of(sql)) for sql in _split(logged.sql)]
        queries = sum(not shapes.is_noise(own) for _, own in parts)
        for sql, own in parts:
            self._add(replace(logged, sql=sql, ms=(logged.ms or 0) / max(1, queries)), own)

    def add_exported(self, exported: ExportedStatement) -> None:
        exported = replace(exported, sql=_CURSOR.sub("", exported.sql))
        query = self._counted(shapes.shape_of(exported.sql), exported.calls, exported.ms)
        if query and not query.bare_text and _parameters_needed(exported.sql) is not None:
            query.bare_text = exported.plannable
            self._letters += len(query.bare_text)
