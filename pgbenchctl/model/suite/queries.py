"""A query suite has the user's own queries, from a suite file, SQL files or a server's log."""

from dataclasses import dataclass, field
from typing import Literal

from pgbenchctl.model.suite.base import Test
from pgbenchctl.model.suite.setups import OwnSuite

Protocol = Literal["simple", "extended", "prepared"]
# This is the name of the built-in suite of queries.
CORE = "core"
# These are the units of a test, and of one whose planning alone is measured.
EXECUTIONS_PER_SECOND = "executions/s"
PLANS_PER_SECOND = "plans/s"
# The data file of this name has the calls that were taken from logs, by the name of their test.
LOGGED_CALLS = "pgbenchctl-logged-calls.json"


@dataclass(frozen=True)
class QueryStatement:
    text: str
    # COPY FROM STDIN sends these rows, or the data file of this name, or all the test's values.
    rows: str | None = None
    file: str | None = None
    takes_values_as_rows: bool = False
    # It is a COPY from or to the client.
    copies: bool = False


@dataclass(frozen=True)
class Call:
    """A Call holds the values of $1, $2 and so on for one execution. None stands for NULL."""

    values: tuple[str | None, ...] = ()
    # A logged call has its own text, with its constants, in place of the test's statement.
    text: str | None = None


@dataclass(frozen=True, kw_only=True)
class QueryTest(Test):
    """One execution of a QueryTest runs `before`, then its timed statements, and then `after`."""

    unit: str = EXECUTIONS_PER_SECOND
    statements: tuple[QueryStatement, ...]
    before: tuple[QueryStatement, ...] = ()
    after: tuple[QueryStatement, ...] = ()
    # The calls are listed here, or come from this query, or are in the file of logged calls.
    calls: tuple[Call, ...] = ()
    values_query: str | None = None
    is_logged: bool = False
    protocol: Protocol
    settings: dict[str, str] = field(default_factory=dict, hash=False)
    # Each execution has a new session, whose start is timed with the first statement.
    connects: bool = False
    # The plan must have these nodes.
    expected_nodes: tuple[str, ...] = ()
    # The test is absent from servers of an earlier major version.
    since: int | None = None
    checks_results: bool = True
    is_cold: bool = False
    # With `generic plan`, there are no values to run the statement with, and it is only planned.
    measure: Literal["execution", "planning", "generic plan"] = "execution"
    # If this is set and the test writes, each execution is rolled back.
    rolls_back: bool = False

    @property
    def all_statements(self) -> tuple[QueryStatement, ...]:
        return (*self.before, *self.statements, *self.after)

    def is_absent_from(self, version_number: int) -> bool:
        return version_number // 10_000 < (self.since or 0)


@dataclass(frozen=True, kw_only=True)
class QuerySuite(OwnSuite):
    tests: tuple[QueryTest, ...]

    @property
    def own_connections(self) -> int:
        """A test's untimed passes take one more."""
        return super().own_connections + 1

    def own_sql(self, test_name: str | None = None) -> dict[str, str]:
        texts = {}
        for test in self.tests:
            if test_name in (None, test.name):
                lines = [f"SET {name} = '{value}'" for name, value in test.settings.items()]
                lines += [statement.text for statement in test.all_statements]
                texts[test.name] = ";\n".join(lines)
        return texts

    def is_private(self, test_name: str) -> bool:
        return any(test.is_logged for test in self.tests if test.name == test_name)
