"""A statement suite has tests made of SQL statements. The native and sysbench engines run it."""

from dataclasses import dataclass
from typing import Literal

from pgbenchctl.model.suite.base import Dataset, Maintenance, SequenceSuite, Suite, Test


@dataclass(frozen=True)
class Parameter:
    """A Parameter is a source of values for the next placeholders of a statement.

    uniform   `size` independent integers in 1..rows
    span      two integers, `size` - 1 apart, the first uniform
    fixed     `size` consecutive integers from `first`, always the same
    zipf      one integer in 1..rows, with exponent `skew`; 1 is the hottest
    existing  one id that no earlier event drew
    previous  the first value of the statement before
    digits    one string of `size` groups of 11 digits
    """

    kind: Literal["uniform", "span", "fixed", "zipf", "existing", "previous", "digits"]
    size: int = 1
    first: int = 1
    skew: float = 0.0


@dataclass(frozen=True)
class Statement:
    label: str
    # {n} stands for the table's number, and each ? for a value.
    sql: str
    parameters: tuple[Parameter, ...] = ()
    # Repeats draw new values, but use one table.
    repeat: int = 1
    # The table is drawn, or is that of the statement before, or is the client's own.
    table: Literal["uniform", "previous", "client"] = "uniform"
    writes: bool = False
    # A plain-text statement is never prepared.
    plain_text: bool = False


@dataclass(frozen=True, kw_only=True)
class StatementTest(Test):
    # The tests of a family differ only in their range, or in the snapshot that they run on.
    family: str
    range: int
    # The statements are one event. BEGIN and COMMIT go around it when `transaction` is set.
    statements: tuple[Statement, ...]
    transaction: bool


@dataclass(frozen=True, kw_only=True)
class StatementData(Dataset):
    rows: int
    tables: int
    create: tuple[str, ...]
    copy: str
    # These generate the columns that `copy` and `insert` take.
    columns: tuple[Parameter, ...]
    # A multi-row INSERT of those columns begins with this.
    insert: str = ""
    after_copy: tuple[str, ...]
    # These name a table and its indexes, for pg_prewarm.
    relations: tuple[str, ...]
    # These three warm a server up, once a round: they draw new statistics, read every page and
    # change every page. {first} and {last} bound a stretch of rows.
    analyze: str
    touch: tuple[str, ...]
    dirty: str

    @property
    def table_numbers(self) -> range:
        return range(1, self.tables + 1)


@dataclass(frozen=True, kw_only=True)
class StatementSuite(Suite):
    tests: tuple[StatementTest, ...]
    dataset: StatementData
    # These writes turn the `loaded` snapshot into the `aged` one, with so many events each.
    aging: tuple[StatementTest, ...]
    aging_events: int


@dataclass(frozen=True)
class ProtocolStep:
    """A ProtocolStep runs one test, either for the report or as a warm-up."""

    test: StatementTest
    # The label is as in the published file names, such as `point-query.warm`.
    label: str
    reported: bool
    seconds: float
    # If this is set, the step ends after so many events for each client, and not by the clock.
    events: int | None
    warm_up_seconds: int
    clients: tuple[int, ...]
    kind: Literal["run"] = "run"


@dataclass(frozen=True, kw_only=True)
class ProtocolSuite(StatementSuite, SequenceSuite):
    """A ProtocolSuite runs a statement suite in the published order, with its pauses."""

    steps: tuple[ProtocolStep | Maintenance, ...]
